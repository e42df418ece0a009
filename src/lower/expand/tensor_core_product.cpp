#include "lower/expand/expansion.hpp"
#include "lower/vectors.hpp"
#include "target/matrix_instructions.hpp"

namespace tw::passes {
namespace {

using layout::Layout;
using target::MatrixInstruction;

/// A subgroup's, or a team of four subgroups', part of a product, as matrix instructions.
class TensorCoreProduct {
 public:
  TensorCoreProduct(Expansion& out, const Statement& statement)
      : out_{out},
        op_{out.source[statement.work]},
        plan_{op_.get<Product>()},
        row_{target::matrix_instructions()[plan_.instruction]},
        sums_{out.storage_of(statement.destination)},
        depth_{out.source.type(op_.operands[0]).shape[1]},
        row_parts_{items_per_group(out.source) / row_.items / plan_.column_parts},
        rows_{op_.type.shape[0] / row_parts_},
        columns_{op_.type.shape[1] / plan_.column_parts},
        first_row_{out.uniform_digit(std::int64_t{row_.items} * plan_.column_parts, row_parts_) *
                   rows_},
        first_column_{out.item_digit(row_.items, plan_.column_parts) * columns_} {}

  void emit() {
    if (const Id addend = op_.operands[2]; out_.source.type(addend).is_scalar()) {
      out_.for_each_vector(sums_.layout, op_.type.shape, [&](const Points& points) {
        sums_.store(out_, points, out_.mapped(addend));
      });
    }
    if (row_.family == MatrixInstruction::Family::wgmma) {
      emit_wgmma();
    } else {
      for (std::int64_t k = 0; k < depth_; k += row_.depth) emit_mma_step(k);
    }
  }

 private:
  [[nodiscard]] const TileStorage& storage(int position) const {
    return out_.storage_of(out_.source[op_.operands[position]].operands[0]);
  }
  [[nodiscard]] int inner_axis(int position) const { return plan_.inner_axes.at(position); }
  [[nodiscard]] bool is_transposed(int position) const { return inner_axis(position) == position; }

  /// Where this work-item keeps the first of its sums in the block at `row` and `column` of its
  /// part.
  Id sums_at(std::int64_t row, std::int64_t column) {
    const Point first = out_.first_point(sums_.layout, 2);
    return sums_.offset_of(out_, {first[0] + row, first[1] + column});
  }

  Id lhs_from_registers(std::int64_t row, std::int64_t k) {
    const Point first = out_.first_point(storage(0).layout, 2);
    const Id words = build_vector(out_, 4, [&](int word) {
      const Point pair{first[0] + (row + word % 2 * 8), first[1] + (k + word / 2 * 8)};
      return out_.add(Opcode::pack_word,
                      {storage(0).load(out_, points_at(storage(0).layout, pair))}, {},
                      Type::value(u32));
    });
    return out_.named(words, "a");
  }

  /// Four blocks of 8 lines by 16 bytes, from `corner` on. Each lane names one line.
  Id load_blocks(int position, Point corner) {
    const int depth_axis = 1 - position;
    const Affine down = out_.item_digit(8, 2);
    const Affine across = out_.item_digit(16, 2);
    corner[0] += down * (depth_axis == 0 ? row_.depth / 2 : 8);
    corner[1] += across * (depth_axis == 1 ? row_.depth / 2 : 8);
    corner[1 - inner_axis(position)] += out_.item_digit(1, 8);
    const Id words = out_.add(Opcode::load_matrices,
                              {storage(position).array, storage(position).offset_of(out_, corner)},
                              Axis{is_transposed(position) ? 1 : 0}, Type::value(u32, {4}));
    return out_.named(words, position == 0 ? "a" : "b");
  }

  void emit_mma_step(std::int64_t k) {
    std::vector<Id> lhs;
    for (std::int64_t row = 0; row < rows_; row += row_.rows) {
      lhs.push_back(inner_axis(0) < 0 ? lhs_from_registers(row, k)
                                      : load_blocks(0, {first_row_ + row, k}));
    }
    const Id zero = out_.index_constant(0);
    const MatrixStep step{plan_.instruction, row_.max_columns};
    for (std::int64_t column = 0; column < columns_; column += 16) {
      const Id both_halves = load_blocks(1, {k, first_column_ + column});
      for (const int half : {0, 1}) {
        const Id rhs = build_vector(
            out_, 2, [&](int word) { return component_of(out_, both_halves, 2 * half + word); });
        for (std::int64_t block = 0; block < std::ssize(lhs); ++block) {
          const Id sums = sums_at(block * row_.rows, column + half * row_.max_columns);
          out_.add(Opcode::multiply_matrices, {sums_.array, sums, lhs[block], zero, rhs, zero},
                   step);
        }
      }
    }
  }

  [[nodiscard]] std::optional<Descriptor> descriptor(int position) const {
    if (inner_axis(position) < 0) return std::nullopt;
    const Layout& layout = storage(position).layout;
    const std::int64_t line_bytes = layout.swizzle().pieces * aligned_bytes;
    const std::int64_t band_bytes = line_bytes * layout.reach(1 - inner_axis(position));
    // Along the depth an instruction never leaves its band, so the distance to the next is unused.
    return Descriptor{.swizzle_bytes = static_cast<int>(line_bytes),
                      .leading_bytes = is_transposed(position) ? band_bytes : aligned_bytes,
                      .stride_bytes = 8 * line_bytes,
                      .transposed = is_transposed(position)};
  }

  void emit_wgmma() {
    const MatrixStep step{plan_.instruction, columns_, descriptor(0), descriptor(1), plan_.negates};
    // Operands in registers must be ready before the fence.
    std::vector<std::vector<Id>> instructions;
    for (std::int64_t k = 0; k < depth_; k += row_.depth) {
      for (std::int64_t row = 0; row < rows_; row += row_.rows) {
        const Id lhs = step.lhs ? storage(0).array : lhs_from_registers(row, k);
        const Id lhs_offset =
            step.lhs ? storage(0).offset_of(out_, {first_row_ + row, k}) : out_.index_constant(0);
        instructions.push_back({sums_.array, sums_at(row, 0), lhs, lhs_offset, storage(1).array,
                                storage(1).offset_of(out_, {k, 0})});
      }
    }
    out_.add(Opcode::begin_products, {sums_.array});
    for (std::vector<Id>& operands : instructions)
      out_.add(Opcode::multiply_matrices, std::move(operands), step);
    out_.add(Opcode::commit_products);
    out_.add(Opcode::await_products, {sums_.array}, Axis{plan_.stays_in_flight ? 1 : 0});
  }

  Expansion& out_;
  const Op& op_;
  const Product& plan_;
  const MatrixInstruction& row_;
  const TileStorage& sums_;
  std::int64_t depth_;
  std::int64_t row_parts_;
  /// Of this team's part.
  std::int64_t rows_;
  std::int64_t columns_;
  Affine first_row_;
  Affine first_column_;
};

}  // namespace

void expand_tensor_core_product(Expansion& out, const Statement& statement) {
  TensorCoreProduct{out, statement}.emit();
}

}  // namespace tw::passes
