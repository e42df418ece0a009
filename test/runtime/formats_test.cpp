#include "runtime/fixtures.hpp"
#include "runtime/handles.hpp"
#include "support/packing.hpp"
#include "support/types.hpp"

namespace tw::test {
namespace {

using RawBytes = std::vector<std::byte>;

bool can_hold(TensorFormat format, std::int64_t channels) {
  return format.storage() != Storage::single_texture_2d || channels <= 4;
}

/// Bytes from 1 to 59, which make ordinary numbers of every type.
RawBytes pattern(DataType type, const Shape& shape) {
  RawBytes bytes(element_count(shape) * size_of(type));
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    bytes[i] = static_cast<std::byte>(type == boolean ? i % 3 % 2 : 5 + i * 7 % 53);
  }
  return bytes;
}

RawBytes bytes_of(const Tensor& tensor) {
  RawBytes bytes(tensor.element_count() * size_of(tensor.type()));
  tensor.download(tensor.type(), bytes);
  return bytes;
}

void check_conversion(DataType type, TensorFormat from, TensorFormat to) {
  for (const std::int64_t channels : {1, 2, 3, 4, 5, 17}) {
    if (!can_hold(from, channels) || !can_hold(to, channels)) continue;
    INFO(name_of(type), " with ", channels, " channels, ", to_string(from), " to ", to_string(to));
    const Shape shape{2, 3, 5, channels};
    const RawBytes bytes = pattern(type, shape);
    const Tensor copy = device().upload(type, bytes, shape, from).to(to);
    CHECK(copy.format() == to);
    CHECK(copy.download_packed() == to.pack(type, shape, bytes));
  }
}

/// It grows by one more than the number of memories that the device has made since the last call.
std::uint64_t next_memory_id() { return runtime::Internals::state(device()).new_memory_id(); }

TEST_CASE("transfers are row-major in every format, and packed ones are in the format's order") {
  for (const TensorFormat format : all_formats()) {
    for (const DataType type : {boolean, i8, u8, i16, u16, i32, u32, f16, bf16, f32}) {
      for (const std::int64_t channels : {1, 2, 3, 4, 5}) {
        if (!can_hold(format, channels)) continue;
        INFO(name_of(type), " with ", channels, " channels as ", to_string(format));
        const Shape shape{2, 3, 5, channels};
        const RawBytes bytes = pattern(type, shape);
        const RawBytes packed = format.pack(type, shape, bytes);
        CHECK(device().upload(type, bytes, shape, format).download_packed() == packed);
        const Tensor tensor = device().allocate(type, shape, format);
        tensor.upload_packed(packed);
        CHECK(bytes_of(tensor) == bytes);
      }
    }
  }
}

TEST_CASE("a new tensor's padding is zero, and an empty one is ordinary in every format") {
  for (const TensorFormat format : all_formats()) {
    INFO(to_string(format));
    const Tensor empty = device().allocate(f32, {3, 0, 2}, format);
    CHECK(empty.download<float>().empty());
    CHECK(empty.to(Storage::texture_2d).download_packed().empty());
    if (!has_texels(format)) continue;
    // The second is likely to get the memory of the first.
    (void)device().upload(Floats(24, 7), {2, 3, 4}, format);
    const RawBytes fresh = device().allocate(f32, {2, 3, 3}, format).download_packed();
    CHECK(fresh == RawBytes(fresh.size()));
  }
}

TEST_CASE("a tensor goes into each format and out of it on the device") {
  const std::vector<TensorFormat> formats = all_formats();
  for (std::size_t i = 1; i < formats.size(); ++i) {
    check_conversion(f32, formats[i], formats[i % (formats.size() - 1) + 1]);
  }
}

TEST_CASE("every format converts to every other" * doctest::test_suite("slow")) {
  for (const TensorFormat from : all_formats()) {
    for (const TensorFormat to : all_formats()) check_conversion(f16, from, to);
  }
  for (const DataType type : {boolean, i8, u16, i32, bf16}) {
    check_conversion(type, {}, Storage::single_texture_2d);
    check_conversion(type, Storage::texture_2d, {});
  }
}

TEST_CASE("a copy takes views, scalars and tensors that overlap, and is compiled once") {
  const Tensor x = counting(9);
  x.slice(0, 1, 9).copy_from(x.slice(0, 0, 8));
  CHECK(x.download<float>() == Floats{0, 0, 1, 2, 3, 4, 5, 6, 7});
  const std::int64_t compiled = device().cache_statistics().compiled;
  CHECK(x.slice(0, 0, 8).to({}).download<float>() == Floats{0, 0, 1, 2, 3, 4, 5, 6});
  CHECK(device().cache_statistics().compiled == compiled);
  CHECK(x.view({}, {}, 4).to({}).download<float>() == Floats{3});
}

TEST_CASE("what a format cannot do is an error at the caller's line") {
  const std::int64_t limit = device().target().images.extents_2d[0];
  const auto too_wide = [&] { (void)device().allocate(u8, {limit + 1, 4}, Storage::texture_2d); };
  CHECK(check_error(too_wide, {std::to_string(limit), std::to_string(limit + 1)}) == __LINE__ - 1);
  CHECK(object_type_of(choose_format(device().target(), u8, {limit + 1, 4}).storage()) ==
        ObjectType::buffer);

  const Tensor image = device().allocate(f32, {2, 2, 3}, Storage::texture_2d);
  check_error([&] { (void)image.slice(0, 0, 1); }, {"texture_2d", "no strides"});
  check_error([&] { (void)image.view({4}, {1}); }, {"texture_2d", "no strides"});
  check_error([&] { image.upload_packed(RawBytes(48)); }, {"64 bytes", "48"});
  check_error([&] { image.copy_from(counting(12)); }, {"f32[12]", "f32[2, 2, 3]"});
  check_error([&] { counting(2).copy_from(counting(2, Device::best())); }, {"another Device"});
  check_error([&] { (void)counting(5).to(Storage::single_texture_2d); }, {"at most 4 channels"});

  const Tensor dense =
      device().upload(multiples(1, 6), {2, 3}, {Storage::buffer, DataLayout::bhwc});
  CHECK(dense.slice(1, 1, 2).format() == TensorFormat{});
  CHECK(dense.slice(1, 1, 2).download<float>() == Floats{1, 4});
}

TEST_CASE("windows of one launcher share its programs and what it owns") {
  const Launcher launch = device().compile(scale().with_owned("in", multiples(1, 10), {10}));
  const Tensor y = device().upload(Floats(10, -1), {10});
  const std::uint64_t memories = next_memory_id();
  const Event first = launch.on({{1, 3}})(y, 2.0f);
  const std::int64_t compiled = device().cache_statistics().compiled;
  launch.on({{5, 10, 2}}).after({first})(y, 10.0f);
  launch.after({first}).on({{4, 4}})(y, 0.0f);
  CHECK(y.download<float>() == Floats{-1, 2, 4, -1, -1, 50, -1, 70, -1, 90});
  CHECK(device().cache_statistics().compiled == compiled);
  CHECK(next_memory_id() == memories + 1);
  CHECK(check_error([&] { launch.on({{0, 11}})(y, 1.0f); }, {"dimension 0"}) == __LINE__);
}

TEST_CASE("part of a texel is written through scratch memory") {
  const Shape shape{2, 4, 3};
  const Tensor in = device().upload(multiples(1, 24), shape);
  const Tensor out = device().upload(Floats(24, -1), shape, Storage::texture_2d);
  const auto check_launch = [&](const Launcher& launch) {
    out.upload(Floats(24, -1));
    launch(in, out);
    CHECK(out.download<float>() == with_second_channel_raised(24));
  };
  const Launcher launch = device().compile(raise_second_channel());
  CHECK(launch.report({in, out}).find("\"out\" is copied to a dhwc4 buffer") != std::string::npos);
  CHECK(launch.scratch_bytes({in, in}) == 0);
  const std::int64_t bytes = launch.scratch_bytes({in, out});
  CHECK(bytes >= 128);

  SUBCASE("which a warm launch does not allocate") {
    check_launch(launch);
    const std::uint64_t memories = next_memory_id();
    check_launch(launch);
    CHECK(next_memory_id() == memories + 1);
  }
  SUBCASE("which grows") {
    check_launch(launch);
    const Tensor large = device().upload(Floats(240, -1), {20, 4, 3}, Storage::texture_2d);
    launch(device().upload(multiples(1, 240), {20, 4, 3}), large);
    CHECK(large.download<float>() == with_second_channel_raised(240));
  }
  SUBCASE("if the declaration demands the texture too") {
    check_launch(device().compile(raise_second_channel(Storage::texture_2d)));
  }
  SUBCASE("which the host may supply") {
    const Tensor arena = device().upload(std::vector<std::uint8_t>(3 * bytes, 9), {3 * bytes});
    check_launch(launch.with_scratch(arena.slice(0, bytes, 2 * bytes)));
    const std::vector<std::uint8_t> untouched(bytes, 9);
    CHECK(arena.slice(0, 0, bytes).download<std::uint8_t>() == untouched);
    CHECK(arena.slice(0, bytes, 2 * bytes).download<std::uint8_t>() != untouched);
    CHECK(arena.slice(0, 2 * bytes, 3 * bytes).download<std::uint8_t>() == untouched);

    check_error([&] { launch.with_scratch(arena.slice(0, 0, bytes - 1))(in, out); },
                {"needs " + std::to_string(bytes), std::to_string(bytes - 1)});
    check_error([&] { (void)launch.with_scratch(arena.slice(0, 1, bytes)); }, {"multiple of"});
    check_error([&] { (void)launch.with_scratch(out); }, {"dense buffer"});
  }
}

}  // namespace
}  // namespace tw::test
