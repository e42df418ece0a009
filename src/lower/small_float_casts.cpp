#include "lower/small_float_casts.hpp"

#include <bit>
#include <cmath>

namespace tw::passes {
namespace {

using ir::Id;
using ir::Opcode;

constexpr std::uint32_t f32_fraction_bits = 23;
constexpr std::uint32_t f32_bias = 127;
constexpr std::uint32_t f32_one = 1U << f32_fraction_bits;  ///< The significand's leading bit.
constexpr std::uint32_t f32_infinity = 0x7f800000;
constexpr std::uint32_t f32_nan = 0x7fc00000;

/// Arithmetic on u32, whose operands are operations or numbers.
class Words {
 public:
  explicit Words(ir::Builder& builder) : builder_{builder} {}

  Id operator()(Opcode code, const auto&... operands) const {
    return builder_.add(code, {of(operands)...});
  }

 private:
  [[nodiscard]] static Id of(Id operation) { return operation; }
  [[nodiscard]] Id of(std::uint32_t number) const { return builder_.constant(number); }

  ir::Builder& builder_;
};

class Encoder {
 public:
  Encoder(ir::Builder& builder, const SmallFloat& format, Id values, Conversion how)
      : builder_{builder}, format_{format}, how_{how}, bits_{builder.bitcast(values, u32)} {}

  Id emit() {
    using enum Opcode;
    const Id rounded = format_.has_zero() ? round_significand() : round_exponent();
    Id past_largest = builder_.constant(format_.largest);
    if (!how_.saturate) {
      const Id overflows = is_nearest() ? builder_.constant(true)
                                        : w_(bit_or, is_away_, w_(eq, size_, f32_infinity));
      past_largest = w_(select, overflows, format_.overflow(), past_largest);
    }
    const Id magnitude = w_(select, w_(gt, rounded, format_.largest), past_largest, rounded);
    const Id sign = w_(select, is_negative_, format_.sign, 0U);
    Id code = w_(bit_or, magnitude, sign);
    if (!format_.has_negative_zero()) code = w_(select, w_(eq, magnitude, 0U), 0U, code);

    Id is_invalid = w_(gt, size_, f32_infinity);
    if (format_.sign == 0) is_invalid = w_(bit_or, is_invalid, w_(gt, bits_, 0x80000000U));
    const Id nan = format_.nan ? w_(bit_or, sign, *format_.nan) : builder_.constant(0U);
    return builder_.cast(w_(select, is_invalid, nan, code), u8);
  }

 private:
  [[nodiscard]] bool is_nearest() const {
    return how_.rounding == Rounding::standard || how_.rounding == Rounding::nearest_even;
  }

  Id find_away() {
    if (how_.rounding == Rounding::up) return w_(Opcode::bit_not, is_negative_);
    return how_.rounding == Rounding::down ? is_negative_ : builder_.constant(false);
  }

  Id round_significand() {
    using enum Opcode;
    const auto fraction_bits = static_cast<std::uint32_t>(format_.fraction_bits);
    const std::uint32_t least_normal = f32_bias + 1 - format_.bias;
    const Id exponent = w_(shr, size_, f32_fraction_bits);
    const Id significand = w_(select, w_(eq, exponent, 0U), size_,
                              w_(bit_or, w_(bit_and, size_, f32_one - 1), f32_one));
    const Id normal = w_(max, exponent, least_normal);
    // A shift by 25 already leaves less than half a unit.
    const Id dropped =
        w_(min, w_(add, w_(sub, normal, exponent), f32_fraction_bits - fraction_bits), 25U);
    const Id almost_a_unit = w_(sub, w_(shl, 1U, dropped), 1U);
    const Id carry = is_nearest() ? w_(add, w_(shr, almost_a_unit, 1U),
                                       w_(bit_and, w_(shr, significand, dropped), 1U))
                                  : w_(select, is_away_, almost_a_unit, 0U);
    // The leading one, and any carry out of the fraction, add themselves to the exponent.
    return w_(add, w_(shl, w_(sub, normal, least_normal), fraction_bits),
              w_(shr, w_(add, significand, carry), dropped));
  }

  /// Such a format has the exponents of f32, and its least value is the denormal `f32_one / 2`.
  Id round_exponent() {
    using enum Opcode;
    const Id doubled = w_(sub, w_(mul, w_(max, size_, f32_one / 2), 2U), f32_one);
    const Id normal = w_(select, w_(lt, size_, f32_one), doubled, size_);
    const Id carry =
        is_nearest() ? builder_.constant(f32_one / 2) : w_(select, is_away_, f32_one - 1, 0U);
    return w_(shr, w_(add, normal, carry), f32_fraction_bits);
  }

  ir::Builder& builder_;
  const SmallFloat& format_;
  Conversion how_;
  Words w_{builder_};
  Id bits_;
  Id size_ = w_(Opcode::bit_and, bits_, 0x7fffffffU);
  Id is_negative_ = w_(Opcode::ne, bits_, size_);
  Id is_away_ = find_away();  ///< Whether a directed rounding goes away from zero.
};

}  // namespace

Id emit_decoding(ir::Builder& builder, const SmallFloat& format, Id codes) {
  using enum Opcode;
  const Words w{builder};
  const auto fraction_bits = static_cast<std::uint32_t>(format.fraction_bits);
  const Id code = builder.cast(codes, u32);
  const Id magnitude = w(bit_and, code, 0xff & ~format.sign);
  Id denormal = builder.constant(f32_one / 2);
  if (format.has_zero()) {
    const Id unit = builder.constant(f32, format.decode(1));
    denormal =
        builder.bitcast(w(mul, builder.cast(builder.bitcast(magnitude, i32), f32), unit), u32);
  }
  const Id normal = w(add, w(shl, magnitude, f32_fraction_bits - fraction_bits),
                      (f32_bias - format.bias) << f32_fraction_bits);
  Id bits = w(select, w(lt, magnitude, 1U << fraction_bits), denormal, normal);
  if (format.nan) {
    const Id is_special =
        format.nan == format.sign ? w(eq, code, format.sign) : w(gt, magnitude, format.largest);
    bits = w(select, is_special, f32_nan, bits);
  }
  if (format.infinity) bits = w(select, w(eq, magnitude, *format.infinity), f32_infinity, bits);
  if (format.sign != 0) {
    const auto to_top = static_cast<std::uint32_t>(std::countl_zero(format.sign));
    bits = w(bit_or, bits, w(shl, w(bit_and, code, format.sign), to_top));
  }
  return builder.bitcast(bits, f32);
}

Id emit_encoding(ir::Builder& builder, const SmallFloat& format, Id values, Conversion how) {
  return Encoder{builder, format, values, how}.emit();
}

Id emit_f32_for_rounding(ir::Builder& builder, Id value) {
  const DataType from = builder.element(value);
  if (from == f32 || size_of(from) <= 2) return builder.cast(value, f32);
  const Id truncated = builder.cast(value, f32, {.rounding = Rounding::toward_zero});
  const Id is_inexact = builder.add(Opcode::ne, {builder.cast(truncated, from), value});
  return builder.bitcast(
      builder.add(Opcode::bit_or, {builder.bitcast(truncated, u32), builder.cast(is_inexact, u32)}),
      f32);
}

}  // namespace tw::passes
