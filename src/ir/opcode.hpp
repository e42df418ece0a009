#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "ir/stage.hpp"

namespace tw::ir {

/// Each line gives the operands, then the attribute in braces. Where an operation works element by
/// element, each operand has the result's shape or is a scalar.
enum class Opcode : std::uint8_t {
  // Declarations.
  argument,  ///< {ArgumentPosition}. A tensor (memory) or a scalar.
  /// [base] {Placement}. Memory of a static shape: a local tile, or the compiler's own. With a
  /// base, it overlays the first bytes of that local array.
  array,
  variable,  ///< {Placement}. Holds one tile or scalar.

  // Sources.
  constant,     ///< {Constant}
  iota,         ///< {Axis}. Each element's own coordinate on that axis.
  size,         ///< memory {Axis}
  stride,       ///< memory {Axis}
  offset,       ///< memory
  tile_origin,  ///< {Axis}. Where the covered tile of this item or group starts.
  global_id,    ///< {Dimension}
  local_id,     ///< {Dimension}
  group_id,     ///< {Dimension}
  local_size,   ///< {Dimension}
  group_count,  ///< {Dimension}

  // Element by element.
  neg,
  abs,
  add,
  sub,
  mul,
  div,  ///< Integers truncate, and x / 0 is 0.
  rem,  ///< Takes the dividend's sign. For integers x % 0 is x.
  min,
  max,
  fma,
  bit_not,  ///< The four bit operations are also the logic of bool.
  bit_and,
  bit_or,
  bit_xor,
  shl,  ///< Shifts take their count modulo the width, which is 64 for an index.
  shr,
  eq,
  ne,
  lt,
  le,
  gt,
  ge,
  select,   ///< condition, if_true, if_false
  cast,     ///< value {Conversion}
  bitcast,  ///< value
  pow,
  exp,
  exp2,
  log,
  log2,
  sqrt,
  rsqrt,
  sin,
  cos,
  tanh,
  erf,
  tan,
  asin,
  acos,
  atan,
  atan2,
  sinh,
  cosh,
  asinh,
  acosh,
  atanh,
  expm1,
  log1p,
  cbrt,
  erfc,
  tgamma,
  lgamma,
  floor,
  ceil,
  round,  ///< Halves go away from zero.
  rint,   ///< Halves go to the even neighbour.
  is_nan,
  popcount,  ///< These three take u32 or u64.
  clz,       ///< The zeros above the highest one.
  mul_hi,    ///< The upper half of the whole product.

  // Views: the result consists of elements of the first operand.
  broadcast,  ///< tile
  transpose,  ///< tile {Permutation}
  reshape,    ///< tile
  slice,      ///< tile {Slice}
  gather,     ///< tile, one index per axis of it. Zero outside the tile.
  /// tile. Each element has the bits of several neighbours in a row, the first lowest. Both types
  /// are unsigned. A vector may become a scalar; once expanded, it may become any of its size.
  reinterpret,

  // Across elements. A reduced axis stays, with extent 1.
  reduce,  ///< tile, scalars that its region captures... {Reduction}
  scan,    ///< The same operands. Each element is combined with all before it on the axis.
  argmin,  ///< tile {Axis}. NaN is ignored; a line of nothing else gives 0.
  argmax,  ///< tile {Axis}
  matmul,  ///< lhs, rhs, addend[, k] {Product}. With `k`, sums only the first k steps along K.
  /// tile. The same tile, which lanes hand from its statement's layout to its variable's.
  convert_layout,

  // State. See `operand` below for the order of a memory access's operands.
  read,    ///< variable
  write,   ///< variable, value[ {Slice}]. With a slice, writes a rectangle of the value's shape.
  load,    ///< memory, mask, fill, coordinates... {Access}
  store,   ///< memory, mask, value, coordinates... {Access}
  atomic,  ///< memory, mask, value, coordinates...[, expected] {Access}. The old value, or zero.

  // Pipelines. A queue is a variable whose placement has a `CopyQueue`.
  /// destination, mask, source, coordinates... {Access}. Moves a tile with a copy engine.
  /// From a tensor to a queue: if the mask holds, starts a load whose result joins the queue, in
  /// the queue's shape, with zeros from outside the tensor. From a local variable's value to a
  /// tensor: a store, which nothing in the kernel may expect to see.
  copy,
  wait_copy,  ///< queue {Pending}. Makes the queue's oldest tile its value.
  /// queue {Pending}. Hands the oldest buffer that it has taken back to the queue's producer,
  /// unless it holds only so many.
  release_copy,
  prefetch_distance,  ///< queue. It is not final until local memory is allocated.
  wait_products,      ///< accumulator. Waits for the products in flight, which add to it.

  // Control.
  if_else,    ///< condition. Two regions.
  for_range,  ///< start, end, step {Loop}. One region, in which the operation is the counter.
  loop,       ///< One region, repeated until a break.
  /// {Subgroups}. One region, which only those run. Unless they are the whole group, it has
  /// nothing that needs the whole group.
  on_subgroups,
  /// One region, which a subgroup of its own runs beside the rest of the kernel. It starts copies,
  /// each as soon as its buffer is free, and does nothing else.
  producer,
  break_loop,
  continue_loop,
  return_kernel,
  barrier,  ///< {Barrier}
  shuffle,  ///< scalar, lane {SubgroupSize}. The lane is taken modulo that size.
  comment,  ///< {Text}
  print,    ///< scalars... {Text}
  raw,      ///< scalars, scalar variables or memories... {Text}

  // Made by lowering only. A vector is an item tile of rank 1.
  pack,     ///< scalars, or vectors that follow each other...
  extract,  ///< vector {Component}
  /// memory, offset[, fill, mask] {Flat}. Unchecked, from the start of the buffer. Where a vector's
  /// mask is false, its memory is not touched and need not exist.
  load_flat,
  store_flat,   ///< memory, offset, value[, mask] {Flat}
  atomic_flat,  ///< memory, offset, value[, expected] {Flat}
  prefetch,     ///< memory, offset. A hint that it will soon be accessed.
  /// image, x[, y[, z]] {Texel}. Four components of the type that target/carriers.hpp gives.
  load_texel,
  store_texel,  ///< image, four such components, x[, y[, z]]. Unchecked.

  assume,     ///< index {Interval}. The same index, which is known to lie in that interval.
  intrinsic,  ///< operands... {SharedIntrinsic}. A vendor's instruction.
};
inline constexpr int opcode_count = static_cast<int>(Opcode::intrinsic) + 1;

/// Positions of the operands of load, store and atomic. A flat access has its value there too.
namespace operand {
inline constexpr int memory = 0;
inline constexpr int mask = 1;
inline constexpr int value = 2;
inline constexpr int coordinates = 3;
inline constexpr int flat_mask = 3;
}  // namespace operand

enum class Category : std::uint8_t {
  declaration,
  source,
  elementwise,
  view,
  across,
  state,
  control,
  lowered,
};

enum class Effect : std::uint8_t {
  none,    ///< A function of its operands.
  unique,  ///< Removable if unused, but never equal to another operation.
  reads,   ///< Reads the variable or memory that is its first operand.
  writes,  ///< Writes the variable or memory that is its first operand.
  other,   ///< Must stay where it is.
};

/// Properties that cut across the categories.
enum class Flag : std::uint8_t {
  none = 0,
  arithmetic_operator = 1 << 0,  ///< It is one of `+`, `-`, `*`, `/` and `%`.
  comparison = 1 << 1,
  math_function = 1 << 2,  ///< It is costly, and each math library rounds it differently.
  loop = 1 << 3,           ///< Its region repeats.
  leaves_loop = 1 << 4,    ///< It ends the iteration of the innermost loop.
};

/// The first and the last stage at which an opcode may appear.
struct Stages {
  Stage first = Stage::written;
  Stage last = Stage::addressed;
};

struct Function;
struct Op;
struct Type;

/// Gives an operation's type, or throws a user error at its line.
using TypeRule = Type (*)(const Function&, const Op&);

struct OpcodeInfo {
  Opcode code;
  std::string_view name;
  Category category;
  Effect effect;
  int min_operands;
  int max_operands;
  TypeRule rule;
  /// Bit `i` is set if the opcode may carry alternative `i` of `Attribute`. The first is "none".
  std::uint64_t attributes = 1;
  Stages stages{};
  Flag flags = Flag::none;
  int regions = 0;

  [[nodiscard]] bool accepts(std::size_t alternative) const {
    return (attributes >> alternative & 1U) != 0;
  }
  [[nodiscard]] bool is(Flag flag) const {
    return (static_cast<unsigned>(flags) & static_cast<unsigned>(flag)) != 0;
  }
};

[[nodiscard]] const OpcodeInfo& info(Opcode code);

}  // namespace tw::ir
