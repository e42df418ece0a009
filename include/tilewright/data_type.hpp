#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tilewright/visibility.hpp"

namespace tw {
TILEWRIGHT_BEGIN_PUBLIC

/// The type of one element. Written `tw::f32`, `tw::boolean` and so on.
enum class DataType : std::uint8_t {
  boolean,  ///< One byte in memory.
  i8,
  u8,
  i16,
  u16,
  i32,
  u32,
  i64,
  u64,
  f16,
  bf16,
  f32,
  f64,
  index,  ///< Sizes, coordinates and counters: signed, and wide enough never to wrap.
  // The low-bit types are stored, cast and given to `matmul`. They have no other arithmetic.
  i4,
  u4,
  f4e2m1,  ///< The elements of MXFP4: no infinity and no NaN.
  f8e4m3,  ///< No infinity. PyTorch and ONNX call it e4m3fn.
  f8e5m2,
  f8e4m3fnuz,  ///< These two have no infinity and no negative zero, as on AMD's GPUs.
  f8e5m2fnuz,
  f8e8m0,  ///< The scales of the MX formats: a power of two, or NaN.
};
using enum DataType;

/// A language that kernels are printed in.
enum class Language : std::uint8_t { opencl_c, glsl_es, metal };

/// Bytes that one element takes in memory. On the host an `index` takes 8. A tensor packs two
/// elements of a 4-bit type into a byte; for those this gives 1.
[[nodiscard]] std::size_t size_of(DataType type);

/// Bits that one element takes in a tensor.
[[nodiscard]] int bit_width_of(DataType type);

/// The type in which sums and matrix products of `type` are formed.
[[nodiscard]] constexpr DataType accumulator_of(DataType type) {
  if (type == i4 || type == u4) return i32;
  if (type == f16 || type == bf16 || type > u4) return f32;
  if (type == u16) return u32;  // One product of two may pass i32.
  return type == i8 || type == u8 || type == i16 ? i32 : type;
}

/// The name that messages use: "f32", "bool".
[[nodiscard]] std::string_view name_of(DataType type);

/// How `language` spells a vector of `width` elements: "float4". Throws if it has no such type.
[[nodiscard]] std::string spelling_of(DataType type, Language language, int width = 1);

/// How a cast rounds a value that its result cannot hold exactly.
enum class Rounding : std::uint8_t {
  standard,  ///< To nearest even for a float result, toward zero for an integer.
  nearest_even,
  toward_zero,
  up,
  down,
};

/// How many bits a product must keep.
enum class Precision : std::uint8_t {
  full,
  tf32,  ///< Only 11 bits of each f32 significand must count, which lets tensor cores run it.
  fp8,   ///< Sums of fp8 products may keep only 14 bits, as those of fp8 tensor cores do.
};

/// Extents, outermost first.
using Shape = std::vector<std::int64_t>;

/// In a tensor's shape: an extent that only the launch knows.
inline constexpr std::int64_t dynamic = -1;

/// Who owns a tile: each work-item has its own, or a work-group shares one.
enum class Scope : std::uint8_t { item, group };

TILEWRIGHT_END_PUBLIC
}  // namespace tw
