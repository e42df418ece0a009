#include "tune/keys.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <bit>

#include "runtime/handles.hpp"
#include "support/packing.hpp"
#include "tune/parse.hpp"

namespace tw::tune {
namespace {

template <class Describe>
std::string list_tensors(const std::vector<Argument>& arguments, const Describe& describe) {
  std::vector<std::string> parts;
  for (const Argument& argument : arguments) {
    if (const auto* tensor = std::get_if<Tensor>(&argument.value())) {
      parts.push_back(fmt::format("{}{}", name_of(tensor->type()), describe(*tensor)));
    }
  }
  return fmt::to_string(fmt::join(parts, " "));
}

std::string class_of(const Tensor& tensor) {
  Shape shape = tensor.shape();
  for (std::int64_t& extent : shape) {
    if (extent > 0) extent = std::bit_ceil(static_cast<std::uint64_t>(extent));
  }
  std::string text = fmt::format("[{}]", fmt::join(shape, ","));
  const TensorFormat format = tensor.format();
  if (format.storage() != Storage::buffer) {
    return fmt::format("{}:{}", text, name_of(format.storage()));
  }
  // These facts choose among a kernel's variants, which may want different configurations.
  const TensorFacts facts = abi::facts_of(runtime::Internals::state(tensor).view);
  if (format.layout() != DataLayout::strided || !facts.unit_stride)
    text += fmt::format(":{}", name_of(format.layout()));
  const bool could_be_aligned = !shape.empty() && !has_texels(format) && facts.unit_stride;
  return could_be_aligned && !facts.aligned ? text + ":unaligned" : text;
}

std::string geometry_of(const Tensor& tensor) {
  return fmt::format("[{}]*[{}]+{}", fmt::join(tensor.shape(), ","),
                     fmt::join(tensor.strides(), ","), tensor.offset());
}

}  // namespace

std::string name_with_formula(const SearchSpace& space) {
  if (!space.formula) return space.name;
  return fmt::format("{}#{}", space.name, fingerprint_of(space.formula()));
}

Key key_of(const Device& device, const std::string& kernel,
           const std::vector<Argument>& arguments) {
  // Two drivers may give one device the same name.
  return {as_utf8(fmt::format("{}: {}", device.platform(), device.name())), as_utf8(kernel),
          list_tensors(arguments, class_of)};
}

Conditions conditions_of(const Device& device, const Kernel& by_default,
                         const std::vector<Argument>& arguments, const TuningOptions& options) {
  std::string check = options.reference ? "reference" : "defaults " + fingerprint_of(by_default);
  if (const auto& tolerance = options.tolerance) {
    check += fmt::format(", relative {}, absolute {}", tolerance->relative, tolerance->absolute);
  }
  return {as_utf8(device.driver_version()), list_tensors(arguments, geometry_of), check};
}

std::string fingerprint_of(const Kernel& kernel) {
  const std::string text = kernel.dump();
  return fmt::format("{:016x}", XXH64(text.data(), text.size(), 0));
}

}  // namespace tw::tune
