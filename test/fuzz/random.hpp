#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <random>

#include "tilewright/scalar.hpp"

namespace tw::fuzz {

/// What a float's values are like. Integers take any value, whatever the flavour.
enum class Flavour : std::uint8_t {
  whole,  ///< Whole numbers up to `whole_bound`, on which a little arithmetic is exact.
  real,   ///< Any up to `real_bound`.
  wild,   ///< Ties, extremes, infinities and NaN too, but nothing that is denormal in any type.
};
inline constexpr int whole_bound = 8;
inline constexpr int real_bound = 2;

/// Draws that are the same with every standard library.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_{seed} {}

  /// Both ends are included.
  int between(std::int64_t low, std::int64_t high) {
    return static_cast<int>(low + static_cast<std::int64_t>(engine_() % (high - low + 1)));
  }
  bool one_in(int count) { return between(1, count) == 1; }

  template <class Choices>
  const auto& pick(const Choices& choices) {
    return *std::next(std::begin(choices), between(0, std::ssize(choices) - 1));
  }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }

  Scalar scalar(DataType type, Flavour flavour);

 private:
  double fraction() { return static_cast<double>(engine_() >> 11U) * 0x1p-53; }
  Scalar integer(DataType type);
  double wild_float();

  std::mt19937_64 engine_;
};

}  // namespace tw::fuzz
