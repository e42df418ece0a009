#include "kernels/cost_model.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/products.hpp"

namespace tw::kernels {
namespace {

/// For each element of K.
double cycles_of_cpu_group(const Target& target, DataType type, Blocks blocks) {
  constexpr double cycles_to_pack_lhs = 0.5;
  constexpr double cycles_to_pack_rhs = 1;
  constexpr double cycles_of_step = 200;
  const double rows = blocks.m;
  const auto vectors = static_cast<double>(count_blocks(blocks.n, count_lanes(target, type)));
  return rows * vectors / cpu_vectors_per_cycle(target, type) + rows * cycles_to_pack_lhs +
         blocks.n * cycles_to_pack_rhs + cycles_of_step / blocks.k;
}

/// What a block's results cost beyond those of a small block, where the tensor has so many columns.
/// It shows where K is short.
double cycles_of_cpu_results(const Target& target, DataType type, Blocks blocks,
                             std::int64_t columns) {
  constexpr double page_bytes = 4096;
  constexpr double first_level_bytes = 32768;
  // Both are for each vector.
  constexpr double cycles_of_page = 0.05;
  constexpr double cycles_of_second_level = 3;
  const auto bytes = static_cast<double>(size_of(accumulator_of(type)));
  const double pages = blocks.m * std::min(static_cast<double>(columns) * bytes / page_bytes, 1.0);
  const bool stays_near = bytes * blocks.m * blocks.n <= first_level_bytes;
  const auto vectors = static_cast<double>(count_blocks(blocks.n, count_lanes(target, type)));
  return blocks.m * vectors * (pages * cycles_of_page + (stays_near ? 0 : cycles_of_second_level));
}

double cycles_of_gpu_group(const Target& target, DataType type, Precision precision,
                           std::int64_t depth, Blocks blocks, double waves, double copying) {
  // An H100's. Other GPUs differ less in the ratios than in the figures.
  constexpr double multiply_adds_per_cycle = 128;
  constexpr double results_that_hide_loads = 128 * 64;
  constexpr double matrix_bytes_per_cycle = 4096;
  constexpr double copied_bytes_per_cycle = 64;
  constexpr double stored_bytes_per_cycle = 32;
  constexpr double least_cycles_of_step = 380;
  const auto bytes = static_cast<double>(size_of(type));
  const double results = 1.0 * blocks.m * blocks.n;
  const double operands = blocks.m + blocks.n;
  const double matrix_rate = type == f64 ? multiply_adds_per_cycle : matrix_bytes_per_cycle / bytes;
  // The groups of a thin product run several to a unit, and hide each other's loads.
  const double together = std::min(blocks.m, blocks.n) <= 16 ? std::min(waves, 4.0) : 1;
  const double copies = copying * operands * bytes / copied_bytes_per_cycle;
  // A full device runs at its power limit, where even hidden copies slow its clock.
  const double heat = waves > 2 ? 0.2 * copies : 0;
  const double each =
      uses_tensor_cores(target, type, precision)
          ? std::max(results / matrix_rate, copies) + heat
          : (1.2 * results + 8 * operands) / multiply_adds_per_cycle /
                std::sqrt(std::min(results * together / results_that_hide_loads, 1.0));
  const auto steps = static_cast<double>(count_blocks(depth, blocks.k));
  return steps * std::max(each * blocks.k, least_cycles_of_step) +
         results * bytes / stored_bytes_per_cycle;
}

}  // namespace

double cpu_vectors_per_cycle(const Target& target, DataType type) {
  // AMX reaches about half of its peak, since it waits for the second-level cache.
  return uses_amx(target, type) ? 32 / static_cast<double>(size_of(type)) : 2;
}

std::int64_t count_groups(GemmShape shape, Blocks blocks) {
  return shape.batch * count_blocks(shape.m, blocks.m) * count_blocks(shape.n, blocks.n);
}

double product_cycles(const Target& target, DataType type, GemmShape shape, Blocks blocks,
                      Precision precision, double copying) {
  const std::int64_t groups = count_groups(shape, blocks);
  const double cycles = product_cycles(target, type, groups, shape.k, blocks, precision, copying);
  if (!is_cpu(target)) return cycles;
  const auto waves = static_cast<double>(count_blocks(groups, target.compute_units));
  return cycles + waves * cycles_of_cpu_results(target, type, blocks, shape.n);
}

double product_cycles(const Target& target, DataType type, std::int64_t groups, std::int64_t depth,
                      Blocks blocks, Precision precision, double copying) {
  if (depth < 1) depth = usual_extent;
  const auto waves = static_cast<double>(count_blocks(groups, target.compute_units));
  return waves *
         (is_cpu(target)
              ? static_cast<double>(depth) * cycles_of_cpu_group(target, type, blocks)
              : cycles_of_gpu_group(target, type, precision, depth, blocks, waves, copying));
}

double stage_cycles(const Target& target, double bytes) {
  const double units = target.compute_units;
  if (!is_cpu(target)) return 7000 + bytes / (12 * units);
  // The driver wakes its threads one by one, and past a dozen they share the memory's bandwidth.
  return 10'000 * units + bytes / (6 * std::min(units, 12.0));
}

}  // namespace tw::kernels
