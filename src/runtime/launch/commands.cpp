#include "runtime/launch/commands.hpp"

#include <algorithm>
#include <utility>

namespace tw::runtime {
namespace {

Dispatch dispatch_of(const KernelCommand& command, const CommandChain& chain,
                     Completion completion) {
  return {command.variant->code(), command.memories,     command.scalars,
          command.groups,          chain.dependencies(), completion};
}

std::shared_ptr<const Fence> run_setup(const SetupCommand& setup, const KernelCommand& kernel,
                                       CommandChain& chain, Completion completion) {
  SetupBuffer& buffer = *setup.buffer;
  if (buffer.tensors.empty()) chain.append(buffer.allocation->memory->zero(chain.dependencies()));
  Dispatch dispatch = dispatch_of(kernel, chain, completion);
  dispatch.runs_setup = true;
  std::shared_ptr<const Fence> fence = kernel.variant->launch(dispatch);
  if (!buffer.is_lent) buffer.tensors.assign(setup.tensors.begin(), setup.tensors.end());
  return fence;
}

std::shared_ptr<const Fence> run_host_copy(const HostCopyCommand& copy, Backend& backend,
                                           Fences after, SourceLocation location) {
  backend.mark(after)->wait();
  const DataType type = copy.source.type();
  std::vector<std::byte> bytes(copy.source.element_count() * size_of(type));
  copy.source.download(type, bytes, location);
  copy.destination.upload(type, bytes, location);
  return backend.mark({});
}

}  // namespace

void CommandList::append(const std::shared_ptr<const CommandList>& other) {
  commands_.insert(commands_.end(), other->commands_.begin(), other->commands_.end());
  for (UseOrder* resource : other->resources_) use(*resource);
  retain(other);
}

void CommandList::use(UseOrder& resource) {
  const auto place = std::ranges::lower_bound(resources_, &resource);
  if (place == resources_.end() || *place != &resource) resources_.insert(place, &resource);
}

Event CommandList::enqueue(Fences after, bool is_timed, SourceLocation location) const {
  if (commands_.empty()) {
    const std::shared_ptr<const Fence> mark = device_->backend().mark(after);
    return Internals::make_event(device_, mark, is_timed ? Duration{mark, mark} : Duration{});
  }
  const auto [first_timed, last_timed] = is_timed ? timed_range() : std::array{size(), size()};
  CommandChain chain{resources_, after, device_->info().is_in_order};
  Duration duration;
  std::shared_ptr<const Fence> end;
  for (std::size_t number = 0; number < size(); ++number) {
    // Events are costly, so only the two ends of the duration are timed.
    const bool is_first_timed = number >= first_timed && !duration.first;
    const bool is_last = number + 1 == size();
    Completion completion = is_last ? Completion::fence : chain.completion();
    if (is_first_timed || number == last_timed) completion = Completion::timed;

    std::shared_ptr<const Fence> fence;
    const Command& command = commands_[number];
    if (const auto* kernel = std::get_if<KernelCommand>(&command)) {
      fence = kernel->variant->launch(dispatch_of(*kernel, chain, completion));
    } else if (const auto* setup = std::get_if<SetupCommand>(&command)) {
      if (std::ranges::equal(setup->buffer->tensors, setup->tensors)) continue;
      fence = run_setup(*setup, std::get<KernelCommand>(commands_[number + 1]), chain, completion);
    } else {
      fence = run_host_copy(std::get<HostCopyCommand>(command), device_->backend(),
                            chain.dependencies(), location);
    }
    chain.append(fence);
    if (is_first_timed) duration.first = fence;
    if (number == last_timed) duration.last = fence;
    if (is_last) end = std::move(fence);
  }
  return Internals::make_event(device_, std::move(end), std::move(duration));
}

std::array<std::size_t, 2> CommandList::timed_range() const {
  if (only_timed_) return {*only_timed_, *only_timed_};
  // A device's clock does not see the host's copies.
  std::size_t last = size() - 1;
  while (last > 0 && !std::holds_alternative<KernelCommand>(commands_[last])) --last;
  return {0, last};
}

}  // namespace tw::runtime
