#include "lower/expand/tile_storage.hpp"

#include <algorithm>

#include "lower/vectors.hpp"

namespace tw::passes {

using ir::Id;

std::vector<Affine> TileStorage::offsets(ir::Builder& builder, const Points& points) const {
  Affine base = layout.is_swizzled() ? 0 : start;
  if (buffer != ir::no_id)
    base += Affine::counter(builder.read(buffer), buffers) * layout.storage_size();
  std::vector<Affine> offsets(points.size(), base);
  Divider divider{builder};
  for (std::size_t position = 0; position < layout.digits().size(); ++position) {
    const layout::Digit& digit = layout.digits()[position];
    if (digit.counts_items()) continue;
    const bool is_highest = digit.stride * digit.extent >= layout.reach(digit.axis);
    for (std::size_t component = 0; component < points.size(); ++component) {
      const Affine steps = divider.quotient(points[component][digit.axis], digit.stride);
      offsets[component] +=
          (is_highest ? steps : divider.remainder(steps, digit.extent)) * layout.weight(position);
    }
  }
  if (!layout.is_swizzled()) return offsets;
  const auto [piece, pieces, period, is_of_addresses] = layout.swizzle();
  for (Affine& offset : offsets) {
    const Affine place = divider.remainder(divider.quotient(offset, piece), pieces);
    const Affine twist = divider.remainder(divider.quotient(offset, period), pieces);
    offset = divider.quotient(offset, piece * pieces) * (piece * pieces) +
             divider.exclusive_or(place, twist, pieces) * piece + divider.remainder(offset, piece) +
             start;
  }
  return offsets;
}

Id TileStorage::load(ir::Builder& builder, const Points& points) const {
  const std::vector<Affine> at = offsets(builder, points);
  const std::int64_t width = common_step(at) == 0 ? 1 : std::ssize(at);
  if (common_step(at) == 1 && !is_scalar) {
    return load_flat(builder, array, at[0].emit(builder), width, at[0].is_multiple_of(width));
  }
  return build_vector(builder, width, [&](int component) {
    return load_flat(builder, array, at[component].emit(builder));
  });
}

Id TileStorage::load_shuffled(ir::Builder& builder, const Points& points) const {
  const std::vector<Affine> at = offsets(builder, points);
  const std::int64_t width = std::ssize(at);
  const Affine first = at[0].rounded_down(width);
  const auto is_within = [&](const Affine& offset) {
    const std::int64_t place = offset.distance_from(first).value_or(-1);
    return place >= 0 && place < width;
  };
  if (common_step(at) || is_scalar || layout.storage_size() % width != 0 ||
      !first.is_multiple_of(width) || !std::ranges::all_of(at, is_within))
    return load(builder, points);
  const Id vector = load_flat(builder, array, first.emit(builder), width);
  return build_vector(builder, width, [&](int component) {
    return component_of(builder, vector, static_cast<int>(*at[component].distance_from(first)));
  });
}

Id TileStorage::pick(ir::Builder& builder, const Points& points) const {
  const std::vector<Affine> at = offsets(builder, points);
  const std::int64_t width = layout.count(layout::Level::vector);
  if (std::ssize(at) == width && common_step(at) == 1) return load(builder, points);
  return build_vector(builder, std::ssize(at), [&](int component) {
    const std::int64_t offset = at[component].distance_from(0).value();
    const Id vector =
        load_flat(builder, array, builder.index_constant(offset - offset % width), width);
    return component_of(builder, vector, static_cast<int>(offset % width));
  });
}

void TileStorage::store(ir::Builder& builder, const Points& points, Id value) const {
  const std::vector<Affine> at = offsets(builder, points);
  const std::int64_t width = std::ssize(at);
  if (common_step(at) == 1 && !is_scalar) {
    store_flat(builder, array, at[0].emit(builder), value, width, at[0].is_multiple_of(width));
    return;
  }
  for (int component = 0; component < width; ++component) {
    store_flat(builder, array, at[component].emit(builder),
               component_of(builder, value, component));
  }
}

}  // namespace tw::passes
