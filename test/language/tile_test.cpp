#include "language/cases.hpp"

namespace tw::test {
namespace {

TEST_CASE("broadcasts, reshapes, transposes and gathers" * doctest::test_suite("oclgrind")) {
  for (const Scope scope : both_scopes) {
    Cases cases{"rearrange", scope};
    KernelWriter& w = cases.writer();
    const Value x = cases.input(i32, {2, 3}, counting(6));
    const Value column = cases.input(i32, {2, 1}, {10, 20});
    const Value row = cases.input(i32, {3}, {1, 2, 3});
    cases.expect(column + row, i32, {2, 3}, {11, 12, 13, 21, 22, 23});
    cases.expect(x * cases.input(i32, {}, {3}), i32, {2, 3}, {0, 3, 6, 9, 12, 15});
    cases.expect(select(column > 10, row, x), i32, {2, 3}, {0, 1, 2, 1, 2, 3});
    cases.expect(broadcast(column, {2, 2, 2}), i32, {2, 2, 2}, {10, 10, 20, 20, 10, 10, 20, 20});
    cases.expect(w.iota({2, 3}, 0) * 10 + w.iota({3}, -1), index, {2, 3}, {0, 1, 2, 10, 11, 12});
    cases.expect(transpose(x), i32, {3, 2}, {0, 3, 1, 4, 2, 5});
    cases.expect(reshape(transpose(x), {2, 3}) + x, i32, {2, 3}, {0, 4, 3, 7, 6, 10});

    const Value cube = cases.input(i32, {2, 3, 4}, counting(24));
    cases.expect(transpose(cube, {2, 0, 1}), i32, {4, 2, 3},
                 tabulate(4, 6, [](int r, int c) { return c * 4 + r; }));
    cases.expect(reshape(cube, {1, 2, 2, 1, 3, 2}), i32, {1, 2, 2, 1, 3, 2}, counting(24));
    cases.expect(cube.view({1, 1, 2}, {1, 2, 2}), i32, {1, 2, 2}, {18, 19, 22, 23});
    cases.expect(x.row(1), i32, {1, 3}, {3, 4, 5});
    cases.expect(x.column(2), i32, {2, 1}, {2, 5});
    cases.expect(x.element({1, 1}), i32, {}, {4});
    cases.expect(x + x.row(0), i32, {2, 3}, {0, 2, 4, 3, 5, 7});

    const Value at = cases.input(i8, {4}, {2, -1, 0, 3});
    cases.expect(gather(x, {1, at}), i32, {4}, {5, 0, 3, 0});
    cases.expect(gather(x, {w.iota({2, 1}, 0), at}), i32, {2, 4}, {2, 0, 0, 0, 5, 0, 3, 0});
    cases.expect(gather(row, {at.element({0})}), i32, {}, {3});
    cases.run();
  }
}

TEST_CASE("variables and their views" * doctest::test_suite("oclgrind")) {
  for (const Scope scope : both_scopes) {
    Cases cases{"variables", scope};
    KernelWriter& w = cases.writer();
    const Value x = cases.input(f32, {3, 3}, counting(9, 1));
    Tile t = w.declare_tile("t", {f32, {3, 3}, scope}, x);
    const Value before = t.value();
    t.row(0) = 0;
    t.column(2) += t.column(0);
    t.element({1, 1}) = t.element({2, 0});
    t.view({1, 0}, {2, 2}).row(1) *= -1;
    cases.expect(t.value(), f32, {3, 3}, {0, 0, 0, 4, 7, 10, -7, -8, 16});
    cases.expect(before, f32, {3, 3}, counting(9, 1));

    // An assignment reads all of its value before it writes any.
    t = x;
    t = transpose(t);
    cases.expect(t.value(), f32, {3, 3}, {1, 4, 7, 2, 5, 8, 3, 6, 9});
    t.view({1, 0}, {2, 3}) = t.view({0, 0}, {2, 3});
    cases.expect(t.value(), f32, {3, 3}, {1, 4, 7, 1, 4, 7, 2, 5, 8});
    t -= t.element({0, 0});
    t = t.row(2);
    cases.expect(t.value(), f32, {3, 3}, {1, 4, 7, 1, 4, 7, 1, 4, 7});

    Tile a = w.declare_tile("a", {f32, {1, 3}, scope}, x.row(0));
    Tile b = w.declare_tile("b", {f32, {1, 3}, scope}, x.row(1));
    const Value old_a = a.value();
    a = b;
    b = old_a;
    Tile pieces = w.declare_tile("pieces", {f32, {2, 3}, scope});
    pieces.row(0) = a;
    pieces.row(1) = pieces.row(0) * b;
    cases.expect(pieces.value(), f32, {2, 3}, {4, 5, 6, 4, 10, 18});

    Tile total = w.declare_tile("total", {f32, {}, scope}, 1);
    total += reduce_sum(a, 1);
    cases.expect(total.value(), f32, {}, {16});
    cases.run();
  }
}

/// Gives the indices 2, 0 and 1.
Value add_constant_tiles(Cases& cases, const std::vector<DataType>& types) {
  Value at = cases.input(i32, {3}, {2, 0, 1});
  for (const DataType type : types) {
    cases.describe(std::string{name_of(type)});
    const Value tile = cases.writer().declare_constant_tile({{{1, 2, 3}, {4, 5, 127}}, type});
    cases.expect(tile, type, {2, 3}, {1, 2, 3, 4, 5, 127});
    cases.expect(reshape(gather(tile, {1, at}), {1, 3}), type, {1, 3}, {127, 4, 5});
  }
  cases.describe("");
  return at;
}

TEST_CASE("constants of 64-bit integers") {
  for (const Scope scope : both_scopes) {
    Cases cases{"long_constants", scope};
    add_constant_tiles(cases, {i64, u64});
    cases.expect(cases.writer().constant(i64, INT64_MIN), i64, {}, {INT64_MIN});
    cases.expect(cases.writer().constant(u64, UINT64_MAX), u64, {}, {UINT64_MAX});
    cases.run();
  }
}

TEST_CASE("constant tiles of every type, shape and size") {
  for (const Scope scope : both_scopes) {
    Cases cases{"constants", scope};
    KernelWriter& w = cases.writer();
    const Value at = add_constant_tiles(cases, {i8, u8, i16, u16, i32, u32, f16, bf16, f32});
    cases.expect(w.declare_constant_tile({{true}, {false}}), boolean, {2, 1}, {true, false});
    cases.expect(w.declare_constant_tile({{0.5f, 0.5f}}), f32, {1, 2}, {0.5});
    cases.expect(w.declare_constant_tile({counting(12), {2, 3, 2}, i32}), i32, {2, 3, 2},
                 counting(12));
    const Value specials = w.declare_constant_tile({{nan_f32, -inf_f32, 1.5f}});
    cases.expect(gather(specials, {0, at}), f32, {3}, {1.5f, nan_f32, -inf_f32});
    cases.expect(gather(w.declare_constant_tile({{inf_f32, 2.0f}}), {0, at}), f32, {3},
                 {0, inf_f32, 2});
    cases.expect(w.constant(i32, INT32_MIN), i32, {}, {INT32_MIN});

    const Value squares =
        w.declare_constant_tile({tabulate(5000, [](int n) { return n * n; }), {5000}, i32});
    cases.expect(gather(squares, {at * 2500 - 1}), i32, {3}, {4999 * 4999, 0, 2499 * 2499});
    cases.run();
  }
}

}  // namespace
}  // namespace tw::test
