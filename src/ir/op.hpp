#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "ir/intrinsic.hpp"
#include "ir/opcode.hpp"
#include "layout/layout.hpp"
#include "support/diagnostics.hpp"
#include "support/scalars.hpp"
#include "support/types.hpp"
#include "tilewright/data_type.hpp"
#include "tilewright/error.hpp"

namespace tw::target {
struct CopyEngine;
struct MatrixInstruction;
struct SerialMatrixUnit;
}  // namespace tw::target

namespace tw::ir {

/// An operation's place in `Function::ops`. It also names the operation's result.
using Id = std::int32_t;
inline constexpr Id no_id = -1;

using Region = std::vector<Id>;

/// The public scopes, and one for what fits both.
enum class Scope : std::uint8_t {
  uniform,  ///< The same in every work-item of a group. A scalar of the group's is uniform.
  item,
  group,
};

struct Type {
  enum class Kind : std::uint8_t { none, value, variable, memory };

  Kind kind = Kind::none;
  DataType element = boolean;
  Shape shape{};  ///< Empty for a scalar. Only a tensor argument has dynamic extents.
  Scope scope = Scope::uniform;

  [[nodiscard]] static Type value(DataType element, Shape shape = {},
                                  Scope scope = Scope::uniform) {
    return {Kind::value, element, std::move(shape), scope};
  }
  [[nodiscard]] int rank() const { return rank_of(shape); }
  [[nodiscard]] bool is_scalar() const { return kind == Kind::value && shape.empty(); }
  [[nodiscard]] bool is_tile() const { return kind == Kind::value && !shape.empty(); }

  friend bool operator==(const Type&, const Type&) = default;
};

using tw::to_string;
/// "f32[2, 4] group"
[[nodiscard]] std::string to_string(const Type& type);

/// An attribute that is one number. `Meaning` keeps numbers of different meanings apart.
template <class Meaning>
struct Number {
  int value;
  friend bool operator==(const Number&, const Number&) = default;
};

/// An axis of a tile or of a memory.
using Axis = Number<struct AxisTag>;
/// An argument's place in the kernel's signature.
using ArgumentPosition = Number<struct ArgumentPositionTag>;
/// A dimension of the grid: 0, 1 or 2.
using Dimension = Number<struct DimensionTag>;
/// An element of a vector. The word "lane" is kept for a work-item of a subgroup.
using Component = Number<struct ComponentTag>;
/// How many neighbouring work-items exchange values in a shuffle.
using SubgroupSize = Number<struct SubgroupSizeTag>;

/// Row-major elements, or a single one that fills the tile.
struct Constant {
  std::vector<Scalar> values;
  friend bool operator==(const Constant&, const Constant&) = default;
};

/// Axis `a` of the result is axis `order[a]` of the operand.
struct Permutation {
  std::vector<int> order;
  friend bool operator==(const Permutation&, const Permutation&) = default;
};

/// Position `p` stands for `start + p * step`, axis by axis. Steps are positive.
struct Slice {
  Shape start;
  Shape step;
  friend bool operator==(const Slice&, const Slice&) = default;
};

struct CombinerRegion;
using SharedCombinerRegion = std::shared_ptr<const CombinerRegion>;

/// How a `reduce` or a `scan` combines the elements along an axis.
struct Reduction {
  /// add, min or max; or the user's own, as ir/combiner.hpp describes.
  std::variant<Opcode, SharedCombinerRegion> combiner;
  int axis;
  friend bool operator==(const Reduction&, const Reduction&) = default;
};

/// What is allowed for a matmul, and what lowering has decided for it.
struct Product {
  /// What the operands' bits stand for, once they are plain bytes or words.
  struct Factors {
    std::array<DataType, 2> types;
    /// For integers: the greatest value in each operand, where it is known that none is negative.
    std::array<std::optional<int>, 2> greatest{};
    friend bool operator==(const Factors&, const Factors&) = default;
  };

  /// The user's own sum and product. Neither captures anything.
  struct Semiring {
    SharedCombinerRegion sum;
    SharedCombinerRegion product;
  };

  Precision precision = Precision::full;
  std::optional<Factors> factors{};
  std::shared_ptr<const Semiring> semiring{};
  /// Null for vector multiply-adds.
  const target::MatrixInstruction* instruction = nullptr;
  /// In their place on a CPU, for operands that are words of factors.
  const target::SerialMatrixUnit* serial_unit = nullptr;
  /// The instruction computes the transposed result, and so takes the rhs as its lhs.
  bool is_transposed = false;
  /// The columns that the instruction sees are split between this many parts of the group.
  int column_parts = 1;
  /// For each operand, the axis that is contiguous in local memory; -1 if it stays in registers.
  std::array<int, 2> inner_axes{1, 0};
  /// It may run on until the next product has started, or until a `wait_products`.
  bool stays_in_flight = false;
  /// The parts of the group use the matrix unit in turn. A turn starts with any product, and ends
  /// with one that does not stay in flight.
  bool takes_turns = false;
  bool negates = false;  ///< The product is subtracted from the addend.
  friend bool operator==(const Product&, const Product&) = default;
};

/// What is known of every element of an `index` value.
struct Interval {
  std::int64_t low = std::numeric_limits<std::int64_t>::min();
  std::int64_t high = std::numeric_limits<std::int64_t>::max();
  int zero_bits = 0;  ///< It is a multiple of 2 to this power.

  [[nodiscard]] bool within(std::int64_t least, std::int64_t greatest) const {
    return low >= least && high <= greatest;
  }
  [[nodiscard]] bool is_multiple_of(std::int64_t power_of_two) const {
    return zero_bits >= std::countr_zero(static_cast<std::uint64_t>(power_of_two));
  }
  friend bool operator==(const Interval&, const Interval&) = default;
};

/// Some neighbouring subgroups of a group.
struct Subgroups {
  int first;
  int count;
  int size;  ///< Of each, in work-items.
  friend bool operator==(const Subgroups&, const Subgroups&) = default;
};

/// How many later copies of the same engine may still be under way after a wait.
using Pending = Number<struct PendingTag>;

/// Makes a local variable a queue of tiles, which `copy` appends to and `wait_copy` takes from.
struct CopyQueue {
  const target::CopyEngine* engine;
  int pipeline;  ///< Queues with the same number are filled together, and have the same distance.
  int distance = 1;           ///< Each tile's copy starts this many iterations before its use.
  bool has_producer = false;  ///< A `producer` fills it, and `release_copy` frees its buffers.
  friend bool operator==(const CopyQueue&, const CopyQueue&) = default;
};

/// Makes a local variable the way of a tile from registers to a tensor. It never holds the whole
/// tile: each subgroup writes one box of its part after another, and an engine stores them.
struct Drain {
  const target::CopyEngine* engine;
  Shape box;
  friend bool operator==(const Drain&, const Drain&) = default;
};

enum class Space : std::uint8_t { item, local, constant };

/// Where and how a variable or an array is allocated.
struct Placement {
  Space space = Space::item;
  /// An array's elements, in constant space.
  std::vector<Scalar> values{};
  /// An array is declared as vectors of this width, and its flat offsets count those.
  int width = 1;
  /// An array starts at a multiple of this many elements.
  int alignment = 1;
  /// A local variable's writes or copies rotate through this many buffers, so that they need not
  /// wait for readers. It is a request, which the allocator may change.
  int buffers = 1;
  std::optional<CopyQueue> queue{};
  std::optional<Drain> drain{};
  /// Local variables with the same number, from 0 up, share one block of memory.
  int pool = -1;
  std::int64_t offset = 0;  ///< Where it starts in its pool, in bytes.

  /// Whether each write goes to the next of several buffers.
  [[nodiscard]] bool rotates() const { return buffers > 1 && !queue && !drain; }
  friend bool operator==(const Placement&, const Placement&) = default;
};

/// What happens past one end of an axis.
enum class Border : std::uint8_t {
  fill,       ///< A load gives the fill value; a store or atomic is dropped.
  clamp,      ///< Loads only: the edge element, or the fill value if the axis is empty.
  unchecked,  ///< It is promised not to happen.
  // These are like clamp, but hold for both ends.
  mirror,
  symmetric,
  periodic,
};

enum class Atomic : std::uint8_t {
  add,
  min,
  max,
  bit_and,
  bit_or,
  bit_xor,
  exchange,
  compare_exchange,
  load,  ///< It changes nothing, and its value is ignored.
};

/// One axis of the memory that is accessed.
struct AccessAxis {
  /// The tile's axis that runs along it, or -1. At tile position `p`, the coordinate on this axis
  /// is the coordinate operand's element at `p`, plus `p[tile_axis]`. A tile's axis need not run
  /// along any.
  int tile_axis = -1;
  Border low = Border::fill;
  Border high = Border::fill;
  friend bool operator==(const AccessAxis&, const AccessAxis&) = default;
};

struct Access {
  Shape shape;  ///< Of the tile that moves.
  Scope scope;  ///< item or group. At group scope it happens once for the whole group.
  std::vector<AccessAxis> axes;
  Atomic atomic = Atomic::add;
  friend bool operator==(const Access&, const Access&) = default;
};

struct Flat {
  bool aligned = true;  ///< A vector's offset is a multiple of its width.
  Atomic atomic = Atomic::add;
  friend bool operator==(const Flat&, const Flat&) = default;
};

struct Texel {
  bool bordered = false;  ///< It may lie outside the texture, and is then zero.
  friend bool operator==(const Texel&, const Texel&) = default;
};

struct Loop {
  bool descending = false;  ///< The step is negative; otherwise it is positive.
  std::int64_t unroll = 0;  ///< A hint for the driver's compiler; 0 gives none.
  /// Each iteration is the whole work of one group of the kernel as written.
  bool takes_tiles = false;
  bool is_rolled = false;  ///< The driver must not unroll it of its own accord.
  friend bool operator==(const Loop&, const Loop&) = default;
};

/// Marks a branch that lowering resolves from the launch's facts.
struct Specialisation {
  friend bool operator==(const Specialisation&, const Specialisation&) = default;
};

/// A barrier always orders local memory.
struct Barrier {
  bool global = true;
  friend bool operator==(const Barrier&, const Barrier&) = default;
};

/// Literal pieces that stand before, between and after the operands: one more than there are those.
struct Text {
  std::vector<std::string> pieces;
  Scope scope = Scope::item;  ///< A print at group scope happens once for the whole group.
  friend bool operator==(const Text&, const Text&) = default;
};

using Attribute = std::variant<std::monostate, Axis, ArgumentPosition, Dimension, Component,
                               SubgroupSize, Constant, Conversion, Permutation, Slice, Reduction,
                               Placement, Access, Flat, Texel, Loop, Barrier, Text, Product,
                               Interval, Subgroups, Pending, SharedIntrinsic, Specialisation>;

struct Op {
  Opcode code;
  std::vector<Id> operands{};
  Attribute attribute{};
  /// The creator gives what operands cannot tell (a cast's element type, a view's shape, all of a
  /// declaration's type), and the opcode's rule fills in the rest.
  Type type{};
  std::vector<Region> regions{};
  /// Of a variable: how it is stored. Of a statement: who computes which element, in which order.
  std::shared_ptr<const layout::Layout> layout{};
  std::string name{};  ///< Any text; the printer makes an identifier of it.
  SourceLocation location{};

  template <class T>
  [[nodiscard]] const T& get() const {
    return std::get<T>(attribute);
  }
  template <class T>
  [[nodiscard]] bool has() const {
    return std::holds_alternative<T>(attribute);
  }
  [[nodiscard]] int axis() const { return get<Axis>().value; }
  [[nodiscard]] int position() const { return get<ArgumentPosition>().value; }
  [[nodiscard]] int dimension() const { return get<Dimension>().value; }
  [[nodiscard]] int component() const { return get<Component>().value; }
  [[nodiscard]] int subgroup_size() const { return get<SubgroupSize>().value; }
  [[nodiscard]] Category category() const { return info(code).category; }
  [[nodiscard]] const Intrinsic& intrinsic() const { return *get<SharedIntrinsic>(); }
  [[nodiscard]] Effect effect() const {
    return code == Opcode::intrinsic ? intrinsic().effect() : info(code).effect;
  }
  [[nodiscard]] bool is(Flag flag) const { return info(code).is(flag); }
  [[nodiscard]] bool is_loop() const { return is(Flag::loop); }
};

/// That of its opcode, or of its intrinsic.
[[nodiscard]] inline std::string_view name_of(const Op& op) {
  return op.code == Opcode::intrinsic ? op.intrinsic().name() : info(op.code).name;
}

}  // namespace tw::ir
