#include "compile/compile.hpp"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <future>
#include <string>

#include "lower/inspection.hpp"
#include "support/limits.hpp"

namespace tw::test {
namespace {

/// A kernel in the making, which is to pass a limit.
struct Excessive {
  SourceLocation origin = SourceLocation::current();
  unsigned writer_line = origin.line();
  KernelWriter w{"excessive", origin};
  TensorOperand data = w.declare_tensor_argument("data", {f32, {dynamic, dynamic}});

  /// Gives the line that the refusal names.
  unsigned refusal(const Target& target, const std::vector<std::string_view>& parts) {
    const Kernel kernel = w.emit_kernel();
    return check_error([&] { (void)generate(kernel, target); }, parts);
  }
};

TEST_CASE("every named target lowers both kinds of kernel to the right values") {
  for (const std::string& name : Target::names()) {
    INFO(name);
    const Backend backend{name, Target::named(name)};
    const bool is_glsl = backend.target->language() == Language::glsl_es;
    CHECK(generate(scale_shift(), *backend.target).entry_point() ==
          (is_glsl ? "main" : "scale_shift_kernel"));
    const Array scaled{f32, {1, 5}};
    backend.run(scale_shift(), {Array{f32, {1, 5}, {1, -2, 3, 4, 5}}, scaled, 2.0F});
    check_values(scaled, {2.5, 0, 7.5, 10, 10.5});

    for (const DataType type : {f32, f16}) {
      const Kernel kernel = linear_gelu(type, 32, 32, 8);
      CHECK(generate(kernel, *backend.target)
                .source()
                .find(is_glsl ? "main(" : "linear_gelu_kernel(") != std::string::npos);
      const Array out{type, {1, 2}};
      backend.run(kernel, {Array{type, {1, 2}, {1, 2}}, Array{type, {2, 2}, {3, 4, -1, 0}},
                           Array{f32, {2}, {-10, 0}}, out});
      check_values(out, {0.8413447, -0.1586553}, {.relative = 1e-3});
    }
  }
}

TEST_CASE("the same bytes come from every thread and run") {
  const Kernel kernel = linear_gelu(f16, 64, 64, 8);
  const auto print_it = [&] { return generate(kernel, gpu()).source(); };
  auto first = std::async(std::launch::async, print_it);
  auto second = std::async(std::launch::async, print_it);
  const std::string source = generate(linear_gelu(f16, 64, 64, 8), gpu()).source();
  CHECK(first.get() == source);
  CHECK(second.get() == source);
  const auto watch = [](std::string_view /*pass*/, const Kernel& /*result*/) {};
  CHECK(generate(kernel, gpu(), {.after_pass = watch}).source() == source);
}

TEST_CASE("a lowered kernel is not lowered again") {
  check_error([] { (void)generate(lower(scale_shift(), gpu()), gpu()); }, {"lowered already"});
}

TEST_CASE_FIXTURE(Excessive, "too much local memory is refused at the largest tile") {
  const unsigned line = __LINE__ + 1;
  const auto large = w.declare_local_tile("large", {f32, {128, 128}});
  w.store(large, 1.0F, {0, 0});
  w.store(data, w.load(large, {0, 0}), {0, 0});
  CHECK(refusal(Target::named("nvidia-a100"),
                {"65536 bytes of local memory", "\"large\"", "49152"}) == line);
}

TEST_CASE_FIXTURE(Excessive, "too much constant memory is refused at the constant") {
  const unsigned line = __LINE__ + 1;
  const Value table = w.declare_constant_tile({counting(20'000), {20'000}, f32});
  w.store(data, gather(table, {data.dim(0)}), {0, 0});
  CHECK(refusal(gpu(), {"80000 bytes of constant memory", "65536"}) == line);
}

TEST_CASE_FIXTURE(Excessive, "too much private memory is refused at a tile") {
  const unsigned line = __LINE__ + 2;
  for (int tile = 0; tile < 17; ++tile) {
    const Tile t = w.declare_tile("t", {f32, {64, 64}}, w.load(data, {tile, 0}, {64, 64}));
    w.store(data, t, {0, tile});
  }
  CHECK(refusal(gpu(), {"private memory", "262144"}) == line);
}

TEST_CASE_FIXTURE(Excessive, "a product too large for its group is refused before it is unrolled") {
  w.set_group_size({2});
  (void)w.cover(data, {1024, 1024}, Scope::group);
  const Value column = w.load(data, {0, 0}, {1024, 1});
  const unsigned line = __LINE__ + 1;
  w.store(data, matmul(column, transpose(column)), {0, 0});
  CHECK(refusal(gpu(), {"524288 accumulators", "smaller tiles"}) == line);
}

TEST_CASE_FIXTURE(Excessive, "too long a kernel is refused") {
  for (int step = 0; step < 400; ++step) {
    w.store(data, gelu(gelu(w.load(data, {step, 0}, {8, 16}))), {0, step});
  }
  CHECK(refusal(gpu(), {"unrolls to", "1048576", "for_range"}) == writer_line);
}

TEST_CASE_FIXTURE(Excessive, "what a driver would build for minutes is refused for that driver") {
  w.set_group_size({32});
  const Value id = w.local_id(0);
  bool suits_gpu = false;
  SUBCASE("branches") {
    for (int row = 0; row < 2500; ++row) w.store(data, 1.0F, {row, id});
  }
  SUBCASE("math functions") {
    Tile x = w.declare_tile("x", {f32}, w.load(data, {0, id}));
    for (int step = 0; step < 800; ++step) x = sin(x);
    w.store(data, x, {0, id});
  }
  SUBCASE("barriers") {
    for (int step = 0; step < 300; ++step) w.barrier();
    suits_gpu = true;
  }
  const Kernel kernel = w.emit_kernel();
  CHECK_NOTHROW((void)generate(kernel, cpu()));
  const auto build_on = [&](const Target& device) {
    return [&kernel, device] {
      (void)compile::generate_to_build(compile::canonicalise(kernel, gpu()), gpu(), {}, device);
    };
  };
  CHECK(check_error(build_on(cpu()), {"too long to build", "40000"}) == writer_line);
  if (suits_gpu) {
    CHECK_NOTHROW(build_on(gpu())());
  } else {
    check_error(build_on(gpu()), {"too long to build"});
  }
}

TEST_CASE_FIXTURE(Excessive, "too large a group is refused") {
  SUBCASE("in all") {
    w.set_group_size({64, 32});
    CHECK(refusal(gpu(), {"2048 work-items", "1024", "nvidia-h100"}) == writer_line);
  }
  SUBCASE("in one dimension") {
    w.set_group_size({1, 1, 128});
    CHECK(refusal(gpu(), {"128 work-items in dimension 2", "64"}) == writer_line);
  }
}

TEST_CASE("a type that the target lacks is refused where it first appears") {
  for (const DataType type : {f64, i64, u64}) {
    Excessive kernel;
    const unsigned line = __LINE__ + 1;
    const Value wide = cast(kernel.w.load(kernel.data, {0, 0}), type);
    kernel.w.store(kernel.data, cast(wide + wide, f32), {0, 0});
    CHECK(kernel.refusal({.name = "small", .has_i64 = false}, {"small", name_of(type)}) == line);
  }
}

/// Applies `step` again and again to a tile of `shape`, with no variable between the steps.
Kernel chain(const Shape& shape, Scope scope, int steps,
             const std::function<Value(const Value&)>& step) {
  KernelWriter w{"chain"};
  const auto data = w.declare_tensor_argument("data", {u32, {dynamic, dynamic}});
  (void)w.cover(data, {2, 2}, scope);
  std::vector<Value> values{w.load(data, {0, 0}, shape)};
  for (int done = 0; done < steps; ++done) values.push_back(step(values.back()));
  w.store(data, values.back(), {0, 0});
  return w.emit_kernel();
}

TEST_CASE("a chain of 100,000 operations overflows no stack") {
  constexpr int steps = 100'000;
  const auto negate = [](const Value& x) { return -x; };
  const auto turn = [](const Value& x) { return transpose(x); };
  const auto minus_signs = [](const Kernel& kernel) {
    const std::string source = generate(kernel, cpu()).source();
    return std::count(source.begin() + static_cast<int>(source.find('{')), source.end(), '-');
  };
  CHECK(minus_signs(chain({}, Scope::item, steps, negate)) == steps);
  CHECK(minus_signs(chain({1, 2}, Scope::item, steps, negate)) >= steps);
  const Array data{u32, {2, 2}, {1, 2, 3, 4}};
  Backend{"lowered", gpu()}.run(chain({2, 2}, Scope::group, steps + 1, turn), {data});
  check_values(data, {1, 3, 2, 4});
}

TEST_CASE("a value that is used twice at each step is not computed twice") {
  const auto spread = [](const Value& x) { return x + transpose(x); };
  const auto compare = [](const Value& x) { return cast(cast(x, index) * 0 == 0, u32) + x; };
  for (const Scope scope : {Scope::item, Scope::group}) {
    CHECK(count(lower(chain({2, 2}, scope, 100, spread), gpu()), Opcode::add) < 2000);
    CHECK(count(lower(chain({2, 2}, scope, 100, compare), gpu()), Opcode::add) < 2000);
  }
}

TEST_CASE("branches and loops nest as deeply as the limit says") {
  KernelWriter w{"nested"};
  const auto data = w.declare_tensor_argument("data", {i32, {dynamic}});
  (void)w.cover(data, {40}, Scope::group);
  const std::function<void(int)> nest = [&](int depth) {
    if (depth == limits::nesting) {
      w.store(data, w.load(data, {0}, {40}) + 1, {0});
      return;
    }
    if (depth % 2 == 0) {
      w.if_then(data.dim(0) > 1, [&] { nest(depth + 1); });
      return;
    }
    w.for_range(0, depth == 1 ? 3 : 1, 1, [&](const Value& /*k*/) { nest(depth + 1); });
  };
  nest(0);
  const Kernel kernel = w.emit_kernel();
  const std::string deepest(std::size_t{2} * limits::nesting, ' ');
  CHECK(generate(kernel, gpu()).source().find(deepest) != std::string::npos);
  for (const Backend& backend : host_backends()) {
    const Array numbers{i32, {2}, {1, 2}};
    backend.run(kernel, {numbers});
    check_values(numbers, {4, 5});
  }
}

}  // namespace
}  // namespace tw::test
