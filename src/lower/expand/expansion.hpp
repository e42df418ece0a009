#pragma once

#include <functional>
#include <map>

#include "analysis/index_ranges.hpp"
#include "analysis/statement.hpp"
#include "lower/expand/tile_storage.hpp"
#include "lower/rewriter.hpp"

namespace tw::passes {

/// What the parts of `expand_statements` share: where tiles are kept, and how a work-item walks
/// through its part of one.
class Expansion : public Rewriter {
 public:
  using DigitFilter = std::function<bool(const layout::Digit&)>;

  Expansion(const Function& from, const Target& machine) : Rewriter{from}, target{machine} {}

  /// Of a variable or a constant of the source.
  const TileStorage& storage_of(Id id);
  /// A local array that is free for an exchange between two barriers.
  Id exchange_array(DataType element);

  /// The variable that says whether this work-item's part of the group has its turn to multiply.
  /// `start` runs at the kernel's entry.
  Id turn_variable(const std::function<void()>& start);

  Id item_number();
  /// This work-item's value of the lane or subgroup digit at `position`.
  Affine item_digit(const layout::Layout& layout, std::size_t position);
  /// `item / weight % extent`
  Affine item_digit(std::int64_t weight, std::int64_t extent);
  /// The same where `weight` is whole subgroups. A shuffle shows the driver that their lanes agree,
  /// so that it keeps what follows from it in uniform registers.
  Affine uniform_digit(std::int64_t weight, std::int64_t extent);
  /// The first element of this work-item's part.
  Point first_point(const layout::Layout& layout, int rank);
  /// Of the work-items that hold the same elements, whether this is the one that acts on them.
  Id is_owner(const layout::Layout& layout);

  /// Emits loops over the unrolled and rolled digits that `filter` accepts, starting at `from`.
  /// A CPU unrolls the innermost of them, into at most so many `copies` of the body.
  void for_each_step(const layout::Layout& layout, const Point& from, const DigitFilter& filter,
                     const std::function<void(const Point&)>& body, std::int64_t copies = 1);
  /// Emits `body` for each vector of this work-item's part of a tile that is not padding.
  void for_each_vector(const layout::Layout& layout, const Shape& shape,
                       const std::function<void(const Points&)>& body, std::int64_t copies = 1);
  /// How many copies of a statement's body repay their length on a CPU, whose driver may unroll
  /// nothing by itself. One with guards or a math function outweighs its loop already.
  [[nodiscard]] std::int64_t count_copies(const Statement& statement, bool is_interior) const;
  /// A statement of a few vectors in a loop is unrolled whole, so that its tiles stay in registers.
  /// Gives 1 for any other.
  [[nodiscard]] std::int64_t count_copies_in_loop(const Statement& statement) const;
  Id is_within(const Point& point, const Shape& shape);

  const Target& target;
  const target::Features features = target::features_of(target);
  IndexRanges source_ranges{source};
  const Nesting nesting{source};

 protected:
  /// Gives a variable of the source its storage, or adds the variable that stands for it.
  Id declare(Id id, Op variable, bool is_scalar);
  [[nodiscard]] bool has_storage(Id variable) const { return storages_.contains(variable); }

 private:
  /// The array through which a pool is seen as elements of a variable's type.
  Id pool_array(const Op& variable);

  /// A product computes on its padding too, and C leaves the use of an unset value undefined.
  void clear_if_padded(const TileStorage& storage, const Type& tile);

  bool has_product_ = source.contains(Opcode::matmul);
  std::map<Id, TileStorage> storages_;
  std::map<std::pair<int, DataType>, Id> pool_arrays_;
  std::map<int, Id> pool_bases_;  ///< The array that the others of a pool overlay.
  std::map<DataType, Id> exchanges_;
  std::map<std::pair<std::int64_t, std::int64_t>, Id> item_digits_;
  std::map<std::pair<std::int64_t, std::int64_t>, Id> uniform_digits_;
  Id item_number_ = no_id;
  Id turn_variable_ = no_id;
};

/// The elements of the vector that starts at `point`.
[[nodiscard]] Points points_at(const layout::Layout& layout, const Point& point);

/// Each takes so many `terms`. It leaves out those that `trim_products` has found to be zero.
Id count_steps_along_k(Expansion& out, const Op& product, std::int64_t terms);

void expand_product(Expansion& out, const Statement& statement);
void expand_matrix_product(Expansion& out, const Statement& statement);
void expand_conversion(Expansion& out, const Statement& statement);
void expand_reduction(Expansion& out, const Statement& statement);
void expand_scan(Expansion& out, const Statement& statement);

}  // namespace tw::passes
