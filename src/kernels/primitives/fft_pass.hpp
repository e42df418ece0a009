#pragma once

#include <vector>

#include "kernels/recipes.hpp"

namespace tw::kernels {

/// Of any type of float and any shape.
struct Complex {
  Value real;
  Value imaginary;
};

[[nodiscard]] Complex operator*(const Complex& a, const Complex& b);
/// exp(2 pi i * turns)
[[nodiscard]] Complex on_unit_circle(const Value& turns);

/// The prime factors of `number`, largest first.
[[nodiscard]] std::vector<std::int64_t> prime_factors(std::int64_t number);
/// As few factors of `number` as can be, each at most `most` unless it is prime. They are about
/// equal.
[[nodiscard]] std::vector<std::int64_t> even_factors(std::int64_t number, std::int64_t most);

/// One pass of Stockham's algorithm, which transforms lines of `length` points in local memory.
///
/// It takes src of [batch, length, groups, 2 * span] and dst of [batch, groups, length, 2 * span],
/// then how many neighbours in a span share their twiddles, and a factor for the results.
struct FftPass {
  /// The axis along which a group takes several lines. The axes after it have extent 1, and are
  /// left out of the tensors, whose last axis then has the pairs of the one before.
  enum class Across : std::uint8_t { batch, groups, span };

  DataType type;
  std::int64_t length;
  Across across;
  bool has_twiddles;  ///< Whether an earlier pass has transformed the span.
  bool is_inverse;
};

/// The longest line for such a pass.
[[nodiscard]] std::int64_t longest_fft_line(const Target& target, DataType type,
                                            bool is_contiguous);
[[nodiscard]] Kernel write_fft_pass(const Target& target, const FftPass& pass);

}  // namespace tw::kernels
