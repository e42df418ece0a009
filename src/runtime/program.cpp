#include "runtime/program.hpp"

#include <fmt/format.h>

#include "support/diagnostics.hpp"

namespace tw::runtime {
namespace {

/// Without -w, PoCL prints its warnings on the process's standard error.
constexpr const char* build_options = "-cl-std=CL1.2 -w";

std::int64_t item_count(const std::array<int, 3>& size) {
  return std::int64_t{size[0]} * size[1] * size[2];
}

/// The bits of a parameter that is not a buffer. Its type says how many of them count.
std::uint64_t bits_of(const Parameter& parameter, const ir::LaunchArgument& argument) {
  if (parameter.role == Parameter::Role::scalar) return std::get<Scalar>(argument).bits();
  const auto& tensor = std::get<ir::TensorArgument>(argument);
  if (parameter.role == Parameter::Role::size) return tensor.shape[parameter.axis];
  if (parameter.role == Parameter::Role::stride) return tensor.strides[parameter.axis];
  return tensor.offset;
}

void set_bits(cl::Kernel& kernel, cl_uint position, std::uint64_t bits, std::size_t bytes) {
  switch (bytes) {
    case 1: kernel.setArg(position, static_cast<cl_uchar>(bits)); break;
    case 2: kernel.setArg(position, static_cast<cl_ushort>(bits)); break;
    case 4: kernel.setArg(position, static_cast<cl_uint>(bits)); break;
    default: kernel.setArg(position, static_cast<cl_ulong>(bits));
  }
}

}  // namespace

Program::Program(std::shared_ptr<const DeviceState> device, GeneratedKernel code,
                 SourceLocation location)
    : device_{std::move(device)}, code_{std::move(code)} {
  const Target& limits = device_->target;
  const std::array<int, 3> size = code_.group_size();
  bool fits = item_count(size) <= limits.max_group_size;
  for (int dimension = 0; dimension < 3; ++dimension) {
    fits = fits && size[dimension] <= limits.max_group_extents[dimension];
  }
  if (!fits) {
    fail(location, "{} has groups of {} work-items, but the limit of {} is {} in all, and {}",
         code_.entry_point(), fmt::join(size, " x "), limits.name, limits.max_group_size,
         fmt::join(limits.max_group_extents, " x "));
  }
}

cl::Event Program::enqueue(std::span<const ir::LaunchArgument> arguments,
                           const std::array<std::int64_t, 3>& groups,
                           const std::vector<cl::Event>& after, SourceLocation location) {
  const std::array<int, 3> size = code_.group_size();
  const cl::NDRange local(size[0], size[1], size[2]);
  cl::NDRange global = local;
  for (int dimension = 0; dimension < 3; ++dimension) {
    if (__builtin_mul_overflow(groups[dimension], size[dimension], &global.get()[dimension])) {
      fail(location, "a grid of {} groups is too large for any device", fmt::join(groups, " x "));
    }
  }

  const std::scoped_lock lock{mutex_};
  if (kernel_() == nullptr) kernel_ = build(location);
  bind(arguments);
  cl::Event event;
  try {
    device_->queue.enqueueNDRangeKernel(kernel_, cl::NullRange, global, local, &after, &event);
  } catch (const cl::Error& error) {
    explain_failed_launch(error, location);
  }
  return event;
}

cl::Kernel Program::build(SourceLocation location) const {
  const cl::Program program{device_->context, code_.source()};
  try {
    program.build(build_options);
    return {program, code_.entry_point().c_str()};
  } catch (const cl::Error& error) {
    fail_on_device(fmt::format("cannot build {} for {}: {}\n{}", code_.entry_point(),
                               device_->info.name, describe(error),
                               program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device_->info.handle)),
                   location);
  }
}

void Program::bind(std::span<const ir::LaunchArgument> arguments) {
  cl_uint position = 0;
  for (const Parameter& parameter : code_.parameters()) {
    const ir::LaunchArgument& argument = arguments[parameter.argument];
    if (parameter.role == Parameter::Role::buffer) {
      const void* buffer = std::get<ir::TensorArgument>(argument).buffer;
      kernel_.setArg(position, static_cast<const Buffer*>(buffer)->memory);
    } else {
      set_bits(kernel_, position, bits_of(parameter, argument), size_of(parameter.type));
    }
    ++position;
  }
}

// The kernel's own limit only ever explains a failure: NVIDIA reports 256 and runs larger groups.
void Program::explain_failed_launch(const cl::Error& error, SourceLocation location) const {
  std::string message = fmt::format("cannot launch {} on {}: {}", code_.entry_point(),
                                    device_->info.name, describe(error));
  const auto items = static_cast<std::size_t>(item_count(code_.group_size()));
  const auto limit = kernel_.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(device_->info.handle);
  if (items > limit) {
    message += fmt::format("; its groups have {} work-items, and the limit for this kernel is {}",
                           items, limit);
  }
  fail_on_device(message, location);
}

}  // namespace tw::runtime
