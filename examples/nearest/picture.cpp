#include "nearest/picture.hpp"

#include <stb_image_write.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <stdexcept>
#include <system_error>

namespace examples {
namespace {

using Colour = std::array<std::uint8_t, 3>;

constexpr Colour white{255, 255, 255};
constexpr Colour green{0, 158, 115};
constexpr Colour red{230, 50, 20};

constexpr int most_pairs = 40;
constexpr int pairs_per_row = 5;
constexpr int longest_side = 84;  // Of an image in the picture, whatever its own size.
constexpr int frame = 4;
constexpr int gap = 10;

struct Rectangle {
  int x;
  int y;
  int width;
  int height;
};

class Canvas {
 public:
  Canvas(int width, int height) : width_{width}, height_{height}, pixels_(width * height, white) {}

  void fill(Rectangle area, Colour colour) {
    for (int y = 0; y < area.height; ++y) std::fill_n(&at(area.x, area.y + y), area.width, colour);
  }

  /// Stretches one image over `area`. Three channels or more are a colour; fewer, a grey.
  void draw(Rectangle area, const Images& images, std::int64_t index) {
    for (int y = 0; y < area.height; ++y) {
      for (int x = 0; x < area.width; ++x) {
        const std::int64_t row = y * images.height / area.height;
        const std::int64_t column = x * images.width / area.width;
        const auto p = images.image(index).subspan((row * images.width + column) * images.channels);
        at(area.x + x, area.y + y) =
            images.channels >= 3 ? Colour{p[0], p[1], p[2]} : Colour{p[0], p[0], p[0]};
      }
    }
  }

  void save(const std::string& path) const {
    // stb's own file output does not notice a full disk.
    std::ofstream file{path, std::ios::binary};
    const auto append = [](void* stream, void* bytes, int count) {
      static_cast<std::ofstream*>(stream)->write(static_cast<const char*>(bytes), count);
    };
    if (!file ||
        stbi_write_png_to_func(append, &file, width_, height_, 3, pixels_.data(), 0) == 0 ||
        !file.flush()) {
      throw std::runtime_error{path + ": " + std::generic_category().message(errno)};
    }
  }

 private:
  Colour& at(int x, int y) { return pixels_[y * width_ + x]; }

  int width_;
  int height_;
  std::vector<Colour> pixels_;
};

}  // namespace

void write_picture(const std::string& path, const Dataset& queries, const Dataset& train,
                   const std::vector<std::int32_t>& nearest) {
  const Images& images = queries.images;
  const auto scaled = [&](std::int64_t side) {
    return std::max(static_cast<int>(side * longest_side / std::max(images.width, images.height)),
                    1);
  };
  const int width = scaled(images.width);
  const int height = scaled(images.height);
  const int pair_width = 2 * width + 3 * frame;
  const int pair_height = height + 2 * frame;
  const auto pairs = static_cast<int>(std::min<std::int64_t>(images.count, most_pairs));
  const int rows = (pairs + pairs_per_row - 1) / pairs_per_row;

  Canvas canvas{gap + std::min(pairs, pairs_per_row) * (pair_width + gap),
                gap + rows * (pair_height + gap)};
  for (int query = 0; query < pairs; ++query) {
    const int x = gap + query % pairs_per_row * (pair_width + gap);
    const int y = gap + query / pairs_per_row * (pair_height + gap);
    const bool agree = queries.labels[query] == train.labels.at(nearest[query]);
    canvas.fill({x, y, pair_width, pair_height}, agree ? green : red);
    canvas.draw({x + frame, y + frame, width, height}, images, query);
    canvas.draw({x + 2 * frame + width, y + frame, width, height}, train.images, nearest[query]);
  }
  canvas.save(path);
}

}  // namespace examples
