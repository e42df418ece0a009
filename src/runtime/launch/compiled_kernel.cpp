#include "runtime/launch/compiled_kernel.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "abi/aliasing.hpp"
#include "abi/generated_kernel_internals.hpp"
#include "abi/window.hpp"
#include "ir/kernel_internals.hpp"
#include "runtime/launch/sub_buffers.hpp"
#include "runtime/memory/transfer.hpp"
#include "support/diagnostics.hpp"
#include "support/packing.hpp"

namespace tw::runtime {
namespace {

void check_memory(const Allocation& memory, const DeviceState& device,
                  const ir::Signature& signature, std::size_t position, SourceLocation location) {
  const ir::Argument& argument = signature.arguments[position];
  const auto refuse = [&](std::string_view reason) {
    fail(location, "argument \"{}\" of {} {}", argument.name, signature.name, reason);
  };
  if (memory.device.get() != &device) {
    refuse("belongs to another Device than the one that compiled it");
  }
  if (argument.written && memory.access == AccessMode::read) {
    refuse(fmt::format("is written, but {}", memory.memory->restriction()));
  }
  if (argument.read && memory.access == AccessMode::write) {
    refuse(fmt::format("is read, but {}", memory.memory->restriction()));
  }
}

/// For a requirement, a specialisation, the grid, or the width of `index`.
bool host_reads_scalars(const ir::Signature& signature) {
  const auto is_read = [](const ir::HostExpression& expression) {
    return std::ranges::any_of(expression.ops, [](const ir::Op& op) {
      return op.code == ir::Opcode::argument && op.type.is_scalar();
    });
  };
  const auto is_index = [](const ir::Argument& argument) { return argument.type.element == index; };
  return std::ranges::any_of(signature.arguments, is_index) ||
         std::ranges::any_of(signature.group_counts, is_read) ||
         std::ranges::any_of(signature.specialisations, is_read) ||
         std::ranges::any_of(signature.requirements, is_read, &ir::Requirement::condition);
}

// These two give whether the new argument is like the old.

bool replace(abi::LaunchArgument& argument, Scalar value, bool value_matters) {
  const auto* old = std::get_if<Scalar>(&argument);
  const bool is_alike =
      old != nullptr && (value_matters ? *old == value : old->type() == value.type());
  argument = value;
  return is_alike;
}

bool replace(abi::LaunchArgument& argument, const abi::TensorArgument& view) {
  auto* old = std::get_if<abi::TensorArgument>(&argument);
  if (old == nullptr || old->element != view.element || old->offset != view.offset ||
      old->format != view.format || old->shape != view.shape || old->strides != view.strides) {
    argument = view;
    return false;
  }
  old->buffer = view.buffer;
  old->origin = view.origin;
  return true;
}

}  // namespace

CompiledKernel::CompiledKernel(DeviceState& device, Kernel kernel, Target target)
    : device_{device},
      kernel_{std::move(kernel)},
      target_{std::move(target)},
      host_reads_scalars_{host_reads_scalars(*KernelInternals::function(kernel_).signature)},
      whole_{device, kernel_, target_},
      call_{device} {
  const ir::Signature& signature = whole_.signature();
  for (int position = 0; position < std::ssize(signature.arguments); ++position) {
    const ir::Argument& argument = signature.arguments[position];
    if (!argument.owned) continue;
    TensorState tensor = allocate(device, argument.type.element, argument.type.shape,
                                  *argument.format, signature.location);
    write_packed(tensor, *argument.owned);
    owned_.emplace(position, Access::make_tensor(std::move(tensor)));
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

Launched CompiledKernel::launch(std::span<const Argument> arguments, const LaunchOptions& options,
                                Fences after, SourceLocation location) {
  const std::scoped_lock lock{mutex_};
  const std::vector<Argument> replaced = without_sub_buffers(arguments);
  if (!replaced.empty()) {
    can_repeat_ = false;
    gather(arguments, location);  // For its checks: a sub-buffer may allow less than its parent.
  }
  prepare_and_build(replaced.empty() ? arguments : replaced, options, location);
  return call_.enqueue(options, after, location);
}

std::int64_t CompiledKernel::scratch_bytes(std::span<const Argument> arguments,
                                           const LaunchOptions& options, SourceLocation location) {
  const std::scoped_lock lock{mutex_};
  prepare(arguments, options, location);
  return static_cast<std::int64_t>(Scratch::total(device_, call_.scratch_sizes()));
}

std::string CompiledKernel::source(std::span<const Argument> arguments,
                                   const LaunchOptions& options, SourceLocation location) {
  const std::scoped_lock lock{mutex_};
  prepare(arguments, options, location);
  return call_.variant->code().source();
}

std::string CompiledKernel::report(std::span<const Argument> arguments,
                                   const LaunchOptions& options, SourceLocation location) {
  const std::scoped_lock lock{mutex_};
  Variants& variants = prepare_and_build(arguments, options, location);
  const GeneratedKernel& code = call_.variant->code();
  std::string text = code.report();
  for (const int position : call_.staged) {
    text += fmt::format("\"{}\" is copied to {} and back: {}\n",
                        variants.signature().arguments[position].name, to_string(staging_format()),
                        variants.store_problem(position, call_.tensors[position]->format()));
  }
  return text + call_.variant->program().report(code);
}

Variants& CompiledKernel::prepare_and_build(std::span<const Argument> arguments,
                                            const LaunchOptions& options, SourceLocation location) {
  while (true) {
    Variants& variants = prepare(arguments, options, location);
    if (std::ranges::min(call_.groups) == 0 || !variants.reject(*call_.variant)) return variants;
    can_repeat_ = false;
  }
}

Variants& CompiledKernel::prepare(std::span<const Argument> arguments, const LaunchOptions& options,
                                  SourceLocation location) {
  const bool could_repeat = std::exchange(can_repeat_, false);
  const bool are_alike = gather(arguments, location);
  const bool share_alike = merge_aliased_buffers();
  if (could_repeat && are_alike && share_alike && !options.window) {
    can_repeat_ = true;
    return whole_;
  }
  call_.geometry_is_packed = false;
  abi::check_arguments(whole_.signature(), call_.arguments, location);
  abi::check_aliasing(KernelInternals::function(kernel_), call_.arguments, location);
  check_sub_buffers(location);
  Variants& variants = options.window ? apply(*options.window, location) : whole_;
  stage_textures(variants);
  call_.variant = &variants.choose(call_.arguments, location);
  call_.groups = abi::count_groups(
      variants.signature(), call_.arguments,
      GeneratedKernelInternals::items_as_written(call_.variant->code()), location);
  can_repeat_ = !options.window && call_.staged.empty();
  return variants;
}

bool CompiledKernel::gather(std::span<const Argument> arguments, SourceLocation location) {
  const ir::Signature& signature = whole_.signature();
  abi::check_count(signature, arguments.size(), location);
  const std::size_t count = signature.arguments.size();
  call_.arguments.resize(count, Scalar{false});
  call_.tensors.resize(count);

  bool are_alike = true;
  auto given = arguments.begin();
  for (std::size_t position = 0; position < count; ++position) {
    const Tensor*& tensor = call_.tensors[position];
    if (signature.arguments[position].owned) {
      tensor = &owned_.at(static_cast<int>(position));
    } else {
      const std::variant<Scalar, Tensor>& value = (given++)->value();
      tensor = std::get_if<Tensor>(&value);
      if (tensor == nullptr) {
        // The proof that a launch may work in place reads its integers.
        const Scalar scalar = std::get<Scalar>(value);
        const bool matters = host_reads_scalars_ || (!aliases_.empty() && !is_float(scalar.type()));
        are_alike &= replace(call_.arguments[position], scalar, matters);
        continue;
      }
    }
    check_memory(*Access::state(*tensor).allocation, device_, signature, position, location);
    are_alike &= replace(call_.arguments[position], Access::state(*tensor).view);
  }
  return are_alike;
}

/// A host may have adopted one memory twice, or parts of it that overlap.
bool CompiledKernel::merge_aliased_buffers() {
  const std::vector<const Tensor*>& tensors = call_.tensors;
  const auto view = [&](std::size_t position) -> abi::TensorArgument& {
    return std::get<abi::TensorArgument>(call_.arguments[position]);
  };
  const auto range = [&](std::size_t position) -> const Memory::Range& {
    return Access::state(*tensors[position]).allocation->range;
  };
  aliases_.swap(previous_aliases_);
  aliases_.clear();
  for (std::size_t a = 0; a < tensors.size(); ++a) {
    for (std::size_t b = 0; tensors[a] != nullptr && b < a; ++b) {
      if (tensors[b] == nullptr || !overlap(range(a), range(b))) continue;
      aliases_.push_back({{a, b}, {view(a).origin, view(b).origin}});
      const void* replaced = view(a).buffer;
      for (std::size_t other = 0; other < tensors.size(); ++other) {
        if (tensors[other] != nullptr && view(other).buffer == replaced)
          view(other).buffer = view(b).buffer;
      }
    }
  }
  return aliases_ == previous_aliases_;
}

/// A tensor with a layout has no offset, so its sub-buffer cannot be bound as the parent.
void CompiledKernel::check_sub_buffers(SourceLocation location) const {
  const std::vector<ir::Argument>& declared = whole_.signature().arguments;
  for (const Alias& alias : aliases_) {
    const auto [a, b] = alias.positions;
    if (!declared[a].written && !declared[b].written) continue;
    const Tensor& first = *call_.tensors[a];
    const Tensor& second = *call_.tensors[b];
    const auto is_laid_out_in_part = [](const Tensor& tensor) {
      return Access::state(tensor).allocation->whole && tensor.format() != TensorFormat{};
    };
    const Memory::Range& x = Access::state(first).allocation->range;
    const Memory::Range& y = Access::state(second).allocation->range;
    if ((x.begin == y.begin && x.end == y.end) ||
        (!is_laid_out_in_part(first) && !is_laid_out_in_part(second)))
      continue;
    fail(location,
         R"(OpenCL cannot write "{}" or "{}" in a kernel that has both: one has a layout in a )"
         "sub-buffer that overlaps the other's memory. Adopt the other as a sub-buffer too",
         declared[a].name, declared[b].name);
  }
}

Variants& CompiledKernel::apply(const Window& window, SourceLocation location) {
  const std::vector<int> axes =
      abi::find_clipped_axes(whole_.signature(), window, call_.arguments, location);
  if (axes.empty()) return whole_;
  auto known = windowed_.find(axes);
  if (known == windowed_.end()) {
    known =
        windowed_.try_emplace(axes, device_, kernel_.with_window(axes, location), target_).first;
  }
  for (const Scalar bound : abi::window_arguments(window, axes)) {
    call_.arguments.emplace_back(bound);
    call_.tensors.push_back(nullptr);
  }
  abi::check_arguments(known->second.signature(), call_.arguments, location);
  return known->second;
}

void CompiledKernel::stage_textures(Variants& variants) {
  call_.staged.clear();
  for (int position = 0; position < std::ssize(call_.arguments); ++position) {
    auto* tensor = std::get_if<abi::TensorArgument>(&call_.arguments[position]);
    if (tensor == nullptr || !is_image(tensor->format)) continue;
    if (variants.store_problem(position, tensor->format).empty()) continue;
    call_.staged.push_back(position);
    tensor->format = staging_format();
  }
}

}  // namespace tw::runtime
