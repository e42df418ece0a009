#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <type_traits>

#include "tilewright/data_type.hpp"

namespace tw {
TILEWRIGHT_BEGIN_PUBLIC

/// An `f16` on the host.
struct Half {
  Half() = default;                 ///< Zero.
  explicit Half(float value);       ///< Rounds to nearest even.
  explicit operator float() const;  ///< Exact.
  std::uint16_t bits = 0;           ///< As memory holds it.
};

/// A `bf16` on the host.
struct BFloat16 {
  BFloat16() = default;             ///< Zero.
  explicit BFloat16(float value);   ///< Rounds to nearest even.
  explicit operator float() const;  ///< Exact.
  std::uint16_t bits = 0;           ///< As memory holds it.
};

/// A C++ type that stands for an element type.
template <class T>
concept Element = (std::integral<T> && sizeof(T) <= 8) || std::same_as<T, float> ||
                  std::same_as<T, double> || std::same_as<T, Half> || std::same_as<T, BFloat16>;

namespace detail {

template <Element T>
constexpr DataType find_data_type() {
  if constexpr (std::integral<T> && !std::same_as<T, bool>) {
    // By size, since `long` and `long long` are distinct types of one width.
    constexpr bool is_signed = std::is_signed_v<T>;
    if (sizeof(T) == 1) return is_signed ? i8 : u8;
    if (sizeof(T) == 2) return is_signed ? i16 : u16;
    if (sizeof(T) == 4) return is_signed ? i32 : u32;
    return is_signed ? i64 : u64;
  } else {
    if (std::same_as<T, bool>) return boolean;
    if (std::same_as<T, Half>) return f16;
    if (std::same_as<T, BFloat16>) return bf16;
    return std::same_as<T, float> ? f32 : f64;
  }
}

}  // namespace detail

/// The element type of a C++ type: `data_type_of<float>` is `f32`.
template <Element T>
inline constexpr DataType data_type_of = detail::find_data_type<T>();

/// One host value with its type: a literal, a constant's element or a scalar argument.
class Scalar {
 public:
  /// It has the type `data_type_of<T>`.
  template <Element T>
  constexpr Scalar(T value) : type_{data_type_of<T>}, bits_{bits_of(value)} {}

  /// The value of `type` whose bit pattern is the low bits of `bits`.
  [[nodiscard]] static Scalar from_bits(DataType type, std::uint64_t bits);

  /// The type that it was made with.
  [[nodiscard]] constexpr DataType type() const { return type_; }
  /// The bit pattern, sign-extended for a signed integer and zero-extended otherwise.
  [[nodiscard]] constexpr std::uint64_t bits() const { return bits_; }

  /// Same type and same bits: a NaN equals itself, and 0.0 differs from -0.0.
  friend constexpr bool operator==(const Scalar&, const Scalar&) = default;

 private:
  template <Element T>
  static constexpr std::uint64_t bits_of(T value) {
    if constexpr (std::integral<T>) {
      return static_cast<std::uint64_t>(value);
    } else if constexpr (std::same_as<T, float>) {
      return std::bit_cast<std::uint32_t>(value);
    } else if constexpr (std::same_as<T, double>) {
      return std::bit_cast<std::uint64_t>(value);
    } else {
      return value.bits;
    }
  }

  DataType type_;
  std::uint64_t bits_;
};

TILEWRIGHT_END_PUBLIC
}  // namespace tw
