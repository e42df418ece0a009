// Element-wise pieces, linked onto kernels that know nothing of them.

#include <algorithm>

#include "storage/kernels.hpp"

namespace tw::test {
namespace {

Kernel product(DataType type) {
  KernelWriter w{"product"};
  const auto a = w.declare_tensor_argument("a", any_size(type, 2));
  const auto b = w.declare_tensor_argument("b", any_size(type, 2));
  const auto c = w.declare_tensor_argument("c", any_size(type, 2));
  const Coords at = w.cover(c, Shape{8, 8}, Scope::group);
  auto sums = w.declare_tile("sums", {f32, {8, 8}}, 0);
  w.for_range(0, a.dim(1), 4, [&](const Value& k) {
    sums += matmul(w.load(a, {at[0], k}, {8, 4}), w.load(b, {k, at[1]}, {4, 8}));
  });
  w.store(c, sums, at);
  return w.emit_kernel();
}

Piece add_tensor(Shape shape) {
  return [shape = std::move(shape)](PieceWriter& w, const Value& x) {
    return x + w.declare_tensor_argument("addend", {x.type(), shape});
  };
}

Value scale_piece(PieceWriter& w, const Value& x) {
  return x * w.declare_scalar_argument("factor", x.type());
}
Value relu_piece(PieceWriter& /*w*/, const Value& x) { return max(x, 0); }

TEST_CASE("a product with bias, residual, scale and ReLU gives the values of the unfused chain") {
  const Shape shape{11, 13};
  const std::vector<int> a = jumble({11, 6}, 60);
  const std::vector<int> b = jumble({6, 13}, 60, 2);
  std::vector<int> bias = jumble({13}, 2000, 3);
  for (int& value : bias) value = -2 * value - 4000;
  const std::vector<int> residual = jumble(shape, 100, 4);
  const std::vector<int> by_row = jumble({11}, 100, 5);

  // Each step rounds to f16, as it does when it is a launch of its own.
  const auto rounded = [](double value) { return as_double(convert(value, f16)); };
  std::vector<double> expected;
  for (int number = 0; number < 11 * 13; ++number) {
    int dot = 0;
    for (int k = 0; k < 6; ++k) dot += a[number / 13 * 6 + k] * b[k * 13 + number % 13];
    double value = rounded(dot);
    for (const int addend : {bias[number % 13], residual[number], by_row[number / 13]})
      value = rounded(value + rounded(addend));
    expected.push_back(std::max(rounded(value * 0.375), 0.0));
  }
  REQUIRE(std::ranges::count(expected, 0) > 20);
  REQUIRE(std::ranges::count(expected, 0) < 120);

  const Kernel biased =
      link_to_stores(product(f16), "c", {add_tensor({dynamic}), add_tensor({dynamic, dynamic})});
  const Kernel fused =
      link_to_stores(biased, "c", {add_tensor({dynamic, 1}), scale_piece, relu_piece});
  for (const TensorFormat format : {TensorFormat{}, TensorFormat{Storage::texture_2d}}) {
    const auto array = [&](const Shape& extents, const std::vector<int>& values) {
      return Array{f16, extents, values}.in(format);
    };
    const Array c = Array{f16, shape}.in(format);
    run(fused,
        {array({11, 6}, a), array({6, 13}, b), c, array({13}, bias), array(shape, residual),
         array({11, 1}, by_row), 0.375F},
        [&] { check_values(c, expected); });
  }
}

TEST_CASE("a piece reaches every store, may change the type, and knows its coordinates") {
  KernelWriter w{"two_stores"};
  const auto dst = w.declare_tensor_argument("dst", {f32, {2, 4}});
  w.store(dst, w.declare_constant_tile({{0.5F, 1.5F, 2.5F, 300.0F}}), {0, 0});
  const Value scattered = 3 - w.iota({4}, 0);
  w.store(dst, cast(w.iota({4}, 0), f32), {1, scattered}, Sampler{}.mask(scattered != 2));
  const Piece quantise = [](PieceWriter& piece, const Value& x) {
    const Value place = cast(piece.coordinate(0) * 100 + piece.coordinate(-1) * 10, f32);
    return saturating_cast(x + place, u8);
  };
  const Array out{u8, {2, 4}, std::vector{77}};
  run(link_to_stores(w.emit_kernel(), "dst", {add_tensor({4}), quantise}),
      {out, Array{f32, {4}, {1, 2, 3, 4}}},
      [&] { check_values(out, {1, 13, 25, 255, 104, 114, 77, 134}); });
}

TEST_CASE("a piece on loads leaves fill values alone, and is clamped with the load") {
  KernelWriter w{"borders"};
  const auto src = w.declare_tensor_argument("src", any_size(f32, 1));
  const auto dst = w.declare_tensor_argument("dst", {f32, {3, 6}});
  w.store(dst, w.load(src, {-1}, {6}), {0, 0});
  w.store(dst, w.load(src, {-1}, {6}, Sampler{}.fill(-9).mask(w.iota({6}, 0) != 2)), {1, 0});
  w.store(dst, w.load(src, {-1}, {6}, Sampler{}.border(Border::clamp)), {2, 0});
  const Piece widen = [](PieceWriter& piece, const Value& x) {
    return cast(x, f32) + cast(piece.coordinate(0), f32) * 1000;
  };
  const Kernel kernel = link_to_loads(w.emit_kernel(), "src", {widen, add_tensor({dynamic})}, u8);

  const Array out{f32, {3, 6}};
  run(kernel, {Array{u8, {3}, {1, 2, 255}}, out, Array{f32, {3}, {10, 20, 30}}}, [&] {
    check_values(
        out, {0, 11, 1022, 2285, 0, 0, -9, 11, -9, 2285, -9, -9, 11, 11, 1022, 2285, 2285, 2285});
  });
  run(kernel, {Array{u8, {0}}, out, Array{f32, {0}}},
      [&] { check_values(out, {0, 0, 0, 0, 0, 0, -9, -9, -9, -9, -9, -9, 0, 0, 0, 0, 0, 0}); });
}

TEST_CASE("a piece on a product's loads does not reach the zeros past its edges") {
  const Piece two = [](PieceWriter& w, const Value& x) { return w.constant(x.type(), 2); };
  const Kernel kernel =
      link_to_loads(link_to_loads(product(f32), "a", {add_tensor({})}), "b", {two});
  const Array c{f32, {3, 5}};
  run(kernel,
      {Array{f32, {3, 6}, std::vector{1}}, Array{f32, {6, 5}}, c, Array{f32, {}, std::vector{4}}},
      [&] { check_values(c, std::vector{6 * 5 * 2}); });
}

TEST_CASE("a link that could be wrong is refused") {
  const Kernel copy = copy_kernel(f32, {1, 4});
  check_error([&] { (void)link_to_stores(copy, "out", {relu_piece}); },
              {"no tensor named \"out\"", "src, dst"});
  check_error([&] { (void)link_to_stores(copy, "src", {relu_piece}); }, {"no store of \"src\""});
  check_error([&] { (void)link_to_loads(copy, "src", {relu_piece}, i32); },
              {"give i32", "loads f32"});
  check_error([&] { (void)link_to_stores(copy, "dst", {Piece{}}); }, {"empty"});
  check_error([&] { (void)link_to_stores(copy, "dst", {add_tensor({1, 1, 4})}); }, {"more axes"});
  const unsigned line = SourceLocation::current().line() + 1;
  const Piece spread = [](PieceWriter&, const Value& x) { return broadcast(x, {4}); };
  CHECK(check_error([&] { (void)link_to_stores(copy, "dst", {spread}); }, {"one element", "[4]"}) ==
        line);

  const Array x{f32, {2, 4}};
  const Kernel biased = link_to_stores(copy, "dst", {add_tensor({dynamic}), add_tensor({dynamic})});
  check_error(
      [&] {
        interpret(biased,
                  {x.tensor(), x.tensor(), Array{f32, {4}}.tensor(), Array{f32, {3}}.tensor()});
      },
      {"addend_2.dim(0) == dst.dim(1)", "3 vs 4"});

  KernelWriter w{"accumulate"};
  const auto sum = w.declare_tensor_argument("sum", {f32, {1}});
  w.store(sum, w.load(sum, {0}) + 1, {0});
  check_error([&] { (void)link_to_stores(w.emit_kernel(), "sum", {relu_piece}); },
              {"the load at line", "uses it too"});
}

}  // namespace
}  // namespace tw::test
