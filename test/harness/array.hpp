#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "tilewright/interpret.hpp"

namespace tw::test {

/// A tensor on the host, of any type. Copies and views share its memory.
/// Values that are given to it are converted to its type as `cast` would.
class Array {
 public:
  /// For results: every byte is 0xA5, so an element that was never stored is not mistaken for zero.
  Array(DataType type, const Shape& shape);
  /// `values` are in row-major order; a single one fills the array.
  Array(DataType type, const Shape& shape, const std::vector<Scalar>& values);
  template <Element T>
  Array(DataType type, const Shape& shape, const std::vector<T>& values)
      : Array{type, shape, std::vector<Scalar>(values.begin(), values.end())} {}

  /// Strides and the offset count elements from the start of the memory.
  [[nodiscard]] Array view(const Shape& shape, const Shape& strides, std::int64_t offset = 0) const;

  /// The same bytes as a dense tensor of another type. That is how to fill and read a 4-bit one.
  [[nodiscard]] Array as(DataType type, const Shape& shape) const;

  /// A dense copy in `format`, whose padding holds bytes that would spoil any result.
  [[nodiscard]] Array in(TensorFormat format) const;

  [[nodiscard]] DataType type() const { return tensor_.type; }
  [[nodiscard]] const Shape& shape() const { return tensor_.shape; }
  [[nodiscard]] const HostTensor& tensor() const { return tensor_; }
  /// The elements in row-major order.
  [[nodiscard]] std::vector<Scalar> scalars() const;
  [[nodiscard]] std::vector<double> doubles() const;

 private:
  std::shared_ptr<std::vector<std::byte>> memory_;
  HostTensor tensor_;
};

/// Every pair of a storage and a layout that exists.
[[nodiscard]] std::vector<TensorFormat> all_formats();

}  // namespace tw::test
