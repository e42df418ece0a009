#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "tilewright/error.hpp"
#include "tilewright/event.hpp"
#include "tilewright/scalar.hpp"
#include "tilewright/tensor_format.hpp"

namespace tw {

namespace runtime {
struct Internals;
struct TensorState;
}  // namespace runtime

TILEWRIGHT_BEGIN_PUBLIC

/// Elements in a device's memory. Copies and views share that memory, and keep it alive.
/// Transfers wait for the device's earlier launches, and have finished when they return.
class Tensor {
 public:
  ///@{
  /// The type, shape and format with which it was allocated, adopted or viewed.
  [[nodiscard]] DataType type() const;
  [[nodiscard]] const Shape& shape() const;
  [[nodiscard]] TensorFormat format() const;
  ///@}
  /// Its strides, in elements. A tensor with texels has none, and returns the row-major ones.
  [[nodiscard]] const Shape& strides() const;
  /// The position of its first element, in elements from the start of the memory.
  [[nodiscard]] std::int64_t offset() const;
  /// The product of its extents.
  [[nodiscard]] std::int64_t element_count() const;
  /// Whether both lie in one memory, or in memories that overlap, even if their elements do not.
  [[nodiscard]] bool shares_memory_with(const Tensor& other) const;

  /// Whether each element of one is that of the other at the same coordinates.
  [[nodiscard]] bool is_same_view(const Tensor& other) const;

  // Views are strided buffers. A tensor with texels has none.

  /// Views positions [begin, end) of `axis`. A negative axis counts from the end.
  [[nodiscard]] Tensor slice(int axis, std::int64_t begin, std::int64_t end,
                             SourceLocation location = SourceLocation::current()) const;
  /// Views the same elements in the opposite order along `axis`.
  [[nodiscard]] Tensor flip(int axis, SourceLocation location = SourceLocation::current()) const;
  /// Views any elements of the same memory. `offset` counts from the start of that memory, and a
  /// stride may be negative.
  [[nodiscard]] Tensor view(Shape shape, Shape strides, std::int64_t offset = 0,
                            SourceLocation location = SourceLocation::current()) const;

  /// Returns the elements in row-major order. `T` must match the tensor's type.
  template <Element T>
  [[nodiscard]] std::vector<T> download(SourceLocation location = SourceLocation::current()) const {
    if constexpr (std::same_as<T, bool>) {
      std::vector<std::uint8_t> bytes(element_count());
      download(boolean, std::as_writable_bytes(std::span{bytes}), location);
      return {bytes.begin(), bytes.end()};
    } else {
      std::vector<T> values(element_count());
      download(data_type_of<T>, std::as_writable_bytes(std::span{values}), location);
      return values;
    }
  }
  /// The same for a type that is known only at run time.
  void download(DataType type, std::span<std::byte> bytes,
                SourceLocation location = SourceLocation::current()) const;

  /// Replaces the elements, in row-major order. Memory outside a view stays as it is.
  template <Element T>
  void upload(const std::vector<T>& values,
              SourceLocation location = SourceLocation::current()) const {
    if constexpr (std::same_as<T, bool>) {
      const std::vector<std::uint8_t> bytes(values.begin(), values.end());
      upload(boolean, std::as_bytes(std::span{bytes}), location);
    } else {
      upload(data_type_of<T>, std::as_bytes(std::span{values}), location);
    }
  }
  /// The same for a type that is known only at run time.
  void upload(DataType type, std::span<const std::byte> bytes,
              SourceLocation location = SourceLocation::current()) const;

  /// Returns the bytes as `TensorFormat::pack` orders them, with their padding.
  [[nodiscard]] std::vector<std::byte> download_packed(
      SourceLocation location = SourceLocation::current()) const;
  /// Replaces all those bytes.
  void upload_packed(std::span<const std::byte> bytes,
                     SourceLocation location = SourceLocation::current()) const;

  /// Launches a kernel that copies `source`, which has the same type and shape and any format.
  Event copy_from(const Tensor& source, const std::vector<Event>& after = {},
                  SourceLocation location = SourceLocation::current()) const;
  /// Makes a dense copy in `format`, on the device. It follows all earlier launches, and all later
  /// ones follow it.
  [[nodiscard]] Tensor to(TensorFormat format,
                          SourceLocation location = SourceLocation::current()) const;

 private:
  friend struct runtime::Internals;
  explicit Tensor(std::shared_ptr<const runtime::TensorState> state) : state_{std::move(state)} {}

  std::shared_ptr<const runtime::TensorState> state_;
};

TILEWRIGHT_END_PUBLIC
}  // namespace tw
