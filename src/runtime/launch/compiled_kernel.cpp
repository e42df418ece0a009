#include "runtime/launch/compiled_kernel.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "abi/aliasing.hpp"
#include "abi/generated_kernel_internals.hpp"
#include "abi/resources.hpp"
#include "abi/window.hpp"
#include "ir/kernel_internals.hpp"
#include "runtime/launch/sub_buffers.hpp"
#include "runtime/memory/transfer.hpp"
#include "support/diagnostics.hpp"
#include "support/packing.hpp"
#include "support/types.hpp"

namespace tw::runtime {
namespace {

void check_memory(const Allocation& memory, const DeviceState& device,
                  const ir::Signature& signature, const ir::Argument& argument,
                  SourceLocation location) {
  const auto refuse = [&](std::string_view reason) {
    fail(location, "argument \"{}\" of {} {}", argument.name, signature.name, reason);
  };
  if (memory.device.get() != &device)
    refuse("belongs to another Device than the one that compiled it");
  if (argument.written && memory.access == AccessMode::read)
    refuse(fmt::format("is written, but {}", memory.memory->restriction()));
  if (argument.read && memory.access == AccessMode::write)
    refuse(fmt::format("is read, but {}", memory.memory->restriction()));
}

/// Marks the scalars that a requirement, a specialisation, the grid or the width of `index` reads.
std::vector<bool> find_scalars_read_by_host(const ir::Signature& signature) {
  std::vector<bool> is_read;
  is_read.reserve(signature.arguments.size());
  for (const ir::Argument& argument : signature.arguments)
    is_read.push_back(argument.type.element == index);
  const auto mark = [&](const ir::HostExpression& expression) {
    for (const ir::Op& op : expression.ops) {
      if (op.code == ir::Opcode::argument) is_read[op.position()] = true;
    }
  };
  std::ranges::for_each(signature.group_counts, mark);
  std::ranges::for_each(signature.specialisations, mark);
  std::ranges::for_each(signature.requirements, mark, &ir::Requirement::condition);
  return is_read;
}

/// Puts a buffer in the place of each texture that `variants` cannot write.
void add_stand_ins(CheckedLaunch& checked, Variants& variants) {
  for (int position = 0; position < std::ssize(checked.arguments); ++position) {
    auto* tensor = std::get_if<abi::TensorArgument>(&checked.arguments[position]);
    if (tensor == nullptr || !is_image(tensor->format)) continue;
    const std::string& problem = variants.store_problem(position, tensor->format);
    if (problem.empty()) continue;
    checked.stand_ins.push_back({position, tensor->format,
                                 fmt::format("\"{}\" is copied to {} and back: {}\n",
                                             variants.signature().arguments[position].name,
                                             to_string(staging_format()), problem)});
    tensor->format = staging_format();
  }
}

void lay_out_scalars(CheckedLaunch& checked) {
  const std::vector<Resource>& resources = checked.variant->code().resources();
  checked.scalars.resize(abi::scalar_bytes(resources));
  abi::pack_scalars(resources, checked.arguments, checked.scalars);
  for (const Resource& resource : resources) {
    if (resource.role == Resource::Role::scalar &&
        resource.argument < std::ssize(checked.expected) &&
        checked.expected[resource.argument].takes_any_value)
      checked.free_scalars.push_back(&resource);
  }
}

/// Enqueues the one command that `Plan::record` would make, without allocating a list for it.
Event dispatch_directly(DeviceState& device, const CheckedLaunch& checked, const Operands& operands,
                        const LaunchOptions& options) {
  const Variant& variant = *checked.variant;
  StackArray<const Memory*, 16> memories{variant.bindings().memories.size()};
  for (const Memory** next = memories.data(); const int position : variant.bindings().memories)
    *next++ = operands.values[position].tensor->allocation->memory.get();
  StackArray<std::byte, 256> scalars{checked.scalars.size()};
  checked.pack_scalars(operands, scalars);
  const FenceList after = options.after.empty() ? FenceList{} : fences_for(device, options.after);
  std::shared_ptr<const Fence> fence =
      variant.launch({variant.code(), memories, scalars, checked.groups, after,
                      options.is_timed ? Completion::timed : Completion::fence});
  if (options.is_timed)
    return Internals::make_event(device.shared_from_this(), fence, {fence, fence});
  return Internals::make_event(device.shared_from_this(), std::move(fence));
}

}  // namespace

CompiledKernel::CompiledKernel(DeviceState& device, Kernel kernel, Target target)
    : Launchable{device},
      kernel_{std::move(kernel)},
      target_{std::move(target)},
      is_read_by_host_{find_scalars_read_by_host(*KernelInternals::function(kernel_).signature)},
      whole_{device, kernel_, target_} {
  const ir::Signature& signature = whole_.signature();
  for (const ir::Argument& argument : signature.arguments) {
    std::optional<Tensor>& owned = owned_.emplace_back();
    if (!argument.owned) {
      ++passed_count_;
      continue;
    }
    TensorState tensor = allocate(device, argument.type.element, argument.type.shape,
                                  *argument.format, signature.location);
    write_packed(tensor, *argument.owned);
    owned = Internals::make_tensor(std::move(tensor));
  }
}

void CompiledKernel::anticipate() {
  const std::scoped_lock lock{mutex_};
  whole_.anticipate();
}

bool CompiledKernel::can_write(int position, TensorFormat format) {
  const std::scoped_lock lock{mutex_};
  return whole_.store_problem(position, format).empty();
}

void CompiledKernel::add_to(Plan& plan, std::span<const Argument> arguments,
                            const std::optional<Window>& window, SourceLocation location) {
  Operands operands{owned_.size()};
  gather(operands, arguments, &plan, location);  // A sub-buffer may allow less than its parent.
  std::vector<Argument> rebound;
  if (has_aliased_sub_buffer(operands)) {
    rebound = bind_to_parents(arguments);
    gather(operands, rebound, &plan, location);
    check_sub_buffers(whole_.signature(), operands, location);
  }
  const bool builds = plan.purpose() != Plan::Purpose::query;
  plan.add(find_or_check(operands, window, builds, location), operands);
}

Event CompiledKernel::launch(std::span<const Argument> arguments, const LaunchOptions& options,
                             SourceLocation location) {
  Operands operands{owned_.size()};
  gather(operands, arguments, nullptr, location);
  if (!operands.aliases.empty() && has_aliased_sub_buffer(operands))
    return Launchable::launch(arguments, options, location);
  std::shared_ptr<const CheckedLaunch> checked =
      find_or_check(operands, options.window, true, location);
  if (checked->is_one_dispatch) return dispatch_directly(device(), *checked, operands, options);
  Plan plan{device(), Plan::Purpose::launch_once};
  plan.add(std::move(checked), operands);
  return Launchable::launch(plan, options, location);
}

void CompiledKernel::gather(Operands& operands, std::span<const Argument> arguments,
                            const Plan* plan, SourceLocation location) const {
  const ir::Signature& signature = whole_.signature();
  if (arguments.size() != passed_count_) abi::check_count(signature, arguments.size(), location);
  operands.aliases.clear();
  auto given = arguments.begin();
  const std::span<Operands::Operand> values = operands.values;
  for (std::size_t position = 0; position < values.size(); ++position) {
    const std::optional<Tensor>& owned = owned_[position];
    const std::variant<Scalar, Tensor>* value = owned ? nullptr : &(given++)->value();
    const Tensor* tensor = owned ? &*owned : std::get_if<Tensor>(value);
    if (tensor == nullptr) {
      values[position] = {nullptr, std::get_if<Scalar>(value)};
      continue;
    }
    const TensorState& state = Internals::state(*tensor);
    const Allocation& memory = *state.allocation;
    if (memory.device.get() != &device() || memory.access != AccessMode::read_write)
      check_memory(memory, device(), signature, signature.arguments[position], location);
    if (memory.is_placeholder && (plan == nullptr || !plan->has_temporary(memory)))
      refuse_placeholder(location);
    values[position] = {&state, nullptr};
    for (std::size_t earlier = 0; earlier < position; ++earlier) {
      const TensorState* other = values[earlier].tensor;
      if (other != nullptr && overlap(memory.range, other->allocation->range))
        operands.aliases.push_back({{position, earlier}, {state.view.origin, other->view.origin}});
    }
  }
}

std::shared_ptr<const CheckedLaunch> CompiledKernel::find_or_check(
    const Operands& operands, const std::optional<Window>& window, bool builds,
    SourceLocation location) {
  // A launcher may serve several layers of a network, each with its own shapes.
  constexpr std::size_t max_recent = 16;
  const std::scoped_lock lock{mutex_};
  for (auto known = recent_.begin(); known != recent_.end(); ++known) {
    if (!(*known)->matches(operands, window)) continue;
    if (known != recent_.begin()) std::rotate(recent_.begin(), known, known + 1);
    return recent_.front();
  }
  auto checked = std::make_shared<const CheckedLaunch>(check(operands, window, builds, location));
  if (builds) {
    if (recent_.size() == max_recent) recent_.pop_back();
    recent_.insert(recent_.begin(), checked);
  }
  return checked;
}

CheckedLaunch CompiledKernel::check(const Operands& operands, const std::optional<Window>& window,
                                    bool builds, SourceLocation location) {
  CheckedLaunch checked{
      .aliases = operands.aliases, .window = window, .arguments = operands.describe()};
  checked.expected.reserve(checked.arguments.size());
  for (std::size_t position = 0; position < checked.arguments.size(); ++position) {
    const Scalar* scalar = operands.values[position].scalar;
    const DataType type = whole_.signature().arguments[position].type.element;
    // A conversion may fail, and the proof that a launch can work in place reads its integers.
    const bool takes_any_value = scalar != nullptr && scalar->type() == type &&
                                 !is_read_by_host_[position] &&
                                 (is_float(type) || checked.aliases.empty());
    checked.expected.push_back({checked.arguments[position], takes_any_value});
  }

  abi::check_arguments(whole_.signature(), checked.arguments, location);
  abi::check_aliasing(KernelInternals::function(kernel_), checked.arguments, location);
  Variants& variants = window ? apply(*window, checked.arguments, location) : whole_;
  add_stand_ins(checked, variants);
  do {
    checked.variant = &variants.choose(checked.arguments, location);
    checked.groups =
        abi::count_groups(GeneratedKernelInternals::interface_of(checked.variant->code()),
                          checked.arguments, location);
  } while (builds && !checked.is_empty() && !variants.build(*checked.variant));

  lay_out_scalars(checked);
  checked.is_one_dispatch = !checked.is_empty() && checked.stand_ins.empty() &&
                            checked.variant->code().scratch_bytes() == 0 &&
                            checked.variant->bindings().written_textures.empty();
  return checked;
}

Variants& CompiledKernel::apply(const Window& window, std::vector<abi::LaunchArgument>& arguments,
                                SourceLocation location) {
  const std::vector<int> axes =
      abi::find_clipped_axes(whole_.signature(), window, arguments, location);
  if (axes.empty()) return whole_;
  auto known = windowed_.find(axes);
  if (known == windowed_.end()) {
    known =
        windowed_.try_emplace(axes, device(), kernel_.with_window(axes, location), target_).first;
  }
  for (const Scalar bound : abi::window_arguments(window, axes)) arguments.emplace_back(bound);
  abi::check_arguments(known->second.signature(), arguments, location);
  return known->second;
}

}  // namespace tw::runtime
