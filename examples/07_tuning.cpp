// Lesson 7: tuning, or letting the device choose the tile sizes.
//
// The best sizes differ from one device and shape to the next. Put them in a struct and list the
// values to try. The tuner checks and times each kernel, and keeps the winner in a file that you
// can ship. Run this again, and it goes on where it stopped.

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <optional>
#include <tilewright/tuner.hpp>

#include "kernels/gemm.hpp"
#include "lesson.hpp"
#include "progress.hpp"

namespace {

struct Sizes {
  int m;
  int n;
  int k;
};

}  // namespace

BOOST_HANA_ADAPT_STRUCT(Sizes, m, n, k);  // The members' names, for the file.

namespace {

/// The product of lesson 5, for any sizes. The others must agree with the defaults' results.
tw::Tunable<Sizes> tunable_gemm(const tw::Target& target) {
  const auto write = [](const Sizes& s) { return examples::gemm(tw::f32, {s.m, s.n, s.k}); };
  tw::Tunable gemm{"gemm", Sizes{64, 64, 16}, write};
  if (target.kind == tw::Target::Kind::cpu) {
    gemm.vary(&Sizes::m, {96, 192, 384}).vary(&Sizes::k, {64, 128, 256});
  } else {
    gemm.vary(&Sizes::m, {32, 64, 128}).vary(&Sizes::k, {8, 16, 32});
  }
  gemm.vary(&Sizes::n, {64, 128, 256});
  return gemm.require([](const Sizes& s) { return s.m <= 4 * s.n && s.n <= 4 * s.m; });
}

void tune(int m, int n, int k, const std::string& file, tw::TuningOptions options) {
  // Candidates are checked on these values, so zeros would let wrong ones pass.
  const tw::Device device = tw::Device::best();
  const tw::Tensor c = device.allocate(tw::f32, {m, n});
  const tw::Tensor a = device.upload(lesson::random_values(std::size_t{1} * m * k, 1), {m, k});
  const tw::Tensor b = device.upload(lesson::random_values(std::size_t{1} * k * n, 2), {k, n});
  std::cout << "Device    " << device.name() << '\n' << std::flush;

  std::optional<examples::Progress> bar;
  options.progress = [&](const tw::TuningProgress& progress) {
    if (!bar) bar.emplace(progress.total);
    const auto& best = progress.fastest;
    (*bar)(progress.done,
           best ? fmt::format(", {:.1f} GFLOP/s", 2e-9 * m * n * k / best->seconds) : "");
  };
  const tw::Tunable<Sizes> gemm = tunable_gemm(device.target());
  const tw::TuningResult<Sizes> result = tw::Tuner{device, file}.tune(gemm, {a, b, c}, options);
  bar.reset();

  for (const auto& [sizes, trial] : result.trials) {
    const bool is_timed = trial.outcome == tw::Trial::Outcome::timed;
    fmt::print("Trial     {:<18} {}\n", trial.description,
               is_timed ? fmt::format("{:.3f} ms", trial.seconds * 1e3) : trial.reason);
  }
  fmt::print("File      {}, with {} left to try\n", file, result.remaining);

  // A product that ships the file needs only this, which times nothing.
  const Sizes best = tw::Tuner{device, file}.find(gemm, {a, b, c}).value_or(gemm.defaults());
  fmt::print("Best      m={} n={} k={}\n", best.m, best.n, best.k);
  device.compile(gemm.kernel(best))(a, b, c);

  const auto last_row = [&](const tw::Tensor& t) { return t.slice(0, m - 1, m).download<float>(); };
  lesson::check("Last row", last_row(c), lesson::multiply(last_row(a), b.download<float>(), k),
                1e-6 * k);
}

}  // namespace

int main(int argc, char** argv) try {
  std::vector<int> shape{1024, 1024, 1024};
  std::string file = "tuning.json";
  double seconds = 30;
  bool restart = false;

  CLI::App app{"Tunes an f32 matrix product for this device."};
  app.option_defaults()->always_capture_default();
  app.add_option("--shape", shape, "M,N,K")
      ->delimiter(',')
      ->expected(3)
      ->check(CLI::Range(1, 1 << 20).description(""));
  app.add_option("--seconds", seconds, "The time budget");
  app.add_option("--file", file, "Where results are kept")->type_name("FILE");
  app.add_flag("--restart", restart, "Set aside the file's results for this shape");
  CLI11_PARSE(app, argc, argv);

  tune(shape[0], shape[1], shape[2], file,
       {.budget = std::chrono::duration<double>{seconds}, .restart = restart});
} catch (const std::exception& error) {
  return lesson::report(error);
}
