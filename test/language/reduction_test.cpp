#include <algorithm>
#include <limits>

#include "language/cases.hpp"

namespace tw::test {
namespace {

constexpr int rows = 5;
constexpr int columns = 11;

int small_integer(int row, int column) {
  return (row * 7 + column * column * 3 + row * column) % 13 - 6;
}

using Fold = std::function<int(int, int)>;

/// `small_integer`, folded along `axis` up to and with a position.
int fold_until(const Fold& fold, int axis, int row, int column) {
  if ((axis == 0 ? row : column) == 0) return small_integer(row, column);
  const int earlier =
      axis == 0 ? fold_until(fold, 0, row - 1, column) : fold_until(fold, 1, row, column - 1);
  return fold(earlier, small_integer(row, column));
}

Scalars reduced(const Fold& fold, int axis) {
  if (axis == 0) return tabulate(columns, [&](int c) { return fold_until(fold, 0, rows - 1, c); });
  return tabulate(rows, [&](int r) { return fold_until(fold, 1, r, columns - 1); });
}

Scalars scanned(const Fold& fold, int axis) {
  return tabulate(rows, columns, [&](int r, int c) { return fold_until(fold, axis, r, c); });
}

/// Appends decimal digits: associative, and wrong for any other order of the elements.
Value append_digits(const Value& earlier, const Value& later) {
  const auto widen = [&](int limit) { return select(later >= limit, 10, 1); };
  return earlier * 10 * widen(10) * widen(100) * widen(1000) * widen(10000) * widen(100000) + later;
}

TEST_CASE("sums and products of 16-bit integers have 32 bits") {
  for (const Scope scope : both_scopes) {
    Cases cases{"shorts", scope};
    cases.expect(reduce_sum(cases.input(u16, {64}, Scalars(64, 4095)), 0), u32, {1}, {262080});
    const Value x = cases.input(i16, {1, 3}, {-32768, -30000, 5});
    cases.expect(reduce_sum(x, 1), i32, {1, 1}, {-62763});
    cases.expect(scan_sum(x, 1), i32, {1, 3}, {-32768, -62768, -62763});
    cases.expect(matmul(x, transpose(x)), i32, {1, 1}, {1973741849});
    const Value top = cases.input(u16, {1, 1}, {65535});
    cases.expect(matmul(top, top), u32, {1, 1}, {4294836225U});
    cases.run();
  }
}

TEST_CASE("reductions along each axis" * doctest::test_suite("oclgrind")) {
  for (const Scope scope : both_scopes) {
    Cases cases{"reductions", scope};
    const Value x = cases.input(i32, {rows, columns}, tabulate(rows, columns, small_integer));
    for (const int axis : {0, 1}) {
      const Shape shape = axis == 0 ? Shape{1, columns} : Shape{rows, 1};
      cases.expect(reduce_sum(x, axis), i32, shape, reduced(std::plus{}, axis));
      cases.expect(reduce_min(x, axis), i32, shape, reduced(std::ranges::min, axis));
      cases.expect(reduce_max(cast(x, f32), axis - 2), f32, shape, reduced(std::ranges::max, axis));
    }
    cases.expect(reduce(x, 0, operator^), i32, {1, columns}, reduced(std::bit_xor{}, 0));
    cases.expect(reduce(cases.input(i32, {1, 7}, counting(7, 1)), 1, append_digits), i32, {1, 1},
                 {1234567});
    cases.expect(reduce(cases.input(boolean, {2, 2}, {1, 1, 0, 1}), 1, operator&), boolean, {2, 1},
                 {1, 0});
    cases.expect(reduce_sum(cases.input(i32, {2, 3, 2}, counting(12)), 1), i32, {2, 1, 2},
                 {6, 9, 24, 27});
    cases.expect(reduce_sum(cases.input(u8, {3}, {200, 200, 255}), 0), i32, {1}, {655});
    cases.expect(reduce_sum(cases.input(bf16, {3}, {256, 1, 2}), 0), f32, {1}, {259});
    cases.run();
  }
}

TEST_CASE("extremes ignore NaN, and ties go to the lowest index") {
  for (const Scope scope : both_scopes) {
    Cases cases{"extremes", scope};
    const Value x =
        cases.input(f32, {4, 5}, {3,       1,       4,       1,       4,       nan_f32, 2,
                                  nan_f32, -5,      2,       nan_f32, nan_f32, nan_f32, nan_f32,
                                  nan_f32, nan_f32, inf_f32, inf_f32, nan_f32, inf_f32});
    cases.expect(reduce_min(x, 1), f32, {4, 1}, {1, -5, nan_f32, inf_f32});
    cases.expect(reduce_max(x, 1), f32, {4, 1}, {4, 2, nan_f32, inf_f32});
    cases.expect(argmin(x, 1), index, {4, 1}, {1, 3, 0, 1});
    cases.expect(argmax(x, 1), index, {4, 1}, {2, 1, 0, 1});
    cases.expect(argmax(x, 0), index, {1, 5}, {0, 3, 3, 0, 3});
    const Value wide =
        cases.input(u8, {300}, tabulate(300, [](int n) { return (n + 30) % 100 * 2; }));
    cases.expect(argmin(wide, 0), index, {1}, {70});
    cases.expect(argmax(wide, 0), index, {1}, {69});
    cases.run();
  }
}

TEST_CASE("inclusive scans" * doctest::test_suite("oclgrind")) {
  for (const Scope scope : both_scopes) {
    Cases cases{"scans", scope};
    const Shape shape{rows, columns};
    const Value x = cases.input(i32, shape, tabulate(rows, columns, small_integer));
    cases.expect(scan_sum(x, 1), i32, shape, scanned(std::plus{}, 1));
    cases.expect(scan_min(x, 0), i32, shape, scanned(std::ranges::min, 0));
    cases.expect(scan_max(cases.input(f32, {4}, {nan_f32, 2, nan_f32, 3}), -1), f32, {4},
                 {nan_f32, 2, 2, 3});
    cases.expect(scan_sum(cases.input(u8, {2}, {200, 200}), 0), i32, {2}, {200, 400});
    cases.expect(scan_sum(cases.writer().iota({4}, 0), 0), index, {4}, {0, 1, 3, 6});
    cases.expect(scan(cases.input(i32, {5}, counting(5, 1)), 0, append_digits), i32, {5},
                 {1, 12, 123, 1234, 12345});
    cases.run();
  }
}

void add_product(Cases& cases, DataType type, DataType result, bool lhs_flipped, bool rhs_flipped) {
  constexpr int m = 3;
  constexpr int n = 5;
  constexpr int depth = 7;
  const auto entry = [&](int r, int c) {
    return small_integer(r, c) * 20 + (type == u8 ? 130 : 0);
  };
  const auto operand = [&](int height, int width, bool flipped) {
    if (!flipped) return cases.input(type, {height, width}, tabulate(height, width, entry));
    return transpose(cases.input(
        type, {width, height}, tabulate(width, height, [&](int r, int c) { return entry(c, r); })));
  };
  const auto product = [&](int r, int c) {
    int sum = 0;
    for (int k = 0; k < depth; ++k) sum += entry(r, k) * entry(k, c);
    return sum;
  };
  cases.describe(std::string{name_of(type)});
  const Value lhs = operand(m, depth, lhs_flipped);
  cases.expect(matmul(lhs, operand(depth, n, rhs_flipped)), result, {m, n},
               tabulate(m, n, product));
}

TEST_CASE("matmul with any transposition, in a wide enough type") {
  for (const Scope scope : both_scopes) {
    Cases cases{"products", scope};
    for (const int flips : {0, 1, 2, 3}) add_product(cases, f32, f32, flips >= 2, flips % 2 == 1);
    add_product(cases, f16, f32, false, true);
    add_product(cases, bf16, f32, true, false);
    add_product(cases, i8, i32, false, false);
    add_product(cases, u8, i32, true, true);
    add_product(cases, i32, i32, false, true);
    cases.run();
  }
  Cases cases{"double_product", Scope::group};
  add_product(cases, f64, f64, false, false);
  cases.expect(cases.writer().declare_constant_tile({{0.1 + 0.2, 1e300}}), f64, {1, 2},
               {0.1 + 0.2, 1e300});
  cases.run();
}

}  // namespace
}  // namespace tw::test
