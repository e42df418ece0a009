#include "lower/expand/bit_fields.hpp"

#include <algorithm>

#include "lower/expand/elements.hpp"

namespace tw::passes {
namespace {

bool is_nibble_mask(const Op& op) {
  const std::optional<Scalar> mask = splat_of(op);
  return mask && mask->bits() == 15;
}

/// The elements of a tile of shift counts, if they are multiples of its coordinates.
std::optional<std::vector<Affine>> find_counts(Expansion& out, Id tile, const Points& points) {
  const Op& op = out.source[tile];
  if (is_plain_view(op)) return find_counts(out, op.operands[0], through_view(out, op, points));
  if (op.code == Opcode::cast && out.source.type(op.operands[0]).element == index)
    return find_counts(out, op.operands[0], points);
  if (op.code == Opcode::iota) {
    std::vector<Affine> counts;
    for (const Point& point : points) counts.push_back(point[op.axis()]);
    return counts;
  }
  if (op.code != Opcode::mul || op.type.element != index) return {};
  const std::optional<Scalar> factor = splat_of(out.source[op.operands[1]]);
  if (!factor || as_int(*factor) < 0 || as_int(*factor) > 64) return {};
  std::optional<std::vector<Affine>> counts = find_counts(out, op.operands[0], points);
  if (!counts) return {};
  for (Affine& count : *counts) count = count * as_int(*factor);
  return counts;
}

}  // namespace

std::optional<BitFields> find_bit_fields(Expansion& out, Id tile, const Points& points,
                                         DataType word) {
  const Op& op = out.source[tile];
  if (!op.type.is_tile() || !is_unsigned(op.type.element)) return {};
  const int width = bit_width_of(op.type.element);
  if (is_plain_view(op))
    return find_bit_fields(out, op.operands[0], through_view(out, op, points), word);
  if (op.code == Opcode::cast && !op.get<Conversion>().saturate) {
    std::optional<BitFields> fields = find_bit_fields(out, op.operands[0], points, word);
    if (fields) fields->width = std::min(fields->width, width);
    if (fields) return fields;
  }
  if (op.code == Opcode::bit_and && is_nibble_mask(out.source[op.operands[1]])) {
    std::optional<BitFields> fields = find_bit_fields(out, op.operands[0], points, word);
    if (fields && fields->width >= 4) {
      fields->width = 4;
      fields->is_whole = true;
      return fields;
    }
  }
  if (op.code == Opcode::shr) {
    const auto counts = find_counts(out, op.operands[1], points);
    auto fields = counts ? find_bit_fields(out, op.operands[0], points, word) : std::nullopt;
    if (fields) {
      const std::int64_t most = std::ranges::max(*counts, {}, &Affine::greatest).greatest();
      for (std::size_t i = 0; i < points.size(); ++i) fields->shifts[i] += (*counts)[i];
      fields->width -= static_cast<int>(std::min<std::int64_t>(most, fields->width));
      fields->is_whole = false;
      return fields;
    }
  }
  if (op.type.element != word) return {};
  return BitFields{tile, points, std::vector<Affine>(points.size()), width};
}

}  // namespace tw::passes
