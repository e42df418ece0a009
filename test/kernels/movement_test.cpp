#include "problem.hpp"
#include "tilewright/generate.hpp"

namespace tw::test {
namespace {

/// Neighbours differ on every axis, and every type holds them.
Numbers numbered(const Shape& shape) {
  int count = 0;
  return Numbers::of(shape, [&](const Position&) { return 1 + count++ % 251; });
}

Problem transposed(const TensorInfo& src, const std::vector<int>& order,
                   const std::optional<Shape>& hint = {}) {
  const Numbers x = numbered(src.shape);
  Shape shape;
  for (const int axis : order) shape.push_back(src.shape[axis]);
  const Numbers expected = Numbers::of(shape, [&](const Position& at) {
    Position from = at;
    for (std::size_t axis = 0; axis < order.size(); ++axis) from[order[axis]] = at[axis];
    return x(from);
  });
  const TensorFormat format = src.format.value_or(TensorFormat{});
  const Array dst = Array{src.type, shape}.in(format);
  return {[=](const Target& target) {
            return kernels::transpose(target, {src.type, hint.value_or(src.shape)}, order);
          },
          {x.as(src.type).in(format), dst},
          dst,
          expected};
}

TEST_CASE("transpose takes any order of the axes, at sizes other than its hint") {
  const std::vector<std::vector<int>> orders{{0, 1, 2}, {0, 2, 1}, {1, 0, 2},
                                             {1, 2, 0}, {2, 0, 1}, {2, 1, 0}};
  for (const std::vector<int>& order : orders)
    solve(transposed({f32, {3, 5, 6}}, order, Shape{2, 2, 2}));
  solve(transposed({f16, {2, 3, 4, 5}}, {0, 3, 1, 2}));
  solve(transposed({f32, {2, 3, 4, 5}, Storage::texture_2d}, {0, 3, 1, 2}));
  solve(transposed({f32, {5}}, {0}));
  solve(transposed({f32, {0, 5}}, {1, 0}));
  solve_with_other_blocks(transposed({f32, {5, 7}}, {1, 0}));
}

TEST_CASE("a CPU transposes one channel with whole vectors, unless its pixels have gaps") {
  const Target cpu = Target::named("cpu-avx2");
  for (const Shape& shape : {Shape{2, 1100, 1}, Shape{2, 1, 1100}}) {
    const Problem problem = transposed({f32, shape}, {0, 2, 1});
    solve(problem);
    const Kernel kernel = problem.recipe(cpu).kernel();
    const std::string source =
        generate(kernel, cpu, {true_facts(kernel, problem.arguments)}).source();
    CHECK(source.find("_stride1 == 1") != std::string::npos);
    solve(transposed({f32, {2, shape[1] + 2, shape[2] + 2}}, {0, 2, 1}, shape));
  }
}

TEST_CASE("transpose takes many small matrices in one group") {
  const Problem small = transposed({f32, {5, 3, 6}}, {0, 2, 1}, Shape{100'000, 3, 6});
  CHECK(small.recipe(Target::named("nvidia-h100")).defaults().k > 1);
  solve(small);
  solve(transposed({f32, {2, 5, 3, 6}}, {0, 2, 1, 3}, Shape{100'000, 5, 3, 6}));
  solve(transposed({f32, {32, 3}}, {1, 0}));
}

TEST_CASE("transpose swaps the last two axes by default" * doctest::test_suite("sample")) {
  Problem problem = transposed({f32, {2, 17, 19}}, {0, 2, 1});
  problem.recipe = [](const Target& target) {
    return kernels::transpose(target, {f32, {2, 16, 16}});
  };
  solve(problem);
}

TEST_CASE("a large tile turns in local memory") {
  for (const DataType type : {f32, f16, u8})
    solve(transposed({type, {19, 35}}, {1, 0}), {{32, 16}});
  solve(transposed({f32, {32, 16}}, {1, 0}));
  solve(transposed({f16, {17, 2, 18}}, {2, 1, 0}), {{16, 16}});
  solve(transposed({f32, {17, 18}, Storage::texture_2d}, {1, 0}), {{16, 16}});

  const kernels::Recipe recipe = kernels::transpose({}, {f32, {64, 64}});
  const auto is_staged = [&](kernels::Blocks blocks) {
    return generate(recipe.kernel(blocks), {}).source().find("exchanged") != std::string::npos;
  };
  CHECK(is_staged({32, 32}));
  CHECK_FALSE(is_staged({4, 16}));
}

Problem gathered(const TensorInfo& src, int axis, const std::vector<double>& indices,
                 const std::optional<Shape>& hint = {}) {
  const Numbers x = numbered(src.shape);
  const std::size_t along = (axis + src.shape.size()) % src.shape.size();
  Shape shape = src.shape;
  shape[along] = std::ssize(indices);
  const Numbers expected = Numbers::of(shape, [&](Position at) {
    at[along] = static_cast<std::int64_t>(indices[at[along]]);
    if (at[along] < 0) at[along] += src.shape[along];
    return at[along] >= 0 && at[along] < src.shape[along] ? x(at) : 0;
  });
  const Array dst{src.type, shape};
  return {[=](const Target& target) {
            return kernels::gather(target, {src.type, hint.value_or(src.shape)}, axis);
          },
          {x.as(src.type), Array{i32, {shape[along]}, indices}, dst},
          dst,
          expected};
}

TEST_CASE("gather takes slices along any axis, from either end, and zeros from outside") {
  const std::vector<double> indices{2, 0, -1, 2, 5, 1, 2147483647, -2147483648.0, 3, -4, -6};
  for (const int axis : {0, 1, -1}) {
    for (const DataType type : float_types)
      solve(gathered({type, {3, 4, 5}}, axis, indices), {{2, 4}});
  }
  solve(gathered({u8, {4, 9}}, 0, indices, Shape{2, 2}));
  solve(gathered({i32, {5}}, 0, indices));
  solve(gathered({f32, {3, 4}}, 0, {}), {{2, 4}});
  solve(gathered({f32, {0, 4}}, 0, indices), {{2, 4}});
}

TEST_CASE("transpose and gather refuse shapes that do not match, and axes that are not there") {
  const TensorInfo src{f32, {2, 3}};
  check_mismatch(kernels::transpose({}, src), {{2, 3}, {2, 4}}, {0, 1});
  const auto gather_into = [&](const Shape& dst) {
    backends().front().run(kernels::gather({}, src, 0).kernel(),
                           {Array{f32, src.shape}, Array{i32, {4}}, Array{f32, dst}});
  };
  check_error([&] { gather_into({4, 5}); }, {"[2, 3]", "[4, 5]"});
  check_error([&] { gather_into({5, 3}); }, {"[4]", "[5, 3]"});
  check_error([&] { (void)kernels::transpose({}, src, {0, 0}); }, {"[0, 0]", "2 axes"});
  check_error([&] { (void)kernels::transpose({}, {f32, {3}}); }, {"transpose", "not 1"});
  check_error([&] { (void)kernels::gather({}, src, 2); }, {"axis 2"});
}

}  // namespace
}  // namespace tw::test
