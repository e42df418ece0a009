#include <cstdint>
#include <functional>
#include <vector>

#include "language/cases.hpp"

namespace tw::test {
namespace {

/// A word stands for the map `x -> a * x + b` modulo 2^16, with `a` in its high half. Composing
/// such maps is associative, and any other order or any stray element changes the result.
template <class Word>
Word compose_maps(const Word& earlier, const Word& later) {
  const Word scale = later >> 16;
  return (((earlier >> 16) * scale) << 16) | (((earlier & 0xffff) * scale + later) & 0xffff);
}

/// Lines of scrambled words, and their scan on the host.
struct HostScan {
  using Fold = std::function<std::uint32_t(const std::uint32_t&, const std::uint32_t&)>;

  Scalars words;
  Scalars scanned;
  Scalars reduced;
  Shape reduced_shape;

  HostScan(const Shape& shape, int axis, const Fold& fold, std::uint32_t modulus = 0)
      : reduced_shape{shape} {
    reduced_shape[axis] = 1;
    const std::int64_t stride = axis == 0 ? shape[1] : 1;
    std::vector<std::uint32_t> totals;
    for (std::int64_t at = 0; at < shape[0] * shape[1]; ++at) {
      const auto scrambled = static_cast<std::uint32_t>((at + 3) * (at + 7) * 2654435761U);
      const std::uint32_t word = modulus == 0 ? scrambled | 0x10000U : scrambled % modulus;
      const std::int64_t along = at / stride % shape[axis];
      totals.push_back(along == 0 ? word : fold(totals[at - stride], word));
      words.emplace_back(word);
      scanned.emplace_back(totals.back());
      if (along == shape[axis] - 1) reduced.emplace_back(totals.back());
    }
  }

  void expect(Cases& cases, const Shape& shape, int axis, const Combiner& combiner) const {
    const Value x = cases.input(u32, shape, words);
    cases.expect(scan(x, axis, combiner), u32, shape, scanned);
    cases.expect(reduce(x, axis, combiner), u32, reduced_shape, reduced);
  }
};

TEST_CASE("a combiner that is not commutative sees the elements in order") {
  for (const Scope scope : both_scopes) {
    Cases cases{"in_order", scope};
    const std::vector<Shape> shapes = scope == Scope::item
                                          ? std::vector<Shape>{{3, 32}}
                                          : std::vector<Shape>{{2, 1100}, {37, 12}};
    for (const Shape& shape : shapes) {
      for (const int axis : {0, 1}) {
        HostScan{shape, axis, compose_maps<std::uint32_t>}.expect(cases, shape, axis,
                                                                  compose_maps<Value>);
      }
    }
    cases.run();
  }
}

TEST_CASE("scans in a group whose size is no power of two" * doctest::test_suite("oclgrind")) {
  Cases cases{"odd_group", Scope::group};
  cases.writer().set_group_size({74});
  const Shape shape{1, 300};
  HostScan{shape, 1, compose_maps<std::uint32_t>}.expect(cases, shape, 1, compose_maps<Value>);
  const HostScan sums{shape, 1, std::plus{}};
  cases.expect(scan_sum(cases.input(u32, shape, sums.words), 1), u32, shape, sums.scanned);
  cases.run();
}

TEST_CASE("a combiner may use the kernel's scalars, tiles and tables") {
  const Shape shape{2, 9};
  const auto on_host = [](std::uint32_t a, std::uint32_t b) { return (a + b) % 5; };
  const HostScan sums{shape, 1, on_host, 5};
  for (const Scope scope : both_scopes) {
    Cases cases{"captures", scope};
    const Value five = cases.input(u32, {}, {5});
    sums.expect(cases, shape, 1, [&](const Value& a, const Value& b) { return (a + b) % five; });
    const Value fives = cases.input(u32, {2, 1}, {5, 5});
    sums.expect(cases, shape, 1, [&](const Value& a, const Value& b) { return (a + b) % fives; });
    const Value table = cases.input(u32, {9}, {0, 1, 2, 3, 4, 0, 1, 2, 3});
    sums.expect(cases, shape, 1,
                [&](const Value& a, const Value& b) { return gather(table, {a + b}); });
    cases.run();
  }
}

TEST_CASE("a combiner that is one operation has that operation's identity") {
  Cases cases{"identities", Scope::group};
  const Shape shape{1, 70};
  HostScan{shape, 1, std::multiplies{}}.expect(cases, shape, 1, std::multiplies{});
  cases.expect(scan(cases.input(i8, {3}, {-1, -2, 7}), 0, operator&), i8, {3}, {-1, -2, 6});
  cases.expect(scan(cases.input(boolean, {3}, {1, 0, 1}), 0, operator&), boolean, {3}, {1, 0, 0});
  cases.expect(scan(cases.input(i32, {3}, {4, 5, 6}), 0,
                    [](const Value& earlier, const Value& /*later*/) { return earlier; }),
               i32, {3}, {4, 4, 4});
  cases.run();
}

TEST_CASE("a combiner's indices do not wrap at 32 bits") {
  Cases cases{"factorials", Scope::item};
  const auto factorial = [](int n) {
    std::int64_t product = 1;
    for (int factor = 1; factor <= n + 1; ++factor) product *= factor;
    return product / 1000000;
  };
  const Value products = scan(cases.writer().iota({15}, 0) + 1, 0, std::multiplies{});
  cases.expect(cast(products / 1000000, i64), i64, {15}, tabulate(15, factorial));
  cases.run();
}

}  // namespace
}  // namespace tw::test
