// Faults that kernel generators are prone to.
#include <cfloat>
#include <cmath>
#include <limits>

#include "harness/comma_locale.hpp"
#include "language/cases.hpp"

namespace tw::test {
namespace {

std::string source_of(const Kernel& kernel) {
  return generate(kernel, Target::named("opencl-1.2")).source();
}

TEST_CASE("the host's locale does not reach the text") {
  const auto write = [] {
    KernelWriter w{"locale"};
    const auto x = w.declare_tensor_argument("x", {f32, {dynamic}});
    w.store(x, w.load(x, {1000}) * 0.5f + 1234567, {0});
    const Kernel kernel = w.emit_kernel();
    return source_of(kernel) + kernel.dump();
  };
  const std::string plain = write();
  const CommaLocale comma;
  CHECK(write() == plain);
}

TEST_CASE("literals keep their bits") {
  for (const Scalars& literals :
       {Scalars{1.1754944e-37f, FLT_MAX, std::nextafter(1.0f, 2.0f), -0.0f, -inf_f32},
        Scalars{0.1 + 0.2, DBL_MAX, DBL_MIN, -0.0}}) {
    const DataType type = literals[0].type();
    KernelWriter w{"literals"};
    const auto out = w.declare_tensor_argument("out", {type, {dynamic}});
    for (std::size_t n = 0; n < literals.size(); ++n) w.store(out, literals[n], {n});
    const Array result{type, {std::ssize(literals)}};
    run(w.emit_kernel(), {result}, [&] { CHECK(result.scalars() == literals); });
  }
}

TEST_CASE("a float kernel holds no double") {
  KernelWriter w{"single"};
  const auto x = w.declare_tensor_argument("x", {f32, {dynamic}});
  w.store(x, w.load(x, {0}) * 0.375, {0});
  const std::string source = source_of(w.emit_kernel());
  CHECK(source.find("0.375f") != std::string::npos);
  CHECK(source.find("double") == std::string::npos);
}

TEST_CASE("names and comments stay text") {
  const std::vector<std::string> names{
      "kernel", "half", "thread", "buffer", "or",  "gl_x",          "2d",   "a.b",
      "a_b",    "a_b",  "",       "float4", "min", "get_global_id", "M_PI", "größe"};
  KernelWriter w{"kernel"};
  const auto out = w.declare_tensor_argument("global", {i32, {dynamic}});
  const Array result{i32, {std::ssize(names)}};
  Arguments arguments{result};
  std::vector<Tile> tiles;
  for (const std::string& name : names) {
    tiles.push_back(w.declare_tile(name, {i32}, w.declare_scalar_argument(name, i32)));
    arguments.emplace_back(Scalar{static_cast<int>(tiles.size())});
  }
  w.for_range(0, out.dim(0), 8, [&](const Value&) {
    for (Tile& tile : tiles) tile = min(tile + 5, 1000);
  });
  for (std::size_t n = 0; n < tiles.size(); ++n) {
    w.comment(
        std::array{"ends */ here", "two\nlines\rthree", "joins \\", "joins \\ ", "joins ?\?/"}.at(
            n % 5));
    w.store(out, tiles[n], {n});
  }
  run(w.emit_kernel(), arguments, [&] { check_values(result, counting(16, 11)); });
}

TEST_CASE("values that careless code generation gets wrong") {
  for (const Scope scope : both_scopes) {
    Cases cases{"careless", scope};
    KernelWriter& w = cases.writer();
    cases.expect(clamp(cases.input(f32, {}, {3}), 1e-12, inf_f32), f32, {}, {3});
    const Value signs = cases.input(f32, {4}, {1, -1, 2, 0});
    cases.expect(select(signs > 0, signs, nan_f32), f32, {4}, {1, nan_f32, 2, nan_f32});
    cases.expect(cast(signs > 0, i32), i32, {4}, {1, 0, 1, 0});
    cases.expect(cast(signs.element({0}) > 0, i32), i32, {}, {1});
    cases.expect((cases.input(u8, {}, {200}) + 100) / 2, u8, {}, {22});
    cases.expect((cases.input(u8, {4}, {200, 200, 200, 200}) + 100) / 2, u8, {4}, {22});

    const Value loaded = cases.input(i32, {}, {-1});
    for (const Value& x :
         {loaded, cast(loaded, index), w.constant(i32, -1), w.constant(index, -1)}) {
      cases.expect((10 * x + 5) / 10, x.type(), {}, {0});
      cases.expect(7 * x % 3, x.type(), {}, {-1});
    }

    const Array guarded{f32, {7}, counting(7)};
    const TensorOperand packed = cases.tensor(guarded.view({2, 3}, {3, 1}));
    w.store(packed, w.load(packed, {0, 0}, {2, 3}, cases.sampler()) + 1, {0, 0});
    cases.expect(guarded, {1, 2, 3, 4, 5, 6, 6});

    const Value halves = cases.input(f16, {4}, {1, 2, 3, 4});
    cases.expect(halves + halves, f16, {4}, {2, 4, 6, 8});

    const Value far = cases.input(f32, {6}, {-inf_f32, -100, -13.24, 20, 100, inf_f32});
    cases.expect(tanh(far), f32, {6}, {-1, -1, -1, 1, 1, 1}, {1e-6});
    cases.expect(sigmoid(far), f32, {6}, {0, 0, 1.778e-6, 1, 1, 1}, {1e-6, 1e-8});
    cases.expect(gelu(far), f32, {6}, {0, 0, 0, 20, 100, inf_f32}, {1e-6, 1e-5});
    cases.expect(gelu_tanh(far), f32, {6}, {0, 0, 0, 20, 100, inf_f32}, {1e-6, 1e-5});

    const Value many = cases.input(f16, {4096}, Scalars(4096, 20));
    cases.expect(reduce_sum(many, 0) / 4096, f32, {1}, {20});
    cases.run();
  }
}

TEST_CASE("a masked softmax") {
  constexpr int block = 512;
  KernelWriter w{"softmax"};
  const auto x = w.declare_tensor_argument("x", {f32, {dynamic}});
  const auto each_block = [&](const std::function<void(const Value&, const Value&)>& body) {
    const Sampler sampler = Sampler{}.fill(-inf_f32).scope(Scope::group);
    w.for_range(0, x.dim(0), block,
                [&](const Value& i) { body(i, w.load(x, {i}, {block}, sampler)); });
  };
  Tile top = w.declare_tile("top", {f32, {}, Scope::group}, -inf_f32);
  Tile sum = w.declare_tile("sum", {f32, {}, Scope::group}, 0);
  each_block([&](const Value&, const Value& t) { top = max(top, reduce_max(t, 0)); });
  each_block([&](const Value&, const Value& t) { sum += reduce_sum(exp(t - top), 0); });
  each_block([&](const Value& i, const Value& t) { w.store(x, exp(t - top) / sum, {i}); });
  const Kernel kernel = w.emit_kernel();

  const Array masked{
      f32, {100000}, tabulate(100000, [](int n) { return n == 77777 ? 10 : -inf_f32; })};
  const Scalars one_hot = tabulate(100000, [](int n) { return n == 77777; });
  run(kernel, {masked}, [&] { check_values(masked, one_hot, {1e-6}); });
  const Array low{f32, {2}, {-2e5}};
  run(kernel, {low}, [&] { check_values(low, {0.5}, {1e-6}); });
}

TEST_CASE("a beta of 0 does not read C" * doctest::test_suite("oclgrind")) {
  KernelWriter w{"gemm"};
  const auto a = w.declare_tensor_argument("a", {f32, {dynamic, dynamic}});
  const auto c = w.declare_tensor_argument("c", {f32, {dynamic, dynamic}});
  const Value beta = w.declare_scalar_argument("beta", f32);
  const Coords at = w.cover(c, Shape{16, 16}, Scope::group);
  Tile sum = w.declare_tile("sum", {f32, {16, 16}},
                            beta * w.load(c, at, {16, 16}, Sampler{}.mask(beta != 0)));
  w.for_range(0, a.dim(1), 8, [&](const Value& k) {
    sum += matmul(w.load(a, {at[0], k}, {16, 8}), w.load(a, {k, at[1]}, {8, 16}));
  });
  w.store(c, sum, at);
  const Kernel kernel = w.emit_kernel();

  const Array ones{f32, {17, 17}, {1}};
  const Array unread{f32, {17, 17}, {nan_f32}};
  run(kernel, {ones, unread, Scalar{0.0f}}, [&] { check_values(unread, {17}); });
  const Array added{f32, {17, 17}, {2}};
  run(kernel, {ones, added, Scalar{1.5f}}, [&] { check_values(added, {20}); });
}

TEST_CASE("a group above the device's limit is refused by that number") {
  KernelWriter w{"crowd"};
  w.set_group_size({1 << 20});
  w.store(w.declare_tensor_argument("x", {i32, {dynamic}}), 1, {w.local_id(0)});
  const Kernel kernel = w.emit_kernel();
  for (const Backend& backend : backends()) {
    if (!backend.target) continue;
    check_error([&] { backend.run(kernel, {Array{i32, {1}}}); },
                {"1048576", std::to_string(backend.target->max_group_size)});
  }
}

}  // namespace
}  // namespace tw::test
