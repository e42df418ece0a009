#include "kernels/sliding.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "kernels/sums.hpp"

namespace tw::kernels {
namespace {

/// Added to a picture's extent and divided by the stride, it gives the window's places.
std::int64_t slack(const Sliding& sliding, std::array<std::int64_t, 2> window, int axis) {
  const std::int64_t reach = (window.at(axis) - 1) * sliding.dilation.at(axis) + 1;
  return std::int64_t{sliding.padding.at(axis)} + sliding.padding.at(axis + 2) - reach +
         sliding.stride.at(axis);
}

}  // namespace

void check_sliding(const Sliding& sliding, std::array<std::int64_t, 2> window,
                   SourceLocation location) {
  const auto& [stride, padding, dilation] = sliding;
  check(
      std::ranges::min(window) > 0 && std::ranges::min(stride) > 0 &&
          std::ranges::min(dilation) > 0 && std::ranges::min(padding) >= 0,
      location,
      "the window {}, stride {} and dilation {} must be positive, and the padding {} not negative",
      fmt::join(window, "x"), fmt::join(stride, "x"), fmt::join(dilation, "x"),
      fmt::join(padding, ", "));
}

std::string name_of_window(std::array<std::int64_t, 2> window, const Sliding& sliding) {
  const auto part = [&](std::string_view label, auto member) {
    if (sliding.*member == Sliding{}.*member) return std::string{};
    return fmt::format("_{}{}", label, fmt::join(sliding.*member, "x"));
  };
  return fmt::format("_{}{}{}{}", fmt::join(window, "x"), part("stride", &Sliding::stride),
                     part("padding", &Sliding::padding), part("dilation", &Sliding::dilation));
}

Shape Sliding::output_shape(const Shape& picture, std::array<std::int64_t, 2> window,
                            std::int64_t channels, SourceLocation location) const {
  check_rank("a sliding window", {f32, picture}, 4, 4, location);
  check_sliding(*this, window, location);
  Shape shape{picture[0], dynamic, dynamic, channels};
  for (const int axis : {0, 1}) {
    if (picture[axis + 1] == dynamic) continue;
    shape[axis + 1] =
        std::max<std::int64_t>(picture[axis + 1] + slack(*this, window, axis), 0) / stride.at(axis);
  }
  return shape;
}

void require_sliding(KernelWriter& w, const TensorOperand& src, const TensorOperand& dst,
                     const Sliding& sliding, std::array<std::int64_t, 2> window) {
  w.require(dst.dim(0) == src.dim(0), "the batches differ");
  for (const int axis : {0, 1}) {
    w.require(dst.dim(axis + 1) == max(src.dim(axis + 1) + slack(sliding, window, axis), 0) /
                                       sliding.stride.at(axis),
              "dst needs a pixel for each place of the window");
  }
}

Tap find_tap(const Sliding& sliding, std::array<std::int64_t, 2> window, const Operand& row,
             const Operand& column, const Value& number) {
  const Value down = number / window[1];
  const Value across = number % window[1];
  const Value top = row * sliding.stride[0] - sliding.padding[0];
  const Value left = column * sliding.stride[1] - sliding.padding[1];
  return {down, across, top + down * sliding.dilation[0], left + across * sliding.dilation[1]};
}

Value sum_over_taps(KernelWriter& w, const TileInfo& sum, const Sliding& sliding,
                    std::array<std::int64_t, 2> window, const Operand& row, const Operand& column,
                    const std::function<Value(const Tap&)>& term) {
  const auto run = [&](const Operand& first, const Operand& end) {
    auto acc = w.declare_tile("acc", sum, 0);
    w.for_range(first, end, 1, [&](const Value& number) {
      acc += term(find_tap(sliding, window, row, column, number));
    });
    return acc.value();
  };
  return sum_of_steps(w, sum, window[0] * window[1], 1, run);
}

Blocks pixel_blocks(const Target& target, const TensorInfo& src) {
  if (!is_cpu(target)) {
    const auto in_one_load = static_cast<int>(16 / std::min<std::size_t>(size_of(src.type), 4));
    return {1, block_for(src.shape.back(), 4, in_one_load)};
  }
  // Many pixels share the cost of finding a tap, and their sums stay in the first-level cache.
  return {even_block_for(src.shape[2], 1, 14), even_block_for(src.shape.back(), 8, 144)};
}

}  // namespace tw::kernels
