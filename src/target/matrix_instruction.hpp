#pragma once

#include <cstdint>
#include <string_view>

#include "layout/layout.hpp"
#include "support/types.hpp"
#include "tilewright/target.hpp"

namespace tw::passes {
class Expansion;
class MatrixProduct;
}  // namespace tw::passes

namespace tw::target {

struct MatrixInstruction;

/// What the instructions of one kind of matrix unit have in common.
struct MatrixFamily {
  std::string_view name;
  bool (*is_available)(const Target& target);
  int subgroup_size;
  int subgroups = 1;  ///< This many subgroups perform one instruction together.
  int registers;      ///< A work-item has at most this many registers of 32 bits.
  /// If not 0: the accumulators that each work-item should hold in a plain product of loads, and in
  /// a kernel that computes more.
  int plain_accumulators = 0;
  int crowded_accumulators = 0;
  /// Each part of a product's result has a multiple of this many columns.
  int column_multiple;
  /// If not 0, one instruction computes whole rows of the result, of up to this many columns.
  int max_columns = 0;
  bool can_overwrite = false;  ///< A product that adds to zero need not clear its accumulator.

  /// Emits the instructions of one product.
  void (*expand)(const passes::MatrixProduct& product);
  /// Only for instructions that read local memory asynchronously: emits the wait for all that add
  /// to the array `accumulator`.
  void (*wait)(passes::Expansion& out, std::int32_t accumulator) = nullptr;
  /// How an operand of this shape must lie in local memory. By default it is swizzled.
  layout::Layout (*stored)(const MatrixInstruction& row, int position,
                           const Shape& shape) = nullptr;

  [[nodiscard]] int items() const { return subgroup_size * subgroups; }
  [[nodiscard]] bool is_asynchronous() const { return wait != nullptr; }
};

/// One instruction, which adds the product of `m` x `k` and `k` x `n` to an accumulator.
struct MatrixInstruction {
  /// One of its three matrices, and which work-item holds which element of it in registers.
  struct Matrix {
    DataType element;
    layout::Layout layout;
  };

  const MatrixFamily* family;
  int m;
  int n;
  int k;
  Matrix lhs;
  Matrix rhs;
  Matrix accumulator;
  Precision precision = Precision::full;  ///< If not full, a product must allow that very one.
  bool reads_transposed = false;  ///< An operand in local memory need not be contiguous along K.
  bool negates = false;           ///< It can subtract the product from the accumulator.
  bool (*is_available)(const Target& target) = nullptr;  ///< If it needs more than its family.
  std::string_view spelling;  ///< What tells it from the rest of its family.

  /// Whether a work-item's results are one vector, and are kept as that.
  [[nodiscard]] bool accumulates_in_vectors() const {
    return accumulator.layout.count(layout::Level::vector) == accumulator.layout.storage_size();
  }
};

}  // namespace tw::target
