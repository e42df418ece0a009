#include "lower/inspection.hpp"

namespace tw::test {
namespace {

/// A kernel in the making, of one work-item and two rows of i32.
struct Rows {
  KernelWriter w{"rows"};
  TensorOperand in = w.declare_tensor_argument("in", {i32, {dynamic}});
  TensorOperand out = w.declare_tensor_argument("out", {i32, {dynamic}});
};

void check_results(const Kernel& kernel, const std::vector<int>& input,
                   const std::vector<int>& expected) {
  for (const Backend& backend : host_backends()) {
    INFO(backend.name);
    const Array out{i32, {std::ssize(expected)}};
    backend.run(kernel, {Array{i32, {std::ssize(input)}, input}, out});
    check_values(out, expected);
  }
}

TEST_CASE_FIXTURE(Rows, "folding computes constants, identities and known branches") {
  const Value six = w.constant(i32, 2) * 3;
  w.if_then(six > 5, [&] { w.store(out, (w.load(in, {0}) * 1 + 0) ^ six, {0}); }).otherwise([&] {
    w.store(out, 99, {0});
  });
  const Kernel kernel = w.emit_kernel();
  const Kernel folded = after("fold", kernel, gpu());
  for (const Opcode gone : {Opcode::mul, Opcode::add, Opcode::gt, Opcode::if_else}) {
    CHECK(count(kernel, gone) > 0);
    CHECK(count(folded, gone) == 0);
  }
  check_results(kernel, {5}, {3});
}

TEST_CASE_FIXTURE(Rows, "folding does not take a dividend to be positive") {
  int position = 0;
  for (const DataType type : {i32, index}) {
    // Known, unknown, and known to lie in a small range.
    for (const Value& x : {w.constant(type, -1), cast(w.load(in, {0}), type),
                           clamp(cast(w.load(in, {0}), type), -1, 0)}) {
      w.store(out, cast((10 * x + 5) / 10, i32), {position++});
      w.store(out, cast(7 * x % 3, i32), {position++});
    }
  }
  check_results(w.emit_kernel(), {-1}, {0, -1, 0, -1, 0, -1, 0, -1, 0, -1, 0, -1});
}

TEST_CASE("folding leaves the float identities that NaN and -0 break") {
  KernelWriter w{"floats"};
  const auto data = w.declare_tensor_argument("data", {f32, {2}});
  w.store(data, w.load(data, {0}) * 0.0F, {0});
  w.store(data, w.load(data, {1}) + 0.0F, {1});
  const Kernel folded = after("fold", w.emit_kernel(), gpu());
  CHECK(count(folded, Opcode::mul) == 1);
  CHECK(count(folded, Opcode::add) == 1);
}

TEST_CASE_FIXTURE(Rows, "ranges decide comparisons, but not at their very ends") {
  w.for_range(0, 4, 1, [&](const Value& k) {
    const auto bit = [](const Value& condition, int value) { return cast(condition, i32) * value; };
    w.store(out, bit(k < 4, 1) + bit(k >= 0, 2) + bit(k < 3, 4) + bit(k >= 1, 8), {k});
  });
  const Kernel kernel = w.emit_kernel();
  const Kernel folded = after("fold", kernel, gpu());
  CHECK(count(folded, Opcode::lt) == 1);
  CHECK(count(folded, Opcode::ge) == 1);
  check_results(kernel, {0}, {7, 15, 15, 11});
}

TEST_CASE_FIXTURE(Rows, "equal expressions and loads are computed once") {
  w.store(out, w.load(in, {0}) * 3 - w.load(in, {0}) * 3 / 2, {0});
  const Kernel kernel = w.emit_kernel();
  const Kernel cleaned = after("remove_dead_code", kernel, gpu());
  CHECK(count(cleaned, Opcode::load) == 1);
  CHECK(count(cleaned, Opcode::mul) == 1);
  check_results(kernel, {4}, {6});
}

TEST_CASE_FIXTURE(Rows, "a load is repeated after a store that may overlap it") {
  w.allow_overlap(out, in);
  w.store(out, w.load(in, {0}) + 1, {0});
  w.store(out, w.load(in, {0}) + 1, {1});
  const Kernel kernel = w.emit_kernel();
  CHECK(count(after("remove_dead_code", kernel, gpu()), Opcode::load) == 2);
  CHECK(count(after("remove_dead_code", kernel, gpu(), {.disjoint = true}), Opcode::load) == 1);
  for (const Backend& backend : host_backends()) {
    const Array both{i32, {2}, std::vector{5}};
    backend.run(kernel, {both, both});
    check_values(both, {6, 7});
  }
}

TEST_CASE_FIXTURE(Rows, "nothing is reused from a sibling branch, or from an earlier iteration") {
  const Value x = w.load(in, {0});
  w.if_then(x > 9, [&] { w.store(out, x * x, {0}); }).otherwise([&] { w.store(out, x * x, {0}); });
  Tile total = w.declare_tile("total", {i32}, x);
  w.store(out, total, {1});
  w.for_range(0, 3, 1, [&](const Value& /*k*/) { total += total; });
  w.store(out, total, {2});
  check_results(w.emit_kernel(), {3}, {9, 3, 24});
}

TEST_CASE_FIXTURE(Rows, "dead code goes, even a variable that feeds itself in a loop") {
  Tile unused = w.declare_tile("unused", {i32}, 1);
  w.for_range(0, in.dim(0), 1, [&](const Value& k) { unused *= w.load(in, {k}); });
  w.store(out, 4, {0});
  w.atomic(Atomic::add, out, 3, {0});
  const Kernel kernel = w.emit_kernel();
  const Kernel cleaned = after("remove_dead_code", kernel, gpu());
  for (const Opcode gone : {Opcode::variable, Opcode::for_range, Opcode::load, Opcode::mul}) {
    CHECK(count(cleaned, gone) == 0);
  }
  check_results(kernel, {2}, {7});
}

}  // namespace
}  // namespace tw::test
