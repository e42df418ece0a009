#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "harness/array.hpp"

namespace tw::test {

/// A matrix on the host, for references.
struct Matrix {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::vector<double> values{};

  using Formula = std::function<double(std::int64_t row, std::int64_t column)>;
  [[nodiscard]] static Matrix of(std::int64_t rows, std::int64_t columns, const Formula& formula);
  /// Whole numbers that `type` holds, and whose products add up exactly in any order.
  [[nodiscard]] static Matrix random(DataType type, std::int64_t rows, std::int64_t columns,
                                     unsigned seed);

  [[nodiscard]] double operator()(std::int64_t row, std::int64_t column) const {
    return values[row * columns + column];
  }
  [[nodiscard]] Matrix transposed() const;
  [[nodiscard]] Matrix map(const std::function<double(double)>& function) const;
};

[[nodiscard]] Matrix operator*(const Matrix& a, const Matrix& b);

/// How a matrix lies in its memory, in elements.
struct Placement {
  std::int64_t offset = 0;
  std::int64_t padding = 0;  ///< After each row.
  std::int64_t step = 1;     ///< From one column to the next.
};

/// A tensor of one matrix, or of rank 3 for several. The memory around it holds large values.
[[nodiscard]] Array place(DataType type, const std::vector<Matrix>& matrices,
                          Placement placement = {});

}  // namespace tw::test
