#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

/// Reads IDX files of unsigned bytes, the format of MNIST, gzipped or plain.
/// Each error is a `std::runtime_error` that names the file.
namespace examples {

struct Images {
  std::int64_t count = 0;
  std::int64_t height = 0;
  std::int64_t width = 0;
  std::int64_t channels = 1;
  std::vector<std::uint8_t> pixels{};

  /// Bytes in one image.
  [[nodiscard]] std::int64_t size() const { return height * width * channels; }
  [[nodiscard]] std::span<const std::uint8_t> image(std::int64_t index) const {
    return std::span{pixels}.subspan(index * size(), size());
  }
};

struct Dataset {
  Images images;
  std::vector<std::uint8_t> labels;

  /// Drops all but the first `count` images, if there are more.
  void keep_first(std::int64_t count);
};

/// The images' dimensions are count, height, width and, optionally, channels; or count and width.
[[nodiscard]] Dataset read_dataset(const std::string& images_path, const std::string& labels_path);

}  // namespace examples
