#include "nearest/idx.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <limits>
#include <memory>
#include <system_error>
#include <utility>

#include "reject.hpp"

namespace examples {
namespace {

constexpr std::uint8_t unsigned_byte_type = 0x08;

/// zlib passes a file that is not gzipped through as it is.
class Input {
 public:
  explicit Input(std::string path) : path_{std::move(path)} {
    file_.reset(gzopen(path_.c_str(), "rb"));
    if (!file_) reject(path_, "{}", std::generic_category().message(errno));
  }

  /// Fewer than `count` bytes only at the end of the file. Memory grows with what is really there,
  /// whatever a damaged header has promised.
  std::vector<std::uint8_t> read_up_to(std::size_t count) {
    constexpr std::size_t chunk = std::size_t{1} << 20;
    std::vector<std::uint8_t> bytes;
    while (bytes.size() < count) {
      const std::size_t start = bytes.size();
      bytes.resize(std::min(count, start + chunk));
      const int got = gzread(file_.get(), &bytes[start], bytes.size() - start);
      if (got < 0) {
        if (status() == Z_ERRNO) reject(path_, "{}", std::generic_category().message(errno));
        reject(path_, "its gzip data is damaged");
      }
      bytes.resize(start + got);
      if (got == 0) break;
    }
    return bytes;
  }

  std::vector<std::uint8_t> read(std::size_t count, std::string_view what) {
    std::vector<std::uint8_t> bytes = read_up_to(count);
    if (bytes.size() < count) {
      reject(path_, "it is cut short: its {} has {} of {} bytes", what, bytes.size(), count);
    }
    return bytes;
  }

  /// Reaching the end is also what makes zlib compare its checksum.
  void expect_end() {
    if (!read_up_to(1).empty()) reject(path_, "it holds more data than its header says");
    if (status() == Z_BUF_ERROR) reject(path_, "it is cut short: its gzip checksum is missing");
  }

 private:
  int status() {
    int code = Z_OK;
    gzerror(file_.get(), &code);
    return code;
  }

  std::string path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_{nullptr, gzclose};
};

struct Idx {
  std::vector<std::int64_t> shape;
  std::vector<std::uint8_t> data;
};

Idx read_idx(const std::string& path) {
  Input input{path};
  const auto magic = input.read(4, "header");
  if (magic[0] != 0 || magic[1] != 0 || magic[3] == 0) {
    reject(path, "it is not an IDX file: it starts with {:02x}", fmt::join(magic, " "));
  }
  if (magic[2] != unsigned_byte_type) {
    reject(path, "its elements have type {:#04x}; only unsigned bytes, {:#04x}, are supported",
           magic[2], unsigned_byte_type);
  }

  Idx idx;
  std::int64_t size = 1;
  for (int axis = 0; axis < magic[3]; ++axis) {
    std::int64_t extent = 0;
    for (const std::uint8_t byte : input.read(4, "header")) extent = (extent << 8) | byte;
    if (extent == 0) reject(path, "it is empty: dimension {} has size 0", axis);
    if (size > std::numeric_limits<std::int64_t>::max() / extent) {
      reject(path, "its header is damaged: no file holds that much");
    }
    idx.shape.push_back(extent);
    size *= extent;
  }
  idx.data = input.read(size, "data");
  input.expect_end();
  return idx;
}

Images read_images(const std::string& path) {
  auto [shape, pixels] = read_idx(path);
  if (shape.size() < 2 || shape.size() > 4) {
    reject(path, "its shape is {}, but images have 2 to 4 dimensions", fmt::join(shape, "x"));
  }
  if (shape.size() == 2) shape.insert(shape.begin() + 1, 1);
  shape.resize(4, 1);
  return {shape[0], shape[1], shape[2], shape[3], std::move(pixels)};
}

std::vector<std::uint8_t> read_labels(const std::string& path) {
  Idx idx = read_idx(path);
  if (idx.shape.size() != 1) {
    reject(path, "its shape is {}, but labels have 1 dimension", fmt::join(idx.shape, "x"));
  }
  return std::move(idx.data);
}

}  // namespace

void Dataset::keep_first(std::int64_t count) {
  images.count = std::min(images.count, count);
  images.pixels.resize(images.count * images.size());
  labels.resize(images.count);
}

Dataset read_dataset(const std::string& images_path, const std::string& labels_path) {
  Dataset dataset{read_images(images_path), read_labels(labels_path)};
  if (std::ssize(dataset.labels) != dataset.images.count) {
    reject(labels_path, "it has {} labels, but {} has {} images", dataset.labels.size(),
           images_path, dataset.images.count);
  }
  return dataset;
}

}  // namespace examples
