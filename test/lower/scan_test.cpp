#include <cstdint>
#include <vector>

#include "lower/inspection.hpp"

namespace tw::test {
namespace {

Value latest_nonzero(const Value& earlier, const Value& later) {
  return select(later != 0, later, earlier);
}

int barriers_in(const Kernel& kernel) {
  return count(lower(kernel, gpu(), {.facts = {.disjoint = true}}), Opcode::barrier);
}

Kernel row_scan(const Shape& tile, int items) {
  KernelWriter w{"row_scan"};
  const auto in = w.declare_tensor_argument("in", {f32, {dynamic, dynamic}});
  const auto out = w.declare_tensor_argument("out", {f32, {dynamic, dynamic}});
  w.set_group_size({items});
  const Coords at = w.cover(out, tile, Scope::group);
  w.store(out, scan_sum(w.load(in, at, tile), 1), at);
  return w.emit_kernel();
}

TEST_CASE("a scan takes barriers only where a line spans subgroups") {
  const auto barriers = [](const Shape& tile) { return barriers_in(row_scan(tile, 256)); };
  CHECK(barriers({1, 64}) == 0);
  CHECK(barriers({16, 512}) == 0);
  CHECK(barriers({1, 4096}) == 2);
}

TEST_CASE("a product's result is scanned and reduced where its fragments lie") {
  constexpr int rows = 64;
  constexpr int columns = 32;
  constexpr int k = 16;
  // The lhs picks one row of the rhs for each of its own, and most of the rhs is zero.
  std::vector<int> lhs(std::size_t{rows} * k);
  std::vector<int> rhs(std::size_t{k} * columns);
  for (int row = 0; row < rows; ++row) lhs[row * k + row * 5 % k] = 1 + row / k;
  for (int at = 0; at < k * columns; ++at) rhs[at] = at * at % 11 < 3 ? 1 + at % 50 : 0;

  for (const int axis : {0, 1}) {
    KernelWriter w{"scanned_product"};
    const auto a = w.declare_tensor_argument("a", {f16, {rows, k}});
    const auto b = w.declare_tensor_argument("b", {f16, {k, columns}});
    const auto out = w.declare_tensor_argument("out", {f32, {rows, columns}});
    const Shape whole{rows, columns};
    const Coords at = w.cover(out, whole, Scope::group);
    const Value product = matmul(w.load(a, at, {rows, k}), w.load(b, at, {k, columns}));
    w.store(out,
            scan(product, axis, latest_nonzero) + 256 * reduce(product, axis, latest_nonzero) +
                scan_sum(product, axis),
            at);
    const Kernel kernel = w.emit_kernel();
    // One barrier publishes the operands. Each exchange between subgroups takes two.
    CHECK(barriers_in(kernel) == (axis == 0 ? 7 : 1));

    std::vector<int> expected(std::size_t{rows} * columns);
    const int length = axis == 0 ? rows : columns;
    for (int line = 0; line < rows * columns / length; ++line) {
      const auto place = [&](int i) { return axis == 0 ? i * columns + line : line * columns + i; };
      int latest = 0;
      int sum = 0;
      for (int i = 0; i < length; ++i) {
        const int row = place(i) / columns;
        const int element = (1 + row / k) * rhs[row * 5 % k * columns + place(i) % columns];
        latest = element != 0 ? element : latest;
        sum += element;
        expected[place(i)] = latest + sum;
      }
      for (int i = 0; i < length; ++i) expected[place(i)] += 256 * latest;
    }
    for (const Backend& backend : host_backends()) {
      const Array result{f32, {rows, columns}};
      backend.run(kernel, {Array{f16, {rows, k}, lhs}, Array{f16, {k, columns}, rhs}, result});
      check_values(result, expected);
    }
  }
}

TEST_CASE("the dump shows a combiner's region, and the target must have its types") {
  KernelWriter w{"modular"};
  const auto x = w.declare_tensor_argument("x", {u32, {8}});
  const auto multiply = [](const Value& a, const Value& b) {
    return cast(cast(a, u64) * cast(b, u64) % 7, u32);
  };
  w.store(x, scan(w.load(x, {0}, {8}), 0, multiply), {0});
  const Kernel kernel = w.emit_kernel();
  CHECK(count(kernel, Opcode::scan) == 1);
  CHECK(kernel.dump().find("    yield %7\n") != std::string::npos);
  check_error([&] { (void)lower(kernel, Target::named("gles-3.1")); }, {"no 64-bit integers"});
}

}  // namespace
}  // namespace tw::test
