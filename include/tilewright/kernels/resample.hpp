#pragma once

#include <array>
#include <optional>

#include "tilewright/kernels/blocks.hpp"

namespace tw::kernels {
TILEWRIGHT_BEGIN_PUBLIC

/// How `resample` scales an axis. The names are those of ONNX's Resize.
struct Resampling {
  /// What makes an element of dst.
  enum class Interpolation : std::uint8_t { nearest, linear, cubic };
  /// Where element `x` of dst lies in src.
  enum class Coordinates : std::uint8_t {
    half_pixel,            ///< (x + 0.5) / scale - 0.5
    half_pixel_symmetric,  ///< The same, moved so that the middles coincide.
    pytorch_half_pixel,    ///< As `half_pixel`, but 0 if dst has one element.
    align_corners,         ///< The first elements coincide, and so do the last.
    asymmetric,            ///< x / scale
    crop,                  ///< As `align_corners`, within the `region`.
  };
  /// Which element is the nearest.
  enum class Nearest : std::uint8_t { round_prefer_floor, round_prefer_ceil, floor, ceil };

  Interpolation interpolation = Interpolation::linear;  ///< Past its ends, src repeats them.
  Coordinates coordinates = Coordinates::half_pixel;    ///< Every device decides their ties alike.
  Nearest nearest = Nearest::round_prefer_floor;        ///< For `Interpolation::nearest`.
  std::optional<float> scale{};                         ///< By default the ratio of the lengths.
  bool antialias = false;                               ///< When it shrinks, the filter widens.
  bool exclude_outside = false;                         ///< Nothing past the ends has any weight.
  float cubic_coefficient = -0.75F;                     ///< Keys' `a`.
  std::array<float, 2> region{0, 1};  ///< For `crop`: its start and end, as fractions of src.
  float outside = 0;                  ///< For `crop`: what lies past the ends of src.
};

/// Takes src and dst, which differ only in their length along `axis`. Integers are rounded to
/// nearest even. For a picture, resample one axis after the other.
[[nodiscard]] Recipe resample(const Target& target, const TensorInfo& src, int axis,
                              const Resampling& how = {},
                              SourceLocation location = SourceLocation::current());

TILEWRIGHT_END_PUBLIC
}  // namespace tw::kernels
