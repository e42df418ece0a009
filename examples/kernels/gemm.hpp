#pragma once

#include <tilewright/tilewright.hpp>

#include "kernels/blocks.hpp"

namespace examples {

/// c = a x b, for row-major matrices of one float type.
inline tw::Kernel gemm(tw::DataType type, Blocks blocks) {
  const auto [bm, bn, bk] = blocks;
  const tw::DataType sum_type = type == tw::f64 ? tw::f64 : tw::f32;

  tw::KernelWriter w{"gemm"};
  auto a = w.declare_tensor_argument("a", {type, {tw::dynamic, tw::dynamic}});
  auto b = w.declare_tensor_argument("b", {type, {tw::dynamic, tw::dynamic}});
  auto c = w.declare_tensor_argument("c", {type, {tw::dynamic, tw::dynamic}});
  w.require(a.dim(1) == b.dim(0), "a needs a column for each row of b");

  auto [m, n] = w.cover(c, {bm, bn}, tw::Scope::group);
  auto acc = w.declare_tile("acc", {sum_type, {bm, bn}}, 0.0f);
  w.for_range(0, a.dim(1), bk, [&](const tw::Value& k) {
    acc += matmul(w.load(a, {m, k}, {bm, bk}), w.load(b, {k, n}, {bk, bn}));
  });
  w.store(c, acc, {m, n});
  return w.emit_kernel();
}

/// out = gelu(x x transpose(weights) + bias): a layer of a neural network in one kernel.
inline tw::Kernel linear_gelu(tw::DataType type, int bm, int bn, int bk) {
  tw::KernelWriter w{"linear_gelu"};
  auto x = w.declare_tensor_argument("x", {type, {tw::dynamic, tw::dynamic}});
  auto weights = w.declare_tensor_argument("weights", {type, {tw::dynamic, tw::dynamic}});
  auto bias = w.declare_tensor_argument("bias", {tw::f32, {tw::dynamic}});
  auto out = w.declare_tensor_argument("out", {type, {tw::dynamic, tw::dynamic}});
  w.require(x.dim(1) == weights.dim(1));  // checked at each launch

  auto [m, n] = w.cover(out, {bm, bn}, tw::Scope::group);  // one work-group per tile
  auto acc = w.declare_tile("acc", {tw::f32, {bm, bn}, tw::Scope::group}, 0.0f);
  w.for_range(0, x.dim(1), bk, [&](const tw::Value& k) {
    acc += matmul(w.load(x, {m, k}, {bm, bk}), transpose(w.load(weights, {n, k}, {bn, bk})));
  });
  w.store(out, gelu(acc + w.load(bias, {n}, {bn})), {m, n});
  return w.emit_kernel();
}

}  // namespace examples
