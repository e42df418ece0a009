#include <algorithm>
#include <cmath>

#include "matrix/around.hpp"

namespace tw::test {
namespace {

TEST_CASE_FIXTURE(Around, "a product outside any loop") {
  finish(matmul(a_at(16), b_at(n, 16)), product(16, 48), any_copies);
}

TEST_CASE_FIXTURE(Around, "a loop whose start and step are not the tile's") {
  Tile sums = zeros();
  const auto body = [&](const Value& k) { sums += matmul(a_at(k), b_at(n, k)); };
  SUBCASE("from before the tensor") {
    w.for_range(-40, a.dim(1), tile_depth, body);
    finish(sums, product(), any_copies);
  }
  SUBCASE("from a column that is not aligned") {
    w.for_range(3, a.dim(1), tile_depth, body);
    finish(sums, product(3, 112), any_copies);
  }
  SUBCASE("by a step that is not a literal") {
    w.for_range(0, a.dim(1), b.dim(0) / 28 * tile_depth, body);
    finish(sums, Matrix::of(lhs.rows, lhs.columns, [&](auto row, auto k) {
                   return k / tile_depth % 2 == 0 ? lhs(row, k) : 0;
                 }) * rhs.transposed());
  }
  SUBCASE("downwards") {
    w.for_range(96, -1, -tile_depth, body);
    finish(sums, product(), any_copies);
  }
  SUBCASE("to an end before the tensor's") {
    w.for_range(0, 33, tile_depth, body);
    finish(sums, product(0, 64), any_copies);
  }
}

TEST_CASE_FIXTURE(Around, "a loop that is left early") {
  Tile sums = zeros();
  Body leave = [&] { w.break_loop(); };
  SUBCASE("by a break") {}
  SUBCASE("by a return") {
    leave = [&] {
      w.store(out, sums, {m, n});
      w.return_now();
    };
  }
  w.for_range(0, a.dim(1), tile_depth, [&](const Value& k) {
    sums += matmul(a_at(k), b_at(n, k));
    w.if_then(k == tile_depth, leave);
  });
  finish(sums, product(0, 64), any_copies);
}

TEST_CASE_FIXTURE(Around, "a product that only some iterations make") {
  Tile sums = zeros();
  w.for_range(0, a.dim(1), tile_depth, [&](const Value& k) {
    w.if_then(k >= 64, [&] { sums += matmul(a_at(k), b_at(n, k)); });
  });
  finish(sums, product(64, 112), any_copies);
}

TEST_CASE_FIXTURE(Around, "sums that the loop changes between products") {
  Tile sums = zeros();
  w.for_range(0, a.dim(1), tile_depth, [&](const Value& k) {
    sums *= 2;
    sums += matmul(a_at(k), b_at(n, k));
  });
  const Matrix weighted = Matrix::of(lhs.rows, lhs.columns, [&](auto row, auto k) {
    return lhs(row, k) * (8 >> (k / tile_depth));
  });
  finish(sums, weighted * rhs.transposed());
}

TEST_CASE_FIXTURE(Around, "two products share an operand in one loop") {
  Tile first = zeros();
  Tile second = zeros();
  w.for_range(0, a.dim(1), tile_depth, [&](const Value& k) {
    const Value shared = a_at(k);
    first += matmul(shared, b_at(n, k));
    second += matmul(shared, b_at(n + 1, k));
  });
  const Matrix plain = product();
  finish(first - second, Matrix::of(plain.rows, plain.columns, [&](auto row, auto column) {
           return plain(row, column) - (column + 1 < plain.columns ? plain(row, column + 1) : 0);
         }));
}

TEST_CASE("operands that are cast first") {
  for (const DataType type : {f32, i8}) {
    INFO(name_of(type));
    Around k{type};
    k.finish(k.sum_over_depth([&](const Value& depth) {
      return matmul(cast(k.a_at(depth), bf16), cast(k.b_at(k.n, depth), bf16));
    }),
             k.product(), any_copies);
  }
}

TEST_CASE_FIXTURE(Around, "operands that are computed first") {
  SUBCASE("the lhs") {
    finish(sum_over_depth([&](const Value& k) { return matmul(a_at(k) * 2 + 1, b_at(n, k)); }),
           lhs.map([](double x) { return x * 2 + 1; }) * rhs.transposed(), any_copies);
  }
  SUBCASE("the rhs") {
    finish(sum_over_depth([&](const Value& k) { return matmul(a_at(k), abs(b_at(n, k))); }),
           lhs * rhs.map([](double x) { return std::abs(x); }).transposed(), any_copies);
  }
}

TEST_CASE_FIXTURE(Around, "operands whose border is not zero") {
  const Sampler ones = Sampler{}.fill(1);
  const Value sums = sum_over_depth([&](const Value& k) {
    return matmul(w.load(a, {m, k}, {tile_rows, tile_depth}, ones),
                  transpose(w.load(b, {n, k}, {tile_columns, tile_depth}, ones)));
  });
  finish(sums, product().map([](double x) { return x + (128 - 112); }), any_copies);
}

TEST_CASE_FIXTURE(Around, "an operand that the loop does not change") {
  const auto repeated = [](const Matrix& x) {
    return Matrix::of(x.rows, x.columns, [&](auto row, auto k) { return x(row, k % tile_depth); });
  };
  SUBCASE("the lhs") {
    const Value fixed = a_at(0);
    finish(sum_over_depth([&](const Value& k) { return matmul(fixed, b_at(n, k)); }),
           repeated(lhs) * rhs.transposed());
  }
  SUBCASE("the rhs") {
    const Value fixed = b_at(n, 0);
    finish(sum_over_depth([&](const Value& k) { return matmul(a_at(k), fixed); }),
           lhs * repeated(rhs).transposed());
  }
}

TEST_CASE_FIXTURE(Around, "an operand that the kernel itself has stored") {
  SUBCASE("in a local tile") {
    const auto own = w.declare_local_tile("own", {f16, {tile_rows, tile_depth}});
    finish(sum_over_depth([&](const Value& k) {
             w.store(own, a_at(k), {0, 0});
             return matmul(w.load(own, {0, 0}, {tile_rows, tile_depth}), b_at(n, k));
           }),
           product(), any_copies);
  }
  SUBCASE("in its tensor, for the next iteration") {
    lhs = Matrix::random(f16, tile_rows, 112, 5);
    rhs = Matrix::random(f16, tile_columns, 112, 6);
    const Value sums = sum_over_depth([&](const Value& k) {
      const Value left = a_at(k);
      w.store(a, left, {m, k + tile_depth});
      return matmul(left, b_at(n, k));
    });
    const Matrix repeated = Matrix::of(lhs.rows, lhs.columns,
                                       [&](auto row, auto k) { return lhs(row, k % tile_depth); });
    finish(sums, repeated * rhs.transposed(), any_copies);
  }
}

/// A tensor of rank 3, with the rows of `x` in layers of 8.
Array in_layers(const Matrix& x) {
  return place(f16, {x}).view({x.rows / 8, 8, x.columns}, {8 * x.columns, x.columns, 1});
}

TEST_CASE("operands whose lines span two axes of their tensors") {
  const Matrix lhs = Matrix::random(f16, 72, 112, 1);
  const Matrix rhs = Matrix::random(f16, 112, 56, 2);
  Matrix expected = lhs * rhs;
  std::int64_t rows = tile_rows;
  std::vector<int> order{0, 1, 2};
  Path path;
  SUBCASE("in one box") {}
  SUBCASE("more than a box holds") {
    rows = 320;
    path.copies = Copies::cp_async;
  }
  SUBCASE("in another order than the tensor's") {
    order = {1, 0, 2};
    path.copies = Copies::cp_async;
    expected =
        Matrix::of(expected.rows, expected.columns, [plain = expected](auto row, auto column) {
          const auto from = row - row % 64 + row % 8 * 8 + row % 64 / 8;
          return from < plain.rows ? plain(from, column) : 0;
        });
  }
  KernelWriter w{"layered"};
  const TensorOperand a = declare(w, "a", f16, 3);
  const TensorOperand b = declare(w, "b", f16, 3);
  const TensorOperand out = declare(w, "out", f32);
  const auto origin = w.cover(out, {rows, tile_columns}, Scope::group);
  Tile sums = w.declare_tile("sums", {f32, {rows, tile_columns}}, 0);
  w.for_range(0, a.dim(2), tile_depth, [&](const Value& k) {
    const Value left =
        w.load(a, {origin[0] / 8, 0, k}, {rows / 8, 8, tile_depth}, Sampler{}.along(order));
    const Value right = w.load(b, {k / 8, 0, origin[1]}, {tile_depth / 8, 8, tile_columns});
    sums += matmul(reshape(left, {rows, tile_depth}), reshape(right, {tile_depth, tile_columns}));
  });
  w.store(out, sums, {origin[0], origin[1]});
  check({w.emit_kernel(), {in_layers(lhs), in_layers(rhs)}, f32, {expected}, path});
}

TEST_CASE_FIXTURE(Around, "blocks that a tensor picks") {
  const auto block_for = [&](const Value& k) { return cast(w.load(b, {0, k}), index) & 3; };
  const Value sums = sum_over_depth(
      [&](const Value& k) { return matmul(a_at(block_for(k) * tile_depth), b_at(n, k)); });
  const Matrix picked = Matrix::of(lhs.rows, lhs.columns, [&](auto row, auto k) {
    const auto block = static_cast<int>(rhs(0, k - k % tile_depth)) & 3;
    const auto column = block * tile_depth + k % tile_depth;
    return column < lhs.columns ? lhs(row, column) : 0;
  });
  finish(sums, picked * rhs.transposed(), any_copies);
}

TEST_CASE("one tile is both operands, and the result is transposed") {
  Around k{f16, f32, tile_rows};
  k.lhs = Matrix::random(f16, 56, 112, 7);
  Tile sums = k.w.declare_tile("sums", {f32, {tile_rows, tile_rows}}, 0);
  k.w.for_range(0, k.a.dim(1), tile_depth, [&](const Value& depth) {
    const Value tile = k.a_at(depth);
    sums += matmul(tile, transpose(tile));
  });
  k.finish(sums + transpose(sums),
           (k.lhs * k.lhs.transposed()).map([](double x) { return 2 * x; }));
}

TEST_CASE_FIXTURE(Around, "an operand's memory is reused only after its last product has ended") {
  // The sums of columns put barriers in the loop, which a product in flight runs past.
  const Value fixed = a_at(0);
  Tile totals = w.declare_tile("totals", {f32, {1, tile_columns}}, 0);
  Tile sums = zeros();
  w.for_range(0, a.dim(1), tile_depth, [&](const Value& k) {
    sums += matmul(fixed, b_at(n, k));
    totals += reduce_sum(b_at(n, k), 0);
  });
  const Matrix factors = Matrix::of(lhs.rows, lhs.columns, [&](auto row, auto k) {
    return lhs(row, k % tile_depth) + 1 + (k >= 64 && k < 96 ? lhs(row, k) : 0);
  });
  const Value last = matmul(a_at(64), b_at(n, 64));
  finish(sums + totals + last, factors * rhs.transposed());
}

TEST_CASE("element-wise code on the sums") {
  Around k{f16, f16};
  const Value bias = cast(k.w.load(k.a, {0, k.n}, {tile_columns}), f32);
  const Value scale = cast(k.w.load(k.a, {k.m, 1}, {tile_rows, 1}), f32);
  const Value row = k.w.iota({tile_rows, tile_columns}, 0) + k.m;
  const Value column = k.w.iota({tile_rows, tile_columns}, 1) + k.n;
  const Matrix plain = k.product();
  k.finish(select(row == column, 7.0F, max(k.product_at(k.n) + bias, 0) * scale),
           Matrix::of(plain.rows, plain.columns, [&](auto i, auto j) {
             return i == j ? 7 : std::max(plain(i, j) + k.lhs(0, j), 0.0) * k.lhs(i, 1);
           }));
}

TEST_CASE_FIXTURE(Around, "reductions of the sums, along both axes") {
  const Matrix plain = product();
  const Value sums = product_at(n);
  finish(sums - reduce_sum(sums, 0) + reduce_max(abs(sums), 1),
         Matrix::of(plain.rows, plain.columns, [&](std::int64_t row, std::int64_t column) {
           double total = 0;
           double greatest = 0;
           for (std::int64_t i = 0; i < plain.rows; ++i) {
             if (i / tile_rows == row / tile_rows) total += plain(i, column);
           }
           for (std::int64_t j = 0; j < plain.columns; ++j) {
             if (j / tile_columns != column / tile_columns) continue;
             greatest = std::max(greatest, std::abs(plain(row, j)));
           }
           return plain(row, column) - total + greatest;
         }));
}

TEST_CASE("a pipelined loop inside another, as in a search") {
  // With three and four steps in the inner loop, its buffers start anywhere in their cycle.
  for (const int depth : {24, 96, 112}) {
    INFO("depth ", depth);
    Around k{f16, i32, 1};
    k.lhs = Matrix::random(f16, 56, depth, 3);
    k.rhs = Matrix::random(f16, 5 * tile_columns, depth, 4);
    Tile least = k.w.declare_tile("least", {f32, {tile_rows, 1}}, 1e9F);
    Tile where = k.w.declare_tile("where", {index, {tile_rows, 1}}, 0);
    k.w.for_range(0, k.b.dim(0), tile_columns, [&](const Value& column) {
      const Value sums = k.product_at(column);
      where = select(reduce_min(sums, 1) < least, argmin(sums, 1) + column, where);
      least = min(least, reduce_min(sums, 1));
    });
    const Matrix plain = k.product();
    k.finish(cast(where, i32), Matrix::of(plain.rows, 1, [&](std::int64_t row, auto) {
               const auto first = plain.values.begin() + row * plain.columns;
               return static_cast<double>(std::min_element(first, first + plain.columns) - first);
             }));
  }
}

TEST_CASE_FIXTURE(Around, "a pipeline does not wrap around when it looks ahead by a huge step") {
  // One step fits 32 bits, and four do not.
  const Value huge = min(a.dim(1), 1) * (1 << 29);
  bool can_fit = true;
  bool is_in_branch = false;
  SUBCASE("in the loop's own body") {}
  SUBCASE("in a branch that folds away") { is_in_branch = true; }
  SUBCASE("by a step that never fits") { can_fit = false; }
  const Value step = can_fit ? huge : a.dim(1) * 8'000'000;
  Tile sums = zeros();
  w.for_range(0, 2, 1, [&](const Value& /*turn*/) {
    w.for_range(0, a.dim(1), step, [&](const Value& k) {
      const auto accumulate = [&] { sums += matmul(a_at(k), b_at(n, k)); };
      if (is_in_branch) {
        w.if_then(k >= 0, accumulate);
      } else {
        accumulate();
      }
    });
  });
  finish(sums * 0.5F, product(0, tile_depth), any_copies);
}

TEST_CASE_FIXTURE(Around, "one product is an operand of the next") {
  const auto small = [](const Value& x) { return cast(clamp(x, -9, 9), f16); };
  const auto clamped = [](double x) { return std::clamp(x, -9.0, 9.0); };
  const auto corner = [](const Matrix& x, std::int64_t rows) {
    return Matrix::of(rows, tile_depth, [&](auto row, auto column) { return x(row, column); });
  };
  SUBCASE("its lhs") {
    finish(matmul(small(product_at(0)), b_at(n, 0)),
           corner(product().map(clamped), lhs.rows) * corner(rhs, rhs.rows).transposed());
  }
  SUBCASE("its rhs") {
    const Value first = sum_over_depth([&](const Value& k) {
      return matmul(w.load(a, {0, k}, {tile_rows, tile_depth}), b_at(n, k));
    });
    const Matrix top = Matrix::of(lhs.rows, tile_rows, [&](auto i, auto k) { return lhs(i, k); });
    finish(matmul(w.load(a, {m, 0}, {tile_rows, tile_rows}), small(first)),
           top * product().map(clamped));
  }
}

}  // namespace
}  // namespace tw::test
