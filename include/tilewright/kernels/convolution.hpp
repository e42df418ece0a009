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
  /// A last window may pass the padding, if it starts before that: ONNX's and PyTorch's
  /// `ceil_mode`.
  bool rounds_up = false;

  /// Of the result, for a window of this height and width.
  [[nodiscard]] Shape output_shape(const Shape& picture, std::array<std::int64_t, 2> window,
                                   std::int64_t channels,
                                   SourceLocation location = SourceLocation::current()) const;
};

/// The same for a volume of [batch, depth, height, width, channels].
struct Sliding3d {
  std::array<int, 3> stride{1, 1, 1};    ///< From one window to the next.
  std::array<int, 6> padding{};          ///< Before each axis, and then after each.
  std::array<int, 3> dilation{1, 1, 1};  ///< From one tap to the next.
  bool rounds_up = false;                ///< As in `Sliding`.

  /// Of the result, for a window of this depth, height and width.
  [[nodiscard]] Shape output_shape(const Shape& volume, std::array<std::int64_t, 3> window,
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

/// What `convolution_3d` does beside its sums.
struct Convolution3dOptions {
  Sliding3d sliding{};            ///< By default in steps of one voxel, with no padding.
  int groups = 1;                 ///< Runs of channels that do not mix.
  std::vector<Piece> epilogue{};  ///< Gets the sums: f32 for halves.
};

/// As `convolution`, for volumes of floats. The weights have a depth before their height.
[[nodiscard]] Recipe convolution_3d(const Target& target, const TensorInfo& src,
                                    const Shape& weights, const Convolution3dOptions& options = {},
                                    SourceLocation location = SourceLocation::current());

///@{
/// The window slides over dst, and each element of src adds its weighted window there. The weights
/// are laid out as for the convolutions. Along each axis dst may be longer than it needs to be, by
/// less than the stride or the dilation.
[[nodiscard]] Recipe transposed_convolution(const Target& target, const TensorInfo& src,
                                            const Shape& weights,
                                            const ConvolutionOptions& options = {},
                                            SourceLocation location = SourceLocation::current());
[[nodiscard]] Recipe transposed_convolution_3d(const Target& target, const TensorInfo& src,
                                               const Shape& weights,
                                               const Convolution3dOptions& options = {},
                                               SourceLocation location = SourceLocation::current());
///@}

/// What `pool` makes of each window.
enum class Pooling : std::uint8_t {
  max,                   ///< NaN if any element is.
  average,               ///< Of the elements inside the picture.
  average_with_padding,  ///< Padding counts as zeros.
  /// Also takes a tensor of i32 like dst, for the first greatest pixel's number within its picture.
  max_with_indices,
  norm,  ///< Also takes a number p, and gives the p-th root of the sum of the magnitudes' p-th
         ///< powers.
};

/// Takes src and dst. The average of integers is rounded to nearest even, and bool has only a max.
[[nodiscard]] Recipe pool(const Target& target, const TensorInfo& src, Pooling pooling,
                          std::array<int, 2> window, const Sliding& sliding = {},
                          SourceLocation location = SourceLocation::current());

/// The same for volumes.
[[nodiscard]] Recipe pool_3d(const Target& target, const TensorInfo& src, Pooling pooling,
                             std::array<int, 3> window, const Sliding3d& sliding = {},
                             SourceLocation location = SourceLocation::current());

/// Takes src and dst, whose height and width say how to scale. The pictures' outer edges coincide,
/// and nothing is done against aliasing.
[[nodiscard]] Recipe resize(const Target& target, const TensorInfo& src, Filter filter,
                            SourceLocation location = SourceLocation::current());

TILEWRIGHT_END_PUBLIC
}  // namespace tw::kernels
