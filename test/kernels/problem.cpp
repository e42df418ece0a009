#include "problem.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <string>

#include "kernels/products.hpp"
#include "tilewright/generate.hpp"

namespace tw::test {
namespace {

using kernels::Blocks;

/// The interpreter has no target of its own.
kernels::Recipe recipe_for(const Backend& backend, const Problem& problem) {
  return problem.recipe(backend.target.value_or(Target{}));
}

std::string describe(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape, ", ")); }

std::string describe(const Arguments& arguments) {
  std::string text;
  for (const auto& argument : arguments) {
    if (const auto* array = std::get_if<Array>(&argument))
      text += fmt::format(" {}{}", name_of(array->type()), describe(array->shape()));
  }
  return text;
}

Tolerance tolerance_on(const Backend& backend, const Problem& problem) {
  if (!problem.may_round_to_bf16 || !backend.target ||
      !kernels::uses_tensor_cores(*backend.target, bf16))
    return problem.tolerance;
  double largest = 0;
  for (const double each : problem.expected.values) largest = std::fmax(largest, std::abs(each));
  return {0, largest / 64};
}

}  // namespace

Tolerance rounding_of(DataType type) { return {type == f16 ? 0x1p-10 : 1e-5, 1e-5}; }

std::vector<Backend> kernel_backends() {
  std::vector<Backend> chosen = backends();
  std::erase_if(chosen, [](const Backend& backend) {
    return backend.device && backend.target->kind != backend.device->target().kind &&
           backend.target->subgroups == Target::Subgroups{};
  });
  return chosen;
}

void solve(const Backend& backend, const Problem& problem, std::optional<Blocks> blocks,
           SourceLocation location) {
  const kernels::Recipe recipe = recipe_for(backend, problem);
  const Blocks chosen = blocks.value_or(recipe.defaults());
  INFO(fmt::format("on {}, with blocks {} x {} x {}:{}", backend.name, chosen.m, chosen.n, chosen.k,
                   describe(problem.arguments)));
  const std::span<std::byte> memory = problem.result.tensor().memory;
  const std::vector<std::byte> before{memory.begin(), memory.end()};
  try {
    backend.run(recipe.kernel(chosen), problem.arguments);
    check_values(problem.result, problem.expected.values, tolerance_on(backend, problem), location);
  } catch (const Error& error) {
    ADD_FAIL_CHECK_AT(location.file_name(), location.line(), std::string{error.what()});
  }
  std::ranges::copy(before, memory.begin());
}

void solve(const Problem& problem, std::optional<Blocks> blocks, SourceLocation location) {
  for (const Backend& backend : kernel_backends()) solve(backend, problem, blocks, location);
}

void solve_with_other_blocks(const Problem& problem, SourceLocation location) {
  for (const Backend& backend : kernel_backends()) {
    const auto [m, n, k] = recipe_for(backend, problem).defaults();
    solve(backend, problem, Blocks{std::max(m / 2, 1), n * 2, std::max(k / 2, 1)}, location);
    solve(backend, problem, Blocks{m * 2, std::max(n / 2, 1), k * 2}, location);
  }
}

Tensor on_device(const Numbers& numbers, DataType type, const Device& on) {
  return on.upload(type, numbers.as(type).tensor().memory, numbers.shape);
}

void check_tensor(const Tensor& tensor, const Numbers& expected, Tolerance tolerance,
                  SourceLocation location) {
  const Array copy{tensor.type(), tensor.shape()};
  tensor.download(tensor.type(), copy.tensor().memory);
  check_values(copy, expected.values, tolerance, location);
}

Backend emulated_h100() {
  return {"the interpreter, lowered for an H100", Target::named("nvidia-h100")};
}

void solve_on_amx(const Problem& problem, std::string_view text, SourceLocation location) {
  Target xeon = Target::named("cpu-avx512");
  xeon.amx = Target::Amx::assembly;
  xeon.compute_units = 1;
  CHECK(generate(problem.recipe(xeon).kernel(), xeon).source().find(text) != std::string::npos);
  solve({"the interpreter, lowered for AMX", xeon}, problem, {}, location);
}

void check_tensor_cores(const Target& target, const Problem& problem) {
  const Kernel kernel = problem.recipe(target).kernel();
  const GeneratedKernel generated =
      generate(kernel, target, {.facts = true_facts(kernel, problem.arguments)});
  INFO(generated.report());
  CHECK(generated.report().find(" uses ") != std::string::npos);
  CHECK(generated.report().find("uses vector multiply-adds") == std::string::npos);
}

void check_mismatch(const kernels::Recipe& recipe, const std::vector<Shape>& shapes,
                    std::array<int, 2> shown, const Arguments& scalars, SourceLocation location) {
  Arguments arguments;
  for (const Shape& shape : shapes) arguments.emplace_back(Array{f32, shape});
  arguments.insert(arguments.end(), scalars.begin(), scalars.end());
  check_error([&] { backends().front().run(recipe.kernel(), arguments); },
              {describe(shapes[shown[0]]), describe(shapes[shown[1]])}, Error::Kind::user,
              location);
}

}  // namespace tw::test
