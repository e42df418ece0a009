// A copy, a convolution and a reduction, each written once and run on every format.

#include "storage/kernels.hpp"

namespace tw::test {
namespace {

std::vector<int> convolve(const std::vector<int>& src, const std::vector<int>& weights,
                          const Shape& shape) {
  const std::int64_t height = shape[1];
  const std::int64_t width = shape[2];
  const std::int64_t channels = shape[3];
  std::vector<int> dst(src.size());
  for (std::int64_t out = 0; out < std::ssize(dst); ++out) {
    const std::int64_t pixel = out / channels;
    for (std::int64_t tap = 0; tap < 9; ++tap) {
      const std::int64_t y = pixel / width % height + tap / 3 - 1;
      const std::int64_t x = pixel % width + tap % 3 - 1;
      if (y < 0 || y >= height || x < 0 || x >= width) continue;
      const std::int64_t neighbour = (pixel / width / height * height + y) * width + x;
      for (std::int64_t c = 0; c < channels; ++c) {
        dst[out] += src[neighbour * channels + c] *
                    weights[(tap * channels + c) * channels + out % channels];
      }
    }
  }
  return dst;
}

void check_three_kernels(TensorFormat format, DataType type) {
  const Kernel copy = copy_kernel(type, {1, 1, 2, 4});
  const Kernel convolve_3x3 = convolution(type);
  const Kernel reduce_channels = channel_sum(type);
  for (const std::int64_t channels : {1, 3, 4, 5, 17}) {
    for (const std::int64_t batch : {1, 2}) {
      if (!holds(format, channels)) continue;
      INFO(to_string(format), " of ", name_of(type), ", ", channels, " channels, batch ", batch);
      const Shape shape{batch, 2, 3, channels};
      const Array dst = Array{type, shape}.in(format);
      const std::vector<int> values = jumble(shape, 100);
      const Array src = Array{type, shape, values}.in(format);
      run(copy, {src, dst}, [&] { check_values(dst, values); });

      std::vector<int> sums(values.size() / channels);
      for (std::size_t number = 0; number < values.size(); ++number)
        sums[number / channels] += values[number];
      const Array reduced = Array{type, {batch, 2, 3, 1}}.in(format);
      run(reduce_channels, {src, reduced}, [&] { check_values(reduced, sums); });

      // Small enough for every sum to be exact in f16. In u8 they wrap.
      const Shape filter{3, 3, channels, channels};
      const std::vector<int> small = jumble(shape, 3);
      const std::vector<int> weights = jumble(filter, 3, 2);
      run(convolve_3x3,
          {Array{type, shape, small}.in(format), Array{type, filter, weights}.in(format), dst},
          [&] { check_values(dst, convolve(small, weights, shape)); });
    }
  }
}

TEST_CASE("the three kernels give the same values in a texture") {
  check_three_kernels(Storage::texture_2d, i32);
}

TEST_CASE("the three kernels give the same values in every format and type" *
          doctest::test_suite("exhaustive")) {
  for (const TensorFormat format : all_formats()) {
    for (const DataType type : {f32, f16, i32, u8}) check_three_kernels(format, type);
  }
}

TEST_CASE("every type that an image can hold keeps its bits" * doctest::test_suite("exhaustive")) {
  for (const DataType type : {boolean, i8, u8, i16, u16, i32, u32, f16, bf16, f32}) {
    INFO(name_of(type));
    const std::vector<Scalar> values{lowest_of(type),     highest_of(type),  0, 1,
                                     convert(-0.1, type), convert(100, type)};
    const Array src = Array{type, {1, 6}, values}.in(Storage::texture_2d);
    const Array dst = Array{type, {1, 6}}.in(Storage::texture_array);
    run(copy_kernel(type, {1, 8}), {src, dst}, [&] { CHECK(dst.scalars() == src.scalars()); });
  }
}

TEST_CASE("tensors of each rank pass through images" * doctest::test_suite("exhaustive")) {
  for (const Shape& shape : {Shape{9}, Shape{3, 6}, Shape{2, 3, 6}, Shape{2, 2, 3, 3, 6}}) {
    Shape tile(shape.size(), 1);
    tile.back() = 4;
    const std::vector<int> values = jumble(shape, 1000);
    for (const auto& [from, to] : {std::pair{Storage::texture_2d, Storage::texture_3d},
                                   std::pair{Storage::texture_array, Storage::texture_2d}}) {
      INFO(to_string(shape), " from ", name_of(from));
      const Array dst = Array{i32, shape}.in(to);
      run(copy_kernel(i32, tile), {Array{i32, shape, values}.in(from), dst},
          [&] { check_values(dst, values); });
    }
  }
}

TEST_CASE("a store puts nothing but zeros in the padding") {
  KernelWriter w{"ones"};
  const auto dst = w.declare_tensor_argument("dst", any_size(u8, 2));
  const Coords at = w.cover(dst, Shape{1, 4});
  w.store(dst, broadcast(w.constant(u8, 1), {4}), at);
  const Array ones = Array{u8, {1, 5}}.in(Storage::texture_2d);
  run(w.emit_kernel(), {ones}, [&] {
    const std::span<const std::byte> bytes = ones.tensor().memory;
    CHECK(std::ranges::count(bytes, std::byte{1}) == 5);
    CHECK(std::ranges::count(bytes, std::byte{0}) + std::ranges::count(bytes, std::byte{0x7F}) ==
          3);
  });
}

TEST_CASE("a kernel that stores single channels is right in a texture, or is refused") {
  KernelWriter w{"reverse"};
  const auto src = w.declare_tensor_argument("src", any_size(i32, 2));
  const auto dst = w.declare_tensor_argument("dst", any_size(i32, 2));
  const auto [x, c] = w.cover(dst, {1, 1});
  const unsigned line = SourceLocation::current().line() + 1;
  w.store(dst, w.load(src, {x, src.dim(1) - 1 - c}), {x, c});
  const Kernel kernel = w.emit_kernel();

  const Array reversed = Array{i32, {1, 5}}.in(Storage::texture_2d);
  run(kernel, {Array{i32, {1, 5}, {1, 2, 3, 4, 5}}.in(Storage::texture_2d), reversed},
      [&] { check_values(reversed, {5, 4, 3, 2, 1}); });
  const LaunchFacts facts{.tensors = {{}, {.format = Storage::texture_2d}}};
  CHECK(check_error([&] { (void)generate(kernel, {}, {facts}); }, {"\"dst\"", "whole texels"}) ==
        line);
}

TEST_CASE("a texture is never both read and written, and texels have no strides") {
  const Array image = Array{i32, {1, 4}, {1, 2, 3, 4}}.in(Storage::texture_2d);
  check_error([&] { interpret(copy_kernel(i32, {1, 4}), {image.tensor(), image.tensor()}); },
              {"writes the image \"dst\"", "\"src\" too"});

  KernelWriter w{"in_place"};
  const auto x = w.declare_tensor_argument("x", any_size(i32, 2));
  const unsigned line = SourceLocation::current().line() + 1;
  w.store(x, w.load(x, {0, 0}, {4}) + cast(x.stride(0), i32), {0, 0});
  const Kernel kernel = w.emit_kernel();
  check_error([&] { interpret(kernel, {image.tensor()}); },
              {"both reads and writes", "texture_2d"});
  const Array slices = Array{i32, {1, 4}}.in({Storage::buffer, DataLayout::dhwc4});
  CHECK(check_error([&] { interpret(kernel, {slices.tensor()}); }, {"stride", "dhwc4"}) == line);
  CHECK(
      check_error(
          [&] { (void)generate(kernel, {}, {{.tensors = {{.format = slices.tensor().format}}}}); },
          {"stride", "dhwc4"}) == line);
}

}  // namespace
}  // namespace tw::test
