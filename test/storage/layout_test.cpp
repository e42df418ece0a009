// Where formats put elements, and which format a target gets. Nothing here needs a device.

#include <cstring>
#include <numeric>

#include "storage/formats.hpp"

namespace tw::test {
namespace {

std::vector<int> packed_numbers(TensorFormat format, const Shape& shape) {
  std::vector<int> numbers(element_count(shape));
  std::iota(numbers.begin(), numbers.end(), 1);
  const std::vector<std::byte> bytes = format.pack(i32, shape, std::as_bytes(std::span{numbers}));
  const std::vector<std::byte> back = format.unpack(i32, shape, bytes);
  CHECK(std::ranges::equal(back, std::as_bytes(std::span{numbers})));
  std::vector<int> packed(bytes.size() / sizeof(int));
  std::memcpy(packed.data(), bytes.data(), bytes.size());
  return packed;
}

TEST_CASE("element b=1, y=2, x=3, c=5 of a 2x3x5x6 tensor lies where an engine expects it") {
  const Shape shape{2, 3, 5, 6};
  const int number = 1 + ((1 * 3 + 2) * 5 + 3) * 6 + 5;
  for (const Storage storage : {Storage::buffer, Storage::image_buffer}) {
    const TensorFormat format{storage, DataLayout::dhwc4};
    CHECK(format.extents(shape) == std::array<std::int64_t, 3>{60, 1, 1});
    CHECK(packed_numbers(format, shape)[229] == number);
  }
  CHECK(TensorFormat{Storage::texture_2d}.extents(shape) == std::array<std::int64_t, 3>{10, 6, 1});
  CHECK(packed_numbers(Storage::texture_2d, shape)[(5 * 10 + 7) * 4 + 1] == number);
  CHECK(TensorFormat{Storage::texture_array}.extents(shape) ==
        std::array<std::int64_t, 3>{10, 3, 2});
  CHECK(packed_numbers(Storage::texture_array, shape)[((1 * 3 + 2) * 10 + 7) * 4 + 1] == number);
}

TEST_CASE("with batch and depth, every element has its place and the padding is zero") {
  const int batches = 2;
  const int height = 3;
  const int width = 4;
  const int depth = 5;
  for (const TensorFormat format : all_formats()) {
    const bool is_single = format.storage() == Storage::single_texture_2d;
    const int channels = is_single ? 3 : 6;
    const int slices = 2;
    const Shape shape{batches, height, width, depth, channels};
    const int stored = is_single || !has_texels(format) ? channels : slices * 4;
    std::vector<int> expected(std::size_t{batches} * height * width * depth * stored);
    for (int number = 0; number < element_count(shape); ++number) {
      const int c = number % channels;
      const int d = number / channels % depth;
      const int x = number / channels / depth % width;
      const int y = number / channels / depth / width % height;
      const int b = number / channels / depth / width / height;
      int place = number;
      if (is_single) {
        place = (((y * width + x) * batches + b) * depth + d) * channels + c;
      } else if (format.layout() == DataLayout::dhwc4) {
        place = ((((d * slices + c / 4) * height + y) * width + x) * batches + b) * 4 + c % 4;
      } else if (format.layout() == DataLayout::hdwc4) {
        place = ((((y * slices + c / 4) * width + x) * batches + b) * depth + d) * 4 + c % 4;
      }
      expected[place] = number + 1;
    }
    INFO(to_string(format));
    CHECK(packed_numbers(format, shape) == expected);
  }
}

TEST_CASE("a linear tensor runs along an image's width") {
  for (const Storage storage : {Storage::texture_2d, Storage::texture_3d, Storage::texture_array}) {
    CHECK(TensorFormat{storage}.extents({9}) == std::array<std::int64_t, 3>{3, 1, 1});
    CHECK(packed_numbers(storage, {6}) == std::vector{1, 2, 3, 4, 5, 6, 0, 0});
  }
}

TEST_CASE("storages map to an object type and a layout, and back") {
  using enum Storage;
  const auto pair_of = [](Storage storage) {
    return std::pair{object_type_of(storage), layout_of(storage)};
  };
  CHECK(pair_of(buffer) == std::pair{ObjectType::buffer, DataLayout::dhwc4});
  CHECK(pair_of(image_buffer) == std::pair{ObjectType::buffer, DataLayout::dhwc4});
  CHECK(pair_of(texture_2d) == std::pair{ObjectType::texture, DataLayout::hdwc4});
  CHECK(pair_of(texture_3d) == std::pair{ObjectType::texture, DataLayout::dhwc4});
  CHECK(pair_of(texture_array) == std::pair{ObjectType::texture, DataLayout::dhwc4});
  CHECK(pair_of(single_texture_2d) == std::pair{ObjectType::texture, DataLayout::bhwc});

  for (const TensorFormat format : all_formats())
    CHECK(format_of(ObjectType::buffer, format.layout()) == TensorFormat{buffer, format.layout()});
  CHECK(format_of(ObjectType::texture, DataLayout::bhwc) == single_texture_2d);
  CHECK(format_of(ObjectType::texture, DataLayout::dhwc4) == texture_array);
  CHECK(format_of(ObjectType::texture, DataLayout::hdwc4) == texture_2d);
  check_error([] { (void)format_of(ObjectType::texture, DataLayout::strided); },
              {"no texture", "strided"});
  check_error([] { (void)TensorFormat{texture_2d, DataLayout::dhwc4}; },
              {"texture_2d", "hdwc4, not dhwc4"});
}

TEST_CASE("what a format cannot hold is refused") {
  const std::vector<std::byte> bytes(80);
  const TensorFormat texture{Storage::texture_2d};
  check_error([&] { (void)TensorFormat{Storage::single_texture_2d}.pack(f32, {2, 2, 5}, bytes); },
              {"at most 4 channels, not 5"});
  check_error([&] { (void)texture.pack(f64, {10}, bytes); }, {"cannot hold f64"});
  check_error([&] { (void)texture.pack(f32, {1, 1, 1, 1, 1, 20}, bytes); },
              {"1 to 5 axes", "not 6"});
  check_error([&] { (void)texture.pack(f32, {21}, bytes); }, {"84 bytes", "has 80"});
  check_error([&] { (void)texture.unpack(f32, {4, 5}, bytes); }, {"128 bytes as a texture_2d"});
  check_error([&] { (void)texture.extents({dynamic, 4}); }, {"[?, 4]"});
  check_error([&] { (void)TensorFormat{}.extents({4}); }, {"no texels"});
}

TEST_CASE("each target gets the storage that suits its vendor") {
  using enum Storage;
  struct Row {
    Target target;
    Storage fastest;
    Storage smallest;
    Storage linear;
  };
  const auto gpu = [](Target::Vendor vendor, int generation = 0, bool from_buffer = false) {
    return Target{
        .vendor = vendor, .generation = generation, .images = {.from_buffer = from_buffer}};
  };
  const std::vector<Row> rows{
      {Target::named("opencl-1.2"), buffer, buffer, texture_2d},
      {Target::named("cpu-avx2"), buffer, buffer, texture_2d},
      {Target::named("nvidia-a100"), image_buffer, image_buffer, texture_2d},
      {Target::named("nvidia-h100"), image_buffer, image_buffer, texture_2d},
      {Target::named("mali-g710"), texture_2d, texture_2d, buffer},
      {Target::named("adreno-740"), texture_2d, texture_2d, texture_2d},
      {Target::named("powervr"), texture_2d, texture_2d, texture_2d},
      {Target::named("gles-3.1"), buffer, buffer, texture_2d},
      {Target::named("metal-3"), buffer, buffer, buffer},
      {gpu(Target::Vendor::adreno, 6), texture_array, image_buffer, texture_2d},
      {gpu(Target::Vendor::adreno, 5), texture_2d, image_buffer, texture_2d},
      {gpu(Target::Vendor::adreno, 4, true), texture_2d, buffer, texture_2d},
      {gpu(Target::Vendor::mali), texture_2d, buffer, buffer},
      {gpu(Target::Vendor::amd), image_buffer, image_buffer, buffer},
      {gpu(Target::Vendor::intel), buffer, buffer, texture_2d},
      {gpu(Target::Vendor::apple, 2), buffer, buffer, texture_2d},
      {{.vendor = Target::Vendor::nvidia, .images = {0, {0, 0}, {0, 0, 0}, 0}},
       buffer,
       buffer,
       buffer},
  };
  for (std::size_t number = 0; number < rows.size(); ++number) {
    const Row& row = rows[number];
    INFO("row ", number);
    CHECK(choose_format(row.target, f16, {1, 8, 8, 16}) ==
          TensorFormat{row.fastest, layout_of(row.fastest)});
    CHECK(choose_format(row.target, f16, {1, 8, 8, 16}, Prefer::least_memory).storage() ==
          row.smallest);
    CHECK(choose_format(row.target, f16, {16}).storage() == row.linear);
  }
}

TEST_CASE("the choice falls back where an image cannot hold the tensor") {
  Target mali = Target::named("mali-g710");
  const std::int64_t widest = mali.images.extents_2d[0];
  const auto chosen = [&](const Shape& shape, DataType type = f32) {
    return choose_format(mali, type, shape).storage();
  };
  CHECK(chosen({8, 8, 3}) == Storage::single_texture_2d);
  CHECK(chosen({1, widest, 4}) == Storage::texture_2d);
  CHECK(chosen({1, widest + 1, 4}) == Storage::image_buffer);
  CHECK(chosen({8, widest + 1, 4}) == Storage::buffer);
  CHECK(chosen({8, 8, 4}, i64) == Storage::buffer);
  CHECK(choose_format(mali, f32, {}) == TensorFormat{});
  mali.api = Target::Api::metal;
  CHECK(chosen({1, widest + 1, 4}) == Storage::buffer);
  check_error([&] { (void)chosen({dynamic, 4}); }, {"every size"});
}

}  // namespace
}  // namespace tw::test
