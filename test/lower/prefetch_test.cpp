#include "lower/inspection.hpp"

namespace tw::test {
namespace {

/// Stores `change` of each tile.
Kernel by_tiles(const Shape& tile, Value (*change)(const Value&)) {
  KernelWriter w{"by_tiles"};
  const auto in = w.declare_tensor_argument("in", {f32, {dynamic, dynamic}});
  const auto out = w.declare_tensor_argument("out", {f32, {dynamic, dynamic}});
  const Coords at = w.cover(out, tile, Scope::group);
  w.store(out, change(w.load(in, at, tile)), at);
  return w.emit_kernel();
}

Value unchanged(const Value& x) { return x; }

Value as_shares_of_roots(const Value& x) {
  const Value roots = sqrt(x);
  return roots / reduce_sum(roots, 1);
}

int count_hints(const Kernel& kernel, const Target& target) {
  return count(lower(kernel, target, {{.disjoint = true}}), Opcode::prefetch);
}

TEST_CASE("a CPU is told of the next rows of a tile, if they are many and short") {
  const Kernel copy = by_tiles({32, 16}, unchanged);
  CHECK(count_hints(copy, cpu()) == 2);
  CHECK(count_hints(copy, gpu()) == 0);
  CHECK(count_hints(by_tiles({4, 16}, unchanged), cpu()) == 0);
  CHECK(count_hints(by_tiles({32, 1024}, unchanged), cpu()) == 0);

  const Array out{f32, {33, 17}};
  Backend{"a CPU", cpu()}.run(copy, {Array{f32, {33, 17}, counting(33 * 17)}, out});
  check_values(out, counting(33 * 17));
}

TEST_CASE("a CPU fetches a store's memory while it computes something costly") {
  const Kernel shares = by_tiles({1, 1024}, as_shares_of_roots);
  CHECK(count_hints(shares, cpu()) > 0);
  CHECK(count_hints(by_tiles({1, 1024}, unchanged), cpu()) == 0);

  const Array out{f32, {2, 1024}};
  Backend{"a CPU", cpu()}.run(shares, {Array{f32, {2, 1024}, std::vector(2048, 4.0)}, out});
  check_values(out, std::vector(2048, 1.0 / 1024));
}

}  // namespace
}  // namespace tw::test
