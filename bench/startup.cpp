#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>

#include "benchmark.hpp"
#include "contest.hpp"
#include "kernels/gemm.hpp"
#include "timing.hpp"

namespace bench {
namespace {

/// What a child process tells its parent.
struct Start {
  double probe_seconds = 0;
  double seconds = 0;
  double relative_error = 0;
  std::int64_t compiled = 0;
  std::array<char, 256> device{};
};

/// Times the device's probes, and then all from writing the kernel to the end of its first launch.
Start start_gemm(const Options& options, const Product& product, const tw::CacheFolder& cache) {
  const tw::Device device = tw::Device::best();
  device.set_cache_folder(cache);
  const tw::Tensor a = upload(device, *product.a);
  const tw::Tensor b = upload(device, *product.b);
  Matrix result = Matrix::poisoned(product.result_type(), product.m(), product.n());
  const tw::Tensor c = upload(device, result);
  Start start;
  start.probe_seconds = seconds_of([&] { (void)device.target(); });
  const examples::Blocks blocks =
      options.blocks_or(examples::blocks_for(device.target(), options.type)).front();

  start.seconds =
      seconds_of([&] { device.compile(examples::gemm(options.type, blocks))(a, b, c).wait(); });
  c.download(result.type(), result.bytes());
  start.relative_error = Reference{product, product.m()}.relative_error(result);
  start.compiled = device.cache_statistics().compiled;
  device.name().copy(start.device.data(), start.device.size() - 1);
  return start;
}

/// Runs `work` in a new process, in which the driver has no cache of its own.
Start in_new_process(const std::string& driver_folder, const std::function<Start()>& work) {
  std::array<int, 2> ends{};
  const pid_t child = pipe(ends.data()) == 0 ? fork() : -1;
  if (child < 0) throw std::runtime_error{"cannot start a process"};
  Start start;
  if (child == 0) {
    setenv("POCL_KERNEL_CACHE", "0", 1);
    setenv("POCL_CACHE_DIR", driver_folder.c_str(), 1);  // It leaves files there all the same.
    setenv("CUDA_CACHE_DISABLE", "1", 1);
    setenv("MESA_SHADER_CACHE_DISABLE", "true", 1);
    try {
      start = work();
      _exit(write(ends[1], &start, sizeof start) > 0 ? 0 : 1);
    } catch (const std::exception& error) {
      fmt::print(stderr, "error: {}\n", error.what());
      _exit(1);
    }
  }
  close(ends[1]);
  const bool has_answered = read(ends[0], &start, sizeof start) == sizeof start;
  close(ends[0]);
  waitpid(child, nullptr, 0);
  std::filesystem::remove_all(driver_folder);
  if (!has_answered) throw std::runtime_error{"a start has failed"};
  return start;
}

struct WorkFolder {
  WorkFolder() {
    if (mkdtemp(path.data()) == nullptr) throw std::runtime_error{"cannot make " + path};
  }
  WorkFolder(const WorkFolder&) = delete;
  WorkFolder& operator=(const WorkFolder&) = delete;
  ~WorkFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  std::string path = std::filesystem::temp_directory_path() / "tilewright-startup-XXXXXX";
};

}  // namespace

// This process opens no device, since a driver's threads do not survive a fork.
Outcome run_startup(const Options& options) {
  const Matrix a = Matrix::random(options.type, options.shape[0], options.shape[2], 1);
  const Matrix b = Matrix::random(options.type, options.shape[2], options.shape[1], 2);
  const Product product{&a, &b};
  const WorkFolder folder;
  const auto start_with = [&](const tw::CacheFolder& cache) {
    return in_new_process(folder.path + "/driver",
                          [&] { return start_gemm(options, product, cache); });
  };
  const tw::CacheFolder cache{folder.path + "/cache"};

  const Start filling = start_with(cache);
  std::vector<Start> warm_starts;
  std::vector<Start> cold_starts;
  for (int round = 0; round < options.pace.rounds; ++round) {
    warm_starts.push_back(start_with(cache));
    cold_starts.push_back(start_with({}));
  }

  Outcome outcome;
  const Start& warm = warm_starts.back();
  for (const bool has_probes : {false, true}) {
    const auto typical = [&](const std::vector<Start>& starts) {
      std::vector<double> seconds(starts.size());
      std::ranges::transform(starts, seconds.begin(), [&](const Start& start) {
        return start.seconds + (has_probes ? start.probe_seconds : 0);
      });
      return median(seconds);
    };
    outcome.results.push_back(
        {.shape = options.shape,
         .device = warm.device.data(),
         .label = has_probes ? "with the probes" : "",
         .seconds = typical(warm_starts),
         .relative_error = warm.relative_error,
         .peers = {
             {"cold", "with no cache", typical(cold_starts), cold_starts.back().relative_error},
             {"filling", "with an empty cache", typical({filling}), filling.relative_error}}});
  }
  if (warm.compiled != 0) outcome.failures.emplace_back("the cache did not have the program");
  if (!(warm.relative_error <= tolerance(product))) {
    outcome.failures.emplace_back("the values are wrong");
  }
  return outcome;
}

}  // namespace bench
