#include <algorithm>
#include <cmath>
#include <limits>
#include <thread>

#include "kernels/products.hpp"
#include "problem.hpp"
#include "runtime/opencl/api.hpp"
#include "tilewright/generate.hpp"
#include "tilewright/opencl.hpp"
#include "tilewright/tuner.hpp"

namespace tw::test {
namespace {

using kernels::GemmOptions;
using kernels::GemmShape;

/// Random operands, and their product in doubles.
struct Product {
  Product(GemmOptions how, GemmShape sizes, std::array<int, 2> zero_points = {})
      : options{std::move(how)},
        shape{sizes},
        a{Numbers::random(options.type, pair(3, shape.m, shape.k, options.transpose_a), 1)},
        b{Numbers::random(options.type, pair(3, shape.k, shape.n, options.transpose_b), 2)},
        c{Numbers::of(pair(3, shape.m, shape.n), [&](const Position& at) {
          double sum = 0;
          for (std::int64_t k = 0; k < shape.k; ++k) {
            sum += (a(pair(at[0], at.end()[-2], k, options.transpose_a)) - zero_points[0]) *
                   (b(pair(at[0], k, at.back(), options.transpose_b)) - zero_points[1]);
          }
          return sum;
        })} {}

  /// A shape or a position, with as many axes as the tensors have.
  [[nodiscard]] Shape pair(std::int64_t batch, std::int64_t row, std::int64_t column,
                           bool is_transposed = false) const {
    if (is_transposed) std::swap(row, column);
    return options.batched ? Shape{batch, row, column} : Shape{row, column};
  }

  [[nodiscard]] Problem problem(const Array& result, const Numbers& expected,
                                const Arguments& rest = {},
                                std::optional<GemmShape> hint = {}) const {
    Arguments arguments{a.as(options.type), b.as(options.type), result};
    arguments.insert(arguments.end(), rest.begin(), rest.end());
    return {[how = options, likely = hint.value_or(shape)](const Target& target) {
              return kernels::gemm(target, how, likely);
            },
            arguments, result, expected};
  }
  [[nodiscard]] Problem plain(std::optional<GemmShape> hint = {}) const {
    return problem(
        {options.result.value_or(kernels::is_float_type(options.type) ? options.type : i32),
         c.shape},
        c, {}, hint);
  }

  GemmOptions options;
  GemmShape shape;
  Numbers a;
  Numbers b;
  Numbers c;
};

std::vector<GemmOptions> transpositions(DataType type) {
  return {{type, false, false}, {type, false, true}, {type, true, false}, {type, true, true}};
}

constexpr GemmShape ragged_product{9, 19, 11};
/// It leads to blocks that are smaller than `ragged_product` on every side.
constexpr GemmShape small_product{4, 8, 4};

TEST_CASE("gemm takes either operand transposed, at sizes other than its hint") {
  for (const DataType type : float_types) {
    for (const GemmOptions& options : transpositions(type))
      solve(Product{options, ragged_product}.plain(small_product));
  }
}

TEST_CASE("gemm takes batches, and gives the result's type that is asked for" *
          doctest::test_suite("sample")) {
  solve(Product{{.type = f16, .transpose_b = true, .batched = true, .result = f32}, {5, 7, 6}}
            .plain());
}

TEST_CASE("gemm takes empty matrices, and an empty sum is zero") {
  for (const GemmShape shape : {GemmShape{0, 5, 3}, {5, 0, 3}, {3, 5, 0}, {1, 5, 0}, {0, 1, 0}})
    solve(Product{{}, shape}.plain());
}

TEST_CASE("gemm multiplies a matrix and a vector in each transposition") {
  for (const DataType type : float_types) {
    for (const GemmOptions& options : transpositions(type)) {
      solve(Product{options, {1, 13, 21}}.plain(GemmShape{1, 13, 8}));
      solve(Product{options, {13, 1, 21}}.plain(GemmShape{13, 1, 8}));
    }
  }
  solve(Product{{.batched = true}, {1, 1, 9}}.plain());
}

TEST_CASE("a CPU multiplies a few rows or columns by a matrix without staging it" *
          doctest::test_suite("sample")) {
  for (const DataType type : float_types) {
    const GemmOptions options{.type = type, .transpose_b = true};
    for (const std::int64_t rows : {2, 3}) solve(Product{options, {rows, 13, 133}}.plain());
    solve(Product{options, {13, 3, 133}}.plain());
  }
  const GemmOptions batched{.transpose_b = true, .batched = true};
  solve(Product{batched, {7, 5, 21}}.plain(GemmShape{4, 5, 256}));

  const Target cpu = Target::named("cpu-avx512");
  const auto is_staged = [&](GemmShape shape) {
    const Kernel kernel = kernels::gemm(cpu, {.transpose_b = true}, shape).kernel();
    return generate(kernel, cpu).source().find("local ") != std::string::npos;
  };
  CHECK_FALSE(is_staged({4, 4096, 1024}));
  CHECK_FALSE(is_staged({4096, 2, 1024}));
  CHECK(is_staged({16, 4096, 1024}));
}

TEST_CASE("a gemm that was written for a vector takes a matrix, and the reverse") {
  solve(Product{{}, {3, 5, 7}}.plain(GemmShape{1, 5, 7}));
  solve(Product{{}, {3, 5, 7}}.plain(GemmShape{3, 1, 7}));
  solve(Product{{}, {1, 1, 7}}.plain(small_product));
}

TEST_CASE("gemm scales by alpha, and adds beta times another matrix or its own result") {
  for (const DataType type : float_types) {
    const Product product{{.type = type, .alpha = true, .beta = true}, ragged_product};
    const Numbers addend = Numbers::random(type, product.c.shape, 3);
    const Numbers expected = Numbers::of(
        addend.shape, [&](const Position& at) { return 0.5 * product.c(at) - 2 * addend(at); });
    solve(product.problem({type, addend.shape}, expected, {0.5F, -2.0F, addend.as(type)},
                          small_product));
    const Array c = addend.as(type);
    solve(product.problem(c, expected, {0.5F, -2.0F, c}, small_product));
  }
}

TEST_CASE("gemm onto its own result still copies its operands asynchronously") {
  const Product product{{.type = f16, .beta = true}, {70, 72, 136}};
  const Numbers addend = Numbers::random(f16, product.c.shape, 3);
  const Numbers expected =
      Numbers::of(addend.shape, [&](const Position& at) { return product.c(at) + addend(at); });
  for (const Backend& backend : matrix_backends()) {
    const Array c = addend.as(f16);
    const Problem problem = product.problem(c, expected, {1.0F, c});
    if (kernels::uses_tensor_cores(*backend.target, f16)) {
      const Kernel kernel = problem.recipe(*backend.target).kernel();
      const LaunchFacts facts = true_facts(kernel, problem.arguments);
      CHECK_FALSE(facts.disjoint);
      CHECK(generate(kernel, *backend.target, {facts}).report().find("copied by") !=
            std::string::npos);
    }
    solve(backend, problem);
  }
}

TEST_CASE("gemm ignores an addend of NaN where beta is 0") {
  const Product product{{.beta = true}, {17, 17, 5}};
  const Array c{f32, {17, 17}, {std::numeric_limits<float>::quiet_NaN()}};
  solve(product.problem(c, product.c, {0.0F, c}));
}

TEST_CASE("gemm passes its sums through a user's epilogue") {
  const Piece add_row = [](PieceWriter& w, const Value& x) {
    return x + cast(w.coordinate(0), x.type());
  };
  for (const DataType type : float_types) {
    const Product product{{.type = type,
                           .epilogue = {kernels::add_tensor("bias", type, 1),
                                        kernels::apply(kernels::Activation::relu), add_row}},
                          ragged_product};
    const Numbers bias = Numbers::random(type, {ragged_product.n}, 3);
    const Numbers expected = Numbers::of(product.c.shape, [&](const Position& at) {
      return std::max(product.c(at) + bias(at), 0.0) + static_cast<double>(at[0]);
    });
    solve(product.problem({type, expected.shape}, expected, {bias.as(type)}, small_product));
  }
}

Problem requantised(DataType type, GemmShape shape) {
  const int middle = type == u8 ? 128 : 0;
  const GemmOptions options{.type = type,
                            .transpose_b = type == u8,
                            .zero_points = true,
                            .epilogue = {kernels::requantise(type)}};
  const Product product{options, shape, {middle + 3, middle - 7}};
  const Numbers expected = product.c.map([&](double sum) {
    return std::clamp(std::nearbyint(sum / 128) + 5, -128.0, 127.0) + middle;
  });
  return product.problem({type, expected.shape}, expected,
                         {middle + 3, middle - 7, 1.0F / 128, middle + 5},
                         GemmShape{shape.m, 8, 4});
}

TEST_CASE("gemm multiplies bytes, with zero points, and requantises") {
  for (const DataType type : {i8, u8}) {
    solve(Product{{.type = type}, ragged_product}.plain(small_product));
    solve(Product{{.type = type}, {1, 7, 9}}.plain());
    solve(requantised(type, {1, 7, 9}));
  }
}

TEST_CASE("zero points are right where a work-group shares their sums") {
  for (const Backend& backend : backends()) {
    for (const DataType type : {i8, u8}) solve(backend, requantised(type, ragged_product));
  }
}

TEST_CASE("gemm is right with other blocks") {
  solve_with_other_blocks(Product{{}, ragged_product}.plain());
  solve_with_other_blocks(Product{{.transpose_b = true}, {1, 13, 21}}.plain());
  solve_with_other_blocks(Product{{.transpose_a = true}, {13, 1, 21}}.plain());
}

TEST_CASE("gemm refuses shapes that do not match, and types that it lacks") {
  const kernels::Recipe recipe = kernels::gemm({}, {}, small_product);
  check_mismatch(recipe, {{2, 3}, {4, 5}, {2, 5}}, {0, 1});
  check_mismatch(recipe, {{2, 3}, {3, 5}, {4, 5}}, {0, 2});
  check_mismatch(recipe, {{2, 3}, {3, 5}, {2, 6}}, {1, 2});
  check_mismatch(kernels::gemm({}, {.batched = true}, small_product),
                 {{2, 2, 3}, {4, 3, 5}, {2, 2, 5}}, {1, 2});
  check_error([] { (void)kernels::gemm({}, {.type = i32}); }, {"gemm", "i32"});
  check_error([] { (void)kernels::gemm({}, {.zero_points = true}); }, {"zero points", "f32"});
  check_error([&] { (void)recipe.kernel({4, 0, 4}); }, {"positive", "4 x 0 x 4"});
}

/// Of `Gemm`'s first launch: part `p` has the steps `p`, `p + parts` and so on.
void check_parts(const Backend& backend, const Product& product, std::int64_t parts,
                 kernels::Blocks blocks, bool takes_dots = false) {
  const Numbers expected =
      Numbers::of({parts, product.shape.m, product.shape.n}, [&](const Position& at) {
        double sum = 0;
        for (std::int64_t k = 0; k < product.shape.k; ++k) {
          if (k / blocks.k % parts == at[0])
            sum += product.a({at[1], k}) *
                   product.b(product.pair(0, k, at[2], product.options.transpose_b));
        }
        return sum;
      });
  Problem problem = product.problem({f32, expected.shape}, expected);
  problem.recipe = [&](const Target&) {
    return kernels::Recipe{"parts", blocks, [&](kernels::Blocks chosen) {
                             return kernels::gemm_parts(product.options, chosen, takes_dots);
                           }};
  };
  if (blocks.m > 1 && backend.target &&
      kernels::uses_tensor_cores(*backend.target, product.options.type))
    check_tensor_cores(*backend.target, problem);
  solve(backend, problem);
}

TEST_CASE("each part of a split K sums its own steps") {
  for (const Backend& backend : kernel_backends()) {
    check_parts(backend, {{}, {5, 9, 23}}, 2, {4, 8, 4});
    check_parts(backend, {{.type = f16}, {1, 9, 7}}, 3, {1, 8, 4});
    check_parts(backend, {{.transpose_b = true}, {3, 9, 23}}, 2, {4, 4, 4}, true);
  }
}

TEST_CASE("the runs of a long K take each step once, whole and in parts") {
  for (const Backend& backend : kernel_backends()) {
    if (!backend.device) continue;
    for (const DataType type : float_types) {
      const Product product{{.type = type, .result = f32}, {2, 8, 70008}};
      solve(backend, product.plain(GemmShape{}));
      check_parts(backend, product, 2, {16, 16, 16});
    }
  }
}

TEST_CASE("gemm takes an H100's tensor cores, whole, skinny and in parts" *
          doctest::test_suite("host")) {
  const Backend h100 = emulated_h100();
  const GemmOptions halves{.type = f16};
  for (const Problem& problem : {Product{halves, {70, 72, 72}}.plain(),
                                 Product{{.type = f16, .transpose_b = true}, {5, 72, 72}}.plain(),
                                 Product{halves, {20, 24, 16}}.plain(GemmShape{})}) {
    check_tensor_cores(*h100.target, problem);
    solve(h100, problem);
  }
  const Product skinny{halves, {5, 24, 264}};
  check_parts(h100, skinny, 2, kernels::gemm(*h100.target, halves, skinny.shape).defaults());
}

std::int64_t long_k() { return 6001 + 4000L * size_to_split(); }

TEST_CASE("Gemm splits a long K, and applies its options once" * doctest::test_suite("device")) {
  const GemmOptions options{
      .alpha = true, .beta = true, .epilogue = {kernels::apply(kernels::Activation::relu)}};
  const kernels::Gemm multiply{device(), options};
  const int units = device().target().compute_units;
  const auto count_new_programs = [&](GemmShape shape) {
    const std::int64_t before = device().cache_statistics().compiled;
    const Product product{options, shape};
    const Numbers addend = Numbers::random(f32, product.c.shape, 3);
    const Tensor c = on_device(addend, f32);
    multiply(on_device(product.a, f32), on_device(product.b, f32), c, {0.5F, 2.0F, c}).wait();
    check_tensor(c, Numbers::of(addend.shape, [&](const Position& at) {
                   return std::max(0.5 * product.c(at) + 2 * addend(at), 0.0);
                 }));
    return device().cache_statistics().compiled - before;
  };
  // One for the parts, and one for their sum.
  CHECK(count_new_programs({3, 5, long_k()}) == std::min(units, 2));
  CHECK(count_new_programs({3, 7, long_k() + 1000}) == 0);
  CHECK(count_new_programs({3, 5, 9}) == 1);

  const auto matrix = [](const Shape& shape) { return device().allocate(f32, shape); };
  const Tensor c = matrix({4, 5});
  check_error([&] { multiply(matrix({3, long_k()}), matrix({long_k(), 5}), c, {1.0F, 1.0F, c}); },
              {"[3, ", "[4, 5]"});
  const Tensor a = matrix({4, long_k()});
  check_error([&] { multiply(a, matrix({long_k(), 5}), a.slice(1, 0, 5), {1.0F, 1.0F, c}); },
              {"cannot work in place"});
}

TEST_CASE("a split product can be prepared, timed and given its scratch memory" *
          doctest::test_suite("device")) {
  const Product product{{.alpha = true}, {3, 5, long_k()}};
  const kernels::Gemm multiply{device(), product.options};
  const Tensor a = on_device(product.a, f32);
  const Tensor b = on_device(product.b, f32);
  const Tensor c = device().allocate(f32, product.c.shape);
  const std::int64_t bytes = multiply.scratch_bytes(a, b, c, {2.0F});
  CHECK((bytes > 0) == (device().target().compute_units > 1));
  CHECK(multiply.scratch_bytes(a.slice(1, 0, 9), b.slice(0, 0, 9), c, {2.0F}) == 0);

  const Tensor scratch = device().allocate(u8, {bytes});
  const PreparedLaunch doubled = multiply.with_scratch(scratch).prepare(a, b, c, {2.0F});
  CHECK(multiply.timed()(a, b, c, {1.0F}).seconds() > 0);
  check_tensor(c, product.c);
  CHECK(doubled.timed()().seconds() > 0);
  check_tensor(c, product.c.map([](double sum) { return 2 * sum; }));
  if (bytes > 0) {
    check_error([&] { multiply.with_scratch(scratch.slice(0, 0, 8))(a, b, c, {2.0F}); },
                {"bytes of scratch memory"});
  }
}

TEST_CASE("a product is split, or gets larger blocks, only where the cost model gains" *
          doctest::test_suite("host")) {
  const Target h100 = Target::named("nvidia-h100");
  const auto split = [&](GemmShape shape) {
    return kernels::split_product(
        h100, f16, shape, [&](GemmShape each) { return kernels::product_blocks(h100, f16, each); });
  };
  CHECK(split({4096, 4096, 4096}).parts == 1);
  CHECK(split({256, 1280, 256}).parts == 1);
  const auto deep = split({256, 1280, 11520});
  CHECK(deep.parts > 1);
  CHECK(deep.parts * 256 * 1280 <= 128L * 256 * h100.compute_units);

  const auto rows = [&](GemmShape shape) {
    return kernels::gemm(h100, {.type = f16}, shape).defaults().m;
  };
  CHECK(rows({200704, 128, 1152}) == 256);
  CHECK(rows({4000, 4104, 4008}) == 192);
  CHECK(rows({4000, 4160, 4032}) != 192);
}

TEST_CASE("a CPU multiplies pairs of bf16 with one instruction" * doctest::test_suite("sample")) {
  Target zen4 = Target::named("cpu-avx512");
  zen4.integer_dot = Target::IntegerDot::x86_vnni;
  zen4.has_bf16_dot = true;
  for (const bool transposes : {false, true}) {
    const Problem problem =
        Product{{.type = bf16, .transpose_b = transposes, .result = f32}, {7, 35, 21}}.plain();
    CHECK(generate(problem.recipe(zen4).kernel(), zen4).source().find("vdpbf16ps") !=
          std::string::npos);
    solve({"with vdpbf16ps", zen4}, problem);
    solve(problem);
  }
}

TEST_CASE("gemm takes a CPU's matrix unit" * doctest::test_suite("sample")) {
  for (const bool transposes : {false, true}) {
    const Problem problem =
        Product{{.type = bf16, .transpose_b = transposes, .result = f32}, {27, 35, 70}}.plain();
    solve_on_amx(problem);
    solve(problem);
  }
}

TEST_CASE("a batch of products with a vector takes one step, or more than its hint said") {
  for (const GemmShape shape : {GemmShape{1, 9, 7, 3}, {9, 1, 7, 3}, {1, 1, 7, 3}}) {
    for (const bool transposes : {false, true}) {
      const GemmOptions options{.transpose_b = transposes, .batched = true};
      solve(Product{options, shape}.plain());
      solve(Product{options, {shape.m, shape.n, 40, 3}}.plain(shape));
    }
  }
}

// On NVIDIA's GPUs each has TMA descriptors of its own.
TEST_CASE("prepared products of halves alternate in a list" * doctest::test_suite("device")) {
  const Product product{{.type = f16}, {64, 64, 128}};
  const kernels::Gemm multiply{device(), product.options};
  const auto negated = [](double x) { return -x; };
  const Tensor b = on_device(product.b, f16);
  const Tensor plus = device().allocate(f16, product.c.shape);
  const Tensor minus = device().allocate(f16, product.c.shape);
  const LaunchList both{device(),
                        {multiply.prepare(on_device(product.a, f16), b, plus),
                         multiply.prepare(on_device(product.a.map(negated), f16), b, minus)}};
  for (int round = 0; round < 2; ++round) {
    multiply(on_device(product.a, f16), b, minus);
    CHECK(both.timed()().seconds() > 0);
    check_tensor(plus, product.c);
    check_tensor(minus, product.c.map(negated));
  }
}

TEST_CASE("Gemm splits products with a vector, or with a few rows" *
          doctest::test_suite("device")) {
  for (const Product& product : {Product{{.type = f16, .transpose_b = true}, {1, 5, 13001}},
                                 Product{{.transpose_b = true}, {3, 4, 130001}},
                                 Product{{.transpose_b = true}, {5, 2, 130001}},
                                 Product{{.type = i8, .transpose_a = true}, {5, 1, 13001}}}) {
    const DataType type = product.options.type;
    const Tensor c = device().allocate(type == i8 ? i32 : type, product.c.shape);
    kernels::Gemm{device(), product.options}(on_device(product.a, type), on_device(product.b, type),
                                             c);
    check_tensor(c, product.c);
  }
}

TEST_CASE("Gemm keeps its launches in order on a queue that does not, from two threads" *
          doctest::test_suite("device")) {
  const cl::Device id{opencl::device_of(device()), true};
  const cl::Context context{id};
  const cl::CommandQueue queue{context, id, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE};
  const Device guest = opencl::adopt(queue());
  CHECK_FALSE(guest.is_in_order());
  const Product product{{.alpha = true}, {3, 5, 13001}};
  const Tensor source = on_device(product.a, f32, guest);
  const Tensor b = on_device(product.b, f32, guest);
  const kernels::Gemm multiply{guest, product.options};
  std::vector<Tensor> results;
  while (results.size() < 8) results.push_back(guest.allocate(f32, product.c.shape));
  const auto fill_every_other = [&](std::size_t first) {
    for (std::size_t i = first; i < results.size(); i += 2) {
      const Tensor a = guest.allocate(f32, source.shape());
      multiply.after({a.copy_from(source)})(a, b, results[i], {static_cast<float>(i)});
    }
  };
  std::thread other{fill_every_other, 1};
  fill_every_other(0);
  other.join();
  for (double alpha = 0; const Tensor& c : results) {
    check_tensor(c, product.c.map([&](double sum) { return alpha * sum; }));
    ++alpha;
  }
}

TEST_CASE("a Tuner searches around gemm's blocks" * doctest::test_suite("device")) {
  const Product product{{.transpose_b = true}, {1, 13, 21}};
  const kernels::Recipe recipe = kernels::gemm(device().target(), product.options, product.shape);
  const Tensor c = device().allocate(f32, product.c.shape);
  const std::vector<Argument> arguments{on_device(product.a, f32), on_device(product.b, f32), c};
  const Tuner tuner{device()};
  (void)tuner.tune(recipe, arguments, {.budget = {}});
  const auto result = tuner.tune(recipe, arguments, {.budget = {}});
  CHECK(result.trials.size() == 2);
  CHECK(result.remaining == 7);
  for (const auto& [blocks, trial] : result.trials) CHECK(trial.outcome == Trial::Outcome::timed);
  device().compile(recipe.kernel(result.best))(arguments);
  check_tensor(c, product.c);
}

}  // namespace
}  // namespace tw::test
