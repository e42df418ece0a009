#pragma once

#include "kernels/recipes.hpp"
#include "tilewright/kernels/convolution.hpp"

namespace tw::kernels {

void check_sliding(const Sliding& sliding, std::array<std::int64_t, 2> window,
                   SourceLocation location);

/// For a recipe's name: "_3x3_stride2x2_padding1x1x1x1". It leaves out what has its default.
[[nodiscard]] std::string name_of_window(std::array<std::int64_t, 2> window,
                                         const Sliding& sliding);

/// That dst has the batch of src, and a pixel for each place of the window.
void require_sliding(KernelWriter& w, const TensorOperand& src, const TensorOperand& dst,
                     const Sliding& sliding, std::array<std::int64_t, 2> window);

/// One element of a window: its place in that, and in src.
struct Tap {
  Value down;
  Value across;
  Value y;
  Value x;
};

/// Of the window of dst's pixel `row`, `column`. Taps are numbered row by row.
[[nodiscard]] Tap find_tap(const Sliding& sliding, std::array<std::int64_t, 2> window,
                           const Operand& row, const Operand& column, const Value& number);
[[nodiscard]] Value sum_over_taps(KernelWriter& w, const TileInfo& sum, const Sliding& sliding,
                                  std::array<std::int64_t, 2> window, const Operand& row,
                                  const Operand& column,
                                  const std::function<Value(const Tap&)>& term);

/// For kernels in which a work-item takes `m` pixels of a row, and `n` of their channels.
[[nodiscard]] Blocks pixel_blocks(const Target& target, const TensorInfo& src);

}  // namespace tw::kernels
