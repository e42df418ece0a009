#include "target/bindings.hpp"

#include <algorithm>

namespace tw::target {
namespace {

std::vector<BindingLimit> limits_in_metal(Binding binding, const Target& target) {
  if (binding == Binding::table) return {};
  // The scalars take the last of 31 buffers.
  if (binding == Binding::buffer || binding == Binding::constant_buffer) return {{"buffers", 30}};
  const bool is_early = target.vendor == Target::Vendor::apple && target.generation < 6;
  return {{"images", is_early ? 31 : 128}};
}

std::vector<BindingLimit> limits_in_gles(Binding binding, const Target::Gles& limits) {
  const BindingLimit outputs{
      "buffers and written images together",
      std::max({limits.output_resources, limits.storage_blocks, limits.written_images})};
  switch (binding) {
    case Binding::buffer: return {{"buffers", limits.storage_blocks}, outputs};
    // The scalars take one block.
    case Binding::constant_buffer:
      return {{"buffers in constant memory", limits.uniform_blocks - 1}};
    case Binding::read_image: return {{"images that are read", limits.read_images}};
    case Binding::written_image:
      return {{"images that are written", limits.written_images}, outputs};
    default: return {};
  }
}

std::vector<BindingLimit> limits_in_opencl(Binding binding, const Target::Opencl& limits) {
  switch (binding) {
    // OpenCL lets a driver pass each table as a hidden argument.
    case Binding::table:
    case Binding::constant_buffer:
      return {{"arguments and tables in constant memory", limits.constant_arguments}};
    case Binding::read_image: return {{"images that are read", limits.read_images}};
    case Binding::written_image: return {{"images that are written", limits.written_images}};
    default: return {};
  }
}

}  // namespace

std::vector<BindingLimit> limits_of(Binding binding, const Target& target) {
  if (target.api == Target::Api::opencl) return limits_in_opencl(binding, target.opencl);
  if (target.api == Target::Api::metal) return limits_in_metal(binding, target);
  return limits_in_gles(binding, target.gles);
}

}  // namespace tw::target
