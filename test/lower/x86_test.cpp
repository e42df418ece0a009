#include <algorithm>
#include <cmath>
#include <limits>

#include "lower/inspection.hpp"
#include "tilewright/target_description.hpp"

namespace tw::test {
namespace {

Target xeon() {
  Target target = Target::named("cpu-avx512");
  target.amx = Target::Amx::assembly;
  return target;
}

int count_on_amx(const Kernel& kernel) {
  return static_cast<int>(
      std::ranges::count_if(find(after("pack_products", kernel, xeon()), Opcode::matmul),
                            [](const ir::Op& op) { return op.get<ir::Product>().serial_unit; }));
}

/// Small integers, whose products and sums every type holds.
std::vector<int> small_numbers(int count, DataType type, int period) {
  std::vector<int> numbers = counting(count);
  for (int& each : numbers) each = each % period * 19 - (type == u8 ? 0 : 100);
  return numbers;
}

struct Sizes {
  int m, n, k;
};

/// Adds a product for each of `steps` to `start`, each over its own stretch of K.
Kernel products(std::array<DataType, 2> types, Sizes tile, const std::vector<int>& steps,
                int start) {
  KernelWriter w{"products"};
  const DataType sum = types[0] == bf16 ? f32 : i32;
  const auto a = w.declare_tensor_argument("a", {types[0], {dynamic, dynamic}});
  const auto b = w.declare_tensor_argument("b", {types[1], {dynamic, dynamic}});
  const auto c = w.declare_tensor_argument("c", {sum, {dynamic, dynamic}});
  const auto at = w.cover(c, {tile.m, tile.n}, Scope::group);
  Tile acc = w.declare_tile("acc", {sum, {tile.m, tile.n}}, start);
  for (int k = 0; const int step : steps) {
    acc += matmul(w.load(a, {at[0], k}, {tile.m, step}), w.load(b, {k, at[1]}, {step, tile.n}));
    k += step;
  }
  w.store(c, acc, {at[0], at[1]});
  return w.emit_kernel();
}

void check_products(std::array<DataType, 2> types, Sizes tile, const std::vector<int>& steps,
                    int start, int on_amx) {
  INFO(tile.m, " by ", tile.n, " of ", name_of(types[0]), " and ", name_of(types[1]));
  const Kernel kernel = products(types, tile, steps, start);
  CHECK(count_on_amx(kernel) == on_amx);
  const auto [m, n, k] = Sizes{tile.m + 1, tile.n + 2, tile.k - 3};
  const std::vector<int> lhs = small_numbers(m * k, types[0], 11);
  const std::vector<int> rhs = small_numbers(k * n, types[1], 7);
  std::vector<int> expected = counting(m * n);
  for (int& each : expected) {
    const int at = std::exchange(each, start);
    for (int term = 0; term < k; ++term) each += lhs[at / n * k + term] * rhs[term * n + at % n];
  }
  const Array c{types[0] == bf16 ? f32 : i32, {m, n}};
  const Arguments arguments{Array{types[0], {m, k}, lhs}, Array{types[1], {k, n}, rhs}, c};
  Backend{"a Xeon", xeon()}.run(kernel, arguments);
  check_values(c, expected);
}

TEST_CASE("AMX multiplies bytes of any signs") {
  for (const DataType lhs : {i8, u8}) {
    for (const DataType rhs : {i8, u8}) check_products({lhs, rhs}, {32, 32, 64}, {64}, 0, 1);
  }
}

TEST_CASE("AMX takes tiles that its registers do not divide, and any addend") {
  check_products({bf16, bf16}, {37, 50, 40}, {40}, 0, 1);
  check_products({bf16, bf16}, {9, 70, 96}, {96}, 5, 1);
  check_products({bf16, bf16}, {70, 12, 64}, {64}, -3, 1);
}

TEST_CASE("a product that would leave AMX idle takes vectors") {
  check_products({bf16, bf16}, {16, 16, 32}, {32}, 0, 0);
  check_products({bf16, bf16}, {2, 128, 128}, {128}, 0, 0);
  check_products({bf16, bf16}, {40, 40, 34}, {34}, 0, 0);
  check_products({bf16, bf16}, {40, 40, 33}, {33}, 0, 0);
}

TEST_CASE("products that pad their tiles differently share an accumulator") {
  check_products({bf16, bf16}, {33, 48, 67}, {64, 3}, 1, 1);
  check_products({bf16, bf16}, {33, 48, 67}, {3, 64}, 1, 1);
}

TEST_CASE("source that another process may run has no AMX") {
  CHECK(parse_target(describe_target(xeon())).amx == Target::Amx::none);
}

TEST_CASE("AVX-512 scales a power of two with one instruction") {
  KernelWriter w{"powers"};
  const auto x = w.declare_tensor_argument("x", {f32, {16}});
  w.store(x, exp2(w.load(x, {0}, {16})), {0});
  const Kernel kernel = w.emit_kernel();
  CHECK(generate(kernel, xeon()).source().find("vscalefps") != std::string::npos);
  CHECK(generate(kernel, cpu()).source().find("vscalefps") == std::string::npos);

  constexpr double inf = std::numeric_limits<double>::infinity();
  const std::vector<double> exponents{-inf, -200, -150.5, -149, -140,  -126, -1,  -0.5,
                                      0,    0.25, 1,      127,  127.5, 128,  inf, std::nan("")};
  std::vector<double> expected = exponents;
  for (double& each : expected) each = static_cast<float>(std::exp2(each));
  const Array values{f32, {16}, exponents};
  Backend{"a Xeon", xeon()}.run(kernel, {values});
  check_values(values, expected, {.relative = 3e-7});
}

}  // namespace
}  // namespace tw::test
