#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "tilewright/tensor_format.hpp"

/// Where a format puts each element. The host, the compiler and the interpreter all read it here.
namespace tw {

inline constexpr int texel_components = 4;

[[nodiscard]] inline bool is_image(TensorFormat format) {
  return format.storage() != Storage::buffer;
}
/// Whether its elements are grouped in texels, and so have no strides.
[[nodiscard]] inline bool has_texels(TensorFormat format) {
  return is_image(format) || format.layout() == DataLayout::dhwc4 ||
         format.layout() == DataLayout::hdwc4;
}

/// "a texture_2d", "a dhwc4 buffer"
[[nodiscard]] std::string to_string(TensorFormat format);

/// Why no device has such a tensor, or nothing. The shape may have dynamic extents.
[[nodiscard]] std::string find_format_problem(TensorFormat format, DataType type,
                                              const Shape& shape);

/// For each of an image's one to three coordinates: the tensor's axes that are its digits,
/// outermost first. The innermost axis stands for the slice. A buffer has one coordinate.
[[nodiscard]] std::vector<std::vector<int>> texel_digits(TensorFormat format, int rank);

/// A tensor with texels, as bytes on the host. Its format and shape have been checked.
class Packing {
 public:
  Packing(TensorFormat format, const Shape& shape);

  [[nodiscard]] const std::array<std::int64_t, 3>& extents() const { return extents_; }
  /// Four, but for a single texture.
  [[nodiscard]] std::int64_t lanes() const { return lanes_; }
  /// With the padding. It stops at the greatest `int64_t`.
  [[nodiscard]] std::int64_t element_count() const { return element_count_; }
  /// What a coordinate on one axis adds to an element's offset.
  [[nodiscard]] std::int64_t distance(int axis, std::int64_t coordinate) const;

 private:
  std::array<std::int64_t, 3> extents_{1, 1, 1};
  std::int64_t lanes_;
  std::int64_t element_count_;
  Shape strides_;  ///< In elements. The innermost is from slice to slice.
};

/// The elements of a dense tensor in any format, with its padding.
[[nodiscard]] std::int64_t stored_elements(TensorFormat format, const Shape& shape);

/// The extents of the image that holds a tensor. No API has empty images.
[[nodiscard]] std::array<std::int64_t, 3> image_extents(TensorFormat format, const Shape& shape);

}  // namespace tw
