#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <numeric>

#include "support/overflow.hpp"
#include "tilewright/data_type.hpp"

namespace tw {

constexpr bool is_half(DataType type) { return type == f16 || type == bf16; }
constexpr bool is_nibble(DataType type) { return type == i4 || type == u4 || type == f4e2m1; }
constexpr bool is_small_float(DataType type) { return type >= f4e2m1; }
constexpr bool is_low_bit(DataType type) { return is_nibble(type) || is_small_float(type); }
constexpr bool is_byte(DataType type) { return type == i8 || type == u8; }
constexpr bool is_float(DataType type) {
  return is_half(type) || type == f32 || type == f64 || is_small_float(type);
}
constexpr bool is_integer(DataType type) { return type != boolean && !is_float(type); }
constexpr bool is_unsigned(DataType type) {
  return type == u4 || type == u8 || type == u16 || type == u32 || type == u64;
}
constexpr bool is_signed_integer(DataType type) { return is_integer(type) && !is_unsigned(type); }

constexpr DataType signed_of_size(std::size_t bytes) {
  if (bytes <= 2) return bytes == 1 ? i8 : i16;
  return bytes == 4 ? i32 : i64;
}

constexpr DataType unsigned_of_size(std::size_t bytes) {
  if (bytes <= 2) return bytes == 1 ? u8 : u16;
  return bytes == 4 ? u32 : u64;
}

inline int rank_of(const Shape& shape) { return static_cast<int>(shape.size()); }

inline std::int64_t element_count(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies{});
}

/// `a * b + c` of numbers that are not negative, or the greatest `int64_t` if it would be more.
constexpr std::int64_t multiply_add(std::int64_t a, std::int64_t b, std::int64_t c) {
  constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();
  return checked_sum(checked_product(a, b).value_or(most), c).value_or(most);
}

/// Row-major strides, in elements.
inline Shape dense_strides(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (int axis = rank_of(shape) - 1; axis > 0; --axis) {
    strides[axis - 1] = multiply_add(strides[axis], shape[axis], 0);
  }
  return strides;
}

/// `a` is not negative.
constexpr std::int64_t ceil_div(std::int64_t a, std::int64_t b) {
  return a == 0 ? 0 : (a - 1) / b + 1;
}
constexpr std::int64_t round_up(std::int64_t a, std::int64_t b) { return ceil_div(a, b) * b; }
/// At most `most`, which is positive.
constexpr std::int64_t largest_divisor(std::int64_t number, std::int64_t most) {
  while (number % most != 0) --most;
  return most;
}

}  // namespace tw
