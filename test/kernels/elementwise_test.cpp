#include <algorithm>
#include <cmath>
#include <numbers>

#include "problem.hpp"

namespace tw::test {
namespace {

using kernels::Activation;
using kernels::Binary;

double combined(Binary operation, double a, double b) {
  switch (operation) {
    case Binary::add: return a + b;
    case Binary::subtract: return a - b;
    case Binary::multiply: return a * b;
    case Binary::divide: return a / b;
    case Binary::min: return lesser(a, b);
    case Binary::max: return greater(a, b);
    case Binary::pow: break;
  }
  return std::pow(a, b);
}

/// The recipe is told `hints`, if there are any, in place of the two shapes.
Problem combine(DataType type, Binary operation, const std::array<Shape, 2>& shapes,
                const Shape& common, const std::optional<std::array<Shape, 2>>& hints = {}) {
  const Numbers a = Numbers::random(type, shapes[0], 1).map([](double value) { return value + 3; });
  const Numbers b =
      Numbers::random(type, shapes[1], 2).map([](double value) { return value + 0.125; });
  const Array dst{type, common};
  return {
      [=, told = hints.value_or(shapes)](const Target& target) {
        return kernels::binary(target, {type, told[0]}, {type, told[1]}, operation);
      },
      {a.as(type), b.as(type), dst},
      dst,
      Numbers::of(common, [&](const Position& at) { return combined(operation, a(at), b(at)); }),
      rounding_of(type)};
}

TEST_CASE("binary does each of its operations") {
  for (const Binary operation : {Binary::add, Binary::subtract, Binary::multiply, Binary::divide,
                                 Binary::min, Binary::max, Binary::pow}) {
    for (const DataType type : float_types)
      solve(combine(type, operation, {{{19}, {19}}}, {19}, {{{{4}, {4}}}}));
  }
}

TEST_CASE("binary's min and max give NaN if either element is" * doctest::test_suite("sample")) {
  const Numbers row{{5}, {not_a_number, -inf, -1, 2, inf}};
  const Numbers column{{5, 1}, row.values};
  for (const auto& [operation, type] : {std::pair{Binary::min, f32}, {Binary::max, f16}}) {
    const Array dst{type, {5, 5}};
    solve({[&](const Target& target) {
             return kernels::binary(target, {type, column.shape}, {type, row.shape}, operation);
           },
           {column.as(type), row.as(type), dst},
           dst,
           Numbers::of(dst.shape(), [&](const Position& at) {
             return combined(operation, column(at), row(at));
           })});
  }
}

TEST_CASE("binary broadcasts as NumPy does") {
  solve(combine(f32, Binary::subtract, {{{2, 3, 5}, {5}}}, {2, 3, 5}));
  solve(combine(f16, Binary::subtract, {{{3, 1}, {2, 1, 5}}}, {2, 3, 5}));
  solve(combine(f32, Binary::subtract, {{{}, {3, 5}}}, {3, 5}));
  solve(combine(f32, Binary::subtract, {{{}, {}}}, {}));
  solve(combine(f32, Binary::subtract, {{{0, 5}, {1, 5}}}, {0, 5}));
  solve_with_other_blocks(combine(f32, Binary::subtract, {{{3, 1}, {1, 5}}}, {3, 5}));
}

TEST_CASE("binary takes sizes other than its hints") {
  solve(combine(f32, Binary::subtract, {{{5, 9}, {5, 1}}}, {5, 9}, {{{{2, 4}, {2, 1}}}}));
  solve(combine(f32, Binary::subtract, {{{3, 5}, {3, 5}}}, {3, 5}, {{{{1, 4}, {1, 4}}}}));
  solve(
      combine(f32, Binary::subtract, {{{3, 5}, {1, 5}}}, {3, 5}, {{{{dynamic, 5}, {1, dynamic}}}}),
      {{2, 4}});
}

TEST_CASE("elementwise takes a user's function of several types" * doctest::test_suite("sample")) {
  const Numbers limits = Numbers::random(i8, {3, 1}, 1);
  const Numbers x = Numbers::random(f16, {3, 7}, 2);
  const Numbers otherwise = Numbers::random(u8, {7}, 3);
  const Array dst{i32, x.shape};
  const auto choose = [](const std::vector<Value>& each) {
    const Value scaled = cast(each[1] * 64, i32);
    return select(scaled > cast(each[0], i32), scaled, cast(each[2], i32));
  };
  solve({[&](const Target& target) {
           return kernels::elementwise(
               target, {{i8, limits.shape}, {f16, x.shape}, {u8, otherwise.shape}}, choose);
         },
         {limits.as(i8), x.as(f16), otherwise.as(u8), dst},
         dst,
         Numbers::of(x.shape, [&](const Position& at) {
           return 64 * x(at) > limits(at) ? 64 * x(at) : otherwise(at);
         })});
}

double activated(Activation activation, double x) {
  switch (activation) {
    case Activation::relu: return greater(x, 0);
    case Activation::relu6: return std::clamp(x, 0.0, 6.0);
    case Activation::sigmoid: return 1 / (1 + std::exp(-x));
    case Activation::tanh: return std::tanh(x);
    case Activation::gelu: return x / 2 * std::erfc(-x / std::numbers::sqrt2);
    case Activation::gelu_tanh:
      return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
    case Activation::silu: return x / (1 + std::exp(-x));
    case Activation::hard_swish: break;
  }
  return x * std::clamp(x / 6 + 0.5, 0.0, 1.0);
}

TEST_CASE("activations are right near zero, far from it and for NaN, in place") {
  const Numbers x{{15},
                  {-60000, -100, -13.25, -3, -1.5, -0.125, 0, 0.125, 2.5, 6.5, 20, 100, 60000, inf,
                   not_a_number}};
  for (const Activation activation :
       {Activation::relu, Activation::relu6, Activation::sigmoid, Activation::tanh,
        Activation::gelu, Activation::gelu_tanh, Activation::silu, Activation::hard_swish}) {
    for (const DataType type : float_types) {
      const Array array = x.as(type);
      solve(
          {[&](const Target& target) { return kernels::activate(target, {type, {4}}, activation); },
           {array, array},
           array,
           x.map([&](double value) { return activated(activation, value); }),
           rounding_of(type)});
    }
  }
}

TEST_CASE("convert rounds to floats, and truncates and saturates to integers") {
  const auto check_conversion = [](DataType from, DataType to, const std::vector<double>& values,
                                   const std::vector<double>& expected) {
    const Shape shape{std::ssize(values)};
    const Array dst{to, shape};
    solve({[&](const Target& target) { return kernels::convert(target, {from, shape}, to); },
           {Array{from, shape, values}, dst},
           dst,
           {shape, expected}});
  };
  check_conversion(f32, f16, {2049, 2051, -0.5, 65519, 1e-9}, {2048, 2052, -0.5, 65504, 0});
  check_conversion(f16, f32, {-65504, 0.125, 3}, {-65504, 0.125, 3});
  check_conversion(f32, u8, {-3, 2.75, 255.5, 1e9, std::nan("")}, {0, 2, 255, 255, 0});
  check_conversion(i32, i8, {-129, 5, 200}, {127, 5, -56});
  check_conversion(u8, f16, {0, 7, 255}, {0, 7, 255});
  check_conversion(f32, boolean, {0, -0.5, 2}, {0, 1, 1});
}

TEST_CASE("activate and convert take empty tensors, and write nothing") {
  for (const Shape& shape : {Shape{0}, {0, 3}, {3, 0}}) {
    const Shape strides(shape.size(), 1);
    const Array src = Array{f16, {4}, std::vector{-1}}.view(shape, strides);
    const Array memory{f16, {4}, std::vector{7}};
    const Arguments arguments{src, memory.view(shape, strides)};
    const TensorInfo info{f16, shape};
    solve({[&](const Target& target) { return kernels::activate(target, info, Activation::gelu); },
           arguments,
           memory,
           {{4}, {7}}});
    const Array bytes{i8, {4}, std::vector{7}};
    solve({[&](const Target& target) { return kernels::convert(target, info, i8); },
           {src, bytes.view(shape, strides)},
           bytes,
           {{4}, {7}}});
  }
}

TEST_CASE("element-wise kernels refuse shapes that do not broadcast") {
  const kernels::Recipe add = kernels::binary({}, {f32, {2, 3}}, {f32, {3}}, Binary::add);
  check_mismatch(add, {{2, 3}, {4}, {2, 3}}, {1, 2});
  check_mismatch(add, {{2, 3}, {3}, {4, 3}}, {0, 2});
  check_error([] { (void)kernels::binary({}, {f32, {2, 3}}, {f32, {4, 3}}, Binary::add); },
              {"[2, 3]", "[4, 3]"});
  check_error([] { (void)kernels::elementwise({}, {}, {}); }, {"an input"});
}

}  // namespace
}  // namespace tw::test
