#include "kernels/sliding.hpp"

#include <fmt/ranges.h>

#include <algorithm>

namespace tw::kernels {
namespace {

template <class AnySliding, std::size_t Count>
std::vector<Walk::Axis> axes_of(const AnySliding& sliding, std::array<std::int64_t, Count> window,
                                SourceLocation location) {
  const auto& [stride, padding, dilation, rounds_up] = sliding;
  check(
      std::ranges::min(window) > 0 && std::ranges::min(stride) > 0 &&
          std::ranges::min(dilation) > 0 && std::ranges::min(padding) >= 0,
      location,
      "the window {}, stride {} and dilation {} must be positive, and the padding {} not negative",
      fmt::join(window, "x"), fmt::join(stride, "x"), fmt::join(dilation, "x"),
      fmt::join(padding, ", "));
  std::vector<Walk::Axis> axes;
  axes.reserve(Count);
  for (std::size_t axis = 0; axis < Count; ++axis)
    axes.push_back({window.at(axis), stride.at(axis), padding.at(axis), padding.at(axis + Count),
                    dilation.at(axis)});
  return axes;
}

}  // namespace

Walk::Walk(const Sliding& sliding, std::array<std::int64_t, 2> window, SourceLocation location)
    : axes{axes_of(sliding, window, location)}, rounds_up{sliding.rounds_up} {}

Walk::Walk(const Sliding3d& sliding, std::array<std::int64_t, 3> window, SourceLocation location)
    : axes{axes_of(sliding, window, location)}, rounds_up{sliding.rounds_up} {}

std::int64_t Walk::count_taps() const {
  std::int64_t taps = 1;
  for (const Axis& axis : axes) taps *= axis.window;
  return taps;
}

std::string Walk::name() const {
  const auto part = [&](std::string_view label, std::int64_t usual,
                        std::initializer_list<std::int64_t Axis::*> members) {
    Shape numbers;
    for (const auto member : members) {
      for (const Axis& axis : axes) numbers.push_back(axis.*member);
    }
    return std::ranges::count(numbers, usual) == std::ssize(numbers)
               ? std::string{}
               : fmt::format("_{}{}", label, fmt::join(numbers, "x"));
  };
  return part("", 0, {&Axis::window}) + part("stride", 1, {&Axis::stride}) +
         part("padding", 0, {&Axis::before, &Axis::after}) + part("dilation", 1, {&Axis::dilation});
}

Shape Walk::output_shape(const Shape& src, std::int64_t channels, SourceLocation location) const {
  check_rank("a sliding window", {f32, src}, rank(), rank(), location);
  Shape shape{src[0]};
  for (const Axis& axis : axes) {
    const std::int64_t extent = src[shape.size()];
    shape.push_back(extent == dynamic ? dynamic : axis.count_places(extent, rounds_up));
  }
  shape.push_back(channels);
  return shape;
}

void Walk::require(KernelWriter& w, const TensorOperand& src, const TensorOperand& dst) const {
  w.require(dst.dim(0) == src.dim(0), "the batches differ");
  for (int number = 1; const Axis& axis : axes) {
    w.require(dst.dim(number) == axis.count_places(src.dim(number), rounds_up),
              "dst needs a pixel for each place of the window");
    ++number;
  }
}

std::vector<Value> Walk::tap(const Value& number) const {
  std::vector<Value> places;
  for (std::int64_t inner = count_taps(); const Axis& axis : axes) {
    inner /= axis.window;
    places.push_back(number / inner % axis.window);
  }
  return places;
}

double Walk::Axis::share_inside(std::int64_t extent, std::int64_t places, std::int64_t run) const {
  const std::int64_t runs = count_blocks(places, run);
  const auto runs_before = [&](std::int64_t position) {
    return std::min(count_blocks(at_least_zero(position), run * stride), runs);
  };
  double inside = 0;
  for (std::int64_t tap = 0; tap < window; ++tap) {
    const std::int64_t start = before - tap * dilation;
    inside +=
        static_cast<double>(runs_before(start + extent) - runs_before(start - (run - 1) * stride));
  }
  return inside / static_cast<double>(runs) / static_cast<double>(window);
}

Shape Sliding::output_shape(const Shape& picture, std::array<std::int64_t, 2> window,
                            std::int64_t channels, SourceLocation location) const {
  return Walk{*this, window, location}.output_shape(picture, channels, location);
}

Shape Sliding3d::output_shape(const Shape& volume, std::array<std::int64_t, 3> window,
                              std::int64_t channels, SourceLocation location) const {
  return Walk{*this, window, location}.output_shape(volume, channels, location);
}

Tap find_tap(const Sliding& sliding, std::array<std::int64_t, 2> window, const Operand& row,
             const Operand& column, const Value& number, std::int64_t run) {
  const Value down = number / count_blocks(window[1], run);
  const Value across = number % count_blocks(window[1], run) * run;
  const Value top = row * sliding.stride[0] - sliding.padding[0];
  const Value left = column * sliding.stride[1] - sliding.padding[1];
  return {down, across, top + down * sliding.dilation[0], left + across * sliding.dilation[1]};
}

Blocks window_blocks(const Target& target, const WindowWork& work) {
  const std::int64_t width = work.dst.end()[-2];
  const std::int64_t channels = work.dst.back();
  std::vector<int> pixels{1};
  std::vector<int> runs;
  if (is_cpu(target)) {
    pixels.clear();
    for (const int most : {8, 14, 6, 4, 2}) pixels.push_back(even_block_for(width, 1, most));
    const int unit = block_for(channels, texel, std::max(count_lanes(target, work.type), texel));
    // A pool pays for its padding, and its sums stay in the first-level cache.
    for (const int most : {work.has_weights ? 256 : 128, 64})
      runs.push_back(even_block_for(channels, unit, most));
  } else {
    if (has_many_registers(target)) pixels = {4, 2, 1};
    if (has_many_registers(target) && work.has_weights) pixels.push_back(8);
    const auto in_one_load = static_cast<int>(16 / std::min<std::size_t>(size_of(work.type), 4));
    // A work-item takes whole groups.
    const auto least = static_cast<int>(work.inputs_per_group > 1 ? work.outputs_per_group : 1);
    const int shortest = block_for(least, texel, 8);
    runs = {std::max(block_for(channels, texel, in_one_load), shortest), shortest};
  }
  Cheapest<Blocks> best;
  for (const int m : pixels) {
    for (const int n : runs) best.consider({m, n}, window_cycles(target, work, {m, n}));
  }
  return best.choice;
}

}  // namespace tw::kernels
