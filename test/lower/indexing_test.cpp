#include <cstdint>
#include <functional>
#include <limits>

#include "compile/compile.hpp"
#include "ir/evaluate.hpp"
#include "lower/expand/affine.hpp"
#include "lower/inspection.hpp"
#include "support/scalars.hpp"

namespace tw::test {
namespace {

using passes::Affine;

/// Stores an expression of an index argument.
Kernel of_index(const std::function<Value(KernelWriter&, const Value&)>& expression) {
  KernelWriter w{"of_index"};
  const auto out = w.declare_tensor_argument("out", {i64, {1}});
  w.store(out, cast(expression(w, w.declare_scalar_argument("n", index)), i64), {0});
  return w.emit_kernel();
}

void check_result(const Kernel& kernel, std::int64_t n, std::int64_t expected) {
  for (const Backend& backend : host_backends()) {
    INFO(backend.name);
    const Array out{i64, {1}};
    backend.run(kernel, {out, n});
    check_values(out, std::vector{expected});
  }
}

TEST_CASE("an index widens to 64 bits at the size where a product would pass 32") {
  const Kernel square = of_index([](KernelWriter& /*w*/, const Value& n) { return n * n; });
  const Array out{i64, {1}};
  CHECK_FALSE(true_facts(square, {out, 30'000}).wide_index);
  CHECK(true_facts(square, {out, 50'000}).wide_index);
  CHECK(true_facts(square, {out, -50'000}).wide_index);
  check_result(square, 30'000, 900'000'000);
  check_result(square, 50'000, 2'500'000'000);

  CHECK(generate(square, gpu()).resources().back().type == i32);
  CHECK(generate(square, gpu(), {{.wide_index = true}}).resources().back().type == i64);
}

TEST_CASE("a product of sizes lowers the limit on sizes") {
  KernelWriter w{"area"};
  const auto out = w.declare_tensor_argument("out", {i64, {dynamic, dynamic}});
  w.store(out, cast(out.dim(0) * out.dim(1), i64), {0, 0});
  const std::int64_t limit = compile::size_limit(w.emit_kernel());
  CHECK(limit * limit <= std::numeric_limits<std::int32_t>::max());
  CHECK(limit > 1000);
  CHECK(compile::size_limit(scale_shift()) == std::int64_t{1} << 30);
}

TEST_CASE("an index that can pass 32 bits at any size is always wide") {
  const Kernel doubled = of_index([](KernelWriter& w, const Value& n) {
    Tile power = w.declare_tile("power", {index}, 1);
    w.for_range(0, n, 1, [&](const Value& /*k*/) { power *= 2; });
    return power.value();
  });
  const Kernel shifted = of_index([](KernelWriter& /*w*/, const Value& n) { return 1 << n; });
  for (const Kernel& kernel : {doubled, shifted}) {
    CHECK(compile::size_limit(kernel) == -1);
    check_result(kernel, 40, std::int64_t{1} << 40);
  }
}

TEST_CASE("a tile that starts at either end of i32 is outside the tensor") {
  KernelWriter w{"far"};
  const auto data = w.declare_tensor_argument("data", {i32, {dynamic}});
  const Value start = w.declare_scalar_argument("start", i32);
  w.store(data, w.load(data, {start}, {12}, Sampler{}.fill(7)), {0});
  const Kernel kernel = w.emit_kernel();
  for (const int far : {std::numeric_limits<int>::min(), std::numeric_limits<int>::max() - 2}) {
    for (const Backend& backend : host_backends()) {
      const Array numbers{i32, {12}, counting(12)};
      backend.run(kernel, {numbers, far});
      check_values(numbers, std::vector{7});
    }
  }
}

/// Two counters, `i` below 5 and `j` below 4, and what is computed from them.
struct Counters {
  ir::Builder b;
  ir::Id i_id = b.add(Opcode::local_id, {}, ir::Dimension{0});
  ir::Id j_id = b.add(Opcode::local_id, {}, ir::Dimension{1});
  Affine i = Affine::counter(i_id, 5);
  Affine j = Affine::counter(j_id, 4);
  passes::Divider divider{b};

  [[nodiscard]] std::int64_t value_of(ir::Id id, std::int64_t at_i, std::int64_t at_j) const {
    if (id == i_id || id == j_id) return id == i_id ? at_i : at_j;
    if (const auto constant = splat_of(b[id])) return as_int(*constant);
    std::vector<Scalar> operands;
    for (const ir::Id operand : b[id].operands) {
      operands.push_back(convert(value_of(operand, at_i, at_j), index));
    }
    return as_int(evaluate(b[id], operands));
  }
};

bool divides_rightly(std::int64_t per_i, std::int64_t per_j, std::int64_t constant,
                     std::int64_t divisor) {
  Counters counters;
  const Affine sum = counters.i * per_i + counters.j * per_j + constant;
  const Affine quotient = counters.divider.quotient(sum, divisor);
  const ir::Id quotient_id = quotient.emit(counters.b);
  const ir::Id remainder_id = counters.divider.remainder(sum, divisor).emit(counters.b);
  bool is_right = true;
  for (std::int64_t i = 0; i < 5; ++i) {
    for (std::int64_t j = 0; j < 4; ++j) {
      const std::int64_t dividend = i * per_i + j * per_j + constant;
      is_right = is_right && counters.value_of(quotient_id, i, j) == dividend / divisor &&
                 counters.value_of(remainder_id, i, j) == dividend % divisor &&
                 dividend / divisor <= quotient.greatest();
    }
  }
  return is_right;
}

TEST_CASE("affine division agrees with the division of numbers") {
  for (const int per_i : {0, 1, 4, 6, 16}) {
    for (const int per_j : {1, 2, 3, 12}) {
      for (const int constant : {0, 1, 7, 24}) {
        for (const int divisor : {1, 2, 3, 4, 8, 12, 100}) {
          INFO("(", per_i, "i + ", per_j, "j + ", constant, ") / ", divisor);
          CHECK(divides_rightly(per_i, per_j, constant, divisor));
        }
      }
    }
  }
}

TEST_CASE_FIXTURE(Counters, "digits that do not carry are taken apart with no operation") {
  const Affine number = i * 8 + j * 2 + 1;
  CHECK(divider.quotient(number, 8) == i);
  CHECK(divider.remainder(number, 8) == j * 2 + 1);
  CHECK(b.function().ops.size() == 2);
}

}  // namespace
}  // namespace tw::test
