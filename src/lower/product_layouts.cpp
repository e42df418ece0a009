#include "lower/product_layouts.hpp"

#include "target/matrix_instruction.hpp"

namespace tw::passes {
namespace {

/// Covers `shape` with one of the instruction's matrices, whose own shape is `atom`.
layout::Layout cover_with(const layout::Layout& layout, const Shape& atom, const Shape& shape,
                          layout::Parts parts, bool is_transposed, int k_axis = -1) {
  if (!is_transposed) return layout::tiled(layout, atom, shape, parts, k_axis);
  return layout::tiled(layout, atom, {shape[1], shape[0]}, parts, k_axis).transposed();
}

}  // namespace

layout::Parts parts_of(const ir::Function& function, const ir::Product& product) {
  const std::int64_t parts = items_per_group(function) / product.instruction->family->items();
  return {parts / product.column_parts, product.column_parts};
}

layout::Layout accumulator_layout(const ir::Function& function, const ir::Op& matmul) {
  const auto& product = matmul.get<ir::Product>();
  const target::MatrixInstruction& row = *product.instruction;
  return cover_with(row.accumulator.layout, {row.m, row.n}, matmul.type.shape,
                    parts_of(function, product), product.is_transposed);
}

layout::Layout operand_layout(const ir::Function& function, const ir::Op& matmul, int position,
                              const ir::Type& operand) {
  const auto& product = matmul.get<ir::Product>();
  const target::MatrixInstruction& row = *product.instruction;
  if (const int inner_axis = product.inner_axes.at(position); inner_axis >= 0) {
    if (row.family->stored != nullptr) return row.family->stored(row, position, operand.shape);
    return layout::swizzled(operand.shape, inner_axis, bytes_of(function, operand.element));
  }
  const layout::Parts parts = parts_of(function, product);
  if ((position == 0) != product.is_transposed)
    return cover_with(row.lhs.layout, {row.m, row.k}, operand.shape, parts, product.is_transposed,
                      1);
  return cover_with(row.rhs.layout, {row.k, row.n}, operand.shape, parts, product.is_transposed, 0);
}

}  // namespace tw::passes
