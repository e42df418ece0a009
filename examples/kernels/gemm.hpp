#pragma once

#include <tilewright/tilewright.hpp>

#include "kernels/blocks.hpp"

namespace examples {

struct GemmOptions {
  bool transpose_b = false;  ///< b is given as its transpose.
  tw::Precision precision = tw::Precision::full;
};

/// c = a x b, for row-major matrices of one float type, or for 8-bit integers with c of i32.
inline tw::Kernel gemm(tw::DataType type, Blocks blocks, GemmOptions options = {}) {
  const auto [bm, bn, bk] = blocks;
  const bool is_integer = type == tw::i8 || type == tw::u8;
  const tw::DataType c_type = is_integer ? tw::i32 : type;
  const tw::DataType sum_type = tw::size_of(c_type) < 4 ? tw::f32 : c_type;

  tw::KernelWriter w{"gemm"};
  auto a = w.declare_tensor_argument("a", {type, {tw::dynamic, tw::dynamic}});
  auto b = w.declare_tensor_argument("b", {type, {tw::dynamic, tw::dynamic}});
  auto c = w.declare_tensor_argument("c", {c_type, {tw::dynamic, tw::dynamic}});
  w.require(a.dim(1) == b.dim(options.transpose_b ? 1 : 0), "a needs a column for each row of b");
  w.require((c.dim(0) == a.dim(0)) & (c.dim(1) == b.dim(options.transpose_b ? 0 : 1)),
            "c needs a's rows and b's columns");

  auto [m, n] = w.cover(c, {bm, bn}, tw::Scope::group);
  auto acc = w.declare_tile("acc", {sum_type, {bm, bn}}, 0);
  w.for_range(0, a.dim(1), bk, [&](const tw::Value& k) {
    auto left = w.load(a, {m, k}, {bm, bk});
    auto right =
        options.transpose_b ? transpose(w.load(b, {n, k}, {bn, bk})) : w.load(b, {k, n}, {bk, bn});
    acc += matmul(left, right, options.precision);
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
  w.require((out.dim(0) == x.dim(0)) & (out.dim(1) == weights.dim(0)));
  w.require(bias.dim(0) == weights.dim(0));

  auto [m, n] = w.cover(out, {bm, bn}, tw::Scope::group);  // one work-group per tile
  auto acc = w.declare_tile("acc", {tw::f32, {bm, bn}, tw::Scope::group}, 0.0f);
  w.for_range(0, x.dim(1), bk, [&](const tw::Value& k) {
    acc += matmul(w.load(x, {m, k}, {bm, bk}), transpose(w.load(weights, {n, k}, {bn, bk})));
  });
  w.store(out, gelu(acc + w.load(bias, {n}, {bn})), {m, n});
  return w.emit_kernel();
}

}  // namespace examples
