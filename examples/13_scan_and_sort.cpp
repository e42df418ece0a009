// Lesson 13: a scan and a sort with your own operators, over the whole device.
//
// Columns of random heights are lit from the left. What is lower than something before it lies in
// shadow, so the light is a scan for the highest column so far. A sort by a key of our own then
// stacks the columns into a mountain.
//
// It writes skyline.png.

#include <stb_image_write.h>

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <tilewright/kernels.hpp>
#include <tilewright/tilewright.hpp>

#include "lesson.hpp"

namespace {

constexpr int width = 900;
constexpr int height = 200;

/// Even heights rise, and then odd ones fall. This serves for tiles, and for the host's integers.
auto place_in_mountain(const auto& level) { return level + (level & 1) * 2 * (height - level); }

/// Draws the columns in white, and their shadows in grey, under what `picture` has.
void draw(std::vector<std::uint8_t>& picture, const std::vector<int>& columns,
          const std::vector<int>& shadows) {
  for (int level = height; level > 0; --level) {
    for (int x = 0; x < width; ++x)
      picture.push_back(level <= columns[x] ? 255 : 90 * static_cast<int>(level <= shadows[x]));
  }
}

}  // namespace

int main() try {
  std::vector<int> columns;
  for (const float noise : lesson::random_values(width))
    columns.push_back(
        static_cast<int>(noise * noise * (20 + static_cast<float>(columns.size()) / 5)));

  const tw::Device device = tw::Device::best();
  const tw::Tensor src = device.upload(columns, {width});
  const tw::Tensor shadows = device.allocate(tw::i32, {width});
  const tw::Tensor mountain = device.allocate(tw::i32, {width});

  // Any associative operator will do. Its identity is what changes nothing.
  const tw::kernels::Monoid higher{
      [](const tw::Value& a, const tw::Value& b) { return select(b > a, b, a); }, 0};
  tw::kernels::scan_lines(device, higher)(src, shadows);

  // A radix sort compares nothing, so it takes a function that gives each element its key.
  tw::kernels::sort_lines(device, {.key_of = place_in_mountain<tw::Value>})(src, mountain);

  std::vector<std::uint8_t> picture;
  draw(picture, columns, shadows.download<int>());
  draw(picture, mountain.download<int>(), mountain.download<int>());
  if (stbi_write_png("skyline.png", width, 2 * height, 1, picture.data(), 0) == 0)
    throw std::runtime_error{"cannot write skyline.png"};

  std::vector<int> expected(width);
  std::partial_sum(columns.begin(), columns.end(), expected.begin(), std::ranges::max);
  lesson::check("the shadows of skyline.png", shadows.download<int>(), expected);
  std::ranges::sort(columns, {}, place_in_mountain<int>);
  lesson::check("its mountain", mountain.download<int>(), columns);
} catch (const std::exception& error) {
  return lesson::report(error);
}
