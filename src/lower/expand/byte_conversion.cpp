// A byte that is put into the significand of a power of two gives their sum, so one subtraction
// leaves the byte as a float.
#include "lower/expand/byte_conversion.hpp"

#include <cmath>

#include "lower/expand/bit_fields.hpp"
#include "lower/vectors.hpp"

namespace tw::passes {
namespace {

constexpr double largest_zero_point = 255;
constexpr std::uint32_t both_halves = 0x10001;

class ByteConverter {
 public:
  ByteConverter(Expansion& out, Elements& elements, const Points& points)
      : out_{out}, elements_{elements}, points_{points}, width_{std::ssize(points)} {}

  [[nodiscard]] bool suits(const Op& op) const {
    if (op.code != Opcode::cast || !op.type.is_tile() ||
        !is_byte(out_.source.type(op.operands[0]).element))
      return false;
    return op.type.element == f32 ||
           (op.type.element == f16 && target::packs_halves(out_.features, {width_}));
  }

  Id convert(const Op& cast, double zero_point) {
    const Id tile = cast.operands[0];
    const DataType to = cast.type.element;
    if (const Id done = to == f16 ? convert_nibbles(tile, zero_point) : no_id; done != no_id)
      return done;
    const bool is_signed = out_.source.type(tile).element == i8;
    const Scalar base = tw::convert(to == f32 ? 0x1p23 : 0x1p10, to);
    // Flipping the sign bit adds 128.
    const auto pattern = static_cast<std::uint32_t>(base.bits() | (is_signed ? 0x80 : 0));
    const Id sum = to == f32
                       ? out_.bitcast(with(Opcode::bit_xor, widened(tile), pattern), f32)
                       : as_halves(with(Opcode::bit_xor, in_pairs(tile), pattern * both_halves));
    const double excess = as_double(base) + (is_signed ? 128 : 0) + zero_point;
    return out_.add(Opcode::sub, {sum, out_.constant(to, excess)});
  }

 private:
  Id with(Opcode code, Id words, std::uint32_t number) {
    return out_.add(code, {words, out_.constant(number)});
  }

  Id widened(Id tile) { return out_.cast(out_.bitcast(elements_.of(tile), u8), u32); }

  /// Words whose halves each hold one byte.
  Id in_pairs(Id tile) {
    const Id bytes = widened(tile);
    return build_vector(out_, width_ / 2, [&](int word) {
      const Id high = with(Opcode::shl, component_of(out_, bytes, 2 * word + 1), 16);
      return out_.add(Opcode::bit_or, {component_of(out_, bytes, 2 * word), high});
    });
  }

  /// If each pair is the two nibbles of one byte, both halves of a word get that byte. The low
  /// nibble then counts ones in the significand of 1024, and the high one in that of 64.
  Id convert_nibbles(Id tile, double zero_point) {
    const std::optional<BitFields> fields = find_bit_fields(out_, tile, points_, u8);
    if (!fields || fields->width != 4 || !fields->is_whole) return no_id;
    Points bytes;
    for (std::int64_t low = 0; low < width_; low += 2) {
      if (fields->points[low] != fields->points[low + 1] || fields->shifts[low] != Affine{0} ||
          fields->shifts[low + 1] != Affine{4})
        return no_id;
      bytes.push_back(fields->points[low]);
    }
    const Id words = out_.cast(elements_.at(std::move(bytes)).of(fields->words), u32);
    constexpr std::uint32_t bases = 0x54006400;
    const Id twice = with(Opcode::add, with(Opcode::mul, words, both_halves), bases);
    const Id kept =
        out_.broadcast(with(Opcode::bit_and, twice, bases | 0x00f0000f), vector_shape(width_ / 2));
    const Id excess = build_vector(out_, width_, [&](int component) {
      return out_.constant(f16, (component % 2 == 0 ? 1024 : 64) + zero_point);
    });
    return out_.add(Opcode::sub, {as_halves(kept), excess});
  }

  Id as_halves(Id words) {
    return out_.bitcast(out_.add(Opcode::reinterpret, {words}, {}, Type::value(u16, {width_})),
                        f16);
  }

  Expansion& out_;
  Elements& elements_;
  const Points& points_;
  std::int64_t width_;
};

}  // namespace

Id convert_bytes(Expansion& out, Elements& elements, const Op& op, const Points& points) {
  if (!out.features.converts_bytes_slowly) return no_id;
  ByteConverter converter{out, elements, points};
  if (converter.suits(op)) return converter.convert(op, 0);
  if (op.code != Opcode::sub || !converter.suits(out.source[op.operands[0]])) return no_id;
  const std::optional<Scalar> amount = splat_of(out.source[op.operands[1]]);
  const double zero_point = amount ? as_double(*amount) : -1;
  const bool is_exact =
      zero_point >= 0 && zero_point <= largest_zero_point && zero_point == std::floor(zero_point);
  return is_exact ? converter.convert(out.source[op.operands[0]], zero_point) : no_id;
}

}  // namespace tw::passes
