#pragma once

#include <array>
#include <vector>

#include "analysis/products.hpp"
#include "lower/expand/expansion.hpp"
#include "target/matrix_instruction.hpp"

namespace tw::passes {

/// One part of a product, which the work-items of one matrix instruction compute together. This is
/// what a vendor expands. If the product is computed transposed, everything here is transposed.
class MatrixProduct {
 public:
  struct Operand {
    TileStorage storage;
    Point origin;    ///< Where it starts in its storage.
    int inner_axis;  ///< The axis that is contiguous in local memory, or -1 in registers.

    [[nodiscard]] static Operand of(Expansion& out, const Subview& subview, bool transposes);

    [[nodiscard]] bool is_in_registers() const { return inner_axis < 0; }
    Id offset_of(Builder& builder, const Point& point) const {
      return storage.offset_of(builder, {origin[0] + point[0], origin[1] + point[1]});
    }
  };

  MatrixProduct(Expansion& expansion, const Statement& statement);

  /// Where this work-item keeps its first element of the block at `row` and `column` of the part.
  Id accumulator_offset(std::int64_t row, std::int64_t column) const;
  /// Where one instruction's operand starts: `line` counts the part's rows of the lhs (0), or its
  /// columns of the rhs (1).
  [[nodiscard]] Point corner_of(int position, std::int64_t line, std::int64_t first_k) const;
  /// This work-item's vectors of that operand, in the order of the table's layout.
  std::vector<Id> fragment(int position, const Point& corner) const;
  /// The same as one vector of u32; or of u16, if the layout's vectors are that short.
  Id words_at(int position, const Point& corner) const;

  using Fetch = std::function<Id(int position, const Point& corner)>;
  using Multiply = std::function<Id(Id lhs, Id rhs, Id addend)>;
  /// The whole expansion for an instruction that takes its three matrices from registers.
  /// `multiply` emits it, and gives the sum. Its operands come from `fetch`, or else from
  /// `words_at`.
  void for_each_instruction(const Multiply& multiply, const Fetch& fetch = {}) const;

  Expansion& out;
  const Product& plan;
  const target::MatrixInstruction& instruction;
  TileStorage accumulator;
  std::array<Operand, 2> operands;
  std::int64_t k;
  /// The accumulator is not set, and the first instructions must overwrite it.
  bool overwrites;
  /// The part's size, and where it starts in the result.
  std::int64_t rows;
  std::int64_t columns;
  Affine first_row;
  Affine first_column;
};

}  // namespace tw::passes
