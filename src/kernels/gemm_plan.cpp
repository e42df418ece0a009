#include "kernels/gemm_plan.hpp"

#include <algorithm>
#include <array>

#include "kernels/products.hpp"
#include "kernels/streaming.hpp"

namespace tw::kernels {
namespace {

constexpr int most_dot_lines = 4;

bool is_few(std::int64_t lines) { return lines > 1 && lines <= most_dot_lines; }

bool is_plain(const GemmOptions& options) {
  return !options.zero_points && !has_parameter_tensors(options);
}

/// A product with a vector only streams its matrix, and reduces that along K.
Split<Blocks> plan_vector_product(const Target& target, const GemmOptions& options, GemmShape shape,
                                  std::int64_t most) {
  const bool is_row = shape.m == 1;
  const bool has_depth_inside = is_row ? options.transpose_b : !options.transpose_a;
  const int k_axis = has_depth_inside ? 1 : 0;
  const DataType type = is_row ? options.b_type.value_or(options.type) : options.type;
  Shape matrix(2, is_row ? shape.n : shape.m);
  matrix[k_axis] = shape.k;
  // Each of a batch of dot products would leave three quarters of a texel idle.
  const bool gives_row = is_row && (!options.batched || shape.n != 1);
  const auto [tile, parts, cycles] = plan_streaming(
      target, {type, matrix}, {.reduced_axis = k_axis}, {most, shape.batch, gives_row});
  const auto outputs = static_cast<int>(tile[1 - k_axis]);
  return {
      {is_row ? 1 : outputs, is_row ? outputs : 1, static_cast<int>(tile[k_axis])}, parts, cycles};
}

/// A few rows stream b as one does, and a few columns stream a. Their results' terms take half of
/// the registers.
Split<Blocks> plan_dots(const Target& target, const GemmOptions& options, GemmShape shape,
                        std::int64_t most) {
  const bool has_few_rows = is_few(shape.m);
  // A block's columns are whole texels.
  const int few = has_few_rows ? block_for(shape.m, 2, most_dot_lines) : texel;
  const int many = std::max(target.vector_registers / 2 / few, texel);
  (has_few_rows ? shape.m : shape.n) = 1;
  Split<Blocks> plan = plan_vector_product(target, options, shape, most);
  plan.blocks = {has_few_rows ? few : many, has_few_rows ? many : few,
                 std::max(count_lanes(target, options.type), 4)};
  return plan;
}

/// TMA asks for two lines of the cache for each row that straddles them. That bounds a product with
/// such rows, which then gains from blocks that copy less.
Blocks for_ragged_rows(const Target& target, const GemmOptions& options, GemmShape shape,
                       Blocks blocks) {
  const auto bytes = static_cast<std::int64_t>(size_of(options.type));
  const std::array pitches{bytes * (options.transpose_a ? shape.m : shape.k),
                           bytes * (options.transpose_b ? shape.k : shape.n)};
  const bool suits = target.has_wgmma && bytes == 2 && blocks.m * blocks.n == 128 * 256 &&
                     options.epilogue.empty() && !options.beta &&
                     std::min({shape.m, shape.n, shape.k}) > 0 && pitches[0] % 16 == 0 &&
                     pitches[1] % 16 == 0;
  if (!suits) return blocks;
  const auto cycles = [&](Blocks each) {
    const auto lines = [&](int side) { return pitches.at(side) % 128 == 0 ? 1 : 2; };
    const double copying = 1.0 * (each.m * lines(0) + each.n * lines(1)) / (each.m + each.n);
    return product_cycles(target, options.type, shape, each, options.precision, copying);
  };
  const Blocks larger{192, 256, blocks.k};
  return cycles(larger) < 0.9 * cycles(blocks) ? larger : blocks;
}

}  // namespace

bool is_with_vector(const GemmOptions& options, GemmShape shape) {
  return (shape.m == 1 || shape.n == 1) && is_plain(options);
}

bool suits_dots(const Target& target, const GemmOptions& options, GemmShape shape) {
  // A sum as short as this does not repay adding up the lanes of each result.
  constexpr std::int64_t short_depth = 64;
  return is_cpu(target) && is_plain(options) && is_float_type(options.type) &&
         options.transpose_b && !options.transpose_a && (is_few(shape.m) || is_few(shape.n)) &&
         !is_with_vector(options, shape) && likely_extent(shape.k) > short_depth;
}

Blocks gemm_blocks(const Target& target, const GemmOptions& options, GemmShape shape) {
  if (is_with_vector(options, shape)) return plan_vector_product(target, options, shape, 1).blocks;
  if (suits_dots(target, options, shape)) return plan_dots(target, options, shape, 1).blocks;
  Blocks blocks = product_blocks(target, options.type, shape, options.precision);
  // Few rows are bound by reading b, and a CPU prefetches only a few of its rows at a time.
  if (is_cpu(target) && options.transpose_b && blocks.m <= 12) blocks.n = std::min(blocks.n, 32);
  if (!is_plain(options)) blocks = crowded(target, blocks);
  if (options.batched && options.type == f32) blocks = with_room_for_coordinates(target, blocks);
  if (!has_parameter_tensors(options)) return for_ragged_rows(target, options, shape, blocks);
  // Each step's product has accumulators of its own, and blocks along K are powers of two.
  if (!is_cpu(target)) blocks = {std::min(blocks.m, 128), std::min(blocks.n, 128), blocks.k};
  // The tensor cores wait while a step's sums are added, so steps are long.
  if (target.has_wgmma && options.precision == Precision::fp8) blocks.k *= 2;
  if (is_cpu(target)) blocks.k = block_for(blocks.k, 8, 128);
  return blocks;
}

Split<Blocks> split_gemm(const Target& target, const GemmOptions& options, GemmShape shape) {
  const auto blocks_for = [&](GemmShape each) { return gemm_blocks(target, options, each); };
  if (options.batched || !is_plain(options)) return {blocks_for(shape)};
  const std::int64_t most = count_most_parts(shape.k);
  if (is_with_vector(options, shape)) return plan_vector_product(target, options, shape, most);
  if (suits_dots(target, options, shape)) return plan_dots(target, options, shape, most);
  return split_product(target, options.type, shape, blocks_for, options.precision);
}

}  // namespace tw::kernels
