#include "kernels/products.hpp"

#include <algorithm>
#include <limits>

#include "kernels/cost_model.hpp"
#include "kernels/sums.hpp"

namespace tw::kernels {
namespace {

/// `most`, with the class of rows up to its own that costs the fewest cycles.
Blocks with_best_rows(const Target& target, DataType type, GemmShape shape, Blocks most) {
  const auto cycles = [&](int rows) {
    const Blocks blocks{rows, most.n, most.k};
    return rows > most.m ? std::numeric_limits<double>::infinity()
                         : product_cycles(target, type, shape, blocks);
  };
  return {std::ranges::min(row_classes, {}, cycles), most.n, most.k};
}

Blocks cpu_blocks(const Target& target, DataType type, GemmShape shape) {
  // Their accumulator and packed operands stay in the second-level cache.
  Blocks largest{384, 256, type == bf16 && target.has_bf16_dot ? 256 : 128};
  const int k_unit = uses_amx(target, type) ? 64 / static_cast<int>(size_of(type)) : 8;
  // Its accumulators come from memory at each step, and that takes as long as a few instructions.
  if (uses_amx(target, type)) largest.k = 16 * k_unit;
  const int lanes = std::max(count_lanes(target, type), 4);  // At least a texel.
  // A narrow product is bound by reading its lhs, for which a few long rows are best.
  if (shape.n > 0 && shape.n <= lanes && shape.k >= 1024) largest = {36, largest.n, 256};
  const int cores = target.compute_units;
  // A slightly longer step spares a short last one.
  const int step = shape.k < 1 ? largest.k : even_block_for(shape.k, k_unit, largest.k * 5 / 4);
  if (shape.m < 1) shape.m = std::int64_t{largest.m} * cores;
  if (shape.n < 1) shape.n = std::int64_t{largest.n} * cores;

  const auto blocks_for = [&](GemmShape each, std::int64_t across) {
    // Five vectors still fit one micro-tile. A greater odd number divides badly among several.
    const int unit = shape.n <= std::int64_t{5} * lanes ? lanes : 2 * lanes;
    const auto share = static_cast<int>(count_blocks(shape.n, across));
    const int columns =
        shape.n <= lanes ? block_for(shape.n, 4, lanes) : even_block_for(shape.n, unit, share);
    return with_best_rows(target, type, each, {largest.m, columns, step});
  };
  // A short product may gain from narrower blocks. That is judged for many rows, whatever M is.
  const auto cycles_of_tall = [&](int columns) {
    const GemmShape tall{usual_extent * cores, shape.n, shape.k};
    return product_cycles(target, type, tall, blocks_for(tall, count_blocks(shape.n, columns)));
  };
  if (cycles_of_tall(largest.n / 2) < 0.95 * cycles_of_tall(largest.n)) largest.n /= 2;

  const auto with_columns = [&](std::int64_t across) { return blocks_for(shape, across); };
  const auto cycles = [&](Blocks blocks) { return product_cycles(target, type, shape, blocks); };
  // Where N alone can occupy the cores, its blocks do not depend on M, so fewer kernels are built.
  const std::int64_t fewest = count_blocks(shape.n, largest.n);
  if (2 * fewest > cores) return with_columns(count_blocks(fewest, cores) * cores);
  Blocks best = with_columns(fewest);
  for (std::int64_t across = 2 * fewest; across <= cores; across *= 2) {
    // A slight gain is not worth another kernel.
    if (const Blocks other = with_columns(across); cycles(other) < 0.95 * cycles(best))
      best = other;
  }
  return best;
}

/// For a product that is large on all sides.
Blocks largest_gpu_blocks(const Target& target, DataType type, Precision precision) {
  const auto bytes = static_cast<int>(size_of(type));
  // On a phone nothing is staged, and a group of 128 work-items has all the accumulators it can
  // hold.
  if (is_mali(target)) return {32, 64, 32};
  if (is_adreno(target)) return {64, 64, 32};
  if (uses_tensor_cores(target, type, precision)) {
    if (type == f64) return {64, 64, 32};
    // Whatever the type, a step is so many bytes deep.
    const bool is_widened =
        bytes == 1 && accumulator_of(type) == f32 && precision != Precision::fp8;
    const int step = (target.has_wgmma ? 128 : 64) / (is_widened ? 2 : bytes);
    return {128, target.has_wgmma ? 256 : 128, step};
  }
  if (is_nvidia(target)) return type == f64 ? Blocks{128, 128, 8} : Blocks{128, 256, 16};
  // Both operands are staged twice over, and the sums may have to pass through local memory too.
  Blocks blocks{64, 64, 16};
  const auto staged = [&] {
    return (2 * (blocks.m + blocks.n + 8) * blocks.k + blocks.m * blocks.n) * std::max(bytes, 4);
  };
  while (staged() > target.local_memory_bytes && blocks.m > 8)
    blocks = {blocks.m / 2, blocks.n / 2, 8};
  return blocks;
}

/// Large blocks are the more efficient, as long as they give every unit about as much to do.
Blocks gpu_blocks(const Target& target, DataType type, Precision precision, GemmShape shape) {
  Blocks largest = largest_gpu_blocks(target, type, precision);
  const bool has_tensor_cores = uses_tensor_cores(target, type, precision);
  // A sum in runs keeps a second tile in registers.
  if (!has_tensor_cores && shape.k > longest_sum) largest.n = std::min(largest.n, largest.m);
  const int least = has_tensor_cores ? 16 : 8;
  const auto fitted = [&](int most_rows, int most_columns) {
    Blocks blocks{
        block_for(shape.m, least, most_rows), block_for(shape.n, least, most_columns),
        block_for(shape.k, has_tensor_cores ? std::max(largest.k / 2, 16) : 4, largest.k)};
    // A small block's steps are bound by latency, so it takes deeper ones in the same memory.
    while ((!has_tensor_cores || type == f64) && blocks.k < block_for(shape.k, 4, 64) &&
           3 * (blocks.m + blocks.n) * blocks.k <=
               (largest.m + largest.n) * largest.k * (type == f64 ? 2 : 1)) {
      blocks.k *= 2;
    }
    return blocks;
  };
  if (shape.m < 1 || shape.n < 1) return fitted(largest.m, largest.n);

  std::vector candidates{fitted(largest.m, largest.n)};
  // wgmma takes its blocks either way up, and three quarters of them as well as halves.
  if (target.has_wgmma && has_tensor_cores && largest.n > largest.m) {
    candidates.push_back(fitted(largest.n, largest.m));
    if (shape.n > largest.n * 3 / 4) candidates.push_back(fitted(largest.m, largest.n * 3 / 4));
  }
  const int least_area = has_tensor_cores ? 64 * 64 : 16 * 32;
  for (Blocks most = largest; most.m * most.n > least_area;) {
    (most.n >= most.m ? most.n : most.m) /= 2;
    if (target.has_wgmma && has_tensor_cores) candidates.push_back(fitted(most.n, most.m));
    candidates.push_back(fitted(most.m, most.n));
  }
  Cheapest<Blocks> best;
  for (const Blocks& blocks : candidates)
    best.consider(blocks, product_cycles(target, type, shape, blocks, precision));
  return best.choice;
}

}  // namespace

bool uses_tensor_cores(const Target& target, DataType type, Precision precision) {
  if (target.matrix_unit != Target::MatrixUnit::none) {
    const bool takes_f32 = target.matrix_unit == Target::MatrixUnit::mfma ||
                           target.matrix_unit == Target::MatrixUnit::arm;
    return size_of(type) <= 2 || (type == f32 && takes_f32);
  }
  if (type == f64) return target.has_wgmma;
  const bool type_suits = type == f16 || type == bf16 || size_of(type) == 1 ||
                          (type == f32 && precision == Precision::tf32);
  return type_suits && target.compute_capability >= 80;
}

Split<Blocks> split_product(const Target& target, DataType type, GemmShape shape,
                            const std::function<Blocks(GemmShape)>& blocks_for,
                            Precision precision) {
  const auto estimate = [&](std::int64_t parts) {
    const GemmShape each{shape.m, shape.n, count_blocks(shape.k, parts), parts};
    const Blocks blocks = blocks_for(parts == 1 ? shape : each);
    return Estimate<Blocks>{blocks, product_cycles(target, type, each, blocks, precision),
                            static_cast<double>(count_groups(shape, blocks))};
  };
  const Blocks largest = product_blocks(target, type, {}, precision);
  const std::int64_t results = std::max<std::int64_t>(shape.m * shape.n, 1);
  // The temporary holds at most one largest block for each unit.
  std::int64_t most = std::min(std::int64_t{target.compute_units} * largest.m * largest.n / results,
                               count_most_parts(shape.k));
  // A GPU's large blocks gain little on rows that it cannot move as vectors.
  const auto bytes = static_cast<std::int64_t>(size_of(type));
  const bool is_aligned =
      is_cpu(target) || (shape.k * bytes % 16 == 0 && shape.n * bytes % 16 == 0);
  if (!is_aligned && 2 * estimate(1).groups >= target.compute_units) most = 1;
  return choose_split(target, most, static_cast<double>(results * size_of(accumulator_of(type))),
                      estimate);
}

Blocks crowded(const Target& target, Blocks blocks) {
  if (is_mali(target)) return {std::min(blocks.m, 16), std::min(blocks.n, 32), blocks.k};
  if (is_adreno(target)) return {std::min(blocks.m, 32), blocks.n, blocks.k};
  if (target.matrix_unit == Target::MatrixUnit::none) return blocks;
  return {std::min(blocks.m, 64), std::min(blocks.n, 64), blocks.k};
}

Blocks product_blocks(const Target& target, DataType type, GemmShape shape, Precision precision) {
  shape.batch = std::max<std::int64_t>(shape.batch, 1);
  return is_cpu(target) ? cpu_blocks(target, type, shape)
                        : gpu_blocks(target, type, precision, shape);
}

Piece convert_to(DataType type) {
  return [type](PieceWriter& /*w*/, const Value& x) { return cast(x, type); };
}

}  // namespace tw::kernels
