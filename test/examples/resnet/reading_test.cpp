#include <stb_image_write.h>

#include <array>
#include <filesystem>

#include "examples/resnet/files.hpp"
#include "resnet/class_names.hpp"
#include "resnet/photo.hpp"
#include "resnet/safetensors.hpp"

namespace tw::test {
namespace {

using examples::Safetensors;
using namespace std::string_literals;

TEST_CASE_FIXTURE(ScratchFile, "safetensors may have metadata, padding and tensors in any order") {
  const Safetensors file{holding(safetensors_of(
      R"({"__metadata__": {"format": "pt"},
          "a": {"dtype": "F32", "shape": [2, 1], "data_offsets": [5, 13]},
          "none": {"dtype": "F32", "shape": [0, 3], "data_offsets": [5, 5]},
          "scalar": {"dtype": "F32", "shape": [], "data_offsets": [1, 5]},
          "z": {"dtype": "U8", "shape": [1], "data_offsets": [0, 1]}}   )",
      "\7\0\0\0\x3f\0\0\x80\x3f\0\0\0\xc0"s))};
  CHECK(file.entries().size() == 4);
  CHECK(file.entry("a").shape == Shape{2, 1});
  CHECK(file.floats("a") == std::vector<float>{1, -2});
  CHECK(file.floats("scalar") == std::vector{0.5F});
  CHECK(file.floats("none").empty());
  check_rejected([&] { static_cast<void>(file.floats("z")); }, "z has the type U8");
  check_rejected([&] { static_cast<void>(file.floats("b")); }, "it has no tensor named b");
}

TEST_CASE_FIXTURE(ScratchFile, "safetensors of F16 and BF16 are widened") {
  const Safetensors file{holding(safetensors_of(
      R"({"half": {"dtype": "F16", "shape": [3], "data_offsets": [0, 6]},
          "brain": {"dtype": "BF16", "shape": [2], "data_offsets": [6, 10]},
          "short": {"dtype": "F16", "shape": [1], "data_offsets": [10, 14]}})",
      "\0\x3e\xff\xfb\1\0\xc0\x3f\0\xff...."s))};
  CHECK(file.floats("half") == std::vector<float>{1.5, -65504, 0x1p-24});
  CHECK(file.floats("brain") == std::vector<float>{1.5, -0x1p127});
  check_rejected([&] { static_cast<void>(file.floats("short")); }, "its header is damaged");
}

TEST_CASE_FIXTURE(ScratchFile, "a missing, cut, foreign or damaged safetensors file is named") {
  const auto read = [&] { static_cast<void>(Safetensors{path}.floats("a")); };
  check_rejected(read, "No such file");
  std::filesystem::create_directory(path);
  check_rejected(read, "Is a directory");
  std::filesystem::remove(path);

  const std::string good = safetensors_of({{"a", {{3}, {1, 2, 3}}}});
  for (std::size_t size = 0; size < good.size(); ++size) {
    holding(good.substr(0, size));
    check_rejected(read, size == 0 ? "it is empty" : "it is cut short");
  }
  holding(good + "\n");
  check_rejected(read, "it is too long");
  for (const char* foreign : {"<!DOCTYPE html>", "PK\3\4 a checkpoint", R"({"abcd":{}})"}) {
    holding(foreign);
    check_rejected(read, "it is not a safetensors file");
  }
  for (const std::string fields : {
           "[",
           "7",
           R"({"shape": [1], "data_offsets": [0, 4]})",
           R"({"dtype": "F32", "shape": [-1, -1], "data_offsets": [0, 4]})",
           R"({"dtype": "F32", "shape": [1.5], "data_offsets": [0, 4]})",
           R"({"dtype": "F32", "shape": [2], "data_offsets": [0, 4]})",
           R"({"dtype": "F32", "shape": [4611686018427387905], "data_offsets": [0, 4]})",
           R"({"dtype": "F32", "shape": [1], "data_offsets": [4]})",
           R"({"dtype": "F32", "shape": [1], "data_offsets": [4, 0]})",
           R"({"dtype": "F32", "shape": [1], "data_offsets": [4, 8]})",
       }) {
    CAPTURE(fields);
    holding(safetensors_of(R"({"a": )" + fields + "}", "1234"));
    check_rejected(read, "its header is damaged");
  }
}

TEST_CASE_FIXTURE(ScratchFile, "class names come in the order of their numbers") {
  nlohmann::json config;
  std::vector<std::string> names;
  for (int id = 0; id < 12; ++id) {
    config["id2label"][std::to_string(id)] = names.emplace_back(id + 1, 'x');
  }
  CHECK(examples::read_class_names(holding("\xef\xbb\xbf" + config.dump()), 12) == names);

  for (const auto& [text, reason] : std::map<std::string, std::string>{
           {R"({"id2label": {"0": "cat", )", "it is cut short, or is not JSON"},
           {R"(["cat", "dog"])", "it has no \"id2label\""},
           {R"({"id2label": {"0": "cat"}})", "it names 1 classes, but the network has 2"},
           {R"({"id2label": {"1": "cat", "2": "dog"}})", "it has no name for class 0"},
       }) {
    holding(text);
    check_rejected([&] { examples::read_class_names(path, 2); }, reason);
  }
}

enum class Encoding : std::uint8_t { png, jpeg };

/// `level(x, y, channel)` gives each byte.
std::string encode(Encoding encoding, int width, int height, int channels,
                   const std::function<int(int, int, int)>& level) {
  std::vector<std::uint8_t> pixels(width * height * channels);
  for (int i = 0; i < std::ssize(pixels); ++i) {
    pixels[i] = level(i / channels % width, i / channels / width, i % channels);
  }
  std::string file;
  const auto append = [](void* to, void* bytes, int count) {
    static_cast<std::string*>(to)->append(static_cast<const char*>(bytes), count);
  };
  if (encoding == Encoding::png) {
    stbi_write_png_to_func(append, &file, width, height, channels, pixels.data(), 0);
  } else {
    stbi_write_jpg_to_func(append, &file, width, height, channels, pixels.data(), 100);
  }
  return file;
}

/// Compares a photo's pixel with red, green and blue levels of 0 to 255.
void check_colour(const std::vector<float>& photo, int pixel, std::array<int, 3> levels) {
  constexpr std::array mean{123.7, 116.3, 103.5};
  constexpr std::array deviation{58.4, 57.1, 57.4};
  for (int c = 0; c < 3; ++c) {
    CHECK(std::abs(photo.at(pixel * 3 + c) * deviation[c] + mean[c] - levels[c]) < 3);
  }
}

TEST_CASE_FIXTURE(ScratchFile, "a photo is cropped to its centre, averaged and standardised") {
  // Stripes of one pixel in green, which only a filter turns into grey.
  const auto level = [](int x, int y, int channel) {
    const bool is_central = x >= 41 && x < 79 && y >= 1 && y < 39;
    return is_central ? std::array{200, x % 2 * 100, 10}.at(channel) : 255;
  };
  const auto photo = examples::read_photo(holding(encode(Encoding::png, 120, 40, 3, level)), 4);
  CHECK(photo.size() == 4 * 4 * 3);
  for (const int pixel : {1, 5, 14}) check_colour(photo, pixel, {200, 50, 10});

  holding(encode(Encoding::png, 1, 1, 1, [](int, int, int) { return 70; }));
  check_colour(examples::read_photo(path, 4), 15, {70, 70, 70});
  holding(encode(Encoding::png, 3, 9, 4, [](int, int, int) { return 0; }));
  check_colour(examples::read_photo(path, 4), 0, {255, 255, 255});
}

TEST_CASE_FIXTURE(ScratchFile, "a photo is turned as its Exif orientation says") {
  // The corners are stored as 0 60 above 120 180. These are what a viewer shows, row by row.
  const std::vector<std::array<int, 4>> shown{{0, 1, 2, 3}, {1, 0, 3, 2}, {3, 2, 1, 0},
                                              {2, 3, 0, 1}, {0, 2, 1, 3}, {2, 0, 3, 1},
                                              {3, 1, 2, 0}, {1, 3, 0, 2}};
  const auto level = [](int x, int y, int) { return x / 24 * 60 + y / 16 * 120; };
  const std::string jpeg = encode(Encoding::jpeg, 48, 32, 1, level);
  const std::string png = encode(Encoding::png, 48, 32, 1, level);
  const auto png_with = [&](std::size_t at, const std::string& exif) {
    // Checksums are not read.
    return std::string{png}.insert(
        at, "\0\0\0"s + static_cast<char>(exif.size()) + "eXIf" + exif + "....");
  };
  constexpr std::size_t after_header = 33;
  const std::size_t after_pixels = png.size() - 12;
  for (char orientation = 1; orientation <= 8; ++orientation) {
    const std::string rest = orientation + std::string(7, '\0');
    const std::string big_endian = "MM\0*\0\0\0\10\0\1\1\22\0\3\0\0\0\1\0"s + rest.substr(0, 7);
    const std::string little_endian = "II*\0\10\0\0\0\1\0\22\1\3\0\1\0\0\0"s + rest;
    for (const std::string& file :
         {std::string{jpeg}.insert(2, "\xff\xe1\0\42Exif\0\0"s + big_endian),
          png_with(after_header, big_endian), png_with(after_pixels, little_endian),
          png_with(after_header, "Exif\0\0"s + little_endian)}) {
      const auto photo = examples::read_photo(holding(file), 8);
      for (int corner = 0; corner < 4; ++corner) {
        const int grey = 60 * shown[orientation - 1][corner];
        check_colour(photo, corner / 2 * 56 + corner % 2 * 7, {grey, grey, grey});
      }
    }
  }
  check_colour(examples::read_photo(holding(png_with(after_header, "MM")), 8), 7, {60, 60, 60});
}

TEST_CASE_FIXTURE(ScratchFile, "a cut or foreign photo is named") {
  const auto read = [&] { examples::read_photo(path, 4); };
  for (const Encoding encoding : {Encoding::png, Encoding::jpeg}) {
    const std::string good = encode(encoding, 9, 9, 3, [](int x, int y, int) { return x * y; });
    // A PNG's last four bytes are the checksum of an empty chunk, which the decoder does not need.
    const std::size_t needed = good.size() - (encoding == Encoding::png ? 4 : 0);
    for (std::size_t size = 4; size < needed; ++size) {
      CAPTURE(size);
      holding(good.substr(0, size));
      check_rejected(read, "it is cut short");
    }
  }
  holding("RIFF....WEBP");
  check_rejected(read, "it is neither a JPEG nor a PNG");
}

}  // namespace
}  // namespace tw::test
