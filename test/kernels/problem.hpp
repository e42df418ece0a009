#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "harness/harness.hpp"     // IWYU pragma: export
#include "numbers.hpp"             // IWYU pragma: export
#include "tilewright/kernels.hpp"  // IWYU pragma: export

namespace tw::test {

inline constexpr std::array float_types{f32, f16};

/// A launch of a ready-made kernel, and what it must give.
struct Problem {
  std::function<kernels::Recipe(const Target&)> recipe;
  Arguments arguments;
  Array result;  ///< One of the arguments, and the only one that is written.
  Numbers expected;
  Tolerance tolerance{};
  bool may_round_to_bf16 = false;  ///< On tensor cores, where the tolerance then grows.
};

/// For a result that is not exact: a few roundings of f32, and one to `type`.
[[nodiscard]] Tolerance rounding_of(DataType type);

/// `backends()`, with each device only under its own target or with its subgroups: a driver takes
/// long over each kernel.
[[nodiscard]] std::vector<Backend> kernel_backends();

/// Runs it with `blocks`, or else with those that its recipe chooses for the back end's target.
void solve(const Backend& backend, const Problem& problem,
           std::optional<kernels::Blocks> blocks = {},
           SourceLocation location = SourceLocation::current());
/// The same on each of `kernel_backends()`.
void solve(const Problem& problem, std::optional<kernels::Blocks> blocks = {},
           SourceLocation location = SourceLocation::current());
/// At two corners of the search space, between which each block is halved and doubled.
void solve_with_other_blocks(const Problem& problem,
                             SourceLocation location = SourceLocation::current());

[[nodiscard]] Tensor on_device(const Numbers& numbers, DataType type, const Device& on = device());
void check_tensor(const Tensor& tensor, const Numbers& expected, Tolerance tolerance = {},
                  SourceLocation location = SourceLocation::current());

/// A factor for work that must repay a second launch, which takes a CPU longer the more cores it
/// has.
[[nodiscard]] inline int size_to_split() {
  const Target& target = device().target();
  return target.kind == Target::Kind::cpu ? std::clamp(target.compute_units, 2, 64) : 2;
}

/// The interpreter, after lowering for an H100.
[[nodiscard]] Backend emulated_h100();
/// Solves it on the interpreter, lowered for a CPU with AMX, and checks that its source has `text`.
void solve_on_amx(const Problem& problem, std::string_view text = "tdpbf16ps",
                  SourceLocation location = SourceLocation::current());
/// Checks that the default kernel's products run on `target`'s tensor cores.
void check_tensor_cores(const Target& target, const Problem& problem);

/// Checks that a launch with f32 tensors of these shapes, and then `scalars`, is refused with an
/// error that shows the two shapes at the positions `shown`.
void check_mismatch(const kernels::Recipe& recipe, const std::vector<Shape>& shapes,
                    std::array<int, 2> shown, const Arguments& scalars = {},
                    SourceLocation location = SourceLocation::current());

}  // namespace tw::test
