#pragma once

#include <cstdint>
#include <functional>
#include <tilewright/operations.hpp>
#include <vector>

#include "matrix.hpp"

namespace bench {

/// The product of `a` and `b`, which must outlive it.
struct Product {
  const Matrix* a;
  const Matrix* b;
  bool transpose_b = false;
  tw::Precision precision = tw::Precision::full;

  [[nodiscard]] tw::DataType type() const { return a->type(); }
  [[nodiscard]] tw::DataType result_type() const { return type() == tw::i8 ? tw::i32 : type(); }
  [[nodiscard]] std::int64_t m() const { return a->rows(); }
  [[nodiscard]] std::int64_t n() const { return transpose_b ? b->rows() : b->columns(); }
  [[nodiscard]] std::int64_t k() const { return a->columns(); }
  [[nodiscard]] double flops() const {
    return 2 * static_cast<double>(m()) * static_cast<double>(n()) * static_cast<double>(k());
  }
};

/// The first rows of a product in float64: every element, or where that would take long, some
/// random rows and all four edges.
class Reference {
 public:
  Reference(const Product& product, std::int64_t rows);

  /// Replaces each element with `function(element, its column)`.
  void transform(const std::function<double(double, std::int64_t)>& function);

  /// max|error| / max|reference|. Infinite if any element of `result`, sampled or not, is NaN.
  [[nodiscard]] double relative_error(const Matrix& result) const;

 private:
  /// The elements where some rows cross some columns.
  struct Patch {
    std::vector<std::int64_t> rows;
    std::vector<std::int64_t> columns;
    std::vector<double> values;
  };

  void add_patch(const Product& product, std::vector<std::int64_t> rows,
                 std::vector<std::int64_t> columns);

  std::vector<Patch> patches_;
};

/// The greatest relative error that rounding explains, for a product of random matrices.
[[nodiscard]] double tolerance(const Product& product);

/// The same where both an intermediate value and the result are rounded to `type`.
[[nodiscard]] double two_roundings(tw::DataType type);

/// The first and last of `count` indices and `extra` random ones, or all if there are no more.
[[nodiscard]] std::vector<std::int64_t> sample_indices(std::int64_t count, std::int64_t extra);

}  // namespace bench
