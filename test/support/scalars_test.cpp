#include "support/scalars.hpp"

#include <cmath>
#include <limits>
#include <random>

#include "harness/harness.hpp"

namespace tw::test {
namespace {

using enum Rounding;

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double nan = std::numeric_limits<double>::quiet_NaN();
constexpr std::int64_t greatest_i64 = std::numeric_limits<std::int64_t>::max();

std::uint64_t rounded(Scalar value, DataType type, Rounding rounding = standard) {
  return convert(value, type, {.rounding = rounding}).bits();
}

/// A positive 16-bit float by the textbook's formula, which gives infinity a finite value.
double value_of(unsigned bits, int fraction_bits) {
  const int bias = (1 << (14 - fraction_bits)) - 1;
  const auto exponent = static_cast<int>(bits >> fraction_bits);
  const double fraction = std::ldexp(bits % (1U << fraction_bits), -fraction_bits);
  return exponent == 0 ? std::ldexp(fraction, 1 - bias) : std::ldexp(1 + fraction, exponent - bias);
}

/// Whether all the way from one 16-bit float to the next rounds as it should.
bool rounds_well(DataType type, unsigned bits) {
  const int fraction_bits = type == f16 ? 10 : 7;
  const double low = value_of(bits, fraction_bits);
  const double middle = (low + value_of(bits + 1, fraction_bits)) / 2;
  const double just_above = std::nextafter(low, infinity);
  const unsigned sign = 0x8000;
  return as_double(Scalar::from_bits(type, bits)) == low && rounded(low, type, up) == bits &&
         rounded(middle, type) == bits + bits % 2 &&
         rounded(std::nextafter(middle, 0), type) == bits &&
         rounded(std::nextafter(middle, infinity), type) == bits + 1 &&
         rounded(just_above, type, up) == bits + 1 &&
         rounded(-just_above, type, down) == sign + bits + 1 &&
         rounded(-middle, type, up) == sign + bits && rounded(middle, type, down) == bits &&
         rounded(middle, type, toward_zero) == bits;
}

TEST_CASE("the host's halves convert as casts do") {
  int differences = 0;
  for (std::uint32_t high = 0; high <= 0xffff; ++high) {
    // Ties for both types, and their neighbours.
    for (const std::uint32_t low :
         {0x0000U, 0x0fffU, 0x1000U, 0x1001U, 0x3000U, 0x7fffU, 0x8000U, 0x8001U, 0xf000U}) {
      const auto value = std::bit_cast<float>(high << 16 | low);
      if (Scalar{Half{value}} != convert(value, f16) ||
          Scalar{BFloat16{value}} != convert(value, bf16))
        ++differences;
    }
    Half half;
    half.bits = static_cast<std::uint16_t>(high);
    if (Scalar{static_cast<float>(half)} != convert(half, f32)) ++differences;
  }
  CHECK(differences == 0);
}

TEST_CASE("an f64 rounds once to every f16 and bf16, in every mode") {
  for (const auto& [type, end] : {std::pair{f16, 0x7c00U}, std::pair{bf16, 0x7f80U}}) {
    unsigned first_wrong = 0;
    while (first_wrong < end && rounds_well(type, first_wrong)) ++first_wrong;
    CHECK(first_wrong == end);
  }
}

TEST_CASE("conversions to f32 and f64 agree with the processor's") {
  std::mt19937_64 random{1};
  int wrong = 0;
  for (int i = 0; i < 20'000; ++i) {
    const std::uint64_t word = random() >> (i % 64);
    const auto integer = static_cast<std::int64_t>(i % 2 == 0 ? word : 0 - word);
    const double real = std::ldexp(static_cast<double>(integer), i % 250 - 200);
    const bool agrees = convert(word, f32) == Scalar{static_cast<float>(word)} &&
                        convert(integer, f64) == Scalar{static_cast<double>(integer)} &&
                        convert(real, f32) == Scalar{static_cast<float>(real)};
    if (!agrees) ++wrong;
  }
  CHECK(wrong == 0);
}

TEST_CASE("an i64 does not round twice on its way to bf16") {
  const std::int64_t tie = (std::int64_t{1} << 60) + (std::int64_t{1} << 52);
  CHECK(as_double(convert(tie, bf16)) == 0x1p60);
  CHECK(as_double(convert(tie + 1, bf16)) == 0x1.02p60);
}

TEST_CASE("overflow, infinities and NaN between floats") {
  CHECK(rounded(1e300, f16) == 0x7c00);
  CHECK(rounded(1e300, f16, toward_zero) == 0x7bff);
  CHECK(rounded(-1e300, f16, up) == 0xfbff);
  CHECK(rounded(-infinity, bf16, toward_zero) == 0xff80);
  CHECK(std::isnan(static_cast<float>(BFloat16{std::bit_cast<float>(0x7f800001)})));
  CHECK(Half{-2.0f}.bits == 0xc000);
  CHECK(static_cast<float>(Half{0.1f}) == 0.0999755859375f);
}

TEST_CASE("a float rounds and saturates to an integer") {
  const auto to_i32 = [](double x, Rounding how) { return as_int(convert(x, i32, {false, how})); };
  CHECK(to_i32(-2.7, standard) == -2);
  CHECK(to_i32(2.5, nearest_even) == 2);
  CHECK(to_i32(-3.5, nearest_even) == -4);
  CHECK(to_i32(1e-300, up) == 1);
  CHECK(to_i32(-0.25, down) == -1);
  CHECK(to_i32(nan, standard) == 0);
  CHECK(to_i32(-3e9, standard) == -2147483648);
  CHECK(convert(0x1p63, i64) == Scalar{greatest_i64});
  CHECK(rounded(0x1p63, u64) == std::uint64_t{1} << 63U);
  CHECK(rounded(infinity, u8) == 255);
  CHECK(rounded(-1.5f, u16) == 0);
}

TEST_CASE("integers wrap unless they are asked to saturate, and anything but zero is true") {
  CHECK(as_int(convert(200, i8)) == -56);
  CHECK(as_int(convert(200, i8, {.saturate = true})) == 127);
  CHECK(as_int(convert(-1, u16)) == 65535);
  CHECK(as_int(convert(-1, u64, {.saturate = true})) == 0);
  CHECK(as_int(convert(~std::uint64_t{0}, i64, {.saturate = true})) == greatest_i64);
  CHECK(convert(256, boolean) == Scalar{true});
  CHECK(convert(nan, boolean) == Scalar{true});
  CHECK(convert(-0.0f, boolean) == Scalar{false});
}

TEST_CASE("a literal is adopted unless an integer changes or a float overflows") {
  CHECK(adopt(3.0, u8) == Scalar{std::uint8_t{3}});
  CHECK(adopt(0.1, f32) == Scalar{0.1f});
  CHECK(adopt(2048, f16) == Scalar{Half{2048}});
  CHECK(adopt(infinity, f16) == highest_of(f16));
  CHECK(adopt(1, boolean) == Scalar{true});
  for (const auto& [literal, type] : std::vector<std::pair<Scalar, DataType>>{{2049, f16},
                                                                              {65536, f16},
                                                                              {1e5, f16},
                                                                              {greatest_i64, f64},
                                                                              {0x1p63, i64},
                                                                              {0.5, i32},
                                                                              {nan, i32},
                                                                              {-1, u64},
                                                                              {511, u8},
                                                                              {2, boolean}}) {
    CAPTURE(to_string(literal));
    CHECK_FALSE(adopt(literal, type).has_value());
  }
}

TEST_CASE("a scalar's text is short and exact") {
  CHECK(to_string(0.1f) == "0.1");
  CHECK(to_string(0.1 + 0.2) == "0.30000000000000004");
  CHECK(to_string(lowest_of(i8)) == "-128");
  CHECK(to_string(highest_of(u64)) == "18446744073709551615");
  CHECK(to_string(lowest_of(bf16)) == "-inf");
}

}  // namespace
}  // namespace tw::test
