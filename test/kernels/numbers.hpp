#pragma once

#include <functional>
#include <vector>

#include "harness/array.hpp"

namespace tw::test {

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
