#pragma once

#include <functional>
#include <limits>
#include <vector>

#include "harness/array.hpp"

namespace tw::test {

inline constexpr double inf = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// The lesser and the greater as in NumPy: NaN if either is.
[[nodiscard]] double lesser(double a, double b);
[[nodiscard]] double greater(double a, double b);

/// One coordinate for each axis.
using Position = Shape;

/// A dense tensor of doubles, for references.
struct Numbers {
  Shape shape;
  std::vector<double> values{};

  [[nodiscard]] static Numbers of(const Shape& shape,
                                  const std::function<double(const Position&)>& formula);
  /// Values that `type` holds, and whose products add up exactly in any order: quarters from -2 to
  /// 2, or all that a byte can be.
  [[nodiscard]] static Numbers random(DataType type, const Shape& shape, unsigned seed);

  /// It broadcasts as in NumPy.
  [[nodiscard]] double operator()(const Position& at) const;
  /// All the values along `axis` that pass through `at`.
  [[nodiscard]] std::vector<double> line(Position at, int axis) const;
  [[nodiscard]] Numbers map(const std::function<double(double)>& function) const;
  [[nodiscard]] Array as(DataType type) const { return {type, shape, values}; }
};

}  // namespace tw::test
