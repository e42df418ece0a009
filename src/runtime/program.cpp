#include "runtime/program.hpp"

#include <fmt/format.h>

#include <chrono>

#include "artifact/resources.hpp"
#include "runtime/ptxas_log.hpp"
#include "support/diagnostics.hpp"

namespace tw::runtime {
namespace {

std::int64_t item_count(const std::array<int, 3>& size) {
  return std::int64_t{size[0]} * size[1] * size[2];
}

std::string log_of(const cl::Program& program, const DeviceState& device) {
  return program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device.info.handle);
}

const Buffer& buffer_of(const ir::LaunchArgument& argument) {
  return *static_cast<const Buffer*>(std::get<ir::TensorArgument>(argument).buffer);
}

}  // namespace

Program::Program(std::shared_ptr<const DeviceState> device, GeneratedKernel code,
                 SourceLocation location)
    : device_{std::move(device)}, code_{std::move(code)} {
  const Target& limits = device_->reported;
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
  build_once(location);
  if (setup_() != nullptr) refresh_scratch(arguments);
  bind(kernel_, arguments);
  cl::Event event;
  try {
    device_->queue.enqueueNDRangeKernel(kernel_, cl::NullRange, global, local, &after, &event);
  } catch (const cl::Error& error) {
    explain_failed_launch(error, location);
  }
  return event;
}

std::string Program::report(SourceLocation location) {
  const std::scoped_lock lock{mutex_};
  build_once(location);
  std::string text = code_.report();
  if (!text.empty() && !text.ends_with('\n')) text += '\n';
  if (device_->info.platform == nvidia_platform) text += ask_ptxas(location).value_or("");
  const cl::Device& handle = device_->info.handle;
  return text + fmt::format("the driver counts {} bytes of local memory and {} of private memory\n",
                            kernel_.getWorkGroupInfo<CL_KERNEL_LOCAL_MEM_SIZE>(handle),
                            kernel_.getWorkGroupInfo<CL_KERNEL_PRIVATE_MEM_SIZE>(handle));
}

cl::Program Program::build(const std::string& source, SourceLocation location) const {
  cl::Program program{device_->context, source};
  try {
    program.build(build_options(device_->info).c_str());
  } catch (const cl::Error& error) {
    fail_on_device(fmt::format("cannot build {} for {}: {}\n{}", code_.entry_point(),
                               device_->info.name, describe(error), log_of(program, *device_)),
                   location);
  }
  return program;
}

void Program::build_once(SourceLocation location) {
  if (kernel_() != nullptr) return;
  program_ = build(code_.source(), location);
  if (!code_.setup_entry_point().empty()) {
    setup_ = cl::Kernel{program_, code_.setup_entry_point().c_str()};
    std::vector<std::byte> zeros(code_.scratch_bytes());
    scratch_ = cl::Buffer{device_->context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, zeros.size(),
                          zeros.data()};
  }
  kernel_ = cl::Kernel{program_, code_.entry_point().c_str()};
}

void Program::bind(cl::Kernel& kernel, std::span<const ir::LaunchArgument> arguments) const {
  const std::vector<Resource>& resources = code_.resources();
  for (const Resource& resource : resources) {
    if (resource.kind == Resource::Kind::scalar) continue;
    const bool is_scratch = resource.role == Resource::Role::scratch;
    kernel.setArg(resource.binding,
                  is_scratch ? scratch_ : buffer_of(arguments[resource.argument]).memory);
  }
  std::vector<std::byte> scalars(artifact::scalar_bytes(resources));
  artifact::pack_scalars(resources, arguments, scalars);
  if (!scalars.empty()) kernel.setArg(resources.back().binding, scalars.size(), scalars.data());
}

// The queue is in order, so earlier launches have finished with the buffer before it changes.
void Program::refresh_scratch(std::span<const ir::LaunchArgument> arguments) {
  std::vector<std::uint64_t> tensors;
  for (const ir::LaunchArgument& argument : arguments) {
    const auto* tensor = std::get_if<ir::TensorArgument>(&argument);
    if (tensor == nullptr) continue;
    tensors.insert(tensors.end(),
                   {buffer_of(argument).id, static_cast<std::uint64_t>(tensor->offset)});
    tensors.insert(tensors.end(), tensor->shape.begin(), tensor->shape.end());
    tensors.insert(tensors.end(), tensor->strides.begin(), tensor->strides.end());
  }
  if (scratch_describes_ == tensors) return;
  bind(setup_, arguments);
  device_->queue.enqueueNDRangeKernel(setup_, cl::NullRange, {1}, {1});
  scratch_describes_ = std::move(tensors);
}

std::optional<std::string> Program::ask_ptxas(SourceLocation location) const {
  const std::string& name = code_.entry_point();
  if (auto summary = summarise_ptxas_log(log_of(program_, *device_), name)) return summary;
  // A build from the driver's cache has no log. With a kernel that it has never seen, there is one.
  const std::string uncached =
      fmt::format("{}\nkernel void {}_{}(global int* out) {{ *out = 0; }}\n", code_.source(), name,
                  std::chrono::system_clock::now().time_since_epoch().count());
  return summarise_ptxas_log(log_of(build(uncached, location), *device_), name);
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
