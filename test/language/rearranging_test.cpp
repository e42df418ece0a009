#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "language/cases.hpp"

namespace tw::test {
namespace {

TEST_CASE("tiles are joined, split, interleaved, shifted and reversed") {
  for (const Scope scope : both_scopes) {
    Cases cases{"parts", scope};
    const Value x = cases.input(i32, {2, 4}, counting(8));
    const Value y = cases.input(i32, {2, 4}, counting(8, 10));
    const Value two = reshape(cases.input(i32, {1, 1}, {2}), {});
    cases.expect(join({x, y.column(0), -1}, 1), i32, {2, 6},
                 {0, 1, 2, 3, 10, -1, 4, 5, 6, 7, 14, -1});
    cases.expect(join({y.row(1), x}, 0), i32, {3, 4}, {14, 15, 16, 17, 0, 1, 2, 3, 4, 5, 6, 7});
    cases.expect(reshape(stack({x.row(0), y.row(0), two}, -1), {4, 3}), i32, {4, 3},
                 {0, 10, 2, 1, 11, 2, 2, 12, 2, 3, 13, 2});
    cases.expect(interleave({x.row(1), y.row(1)}, 1), i32, {1, 8}, {4, 14, 5, 15, 6, 16, 7, 17});
    cases.expect(split(x, 1, 2)[1], i32, {2, 2}, {2, 3, 6, 7});
    cases.expect(deinterleave(x, 1, 2)[1], i32, {2, 2}, {1, 3, 5, 7});
    cases.expect(split(join({x, y}, 0) * 2, 0, 2)[1], i32, {2, 4},
                 {20, 22, 24, 26, 28, 30, 32, 34});
    cases.expect(shift(x, 1, 1), i32, {2, 4}, {0, 0, 1, 2, 0, 4, 5, 6});
    cases.expect(shift(x, 1, -two, y), i32, {2, 4}, {2, 3, 12, 13, 6, 7, 16, 17});
    cases.expect(shift(x, 0, two * 1000000000, 9), i32, {2, 4}, {9, 9, 9, 9, 9, 9, 9, 9});
    cases.expect(roll(x, 1, two - 7), i32, {2, 4}, {1, 2, 3, 0, 5, 6, 7, 4});
    cases.expect(reverse(x, 0), i32, {2, 4}, {4, 5, 6, 7, 0, 1, 2, 3});
    cases.expect(gather_along(y, 1, 5 - x.view({0, 1}, {2, 2})), i32, {2, 2}, {0, 13, 14, 0});
    cases.expect(histogram(x / 2 - 1, 2), i32, {2}, {2, 2});
    cases.run();
  }
}

TEST_CASE("a group counts a large tile, again and again") {
  Cases cases{"counts", Scope::group};
  const auto number_at = [](int at) { return at * at % 41 - 2; };
  const Value x = cases.input(i32, {6, 100}, tabulate(600, number_at));
  Tile total = cases.writer().declare_tile("total", {i32, {37}, Scope::group}, 0);
  cases.writer().for_range(0, 2, 1,
                           [&](const Value& turn) { total += histogram(x + cast(turn, i32), 37); });
  cases.expect(total.value(), i32, {37}, tabulate(37, [&](int bin) {
                 int count = 0;
                 for (int at = 0; at < 600; ++at)
                   count += number_at(at) == bin || number_at(at) + 1 == bin ? 1 : 0;
                 return count;
               }));
  cases.run();
}

/// Two lines with ties, NaN, infinities and both zeros.
void expect_sorted(Cases& cases, DataType type, int length, Order order, bool is_across) {
  const auto number_at = [&](int line, int at) {
    const std::array special{nan, -inf, -0.0, 0.0, inf, -nan};
    const int mixed = (at * at * 7 + line * 5 + at) % 29;
    return type == i16 || mixed >= 6 ? mixed - 15 : special.at(mixed);
  };
  std::array<std::vector<int>, 2> places;
  for (int line = 0; line < 2; ++line) {
    places.at(line).resize(length);
    std::iota(places.at(line).begin(), places.at(line).end(), 0);
    std::ranges::stable_sort(places.at(line), [&](int a, int b) {
      const double x = number_at(line, order == Order::ascending ? a : b);
      const double y = number_at(line, order == Order::ascending ? b : a);
      return x < y || (std::isnan(y) && !std::isnan(x));
    });
  }
  const auto turned = [&](const Value& x) { return is_across ? transpose(x) : x; };
  const auto expect = [&](const Value& values, const Value& indices, int count) {
    cases.expect(turned(values), type, {2, count}, tabulate(2, count, [&](int line, int at) {
                   return number_at(line, places.at(line)[at]);
                 }));
    cases.expect(cast(turned(indices), i32), i32, {2, count},
                 tabulate(2, count, [&](int line, int at) { return places.at(line)[at]; }));
  };
  const Value x = turned(cases.input(type, {2, length}, tabulate(2, length, number_at)));
  const int axis = is_across ? 0 : 1;
  expect(sort(x, axis, order), argsort(x, axis, order), length);
  const int k = length > 60 ? 20 : std::min(length, 2);
  const auto [values, indices] = top_k(x, axis, k, order);
  expect(values, indices, k);
}

TEST_CASE("sorting is stable, and puts NaN last") {
  for (const Scope scope : both_scopes) {
    Cases cases{"sorted", scope};
    expect_sorted(cases, f32, 1, Order::ascending, false);
    expect_sorted(cases, f32, 7, Order::descending, true);
    // Mesa takes minutes over long lines in a work-item's own memory.
    const bool is_shared = scope == Scope::group;
    expect_sorted(cases, f16, is_shared ? 37 : 4, Order::ascending, false);
    expect_sorted(cases, i16, is_shared ? 70 : 3, Order::descending, true);
    cases.run();
  }
}

TEST_CASE("a sorting network sorts every line of zeros and ones") {
  Cases cases{"network", Scope::group};
  const Value bits = cases.input(
      u8, {9, 512}, tabulate(9, 512, [](int bit, int word) { return word >> bit & 1; }));
  const Scalars sorted =
      tabulate(9, 512, [](int at, int word) { return at + std::popcount<unsigned>(word) >= 9; });
  cases.expect(sort(bits, 0), u8, {9, 512}, sorted);
  cases.expect(sort(bits + 0, 0).row(4), u8, {1, 512},
               {sorted.begin() + 2048, sorted.begin() + 2560});
  cases.run();
}

int factor_at(int row, int column) {
  return (row * 7 + column * column * 3 + row * column) % 11 - 4;
}

TEST_CASE("batches of matrices broadcast and multiply") {
  for (const Scope scope : both_scopes) {
    Cases cases{"batches", scope};
    for (const int side : {3, scope == Scope::group ? 16 : 1}) {
      const Value a = cases.input(f16, {2 * side, 4}, tabulate(2 * side, 4, factor_at));
      const Value b = cases.input(f16, {8, side}, tabulate(8, side, factor_at));
      const Value all = matmul(reshape(a, {2, 1, side, 4}), reshape(b, {2, 4, side}));
      cases.expect(reshape(all, {4 * side, side}), f32, {4 * side, side},
                   tabulate(4 * side, side, [&](int row, int column) {
                     int sum = 0;
                     for (int k = 0; k < 4; ++k)
                       sum += factor_at(row / side / 2 * side + row % side, k) *
                              factor_at(row / side % 2 * 4 + k, column);
                     return sum;
                   }));
    }
    cases.run();
  }
}

TEST_CASE("the least of products ignores NaN, in its start and in its terms") {
  Cases cases{"least_sums", Scope::group};
  const Semiring shortest{[](const Value& a, const Value& b) { return min(a, b); }, std::plus{}};
  // The first row has no number, and the second only in its last column.
  const auto left_at = [](int row, int k) {
    return row == 0 || (row == 1 && k < 3) ? nan : row + k;
  };
  const Value a = cases.input(f32, {4, 4}, tabulate(4, 4, left_at));
  const Value b =
      cases.input(f32, {4, 16}, tabulate(4, 16, [](int, int column) { return column; }));
  for (const double start : {nan, 9.0}) {
    cases.expect(
        matmul(a, b, cases.input(f32, {4, 16}, tabulate(64, [&](int) { return start; })), shortest),
        f32, {4, 16}, tabulate(4, 16, [&](int row, int column) {
          return std::fmin(start, left_at(row, row == 1 ? 3 : 0) + column);
        }));
  }
  cases.run();
}

TEST_CASE("a product with a semiring sums halves as halves") {
  for (const Scope scope : both_scopes) {
    Cases cases{"half_sums", scope};
    const Value ones = cases.input(f16, {4, 4}, tabulate(16, [](int) { return 1; }));
    // From 4096 on, halves are 4 apart, so that each 1 is lost.
    cases.expect(matmul(ones, ones, 4096, Semiring{std::plus{}, std::multiplies{}}), f16, {4, 4},
                 tabulate(16, [](int) { return 4096; }));
    cases.run();
  }
}

TEST_CASE("a product takes the user's own sum and product") {
  for (const Scope scope : both_scopes) {
    Cases cases{"semirings", scope};
    const auto expect = [&](DataType type, const Semiring& semiring,
                            const std::function<int(int, int, int)>& step) {
      const Value a = cases.input(type, {6, 5}, tabulate(6, 5, factor_at));
      const Value b = cases.input(type, {5, 20}, tabulate(5, 20, factor_at));
      cases.expect(matmul(a, b, 1, semiring) + b.row(0), type, {6, 20},
                   tabulate(6, 20, [&](int row, int column) {
                     int sum = 1;
                     for (int k = 0; k < 5; ++k)
                       sum = step(sum, factor_at(row, k), factor_at(k, column));
                     return sum + factor_at(0, column);
                   }));
    };
    const Combiner least = [](const Value& a, const Value& b) { return min(a, b); };
    for (const DataType type : {f32, i8})
      expect(type, {least, std::plus{}},
             [](int sum, int a, int b) { return std::min(sum, a + b); });
    // Neither of these is commutative.
    const Combiner latest = [](const Value& a, const Value& b) { return select(b > 0, b, a); };
    expect(i32, {latest, std::minus{}}, [](int sum, int a, int b) { return a > b ? a - b : sum; });
    cases.run();
  }
}

TEST_CASE("what cannot be rearranged is refused") {
  KernelWriter w{"refused"};
  const Value x = cast(w.iota({2, 6}, 1), f32);
  check_error([&] { (void)join({x, cast(x, f16)}, 0); }, {"join", "f32 and f16"});
  check_error([&] { (void)join({x, transpose(x)}, 0); }, {"join", "does not broadcast"});
  check_error([&] { (void)split(x, 1, 4); }, {"split", "4 equal parts"});
  check_error([&] { (void)top_k(x, 0, 3); }, {"top_k", "3 of 2"});
  check_error([&] { (void)histogram(x, 4); }, {"histogram", "integer"});
  check_error([&] { (void)matmul(x, transpose(x), 0, {std::minus{}, std::plus{}}); },
              {"associative"});
  check_error([&] { (void)popcount(x); }, {"popcount", "not f32"});
  check_error([&] { (void)hypot(x, cast(x, f64)); }, {"hypot", "f32 and f64"});
}

}  // namespace
}  // namespace tw::test
