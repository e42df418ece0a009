#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "tilewright/math.hpp"  // IWYU pragma: export
#include "tilewright/value.hpp"

/// Operations on values. Operands have one type and broadcast as in NumPy.
namespace tw {
TILEWRIGHT_BEGIN_PUBLIC

///@{
/// Integers wrap at their own width. Division truncates; `x / 0` is 0 and `x % 0` is `x`.
[[nodiscard]] Value operator-(const Operand& x);
[[nodiscard]] Value operator+(const Operand& a, const Operand& b);
[[nodiscard]] Value operator-(const Operand& a, const Operand& b);
[[nodiscard]] Value operator*(const Operand& a, const Operand& b);
[[nodiscard]] Value operator/(const Operand& a, const Operand& b);
[[nodiscard]] Value operator%(const Operand& a, const Operand& b);
///@}

///@{
/// These are bitwise on integers and logical on bool. `!x` is `x == 0`. A shift takes its count
/// modulo the width, and refuses a literal count outside it.
[[nodiscard]] Value operator!(const Operand& x);
[[nodiscard]] Value operator~(const Operand& x);
[[nodiscard]] Value operator&(const Operand& a, const Operand& b);
[[nodiscard]] Value operator|(const Operand& a, const Operand& b);
[[nodiscard]] Value operator^(const Operand& a, const Operand& b);
[[nodiscard]] Value operator<<(const Operand& x, const Operand& count);
[[nodiscard]] Value operator>>(const Operand& x, const Operand& count);
///@}
///@{
/// Without these overloads C++ would pick its built-in `!`. Their errors name the line that made
/// `x`.
[[nodiscard]] Value operator!(const Value& x);
[[nodiscard]] Value operator!(const Tile& x);
///@}

///@{
/// Comparisons give bool.
[[nodiscard]] Value operator==(const Operand& a, const Operand& b);
[[nodiscard]] Value operator!=(const Operand& a, const Operand& b);
[[nodiscard]] Value operator<(const Operand& a, const Operand& b);
[[nodiscard]] Value operator<=(const Operand& a, const Operand& b);
[[nodiscard]] Value operator>(const Operand& a, const Operand& b);
[[nodiscard]] Value operator>=(const Operand& a, const Operand& b);
///@}

/// Chooses element by element. Both choices are computed.
[[nodiscard]] Value select(const Operand& condition, const Operand& if_true,
                           const Operand& if_false);

///@{
/// `min`, `max` and `clamp` ignore a NaN operand.
[[nodiscard]] Value min(const Operand& a, const Operand& b);
[[nodiscard]] Value max(const Operand& a, const Operand& b);
[[nodiscard]] Value clamp(const Operand& x, const Operand& low, const Operand& high);
///@}
[[nodiscard]] Value abs(const Operand& x);  ///< For integers and floats.

/// A cast between integers wraps. One from a float to an integer saturates, and NaN gives 0.
[[nodiscard]] Value cast(const Operand& x, DataType type, Rounding rounding = Rounding::standard);
/// Casts to an integer type or a low-bit float, and clamps to that type's finite range.
[[nodiscard]] Value saturating_cast(const Operand& x, DataType type,
                                    Rounding rounding = Rounding::standard);
/// Reinterprets the bits as another type of the same size.
[[nodiscard]] Value bit_cast(const Operand& x, DataType type);
/// Reads the bits of each row as elements of any size, lowest bits first, as NumPy's `view` does.
/// Rows of 4 u8 become rows of 2 f16, or of 8 u4.
[[nodiscard]] Value reinterpret(const Operand& x, DataType type);

/// Repeats `x` along the outer axes that it lacks, and along those of extent 1.
[[nodiscard]] Value broadcast(const Operand& x, const Shape& shape);
/// Keeps the elements in row-major order. The shape `{}` turns a single element into a scalar.
[[nodiscard]] Value reshape(const Operand& x, const Shape& shape);
/// Swaps the last two axes.
[[nodiscard]] Value transpose(const Operand& x);
/// Axis `a` of the result is axis `order[a]` of `x`.
[[nodiscard]] Value transpose(const Operand& x, const std::vector<int>& order);
/// Picks elements of `x` by indices that are known at run time: one scalar or tile per axis.
/// An index outside `x` gives zero.
[[nodiscard]] Value gather(const Operand& x, const Coords& indices);

/// Each element is the one of its own line along `axis` that `indices` names, as in NumPy's
/// `take_along_axis`. On the other axes `indices` broadcasts.
[[nodiscard]] Value gather_along(const Operand& x, int axis, const Operand& indices);

/// Puts the parts one after the other along `axis`. On the other axes they broadcast together.
[[nodiscard]] Value join(const std::vector<Operand>& parts, int axis);
/// Joins parts that broadcast together along a new axis, which is `axis` of the result.
[[nodiscard]] Value stack(const std::vector<Operand>& parts, int axis);
/// Takes an element of each part in turn, along `axis`.
[[nodiscard]] Value interleave(const std::vector<Operand>& parts, int axis);
///@{
/// These undo `join` and `interleave`, for `count` parts of one shape.
[[nodiscard]] std::vector<Value> split(const Operand& x, int axis, int count);
[[nodiscard]] std::vector<Value> deinterleave(const Operand& x, int axis, int count);
///@}
/// Moves each element `distance` places up `axis`, or down if that is negative. `fill`, or zero,
/// takes the places that are left.
[[nodiscard]] Value shift(const Operand& x, int axis, const Operand& distance,
                          const std::optional<Operand>& fill = {});
/// The same, but what leaves at one end comes back at the other.
[[nodiscard]] Value roll(const Operand& x, int axis, const Operand& distance);
/// Turns each line along `axis` round.
[[nodiscard]] Value reverse(const Operand& x, int axis);

/// Multiplies [M, K] by [K, N], or batches of those, whose outer axes broadcast. The result has the
/// type `accumulator_of(a.type())`: f32 for narrower floats, i32 for narrower integers, but u32 for
/// u16. Integers of at most 8 bits may differ in type, and so may low-bit floats.
[[nodiscard]] Value matmul(const Operand& a, const Operand& b,
                           Precision precision = Precision::full);

/// A matrix that stands for `(values - zero_points) * scales`. Each of those two is a scalar or a
/// matrix. Along K, its extent is the number of blocks. On the other axis it is 1, or that of
/// `values`.
struct Quantised {
  Operand values;                        ///< The tile of small numbers.
  std::optional<Operand> scales{};       ///< Floats.
  std::optional<Operand> zero_points{};  ///< Integers.
};

/// Multiplies the narrow values block by block, and scales the sums. Gives f32 if there are scales.
[[nodiscard]] Value matmul(const Quantised& a, const Quantised& b,
                           Precision precision = Precision::full);

/// Combines two values of one shape, element by element. It must be associative, and need not be
/// commutative. It is fastest if it only computes with its operands and with scalars.
using Combiner = std::function<Value(const Value& earlier, const Value& later)>;

/// The sum and the product of a `matmul` of your own, such as `min` and `+` for shortest paths.
struct Semiring {
  Combiner sum;                                                  ///< It must be associative.
  std::function<Value(const Value& a, const Value& b)> product;  ///< It works element by element.
};

/// Element [i, j] is the `sum` of that of `start`, and of the `product` of a[i, k] and b[k, j] for
/// each k in turn. All have one type.
[[nodiscard]] Value matmul(const Operand& a, const Operand& b, const Operand& start,
                           const Semiring& semiring);

///@{
/// A reduction keeps its axis, with extent 1, so that its result broadcasts back over `x`.
/// A negative axis counts from the end. Sums widen as `matmul` does.
[[nodiscard]] Value reduce_sum(const Operand& x, int axis);
[[nodiscard]] Value reduce_min(const Operand& x, int axis);
[[nodiscard]] Value reduce_max(const Operand& x, int axis);
[[nodiscard]] Value reduce(const Operand& x, int axis, const Combiner& combine);
///@}
///@{
/// These return the `index` of the least or greatest element. The first of a tie wins, and NaN is
/// ignored.
[[nodiscard]] Value argmin(const Operand& x, int axis);
[[nodiscard]] Value argmax(const Operand& x, int axis);
///@}

///@{
/// Scans are inclusive: each element is combined with all that precede it along `axis`.
[[nodiscard]] Value scan_sum(const Operand& x, int axis);
[[nodiscard]] Value scan_min(const Operand& x, int axis);
[[nodiscard]] Value scan_max(const Operand& x, int axis);
[[nodiscard]] Value scan(const Operand& x, int axis, const Combiner& combine);
///@}

/// Which end comes first. A NaN is greater than any number.
enum class Order : std::uint8_t { ascending, descending };

/// Sorts each line along `axis`.
[[nodiscard]] Value sort(const Operand& x, int axis, Order order = Order::ascending);
/// The `index` that each element of the sorted line had. Equal elements keep their order.
[[nodiscard]] Value argsort(const Operand& x, int axis, Order order = Order::ascending);

/// Some elements of each line.
struct Ranked {
  Value values;   ///< In order.
  Value indices;  ///< Where they were.
};

/// The first `k` of each line, as `argsort` orders them.
[[nodiscard]] Ranked top_k(const Operand& x, int axis, std::int64_t k,
                           Order order = Order::descending);
/// An unsigned integer of the same size that compares as `argsort` does, for a radix sort.
[[nodiscard]] Value sort_key(const Operand& x);

/// Counts the integers in all of `x` that are 0, 1... up to `bins`, in a row of i32. Others are
/// left out.
[[nodiscard]] Value histogram(const Operand& x, std::int64_t bins);

TILEWRIGHT_END_PUBLIC
}  // namespace tw
