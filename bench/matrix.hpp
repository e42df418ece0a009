#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <tilewright/scalar.hpp>
#include <variant>
#include <vector>

namespace bench {

/// A row-major matrix of a float type, i8, u8 or i32, on the host.
class Matrix {
 public:
  using Values = std::variant<std::vector<tw::Half>, std::vector<tw::BFloat16>, std::vector<float>,
                              std::vector<double>, std::vector<std::int8_t>,
                              std::vector<std::uint8_t>, std::vector<std::int32_t>>;

  Matrix(Values values, std::int64_t rows, std::int64_t columns);

  /// Uniform in [-scale, scale), or for signed integers in (-128, 128).
  [[nodiscard]] static Matrix random(tw::DataType type, std::int64_t rows, std::int64_t columns,
                                     unsigned seed, float scale = 1);
  /// All NaN, or the least integer: an output in which a missed element shows.
  [[nodiscard]] static Matrix poisoned(tw::DataType type, std::int64_t rows, std::int64_t columns);

  /// Each element times `factor`, rounded to `type`.
  [[nodiscard]] Matrix converted(tw::DataType type, double factor = 1) const;

  [[nodiscard]] tw::DataType type() const;
  [[nodiscard]] std::int64_t rows() const { return rows_; }
  [[nodiscard]] std::int64_t columns() const { return columns_; }
  [[nodiscard]] const Values& values() const { return values_; }
  [[nodiscard]] std::span<const std::byte> bytes() const;
  [[nodiscard]] std::span<std::byte> bytes();
  [[nodiscard]] double at(std::int64_t row, std::int64_t column) const;
  [[nodiscard]] bool has_nan() const;

 private:
  Values values_;
  std::int64_t rows_;
  std::int64_t columns_;
};

/// Some rows of a result, in float64.
using Rows = std::map<std::int64_t, std::vector<double>>;

/// Judges each row by its own magnitude, since under a mask the first rows dwarf the later ones.
/// A NaN anywhere in `result` makes the error infinite.
[[nodiscard]] double relative_error(const Rows& expected, const Matrix& result);

/// Judges a result of `count` elements by its first, its last and some random ones, against the
/// largest of those. `expected` takes a row-major position, and gives NaN where any value will do.
[[nodiscard]] std::function<double(const Matrix&)> sampled_error(
    const std::function<double(std::int64_t)>& expected, std::int64_t count);

}  // namespace bench
