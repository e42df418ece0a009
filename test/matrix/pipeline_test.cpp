// What the pipeliner and the allocator choose, and that each choice gives the same values.

#include "matrix/around.hpp"
#include "tilewright/generate.hpp"

namespace tw::test {
namespace {

struct Piped : Around {
  using Around::Around;

  /// Checks a kernel's values on `target` in the interpreter, and gives the report.
  std::string run_on(const Target& target, const Kernel& kernel, const Matrix& expected) const {
    const Matrix unset = expected.map([](double) { return -77; });
    const Array result = place(result_type, {unset});
    const Arguments arguments{place(type, {lhs}), place(type, {rhs}), result};
    const LaunchFacts facts = true_facts(kernel, arguments);
    Backend{}.run(lower(kernel, target, {facts}), arguments);
    check_values(result, expected.values);
    return generate(kernel, target, {facts}).report();
  }
  Kernel storing(const Operand& result) {
    w.store(out, result, {m, n});
    return w.emit_kernel();
  }
  std::string report_on(const char* target, const Operand& result, const Matrix& expected) {
    return run_on(Target::named(target), storing(result), expected);
  }
};

int count_of(std::string_view text, std::string_view part) {
  int count = 0;
  for (auto at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1))
    ++count;
  return count;
}

TEST_CASE_FIXTURE(Piped, "a pipeline has as many stages as local memory holds, down to one") {
  const Kernel kernel = storing(product_at(n));
  constexpr std::int64_t stage = (tile_rows + tile_columns) * tile_depth * 2;
  for (const char* name : {"nvidia-h100", "nvidia-a100"}) {
    Target target = Target::named(name);
    target.producers = Target::Producers::none;
    const auto report_with = [&](std::int64_t stages) {
      target.local_memory_bytes = stages * stage + 256;
      return run_on(target, kernel, product());
    };
    INFO(std::string{name});
    CHECK(count_of(report_with(1), "does not copy ahead") == 1);
    CHECK(count_of(report_with(2), "copies 1 iterations ahead, 6144 bytes for each\n") == 1);
    CHECK(count_of(report_with(3), target.has_wgmma
                                       ? "1 iterations ahead, 6144 bytes for each; each"
                                       : "2 iterations ahead") == 1);
  }
}

TEST_CASE_FIXTURE(Piped, "pipelines that follow each other use the same bytes") {
  const Value first = product_at(n);
  const Kernel kernel = storing(first + product_at(n));
  Target target = Target::named("nvidia-h100");
  target.local_memory_bytes = 3 * 6144 + 256;
  const std::string report = run_on(target, kernel, product().map([](double x) { return 2 * x; }));
  // Both loops stand on one line, and so share a note if they got the same stages.
  CHECK(count_of(report, ": the loop ") == 1);
  CHECK(count_of(report, "each product overlaps the next") == 1);
}

TEST_CASE_FIXTURE(Piped, "a computed lhs goes from its queue to registers") {
  const Value sum = sum_over_depth([&](const Value& k) { return matmul(1 - a_at(k), b_at(n, k)); });
  const std::string report =
      report_on("nvidia-h100", sum, lhs.map([](double x) { return 1 - x; }) * rhs.transposed());
  CHECK(count_of(report, "lhs is converted in registers") == 1);
  CHECK(count_of(report, "each product overlaps the next") == 1);
}

TEST_CASE("a computed rhs goes to registers as the lhs of the transposed product") {
  for (const DataType type : {f16, bf16, i8}) {
    for (const bool is_transposed : {false, true}) {
      INFO(name_of(type), is_transposed ? ", transposed" : "");
      const Matrix lhs = Matrix::random(type, 40, 144, 1);
      const Matrix rhs = Matrix::random(type, 144, 80, 2);
      KernelWriter w{"computed_rhs"};
      const TensorOperand a = declare(w, "a", type);
      const TensorOperand b = declare(w, "b", type);
      const TensorOperand out = declare(w, "out", accumulator_of(type));
      w.set_group_size({128});
      const auto at = w.cover(out, {64, 64}, Scope::group);
      Tile sum = w.declare_tile("sum", {accumulator_of(type), {64, 64}}, 0);
      w.for_range(0, a.dim(1), 64, [&](const Value& k) {
        const Value right = is_transposed ? transpose(w.load(b, {at[1], k}, {64, 64}))
                                          : w.load(b, {k, at[1]}, {64, 64});
        sum += matmul(w.load(a, {at[0], k}, {64, 64}), max(right, 0));
      });
      w.store(out, sum, {at[0], at[1]});
      const Trial trial{
          .kernel = w.emit_kernel(),
          .inputs = {place(type, {lhs}), place(type, {is_transposed ? rhs.transposed() : rhs})},
          .result_type = accumulator_of(type),
          .expected = {lhs * rhs.map([](double x) { return std::max(x, 0.0); })},
          .path = full_pipeline};
      check(trial);
      const LaunchFacts facts{.tensors = std::vector(3, TensorFacts{.aligned = true}),
                              .disjoint = true};
      CHECK(count_of(generate(trial.kernel, Target::named("nvidia-h100"), {facts}).report(),
                     "rhs is converted in registers") == 1);
    }
  }
}

TEST_CASE_FIXTURE(Piped, "a load that two products read in two ways is copied once") {
  const Value sum = sum_over_depth([&](const Value& k) {
    const Value square = w.load(b, {n, k}, {tile_columns, tile_depth});
    return matmul(a_at(k), transpose(square)) + matmul(a_at(k) * 0, square);
  });
  CHECK(count_of(report_on("nvidia-h100", sum, product()), "\"b\" is copied by TMA") == 1);
}

TEST_CASE_FIXTURE(Piped, "a row that scales an operand is copied ahead too") {
  const Value sum = sum_over_depth([&](const Value& k) {
    return matmul(a_at(k) * min(w.load(b, {0, k}, {1, tile_depth}), 1), b_at(n, k));
  });
  const Matrix scaled = Matrix::of(lhs.rows, lhs.columns, [&](auto row, auto k) {
    return lhs(row, k) * std::min(rhs(0, k), 1.0);
  });
  const std::string report = report_on("nvidia-h100", sum, scaled * rhs.transposed());
  CHECK(count_of(report, "\"b\" is copied by cp.async") == 1);
  CHECK(count_of(report, "each product overlaps the next") == 1);
}

TEST_CASE_FIXTURE(Piped,
                  "without a copy engine, loads run ahead through nested loops and branches") {
  Tile sum = zeros();
  w.for_range(0, a.dim(1), 2 * tile_depth, [&](const Value& outer) {
    w.for_range(outer, outer + 2 * tile_depth, tile_depth, [&](const Value& k) {
      w.if_then(k != tile_depth, [&] { sum += matmul(a_at(k), b_at(n, k)); });
    });
  });
  const Matrix skipped = product(tile_depth, 2 * tile_depth);
  const Matrix whole = product();
  const Matrix expected = Matrix::of(whole.rows, whole.columns, [&](auto row, auto column) {
    return whole(row, column) - skipped(row, column);
  });
  CHECK(count_of(report_on("amd-cdna3", sum, expected), "into registers one iteration ahead") == 2);
}

TEST_CASE_FIXTURE(Piped, "the report says at which line a load missed the fast path, and why") {
  unsigned line = 0;
  const Value sum = sum_over_depth([&](const Value& k) {
    const Sampler clamped = Sampler{}.border(Border::clamp);
    line = SourceLocation::current().line() + 1;
    const Value left = w.load(a, {m, k}, {tile_rows, tile_depth}, clamped);
    return matmul(left, b_at(n, k));
  });
  const Value odd = w.load(a, {m, 0}, {tile_rows, tile_columns},
                           Sampler{}.mask(w.iota({1, tile_columns}, 1) % 2 == 1));
  const std::string report = report_on("nvidia-h100", sum + cast(odd, f32) * 0, product());
  const std::string subject =
      "pipeline_test.cpp, line " + std::to_string(line) + ": the load of \"a\" ";
  INFO(report);
  CHECK(count_of(report, subject + "is not copied asynchronously: its border is not of zeros") ==
        1);
  CHECK(count_of(report, subject + "moves 16 bytes at a time\n") == 1);
  CHECK(count_of(report, "is not vectorised: its mask varies along a row") == 1);
}

TEST_CASE_FIXTURE(Piped, "a product in a branch shares a load with one beside the branch") {
  Tile sum = zeros();
  Tile other = zeros();
  w.for_range(0, a.dim(1), tile_depth, [&](const Value& k) {
    const Value left = a_at(k);
    const Value right = b_at(n, k);
    w.if_then(k < tile_depth, [&] { other += matmul(left, right); });
    sum += matmul(left, right);
  });
  finish(sum - other, product(tile_depth, lhs.columns));
}

TEST_CASE_FIXTURE(Piped, "a break that can be foreseen keeps the pipeline") {
  Tile sum = zeros();
  const Value end = a.dim(1) - 48;
  const auto add = [&](const Value& k) { sum += matmul(a_at(k), b_at(n, k)); };
  const auto break_if = [&](const Value& done) { w.if_then(done, [&] { w.break_loop(); }); };
  // The second round shows that no copy of the first is left in the queue.
  w.for_range(0, a.dim(0) / 36, 1, [&](const Value& /*round*/) {
    SUBCASE("before the product") {
      w.for_range(0, a.dim(1), tile_depth, [&](const Value& k) {
        break_if(k == end);
        add(k);
      });
    }
    SUBCASE("after the product") {
      w.for_range(0, a.dim(1), tile_depth, [&](const Value& k) {
        add(k);
        break_if(k + tile_depth == end);
      });
    }
  });
  finish(sum, product(0, 64).map([](double x) { return 2 * x; }), full_pipeline);
}

TEST_CASE_FIXTURE(Piped, "the report names the break that cannot be foreseen") {
  Tile sum = zeros();
  w.for_range(0, a.dim(1), tile_depth, [&](const Value& k) {
    sum += matmul(a_at(k), b_at(n, k));
    w.if_then(sum.value().element({0, 0}) > 1e30F, [&] { w.break_loop(); });
  });
  CHECK(count_of(report_on("nvidia-h100", sum, product()),
                 "this break_loop depends on what the loop computes") == 1);
}

TEST_CASE_FIXTURE(Piped, "products whose operands fit only one after the other are not refused") {
  const Kernel kernel = storing(sum_over_depth([&](const Value& k) {
    const Value first = matmul(a_at(k), b_at(n, k));
    return first + matmul(a_at(k + 112), b_at(n, k + 112));
  }));
  for (const char* name : {"nvidia-h100", "mali-g710"}) {
    Target target = Target::named(name);
    target.local_memory_bytes = target.has_wgmma ? 8192 : 16384;
    CHECK(count_of(run_on(target, kernel, product()), "is copied by") == 0);
  }
}

TEST_CASE_FIXTURE(Piped, "a small product beside a large one leaves that in flight") {
  Tile row_sums = w.declare_tile("row_sums", {f32, {tile_rows, 1}}, 0);
  const Value sum = sum_over_depth([&](const Value& k) {
    const Value left = a_at(k);
    row_sums += matmul(left, broadcast(w.constant(f16, 1), {tile_depth, 1}));
    return matmul(left, b_at(n, k));
  });
  const Matrix expected = lhs * rhs.transposed().map([](double x) { return x + 1; });
  CHECK(count_of(report_on("nvidia-h100", sum + row_sums, expected),
                 "1 of its 2 products overlap") == 1);
}

TEST_CASE("a narrow result leaves by TMA, unless another store may meet it") {
  for (const int stores : {1, 2}) {
    Piped piped{f16, f16};
    const Value sum = min(max(piped.product_at(piped.n), -99), 99);
    if (stores == 2) piped.w.store(piped.out, -sum, {piped.m, piped.n});
    const Matrix expected =
        piped.product().map([](double x) { return std::clamp(x, -99.0, 99.0); });
    const std::string report = piped.report_on("nvidia-h100", sum, expected);
    CHECK(count_of(report, "the store to \"out\" is copied by TMA") == 2 - stores);
  }
}

TEST_CASE("another vendor's matrix instruction runs the same text") {
  for (const DataType type : {f16, bf16}) {
    Piped piped{type};
    const Value sum = piped.product_at(piped.n);
    const Matrix expected = piped.product();
    const Value centred = sum - reduce_max(sum * 0, 1);
    CHECK(count_of(piped.report_on("amd-rdna3", centred, expected), "uses WMMA") == 1);
  }
}

}  // namespace
}  // namespace tw::test
