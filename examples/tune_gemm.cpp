// Finds the block sizes with which kernels/gemm.hpp is fastest on this device. Run it again, and it
// goes on where it stopped.

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>
#include <optional>
#include <random>
#include <tilewright/tuner.hpp>

#include "kernels/gemm.hpp"
#include "progress.hpp"

namespace examples {
namespace {

struct TuneOptions {
  std::vector<std::int64_t> shape{1024, 1024, 1024};
  double seconds = 30;
  std::string file = "tuning.json";
  bool restart = false;
};

tw::Tunable<Blocks> tunable_gemm(const tw::Target& target) {
  tw::Tunable tunable{"gemm", blocks_for(target, tw::f32),
                      [](const Blocks& blocks) { return gemm(tw::f32, blocks); }};
  if (target.kind == tw::Target::Kind::cpu) {
    tunable.vary(&Blocks::m, {96, 192, 384}).vary(&Blocks::k, {64, 128, 256});
  } else {
    tunable.vary(&Blocks::m, {32, 64, 128}).vary(&Blocks::k, {8, 16, 32});
  }
  return tunable.vary(&Blocks::n, {64, 128, 256}).require([](const Blocks& blocks) {
    return blocks.m <= 4 * blocks.n && blocks.n <= 4 * blocks.m;
  });
}

/// Candidates are checked on these values, so zeros would let wrong ones pass.
tw::Tensor random_matrix(const tw::Device& device, std::int64_t rows, std::int64_t columns,
                         std::mt19937& random) {
  std::vector<float> values(rows * columns);
  std::ranges::generate(values,
                        [&] { return std::uniform_real_distribution{-1.0F, 1.0F}(random); });
  return device.upload(values, {rows, columns});
}

void tune(const TuneOptions& options) {
  const tw::Device device = tw::Device::best();
  const tw::Tuner tuner{device, options.file};
  const std::int64_t m = options.shape[0];
  const std::int64_t n = options.shape[1];
  const std::int64_t k = options.shape[2];
  const tw::Tensor c = device.allocate(tw::f32, {m, n});
  std::mt19937 random;
  const tw::Tensor a = random_matrix(device, m, k, random);
  const tw::Tensor b = random_matrix(device, k, n, random);
  const auto gflops = [&](const tw::Trial& trial) { return 2e-9 * m * n * k / trial.seconds; };
  fmt::print("Device    {}\n", device.name());
  std::fflush(stdout);

  std::optional<Progress> bar;
  const auto show = [&](const tw::TuningProgress& progress) {
    if (!bar) bar.emplace(progress.total);
    (*bar)(progress.done,
           progress.fastest ? fmt::format(", {:.1f} GFLOP/s", gflops(*progress.fastest)) : "");
  };
  const tw::TuningResult<Blocks> result =
      tuner.tune(tunable_gemm(device.target()), {a, b, c},
                 {.budget = std::chrono::duration<double>{options.seconds},
                  .progress = show,
                  .restart = options.restart});
  bar.reset();

  for (const auto& [blocks, trial] : result.trials) {
    const bool is_timed = trial.outcome == tw::Trial::Outcome::timed;
    fmt::print("Trial     {:<18} {}\n", trial.description,
               is_timed ? fmt::format("{:.3f} ms", trial.seconds * 1e3) : trial.reason);
  }
  fmt::print("Best      m={} n={} k={}\n", result.best.m, result.best.n, result.best.k);
  fmt::print("File      {}, with {} left to try\n", options.file, result.remaining);
}

}  // namespace
}  // namespace examples

int main(int argc, char** argv) try {
  CLI::App app{"Tunes an f32 matrix product for this device."};
  examples::TuneOptions options;
  app.option_defaults()->always_capture_default();
  app.add_option("--shape", options.shape, "M,N,K")
      ->delimiter(',')
      ->expected(3)
      ->check(CLI::Range(1, 1 << 20).description(""));
  app.add_option("--seconds", options.seconds, "The time budget");
  app.add_option("--file", options.file, "Where results are kept")->type_name("FILE");
  app.add_flag("--restart", options.restart, "Set aside the file's results for this shape");
  CLI11_PARSE(app, argc, argv);
  examples::tune(options);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
