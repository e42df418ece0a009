#include "runtime/launch/variants.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

#include "analysis/products.hpp"
#include "compile/compile.hpp"
#include "ir/kernel_internals.hpp"
#include "support/diagnostics.hpp"
#include "support/packing.hpp"
#include "support/types.hpp"

namespace tw::runtime {
namespace {

bool is_texture(TensorFormat format) {
  return object_type_of(format.storage()) == ObjectType::texture;
}

/// Drops the declared format of each written texture, so that a buffer can stand in for it.
Kernel with_open_outputs(const Kernel& kernel) {
  const auto is_fixed = [](const ir::Argument& argument) {
    return argument.written && argument.format && is_texture(*argument.format);
  };
  ir::Signature signature = *KernelInternals::function(kernel).signature;
  if (std::ranges::none_of(signature.arguments, is_fixed)) return kernel;
  for (ir::Argument& argument : signature.arguments) {
    if (is_fixed(argument)) argument.format.reset();
  }
  ir::Function function = KernelInternals::function(kernel);
  function.signature = std::make_shared<const ir::Signature>(std::move(signature));
  return KernelInternals::wrap(std::move(function));
}

/// Whether a launch with the facts `found` should run the variant that assumes `assumed`. They must
/// be equal, except that a variant may assume less of a tensor of one element, which gains nothing.
bool suits(const LaunchFacts& assumed, const LaunchFacts& found,
           std::span<const abi::LaunchArgument> arguments) {
  if (assumed.disjoint != found.disjoint || assumed.wide_index != found.wide_index) return false;
  if (assumed.specialised != found.specialised) return false;
  for (std::size_t position = 0; position < arguments.size(); ++position) {
    const auto* tensor = std::get_if<abi::TensorArgument>(&arguments[position]);
    const TensorFacts& needs = assumed.tensors[position];
    const TensorFacts& has = found.tensors[position];
    if (tensor == nullptr || needs == has) continue;
    const bool holds = has.format == needs.format && (has.unit_stride || !needs.unit_stride) &&
                       (has.aligned || !needs.aligned) && (has.narrow || !needs.narrow) &&
                       has.disjoint == needs.disjoint;
    if (!holds || element_count(tensor->shape) > 1) return false;
  }
  return true;
}

bool is_same_code(const GeneratedKernel& a, const GeneratedKernel& b) {
  return a.source() == b.source() && a.resources() == b.resources() &&
         a.group_size() == b.group_size();
}

Variant::Bindings bindings_of(const GeneratedKernel& code) {
  Variant::Bindings bindings;
  for (const Resource& resource : code.resources()) {
    if (resource.kind == Resource::Kind::scalar) continue;
    bindings.memories.push_back(resource.role == Resource::Role::scratch ? -1 : resource.argument);
    if (resource.access != AccessMode::read && resource.kind != Resource::Kind::buffer)
      bindings.written_textures.push_back(resource.argument);
  }
  return bindings;
}

std::string_view language_of(Target::Api api) {
  if (api == Target::Api::opencl) return "OpenCL C";
  return api == Target::Api::opengl_es ? "GLSL ES" : "Metal";
}

}  // namespace

Variant::Variant(DeviceState& device, GeneratedKernel code, SourceLocation location)
    : device_{device}, code_{std::move(code)}, bindings_{bindings_of(code_)} {
  const Target& limits = device.info().reported;
  const std::array<int, 3> size = code_.group_size();
  bool fits = std::int64_t{size[0]} * size[1] * size[2] <= limits.max_group_size;
  for (int dimension = 0; dimension < 3; ++dimension) {
    fits = fits && size[dimension] <= limits.max_group_extents[dimension];
  }
  if (!fits) {
    fail(location, "{} has groups of {} work-items, but the limit of {} is {} in all, and {}",
         code_.entry_point(), fmt::join(size, " x "), limits.name, limits.max_group_size,
         fmt::join(limits.max_group_extents, " x "));
  }
}

bool Variant::build() {
  if (is_known_to_fit_) return true;
  if (!cached_) cached_ = device_.programs().get(code_);
  const std::array<int, 3> size = code_.group_size();
  is_known_to_fit_ = size[0] * size[1] * size[2] <= program().group_limit();
  return is_known_to_fit_;
}

std::shared_ptr<SetupBuffer> Variant::new_setup_buffer(SourceLocation location) const {
  return std::make_shared<SetupBuffer>(
      allocate(device_, u8, {code_.scratch_bytes()}, {}, location).allocation, false);
}

std::shared_ptr<SetupBuffer> Variant::shared_setup_buffer(SourceLocation location) {
  const std::scoped_lock lock{setup_mutex_};
  if (!shared_setup_) shared_setup_ = new_setup_buffer(location);
  return shared_setup_;
}

Variants::Variants(DeviceState& device, const Kernel& kernel, Target target)
    : device_{device},
      signature_{KernelInternals::function(kernel).signature},
      kernel_{with_open_outputs(kernel)},
      target_{std::move(target)},
      canonical_{compile::canonicalise(kernel_, target_)} {
  if (const Target::Api api = device.info().reported.api; target_.api != api) {
    fail(signature_->location, "{} runs {}, which is not the language of the target {}",
         device.info().name, language_of(api), target_.name);
  }
}

const std::string& Variants::store_problem(int position, TensorFormat format) {
  const std::pair key{position, format};
  auto known = store_problems_.find(key);
  if (known == store_problems_.end()) {
    std::string problem;
    if (signature_->arguments[position].written && is_texture(format)) {
      problem = compile::find_store_problem(kernel_, target_, position, format);
    }
    known = store_problems_.emplace(key, std::move(problem)).first;
  }
  return known->second;
}

Variant& Variants::choose(std::span<const abi::LaunchArgument> arguments, SourceLocation location) {
  const LaunchFacts facts = without_useless(abi::find_facts(
      *KernelInternals::function(kernel_).signature, arguments, canonical_.size_limit, location));
  for (const auto& [assumed, variant] : choices_) {
    if (suits(assumed, facts, arguments)) return *variant;
  }
  return add(facts);
}

void Variants::anticipate() {
  LaunchFacts facts = without_useless(abi::likely_facts(*signature_, canonical_.size_limit));
  for (int position = 0; position < std::ssize(facts.tensors); ++position) {
    TensorFormat& format = facts.tensors[position].format;
    if (!store_problem(position, format).empty()) format = staging_format();
  }
  add(facts);
}

bool Variants::build(Variant& variant) {
  // Groups that the user chose cannot shrink, so their launch reports the limit.
  if (variant.build() || KernelInternals::function(kernel_).group_size) return true;
  const auto limit = static_cast<unsigned>(variant.program().group_limit());
  target_.max_group_size = static_cast<int>(std::bit_floor(limit));
  choices_.clear();
  return false;
}

LaunchFacts Variants::without_useless(LaunchFacts facts) const {
  if (target_.kind == Target::Kind::cpu) {
    // A CPU loads vectors as fast from any address.
    for (TensorFacts& tensor : facts.tensors) tensor.aligned = false;
  }
  return facts;
}

Variant& Variants::add(const LaunchFacts& facts) {
  const Target& probed = ir::may_multiply_low_bits(canonical_.function, device_.target())
                             ? device_.low_bit_target()
                             : device_.target();
  GeneratedKernel code = compile::generate_to_build(canonical_, target_, facts, probed);
  auto known = std::ranges::find_if(
      variants_, [&](const Variant& variant) { return is_same_code(variant.code(), code); });
  if (known == variants_.end()) {
    known = variants_.emplace(known, device_, std::move(code), signature_->location);
  }
  choices_.emplace_back(facts, &*known);
  return *known;
}

}  // namespace tw::runtime
