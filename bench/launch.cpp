#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <fmt/format.h>

#include <array>
#include <stdexcept>
#include <tilewright/opencl.hpp>

#include "benchmark.hpp"
#include "generated.h"
#include "launch_kernel.hpp"
#include "report.hpp"
#include "timing.hpp"

namespace bench {
namespace {

/// Launches go back and forth between two tensors, so that every argument changes each time.
constexpr std::array factors{2.0f, 0.5f};

void check_status(cl_int status) {
  if (status != CL_SUCCESS) throw std::runtime_error{fmt::format("OpenCL error {}", status)};
}

/// The same source through the C API: no checks, no events, and a queue with no profiling.
class RawLauncher {
 public:
  RawLauncher(const tw::Device& device, const std::array<tw::Tensor, 2>& tensors)
      : code_{tw::generate(scale_by_factor(), device.target(), {.facts = {.disjoint = true}})} {
    cl_context context = tw::opencl::context_of(device);
    cl_device_id id = tw::opencl::device_of(device);
    const char* source = code_.source().c_str();
    cl_int status = CL_SUCCESS;
    queue_ = clCreateCommandQueue(context, id, 0, &status);
    check_status(status);
    program_ = clCreateProgramWithSource(context, 1, &source, nullptr, &status);
    check_status(clBuildProgram(program_, 1, &id, "-w", nullptr, nullptr));
    kernel_ = clCreateKernel(program_, code_.entry_point().c_str(), &status);
    check_status(status);

    const tw::TensorGeometry geometry{tensors[0].shape()};
    for (const int turn : {0, 1}) {
      buffers_[turn] = tw::opencl::memory_of(tensors[turn]);
      plans_[turn] = code_.plan({geometry, geometry, tw::Scalar{factors[turn]}});
    }
    local_ = code_.group_size()[0];
    global_ = plans_[0].group_counts[0] * local_;
  }
  RawLauncher(const RawLauncher&) = delete;
  RawLauncher& operator=(const RawLauncher&) = delete;
  ~RawLauncher() {
    clReleaseKernel(kernel_);
    clReleaseProgram(program_);
    clReleaseCommandQueue(queue_);
  }

  void launch(int turn) const {
    const std::vector<std::byte>& scalars = plans_[turn].scalars;
    check_status(
        clSetKernelArg(kernel_, 0, sizeof(cl_mem), static_cast<const void*>(&buffers_[turn])));
    check_status(
        clSetKernelArg(kernel_, 1, sizeof(cl_mem), static_cast<const void*>(&buffers_[1 - turn])));
    check_status(clSetKernelArg(kernel_, 2, scalars.size(), scalars.data()));
    check_status(clEnqueueNDRangeKernel(queue_, kernel_, 1, nullptr, &global_, &local_, 0, nullptr,
                                        nullptr));
  }
  void wait() const { check_status(clFinish(queue_)); }
  [[nodiscard]] cl_command_queue queue() const { return queue_; }

 private:
  tw::GeneratedKernel code_;
  cl_command_queue queue_;
  cl_program program_;
  cl_kernel kernel_;
  std::array<cl_mem, 2> buffers_{};
  std::array<tw::LaunchPlan, 2> plans_{};
  std::size_t global_;
  std::size_t local_;
};

/// The same kernel as C that was generated at build time.
class GeneratedLauncher {
 public:
  GeneratedLauncher(cl_command_queue queue, const std::array<tw::Tensor, 2>& tensors) {
    check(generated_open(queue, nullptr, &library_, &error_));
    for (const int turn : {0, 1})
      tensors_[turn] = {tw::opencl::memory_of(tensors[turn]), TW_F32,  1,
                        {tensors[turn].shape()[0]},           nullptr, 0};
  }
  GeneratedLauncher(const GeneratedLauncher&) = delete;
  GeneratedLauncher& operator=(const GeneratedLauncher&) = delete;
  ~GeneratedLauncher() { generated_close(library_); }

  void launch(int turn) {
    check(generated_scale(library_, &tensors_[turn], &tensors_[1 - turn], factors[turn], &error_));
  }

 private:
  void check(tw_status status) const {
    if (status != TW_OK) throw std::runtime_error{error_.message};
  }

  generated_library* library_ = nullptr;
  std::array<tw_tensor, 2> tensors_{};
  tw_error error_{};
};

/// One repeat is a launch each way.
Job there_and_back(const auto& launch, const auto& wait) {
  return back_to_back(
      [launch] {
        launch(0);
        launch(1);
      },
      wait);
}

}  // namespace

Outcome run_launch(const Options& options) {
  const tw::Device device = tw::Device::best();
  const std::int64_t size = options.shape[0];
  const auto make_tensors = [&] {
    return std::array{device.upload(std::vector(size, 1.0f), {size}),
                      device.upload(std::vector(size, 0.0f), {size})};
  };
  const auto error_of = [&](const std::array<tw::Tensor, 2>& tensors) {
    const bool is_right = tensors[0].download<float>() == std::vector(size, 1.0f) &&
                          tensors[1].download<float>() == std::vector(size, factors[0]);
    return is_right ? 0.0 : 1.0;
  };

  const std::array tensors{make_tensors(), make_tensors(), make_tensors(), make_tensors()};
  const std::array<tw::Tensor, 2> theirs = make_tensors();
  const tw::Launcher launch = device.compile(scale_by_factor());
  const std::array<tw::Tensor, 2>& ours = tensors[0];
  print_insides(options, launch, {ours[0], ours[1], 1.0f});
  const auto prepare = [&](const std::array<tw::Tensor, 2>& pair, int turn) {
    return launch.prepare(pair[turn], pair[1 - turn], factors[turn]);
  };
  const std::array prepared{prepare(tensors[1], 0), prepare(tensors[1], 1)};
  const tw::LaunchList list{device, {prepare(tensors[2], 0), prepare(tensors[2], 1)}};
  const RawLauncher raw{device, theirs};
  GeneratedLauncher generated{raw.queue(), tensors[3]};

  const auto wait = [&] { device.wait(); };
  const std::vector<Job> jobs{
      there_and_back([&](int turn) { launch(ours[turn], ours[1 - turn], factors[turn]); }, wait),
      there_and_back([&](int turn) { prepared[turn](); }, wait),
      back_to_back([&] { list(); }, wait),
      there_and_back([&](int turn) { generated.launch(turn); }, [&] { raw.wait(); }),
      there_and_back([&](int turn) { raw.launch(turn); }, [&] { raw.wait(); })};
  for (const Job& job : jobs) job(1);
  const std::vector<double> seconds = time_in_alternation(jobs, options.pace);

  Outcome outcome;
  double errors = error_of(theirs);
  const PeerResult peer{"raw", "clSetKernelArg and clEnqueueNDRangeKernel", seconds.back() / 2,
                        errors};
  constexpr std::array labels{"ordinary", "prepared", "in a list", "generated C"};
  for (std::size_t number = 0; number < labels.size(); ++number) {
    const double error = error_of(tensors[number]);
    errors += error;
    outcome.results.push_back({.shape = options.shape,
                               .device = device.name(),
                               .label = labels[number],
                               .seconds = seconds[number] / 2,
                               .relative_error = error,
                               .peers = {peer}});
  }
  if (errors > 0) outcome.failures.emplace_back("the values are wrong");
  return outcome;
}

}  // namespace bench
