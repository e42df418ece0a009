#include "target/formats.hpp"

#include <algorithm>

#include "support/diagnostics.hpp"
#include "support/packing.hpp"
#include "support/types.hpp"
#include "target/features.hpp"

namespace tw {
namespace {

using Vendor = Target::Vendor;

std::array<std::int64_t, 3> largest_extents(const Target::Images& images, Storage storage) {
  const auto [width, height] = images.extents_2d;
  switch (storage) {
    case Storage::image_buffer: return {images.buffer_texels, 1, 1};
    case Storage::texture_3d: return images.extents_3d;
    case Storage::texture_array: return {width, height, images.array_layers};
    default: return {width, height, 1};
  }
}

Storage best_for_activations(const Target& target, Prefer preference) {
  const bool wraps_buffers = target.images.from_buffer;
  switch (target.vendor) {
    case Vendor::adreno:
      if (preference == Prefer::speed) {
        return target.generation >= 6 && !wraps_buffers ? Storage::texture_array
                                                        : Storage::texture_2d;
      }
      if (target.generation == 3 || target.generation == 4) return Storage::buffer;
      return wraps_buffers ? Storage::texture_2d : Storage::image_buffer;
    case Vendor::mali:
    case Vendor::powervr:
      return preference == Prefer::speed || wraps_buffers ? Storage::texture_2d : Storage::buffer;
    case Vendor::nvidia:
    case Vendor::amd: return Storage::image_buffer;
    default: return Storage::buffer;
  }
}

Storage best_for_linear(const Target& target) {
  switch (target.vendor) {
    case Vendor::apple:
      return target.generation == 1 || target.generation == 2 ? Storage::texture_2d
                                                              : Storage::buffer;
    case Vendor::mali:
    case Vendor::amd: return Storage::buffer;
    default: return Storage::texture_2d;
  }
}

}  // namespace

std::string target::find_problem(const Target& target, TensorFormat format, DataType type,
                                 const Shape& shape) {
  if (std::string problem = find_format_problem(format, type, shape); !problem.empty()) {
    return problem;
  }
  if (!is_image(format)) return {};
  const std::array<std::int64_t, 3> limits = largest_extents(target.images, format.storage());
  if (std::ranges::min(limits) < 1) {
    return fmt::format("{} has no {}", target.name, name_of(format.storage()));
  }
  if (std::ranges::count(shape, dynamic) > 0) return {};

  const std::array<std::int64_t, 3> extents = Packing{format, shape}.extents();
  const bool is_array = format.storage() == Storage::texture_array;
  const std::array names{"width", "height", is_array ? "layer count" : "depth"};
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    if (extents.at(axis) <= limits.at(axis)) continue;
    return fmt::format("{} of shape {} has the {} {}, and the limit on {} is {}", to_string(format),
                       to_string(shape), names.at(axis), extents.at(axis), target.name,
                       limits.at(axis));
  }
  const bool is_early_adreno =
      target.vendor == Vendor::adreno && target.generation >= 3 && target.generation <= 5;
  if (is_array && extents[2] == 1 && is_early_adreno) {
    return fmt::format("{} cannot use a texture_array of one layer", target.name);
  }
  return {};
}

TensorFormat choose_format(const Target& target, DataType type, const Shape& shape,
                           Prefer preference, SourceLocation location) {
  if (std::ranges::any_of(shape, [](std::int64_t extent) { return extent < 0; })) {
    fail(location, "choosing a format needs every size, and the shape is {}", to_string(shape));
  }
  const Storage best =
      rank_of(shape) == 1 ? best_for_linear(target) : best_for_activations(target, preference);
  std::vector<TensorFormat> candidates;
  if (object_type_of(best) == ObjectType::texture) {
    if (rank_of(shape) > 1 && shape.back() < texel_components) {
      candidates.emplace_back(Storage::single_texture_2d);
    }
    candidates.emplace_back(best);
  }
  if (best != Storage::buffer && target.api != Target::Api::metal) {
    candidates.emplace_back(Storage::image_buffer);
  }
  candidates.emplace_back(Storage::buffer, DataLayout::dhwc4);
  for (const TensorFormat format : candidates) {
    if (target::find_problem(target, format, type, shape).empty()) return format;
  }
  return {};
}

TensorFormat choose_weights_format(const Target& target, DataType type, const Shape& shape) {
  const TensorFormat packed{Storage::buffer, DataLayout::dhwc4};
  const bool suits = target::features_of(target).loads_operands_directly && rank_of(shape) > 1 &&
                     target::find_problem(target, packed, type, shape).empty();
  return suits ? packed : TensorFormat{};
}

}  // namespace tw
