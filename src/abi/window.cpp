#include "abi/window.hpp"

#include <algorithm>

#include "support/windows.hpp"

namespace tw::abi {

std::vector<int> find_clipped_axes(const Signature& signature, const Window& window,
                                   std::span<const LaunchArgument> arguments,
                                   SourceLocation location) {
  const Shape& shape =
      std::get<TensorArgument>(arguments[cover_for_window(signature, location).argument]).shape;
  check_fits(window, shape, location);
  const Shape selected = window.shape();
  std::vector<int> axes;
  for (int axis = 0; axis < rank_of(shape); ++axis) {
    if (selected[axis] != shape[axis]) axes.push_back(axis);
  }
  return axes;
}

std::vector<Scalar> window_arguments(const Window& window, std::span<const int> clipped_axes) {
  std::vector<Scalar> arguments;
  for (const int axis : clipped_axes) {
    const auto [start, end, step] = window.dimensions()[axis];
    // A huge step selects no more than this one, and would need a 64-bit index.
    arguments.insert(arguments.end(),
                     {start, end, std::min(step, std::max<std::int64_t>(end - start, 1))});
  }
  return arguments;
}

}  // namespace tw::abi
