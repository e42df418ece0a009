#include <algorithm>
#include <cmath>
#include <numbers>

#include "language/cases.hpp"

/// Programs as users write them, from outside the library's namespace.
namespace user {
namespace {

tw::Kernel scale_shift() {
  tw::KernelWriter w{"scale_shift"};
  auto src = w.declare_tensor_argument("src", {tw::f32, {tw::dynamic, tw::dynamic}});
  auto dst = w.declare_tensor_argument("dst", {tw::f32, {tw::dynamic, tw::dynamic}});
  auto scale = w.declare_scalar_argument("scale", tw::f32);
  auto shift = w.declare_constant_tile({{0.5f, 1.0f, 1.5f, 2.0f}});
  auto t = w.declare_tile("t", {tw::f32, {2, 4}});

  auto [row, col] = w.cover(dst, {2, 4});  // one work-item per 2x4 tile of dst; this fixes the grid
  w.load(t, src, {row, col});
  t = max(t * scale + shift, 0.0f);
  w.store(dst, t, {row, col});
  return w.emit_kernel();
}

tw::Kernel linear_gelu(tw::DataType type, int bm, int bn, int bk) {
  tw::KernelWriter w{"linear_gelu"};
  auto x = w.declare_tensor_argument("x", {type, {tw::dynamic, tw::dynamic}});
  auto weights = w.declare_tensor_argument("weights", {type, {tw::dynamic, tw::dynamic}});
  auto bias = w.declare_tensor_argument("bias", {tw::f32, {tw::dynamic}});
  auto out = w.declare_tensor_argument("out", {type, {tw::dynamic, tw::dynamic}});
  w.require(x.dim(1) == weights.dim(1));  // checked at each launch

  auto [m, n] = w.cover(out, {bm, bn}, tw::Scope::group);  // one work-group per tile
  auto acc = w.declare_tile("acc", {tw::f32, {bm, bn}, tw::Scope::group}, 0.0f);
  w.for_range(0, x.dim(1), bk, [&](tw::Value k) {  // NOLINT(*-unnecessary-value-param)
    acc += matmul(w.load(x, {m, k}, {bm, bk}), transpose(w.load(weights, {n, k}, {bn, bk})));
  });
  w.store(out, gelu(acc + w.load(bias, {n}, {bn})), {m, n});
  return w.emit_kernel();
}

std::vector<float> run(const std::vector<float>& host, int rows, int cols) {
  tw::Device device = tw::Device::best();  // TILEWRIGHT_DEVICE=cpu|gpu|<part of a name> overrides
  tw::Tensor x = device.upload(host, {rows, cols});
  tw::Tensor y = device.allocate(tw::f32, {rows, cols});
  auto launch = device.compile(scale_shift());
  launch(x, y, 2.0f);  // asynchronous, returns an event; arguments in declaration order
  return y.download<float>();
}

std::string for_a_phone() {
  return tw::generate(scale_shift(), tw::Target::named("mali-g710")).source();
}

}  // namespace
}  // namespace user

namespace tw::test {
namespace {

float sample(int row, int column) {
  return static_cast<float>((row * 5 + column * 3) % 17 - 8) / 8;
}

Scalars scaled_and_shifted(const Array& source) {
  const std::vector<double> values = source.doubles();
  const auto columns = static_cast<int>(source.shape()[1]);
  return tabulate(static_cast<int>(source.shape()[0]), columns, [&](int r, int c) {
    return std::max(values[r * columns + c] * 2 + 0.5 * (c % 4 + 1), 0.0);
  });
}

TEST_CASE("scale_shift at whole, ragged and empty sizes" * doctest::test_suite("oclgrind")) {
  const Kernel kernel = user::scale_shift();
  for (const auto& [rows, columns] : {std::pair{4, 8}, {5, 11}, {1, 1}, {0, 7}, {3, 0}}) {
    const Array x{f32, {rows, columns}, tabulate(rows, columns, sample)};
    const Array y{f32, {rows, columns}};
    const Scalars expected = scaled_and_shifted(x);
    run(kernel, {x, y, Scalar{2.0f}}, [&] { check_values(y, expected); });
    run(kernel, {x, x, Scalar{2.0f}}, [&] { check_values(x, expected); });
  }
}

TEST_CASE("scale_shift on misaligned, strided and broadcast views" *
          doctest::test_suite("oclgrind")) {
  const Kernel kernel = user::scale_shift();
  const Array memory{f32, {100}, tabulate(10, 10, sample)};
  for (const Shape& strides : {Shape{8, 1}, {1, 4}, {20, 2}, {0, 1}}) {
    const Array x = memory.view({3, 8}, strides, 1);
    const Array padded{f32, {3, 10}, {-1}};
    const Array y = padded.view({3, 8}, {10, 1}, 1);
    run(kernel, {x, y, Scalar{2.0f}}, [&] {
      check_values(y, scaled_and_shifted(x));
      check_values(padded.view({3, 2}, {10, 9}), {-1});
    });
  }
}

void check_linear_gelu(const Kernel& kernel, DataType type, int m, int n, int depth) {
  const auto weight = [](int r, int c) { return sample(c + 1, r * 2); };
  const Scalars expected = tabulate(m, n, [&](int r, int c) {
    double sum = sample(3, c);
    for (int k = 0; k < depth; ++k) sum += sample(r, k) * weight(c, k);
    return sum * std::erfc(-sum / std::numbers::sqrt2) / 2;
  });
  const Array x{type, {m, depth}, tabulate(m, depth, sample)};
  const Array weights{type, {n, depth}, tabulate(n, depth, weight)};
  const Array bias{f32, {n}, tabulate(n, [](int c) { return sample(3, c); })};
  const Array out{type, {m, n}};
  const Tolerance tolerance{type == f32 ? 1e-6 : 0x1p-10, 1e-5};
  run(kernel, {x, weights, bias, out}, [&] { check_values(out, expected, tolerance); });
}

TEST_CASE("linear_gelu in small blocks" * doctest::test_suite("oclgrind")) {
  check_linear_gelu(user::linear_gelu(f32, 6, 10, 3), f32, 7, 13, 8);
  check_linear_gelu(user::linear_gelu(f16, 16, 16, 8), f16, 17, 20, 19);
}

TEST_CASE("linear_gelu at whole, ragged and empty sizes") {
  const Kernel kernel = user::linear_gelu(f32, 32, 64, 16);
  check_linear_gelu(kernel, f32, 64, 64, 32);
  check_linear_gelu(kernel, f32, 16, 500, 64);
  check_linear_gelu(kernel, f32, 33, 65, 17);
  check_linear_gelu(kernel, f32, 3, 5, 0);
  check_linear_gelu(kernel, f32, 0, 5, 3);

  const Arguments mismatched{Array{f32, {2, 3}}, Array{f32, {2, 4}}, Array{f32, {2}},
                             Array{f32, {2, 2}}};
  for (const Backend& backend : backends()) {
    check_error([&] { backend.run(kernel, mismatched); }, {"programs_test.cpp", "require"});
  }
}

TEST_CASE("a kernel runs on the best device, and prints for one that is not here") {
  if (backends().back().device) {
    CHECK(user::run({1, -1, 2, 0, 3, -3}, 2, 3) == std::vector<float>{2.5, 0, 5.5, 0.5, 7, 0});
  }
  CHECK(user::for_a_phone().find("void scale_shift") != std::string::npos);
}

TEST_CASE("a cover whose rank is known only at run time") {
  for (const Scope scope : both_scopes) {
    const Shape tile{1, 2, 2, 3};
    KernelWriter w{"negate"};
    const auto x = w.declare_tensor_argument("x", {i16, Shape(tile.size(), dynamic)});
    const Coords at = w.cover(x, tile, scope);
    w.store(x, -w.load(x, at, tile), at);
    const Array values{i16, {2, 3, 1, 7}, counting(42)};
    run(w.emit_kernel(), {values},
        [&] { check_values(values, tabulate(42, [](int n) { return -n; })); });
  }
}

}  // namespace
}  // namespace tw::test
