#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>

#include "language/cases.hpp"

namespace tw::test {
namespace {

using Exact = long double;

/// Special values, both sides of each place where a formula changes its ways, and a wide sweep.
std::vector<double> sweep() {
  std::vector<double> xs{0, inf, nan,  1,    2,  3,      0.5,   0.7,
                         8, 27,  34.5, 80.5, 89, 4096.5, 1e-30, 3e38};
  for (int step = 1; step <= 40; ++step) xs.push_back(step * step * 0.00617);
  for (int step = 0; step < 8; ++step) xs.push_back(std::pow(10.3, 2.3 * step - 9));
  for (std::size_t at = 0, count = xs.size(); at < count; ++at) xs.push_back(-xs[at]);
  for (double& x : xs) x = static_cast<float>(x);
  return xs;
}

/// Every pair of vectors' neighbours includes special values.
struct Floats {
  explicit Floats(DataType element) : type{element} {
    for (std::size_t at = 0; at < xs.size(); ++at) ys.push_back(xs[at * 37 % 61 + at % 2 * 64]);
    for (std::vector<double>* each : {&xs, &ys}) {
      for (double& number : *each) number = Array{type, {}, {number}}.doubles()[0];
    }
  }

  [[nodiscard]] Value input(const std::vector<double>& values) {
    return cases.input(type, shape, {values.begin(), values.end()});
  }

  void expect(const char* name, const Value& value, double ulps,
              const std::function<Exact(Exact, Exact)>& exact, double absolute = 0) {
    cases.describe(std::string{name_of(type)} + " " + name);
    // Denormals may be flushed.
    Tolerance tolerance{(ulps == 0 ? 0 : ulps + 0.5) * (type == f64 ? 0x1p-52 : 0x1p-23),
                        absolute + (type == f64 ? 0x1p-1022 : 0x1p-126)};
    if (type == f16) tolerance = {ulps == 0 ? 0 : 0x1p-10, absolute + 0x1p-24};
    cases.expect(value, value.type(), shape,
                 tabulate(128, [&](int n) { return static_cast<double>(exact(xs[n], ys[n])); }),
                 value.type() == type ? tolerance : Tolerance{});
  }

  DataType type;
  Shape shape{16, 8};
  std::vector<double> xs = sweep();
  std::vector<double> ys;
  Cases cases{"math", Scope::group};
};

Exact exact_sinpi(Exact x) {
  const Exact whole = std::rint(x);
  return std::sin((x - whole) * std::numbers::pi_v<Exact>) * (std::fmod(whole, 2) == 0 ? 1 : -1);
}

// NOLINTNEXTLINE(*-macro-usage): it names the function of both libraries
#define EXPECT_AS_IN_C(name, ulps) \
  t.expect(#name, name(x), ulps, [](Exact a, Exact) { return std::name(a); })

TEST_CASE("inverse, hyperbolic and gamma functions keep their error bounds") {
  for (const DataType type : {f32, f64, f16}) {
    Floats t{type};
    const Value x = t.input(t.xs);
    // MinGW's functions of a `long double` fail on large numbers, here and for gamma.
    t.expect("tan", tan(x), 12, [](Exact a, Exact) { return std::tan(static_cast<double>(a)); });
    EXPECT_AS_IN_C(asin, 8);
    EXPECT_AS_IN_C(acos, 8);
    EXPECT_AS_IN_C(atan, 8);
    EXPECT_AS_IN_C(sinh, 8);
    EXPECT_AS_IN_C(cosh, 8);
    EXPECT_AS_IN_C(asinh, 8);
    EXPECT_AS_IN_C(acosh, 8);
    EXPECT_AS_IN_C(atanh, 8);
    EXPECT_AS_IN_C(expm1, 6);
    EXPECT_AS_IN_C(log1p, 6);
    EXPECT_AS_IN_C(cbrt, 4);
    EXPECT_AS_IN_C(erfc, 16);
    t.expect("tgamma", tgamma(x), 64, [](Exact a, Exact) -> Exact {
      if (a > 200) return inf;
      if (a < -200) return a == std::floor(a) ? nan : 0;
      return std::tgamma(a);
    });
    // NOLINTNEXTLINE(concurrency-mt-unsafe): the tests run in one thread
    t.expect(
        "lgamma", lgamma(x), 64, [](Exact a, Exact) { return std::lgamma(a); },
        128 * (type == f64 ? 0x1p-52 : 0x1p-23));
    t.expect("atan2", atan2(x, t.input(t.ys)), 8,
             [](Exact a, Exact b) { return std::atan2(a, b); });
    t.cases.run();
  }
}

TEST_CASE("functions that are made of others keep their error bounds") {
  for (const DataType type : {f32, f64, f16}) {
    Floats t{type};
    const Value x = t.input(t.xs);
    const Value y = t.input(t.ys);
    EXPECT_AS_IN_C(log10, 5);
    EXPECT_AS_IN_C(trunc, 0);
    EXPECT_AS_IN_C(rint, 0);
    EXPECT_AS_IN_C(isinf, 0);
    EXPECT_AS_IN_C(isfinite, 0);
    t.expect("exp10", exp10(x), 16, [](Exact a, Exact) { return std::pow(10, a); });
    t.expect("sinpi", sinpi(x), 6, [](Exact a, Exact) { return exact_sinpi(a); });
    t.expect(
        "cospi", cospi(x), 6, [](Exact a, Exact) { return exact_sinpi(0.5L - std::fmod(a, 2)); },
        type == f64 ? 0x1p-53 : 0);
    t.expect("hypot", hypot(x, y), 4, [](Exact a, Exact b) { return std::hypot(a, b); });
    t.expect("remainder", remainder(x, y), 0,
             [](Exact a, Exact b) { return std::remainder(a, b); });
    t.expect("copysign", copysign(x, select(isnan(y), 1, y)), 0,
             [](Exact a, Exact b) { return std::copysign(a, std::isnan(b) ? 1 : b); });
    t.expect("signbit", signbit(x) & !isnan(x), 0,
             [](Exact a, Exact) { return std::signbit(a) && !std::isnan(a); });
    t.expect("sign", sign(x), 0,
             [](Exact a, Exact) { return a == 0 || std::isnan(a) ? a : std::copysign(1, a); });
    t.expect("fract", fract(x), 1, [](Exact a, Exact) { return a - std::floor(a); });
    t.expect("mix", mix(1, 3, abs(x) % 1), 2,
             [](Exact a, Exact) { return 1 + 2 * std::fmod(std::abs(a), 1); });
    t.expect("smoothstep", smoothstep(0, 4, x), 8, [](Exact a, Exact) {
      const Exact s = std::fmin(std::fmax(a / 4, 0), 1);
      return s * s * (3 - 2 * s);
    });
    const auto [fraction, exponent] = frexp(x);
    int power = 0;
    t.expect("frexp", fraction, 0, [&](Exact a, Exact) { return std::frexp(a, &power); });
    t.expect("its exponent", exponent, 0,
             [&](Exact a, Exact) { return std::isfinite(std::frexp(a, &power)) ? power : 0; });
    t.expect("ldexp", ldexp(x, cast(y * 8, i32)), 0, [](Exact a, Exact b) {
      return std::ldexp(
          a, std::isnan(b) ? 0 : static_cast<int>(std::clamp<Exact>(b * 8, -9000, 9000)));
    });
    t.cases.run();
  }
}

TEST_CASE("nextafter steps through the bits") {
  Cases cases{"neighbours", Scope::item};
  const Value from = cases.input(f32, {1, 8}, {1, 1, -1, 0, 0, inf, 0x1.fffffep127, 5});
  const Value toward = cases.input(f32, {1, 8}, {2, 0, 0, 1, -1, 0, inf, 5});
  cases.expect(bit_cast(nextafter(from, toward), u32), u32, {1, 8},
               {0x3f800001U, 0x3f7fffffU, 0xbf7fffffU, 1U, 0x80000001U, 0x7f7fffffU, 0x7f800000U,
                0x40a00000U});
  cases.run();
}

/// Schoolbook, on bytes.
std::uint64_t upper_bits(std::int64_t a, std::int64_t b, int bits, bool is_signed) {
  const auto byte_of = [&](std::int64_t x, int at) -> unsigned {
    if (at < 8) return static_cast<std::uint64_t>(x) >> (8 * at) & 0xff;
    return is_signed && x < 0 ? 0xff : 0;
  };
  std::uint64_t upper = 0;
  std::uint64_t carry = 0;
  for (int at = 0; at < bits / 4; ++at, carry >>= 8) {
    for (int own = 0; own <= at; ++own)
      carry += std::uint64_t{byte_of(a, own)} * byte_of(b, at - own);
    if (at >= bits / 8) upper |= (carry & 0xff) << (8 * at - bits);
  }
  return upper;
}

template <class T>
void check_integer_functions() {
  using U = std::make_unsigned_t<T>;
  using Limits = std::numeric_limits<T>;
  constexpr int bits = 8 * sizeof(T);
  const std::array<T, 8> samples{0,
                                 1,
                                 static_cast<T>(-1),
                                 Limits::max(),
                                 Limits::min(),
                                 88,
                                 static_cast<T>(0x9e3779b97f4a7c14),
                                 static_cast<T>(0x3c6ef372fe94f82b)};
  Cases cases{"integers", Scope::group};
  const auto each = [&](const auto& f) {
    return tabulate(8, 8,
                    [&](int row, int column) { return f(samples.at(row), samples.at(column)); });
  };
  const DataType type = data_type_of<T>;
  const Value x = cases.input(type, {8, 8}, each([](T a, T) { return a; }));
  const Value y = cases.input(type, {8, 8}, each([](T, T b) { return b; }));
  const auto gives = [&](const Value& value, const auto& f,
                         SourceLocation location = SourceLocation::current()) {
    cases.expect(value, type, {8, 8}, each([&](T a, T b) { return static_cast<T>(f(a, b)); }), {},
                 location);
  };
  gives(popcount(x), [](T a, T) { return std::popcount<U>(a); });
  gives(clz(x), [](T a, T) { return std::countl_zero<U>(a); });
  gives(ctz(x), [](T a, T) { return std::countr_zero<U>(a); });
  gives(rotate(x, y),
        [](T a, T b) { return std::rotl<U>(a, static_cast<int>(static_cast<U>(b) % bits)); });
  gives(mul_hi(x, y), [](T a, T b) { return upper_bits(a, b, bits, Limits::is_signed); });
  gives(add_sat(x, y), [](T a, T b) {
    if (b > 0) return a > Limits::max() - b ? Limits::max() : static_cast<T>(a + b);
    return a < Limits::min() - b ? Limits::min() : static_cast<T>(a + b);
  });
  gives(sub_sat(x, y), [](T a, T b) {
    if (b > 0) return a < Limits::min() + b ? Limits::min() : static_cast<T>(a - b);
    return a > Limits::max() + b ? Limits::max() : static_cast<T>(a - b);
  });
  gives(hadd(x, y), [](T a, T b) { return std::midpoint(std::min(a, b), std::max(a, b)); });
  gives(rhadd(x, y), [](T a, T b) { return std::midpoint(std::max(a, b), std::min(a, b)); });
  gives(sign(x), [](T a, T) { return (a > 0) - std::cmp_less(+a, 0); });
  cases.expect(
      abs_diff(x, y), data_type_of<U>, {8, 8}, each([](T a, T b) {
        return static_cast<U>(static_cast<U>(std::max(a, b)) - static_cast<U>(std::min(a, b)));
      }));
  if constexpr (bits == 16)
    cases.expect(mul_wide(x, y), i32, {8, 8}, each([](T a, T b) { return a * b; }));
  cases.run();
}

TEST_CASE("bit counts, wide products and saturating sums are exact") {
  check_integer_functions<std::uint8_t>();
  check_integer_functions<std::int16_t>();
  check_integer_functions<std::int32_t>();
  check_integer_functions<std::uint32_t>();
  check_integer_functions<std::int64_t>();
}

TEST_CASE("philox gives the published vectors") {
  Cases cases{"philox", Scope::item};
  // The three known answers of Random123 for philox4x32-10.
  const auto words = [&](std::uint32_t digits) {
    return cases.input(u32, {1, 3}, {0U, ~0U, digits});
  };
  const std::array<Operand, 4> counter{words(0x243f6a88), words(0x85a308d3), words(0x13198a2e),
                                       words(0x03707344)};
  const std::array found = philox(counter, {words(0xa4093822), words(0x299f31d0)});
  cases.expect(found[0], u32, {1, 3}, {0x6627e8d5U, 0x408f276dU, 0xd16cfe09U});
  cases.expect(found[1], u32, {1, 3}, {0xe169c58dU, 0x41c83b0eU, 0x94fdccebU});
  cases.expect(found[2], u32, {1, 3}, {0xbc57ac4cU, 0xa20bc7c6U, 0x5001e420U});
  cases.expect(found[3], u32, {1, 3}, {0x9b00dbd8U, 0x6d5451fdU, 0x24126ea1U});
  cases.expect(random_uniform(0, cases.input(i32, {1, 1}, {0})), f32, {1, 1}, {0x6627e8 * 0x1p-24});
  cases.run();
}

TEST_CASE("random numbers have the moments of their distributions") {
  Cases cases{"moments", Scope::group};
  const Value places = cases.input(i32, {1, 1024}, counting(1024));
  const auto has_mean = [&](const Value& x, double mean, double deviation) {
    cases.expect(reduce_sum(x, 1) / 1024, f32, {1, 1}, {mean}, {0, 3 * deviation / 32});
  };
  const Value uniform = random_uniform(7, places);
  const Value normal = random_normal(7, places);
  has_mean(uniform, 0.5, 0.29);
  has_mean(uniform * uniform, 1. / 3, 0.3);
  has_mean(normal, 0, 1);
  has_mean(normal * normal, 1, 1.42);
  has_mean(normal * (uniform - 0.5), 0, 0.29);
  cases.run();
}

}  // namespace
}  // namespace tw::test
