#include <algorithm>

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

Value as_roots(const Value& x) { return sqrt(x); }

Value as_shares_of_roots(const Value& x) {
  const Value roots = sqrt(x);
  return roots / reduce_sum(roots, 1);
}

int count_hints(const Kernel& kernel, const Target& target) {
  return count(lower(kernel, target, {{.disjoint = true}}), Opcode::prefetch);
}

TEST_CASE("a CPU is told of the next rows of a tile, if they are many and short") {
  const Kernel roots = by_tiles({32, 16}, as_roots);
  CHECK(count_hints(roots, cpu()) == 2);
  CHECK(count_hints(roots, gpu()) == 0);
  CHECK(count_hints(by_tiles({4, 16}, as_roots), cpu()) == 0);
  CHECK(count_hints(by_tiles({32, 1024}, as_roots), cpu()) == 0);
  CHECK(count_hints(by_tiles({32, 16}, unchanged), cpu()) == 0);

  std::vector<int> squares = counting(33 * 17);
  for (int& each : squares) each *= each;
  const Array out{f32, {33, 17}};
  Backend{"a CPU", cpu()}.run(roots, {Array{f32, {33, 17}, squares}, out});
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

/// The sums of each band of rows, from a loop along them that keeps their vectors in registers.
Kernel summing_along(std::int64_t rows) {
  KernelWriter w{"summing_along"};
  const auto in = w.declare_tensor_argument("in", {f32, {dynamic, dynamic}});
  const auto out = w.declare_tensor_argument("out", {f32, {dynamic, 1}});
  const Coords at = w.cover(out, Shape{rows, 1}, Scope::group);
  auto sums = w.declare_tile("sums", {f32, {rows, 8}}, 0);
  w.for_range(0, in.dim(1), 8, [&](const Value& k) { sums += w.load(in, {at[0], k}, {rows, 8}); });
  w.store(out, reduce_sum(sums, 1), at);
  return w.emit_kernel();
}

TEST_CASE("a CPU is told of the next vectors of many rows") {
  CHECK(count_hints(summing_along(8), cpu()) == 0);
  const Kernel sums = summing_along(16);
  CHECK(count_hints(sums, cpu()) > 0);

  // Only a tensor that reaches so far gets the hints.
  const std::int64_t pitch = 250'000;
  const Array wide{f32, {18, pitch}, std::vector{3}};
  const Array out{f32, {18, 1}};
  Backend{"a CPU", cpu()}.run(sums, {wide.view({18, 21}, {pitch, 1}), out});
  check_values(out, std::vector{63});
}

TEST_CASE("a CPU is told of later rows where a loop moves down narrow ones") {
  const auto summing_down = [](std::int64_t rows) {
    KernelWriter w{"summing_down"};
    const auto in = w.declare_tensor_argument("in", {f32, {dynamic, dynamic}});
    const auto out = w.declare_tensor_argument("out", {f32, {1, 3}});
    auto sums = w.declare_tile("sums", {f32, {rows, 3}}, 0);
    w.for_range(0, in.dim(0), rows, [&](const Value& k) { sums += w.load(in, {k, 0}, {rows, 3}); });
    w.store(out, reduce_sum(sums, 0), {0, 0});
    return w.emit_kernel();
  };
  CHECK(count_hints(summing_down(16), cpu()) == 3);
  CHECK(count_hints(summing_down(256), cpu()) == 0);

  const Array out{f32, {1, 3}};
  Backend{"a CPU", cpu()}.run(summing_down(16), {Array{f32, {40, 3}, counting(120)}, out});
  check_values(out, std::vector{2340, 2380, 2420});
}

TEST_CASE("a GPU widens the halves that a loop loads only where it uses them") {
  KernelWriter w{"scaled_rows"};
  const auto rows = w.declare_tensor_argument("rows", {f32, {4, dynamic}});
  const auto factors = w.declare_tensor_argument("factors", {f16, {dynamic}});
  const auto out = w.declare_tensor_argument("out", {f32, {4, 1}});
  const Coords at = w.cover(out, Shape{4, 1}, Scope::group);
  auto sums = w.declare_tile("sums", {f32, {4, 64}}, 0);
  w.for_range(0, rows.dim(1), 64, [&](const Value& k) {
    sums += w.load(rows, {0, k}, {4, 64}) * cast(w.load(factors, {k}, {64}), f32);
  });
  w.store(out, reduce_sum(sums, 1), at);
  const Kernel kernel = w.emit_kernel();
  CHECK(generate(kernel, gpu()).source().find("factors_tile") != std::string::npos);

  const Array result{f32, {4, 1}};
  Backend{"a GPU", gpu()}.run(
      kernel, {Array{f32, {4, 70}, std::vector{2}}, Array{f16, {70}, std::vector{0.5}}, result});
  check_values(result, std::vector{70});
}

TEST_CASE("a CPU's product fetches the rows of its result") {
  const auto hints_result = [](const Kernel& kernel) {
    const Kernel lowered = lower(kernel, cpu(), {{.disjoint = true}});
    return std::ranges::any_of(find(lowered, Opcode::prefetch), [&](const ir::Op& hint) {
      return KernelInternals::function(lowered)[hint.operands[0]].position() == 3;
    });
  };
  // These tiles have too few rows for the store to get hints of its own.
  const Kernel layer = linear_gelu(f32, 12, 32, 8);
  CHECK(hints_result(layer));
  CHECK_FALSE(hints_result(linear_gelu(f32, 12, 8, 8)));

  const Array out{f32, {13, 33}};
  Backend{"a CPU", cpu()}.run(
      layer, {Array{f32, {13, 9}, std::vector{2}}, Array{f32, {33, 9}, std::vector{1}},
              Array{f32, {33}, std::vector{1}}, out});
  check_values(out, std::vector{19});
}

}  // namespace
}  // namespace tw::test
