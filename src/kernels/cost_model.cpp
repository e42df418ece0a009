#include "kernels/cost_model.hpp"

#include <algorithm>
#include <cmath>

#include <tuple>
#include "kernels/products.hpp"

namespace tw::kernels {
namespace {

/// For each element of K.
double cycles_of_cpu_group(const Target& target, DataType type, Blocks blocks) {
  constexpr double vectors_per_cycle = 2;
  constexpr double cycles_to_pack_lhs = 0.5;
  constexpr double cycles_to_pack_rhs = 1;
  constexpr double cycles_of_step = 200;
  const double rows = blocks.m;
  const auto vectors = static_cast<double>(count_blocks(blocks.n, count_lanes(target, type)));
  return rows * vectors / vectors_per_cycle + rows * cycles_to_pack_lhs +
         blocks.n * cycles_to_pack_rhs + cycles_of_step / blocks.k;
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

std::int64_t count_groups(GemmShape shape, Blocks blocks) {
  return shape.batch * count_blocks(shape.m, blocks.m) * count_blocks(shape.n, blocks.n);
}

}  // namespace

double product_cycles(const Target& target, DataType type, GemmShape shape, Blocks blocks,
                      Precision precision, double copying) {
  return product_cycles(target, type, count_groups(shape, blocks), shape.k, blocks, precision,
                        copying);
}

double product_cycles(const Target& target, DataType type, std::int64_t groups, std::int64_t depth,
                      Blocks blocks, Precision precision, double copying) {
  constexpr std::int64_t usual_depth = 4096;
  if (depth < 1) depth = usual_depth;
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

std::int64_t choose_parts(const Target& target, std::int64_t most,
                          const std::function<PartsEstimate(std::int64_t)>& estimate) {
  if (most < 2) return 1;
  // A slight gain is not worth two more kernels.
  double least_cycles = 0.85 * estimate(1).cycles;
  std::int64_t best = 1;
  const auto consider = [&](std::int64_t parts) {
    const auto [first_stage, groups, bytes] = estimate(parts);
    const double cycles =
        first_stage + stage_cycles(target, 2 * bytes * static_cast<double>(parts));
    if (cycles < 0.98 * least_cycles) std::tie(least_cycles, best) = std::pair{cycles, parts};
    return groups;
  };
  const double units = target.compute_units;
  for (std::int64_t parts = 2; parts <= most && least_cycles > stage_cycles(target, 0);
       parts *= 2) {
    const double groups = consider(parts);
    const double waves = std::ceil(groups * static_cast<double>(parts) / units);
    // As many parts as fill the same waves.
    consider(std::min(static_cast<std::int64_t>(waves * units / groups), most));
    if (waves > 8) break;
  }
  return best;
}

Split choose_split(const Target& target, DataType type, GemmShape shape,
                   const std::function<Blocks(GemmShape)>& blocks_for, Precision precision) {
  constexpr std::int64_t least_depth_of_part = 256;
  const Blocks largest = product_blocks(target, type, {}, precision);
  const std::int64_t results = std::max<std::int64_t>(shape.m * shape.n, 1);
  // The temporary holds at most one largest block for each unit.
  const std::int64_t most =
      std::min({std::int64_t{target.compute_units} * largest.m * largest.n / results,
                shape.k / least_depth_of_part, most_parts});
  const auto in_parts = [&](std::int64_t parts, Blocks blocks) {
    const GemmShape each{shape.m, shape.n, count_blocks(shape.k, parts), parts};
    const auto moved = static_cast<double>(2 * parts * results * size_of(accumulator_of(type)));
    return Split{blocks, parts,
                 product_cycles(target, type, each, blocks, precision) +
                     (parts > 1 ? stage_cycles(target, moved) : 0)};
  };
  const Split whole = in_parts(1, blocks_for(shape));
  // A GPU's large blocks gain little on rows that it cannot move as vectors.
  const auto bytes = static_cast<std::int64_t>(size_of(type));
  const bool is_aligned =
      is_cpu(target) || (shape.k * bytes % 16 == 0 && shape.n * bytes % 16 == 0);
  if (!is_aligned && 2 * count_groups(shape, whole.blocks) >= target.compute_units) return whole;

  Split best = whole;
  for (std::int64_t parts = 2; parts <= most; parts *= 2) {
    const Blocks blocks = blocks_for({shape.m, shape.n, shape.k / parts, parts});
    // As many parts as fill the same waves.
    const std::int64_t groups = std::max<std::int64_t>(count_groups(shape, blocks), 1);
    const std::int64_t room =
        count_blocks(groups * parts, target.compute_units) * target.compute_units;
    best =
        std::ranges::min(best, in_parts(std::min(room / groups, most), blocks), {}, &Split::cycles);
  }
  // A slight gain is not worth two more kernels.
  return best.cycles < 0.85 * whole.cycles ? best : whole;
}

}  // namespace tw::kernels
