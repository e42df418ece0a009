#pragma once

#include "kernels/recipes.hpp"

/// A sum that has grown far beyond its terms rounds much of each away. So a long one is formed in
/// runs, whose own sums are then added up.
namespace tw::kernels {

/// So many terms, added one by one in f32, are off by less than 0.2% of their magnitudes' sum.
inline constexpr std::int64_t longest_sum = std::int64_t{1} << 15;

/// For a loop that costs little to start.
inline constexpr std::int64_t steps_per_run = 1024;
/// For a loop around a `matmul` of this depth, whose pipeline has to fill again for each run.
[[nodiscard]] inline std::int64_t products_per_run(std::int64_t depth) {
  return count_blocks(longest_sum, depth);
}

/// A loop from 0 to `length`.
struct Steps {
  Value length;
  std::int64_t step;
  /// A run has more only where there would be too many runs to add up.
  Operand per_run = steps_per_run;
};

void for_each_run(KernelWriter& w, const Steps& steps,
                  const std::function<void(const Value& first, const Value& end)>& body);

/// Gives the sum of the steps from `first` up to `end`.
using Run = std::function<Value(const Operand& first, const Operand& end)>;

[[nodiscard]] Value sum_in_runs(KernelWriter& w, const TileInfo& sum, const Steps& steps,
                                const Run& run);

/// Of `count` steps of 1, each of which adds `terms` terms. It takes one run if that is accurate.
[[nodiscard]] Value sum_of_steps(KernelWriter& w, const TileInfo& sum, std::int64_t count,
                                 std::int64_t terms, const Run& run);

/// The sum along axis 0 of `parts`, for so many `columns` from `at` on the other axes.
[[nodiscard]] Value sum_of_parts(KernelWriter& w, const Target& target, const TensorOperand& parts,
                                 const Coords& at, std::int64_t columns);

}  // namespace tw::kernels
