#include <cmath>

#include "problem.hpp"
#include "tilewright/generate.hpp"

namespace tw::test {
namespace {

using kernels::GemmOptions;
using kernels::Granularity;

/// An operand as [lines, K], with its scales and zero points.
class ScaledOperand {
 public:
  ScaledOperand(DataType type, const kernels::Quantisation& how, Shape shape, bool is_turned,
                unsigned seed)
      : type_{type}, how_{how}, shape_{std::move(shape)}, is_turned_{is_turned} {
    values_ = Numbers::random(type, stored(shape_), seed);
    if (how.scales) scales_ = Numbers::random(f32, stored(blocks_of(*how.scales)), seed + 1);
    if (how.zero_points)
      zeros_ = Numbers::random(type, stored(blocks_of(*how.zero_points)), seed + 2);
  }

  [[nodiscard]] double at(std::int64_t line, std::int64_t k) const {
    const auto of = [&](const Numbers& numbers, const std::optional<Granularity>& grain,
                        double otherwise) {
      if (!grain) return otherwise;
      return numbers(stored({grain->lines == dynamic ? 0 : line / grain->lines,
                             grain->depth == dynamic ? 0 : k / grain->depth}));
    };
    return (values_(stored({line, k})) - of(zeros_, how_.zero_points, 0)) *
           of(scales_, how_.scales, 1);
  }
  [[nodiscard]] Array values() const { return values_.as(type_); }
  void append_parameters(Arguments& arguments) const {
    if (how_.scales) arguments.emplace_back(scales_.as(f32));
    if (how_.zero_points) arguments.emplace_back(zeros_.as(type_));
  }

 private:
  [[nodiscard]] Shape stored(const Shape& pair) const {
    return is_turned_ ? Shape{pair[1], pair[0]} : pair;
  }
  [[nodiscard]] Shape blocks_of(Granularity grain) const {
    const auto count = [](std::int64_t extent, std::int64_t block) {
      return block == dynamic ? 1 : (extent + block - 1) / block;
    };
    return {count(shape_[0], grain.lines), count(shape_[1], grain.depth)};
  }

  DataType type_;
  kernels::Quantisation how_;
  Shape shape_;
  bool is_turned_;
  Numbers values_;
  Numbers scales_;
  Numbers zeros_;
};

Problem scaled_problem(const GemmOptions& options, kernels::GemmShape shape) {
  const ScaledOperand a{options.type, options.a, {shape.m, shape.k}, options.transpose_a, 1};
  const ScaledOperand b{options.b_type.value_or(options.type),
                        options.b,
                        {shape.n, shape.k},
                        !options.transpose_b,
                        5};
  const bool has_scales = options.a.scales || options.b.scales;
  const Array c{has_scales ? f32 : accumulator_of(options.type), {shape.m, shape.n}};
  Arguments arguments{a.values(), b.values(), c};
  a.append_parameters(arguments);
  b.append_parameters(arguments);
  return {
      [=](const Target& target) { return kernels::gemm(target, options, shape); },
      arguments,
      c,
      Numbers::of(c.shape(),
                  [&](const Position& at) {
                    double sum = 0;
                    for (std::int64_t k = 0; k < shape.k; ++k)
                      sum += a.at(at[0], k) * b.at(at[1], k);
                    return sum;
                  }),
      {1e-6,
       size_of(options.type) == 1 && accumulator_of(options.type) == i32 && has_scales ? 0.25 : 0}};
}

constexpr Granularity per_tensor{dynamic, dynamic};
constexpr Granularity per_line{};

TEST_CASE("gemm takes u8 by i8, with zero points and scales for rows and columns" *
          doctest::test_suite("sample")) {
  solve(scaled_problem(
      {.type = u8, .b_type = i8, .a = {per_line, per_tensor}, .b = {per_line, per_line}},
      {9, 19, 21}));
  solve(scaled_problem({.type = u8, .transpose_b = true, .b_type = i8}, {9, 19, 44}));
}

TEST_CASE("gemm takes scales and zero points for blocks, up to a ragged end") {
  solve(scaled_problem({.type = u8,
                        .b_type = i8,
                        .a = {Granularity{1, 16}, Granularity{2, 8}},
                        .b = {Granularity{4, 32}, per_line}},
                       {9, 10, 37}));
  solve(scaled_problem({.type = i8,
                        .transpose_a = true,
                        .transpose_b = true,
                        .b = {.zero_points = Granularity{1, 12}}},
                       {5, 7, 30}));
  solve(scaled_problem(
      {.type = f8e4m3, .transpose_b = true, .b_type = f8e5m2fnuz, .a = {per_tensor}}, {1, 7, 1}));
}

TEST_CASE("low-bit products run on the tensor cores" * doctest::test_suite("host")) {
  const Backend hopper = emulated_h100();
  const auto check_uses = [&](const GemmOptions& options, const std::string& instruction) {
    const Problem problem = scaled_problem(options, {70, 40, 160});
    solve(hopper, problem);
    const std::string source =
        generate(problem.recipe(*hopper.target).kernel(), *hopper.target).source();
    CHECK_MESSAGE(source.find(instruction) != std::string::npos, instruction);
  };
  GemmOptions fp8{.type = f8e4m3,
                  .transpose_b = true,
                  .precision = Precision::fp8,
                  .a = {Granularity{1, 128}},
                  .b = {Granularity{128, 128}}};
  check_uses(fp8, "f32.e4m3.e4m3");
  fp8.precision = Precision::full;
  check_uses(fp8, "f32.f16.f16");
  check_uses({.type = u8, .transpose_b = true, .b_type = i8}, "s32.u8.s8");
}

TEST_CASE("every kind of dot instruction gives exact products" * doctest::test_suite("host")) {
  using enum Target::IntegerDot;
  Target wide = Target::named("cpu-avx2");
  wide.vector_bytes = 64;
  wide.vector_registers = 32;
  Target vnni = wide;
  vnni.integer_dot = x86_vnni;
  const std::vector<std::pair<Target, const char*>> targets{
      {wide, "pmaddubsw512"},
      {vnni, "vpdpbusd"},
      {{.has_inline_ptx = true, .compute_capability = 61, .integer_dot = dp4a}, "dp4a."},
      {{.integer_dot = khronos}, "dot_4x8packed_"}};
  for (const auto& [target, instruction] : targets) {
    for (const DataType left : {i8, u8}) {
      for (const DataType right : {i8, u8}) {
        const Problem problem = scaled_problem(
            {.type = left, .transpose_b = left == right, .b_type = right}, {5, 18, 22});
        solve({instruction, target}, problem);
        CHECK(generate(problem.recipe(target).kernel(), target).source().find(instruction) !=
              std::string::npos);
      }
    }
  }
}

TEST_CASE("an 8-bit convolution subtracts its zero points, and pads with that of src") {
  for (const int groups : {1, 2, 6}) {
    const Numbers src = Numbers::random(u8, {1, 5, 4, 6}, 1);
    const Numbers weights = Numbers::random(i8, {3, 3, 6 / groups, 6}, 2);
    const Numbers zeros = Numbers::random(i8, {6}, 3);
    const kernels::ConvolutionOptions options{
        .sliding = {.stride = {2, 1}, .padding = {1, 1, 1, 1}},
        .groups = groups,
        .weights_type = i8,
        .src_zero_point = true,
        .weights_zero_points = true};
    const Array dst{i32, {1, 3, 4, 6}};
    const auto element = [&](const Position& at) {
      double sum = 0;
      for (std::int64_t term = 0; term < 9 * weights.shape[2]; ++term) {
        const Position tap{term % 3, term / 3 % 3, term / 9, at[3]};
        const Position pixel{0, at[1] * 2 - 1 + tap[0], at[2] - 1 + tap[1],
                             at[3] / weights.shape[2] * weights.shape[2] + tap[2]};
        if (pixel[1] >= 0 && pixel[1] < 5 && pixel[2] >= 0 && pixel[2] < 4)
          sum += (src(pixel) - 131) * (weights(tap) - zeros(at));
      }
      return sum;
    };
    solve({[&](const Target& target) {
             return kernels::convolution(target, {u8, src.shape}, weights.shape, options);
           },
           {src.as(u8), weights.as(i8), dst, 131, zeros.as(i8)},
           dst,
           Numbers::of(dst.shape(), element)});
  }
}

}  // namespace
}  // namespace tw::test
