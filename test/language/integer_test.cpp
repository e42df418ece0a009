#include <algorithm>
#include <cstdint>

#include "language/cases.hpp"

namespace tw::test {
namespace {

using Bits = std::uint64_t;

/// An integer type, modelled on 64 bits that are extended as its signedness asks.
struct Model {
  int width;
  bool is_signed;

  [[nodiscard]] Bits wrap(Bits x) const {
    const int spare = 64 - width;
    return is_signed ? Bits(std::int64_t(x << spare) >> spare) : x << spare >> spare;
  }
  [[nodiscard]] bool is_negative(Bits x) const { return is_signed && std::int64_t(x) < 0; }
  [[nodiscard]] Bits magnitude(Bits x) const { return is_negative(x) ? -x : x; }
  [[nodiscard]] bool less(Bits a, Bits b) const {
    return is_signed ? std::int64_t(a) < std::int64_t(b) : a < b;
  }
  [[nodiscard]] Bits divide(Bits a, Bits b) const {
    if (b == 0) return 0;
    const Bits quotient = magnitude(a) / magnitude(b);
    return is_negative(a) == is_negative(b) ? quotient : -quotient;
  }
  [[nodiscard]] Bits shift_right(Bits a, Bits b) const {
    return is_negative(a) ? ~(~a >> b % width) : a >> b % width;
  }
};

void add_operators(Cases& cases, DataType type) {
  const Model m{static_cast<int>(size_of(type)) * 8, name_of(type)[0] == 'i'};
  const Bits top = Bits{1} << (m.width - 1);
  const std::vector<Bits> left{top, top - 1, Bits(-7), 7, 0, 200, Bits(-1), 5, top + 3, 100};
  const std::vector<Bits> right{Bits(-1), 1, 3, Bits(-3), 0, 100, Bits(m.width), 0, 67, 100};
  const auto each = [&](const std::function<Bits(Bits, Bits)>& f) {
    return tabulate(10, [&](int n) { return m.wrap(f(m.wrap(left[n]), m.wrap(right[n]))); });
  };
  const Shape shape{2, 5};
  const Value x = cases.input(type, shape, each([](Bits a, Bits) { return a; }));
  const Value y = cases.input(type, shape, each([](Bits, Bits b) { return b; }));
  const auto gives = [&](const Value& value, const std::function<Bits(Bits, Bits)>& f,
                         SourceLocation location = SourceLocation::current()) {
    cases.expect(value, type, shape, each(f), {}, location);
  };
  const auto tests = [&](const Value& value, const std::function<Bits(Bits, Bits)>& f,
                         SourceLocation location = SourceLocation::current()) {
    cases.expect(value, boolean, shape, each(f), {}, location);
  };

  cases.describe(std::string{name_of(type)});
  gives(-x, [](Bits a, Bits) { return -a; });
  gives(x + y, std::plus{});
  gives(x - y, std::minus{});
  gives(x * y, std::multiplies{});
  gives(x / y, [&](Bits a, Bits b) { return m.divide(a, b); });
  gives(x % y, [&](Bits a, Bits b) { return a - m.divide(a, b) * b; });
  gives(x / 4 + x % 8, [&](Bits a, Bits) { return m.divide(a, 4) + a - m.divide(a, 8) * 8; });
  gives((x + y) / 2, [&](Bits a, Bits b) { return m.divide(m.wrap(a + b), 2); });
  gives(~x, [](Bits a, Bits) { return ~a; });
  gives(x & y, std::bit_and{});
  gives(x | y, std::bit_or{});
  gives(x ^ y, std::bit_xor{});
  gives(x << y, [&](Bits a, Bits b) { return a << b % m.width; });
  gives(x >> y, [&](Bits a, Bits b) { return m.shift_right(a, b); });
  gives(abs(x), [&](Bits a, Bits) { return m.magnitude(a); });
  gives(min(x, y), [&](Bits a, Bits b) { return m.less(a, b) ? a : b; });
  gives(max(x, y), [&](Bits a, Bits b) { return m.less(a, b) ? b : a; });
  gives(clamp(x, 6, 99), [&](Bits a, Bits) { return m.less(a, 6) ? 6 : std::min(a, Bits{99}); });
  gives(select(x < y, x, 9), [&](Bits a, Bits b) { return m.less(a, b) ? a : 9; });
  tests(!x, [](Bits a, Bits) { return a == 0; });
  tests(x == y, std::equal_to{});
  tests(x != y, std::not_equal_to{});
  tests(x < y, [&](Bits a, Bits b) { return m.less(a, b); });
  tests(x <= y, [&](Bits a, Bits b) { return !m.less(b, a); });
  tests(x > y, [&](Bits a, Bits b) { return m.less(b, a); });
  tests(x >= y, [&](Bits a, Bits b) { return !m.less(a, b); });
}

TEST_CASE("integer operators wrap at their own width and never trap") {
  for (const Scope scope : both_scopes) {
    for (const auto& types : {std::array{i8, u8}, {i16, u16}, {i32, u32}, {i64, u64}}) {
      Cases cases{"integers", scope};
      for (const DataType type : types) add_operators(cases, type);
      cases.run();
    }
  }
}

TEST_CASE("logic, index arithmetic and compound assignment") {
  for (const Scope scope : both_scopes) {
    Cases cases{"logic", scope};
    const Value p = cases.input(boolean, {4}, {false, false, true, true});
    const Value q = cases.input(boolean, {4}, {false, true, false, true});
    cases.expect(!p, boolean, {4}, {1, 1, 0, 0});
    cases.expect(~p, boolean, {4}, {1, 1, 0, 0});
    cases.expect(p & q, boolean, {4}, {0, 0, 0, 1});
    cases.expect(p | q, boolean, {4}, {0, 1, 1, 1});
    cases.expect(p ^ q, boolean, {4}, {0, 1, 1, 0});
    cases.expect(p == q, boolean, {4}, {1, 0, 0, 1});
    cases.expect(p != true, boolean, {4}, {1, 1, 0, 0});
    cases.expect(select(p, q, !q), boolean, {4}, {1, 0, 0, 1});
    cases.expect(select(p, 2.5f, -1.0f), f32, {4}, {-1, -1, 2.5, 2.5});

    const Value x = cases.input(i32, {4}, {-7, 0, 6, 100});
    const Value at = cast(x, index);
    cases.expect(at / 2 * 10 + at % 2, index, {4}, {-31, 0, 30, 500});
    cases.expect(max(-at, at >> 1), index, {4}, {7, 0, 3, 50});

    Tile t = cases.writer().declare_tile("t", {i32, {4}, scope}, x);
    t += 9;
    t *= 6;
    t -= x;
    t /= 2;
    cases.expect(t.value(), i32, {4}, {9, 27, 42, 277});
    cases.expect(!t, boolean, {4}, {false});
    t %= 16;
    t <<= 3;
    t |= 1;
    t ^= 24;
    t &= 61;
    t >>= 2;
    cases.expect(t.value(), i32, {4}, {4, 0, 2, 12});
    cases.run();
  }
}

}  // namespace
}  // namespace tw::test
