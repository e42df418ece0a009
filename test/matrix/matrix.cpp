#include "matrix/matrix.hpp"

#include <algorithm>
#include <random>

#include "support/types.hpp"

namespace tw::test {

Matrix Matrix::of(std::int64_t rows, std::int64_t columns, const Formula& formula) {
  Matrix matrix{rows, columns};
  for (std::int64_t row = 0; row < rows; ++row) {
    for (std::int64_t column = 0; column < columns; ++column) {
      matrix.values.push_back(formula(row, column));
    }
  }
  return matrix;
}

Matrix Matrix::random(DataType type, std::int64_t rows, std::int64_t columns, unsigned seed) {
  const int count = is_float(type) ? 16 : 256;
  const int least = is_unsigned(type) ? 0 : -count / 2;
  std::mt19937 engine{seed};
  return of(rows, columns, [&](auto, auto) { return least + static_cast<int>(engine() % count); });
}

Matrix Matrix::transposed() const {
  return of(columns, rows,
            [&](std::int64_t row, std::int64_t column) { return (*this)(column, row); });
}

Matrix Matrix::map(const std::function<double(double)>& function) const {
  Matrix result = *this;
  std::ranges::transform(values, result.values.begin(), function);
  return result;
}

Matrix operator*(const Matrix& a, const Matrix& b) {
  // Tests are not optimised, so the inner loop calls nothing.
  const double* lhs = a.values.data();
  const double* rhs = b.values.data();
  return Matrix::of(a.rows, b.columns, [&](std::int64_t row, std::int64_t column) {
    double sum = 0;
    for (std::int64_t k = 0; k < a.columns; ++k) {
      sum += lhs[row * a.columns + k] * rhs[k * b.columns + column];
    }
    return sum;
  });
}

Array place(DataType type, const std::vector<Matrix>& matrices, Placement placement) {
  constexpr double surroundings = 99;
  const std::int64_t count = std::ssize(matrices);
  const std::int64_t rows = matrices.front().rows;
  const std::int64_t columns = matrices.front().columns;
  const std::int64_t pitch = columns * placement.step + placement.padding;
  std::vector<double> memory(placement.offset + count * rows * pitch, surroundings);
  for (std::int64_t row = 0; row < count * rows; ++row) {
    for (std::int64_t column = 0; column < columns; ++column) {
      memory[placement.offset + row * pitch + column * placement.step] =
          matrices[row / rows](row % rows, column);
    }
  }
  const Array whole{type, {std::ssize(memory)}, memory};
  if (count == 1) return whole.view({rows, columns}, {pitch, placement.step}, placement.offset);
  return whole.view({count, rows, columns}, {rows * pitch, pitch, placement.step},
                    placement.offset);
}

}  // namespace tw::test
