#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <system_error>
#include <utility>

#include "fuzz/compare.hpp"
#include "fuzz/coverage.hpp"
#include "metal/host.hpp"

namespace tw::fuzz {
namespace {

constexpr int most_jobs = 256;

struct Options {
  std::uint64_t seed = 1;
  std::uint64_t count = 100;
  bool products = false;
  bool formats = false;
  bool subgroups = false;
  bool vendors = false;
  std::string device = "best";
  std::uint64_t device_every = 1;
  int jobs = 2;
  unsigned timeout = 120;
  int vector_bytes = 0;
  bool own_target_only = false;
  bool barriers_only = false;
  bool brief = false;
  bool show = false;
};

/// In memory that the worker processes share, so that it outlives a crash.
struct Progress {
  struct Worker {
    std::uint64_t seed = 0;
    std::array<char, 128> stage{};
    Coverage coverage{};
  };

  std::atomic<std::uint64_t> started = 0;
  std::atomic<std::uint64_t> passed = 0;
  std::atomic<std::uint64_t> passed_on_device = 0;
  std::array<Worker, most_jobs> workers{};
};

Device open_device(const Options& options) {
  return options.device == "best" ? Device::best() : Device::find(options.device);
}

std::vector<test::Backend> choose_gles_backends() {
  const Device device = Device::find("gles");
  Target own = device.target();
  own.gles.index_fits = true;
  return {{"the interpreter, lowered for GLSL", own}, {device.name(), own, device}};
}

std::vector<test::Backend> choose_backends(const Options& options) {
  if (options.device == "metal") return {test::metal::backend()};
  if (options.device == "gles") return choose_gles_backends();
  if (options.subgroups) return test::subgroup_backends(open_device(options));
  if (options.vendors) return test::vendor_backends();
  Target gpu{.has_f64 = true};
  std::vector<test::Backend> backends{
      {"the interpreter, lowered for a CPU", Target::named("cpu-avx2")},
      {"the interpreter, lowered for a GPU", gpu},
      {"the interpreter, lowered for a faulty driver",
       Target{.has_f64 = true,
              .faults = {.barriers = true, .integers = true, .exit_counts = true}}}};
  if (options.device == "none") return backends;
  const Device device = open_device(options);
  gpu.has_f64 = device.target().has_f64;
  gpu.faults = device.target().faults;
  Target own = device.target();
  if (options.vector_bytes != 0) own.vector_bytes = options.vector_bytes;
  backends.push_back({device.name(), own, device});
  if (!options.own_target_only) {
    backends.push_back({device.name() + ", lowered for a plain GPU", gpu, device});
  }
  return backends;
}

std::vector<test::Backend> choose_product_backends(const Options& options) {
  if (options.subgroups || options.vendors) {
    // These kernels are sized for NVIDIA's memory.
    std::vector<test::Backend> roomy = choose_backends(options);
    for (test::Backend& backend : roomy)
      backend.target->local_memory_bytes = std::int64_t{256} * 1024;
    return roomy;
  }
  // All that the hardware has, so that a kernel fits even where its product takes no tensor core.
  Target a100 = Target::named("nvidia-a100");
  a100.local_memory_bytes = std::int64_t{163} * 1024;
  // With one unit, a persistent group takes several of the few tiles.
  Target h100 = Target::named("nvidia-h100");
  h100.compute_units = 1;
  h100.producers = Target::Producers::giving;
  Target xeon = Target::named("cpu-avx512");
  xeon.amx = Target::Amx::assembly;
  std::vector<test::Backend> backends{{"the interpreter, lowered for an H100", h100},
                                      {"the interpreter, lowered for AMX", xeon},
                                      {"the interpreter, lowered for an A100", a100}};
  if (options.device == "none") return backends;
  const Device device = open_device(options);
  Target own = device.target();
  own.compute_units = 1;
  backends.push_back({device.name(), own, device});
  if (std::exchange(own.has_wgmma, false)) {
    backends.push_back({device.name() + ", without wgmma", own, device});
  }
  return backends;
}

/// Checks kernels until none is left.
class Worker {
 public:
  Worker(const Options& options, Progress& progress, int number)
      : options_{options},
        progress_{progress},
        state_{progress.workers.at(number)},
        backends_{options.products ? choose_product_backends(options) : choose_backends(options)} {}

  void run() {
    for (std::uint64_t i = progress_.started++; i < options_.count; i = progress_.started++) {
      state_.seed = options_.seed + i;
      try {
        check(i % options_.device_every == 0);
      } catch (const std::exception& error) {
        report(fmt::format("{}\n", error.what()));
      }
    }
    alarm(0);
  }

 private:
  void check(bool with_device) {
    enter("the writer");
    Sample sample = options_.products ? generate_product_sample(state_.seed)
                                      : generate_sample(state_.seed, options_.device == "gles");
    if (options_.formats) sample = with_random_formats(sample, state_.seed);
    Coverage used = Coverage::of(sample);
    enter("the interpreter");
    const Reference reference{sample};
    bool ran_on_device = false;
    for (const test::Backend& backend : backends_) {
      const bool has_types = backend.target->has_f64 || !used.types[static_cast<int>(f64)];
      const bool can_print = backend.target->api == Target::Api::opencl ||
                             !used.opcodes[static_cast<int>(ir::Opcode::print)];
      const bool runs_source = backend.device || backend.host != nullptr;
      if (!has_types || (runs_source && !(with_device && can_print))) continue;
      if (backend.device && options_.barriers_only && !has_barriers(sample, backend)) continue;
      if (options_.show) fmt::print(stderr, "{}:\n{}", backend.name, describe(sample, backend));
      enter(backend.name);
      if (const std::string fault = reference.fault_of(backend); !fault.empty()) {
        report(options_.brief ? fault : fault + describe(sample, backend));
        return;
      }
      if (options_.products && backend.target->has_inline_ptx)
        used |= Coverage::of_lowering(sample, *backend.target);
      ran_on_device = ran_on_device || runs_source;
    }
    state_.coverage |= used;
    ++progress_.passed;
    if (ran_on_device) ++progress_.passed_on_device;
  }

  void enter(const std::string& stage) {
    state_.stage = {};
    stage.copy(state_.stage.data(), state_.stage.size() - 1);
    alarm(options_.timeout);
  }

  void report(const std::string& fault) const {
    fmt::print(stderr, "FAILED --seed {} in {}: {}", state_.seed, state_.stage.data(), fault);
  }

  const Options& options_;
  Progress& progress_;
  Progress::Worker& state_;
  std::vector<test::Backend> backends_;
};

pid_t start_worker(const Options& options, Progress& progress, int number) {
  progress.workers.at(number).stage = {};
  const pid_t process = fork();
  if (process < 0) throw std::system_error{errno, std::generic_category(), "fork"};
  if (process > 0) return process;
  try {
    // What the kernels print is not compared.
    if (std::freopen("/dev/null", "w", stdout) == nullptr) std::_Exit(EXIT_FAILURE);
    Worker{options, progress, number}.run();
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    std::_Exit(EXIT_FAILURE);
  }
  std::_Exit(EXIT_SUCCESS);
}

/// Only workers open the driver. One that dies in a kernel loses that kernel and is replaced.
void supervise(const Options& options, Progress& progress) {
  std::map<pid_t, int> running;
  for (int i = 0; i < options.jobs; ++i) running[start_worker(options, progress, i)] = i;
  while (!running.empty()) {
    int status = 0;
    const auto ended = running.extract(wait(&status));
    if (ended.empty()) throw std::system_error{errno, std::generic_category(), "wait"};
    const Progress::Worker& worker = progress.workers.at(ended.mapped());
    if (status == 0 || worker.stage.front() == '\0') continue;
    fmt::print(stderr, "FAILED --seed {} in {}: {}\n", worker.seed, worker.stage.data(),
               WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "the process exited");
    running[start_worker(options, progress, ended.mapped())] = ended.mapped();
  }
}

/// Of what the run is for.
std::vector<std::string> find_gaps(const Options& options, const Coverage& coverage) {
  if (options.products) return coverage.tensor_core_gaps();
  return options.formats ? coverage.storage_gaps() : coverage.gaps();
}

bool run(const Options& options) {
  void* shared =
      mmap(nullptr, sizeof(Progress), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) throw std::system_error{errno, std::generic_category(), "mmap"};
  Progress& progress = *std::construct_at(static_cast<Progress*>(shared));
  supervise(options, progress);

  Coverage coverage;
  for (const Progress::Worker& worker : progress.workers) coverage |= worker.coverage;
  if (options.device == "gles") {
    for (const DataType type : {i64, u64, f64}) coverage.types.set(static_cast<int>(type));
    coverage.opcodes.set(static_cast<int>(ir::Opcode::print));
  }
  // A single kernel is the replay of a failure, and cannot hold everything.
  std::vector<std::string> gaps;
  if (options.count > 1 && !options.subgroups && !options.vendors)
    gaps = find_gaps(options, coverage);
  if (!gaps.empty()) fmt::print("no kernel that passed had: {}\n", fmt::join(gaps, ", "));
  fmt::print("{} kernels agree, {} of them on the device too; {} do not\n", progress.passed.load(),
             progress.passed_on_device.load(), options.count - progress.passed);
  return progress.passed == options.count && gaps.empty();
}

}  // namespace
}  // namespace tw::fuzz

int main(int argc, char** argv) try {
  tw::fuzz::Options options;
  CLI::App app{"Holds lowering and a device to the interpreter, on random kernels."};
  app.option_defaults()->always_capture_default();
  app.add_option("--seed", options.seed, "Of the first kernel; the others count up from it");
  app.add_option("--count", options.count, "How many kernels")->check(CLI::PositiveNumber);
  app.add_flag("--products", options.products, "Matrix products, lowered for tensor cores");
  app.add_flag("--formats", options.formats, "Tensors in slices and images too");
  app.add_flag("--subgroups", options.subgroups,
               "Only on the device, as a GPU with subgroups of 8, 16 and 32");
  app.add_flag("--vendors", options.vendors,
               "Only in the interpreter, lowered for Intel, AMD, Mali and Adreno");
  app.add_option("--device", options.device,
                 "best, none, cpu, gpu, gles, metal, or part of a name");
  app.add_option("--device-every", options.device_every, "Only every Nth kernel goes to the device")
      ->check(CLI::PositiveNumber);
  app.add_option("--jobs", options.jobs, "Processes")->check(CLI::Range(1, tw::fuzz::most_jobs));
  app.add_option("--timeout", options.timeout, "Seconds for one kernel on one back end");
  app.add_option("--vector-bytes", options.vector_bytes, "In place of the device's own, unless 0");
  app.add_flag("--barriers-only", options.barriers_only,
               "Only lowerings that have barriers go to the device");
  app.add_flag("--own-target-only", options.own_target_only,
               "Do not also give the device the lowering for a plain GPU");
  app.add_flag("--brief", options.brief, "Leave the kernel and its source out of a failure");
  app.add_flag("--show", options.show, "Print each kernel and source first, in case it crashes");
  CLI11_PARSE(app, argc, argv);
  // No program is built twice, so the caches would only cost time and fill the disk.
  setenv("TILEWRIGHT_CACHE_MB", "0", 0);
  setenv("POCL_KERNEL_CACHE", "0", 0);
  return tw::fuzz::run(options) ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return EXIT_FAILURE;
}
