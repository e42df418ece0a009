#pragma once

#include "storage/formats.hpp"

/// Kernels that say nothing of their tensors' formats.
namespace tw::test {

/// Each work-item moves `tile`.
inline Kernel copy_kernel(DataType type, const Shape& tile) {
  KernelWriter w{"copy"};
  const auto src = w.declare_tensor_argument("src", any_size(type, rank_of(tile)));
  const auto dst = w.declare_tensor_argument("dst", any_size(type, rank_of(tile)));
  const Coords at = w.cover(dst, tile);
  w.store(dst, w.load(src, at, tile), at);
  return w.emit_kernel();
}

/// 3x3, with a border of zeros. A group takes 8 pixels of a row, and 8 of their channels.
inline Kernel convolution(DataType type) {
  KernelWriter w{"convolution"};
  const auto src = w.declare_tensor_argument("src", any_size(type, 4));
  const auto weights = w.declare_tensor_argument("weights", {type, {3, 3, dynamic, dynamic}});
  const auto dst = w.declare_tensor_argument("dst", any_size(type, 4));
  const Coords at = w.cover(dst, Shape{1, 1, 8, 8}, Scope::group);
  auto sums = w.declare_tile("sums", {accumulator_of(type), {8, 8}}, 0);
  w.for_range(0, 9, 1, [&](const Value& tap) {
    w.for_range(0, src.dim(3), 4, [&](const Value& c) {
      sums += matmul(w.load(src, {at[0], at[1] + tap / 3 - 1, at[2] + tap % 3 - 1, c}, {8, 4}),
                     w.load(weights, {tap / 3, tap % 3, c, at[3]}, {4, 8}));
    });
  });
  w.store(dst, cast(sums, type), at);
  return w.emit_kernel();
}

inline Kernel channel_sum(DataType type) {
  KernelWriter w{"channel_sum"};
  const auto src = w.declare_tensor_argument("src", any_size(type, 4));
  const auto dst = w.declare_tensor_argument("dst", {type, {dynamic, dynamic, dynamic, 1}});
  const Coords at = w.cover(dst, Shape{1, 1, 1, 1});
  auto sum = w.declare_tile("sum", {accumulator_of(type), {1}}, 0);
  w.for_range(0, src.dim(3), 8, [&](const Value& c) {
    sum += reduce_sum(w.load(src, {at[0], at[1], at[2], c}, {8}), 0);
  });
  w.store(dst, cast(sum, type), at);
  return w.emit_kernel();
}

}  // namespace tw::test
