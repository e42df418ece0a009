#pragma once

#include <cstdint>
#include <limits>
#include <optional>

/// Arithmetic that gives nothing where 64 bits cannot hold the result.
namespace tw {

[[nodiscard]] constexpr std::optional<std::int64_t> checked_sum(std::int64_t a, std::int64_t b) {
  using Limits = std::numeric_limits<std::int64_t>;
  if (b < 0 ? a < Limits::min() - b : a > Limits::max() - b) return std::nullopt;
  return a + b;
}

[[nodiscard]] constexpr std::optional<std::int64_t> checked_product(std::int64_t a,
                                                                    std::int64_t b) {
  const auto magnitude = [](std::int64_t x) {
    return x < 0 ? 0 - static_cast<std::uint64_t>(x) : static_cast<std::uint64_t>(x);
  };
  const std::uint64_t x = magnitude(a);
  const std::uint64_t y = magnitude(b);
  const std::uint64_t limit = (std::uint64_t{1} << 63) - ((a < 0) == (b < 0) ? 1 : 0);
  // Most factors are small, and need no division.
  if ((x | y) >> 31 != 0 && y != 0 && x > limit / y) return std::nullopt;
  return a * b;
}

}  // namespace tw
