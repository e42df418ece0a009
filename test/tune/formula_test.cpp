// The keys of ready-made kernels, some of which are built around a caller's function.

#include <fmt/format.h>

#include "tilewright/kernels.hpp"
#include "tune/fixture.hpp"

namespace tw::test {
namespace {

using kernels::Activation;
using kernels::Blocks;
using kernels::Recipe;

struct Recipes : TuningFolder {
  [[nodiscard]] Recipe times(int factor) const {
    return kernels::elementwise(target, {matrix},
                                [=](const std::vector<Value>& each) { return each[0] * factor; });
  }
  [[nodiscard]] Recipe gemm_with(std::vector<Piece> epilogue) const {
    return kernels::gemm(target, {.transpose_b = true, .epilogue = std::move(epilogue)}, {1, 4, 4});
  }
  [[nodiscard]] Recipe convolution_with(const Piece& piece) const {
    return kernels::convolution(target, picture, {1, 1, 4, 4}, {.epilogue = {piece}});
  }

  [[nodiscard]] static std::vector<Argument> ones(const std::vector<Shape>& shapes) {
    std::vector<Argument> tensors;
    for (const Shape& shape : shapes) {
      const Array values{f32, shape, std::vector{1}};
      tensors.emplace_back(device().upload(f32, values.tensor().memory, shape));
    }
    return tensors;
  }

  /// Tries only the defaults, and counts the trials that this took.
  [[nodiscard]] int tune(Recipe recipe, const std::vector<Argument>& arguments) const {
    for (const auto member : {&Blocks::m, &Blocks::n, &Blocks::k})
      recipe.vary(member, {recipe.defaults().*member});
    int trials = 0;
    Tuner{device(), path}.tune(recipe, arguments, {.progress = [&](const auto&) { ++trials; }});
    return trials;
  }

  /// The first release's tuner wrote that file. Nothing in it may be changed.
  void use_first_release() const {
    write(replaced(tune::read_whole(TW_TUNING_FILES "/first_release.json").value(),
                   "Portable Computing Language: pthread-skylake-avx512-AMD EPYC",
                   fmt::format("{}: {}", device().platform(), device().name())));
  }

  Target target = device().target();
  TensorInfo matrix{f32, {64, 64}};
  TensorInfo picture{f32, {1, 8, 8, 4}};
};

TEST_SUITE_BEGIN("device");

TEST_CASE_FIXTURE(Recipes, "recipes with different functions or epilogues keep their own trials") {
  const auto check_apart = [&](const std::vector<Recipe>& recipes,
                               const std::vector<Shape>& shapes) {
    const std::vector<Argument> arguments = ones(shapes);
    for (const int trials : {1, 0}) {
      for (const Recipe& recipe : recipes) CHECK(tune(recipe, arguments) == trials);
    }
  };
  const Piece relu = kernels::apply(Activation::relu);
  const Piece add_row = [](PieceWriter& w, const Value& x) {
    return x + cast(w.coordinate(1), f32);
  };
  check_apart({times(2), times(3)}, {matrix.shape, matrix.shape});
  check_apart({gemm_with({relu}), gemm_with({add_row}), gemm_with({})}, {{1, 4}, {4, 4}, {1, 4}});
  check_apart({convolution_with(relu), convolution_with(add_row)},
              {picture.shape, {1, 1, 4, 4}, picture.shape});
  // Shipped files hold the hash, and would lose their entries if it changed.
  CHECK(holds("\"elementwise#64190007980aaed8\""));
}

TEST_CASE_FIXTURE(Recipes, "a file from the first release serves the ready-made kernels") {
  use_first_release();
  const Shape& square = matrix.shape;
  const auto check_found = [&](const Recipe& recipe, const std::vector<Shape>& shapes,
                               Blocks expected) {
    INFO(recipe.name());
    CHECK((Tuner{device(), path}.find(recipe, ones(shapes)) == expected));
  };
  const auto check_all = [&] {
    check_found(kernels::gemm(target, {}), {3, square}, {36, 64, 64});
    check_found(gemm_with({kernels::apply(Activation::relu)}), {3, square}, {36, 64, 64});
    check_found(convolution_with(kernels::add_tensor("bias", f32, 1)),
                {picture.shape, {1, 1, 4, 4}, picture.shape, {4}}, {45, 16, 8});
    check_found(times(2), {2, square}, {64, 64, 1});
    check_found(times(2).named("twice"), {2, square}, {64, 64, 1});
    check_found(kernels::binary(target, matrix, matrix, kernels::Binary::max), {3, square},
                {64, 64, 1});
    check_found(kernels::reduce(target, matrix, kernels::Reduction::sum, 1), {square, {64, 1}},
                {1, 2, 64});
    check_found(kernels::softmax(target, matrix), {2, square}, {1, 64, 1});
    check_found(kernels::attention(target, f32, 4), {4, picture.shape}, {128, 64, 4});
  };
  check_all();
  CHECK(tune(times(3), ones({2, square})) == 1);
  check_all();
}

TEST_CASE_FIXTURE(Recipes, "an edit under the plain name serves each function until a restart") {
  use_first_release();
  std::string edited = text();
  const std::string_view rows = "\"m\": 64";
  write(edited.replace(edited.find(rows, edited.find("\"elementwise\"")), rows.size(), "\"m\": 3"));
  const Tuner tuner{device(), path};
  const std::vector<Argument> arguments = ones({2, matrix.shape});
  CHECK(tuner.tune(times(3), arguments).best.m == 3);
  const Blocks own = tuner.tune(times(3), arguments, {.budget = {}, .restart = true}).best;
  CHECK(tuner.find(times(3), arguments)->m == own.m);
  CHECK(own.m != 3);
  CHECK(tuner.find(times(2), arguments)->m == 3);
}

TEST_SUITE_END();

}  // namespace
}  // namespace tw::test
