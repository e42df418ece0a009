#pragma once

#include <array>
#include <functional>

#include "matrix/trial.hpp"

namespace tw::test {

inline constexpr std::int64_t tile_rows = 64;
inline constexpr std::int64_t tile_columns = 32;
inline constexpr std::int64_t tile_depth = 32;

/// The parts of a kernel around a x transpose(b), which has one group for each tile of `out`.
struct Around {
  explicit Around(DataType input_type = f16, DataType output_type = f32,
                  std::int64_t output_columns = tile_columns)
      : type{input_type},
        result_type{output_type},
        origin{w.cover(out, {tile_rows, output_columns}, Scope::group)} {}

  DataType type;
  DataType result_type;
  Matrix lhs = Matrix::random(type, 72, 112, 1);
  Matrix rhs = Matrix::random(type, 56, 112, 2);

  KernelWriter w{"fused"};
  TensorOperand a = declare(w, "a", type);
  TensorOperand b = declare(w, "b", type);
  TensorOperand out = declare(w, "out", result_type);
  std::array<Value, 2> origin;
  const Value& m = origin[0];
  const Value& n = origin[1];

  Value a_at(const Operand& k) { return w.load(a, {m, k}, {tile_rows, tile_depth}); }
  Value b_at(const Operand& row, const Operand& k) {
    return transpose(w.load(b, {row, k}, {tile_columns, tile_depth}));
  }
  Tile zeros() { return w.declare_tile("sums", {f32, {tile_rows, tile_columns}}, 0); }
  Value sum_over_depth(const std::function<Value(const Value&)>& term) {
    Tile sums = zeros();
    w.for_range(0, a.dim(1), tile_depth, [&](const Value& k) { sums += term(k); });
    return sums.value();
  }
  Value product_at(const Operand& column) {
    return sum_over_depth([&](const Value& k) { return matmul(a_at(k), b_at(column, k)); });
  }
  [[nodiscard]] Matrix product() const { return lhs * rhs.transposed(); }
  /// The product over the depth from `first` up to `end`.
  [[nodiscard]] Matrix product(std::int64_t first, std::int64_t end) const {
    return Matrix::of(lhs.rows, lhs.columns,
                      [&](auto row, auto k) { return k >= first && k < end ? lhs(row, k) : 0; }) *
           rhs.transposed();
  }

  void finish(const Operand& result, const Matrix& expected, Path path = {},
              Tolerance tolerance = {}, SourceLocation location = SourceLocation::current()) {
    w.store(out, result, {m, n});
    check({.kernel = w.emit_kernel(),
           .inputs = {place(type, {lhs}), place(type, {rhs})},
           .result_type = result_type,
           .expected = {expected},
           .path = path,
           .tolerance = tolerance},
          location);
  }
};

}  // namespace tw::test
