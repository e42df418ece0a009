#include "kernels/products.hpp"

#include <algorithm>

#include "kernels/sums.hpp"

namespace tw::kernels {
namespace {

/// A CPU takes any extent, so each block gets the same share, in multiples of `unit`.
int even_share(std::int64_t extent, int most, int unit) {
  if (extent < 1) return most;
  return static_cast<int>(count_blocks(count_blocks(extent, count_blocks(extent, most)), unit) *
                          unit);
}

std::int64_t count_groups(GemmShape shape, Blocks blocks) {
  return count_blocks(shape.m, blocks.m) * count_blocks(shape.n, blocks.n);
}

Blocks cpu_blocks(const Target& target, GemmShape shape) {
  // In whole micro-tiles, so that sizes near one another share a kernel.
  Blocks blocks{even_share(shape.m, 384, shape.m > 96 ? 12 : 6), even_share(shape.n, 256, 16),
                block_for(shape.k, 4, 128)};
  if (shape.m < 1 || shape.n < 1) return blocks;
  while (count_groups(shape, blocks) < target.compute_units && std::max(blocks.m, blocks.n) > 64) {
    if (blocks.m > blocks.n) {
      blocks.m = even_share(blocks.m / 2, blocks.m, 6);
    } else {
      blocks.n = even_share(blocks.n / 2, blocks.n, 16);
    }
  }
  return blocks;
}

/// For a product that is large on all sides.
Blocks largest_gpu_blocks(const Target& target, DataType type, Precision precision) {
  const auto bytes = static_cast<int>(size_of(type));
  if (uses_tensor_cores(target, type, precision)) {
    // Whatever the type, a step is so many bytes deep.
    return target.has_wgmma ? Blocks{128, 256, 128 / bytes} : Blocks{128, 128, 64 / bytes};
  }
  if (target.vendor == Target::Vendor::nvidia)
    return type == f64 ? Blocks{128, 128, 8} : Blocks{128, 256, 16};
  // Both operands are staged twice over, and the sums may have to pass through local memory too.
  Blocks blocks{64, 64, 16};
  const auto staged = [&] {
    return (2 * (blocks.m + blocks.n + 8) * blocks.k + blocks.m * blocks.n) * std::max(bytes, 4);
  };
  while (staged() > target.local_memory_bytes && blocks.m > 8)
    blocks = {blocks.m / 2, blocks.n / 2, 8};
  return blocks;
}

Blocks gpu_blocks(const Target& target, DataType type, Precision precision, GemmShape shape) {
  Blocks largest = largest_gpu_blocks(target, type, precision);
  const bool has_tensor_cores = uses_tensor_cores(target, type, precision);
  // A sum in runs keeps a second tile in registers.
  if (!has_tensor_cores && shape.k > longest_sum) largest.n = std::min(largest.n, largest.m);
  const int least = has_tensor_cores ? 16 : 8;
  const auto fitted = [&](int most_rows, int most_columns) {
    return Blocks{block_for(shape.m, least, most_rows), block_for(shape.n, least, most_columns),
                  has_tensor_cores ? largest.k : block_for(shape.k, 4, largest.k)};
  };
  Blocks blocks = fitted(largest.m, largest.n);
  if (shape.m < 1 || shape.n < 1) return blocks;
  // wgmma takes its blocks either way up.
  if (const Blocks turned = fitted(largest.n, largest.m);
      target.has_wgmma && has_tensor_cores &&
      count_groups(shape, turned) < count_groups(shape, blocks)) {
    blocks = turned;
  }
  // Large blocks are the more efficient, as long as there are about enough for every unit.
  const auto can_shrink = [&] {
    return has_tensor_cores ? std::max(blocks.m, blocks.n) > 64 : blocks.m * blocks.n > 16 * 32;
  };
  while (4 * count_groups(shape, blocks) < std::int64_t{3} * target.compute_units && can_shrink())
    (blocks.n >= blocks.m ? blocks.n : blocks.m) /= 2;
  // A small block's steps are bound by latency, so it takes deeper ones in the same memory.
  while (!has_tensor_cores && blocks.k < block_for(shape.k, 4, 64) &&
         2 * (blocks.m + blocks.n) * blocks.k <= (largest.m + largest.n) * largest.k) {
    blocks.k *= 2;
  }
  return blocks;
}

}  // namespace

bool uses_tensor_cores(const Target& target, DataType type, Precision precision) {
  const bool type_suits = type == f16 || type == bf16 || type == i8 || type == u8 ||
                          (type == f32 && precision == Precision::tf32);
  return type_suits && target.compute_capability >= 80;
}

Blocks product_blocks(const Target& target, DataType type, Precision precision, GemmShape shape) {
  return is_cpu(target) ? cpu_blocks(target, shape) : gpu_blocks(target, type, precision, shape);
}

Piece convert_to(DataType type) {
  return [type](PieceWriter& /*w*/, const Value& x) { return cast(x, type); };
}

}  // namespace tw::kernels
