// Lesson 2: constant tiles, and a filter that finds the edges in a picture.
//
// Sobel's filter weighs the 3 x 3 pixels around each pixel with a table of numbers. Here both the
// pixels and the table are tiles, so the filter is a product and a sum, with no loop or index.
//
// usage: 02_image_filter [JPEG or PNG]     It writes edges.png.

#include <stb_image.h>
#include <stb_image_write.h>

#include <algorithm>
#include <cstdint>
#include <tilewright/tilewright.hpp>

#include "lesson.hpp"

namespace {

tw::Kernel sobel() {
  tw::KernelWriter w{"sobel"};
  auto picture = w.declare_tensor_argument("picture", {tw::u8, {tw::dynamic, tw::dynamic}});
  auto edges = w.declare_tensor_argument("edges", {tw::u8, {tw::dynamic, tw::dynamic}});

  // A constant tile is part of the kernel's text. It is no argument, and nothing is uploaded.
  auto weights = w.declare_constant_tile<float>({{-1, 0, 1},  //
                                                 {-2, 0, 2},
                                                 {-1, 0, 1}});

  // A load may have any place and shape. Around the picture, this one repeats the nearest pixel.
  auto [y, x] = w.cover(edges, {1, 1});
  auto pixels = w.load(picture, {y - 1, x - 1}, {3, 3}, tw::Sampler{}.border(tw::Border::clamp));

  // Types never change by themselves, hence the casts. A C++ function serves as a macro.
  const auto slope = [around = cast(pixels, tw::f32)](const tw::Value& table) {
    return reduce_sum(reduce_sum(around * table, 1), 0);
  };
  auto across = slope(weights);
  auto down = slope(transpose(weights));
  w.store(edges, saturating_cast(sqrt(across * across + down * down), tw::u8), {y, x});
  return w.emit_kernel();
}

struct Picture {
  int height = 0;
  int width = 0;
  std::vector<std::uint8_t> pixels{};
};

/// In shades of grey.
Picture read(const std::string& path) {
  Picture picture;
  std::uint8_t* pixels = stbi_load(path.c_str(), &picture.width, &picture.height, nullptr, 1);
  if (pixels == nullptr) throw std::runtime_error{path + ": " + stbi_failure_reason()};
  picture.pixels.assign(pixels, pixels + picture.height * picture.width);
  stbi_image_free(pixels);
  return picture;
}

/// Rings over a chessboard.
Picture draw(int height, int width) {
  Picture picture{height, width};
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      const int ring = static_cast<int>(std::hypot(y - height / 2, x - width / 2)) / 24;
      picture.pixels.push_back(ring % 2 * 160 + (y / 40 + x / 40) % 2 * 30);
    }
  }
  return picture;
}

std::vector<std::uint8_t> sobel_on_host(const Picture& picture) {
  std::vector<std::uint8_t> edges;
  for (int y = 0; y < picture.height; ++y) {
    for (int x = 0; x < picture.width; ++x) {
      const auto at = [&](int dy, int dx) {
        return picture.pixels[std::clamp(y + dy, 0, picture.height - 1) * picture.width +
                              std::clamp(x + dx, 0, picture.width - 1)];
      };
      const int across = at(-1, 1) - at(-1, -1) + 2 * (at(0, 1) - at(0, -1)) + at(1, 1) - at(1, -1);
      const int down = at(1, -1) - at(-1, -1) + 2 * (at(1, 0) - at(-1, 0)) + at(1, 1) - at(-1, 1);
      edges.push_back(static_cast<std::uint8_t>(std::min(std::hypot(across, down), 255.0)));
    }
  }
  return edges;
}

}  // namespace

int main(int argc, char** argv) try {
  const Picture picture = argc > 1 ? read(argv[1]) : draw(240, 320);

  const tw::Device device = tw::Device::best();
  const tw::Shape shape{picture.height, picture.width};
  const tw::Tensor edges = device.allocate(tw::u8, shape);
  device.compile(sobel())(device.upload(picture.pixels, shape), edges);

  const std::vector<std::uint8_t> pixels = edges.download<std::uint8_t>();
  if (stbi_write_png("edges.png", picture.width, picture.height, 1, pixels.data(), 0) == 0)
    throw std::runtime_error{"cannot write edges.png"};

  // A device's square root may be a little low, and then a pixel is one shade darker.
  lesson::check("edges.png", read("edges.png").pixels, sobel_on_host(picture), 1);
} catch (const std::exception& error) {
  return lesson::report(error);
}
