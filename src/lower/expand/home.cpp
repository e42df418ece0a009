#include "lower/expand/home.hpp"

#include "lower/vectors.hpp"

namespace tw::passes {

using ir::Id;

std::vector<Affine> Home::offsets(ir::Builder& builder, const Lanes& lanes) const {
  const Affine start = buffer == ir::no_id
                           ? Affine{}
                           : Affine::counter(builder.read(buffer), buffers) * layout.storage_size();
  std::vector<Affine> offsets(lanes.size(), start);
  Divider divider{builder};
  for (std::size_t position = 0; position < layout.digits().size(); ++position) {
    const layout::Digit& digit = layout.digits()[position];
    if (digit.counts_items()) continue;
    const bool is_highest = digit.stride * digit.extent >= layout.reach(digit.axis);
    for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
      const Affine steps = divider.quotient(lanes[lane][digit.axis], digit.stride);
      offsets[lane] +=
          (is_highest ? steps : divider.remainder(steps, digit.extent)) * layout.weight(position);
    }
  }
  if (!layout.is_swizzled()) return offsets;
  const auto [piece, pieces, period] = layout.swizzle();
  for (Affine& offset : offsets) {
    const Affine place = divider.remainder(divider.quotient(offset, piece), pieces);
    const Affine twist = divider.remainder(divider.quotient(offset, period), pieces);
    offset = divider.quotient(offset, piece * pieces) * (piece * pieces) +
             divider.exclusive_or(place, twist, pieces) * piece + divider.remainder(offset, piece);
  }
  return offsets;
}

Id Home::load(ir::Builder& builder, const Lanes& lanes) const {
  const std::vector<Affine> at = offsets(builder, lanes);
  const std::int64_t width = common_step(at) == 0 ? 1 : std::ssize(at);
  if (common_step(at) == 1 && !is_scalar) {
    return load_flat(builder, array, at[0].emit(builder), width, at[0].is_multiple_of(width));
  }
  return build_vector(builder, width,
                      [&](int lane) { return load_flat(builder, array, at[lane].emit(builder)); });
}

void Home::store(ir::Builder& builder, const Lanes& lanes, Id value) const {
  const std::vector<Affine> at = offsets(builder, lanes);
  const std::int64_t width = std::ssize(at);
  if (common_step(at) == 1 && !is_scalar) {
    store_flat(builder, array, at[0].emit(builder), value, width, at[0].is_multiple_of(width));
    return;
  }
  for (int lane = 0; lane < width; ++lane) {
    store_flat(builder, array, at[lane].emit(builder), lane_of(builder, value, lane));
  }
}

}  // namespace tw::passes
