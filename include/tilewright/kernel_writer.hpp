#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "tilewright/constant_data.hpp"
#include "tilewright/kernel.hpp"
#include "tilewright/operations.hpp"
#include "tilewright/sampler.hpp"
#include "tilewright/value.hpp"

namespace tw {
TILEWRIGHT_BEGIN_PUBLIC

/// The declared type and shape of a tensor argument or a local tile.
struct TensorInfo {
  DataType type;  ///< The type of its elements.
  Shape shape;    ///< Each extent is a number or `dynamic`.
  /// Fixes an argument's format. By default a launch may pass any format, and gets code for it.
  std::optional<TensorFormat> format{};
  /// An argument in constant memory needs a static shape, and a buffer that is not strided.
  AddressSpace space = AddressSpace::global;
};

/// The declared type, shape and scope of a variable.
struct TileInfo {
  DataType type;                 ///< The type of its elements.
  Shape shape{};                 ///< Empty for a scalar.
  std::optional<Scope> scope{};  ///< Defaults to the cover's, or to `item` before the cover.
};

/// Memory that a kernel loads from or stores to: a tensor argument or a local tile.
class TensorOperand {
 public:
  ///@{
  /// These return what was declared, so an extent may be `dynamic`.
  [[nodiscard]] DataType type() const;
  [[nodiscard]] Shape shape() const;
  [[nodiscard]] int rank() const;
  ///@}

  ///@{
  /// These return the launch's values, as `index`. Strides and the offset count elements.
  /// A negative axis counts from the end.
  [[nodiscard]] Value dim(int axis, SourceLocation location = SourceLocation::current()) const;
  [[nodiscard]] Value stride(int axis, SourceLocation location = SourceLocation::current()) const;
  [[nodiscard]] Value offset(SourceLocation location = SourceLocation::current()) const;
  ///@}

 private:
  friend struct detail::HandleInternals;
  explicit TensorOperand(detail::Handle handle) : handle_{std::move(handle)} {}

  detail::Handle handle_;
};

/// Writes the operations of a branch or a loop. The writer calls it once, immediately.
using Body = std::function<void()>;

/// Continues an `if_then`, in the same C++ expression.
class Branch {
 public:
  Branch(const Branch&) = delete;
  Branch& operator=(const Branch&) = delete;
  /// A branch moves, and cannot be copied.
  Branch(Branch&&) noexcept = default;
  /// Takes over another branch.
  Branch& operator=(Branch&&) noexcept = default;
  ~Branch() = default;

  /// Runs if no earlier branch has. Computing `condition` must have no side effects.
  Branch else_if(const Operand& condition, const Body& body) &&;
  /// Runs if no other branch has.
  void otherwise(const Body& body, SourceLocation location = SourceLocation::current()) &&;

 private:
  friend struct detail::HandleInternals;
  Branch(detail::Handle first, int links) : first_{std::move(first)}, links_{links} {}

  detail::Handle first_;
  int links_;  ///< How many `else_if`s follow the first branch.
};

/// All take integers of 32 or 64 bits. `add`, `min`, `max` and `exchange` take floats too.
enum class Atomic : std::uint8_t { add, min, max, bit_and, bit_or, bit_xor, exchange };

/// Writes one kernel. Each call appends to it; nothing runs until a device launches the result.
class KernelWriter {
 public:
  /// `name` appears in errors, reports and the generated source.
  explicit KernelWriter(std::string name, SourceLocation location = SourceLocation::current());
  KernelWriter(const KernelWriter&) = delete;
  KernelWriter& operator=(const KernelWriter&) = delete;
  /// A writer moves with its kernel.
  KernelWriter(KernelWriter&&) noexcept = default;
  /// Takes over another writer's kernel.
  KernelWriter& operator=(KernelWriter&&) noexcept = default;
  ~KernelWriter() = default;

  /// Checks the kernel as a whole and finishes it. Any later call on the writer throws.
  [[nodiscard]] Kernel emit_kernel(SourceLocation location = SourceLocation::current());

  // Arguments, which a launch passes in the order of their declaration.

  /// Declares a tensor. Each launch checks its type, rank and static extents.
  TensorOperand declare_tensor_argument(std::string name, const TensorInfo& info,
                                        SourceLocation location = SourceLocation::current());
  /// Declares a scalar that each launch passes.
  Value declare_scalar_argument(std::string name, DataType type,
                                SourceLocation location = SourceLocation::current());
  /// Makes a launch throw unless `condition` holds. It may use sizes, strides and scalar arguments.
  void require(const Operand& condition, std::string message = {});
  /// Refuses every launch in which two tensor arguments have an element in common, even one that
  /// could work in place.
  void require_apart(const TensorOperand& written, const TensorOperand& other,
                     SourceLocation location = SourceLocation::current());
  /// Turns off the overlap check for two tensor arguments, whose accesses are then ordered as if
  /// they were one tensor. Pass one tensor twice to let its own elements overlap.
  void allow_overlap(const TensorOperand& a, const TensorOperand& b,
                     SourceLocation location = SourceLocation::current());

  // Tiles.

  /// Declares a variable. It must be written before it is read.
  [[nodiscard]] Tile declare_tile(std::string name, const TileInfo& info,
                                  SourceLocation location = SourceLocation::current());
  /// Declares a variable and sets it to `initial`, which broadcasts.
  [[nodiscard]] Tile declare_tile(std::string name, const TileInfo& info, const Operand& initial);
  /// Declares a tile whose elements are part of the generated source.
  [[nodiscard]] Value declare_constant_tile(const ConstantData& data,
                                            SourceLocation location = SourceLocation::current());
  /// Declares a constant tile of rank 2, with the type of the C++ values.
  template <Element T>
  [[nodiscard]] Value declare_constant_tile(std::initializer_list<std::initializer_list<T>> rows,
                                            SourceLocation location = SourceLocation::current()) {
    std::vector<std::vector<Scalar>> values;
    for (const auto& row : rows) values.emplace_back(row.begin(), row.end());
    return declare_constant_tile(ConstantData{values, data_type_of<T>, location}, location);
  }
  /// Returns a scalar constant of `type`.
  [[nodiscard]] Value constant(DataType type, Scalar value,
                               SourceLocation location = SourceLocation::current());
  /// Returns a tile of `index` in which each element is its own coordinate on `axis`.
  [[nodiscard]] Value iota(const Shape& shape, int axis,
                           SourceLocation location = SourceLocation::current());
  /// Declares memory that a group's work-items share, through loads, stores, atomics and barriers.
  [[nodiscard]] TensorOperand declare_local_tile(
      std::string name, const TensorInfo& info,
      SourceLocation location = SourceLocation::current());

  // The grid.

  /// Runs one work-item or group for each tile of `tensor`, and gives where that tile starts.
  /// `scope` becomes the default for the tiles and accesses that follow.
  template <std::size_t Rank>
  [[nodiscard]] std::array<Value, Rank> cover(
      const TensorOperand& tensor,
      const std::int64_t (&tile)[Rank],  // NOLINT(*-avoid-c-arrays): counts a brace list
      Scope scope = Scope::item, SourceLocation location = SourceLocation::current()) {
    const std::vector<Value> origin =
        cover_origin(tensor, Shape(tile, tile + Rank), scope, location);
    return [&]<std::size_t... Axis>(std::index_sequence<Axis...>) {
      return std::array<Value, Rank>{origin[Axis]...};
    }(std::make_index_sequence<Rank>{});
  }
  /// This overload covers a tensor whose rank is not a C++ constant.
  [[nodiscard]] Coords cover(const TensorOperand& tensor, const Shape& tile,
                             Scope scope = Scope::item,
                             SourceLocation location = SourceLocation::current());
  /// Returns the coordinate to use with `Sampler::overlapping_tail`. It is a cover's innermost
  /// coordinate, moved back so that the last tile of `width` is full and the first one is short.
  [[nodiscard]] Value overlapping_origin(const TensorOperand& tensor, const Operand& coordinate,
                                         std::int64_t width,
                                         SourceLocation location = SourceLocation::current());

  /// Sets how many groups run in each of up to three dimensions, for a kernel with no cover.
  void set_grid(const std::vector<Operand>& group_counts,
                SourceLocation location = SourceLocation::current());
  /// Sets the group's size in up to three dimensions. By default the compiler chooses, and
  /// `emit_kernel` refuses a kernel whose results would depend on that choice.
  void set_group_size(const std::vector<int>& size,
                      SourceLocation location = SourceLocation::current());

  ///@{
  /// These return an `index`, for dimension 0, 1 or 2, with the meanings that OpenCL gives them.
  [[nodiscard]] Value global_id(int dimension, SourceLocation location = SourceLocation::current());
  [[nodiscard]] Value local_id(int dimension, SourceLocation location = SourceLocation::current());
  [[nodiscard]] Value group_id(int dimension, SourceLocation location = SourceLocation::current());
  [[nodiscard]] Value global_size(int dimension,
                                  SourceLocation location = SourceLocation::current());
  [[nodiscard]] Value local_size(int dimension,
                                 SourceLocation location = SourceLocation::current());
  [[nodiscard]] Value group_count(int dimension,
                                  SourceLocation location = SourceLocation::current());
  ///@}

  // Memory. A scalar coordinate is where the tile starts on that axis. A coordinate that is a tile
  // gives each element its own coordinate, which makes a gather or a scatter.

  /// Loads a tile of `shape`. With no `shape`, it indexes as NumPy does: the coordinates broadcast
  /// together, and a scalar among them names one position.
  [[nodiscard]] Value load(const TensorOperand& tensor, const Coords& at, const Shape& shape = {},
                           const Sampler& sampler = {},
                           SourceLocation location = SourceLocation::current());
  /// Fills a variable, or a view of one.
  void load(const Tile& destination, const TensorOperand& tensor, const Coords& at,
            const Sampler& sampler = {}, SourceLocation location = SourceLocation::current());
  /// Loads at coordinates that may be floats. Linear filtering returns f32, or f64 for f64.
  [[nodiscard]] Value load_filtered(Filter filter, const TensorOperand& tensor, const Coords& at,
                                    const Shape& shape = {},
                                    const Sampler& sampler = Sampler{}.border(Border::clamp),
                                    SourceLocation location = SourceLocation::current());
  /// Stores a tile. A float is converted to the tensor's float type; other types need a cast.
  void store(const TensorOperand& tensor, const Operand& value, const Coords& at,
             const Sampler& sampler = {}, SourceLocation location = SourceLocation::current());
  /// Updates each element indivisibly, and gives what it held before: zero outside the tensor.
  Value atomic(Atomic operation, const TensorOperand& tensor, const Operand& value,
               const Coords& at, const Sampler& sampler = {},
               SourceLocation location = SourceLocation::current());
  /// Stores `desired` where an integer equals `expected`, and gives what it held before.
  Value atomic_compare_exchange(const TensorOperand& tensor, const Operand& expected,
                                const Operand& desired, const Coords& at,
                                const Sampler& sampler = {},
                                SourceLocation location = SourceLocation::current());

  // Control flow. A condition is a bool of one element.

  /// Runs `body` where `condition` holds.
  Branch if_then(const Operand& condition, const Body& body);
  /// Compiles a fast path as a separate kernel, so that neither body costs the other any registers.
  /// A launch runs `special` if its sizes, strides and scalar arguments meet the conditions of all
  /// such calls. Otherwise it runs `general`, which must be right for every launch.
  void specialise(const Operand& condition, const Body& special, const Body& general);
  /// Runs `body` with an `index` that counts through [start, end). A negative step counts down.
  /// With a step that is 0 at run time, the body does not run.
  void for_range(const Operand& start, const Operand& end, const Operand& step,
                 const std::function<void(Value)>& body);
  /// Repeats `body` while the test that `condition` writes is true. A loop that neither changes its
  /// test nor has a way out is an error.
  void while_loop(const std::function<Operand()>& condition, const Body& body,
                  SourceLocation location = SourceLocation::current());
  ///@{
  /// These act as C's `break`, `continue` and `return`.
  void break_loop(SourceLocation location = SourceLocation::current());
  void continue_loop(SourceLocation location = SourceLocation::current());
  void return_now(SourceLocation location = SourceLocation::current());
  ///@}

  // Collective operations. Every work-item of a group must reach them, as it must reach operations
  // on group tiles. `emit_kernel` refuses them in divergent control flow.

  /// Waits for the group, and makes its earlier stores visible to all of it.
  void barrier(SourceLocation location = SourceLocation::current());
  /// A subgroup is a run of `size` work-items with consecutive ids, dimension 0 counting fastest.
  /// `size` is a power of two that divides the group size, which must have been set.
  [[nodiscard]] Value subgroup_lane(int size, SourceLocation location = SourceLocation::current());
  /// Returns the `value` of the work-item at `lane`, modulo `size`, of this subgroup.
  [[nodiscard]] Value subgroup_shuffle(const Operand& value, const Operand& lane, int size);
  ///@{
  /// These reduce across a subgroup, and every work-item of it gets the result.
  [[nodiscard]] Value subgroup_sum(const Operand& value, int size);
  [[nodiscard]] Value subgroup_min(const Operand& value, int size);
  [[nodiscard]] Value subgroup_max(const Operand& value, int size);
  [[nodiscard]] Value subgroup_reduce(const Operand& value, int size, const Combiner& combine);
  ///@}

  // Looking inside.

  /// Puts a comment in the generated source.
  void comment(std::string text, SourceLocation location = SourceLocation::current());
  /// Prints from the device: a line for a scalar, and one for each row of a tile.
  void print(std::string_view label, const Operand& value);

  /// A scalar value, a scalar `Tile`, which the code may assign, or a pointer to a tensor's buffer.
  using RawOperand = std::variant<Value, std::reference_wrapper<const Tile>, TensorOperand>;
  /// Inserts statements in the target's own language. `$0`, `$1`... stand for the operands, and
  /// `$$` for a dollar sign. The interpreter cannot run them.
  void raw_code(const std::string& text, const std::vector<RawOperand>& operands,
                SourceLocation location = SourceLocation::current());
  // A default argument would make every includer instantiate a vector of variants.
  /// The same with no operands.
  void raw_code(const std::string& text, SourceLocation location = SourceLocation::current());

 private:
  std::vector<Value> cover_origin(const TensorOperand& tensor, const Shape& tile, Scope scope,
                                  SourceLocation location);

  std::shared_ptr<detail::WriterState> state_;
};

TILEWRIGHT_END_PUBLIC
}  // namespace tw
