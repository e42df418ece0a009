// However a product is written, it gives the same values and takes the same fast path.

#include "matrix/around.hpp"

namespace tw::test {
namespace {

struct Spelled : Around {
  using Around::Around;
  Value term(const Operand& k) { return matmul(a_at(k), b_at(n, k)); }
  /// A number from 0 to 3 that only the data tells, which is `picked(column)`.
  Value pick(const Operand& column) { return cast(w.load(b, {0, column}), i32) & 3; }
  [[nodiscard]] int picked(std::int64_t column) const {
    return column < rhs.columns ? static_cast<int>(rhs(0, column)) & 3 : 0;
  }
  /// The product after each element of the lhs has been replaced.
  [[nodiscard]] Matrix with_lhs(const std::function<double(std::int64_t, std::int64_t)>& at) const {
    return Matrix::of(lhs.rows, lhs.columns, at) * rhs.transposed();
  }
  [[nodiscard]] double lhs_or_zero(std::int64_t row, std::int64_t k) const {
    return row >= 0 && row < lhs.rows && k >= 0 && k < lhs.columns ? lhs(row, k) : 0;
  }
};

TEST_CASE_FIXTURE(Spelled, "operands may be spelled in any way") {
  std::function<Value(const Value&)> of;
  Matrix expected = product();
  const Tile declared = w.declare_tile("declared", {f16, {tile_rows, tile_depth}}, 0);
  SUBCASE("through a declared tile") {
    of = [&](const Value& k) {
      w.load(declared, a, {m, k});
      return matmul(declared, b_at(n, k));
    };
  }
  SUBCASE("widened") {
    of = [&](const Value& k) { return matmul(cast(a_at(k), f32), cast(b_at(n, k), f32)); };
  }
  SUBCASE("at coordinates that are tiles") {
    of = [&](const Value& k) {
      const Coords at{m + w.iota({tile_rows, 1}, 0), k + w.iota({1, tile_depth}, 1)};
      return matmul(w.load(a, at), b_at(n, k));
    };
  }
  SUBCASE("both scaled") {
    of = [&](const Value& k) { return matmul(a_at(k) * 2, b_at(n, k) * -1); };
    expected = expected.map([](double x) { return -2 * x; });
  }
  SUBCASE("masked") {
    of = [&](const Value& k) {
      const Sampler first_70 = Sampler{}.mask(k + w.iota({1, tile_depth}, 1) < 70);
      return matmul(w.load(a, {m, k}, {tile_rows, tile_depth}, first_70), b_at(n, k));
    };
    expected = product(0, 70);
  }
  SUBCASE("as the sum of two loads") {
    of = [&](const Value& k) { return matmul(a_at(k) + a_at(k + 8), b_at(n, k)); };
    expected = with_lhs([&](auto i, auto k) { return lhs(i, k) + lhs_or_zero(i, k + 8); });
  }
  finish(sum_over_depth(of), expected, full_pipeline);
}

TEST_CASE_FIXTURE(Spelled, "accumulation may be spelled in any way") {
  Tile sums = zeros();
  SUBCASE("subtracted") {
    w.for_range(0, a.dim(1), tile_depth, [&](const Value& k) { sums -= term(k); });
    finish(sums, product().map(std::negate{}), full_pipeline);
  }
  SUBCASE("two terms at once") {
    w.for_range(0, a.dim(1), 2 * tile_depth,
                [&](const Value& k) { sums += term(k) + term(k + tile_depth); });
    finish(sums, product(), full_pipeline);
  }
  SUBCASE("in two accumulators that share an operand") {
    Tile others = zeros();
    w.for_range(0, a.dim(1), tile_depth, [&](const Value& k) {
      sums += term(k);
      others += matmul(a_at(k), b_at(n, k) * 3);
    });
    finish(others - sums, product().map([](double x) { return 2 * x; }), full_pipeline);
  }
}

TEST_CASE_FIXTURE(Spelled, "loops may be spelled in any way") {
  Tile sums = zeros();
  Matrix expected = product();
  const auto count_in = [&](DataType type) {
    Tile k = w.declare_tile("k", {type}, 0);
    w.while_loop([&] { return k < cast(a.dim(1), type); },
                 [&] {
                   sums += term(k);
                   k += tile_depth;
                 });
  };
  SUBCASE("while an index counts") { count_in(index); }
  SUBCASE("while an i32 counts") { count_in(i32); }
  SUBCASE("while a u32 counts") { count_in(u32); }
  SUBCASE("until an index meets its end") {
    Tile k = w.declare_tile("k", {index}, 4 * tile_depth);
    w.while_loop([&] { return k != 0; },
                 [&] {
                   sums += term(k - tile_depth);
                   k -= tile_depth;
                 });
  }
  SUBCASE("with a coordinate that is bumped") {
    Tile k = w.declare_tile("k", {index}, 96);
    w.for_range(0, 4, 1, [&](const Value& /*step*/) {
      sums += term(k);
      k -= tile_depth;
    });
  }
  SUBCASE("nested, where some inner loops are empty") {
    w.for_range(-128, 256, 64, [&](const Value& outer) {
      w.for_range(max(outer, 0), min(outer + 64, a.dim(1)), tile_depth,
                  [&](const Value& k) { sums += term(k); });
    });
  }
  SUBCASE("skipping the blocks that the data names") {
    w.for_range(0, 5, 1, [&](const Value& round) {
      w.for_range(0, a.dim(1), tile_depth, [&](const Value& k) {
        w.if_then(pick(k + round) < 2, [&] { w.continue_loop(); });
        sums += term(k);
      });
    });
    expected = with_lhs([&](auto i, auto k) {
      int rounds = 0;
      for (int round = 0; round < 5; ++round) rounds += picked(k - k % tile_depth + round) / 2;
      return rounds * lhs(i, k);
    });
  }
  finish(sums, expected, full_pipeline);
}

TEST_CASE_FIXTURE(Spelled, "a loop up to the greatest index may be left by a break") {
  Tile sums = zeros();
  Tile k = w.declare_tile("k", {index}, 0);
  w.while_loop([&] { return k <= INT64_MAX; },
               [&] {
                 w.if_then(k >= a.dim(1), [&] { w.break_loop(); });
                 sums += term(k);
                 k += tile_depth;
               });
  finish(sums, product(), any_copies);
}

TEST_CASE_FIXTURE(Spelled, "a sum of many products needs room for the operands of one") {
  Tile sums = zeros();
  std::vector<Value> partial{term(0)};
  for (int step = 1; step < 48; ++step) partial.push_back(partial.back() + term(step * tile_depth));
  sums += partial.back();
  finish(sums, product(), any_copies);
}

TEST_CASE_FIXTURE(Spelled, "coordinates may come from memory") {
  Path path = full_pipeline;
  const auto load_a = [&](const Operand& row, const Operand& k) {
    return w.load(a, {row, k}, {tile_rows, tile_depth});
  };
  const auto check_sum = [&](const std::function<Value(const Value&)>& left,
                             const Matrix& expected) {
    finish(sum_over_depth([&](const Value& k) { return matmul(left(k), b_at(n, k)); }), expected,
           path);
  };
  SUBCASE("once, and far outside the tensor for some groups") {
    const Value row = cast(pick(3), index) + m * (std::int64_t{1} << 26);
    check_sum([&](const Value& k) { return load_a(row, k); }, with_lhs([&](auto i, auto k) {
                return i < tile_rows ? lhs_or_zero(i + picked(3), k) : 0;
              }));
  }
  SUBCASE("in every iteration, and not always aligned") {
    check_sum([&](const Value& k) { return load_a(m, k + cast(pick(k + 1) * 4, index)); },
              with_lhs([&](auto i, auto k) {
                return lhs_or_zero(i, k + 4 * picked(k - k % tile_depth + 1));
              }));
  }
  SUBCASE("for each row") {
    path.copies = Copies::cp_async;
    const Value rows = cast(cast(w.load(a, {m, 0}, {tile_rows, 1}), i32), index) * 9;
    check_sum([&](const Value& k) { return load_a(rows, k); }, with_lhs([&](auto i, auto k) {
                return lhs_or_zero(static_cast<std::int64_t>(lhs(i, 0)) * 9, k);
              }));
  }
}

TEST_CASE("a result may be stored in parts") {
  Spelled k{f16, f16};
  const Value sums = k.product_at(k.n);
  for (const std::int64_t first : {0, 16}) {
    const Value part = transpose(sums.view({0, first}, {tile_rows, 16}) * 2);
    k.w.store(k.out, part, {k.m, k.n + first}, Sampler{}.along({1, 0}));
  }
  check({.kernel = k.w.emit_kernel(),
         .inputs = {place(f16, {k.lhs}), place(f16, {k.rhs})},
         .result_type = f16,
         .expected = {k.product().map([](double x) { return 2 * x; })},
         .path = full_pipeline});
}

}  // namespace
}  // namespace tw::test
