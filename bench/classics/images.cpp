// Each filter is a formula of the pixels around one, which serves the kernel and its reference.

#include <algorithm>
#include <array>
#include <cmath>

#include "classics/classic.hpp"

namespace bench::classics {
namespace {

using std::abs;

// Those of the standard library would be ambiguous for tiles.
double min(double a, double b) { return std::min(a, b); }
double max(double a, double b) { return std::max(a, b); }

constexpr std::array binomial{1, 4, 6, 4, 1};

/// The sum of 5 x 5 pixels, with weights that add up to 256.
auto blurred(const auto& at) {
  const auto of_five = [](const auto& term) {
    return term(-2) + term(2) + (term(-1) + term(1)) * binomial[1] + term(0) * binomial[2];
  };
  return of_five([&](int dy) { return of_five([&](int dx) { return at(dy, dx); }); });
}

auto slope_across(const auto& at, int y, int x) {
  return at(y - 1, x + 1) - at(y - 1, x - 1) + (at(y, x + 1) - at(y, x - 1)) * 2 +
         at(y + 1, x + 1) - at(y + 1, x - 1);
}

auto slope_down(const auto& at, int y, int x) {
  return slope_across([&](int row, int column) { return at(column, row); }, x, y);
}

auto sobel(const auto& at) { return abs(slope_across(at, 0, 0)) + abs(slope_down(at, 0, 0)); }

auto median(const auto& at) {
  const auto middle = [](const auto& a, const auto& b, const auto& c) {
    return max(min(a, b), min(max(a, b), c));
  };
  const auto low = [&](int y) { return min(min(at(y, -1), at(y, 0)), at(y, 1)); };
  const auto high = [&](int y) { return max(max(at(y, -1), at(y, 0)), at(y, 1)); };
  const auto between = [&](int y) { return middle(at(y, -1), at(y, 0), at(y, 1)); };
  return middle(max(max(low(-1), low(0)), low(1)), middle(between(-1), between(0), between(1)),
                min(min(high(-1), high(0)), high(1)));
}

auto harris(const auto& at) {
  const auto window = [](const auto& term) {
    const auto row = [&](int y) { return term(y, -1) + term(y, 0) + term(y, 1); };
    return row(-1) + row(0) + row(1);
  };
  const auto xx =
      window([&](int y, int x) { return slope_across(at, y, x) * slope_across(at, y, x); });
  const auto yy = window([&](int y, int x) { return slope_down(at, y, x) * slope_down(at, y, x); });
  const auto xy =
      window([&](int y, int x) { return slope_across(at, y, x) * slope_down(at, y, x); });
  return xx * yy - xy * xy - (xx + yy) * (xx + yy) * 0.04;
}

using Pixels = std::function<tw::Value(int dy, int dx)>;
using HostPixels = std::function<double(int dy, int dx)>;

struct Filter {
  tw::DataType type;
  tw::DataType wide;  ///< In which it computes.
  std::function<tw::Value(const Pixels&)> formula;
  std::function<double(const HostPixels&)> reference;
};

tw::Kernel write_filter(const Filter& filter, Blocks blocks) {
  tw::KernelWriter w{"filter"};
  auto src = w.declare_tensor_argument("src", {filter.type, {tw::dynamic, tw::dynamic}});
  auto dst = w.declare_tensor_argument("dst", {filter.type, {tw::dynamic, tw::dynamic}});
  const tw::Shape tile{blocks.m, blocks.n};
  const tw::Coords at = w.cover(dst, tile);
  const auto pixels = w.load(src, {at[0] - 2, at[1] - 2}, {blocks.m + 4, blocks.n + 4},
                             tw::Sampler{}.border(tw::Border::clamp));
  const auto around = cast(pixels, filter.wide);
  const auto result =
      filter.formula([&](int dy, int dx) { return around.view({2 + dy, 2 + dx}, tile); });
  w.store(dst, filter.type == tw::u8 ? saturating_cast(result, tw::u8) : result, at);
  return w.emit_kernel();
}

Classic filter_classic(std::string name, const Filter& filter) {
  const auto pose = [=](Operands& in, const tw::Shape& shape) {
    in.add_random(filter.type, shape);
    const auto expected = [=, &in](Index position) {
      return filter.reference([&](int dy, int dx) {
        return in.at(0, std::clamp<Index>(position / shape[1] + dy, 0, shape[0] - 1) * shape[1] +
                            std::clamp<Index>(position % shape[1] + dx, 0, shape[1] - 1));
      });
    };
    return Problem{{filter.type, shape},
                   launching(in, std::bind_front(write_filter, filter)),
                   expected,
                   filter.type == tw::u8 ? 0 : 1e-5,
                   picture_blocks(in)};
  };
  return {std::move(name), "HEIGHT,WIDTH", {8640, 7680}, {4320, 3840}, pose, {"halide"}};
}

/// From red, green and blue to Y, Cb and Cr, in 256ths. The last column is the offset.
constexpr std::array<std::array<int, 4>, 3> to_ycbcr{
    {{77, 150, 29, 128}, {-43, -85, 128, 32895}, {128, -107, -21, 32895}}};

tw::Kernel write_colours(Blocks blocks) {
  tw::KernelWriter w{"colours"};
  auto src = w.declare_tensor_argument("src", {tw::u8, {tw::dynamic, tw::dynamic, 3}});
  auto dst = w.declare_tensor_argument("dst", {tw::u8, {tw::dynamic, tw::dynamic, 3}});
  const auto at = w.cover(dst, {blocks.m, blocks.n, 3});
  const auto rgb =
      split(cast(w.load(src, {at[0], at[1], 0}, {blocks.m, blocks.n, 3}), tw::i32), 2, 3);
  std::vector<tw::Operand> channels;
  channels.reserve(3);
  for (const auto& [r, g, b, offset] : to_ycbcr)
    channels.emplace_back((rgb[0] * r + rgb[1] * g + rgb[2] * b + offset) >> 8);
  w.store(dst, cast(join(channels, 2), tw::u8), {at[0], at[1], 0});
  return w.emit_kernel();
}

Problem colours(Operands& in, const tw::Shape& shape) {
  in.add_random(tw::u8, {shape[0], shape[1], 3});
  const auto expected = [&in](Index position) {
    const auto& [r, g, b, offset] = to_ycbcr.at(position % 3);
    const Index pixel = position - position % 3;
    return std::floor(
        (in.at(0, pixel) * r + in.at(0, pixel + 1) * g + in.at(0, pixel + 2) * b + offset) / 256);
  };
  return {{tw::u8, in.tensors[0].shape()},
          launching(in, write_colours),
          expected,
          0,
          {{1, 4, 1}, {1, 16, 1}, {1, 64, 1}}};
}

}  // namespace

std::vector<Classic> image_classics() {
  const auto blur_f32 = [](const auto& at) { return blurred(at) * (1.0 / 256); };
  const auto any_median = [](const auto& at) { return median(at); };
  const auto any_harris = [](const auto& at) { return harris(at); };
  return {
      filter_classic("blur_u8",
                     {tw::u8, tw::u16, [](const Pixels& at) { return (blurred(at) + 128) >> 8; },
                      [](const HostPixels& at) { return std::floor((blurred(at) + 128) / 256); }}),
      filter_classic("blur_f32", {tw::f32, tw::f32, blur_f32, blur_f32}),
      filter_classic("sobel", {tw::u8, tw::i16, sobel<Pixels>,
                               [](const HostPixels& at) { return min(sobel(at), 255.0); }}),
      filter_classic("median", {tw::u8, tw::u8, any_median, any_median}),
      filter_classic("harris", {tw::f32, tw::f32, any_harris, any_harris}),
      {"colours", "HEIGHT,WIDTH", {8640, 7680}, {4320, 3840}, colours, {"halide"}},
  };
}

}  // namespace bench::classics
