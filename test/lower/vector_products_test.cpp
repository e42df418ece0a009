#include "lower/inspection.hpp"

namespace tw::test {
namespace {

/// `c = a x b`, the natural way.
Kernel product_in_blocks(DataType type, std::int64_t bm, std::int64_t bn, std::int64_t bk) {
  KernelWriter w{"product"};
  const auto a = w.declare_tensor_argument("a", {type, {dynamic, dynamic}});
  const auto b = w.declare_tensor_argument("b", {type, {dynamic, dynamic}});
  const auto c = w.declare_tensor_argument("c", {f32, {dynamic, dynamic}});
  const auto [m, n] = w.cover(c, {bm, bn}, Scope::group);
  Tile acc = w.declare_tile("acc", {f32, {bm, bn}}, 0);
  w.for_range(0, a.dim(1), bk, [&, m = m, n = n](const Value& k) {
    acc += matmul(w.load(a, {m, k}, {bm, bk}), w.load(b, {k, n}, {bk, bn}));
  });
  w.store(c, acc, {m, n});
  return w.emit_kernel();
}

TEST_CASE("a CPU packs nothing for a product with a vector") {
  const auto products = [](const Kernel& kernel, const Target& target) {
    return count(after("stream_vector_products", kernel, target), Opcode::matmul);
  };
  CHECK(products(product_in_blocks(f32, 1, 64, 32), cpu()) == 0);
  CHECK(products(product_in_blocks(f16, 16, 1, 32), cpu()) == 0);
  CHECK(products(product_in_blocks(f32, 2, 64, 32), cpu()) == 1);
  CHECK(products(product_in_blocks(f32, 1, 64, 32), gpu()) == 1);
}

TEST_CASE("a product with a vector is right inside its tensors and at their edges") {
  constexpr int rows = 6;
  constexpr int columns = 45;
  constexpr int depth = 70;
  std::vector<int> lhs = counting(rows * depth);
  std::vector<int> rhs = counting(depth * columns);
  for (int& each : lhs) each = each % 11 - 5;
  for (int& each : rhs) each = each % 7 - 3;
  std::vector<int> expected = counting(rows * columns);
  for (int& each : expected) {
    const int at = std::exchange(each, 0);
    for (int k = 0; k < depth; ++k)
      each += lhs[at / columns * depth + k] * rhs[k * columns + at % columns];
  }
  for (const DataType type : {f32, f16}) {
    for (const auto& [bm, bn] : {std::pair{1, 32}, {4, 1}, {1, 1}}) {
      const Array c{f32, {rows, columns}};
      run(product_in_blocks(type, bm, bn, 32),
          {Array{type, {rows, depth}, lhs}, Array{type, {depth, columns}, rhs}, c},
          [&] { check_values(c, expected); });
    }
  }
}

}  // namespace
}  // namespace tw::test
