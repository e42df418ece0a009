#pragma once

#include "kernels/cost_model.hpp"
#include "kernels/recipes.hpp"
#include "tilewright/kernels/convolution.hpp"

namespace tw::kernels {

[[nodiscard]] inline std::int64_t at_least_zero(std::int64_t x) {
  return std::max<std::int64_t>(x, 0);
}
[[nodiscard]] inline Value at_least_zero(const Value& x) { return max(x, 0); }

/// A window and its way over the two or three axes between the batch and the channels.
struct Walk {
  /// One of those axes.
  struct Axis {
    /// How many places the window has on so many elements, of a kernel or of the host.
    template <class Number>
    [[nodiscard]] Number count_places(const Number& extent, bool rounds_up) const {
      const std::int64_t slack = before + after - (window - 1) * dilation - 1 + stride;
      const Number places =
          at_least_zero(extent + (rounds_up ? slack + stride - 1 : slack)) / stride;
      // The last must start before the padding.
      return rounds_up ? places - at_least_zero(places - (extent + (before + stride - 1)) / stride)
                       : places;
    }
    /// So many `places` are taken in runs. Gives the share of the runs' taps that are not wholly in
    /// the padding.
    [[nodiscard]] double share_inside(std::int64_t extent, std::int64_t places,
                                      std::int64_t run) const;

    std::int64_t window;
    std::int64_t stride;
    std::int64_t before;
    std::int64_t after;
    std::int64_t dilation;
  };

  /// These refuse what is not positive, and negative padding.
  Walk(const Sliding& sliding, std::array<std::int64_t, 2> window, SourceLocation location = {});
  Walk(const Sliding3d& sliding, std::array<std::int64_t, 3> window, SourceLocation location = {});

  [[nodiscard]] int rank() const { return static_cast<int>(axes.size()) + 2; }
  [[nodiscard]] std::int64_t count_taps() const;
  /// For a recipe: "_3x3_stride2x2_padding1x1x1x1". It leaves out what has its default.
  [[nodiscard]] std::string name() const;
  [[nodiscard]] Shape output_shape(const Shape& src, std::int64_t channels,
                                   SourceLocation location) const;
  /// That dst has the batch of src, and an element for each place of the window.
  void require(KernelWriter& w, const TensorOperand& src, const TensorOperand& dst) const;
  /// Where a tap lies in the window, on each axis. Taps are numbered in row-major order.
  [[nodiscard]] std::vector<Value> tap(const Value& number) const;

  std::vector<Axis> axes;
  bool rounds_up;
};

/// One element of a window: its place in that, and in src.
struct Tap {
  Value down;
  Value across;
  Value y;
  Value x;
};

/// Of the window of dst's pixel `row`, `column`. Taps are numbered row by row, in runs of so
/// many, and this gives the first of a run. A row's last run may be shorter.
[[nodiscard]] Tap find_tap(const Sliding& sliding, std::array<std::int64_t, 2> window,
                           const Operand& row, const Operand& column, const Value& number,
                           std::int64_t run = 1);
/// The cheapest of a few classes.
[[nodiscard]] Blocks window_blocks(const Target& target, const WindowWork& work);

}  // namespace tw::kernels
