#include <utility>

#include "lower/passes.hpp"
#include "lower/rewriter.hpp"

namespace tw::passes {
namespace {

bool is_directed(Rounding rounding) {
  return rounding != Rounding::standard && rounding != Rounding::nearest_even;
}

/// Halves have been widened, so a float that becomes an integer is an f32. It is never NaN.
class ConversionExpander : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  Id rewrite(Id id, Op op) override {
    if (op.code != Opcode::cast) return keep(id, std::move(op));
    const Id x = op.operands[0];
    const DataType to = op.type.element;
    const auto [saturate, rounding] = op.get<Conversion>();
    if (is_float(to)) return to_float(x, to, rounding);
    if (is_float(element(x))) return to_integer(to_whole(x, rounding), to);
    return cast(saturate ? clamp_integer(x, to) : x, to);
  }

  [[nodiscard]] DataType held_as(DataType type) const { return device_type(source, type); }

  Id like(Id value, Scalar number) { return constant(element(value), number); }

  Id clamp_integer(Id x, DataType to) {
    const DataType from = held_as(element(x));
    const Scalar low = convert(lowest_of(held_as(to)), from, {.saturate = true});
    const Scalar high = convert(highest_of(held_as(to)), from, {.saturate = true});
    if (low != lowest_of(from)) x = add(Opcode::max, {x, like(x, low)});
    return high == highest_of(from) ? x : add(Opcode::min, {x, like(x, high)});
  }

  /// Rounds so that truncating gives the integer that was asked for.
  Id to_whole(Id x, Rounding rounding) {
    if (rounding == Rounding::up) return add(Opcode::ceil, {x});
    if (rounding == Rounding::down) return add(Opcode::floor, {x});
    if (rounding != Rounding::nearest_even) return x;
    const Id half = like(x, 0.5);
    const Id below = add(Opcode::floor, {x});
    const Id fraction = add(Opcode::sub, {x, below});
    const Id pairs = add(Opcode::mul, {below, half});
    const Id is_odd = add(Opcode::ne, {add(Opcode::floor, {pairs}), pairs});
    const Id is_odd_tie = both(add(Opcode::eq, {fraction, half}), is_odd);
    const Id goes_up = add(Opcode::bit_or, {add(Opcode::gt, {fraction, half}), is_odd_tie});
    return add(Opcode::select, {goes_up, add(Opcode::add, {below, like(x, 1)}), below});
  }

  /// The greatest f32 that an integer type can hold.
  [[nodiscard]] Scalar last_float_in(DataType type) const {
    return convert(highest_of(held_as(type)), f32, {.rounding = Rounding::toward_zero});
  }

  Id to_integer(Id x, DataType to) {
    const Id last = constant(last_float_in(to));
    const Id not_below = add(Opcode::max, {x, like(x, lowest_of(held_as(to)))});
    const Id whole = cast(add(Opcode::min, {not_below, last}), to);
    if (size_of(to) < 4) return whole;
    return add(Opcode::select,
               {add(Opcode::gt, {x, last}), constant(to, highest_of(held_as(to))), whole});
  }

  /// Converts to the nearest float, and steps to its neighbour if that lies on the wrong side.
  Id to_float(Id x, DataType to, Rounding rounding) {
    const DataType from = element(x);
    const Id nearest = cast(x, to);
    if (!is_directed(rounding) || size_of(from) <= 2) return nearest;

    const Id back = is_float(from) ? cast(nearest, from) : to_integer(nearest, from);
    const Id is_below = add(Opcode::lt, {back, x});
    Id is_above = add(Opcode::gt, {back, x});
    if (is_integer(from)) {
      // The greatest integer comes back as itself from the power of two above it.
      const Id overflows = add(Opcode::gt, {nearest, constant(last_float_in(from))});
      is_above = add(Opcode::bit_or, {is_above, overflows});
    }

    const Id bits = bitcast(nearest, unsigned_of_size(size_of(to)));
    const auto step_if = [&](Id is_wrong, Opcode direction) {
      return add(Opcode::select, {is_wrong, add(direction, {bits, like(bits, 1)}), bits});
    };
    const Id if_positive =
        rounding == Rounding::up ? step_if(is_below, Opcode::add) : step_if(is_above, Opcode::sub);
    if (is_unsigned(from)) return bitcast(if_positive, to);
    const Id if_negative = rounding == Rounding::down ? step_if(is_above, Opcode::add)
                                                      : step_if(is_below, Opcode::sub);
    const Id is_negative = add(Opcode::lt, {x, like(x, 0)});
    return bitcast(add(Opcode::select, {is_negative, if_negative, if_positive}), to);
  }
};

}  // namespace

Function expand_conversions(Function function, const Target& target) {
  return target::features_of(target).has_conversion_modes ? std::move(function)
                                                          : ConversionExpander{function}.run();
}

}  // namespace tw::passes
