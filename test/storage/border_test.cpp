// Borders and filters mean the same on every storage.

#include <algorithm>
#include <cmath>

#include "storage/formats.hpp"

namespace tw::test {
namespace {

/// For each row of `starts`, the 8 channels from there under three borders. The first load starts
/// at a multiple of 4, and so moves whole texels.
Kernel probe() {
  KernelWriter w{"probe"};
  const auto src = w.declare_tensor_argument("src", any_size(i32, 5));
  const auto starts = w.declare_tensor_argument("starts", {i32, {dynamic, 5}});
  const auto out = w.declare_tensor_argument("out", {i32, {dynamic, 3, 8}});
  const Value row = w.cover(starts, {1, 5})[0];
  Coords at;
  for (int axis = 0; axis < 5; ++axis)
    at.emplace_back(max(w.load(starts, {row, axis}), -(1 << 30)));
  Coords texel = at;
  texel.back() = cast(cast(at.back(), i16), index) * 4;
  w.store(out, w.load(src, texel, {8}), {row, 0, 0});
  w.store(out, w.load(src, texel, {8}, Sampler{}.fill(-7)), {row, 1, 0});
  w.store(out, w.load(src, at, {8}, Sampler{}.border(Border::clamp)), {row, 2, 0});
  return w.emit_kernel();
}

void check_borders(TensorFormat format, const Shape& shape) {
  const std::vector<int> values = jumble(shape, 1000);
  const auto element = [&](Shape at, std::optional<int> fill) {
    std::int64_t number = 0;
    for (std::size_t axis = 0; axis < 5; ++axis) {
      if (shape[axis] == 0 || (fill && (at[axis] < 0 || at[axis] >= shape[axis])))
        return fill.value_or(0);
      number = number * shape[axis] + std::clamp<std::int64_t>(at[axis], 0, shape[axis] - 1);
    }
    return values[number];
  };
  std::vector<int> starts;
  std::vector<int> expected;
  for (std::size_t axis = 0; axis < 5; ++axis) {
    // The last two would wrap around into the texture, once scaled by the digits inside them.
    for (const int position :
         {-2, -1, 0, 1, 2, 3, 4, axis < 4 ? 1 << 30 : 9, axis < 4 ? -(1 << 30) : -9}) {
      Shape at{1, 1, 1, 1, 0};
      at[axis] = position;
      starts.insert(starts.end(), at.begin(), at.end());
      for (const std::optional<int> fill :
           {std::optional{0}, std::optional{-7}, std::optional<int>{}}) {
        for (int lane = 0; lane < 8; ++lane) {
          expected.push_back(
              element({at[0], at[1], at[2], at[3], at[4] * (fill ? 4 : 1) + lane}, fill));
        }
      }
    }
  }
  INFO(to_string(format), " of shape ", to_string(shape));
  const Array out{i32, {std::ssize(starts) / 5, 3, 8}};
  run(probe(),
      {Array{i32, shape, values}.in(format), Array{i32, {std::ssize(starts) / 5, 5}, starts}, out},
      [&] { check_values(out, expected); });
}

TEST_CASE("a texture's borders are a buffer's, on every axis") {
  check_borders(Storage::texture_2d, {2, 3, 3, 2, 13});
  check_borders(Storage::texture_2d, {2, 0, 3, 2, 13});
}

TEST_CASE("borders are the same in every format" * doctest::test_suite("exhaustive")) {
  for (const TensorFormat format : all_formats()) {
    for (const Shape& shape : {Shape{2, 3, 3, 2, 13}, Shape{2, 3, 3, 2, 3}, Shape{2, 3, 3, 2, 1},
                               Shape{2, 3, 0, 2, 2}}) {
      if (holds(format, shape.back())) check_borders(format, shape);
    }
  }
}

TEST_CASE("the texture unit's border stands in only for a fill value of zero") {
  const auto is_bordered = [](const Sampler& sampler, Storage storage, const Target& target = {}) {
    KernelWriter w{"read"};
    const auto src = w.declare_tensor_argument("src", {f32, {dynamic, dynamic, 4}, storage});
    const auto dst = w.declare_tensor_argument("dst", any_size(f32, 3));
    const auto [y, x, c] = w.cover(dst, {1, 1, 4});
    w.store(dst, w.load(src, {y - 1, x - 1, 0}, {4}, sampler), {y, x, c});
    return lower(w.emit_kernel(), target).dump().find("bordered") != std::string::npos;
  };
  CHECK(is_bordered({}, Storage::texture_2d));
  CHECK_FALSE(is_bordered(Sampler{}.fill(-0.0F), Storage::texture_2d));
  CHECK_FALSE(is_bordered(Sampler{}.border(Border::clamp), Storage::texture_2d));
  CHECK_FALSE(is_bordered({}, Storage::image_buffer));
  CHECK_FALSE(is_bordered({}, Storage::texture_2d, {.images = {.zero_border = false}}));
}

TEST_CASE("nearest and bilinear reads clamp to the edges, in a buffer and in a texture") {
  KernelWriter w{"resample"};
  const auto picture = w.declare_tensor_argument("picture", any_size(u8, 3));
  const auto points = w.declare_tensor_argument("points", {f32, {dynamic, 2}});
  const auto out = w.declare_tensor_argument("out", {f32, {dynamic, 3, 4}});
  const Value row = w.cover(points, {1, 2})[0];
  const Coords at{w.load(points, {row, 0}), w.load(points, {row, 1}), 0};
  w.store(out, cast(w.load_filtered(Filter::nearest, picture, at, {4}), f32), {row, 0, 0});
  w.store(out, w.load_filtered(Filter::linear, picture, at, {4}), {row, 1, 0});
  w.store(out, w.load_filtered(Filter::linear, picture, at, {4}, {}), {row, 2, 0});
  const Kernel kernel = w.emit_kernel();

  const Shape shape{3, 5, 4};
  const std::vector<int> pixels = jumble(shape, 255);
  const std::vector<float> where{0,     0, 1.5F, 2.25F, 0.75F,  3.875F,
                                 -0.5F, 1, 2.5F, 4.5F,  -1e20F, 1e20F};
  std::vector<double> expected;
  for (std::size_t point = 0; point < where.size(); point += 2) {
    const double y = std::clamp<double>(where[point], -9, 9);
    const double x = std::clamp<double>(where[point + 1], -9, 9);
    const auto pixel = [&](double down, double across, int c) {
      return pixels[static_cast<int>(std::clamp(down, 0., 2.) * 5 + std::clamp(across, 0., 4.)) *
                        4 +
                    c];
    };
    for (int c = 0; c < 4; ++c)
      expected.push_back(pixel(std::floor(y + 0.5), std::floor(x + 0.5), c));
    for (const bool clamps : {true, false}) {
      for (int c = 0; c < 4; ++c) {
        double sum = 0;
        for (const double down : {std::floor(y), std::floor(y) + 1}) {
          for (const double across : {std::floor(x), std::floor(x) + 1}) {
            if (!clamps && (down < 0 || down > 2 || across < 0 || across > 4)) continue;
            sum += pixel(down, across, c) * (1 - std::abs(y - down)) * (1 - std::abs(x - across));
          }
        }
        expected.push_back(sum);
      }
    }
  }
  const Array result{f32, {6, 3, 4}};
  for (const TensorFormat format : {TensorFormat{}, TensorFormat{Storage::single_texture_2d}}) {
    run(kernel, {Array{u8, shape, pixels}.in(format), Array{f32, {6, 2}, where}, result},
        [&] { check_values(result, expected, {1e-6}); });
  }
}

TEST_CASE("a nearest read takes the closest element, however narrowly") {
  KernelWriter w{"closest"};
  const auto line = w.declare_tensor_argument("line", any_size(i32, 1));
  const auto points = w.declare_tensor_argument("points", any_size(f32, 1));
  const auto out = w.declare_tensor_argument("out", any_size(i32, 1));
  const auto [i] = w.cover(out, {1});
  w.store(out, w.load_filtered(Filter::nearest, line, {w.load(points, {i})}, {}, {}), {i});

  const std::vector<float> where{0.9F,    0.5F,  std::nextafter(0.5F, 0.0F),   1.5F,
                                 -1e-10F, -0.5F, std::nextafter(-0.5F, -1.0F), 2.4F,
                                 2.5F};
  const Array result{i32, {9}};
  run(w.emit_kernel(), {Array{i32, {3}, {10, 11, 12}}, Array{f32, {9}, where}, result},
      [&] { check_values(result, {11, 11, 10, 12, 10, 10, 0, 12, 0}); });
}

}  // namespace
}  // namespace tw::test
