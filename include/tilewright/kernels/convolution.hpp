#pragma once

#include <array>
#include <optional>
#include <vector>

#include "tilewright/fusion.hpp"
#include "tilewright/kernels/blocks.hpp"

/// Kernels over pictures of shape [batch, height, width, channels], in any format.
namespace tw::kernels {
TILEWRIGHT_BEGIN_PUBLIC

/// How a window moves over a picture: each pair is for its height and its width.
struct Sliding {
  std::array<int, 2> stride{1, 1};    ///< From one window to the next.
  std::array<int, 4> padding{};       ///< Top, left, bottom and right.
  std::array<int, 2> dilation{1, 1};  ///< From one tap to the next.

  /// Of the result, for a window of this height and width.
  [[nodiscard]] Shape output_shape(const Shape& picture, std::array<std::int64_t, 2> window,
                                   std::int64_t channels,
                                   SourceLocation location = SourceLocation::current()) const;
};

/// What `convolution` does beside its sums.
struct ConvolutionOptions {
  Sliding sliding{};  ///< By default in steps of one pixel, with no padding.
  int groups = 1;     ///< With one for each channel of src, the convolution is depthwise.
  std::vector<Piece> epilogue{};  ///< Gets the sums: f32 for halves, and i32 for integers.
  /// If it differs from src's: i8 beside u8, or the reverse.
  std::optional<DataType> weights_type{};
  ///@{
  /// Each adds an argument before the epilogue's, of its tensor's type: a scalar, for which padding
  /// stands too; and a tensor with one for each channel of dst.
  bool src_zero_point = false;
  bool weights_zero_points = false;
  ///@}
};

/// Takes src, weights, dst and the epilogue's arguments. They are floats, or i8 and u8 with a dst
/// of the type that the epilogue gives. The weights must have this very shape: [height, width,
/// channels of src in a group, channels of dst].
[[nodiscard]] Recipe convolution(const Target& target, const TensorInfo& src, const Shape& weights,
                                 const ConvolutionOptions& options = {},
                                 SourceLocation location = SourceLocation::current());

/// What `pool` makes of each window.
enum class Pooling : std::uint8_t {
  max,                   ///< NaN if any element is.
  average,               ///< Of the elements inside the picture.
  average_with_padding,  ///< Padding counts as zeros.
};

/// Takes src and dst, both floats.
[[nodiscard]] Recipe pool(const Target& target, const TensorInfo& src, Pooling pooling,
                          std::array<int, 2> window, const Sliding& sliding = {},
                          SourceLocation location = SourceLocation::current());

/// Takes src and dst, whose height and width say how to scale. The pictures' outer edges coincide,
/// and nothing is done against aliasing.
[[nodiscard]] Recipe resize(const Target& target, const TensorInfo& src, Filter filter,
                            SourceLocation location = SourceLocation::current());

TILEWRIGHT_END_PUBLIC
}  // namespace tw::kernels
