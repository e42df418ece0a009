// The tiles that the cost model chooses for kernels that are bound by memory.

#include "kernels/streaming.hpp"

#include <set>

#include "compile/compile.hpp"
#include "kernels/memo.hpp"
#include "problem.hpp"

namespace tw::test {
namespace {

using kernels::streaming_tile;
using kernels::Traversal;

/// A user's kernel: the sums of squares along the middle one of three axes.
Kernel write_sums_of_squares(const Shape& tile) {
  KernelWriter w{"sums_of_squares"};
  const auto src = w.declare_tensor_argument("src", {f32, {dynamic, dynamic, dynamic}});
  const auto dst = w.declare_tensor_argument("dst", {f32, {dynamic, 1, dynamic}});
  const Coords at = w.cover(dst, Shape{tile[0], 1, tile[2]}, Scope::group);
  auto sums = w.declare_tile("sums", {f32, tile}, 0);
  w.for_range(0, src.dim(1), tile[1], [&](const Value& k) {
    const Value x = w.load(src, {at[0], k, at[2]}, tile);
    sums += x * x;
  });
  w.store(dst, reduce_sum(sums, 1), at);
  return w.emit_kernel();
}

TEST_CASE("a user's own reduction takes its tile from the cost model") {
  const Numbers x = Numbers::random(f32, {3, 21, 6}, 1);
  const Numbers expected = Numbers::of({3, 1, 6}, [&](const Position& at) {
    double sum = 0;
    for (std::int64_t k = 0; k < 21; ++k) sum += std::pow(x({at[0], k, at[2]}), 2);
    return sum;
  });
  for (const Shape& hint : {x.shape, Shape{50'000, 21, 6}, Shape{dynamic, dynamic, 6}}) {
    const auto recipe = [&](const Target& target) {
      const Shape tile = streaming_tile(target, {f32, hint}, {.reduced_axis = -2});
      return kernels::Recipe{
          "own", {}, [=](kernels::Blocks) { return write_sums_of_squares(tile); }};
    };
    const Array dst{f32, expected.shape};
    solve({recipe, {x.as(f32), dst}, dst, expected, rounding_of(f32)});
  }
}

std::vector<Traversal> all_traversals() {
  return {{},
          {.reduced_axis = 0},
          {.reduced_axis = 1},
          {.reduced_axis = 1, .normalises = true},
          {.order = {1, 0}}};
}

TEST_CASE("a streaming tile pads little, and gives every unit a group" *
          doctest::test_suite("host")) {
  for (const char* name : {"cpu-avx2", "cpu-neon", "nvidia-h100", "opencl-1.2"}) {
    const Target target = Target::named(name);
    for (const Shape& shape : {Shape{3000, 5000}, Shape{2'000'000, 3}, Shape{70'000, 130}}) {
      for (const Traversal& how : all_traversals()) {
        const Shape tile = streaming_tile(target, {f32, shape}, how);
        INFO(target.name, ": ", shape[1], " columns in tiles of ", tile[0], " by ", tile[1]);
        const auto count = [&](int axis) { return kernels::count_blocks(shape[axis], tile[axis]); };
        CHECK(count(0) * tile[0] * count(1) * tile[1] <= 2 * shape[0] * shape[1]);
        if (how.reduced_axis != 0) CHECK(count(0) * count(1) >= target.compute_units);
      }
    }
  }
}

TEST_CASE("thousands of batch sizes share a few streaming tiles" * doctest::test_suite("host")) {
  for (const char* name : {"cpu-avx2", "nvidia-h100"}) {
    const Target target = Target::named(name);
    for (const Traversal& how : all_traversals()) {
      std::set<Shape> distinct;
      for (std::int64_t rows = 64; rows <= 8192; rows += 1 + rows / 64)
        distinct.insert(streaming_tile(target, {f16, {rows, 768}}, how));
      INFO(target.name, ", reducing ", how.reduced_axis.value_or(-1), ", in an order of ",
           how.order.size());
      CHECK(distinct.size() <= 16);
    }
  }
}

TEST_CASE("an axis is split only where its results leave units idle" *
          doctest::test_suite("host")) {
  for (const char* name : {"cpu-avx2", "nvidia-h100"}) {
    const Target target = Target::named(name);
    const auto parts = [&](const Shape& shape) {
      return kernels::plan_streaming(target, {f32, shape}, {.reduced_axis = 1}, {1024}).parts;
    };
    CHECK(parts({1, 50'000'000}) >= target.compute_units);
    CHECK(parts({1, 5000}) == 1);
    CHECK(parts({4096, 50'000}) == 1);
  }
}

TEST_CASE("streaming_tile takes any shape, and names what is wrong" * doctest::test_suite("host")) {
  const Target target = Target::named("nvidia-h100");
  CHECK(streaming_tile(target, {f32, {}}).empty());
  CHECK(streaming_tile(target, {f32, {0, 0}}) == Shape{1, 4});
  CHECK(streaming_tile(target, {f32, Shape(6, 1L << 40)}).back() >= 32);

  const auto refuses = [&](const Shape& shape, const Traversal& how, const char* text) {
    check_error([&] { (void)streaming_tile(target, {f32, shape}, how); }, {text});
  };
  refuses({4, -7}, {}, "negative extent");
  refuses({4, 4}, {.reduced_axis = 2}, "no axis 2");
  refuses({4, 4}, {.normalises = true}, "needs an axis");
  refuses({4, 4}, {.order = {0, 0}}, "each of 2 axes once");
  refuses({4, 4}, {.reduced_axis = 0, .order = {1, 0}}, "not both");
}

TEST_CASE("a product with a vector stores whole texels" * doctest::test_suite("host")) {
  for (const char* name : {"cpu-avx2", "nvidia-h100"}) {
    for (const bool transposes : {false, true}) {
      for (const std::int64_t n : {1, 6, 900}) {
        const kernels::GemmOptions options{.transpose_b = transposes};
        CHECK(kernels::gemm(Target::named(name), options, {1, n, 5000}).defaults().n % 4 == 0);
      }
    }
  }
}

TEST_CASE("the largest tiles are within what a driver may be asked to build" *
          doctest::test_suite("host")) {
  for (const auto& [name, type] :
       {std::pair{"nvidia-h100", f64}, {"nvidia-h100", bf16}, {"gles-3.1", bf16}}) {
    Target target = Target::named(name);
    target.gles.index_fits = true;
    target.gles.storage_blocks = 8;
    const TensorInfo rows{type, {2, 100'001}};
    for (const kernels::Recipe& recipe :
         {kernels::layer_norm(target, rows),
          kernels::reduce(target, rows, kernels::Reduction::log_sum_exp, 1)}) {
      INFO(recipe.name(), " for ", target.name);
      const auto form = compile::canonicalise(recipe.kernel(), target);
      CHECK_NOTHROW((void)compile::generate_to_build(form, target, {}, target));
    }
  }
}

TEST_CASE("a long axis may have no results" * doctest::test_suite("device")) {
  const std::int64_t length = 200'000L * size_to_split();
  const auto matrix = [](const Shape& shape) { return device().allocate(f32, shape); };
  const Launcher sums = kernels::reduce_launcher(device(), kernels::Reduction::sum, 1);
  CHECK_NOTHROW(sums(matrix({0, length}), matrix({0, 1})).wait());
  const kernels::Gemm multiply{device(), {}};
  CHECK_NOTHROW(multiply(matrix({1, length}), matrix({length, 0}), matrix({1, 0})).wait());
}

TEST_CASE("a launcher forgets the choices for old shapes" * doctest::test_suite("host")) {
  kernels::RecentChoices<int, int> choices;
  const std::weak_ptr<const int> first = choices.get(0, [] { return 7; });
  CHECK(*choices.get(0, [] { return 8; }) == 7);
  for (int shape = 1; shape < 5000; ++shape) choices.get(shape, [&] { return shape; });
  CHECK(first.expired());
}

}  // namespace
}  // namespace tw::test
