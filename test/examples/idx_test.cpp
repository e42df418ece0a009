#include "nearest/idx.hpp"

#include <doctest/doctest.h>
#include <zlib.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <numeric>
#include <random>
#include <stdexcept>

namespace examples {
namespace {

using Bytes = std::vector<std::uint8_t>;

Bytes counting(std::size_t count) {
  Bytes bytes(count);
  std::iota(bytes.begin(), bytes.end(), 0);
  return bytes;
}

Bytes idx(const std::vector<std::uint32_t>& shape, const Bytes& data) {
  Bytes bytes{0, 0, 8, static_cast<std::uint8_t>(shape.size())};
  for (const std::uint32_t extent : shape) {
    for (const int shift : {24, 16, 8, 0}) bytes.push_back(extent >> shift);
  }
  bytes.insert(bytes.end(), data.begin(), data.end());
  return bytes;
}

/// A scratch folder that starts with two good files.
struct Files {
  Files() {
    std::filesystem::create_directory(folder);
    write(images, good_images);
    write(labels, idx({2}, {7, 9}));
  }
  ~Files() {
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
  }

  static void write(const std::string& path, const Bytes& bytes) {
    std::ofstream file{path, std::ios::binary};
    std::ranges::copy(bytes, std::ostreambuf_iterator{file});
  }

  [[nodiscard]] Bytes gzipped(const Bytes& bytes) const {
    const std::string path = folder / "gzipped";
    gzFile out = gzopen(path.c_str(), "wb");
    gzwrite(out, bytes.data(), bytes.size());
    REQUIRE(gzclose(out) == Z_OK);
    std::ifstream in{path, std::ios::binary};
    return {std::istreambuf_iterator{in}, {}};
  }

  [[nodiscard]] Dataset read() const { return read_dataset(images, labels); }

  void check_rejected(const std::string& path, const std::string& reason) const {
    std::string message = "no error";
    try {
      static_cast<void>(read());
    } catch (const std::runtime_error& error) {
      message = error.what();
    }
    INFO(message);
    CHECK(message.starts_with(path + ": "));
    CHECK(message.find(reason) != std::string::npos);
  }

  void check_images_rejected(const Bytes& bytes, const std::string& reason) const {
    write(images, bytes);
    check_rejected(images, reason);
  }

  std::filesystem::path folder = std::filesystem::temp_directory_path() /
                                 ("tilewright-idx-" + std::to_string(std::random_device{}()));
  std::string images = folder / "images";
  std::string labels = folder / "labels";
  Bytes good_images = idx({2, 3, 5}, counting(30));
};

TEST_CASE_FIXTURE(Files, "an IDX file reads the same plain and gzipped") {
  for (const Bytes& bytes : {good_images, gzipped(good_images)}) {
    write(images, bytes);
    const Dataset dataset = read();
    CHECK(dataset.images.count == 2);
    CHECK(dataset.images.height == 3);
    CHECK(dataset.images.width == 5);
    CHECK(dataset.images.pixels == counting(30));
    CHECK(dataset.labels == Bytes{7, 9});
  }
}

TEST_CASE_FIXTURE(Files, "images may be flat or have channels") {
  write(images, idx({2, 300}, counting(600)));
  CHECK(read().images.height == 1);
  CHECK(read().images.width == 300);
  write(images, idx({2, 1, 5, 3}, counting(30)));
  CHECK(read().images.channels == 3);
  CHECK(read().images.image(1).front() == 15);
}

TEST_CASE_FIXTURE(Files, "a limit keeps the first images and labels") {
  Dataset dataset = read();
  dataset.keep_first(5);
  CHECK(dataset.images.count == 2);
  dataset.keep_first(1);
  CHECK(dataset.images.pixels == counting(15));
  CHECK(dataset.labels == Bytes{7});
}

TEST_CASE_FIXTURE(Files, "a missing file or a folder is named") {
  std::filesystem::remove(labels);
  check_rejected(labels, "No such file");
  std::filesystem::create_directory(labels);
  check_rejected(labels, "directory");
}

TEST_CASE_FIXTURE(Files, "a file that is cut at any byte is named") {
  for (Bytes bytes : {good_images, gzipped(good_images)}) {
    while (!bytes.empty()) {
      bytes.pop_back();
      CAPTURE(bytes.size());
      check_images_rejected(bytes, "cut short");
    }
  }
}

TEST_CASE_FIXTURE(Files, "a damaged or foreign file is named") {
  check_images_rejected({0x89, 'P', 'N', 'G', 0, 0}, "not an IDX file: it starts with 89 50 4e 47");
  check_images_rejected({0, 0, 0x0d, 1, 0, 0, 0, 1, 0, 0, 0, 0}, "type 0x0d");
  check_images_rejected(idx({2, 3, 5}, counting(31)), "more data");
  check_images_rejected(idx({0, 3, 5}, {}), "empty");
  check_images_rejected(idx({1U << 31, 1U << 31}, counting(30)), "cut short");
  check_images_rejected(idx({1U << 31, 1U << 31, 1U << 31}, counting(30)), "header is damaged");

  Bytes wrong_checksum = gzipped(good_images);
  wrong_checksum[wrong_checksum.size() - 6] ^= 1;
  check_images_rejected(wrong_checksum, "damaged");
}

TEST_CASE_FIXTURE(Files, "files that do not belong together are named") {
  write(labels, idx({3}, {1, 2, 3}));
  check_rejected(labels, "3 labels, but " + images + " has 2 images");
  write(labels, good_images);
  check_rejected(labels, "2x3x5, but labels have 1 dimension");
  check_images_rejected(idx({2}, {7, 9}), "images have 2 to 4 dimensions");
}

}  // namespace
}  // namespace examples
