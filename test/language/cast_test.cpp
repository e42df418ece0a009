#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "language/cases.hpp"

namespace tw::test {
namespace {

// Types that some targets refuse have kernels of their own, so that the others are still tested.
constexpr std::array narrow_integers{i8, u8, i16, u16, i32, u32};
constexpr std::array wide_integers{i64, u64};

/// The value of an integer type that is nearest to `x`, after truncation.
Scalar saturated(double x, DataType type) {
  const bool is_signed = name_of(type)[0] == 'i';
  const int digits = static_cast<int>(size_of(type)) * 8 - (is_signed ? 1 : 0);
  const std::uint64_t highest = ~std::uint64_t{0} >> (64 - digits);
  if (std::isnan(x)) return 0;
  if (x >= std::ldexp(1, digits)) return highest;
  if (x < 0) return static_cast<std::int64_t>(is_signed ? std::max(x, -std::ldexp(1, digits)) : 0);
  return static_cast<std::uint64_t>(x);
}

void add_float_to_integers(Cases& cases, DataType from, std::span<const DataType> integers) {
  const std::vector<double> xs{-inf, -40960, -200, -1.75, 2.75, 200, 40960, inf, nan};
  const Value x = cases.input(from, {9}, {xs.begin(), xs.end()});
  for (const DataType to : integers) {
    cases.describe(std::string{name_of(from)} + " to " + std::string{name_of(to)});
    cases.expect(cast(x, to), to, {9}, tabulate(9, [&](int n) { return saturated(xs[n], to); }));
  }
}

Value add_saturating_casts(Cases& cases, std::span<const DataType> integers) {
  for (const DataType from : {f16, bf16, f32}) add_float_to_integers(cases, from, integers);
  cases.describe("");
  const std::vector<int> ns{-70000, -129, -1, 128, 256, 70000};
  Value n = cases.input(i32, {6}, {ns.begin(), ns.end()});
  for (const DataType to : integers) {
    cases.expect(saturating_cast(n, to), to, {6},
                 tabulate(6, [&](int k) { return saturated(ns[k], to); }));
  }
  return n;
}

void add_small_values(Cases& cases, std::span<const DataType> sources,
                      std::span<const DataType> results) {
  for (const DataType from : sources) {
    const Value x = cases.input(from, {4}, {0, 1, 2, 127});
    for (const DataType to : results) {
      cases.describe(std::string{name_of(from)} + " to " + std::string{name_of(to)});
      const bool is_truth = from == boolean || to == boolean;
      cases.expect(cast(x, to), to, {4}, is_truth ? Scalars{0, 1, 1, 1} : Scalars{0, 1, 2, 127});
    }
  }
}

constexpr std::array all_types{boolean, f16, bf16, f32, i8, u8, i16, u16, i32, u32, i64, u64, f64};

TEST_CASE("casts between types of up to 32 bits keep small values") {
  const std::span types = std::span{all_types}.first(10);
  // OpenGL ES has too few binding points for all of them at once.
  for (const std::span sources : {types.first(5), types.last(5)}) {
    Cases cases{"casts", Scope::item};
    add_small_values(cases, sources, types);
    cases.run();
  }
}

TEST_CASE("casts of 64-bit integers") {
  const std::span types = std::span{all_types}.first(12);
  for (const Scope scope : both_scopes) {
    Cases cases{"long_casts", scope};
    if (scope == Scope::item) {
      add_small_values(cases, wide_integers, types);
      add_small_values(cases, types, wide_integers);
    }
    const Value n = add_saturating_casts(cases, wide_integers);
    cases.expect(cast(cast(n, u8), i64), i64, {6}, {144, 127, 255, 128, 0, 112});
    cases.run();
  }
}

TEST_CASE("casts of f64") {
  Cases cases{"double_casts", Scope::group};
  add_small_values(cases, std::array{f64}, all_types);
  add_small_values(cases, all_types, std::array{f64});
  add_float_to_integers(cases, f64, narrow_integers);
  add_float_to_integers(cases, f64, wide_integers);
  // Just above a tie, which a detour through f32 would turn into one.
  const Value x = cases.input(f64, {2}, {1 + 0x1p-11 + 0x1p-40, 1 + 0x1p-8 + 0x1p-40});
  cases.expect(cast(x, f16), f16, {2}, {1 + 0x1p-10, 1 + 0x1p-8});
  cases.expect(cast(x, bf16), bf16, {2}, {1, 1 + 0x1p-7});
  cases.expect(bit_cast(floor(x), u64), u64, {2}, {0x3ff0000000000000});
  cases.run();
}

TEST_CASE("casts wrap, saturate and round as they are told") {
  for (const Scope scope : both_scopes) {
    Cases cases{"rounding", scope};
    const Value n = add_saturating_casts(cases, narrow_integers);
    cases.expect(cast(n, i8), i8, {6}, {-112, 127, -1, -128, 0, 112});
    cases.expect(cast(n, u16), u16, {6}, {61072, 65407, 65535, 128, 256, 4464});
    cases.expect(cast(cast(n, u8), i32), i32, {6}, {144, 127, 255, 128, 0, 112});
    cases.expect(saturating_cast(cast(n, u32), i16), i16, {6},
                 {32767, 32767, 32767, 128, 256, 32767});
    cases.expect(cast(n, boolean), boolean, {6}, {true});
    cases.expect(cast(n, f16), f16, {6}, {-inf, -129, -1, 128, 256, inf});

    const Value x = cases.input(f32, {5}, {-2.5, -0.75, 0.5, 1.5, 2.25});
    cases.expect(cast(x, i32, Rounding::nearest_even), i32, {5}, {-2, -1, 0, 2, 2});
    cases.expect(cast(x, i32, Rounding::toward_zero), i32, {5}, {-2, 0, 0, 1, 2});
    cases.expect(cast(x, i8, Rounding::up), i8, {5}, {-2, 0, 1, 2, 3});
    cases.expect(saturating_cast(x, u8, Rounding::down), u8, {5}, {0, 0, 0, 1, 2});

    // Each type steps by 2 above `base`, so odd numbers are ties.
    for (const auto& [to, base] : {std::pair{bf16, 1 << 8}, {f16, 1 << 11}, {f32, 1 << 24}}) {
      cases.describe(std::string{name_of(to)});
      const Value odd = cases.input(to == f32 ? i32 : f32, {3}, {base + 1, base + 3, -base - 1});
      cases.expect(cast(odd, to), to, {3}, {base, base + 4, -base});
      cases.expect(cast(odd, to, Rounding::toward_zero), to, {3}, {base, base + 2, -base});
      cases.expect(cast(odd, to, Rounding::up), to, {3}, {base + 2, base + 4, -base});
      cases.expect(cast(odd, to, Rounding::down), to, {3}, {base, base + 2, -base - 2});
    }

    const Value ones = cases.input(f32, {2}, {1, -0.0});
    cases.expect(bit_cast(ones, u32), u32, {2}, {0x3f800000, 0x80000000});
    cases.expect(bit_cast(cast(ones, f16), u16), u16, {2}, {0x3c00, 0x8000});
    cases.expect(bit_cast(cast(ones, bf16), i16), i16, {2}, {0x3f80, -0x8000});
    cases.expect(bit_cast(cases.input(u16, {2}, {0x4000, 0xc200}), f16), f16, {2}, {2, -3});
    cases.expect(bit_cast(cases.input(i8, {2}, {-1, 5}), u8), u8, {2}, {255, 5});
    cases.expect(cast(cases.input(f32, {3}, {-0.0, 0.25, nan}), boolean), boolean, {3}, {0, 1, 1});
    cases.run();
  }
}

}  // namespace
}  // namespace tw::test
