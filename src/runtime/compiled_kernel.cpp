#include "runtime/compiled_kernel.hpp"

#include <algorithm>

#include "compile/compile.hpp"
#include "ir/kernel_access.hpp"
#include "support/diagnostics.hpp"
#include "support/types.hpp"

namespace tw::runtime {
namespace {

/// The facts of separate dense tensors whose dynamic extents are round numbers.
LaunchFacts likely_facts(const ir::Signature& signature, std::int64_t size_limit) {
  constexpr std::size_t alignment = 16;
  LaunchFacts facts{.disjoint = true, .wide_index = size_limit < 0};
  for (const ir::Argument& argument : signature.arguments) {
    const Shape& shape = argument.type.shape;
    const bool aligned =
        !shape.empty() &&
        (shape.back() == dynamic || shape.back() * size_of(argument.type.element) % alignment == 0);
    facts.tensors.push_back({.aligned = aligned});
  }
  return facts;
}

/// Whether a launch should run the variant that assumes `assumed`. That must be what holds, except
/// that code may assume less of a tensor that is too small to gain from more.
bool suits(const LaunchFacts& assumed, const LaunchFacts& found,
           std::span<const ir::LaunchArgument> arguments) {
  if (assumed.disjoint != found.disjoint || assumed.wide_index != found.wide_index) return false;
  for (std::size_t position = 0; position < arguments.size(); ++position) {
    const auto* tensor = std::get_if<ir::TensorArgument>(&arguments[position]);
    const TensorFacts& needs = assumed.tensors[position];
    const TensorFacts& has = found.tensors[position];
    if (tensor == nullptr || needs == has) continue;
    const bool holds = (has.unit_stride || !needs.unit_stride) && (has.aligned || !needs.aligned);
    if (!holds || element_count(tensor->shape) > 1) return false;
  }
  return true;
}

bool is_same_code(const GeneratedKernel& a, const GeneratedKernel& b) {
  return a.source() == b.source() && a.resources() == b.resources() &&
         a.group_size() == b.group_size();
}

}  // namespace

CompiledKernel::CompiledKernel(std::shared_ptr<const DeviceState> device, Kernel kernel,
                               Target target)
    : device_{std::move(device)},
      kernel_{std::move(kernel)},
      target_{std::move(target)},
      size_limit_{compile::size_limit(kernel_)} {
  if (target_.api != Target::Api::opencl) {
    fail(signature().location, "{} runs OpenCL C, which is not the language of the target {}",
         device_->info.name, target_.name);
  }
  add_variant(without_useless(likely_facts(signature(), size_limit_)));
}

const ir::Signature& CompiledKernel::signature() const {
  return *KernelAccess::function(kernel_).signature;
}

Program& CompiledKernel::program_for(std::span<const ir::LaunchArgument> arguments,
                                     SourceLocation location) {
  const LaunchFacts facts =
      without_useless(ir::find_facts(signature(), arguments, size_limit_, location));
  const std::scoped_lock lock{mutex_};
  for (const Variant& variant : variants_) {
    if (suits(variant.facts, facts, arguments)) return *variant.program;
  }
  return add_variant(facts);
}

LaunchFacts CompiledKernel::without_useless(LaunchFacts facts) const {
  facts.tensors.resize(signature().arguments.size());
  if (target_.kind == Target::Kind::cpu) {
    // A CPU loads vectors as fast from any address.
    for (TensorFacts& tensor : facts.tensors) tensor.aligned = false;
  }
  return facts;
}

Program& CompiledKernel::add_variant(const LaunchFacts& facts) {
  GeneratedKernel code = compile::generate_to_build(kernel_, target_, facts, device_->target());
  auto known = std::ranges::find_if(
      programs_, [&](const auto& program) { return is_same_code(program->code(), code); });
  if (known == programs_.end()) {
    known = programs_.insert(
        known, std::make_unique<Program>(device_, std::move(code), signature().location));
  }
  variants_.push_back({facts, known->get()});
  return **known;
}

}  // namespace tw::runtime
