#include "kernels/quantisation.hpp"

#include <array>
#include <bit>
#include <limits>

#include "kernels/weights.hpp"
#include "tilewright/encoding.hpp"
#include "tilewright/kernels/quantised.hpp"

namespace tw::kernels {
namespace {

Kernel write_quantise(DataType type, DataType code_type, std::int64_t block, Blocks blocks) {
  KernelWriter w{"quantise"};
  const auto src = w.declare_tensor_argument("src", any_sizes(type, 2));
  const auto codes = w.declare_tensor_argument("codes", any_sizes(code_type, 2));
  const auto scales = w.declare_tensor_argument("scales", any_sizes(f32, 2));
  require_same_sizes(w, src, codes);
  w.require(scales.dim(0) == src.dim(0), "scales needs the rows of src");
  w.require(scales.dim(1) ==
                (block == dynamic ? w.constant(index, 1) : (src.dim(1) + (block - 1)) / block),
            "scales needs a column for each block");
  w.require_apart(codes, src);
  const std::int64_t across = block == dynamic ? 1 : count_blocks(blocks.n, block);
  const auto [row, first] = w.cover(scales, {blocks.m, across}, Scope::group);
  if (block != dynamic) {
    const Shape shape{blocks.m, across * block};
    const Value values =
        reshape(cast(w.load(src, {row, first * block}, shape), f32), {blocks.m * across, block});
    const Value scale = scale_for(largest_bits(values), code_type);
    w.store(scales, reshape(scale, {blocks.m, across}), {row, first});
    w.store(codes, reshape(codes_for(values, scale, code_type), shape), {row, first * block});
    return w.emit_kernel();
  }
  const auto load = [&](const Value& k) {
    return cast(w.load(src, {row, k}, {blocks.m, blocks.n}), f32);
  };
  auto largest = w.declare_tile("largest", {i32, {blocks.m, 1}}, 0);
  w.for_range(0, src.dim(1), blocks.n,
              [&](const Value& k) { largest = max(largest, largest_bits(load(k))); });
  const Value scale = scale_for(largest.value(), code_type);
  w.store(scales, scale, {row, 0});
  w.for_range(0, src.dim(1), blocks.n, [&](const Value& k) {
    w.store(codes, codes_for(load(k), scale, code_type), {row, k});
  });
  return w.emit_kernel();
}

Kernel write_dequantise(const Weights& how, std::int64_t columns, DataType type, Blocks blocks) {
  KernelWriter w{"dequantise"};
  const WeightMatrix weights{w, "weights", how, columns};
  const auto indices = w.declare_tensor_argument("indices", any_sizes(i32, 1));
  const auto dst = w.declare_tensor_argument("dst", {type, {dynamic, columns}});
  w.require(dst.dim(0) == indices.dim(0), "dst needs a row for each index");
  weights.require_apart(dst);
  const BlockFormat& format = how.format;
  const std::int64_t count =
      weights.groups_in_block() > 1 ? 1 : count_blocks(blocks.n, format.weights);
  const auto [row, column] = w.cover(dst, {1, count * format.weights}, Scope::group);
  const WeightMatrix::Part part{cast(w.load(indices, {row}), index), column / format.weights, 1,
                                count};
  for (int number = 0; number < weights.groups_in_block(); ++number)
    w.store(dst, weights.dequantise(part, number), {row, column + number * format.group});
  return w.emit_kernel();
}

}  // namespace

Value largest_bits(const Value& rows) { return reduce_max(bit_cast(rows, i32) & 0x7fffffff, -1); }

Value scale_for(const Value& largest, DataType codes) {
  constexpr std::array huge{std::numeric_limits<float>::max()};
  const float largest_code = decode(codes, encode(codes, huge))[0];
  // A smaller scale would be denormal, and its reciprocal could overflow.
  const auto least = std::bit_cast<int>(std::numeric_limits<float>::min() * 2 * largest_code);
  return bit_cast(max(largest, least), f32) / largest_code;
}

Value codes_for(const Value& values, const Value& scales, DataType codes) {
  const Value scaled = values * (1.0F / scales);
  if (codes != i8) return saturating_cast(scaled, codes);
  // Adding 1.5 * 2^23 leaves the nearest integer in the low bits, which is quicker than a cast.
  return cast(bit_cast(scaled + 0x1.8p23F, i32), i8);
}

Recipe quantise(const Target& target, const TensorInfo& src, DataType codes, std::int64_t block,
                SourceLocation location) {
  constexpr std::array code_types{i8, f8e4m3, f8e5m2, f8e4m3fnuz, f8e5m2fnuz};
  constexpr std::int64_t longest_block = 4096;
  check_floats("quantise", src.type, location);
  check_rank("quantise", src, 2, 2, location);
  check(std::ranges::count(code_types, codes) > 0, location, "quantise gives i8 or fp8, not {}",
        name_of(codes));
  check(block == dynamic || (block > 0 && block <= longest_block), location,
        "quantise takes whole rows or blocks of 1 to {}, not {}", longest_block, block);
  const int columns = std::max(block_for(src.shape[1], 32, 1024), static_cast<int>(block));
  return make_recipe(
      fmt::format("quantise_{}_{}", name_of(codes),
                  block == dynamic ? "rows" : fmt::to_string(block)),
      {rows_for(src.shape[0], columns, is_cpu(target) ? 4096 : 1024), columns},
      [=, type = src.type](Blocks blocks) { return write_quantise(type, codes, block, blocks); },
      location, {&Blocks::k});
}

Recipe dequantise(const Target& /*target*/, const Weights& weights, std::int64_t columns,
                  DataType type, SourceLocation location) {
  check_format(weights.format, columns, location);
  check_floats("dequantise", type, location);
  const auto count = static_cast<int>(largest_divisor(columns / weights.format.weights, 8));
  return make_recipe(
      "dequantise_" + name_of_weights(weights), {1, count * weights.format.weights},
      [=](Blocks blocks) { return write_dequantise(weights, columns, type, blocks); }, location,
      {&Blocks::m, &Blocks::k});
}

}  // namespace tw::kernels
