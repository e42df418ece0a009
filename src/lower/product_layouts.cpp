#include "lower/product_layouts.hpp"

#include "target/matrix_instruction.hpp"

namespace tw::passes {
namespace {

/// Covers `shape` with one of the instruction's matrices, whose own shape is `atom`.
layout::Layout cover_with(const layout::Layout& layout, const Shape& atom, const Shape& shape,
                          layout::Parts parts, bool is_transposed) {
  if (!is_transposed) return layout::tiled(layout, atom, shape, parts);
  return layout::tiled(layout, atom, {shape[1], shape[0]}, parts).transposed();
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
  if (const int inner_axis = product.inner_axes.at(position); inner_axis >= 0)
    return layout::swizzled(operand.shape, inner_axis, bytes_of(function, operand.element));
  const target::MatrixInstruction& row = *product.instruction;
  return cover_with(row.lhs.layout, {row.m, row.k}, operand.shape, parts_of(function, product),
                    product.is_transposed);
}

}  // namespace tw::passes
