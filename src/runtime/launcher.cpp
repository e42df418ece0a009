#include "tilewright/launcher.hpp"

#include <algorithm>

#include "runtime/compiled_kernel.hpp"
#include "support/diagnostics.hpp"

namespace tw {
namespace {

using runtime::Access;
using runtime::CompiledKernel;

ir::LaunchArgument describe(const Argument& argument) {
  const auto* tensor = std::get_if<Tensor>(&Access::value(argument));
  if (tensor == nullptr) return std::get<Scalar>(Access::value(argument));
  return ir::TensorArgument{tensor->type(), tensor->shape(), tensor->strides(), tensor->offset(),
                            &Access::buffer(*tensor)};
}

std::vector<ir::LaunchArgument> check(const CompiledKernel& kernel,
                                      const std::vector<Argument>& arguments,
                                      SourceLocation location) {
  std::vector<ir::LaunchArgument> described;
  described.reserve(arguments.size());
  for (const Argument& argument : arguments) described.push_back(describe(argument));
  const ir::Signature& signature = kernel.signature();
  ir::check_count(signature, described.size(), location);
  ir::check_arguments(signature, described, location);

  for (std::size_t position = 0; position < arguments.size(); ++position) {
    const auto* tensor = std::get_if<Tensor>(&Access::value(arguments[position]));
    if (tensor != nullptr && Access::buffer(*tensor).device != kernel.device()) {
      fail(location,
           "argument \"{}\" of {} belongs to another Device than the one that compiled it",
           signature.arguments[position].name, signature.name);
    }
  }
  return described;
}

/// A queue can wait only for events of its own context. For the others, the host waits here.
std::vector<cl::Event> wait_list(const CompiledKernel& kernel, const std::vector<Event>& events) {
  std::vector<cl::Event> list;
  for (const Event& event : events) {
    if (Access::state(event).device == kernel.device()) {
      list.push_back(Access::state(event).event);
    } else {
      event.wait();
    }
  }
  return list;
}

}  // namespace

Event Launcher::operator()(const std::vector<Argument>& arguments, SourceLocation location) const {
  const std::vector<ir::LaunchArgument> checked = check(*kernel_, arguments, location);
  runtime::Program& program = kernel_->program_for(checked, location);
  const std::array<std::int64_t, 3> groups =
      ir::count_groups(kernel_->signature(), checked, program.code().group_size(), location);
  const bool is_empty = std::ranges::min(groups) == 0;

  const auto enqueue = [&] {
    const std::vector<cl::Event> after = wait_list(*kernel_, after_);
    const cl::CommandQueue& queue = kernel_->device()->queue;
    cl::Event event;
    if (is_empty) {
      queue.enqueueMarkerWithWaitList(&after, &event);
    } else {
      event = program.enqueue(checked, groups, after, location);
    }
    queue.flush();
    return Access::make_event({kernel_->device(), std::move(event), is_empty});
  };
  return runtime::call_driver(enqueue, location);
}

Launcher Launcher::after(const std::vector<Event>& events) const {
  Launcher result = *this;
  result.after_.insert(result.after_.end(), events.begin(), events.end());
  return result;
}

std::string Launcher::source(const std::vector<Argument>& arguments,
                             SourceLocation location) const {
  return kernel_->program_for(check(*kernel_, arguments, location), location).code().source();
}

std::string Launcher::report(const std::vector<Argument>& arguments,
                             SourceLocation location) const {
  runtime::Program& program = kernel_->program_for(check(*kernel_, arguments, location), location);
  return runtime::call_driver([&] { return program.report(location); }, location);
}

}  // namespace tw
