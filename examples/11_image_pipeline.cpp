// Lesson 11: a pipeline of filters, which turns a photo into a cartoon.
//
// It smooths the colours, rounds them to a few levels, and draws the edges in black. The stages
// are C++ functions from tiles to tiles, so they make one kernel, and nothing between them reaches
// memory. Each filter needs a margin around its result, so the load takes the sum of the margins.
//
// usage: 11_image_pipeline [JPEG or PNG]     It writes cartoon.png.

#include <stb_image.h>
#include <stb_image_write.h>

#include <cstdint>
#include <tilewright/tilewright.hpp>

#include "lesson.hpp"

namespace {

constexpr int strong_edge = 36;

/// `tile` without its margin of one pixel, as the neighbours at (dy, dx) see it.
tw::Value beside(const tw::Value& tile, int dy, int dx) {
  tw::Shape inner = tile.shape();
  inner[0] -= 2;
  inner[1] -= 2;
  return tile.view({1 + dy, 1 + dx, 0}, inner);
}

tw::Value smoothed(const tw::Value& tile) {
  const auto row = [&](int dy) {
    return beside(tile, dy, -1) + 2 * beside(tile, dy, 0) + beside(tile, dy, 1);
  };
  return (row(-1) + 2 * row(0) + row(1)) >> 4;
}

/// The steepest slope of the three colours.
tw::Value slope(const tw::Value& tile) {
  return reduce_max(
      abs(beside(tile, 0, 1) - beside(tile, 0, -1)) + abs(beside(tile, 1, 0) - beside(tile, -1, 0)),
      2);
}

tw::Kernel cartoon() {
  tw::KernelWriter w{"cartoon"};
  auto photo = w.declare_tensor_argument("photo", {tw::u8, {tw::dynamic, tw::dynamic, 3}});
  auto out = w.declare_tensor_argument("out", {tw::u8, {tw::dynamic, tw::dynamic, 3}});
  auto [y, x, colour] = w.cover(out, {8, 32, 3}, tw::Scope::group);

  // A mirrored border has no edge of its own. Only the tiles that touch it pay for it.
  auto pixels =
      w.load(photo, {y - 2, x - 2, colour}, {12, 36, 3}, tw::Sampler{}.border(tw::Border::mirror));
  auto smooth = smoothed(cast(pixels, tw::i16));
  auto flat = (beside(smooth, 0, 0) & 0xe0) + 16;
  w.store(out, cast(select(slope(smooth) > strong_edge, 0, flat), tw::u8), {y, x, colour});
  return w.emit_kernel();
}

struct Photo {
  int height = 0;
  int width = 0;
  std::vector<std::uint8_t> pixels{};
};

Photo read(const std::string& path) {
  Photo photo;
  std::uint8_t* pixels = stbi_load(path.c_str(), &photo.width, &photo.height, nullptr, 3);
  if (pixels == nullptr) throw std::runtime_error{path + ": " + stbi_failure_reason()};
  photo.pixels.assign(pixels, pixels + std::ptrdiff_t{3} * photo.height * photo.width);
  stbi_image_free(pixels);
  return photo;
}

/// A sun in a sky that fades.
Photo draw(int height, int width) {
  Photo photo{height, width};
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      const bool is_sun = std::hypot(y - 90, x - 200) < 50;
      for (const int level :
           {is_sun ? 255 : y * 3 / 4, is_sun ? 210 : 90 + x / 4, is_sun ? 40 : 250 - y / 3})
        photo.pixels.push_back(level);
    }
  }
  return photo;
}

std::vector<std::uint8_t> cartoon_on_host(const Photo& photo) {
  const auto mirrored = [](int i, int length) {
    while (length > 1 && (i < 0 || i >= length)) i = i < 0 ? -i : 2 * length - 2 - i;
    return length > 1 ? i : 0;
  };
  const auto smooth = [&](int y, int x, int c) {
    int sum = 0;
    for (const int dy : {-1, 0, 0, 1}) {
      for (const int dx : {-1, 0, 0, 1})
        sum += photo.pixels[(mirrored(y + dy, photo.height) * photo.width +
                             mirrored(x + dx, photo.width)) *
                                3 +
                            c];
    }
    return sum / 16;
  };
  std::vector<std::uint8_t> out;
  for (int y = 0; y < photo.height; ++y) {
    for (int x = 0; x < photo.width; ++x) {
      bool is_edge = false;
      for (int c = 0; c < 3; ++c)
        is_edge |= std::abs(smooth(y, x + 1, c) - smooth(y, x - 1, c)) +
                       std::abs(smooth(y + 1, x, c) - smooth(y - 1, x, c)) >
                   strong_edge;
      for (int c = 0; c < 3; ++c) out.push_back(is_edge ? 0 : smooth(y, x, c) / 32 * 32 + 16);
    }
  }
  return out;
}

}  // namespace

int main(int argc, char** argv) try {
  const Photo photo = argc > 1 ? read(argv[1]) : draw(240, 320);

  const tw::Device device = tw::Device::best();
  const tw::Shape shape{photo.height, photo.width, 3};
  const tw::Tensor out = device.allocate(tw::u8, shape);
  device.compile(cartoon())(device.upload(photo.pixels, shape), out);

  const std::vector<std::uint8_t> pixels = out.download<std::uint8_t>();
  if (stbi_write_png("cartoon.png", photo.width, photo.height, 3, pixels.data(), 0) == 0)
    throw std::runtime_error{"cannot write cartoon.png"};
  lesson::check("cartoon.png", pixels, cartoon_on_host(photo));
} catch (const std::exception& error) {
  return lesson::report(error);
}
