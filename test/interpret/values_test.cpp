#include <cmath>
#include <limits>
#include <sstream>

#include "harness/harness.hpp"
#include "tilewright/tilewright.hpp"

namespace tw::test {
namespace {

constexpr float nan = std::numeric_limits<float>::quiet_NaN();
constexpr int least = std::numeric_limits<int>::min();

/// Interprets `function` of two tiles. They come from memory, so nothing is folded.
template <class Function>
Array apply(const Array& a, const Array& b, const Function& function) {
  KernelWriter w{"apply"};
  const auto load = [&](const std::string& name, const Array& array) {
    return w.load(w.declare_tensor_argument(name, {array.type(), array.shape()}),
                  Coords(array.shape().size(), 0), array.shape());
  };
  const Value x = load("a", a);
  const Value result = function(x, load("b", b));
  const Array out{result.type(), result.shape()};
  w.store(w.declare_tensor_argument("out", {out.type(), out.shape()}), result,
          Coords(out.shape().size(), 0));
  interpret(w.emit_kernel(), {a.tensor(), b.tensor(), out.tensor()});
  return out;
}

using X = const Value&;

TEST_CASE("integers wrap, and division never traps") {
  const Array a{i32, {4}, {least, -7, 7, 1}};
  const Array b{i32, {4}, {-1, 3, 0, 33}};
  check_values(apply(a, b, [](X x, X y) { return x / y; }), {least, -2, 0, 0});
  check_values(apply(a, b, [](X x, X y) { return x % y; }), {0, -1, 7, 1});
  check_values(apply(a, b, [](X x, X) { return abs(x); }), {least, 7, 7, 1});
  check_values(apply(a, b, [](X x, X y) { return x << y; }), {0, -56, 7, 2});
  check_values(apply(a, b, [](X x, X y) { return x >> y; }), {-1, -1, 7, 0});
  const Array big{u64, {2}, {-1, 5}};
  check_values(apply(big, {u64, {2}, {2, -1}}, [](X x, X y) { return x > y; }), {true, false});
}

TEST_CASE("floats round once at their own width, and min ignores NaN") {
  const Array a{f16, {3}, {2048, 2050, 65504}};
  check_values(apply(a, {f16, {3}, {1, 1, 16}}, [](X x, X y) { return x + y; }),
               {2048.0, 2052.0, HUGE_VAL});
  const Array b{f32, {3}, {nan, -5.5f, 2.5f}};
  const Array c{f32, {3}, {1.0f, 2.0f, nan}};
  check_values(apply(b, c, [](X x, X y) { return min(x, y); }), {1.0, -5.5, 2.5});
  check_values(apply(b, c, [](X x, X y) { return x % y; }), {nan, -1.5f, nan});
  check_values(apply(b, c, [](X x, X) { return round(x); }), {nan, -6.0f, 3.0f});
}

TEST_CASE("math functions give the values of the tables") {
  const Array half{f64, {1}, std::vector{0.5}};
  for (const auto& row :
       std::vector<std::pair<Value (*)(const Operand&), double>>{{tw::exp, 1.6487212707001281},
                                                                 {tw::exp2, 1.4142135623730950},
                                                                 {tw::log, -0.6931471805599453},
                                                                 {tw::log2, -1},
                                                                 {tw::sqrt, 0.7071067811865475},
                                                                 {tw::rsqrt, 1.4142135623730950},
                                                                 {tw::sin, 0.4794255386042030},
                                                                 {tw::cos, 0.8775825618903727},
                                                                 {tw::tanh, 0.4621171572600098},
                                                                 {tw::erf, 0.5204998778130465},
                                                                 {tw::floor, 0},
                                                                 {tw::ceil, 1}}) {
    check_values(apply(half, half, [&](X x, X) { return row.first(x); }), std::vector{row.second},
                 {.relative = 1e-15});
  }
}

TEST_CASE("views, reductions and products") {
  const Array a{i8, {2, 3}, {1, 100, 100, -4, 5, -6}};
  const Array b{i8, {3, 2}, {1, 2, 100, 0, 3, -1}};
  check_values(apply(a, b, [](X x, X y) { return matmul(x, y); }), {10301, -98, 478, -2});
  check_values(apply(a, b, [](X x, X) { return transpose(x); }), {1, -4, 100, 5, 100, -6});
  check_values(apply(a, b, [](X x, X y) { return x.view({0, 1}, {2, 2}) - y.row(0); }),
               {99, 98, 4, -8});
  check_values(apply(a, b, [](X x, X) { return reduce_sum(x, 1); }), {201, -5});
  check_values(apply(a, b, [](X x, X) { return reduce_min(x, 0); }), {-4, 5, -6});
  check_values(apply(a, b, [](X x, X) { return cast(argmax(x, 1), i32); }), {1, 1});
  check_values(apply(a, b, [](X x, X y) { return gather(x, {1, y}); }), {5, -6, 0, -4, 0, 0});
  const Array gaps{f32, {2, 3}, {nan, 2.0f, 1.0f, nan, nan, nan}};
  check_values(apply(gaps, b, [](X x, X) { return cast(argmin(x, 1), i32); }), {2, 0});
}

TEST_CASE("each work-item takes its own way through loops and branches") {
  KernelWriter w{"collatz"};
  const auto out = w.declare_tensor_argument("out", {i32, {8}});
  w.set_group_size({8});
  const Value id = w.local_id(0);
  w.if_then(id == 0, [&] { w.return_now(); });
  Tile n = w.declare_tile("n", {index}, id);
  Tile steps = w.declare_tile("steps", {i32}, 0);
  w.for_range(0, 100, 1, [&](const Value&) {
    w.if_then(n == 1, [&] { w.break_loop(); });
    steps += 1;
    w.if_then(n % 2 == 0, [&] {
      n /= 2;
      w.continue_loop();
    });
    n = n * 3 + 1;
  });
  w.store(out, steps, {id});
  const Array result{i32, {8}, std::vector{-1}};
  interpret(w.emit_kernel(), {result.tensor()});
  check_values(result, {-1, 0, 1, 7, 2, 5, 8, 16});
}

TEST_CASE("work-items meet in local tiles, shuffles and atomics") {
  KernelWriter w{"meet"};
  const auto out = w.declare_tensor_argument("out", {i32, {9}});
  w.set_group_size({4});
  w.set_grid({2});
  const auto shared = w.declare_local_tile("shared", {i32, {4}});
  const Value id = w.local_id(0);
  const Value mine = cast(w.global_id(0), i32);
  w.store(shared, mine * 10, {id});
  w.barrier();
  w.store(out, w.load(shared, {3 - id}) + w.subgroup_shuffle(mine, id + 1, 2), {w.global_id(0)});
  w.atomic(Atomic::add, out, mine, {8});
  const Array result{i32, {9}, std::vector{0}};
  interpret(w.emit_kernel(), {result.tensor()});
  check_values(result, {31, 20, 13, 2, 75, 64, 57, 46, 28});
}

TEST_CASE("borders apply to a strided view, and not to the memory around it") {
  KernelWriter w{"borders"};
  const auto in = w.declare_tensor_argument("in", {i32, {dynamic}});
  const auto out = w.declare_tensor_argument("out", {i32, {5}});
  const Sampler sampler = Sampler{}.fill(-1).border(0, Border::clamp, Border::fill);
  w.store(out, w.load(in, {-1}, {6}, sampler), {0});
  const Array memory{i32, {8}, {0, 1, 2, 3, 4, 5, 6, 7}};
  const Array result{i32, {6}, std::vector{9}};
  interpret(w.emit_kernel(), {memory.view({3}, {2}, 1).tensor(), result.view({5}, {1}).tensor()});
  check_values(result, {1, 1, 3, 5, -1, 9});
}

TEST_CASE("a print gives every digit, and a line for each work-item") {
  KernelWriter w{"talk"};
  w.set_group_size({2});
  w.if_then(w.local_id(0) == 0, [&] {
    w.print("single", w.constant(f32, 0.1f));
    w.print("double", w.constant(f64, 0.1));
  });
  w.print("odd", w.local_id(0) == 1);
  std::ostringstream text;
  interpret(w.emit_kernel(), {}, {.print_to = &text});
  CHECK(text.str() == "single: 0.100000001\ndouble: 0.10000000000000001\nodd: 0\nodd: 1\n");
}

}  // namespace
}  // namespace tw::test
