#include <fmt/ranges.h>

#include "kernels/recipes.hpp"
#include "tilewright/kernels/block_format.hpp"

namespace tw::kernels {
namespace {

constexpr BlockField one_half{f16, 1};
constexpr BlockField code_bytes(int count) { return {u8, count, 4}; }

/// The low nibbles of some bytes, and then their high ones.
Value both_nibbles(KernelWriter& w, const Value& bytes) {
  const std::int64_t rows = bytes.shape()[0];
  const std::int64_t count = bytes.shape()[1];
  const Value shifts = cast(w.iota({2, 1}, 0) * 4, u8);
  return reshape(reshape(bytes, {rows, 1, count}) >> shifts & 15, {rows, 2 * count});
}

WeightGroup unpack_q4_0(KernelWriter& w, const FieldReader& read, int /*number*/) {
  return {both_nibbles(w, read(1, 0, 16)), read(0, 0, 1)};
}

WeightGroup unpack_q4_1(KernelWriter& w, const FieldReader& read, int /*number*/) {
  return {both_nibbles(w, read(1, 0, 16)), read(0, 0, 1), read(0, 1, 1)};
}

WeightGroup unpack_q5_0(KernelWriter& w, const FieldReader& read, int /*number*/) {
  const Value low = both_nibbles(w, read(2, 0, 16));
  const Value bytes = reshape(read(1, 0, 4), {low.shape()[0], 4, 1});
  const Value high = reshape(bytes >> cast(w.iota({8}, 0), u8) & 1, low.shape());
  return {low | high << 4, read(0, 0, 1)};
}

/// Processors multiply unsigned weights best, so each is raised by 128.
WeightGroup unpack_q8_0(KernelWriter& /*w*/, const FieldReader& read, int /*number*/) {
  return {read(1, 0, 32) ^ 0x80, read(0, 0, 1)};
}

/// Q4_K and Q5_K pack a scale and a minimum of 6 bits for each of their eight groups into three
/// words.
WeightGroup with_k_scales(const Value& codes, const FieldReader& read, int number) {
  const auto six_bits = [&](int word) {
    const Value own = read(1, word, 1) >> (number % 4 * 8);
    if (number < 4) return own & 63;
    return (read(1, 2, 1) >> (number % 4 * 8 + word * 4) & 15) | (own >> 2 & 0x30);
  };
  const auto scaled = [&](int word) {
    return cast(read(0, word, 1), f32) * cast(bit_cast(six_bits(word), i32), f32);
  };
  return {codes, scaled(0), -scaled(1)};
}

WeightGroup unpack_q4_k(KernelWriter& /*w*/, const FieldReader& read, int number) {
  return with_k_scales(read(2, number / 2 * 32, 32) >> (number % 2 * 4) & 15, read, number);
}

WeightGroup unpack_q5_k(KernelWriter& /*w*/, const FieldReader& read, int number) {
  const Value low = read(3, number / 2 * 32, 32) >> (number % 2 * 4) & 15;
  return with_k_scales(low | (read(2, 0, 32) >> number & 1) << 4, read, number);
}

WeightGroup unpack_q6_k(KernelWriter& /*w*/, const FieldReader& read, int number) {
  const int half = number / 8;
  const int quarter = number % 8 / 2;
  const Value low = read(0, half * 64 + number % 4 * 16, 16) >> (quarter / 2 * 4) & 15;
  const Value high = read(1, half * 32 + number % 2 * 16, 16) >> (quarter * 2) & 3;
  return {low | high << 4, cast(read(3, 0, 1), f32) * cast(read(2, number, 1), f32)};
}

WeightGroup unpack_ggml_mxfp4(KernelWriter& w, const FieldReader& read, int /*number*/) {
  return {bit_cast(cast(both_nibbles(w, read(1, 0, 16)), u4), f4e2m1), read(0, 0, 1)};
}

WeightGroup unpack_floats(KernelWriter& /*w*/, const FieldReader& read, int /*number*/) {
  return {read(0, 0, 32)};
}

}  // namespace

std::vector<BlockFormat> ggml_formats() {
  constexpr BlockField two_halves{f16, 2};
  constexpr BlockField k_scales{u32, 3};
  return {
      {"Q4_0", 32, 32, {one_half, code_bytes(16)}, 8, unpack_q4_0},
      {"Q4_1", 32, 32, {two_halves, code_bytes(16)}, 0, unpack_q4_1},
      {"Q5_0", 32, 32, {one_half, code_bytes(4), code_bytes(16)}, 16, unpack_q5_0},
      {"Q8_0", 32, 32, {one_half, code_bytes(32)}, 128, unpack_q8_0},
      {"Q4_K", 256, 32, {two_halves, k_scales, code_bytes(128)}, 0, unpack_q4_k},
      {"Q5_K", 256, 32, {two_halves, k_scales, code_bytes(32), code_bytes(128)}, 0, unpack_q5_k},
      {"Q6_K", 256, 16, {code_bytes(128), code_bytes(64), {i8, 16}, one_half}, 32, unpack_q6_k},
      {"MXFP4", 32, 32, {{f8e8m0, 1}, code_bytes(16)}, 0, unpack_ggml_mxfp4},
      {"F32", 32, 32, {{f32, 32}}, 0, unpack_floats},
      {"F16", 32, 32, {{f16, 32}}, 0, unpack_floats},
      {"BF16", 32, 32, {{bf16, 32}}, 0, unpack_floats},
  };
}

BlockFormat ggml_format(std::string_view name, SourceLocation location) {
  std::vector<std::string> names;
  for (BlockFormat& format : ggml_formats()) {
    if (format.name == name) return std::move(format);
    names.push_back(std::move(format.name));
  }
  throw Error{Error::Kind::user,
              fmt::format("there is no format {:?}; there are {}", name, fmt::join(names, ", ")),
              location};
}

BlockFormat grouped_u4(int group, DataType scales, SourceLocation location) {
  check(group > 0 && group % 8 == 0, location, "a group of u4 needs a multiple of 8, not {}",
        group);
  check_floats("grouped_u4", scales, location);
  const auto unpack = [group](KernelWriter& /*w*/, const FieldReader& read, int /*number*/) {
    return WeightGroup{read(0, 0, group), read(1, 0, 1), read(2, 0, 1)};
  };
  return {fmt::format("u4_group{}_{}", group, name_of(scales)), group, group,
          {{u4, group, 8}, {scales, 1}, {scales, 1}},           8,     unpack};
}

BlockFormat mxfp4() {
  const auto unpack = [](KernelWriter& /*w*/, const FieldReader& read, int /*number*/) {
    return WeightGroup{read(0, 0, 32), read(1, 0, 1)};
  };
  return {"mxfp4", 32, 32, {{f4e2m1, 32, 8}, {f8e8m0, 1}}, 0, unpack};
}

}  // namespace tw::kernels
