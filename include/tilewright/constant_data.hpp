#pragma once

#include <vector>

#include "tilewright/error.hpp"
#include "tilewright/scalar.hpp"

namespace tw {
TILEWRIGHT_BEGIN_PUBLIC

/// The elements of a constant tile. A value that does not fit the data type is an error.
class ConstantData {
 public:
  /// Makes a tile of rank 2 from rows of equal length.
  ConstantData(const std::vector<std::vector<Scalar>>& rows, DataType type,
               SourceLocation location = SourceLocation::current());
  /// Makes a tile of any shape from values in row-major order.
  ConstantData(const std::vector<Scalar>& values, Shape shape, DataType type,
               SourceLocation location = SourceLocation::current());
  /// This overload takes a vector of any element type.
  template <Element T>
  ConstantData(const std::vector<T>& values, const Shape& shape, DataType type = data_type_of<T>,
               SourceLocation location = SourceLocation::current())
      : ConstantData{std::vector<Scalar>(values.begin(), values.end()), shape, type, location} {}

  /// Returns the tile's type, to which every value has been converted.
  [[nodiscard]] DataType type() const { return type_; }
  /// Returns the extents, outermost first.
  [[nodiscard]] const Shape& shape() const { return shape_; }
  /// Returns the elements in row-major order.
  [[nodiscard]] const std::vector<Scalar>& values() const { return values_; }

 private:
  DataType type_;
  Shape shape_;
  std::vector<Scalar> values_;
};

TILEWRIGHT_END_PUBLIC
}  // namespace tw
