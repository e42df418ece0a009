#pragma once

#include <cmath>
#include <limits>
#include <numbers>
#include <tilewright/tilewright.hpp>

#include "kernels/blocks.hpp"

namespace examples {

/// out = softmax(queries x transpose(keys) / sqrt(head size)) x values, for tensors of shape
/// [batch, heads, sequence, head size]. `blocks.k` is the head size. If `causal`, no query sees a
/// later key. The softmax is brought up to date block by block, so no score reaches memory.
inline tw::Kernel attention(tw::DataType type, Blocks blocks, bool causal) {
  const auto [bm, bn, size] = blocks;
  constexpr float infinity = std::numeric_limits<float>::infinity();
  const auto scale = static_cast<float>(std::numbers::log2e / std::sqrt(size));

  tw::KernelWriter w{"attention"};
  const tw::TensorInfo info{type, {tw::dynamic, tw::dynamic, tw::dynamic, size}};
  auto queries = w.declare_tensor_argument("queries", info);
  auto keys = w.declare_tensor_argument("keys", info);
  auto values = w.declare_tensor_argument("values", info);
  auto out = w.declare_tensor_argument("out", info);
  for (const auto& input : {queries, keys, values}) {
    for (const int axis : {0, 1, 2}) w.require(input.dim(axis) == out.dim(axis), "shapes differ");
  }
  const tw::Value length = keys.dim(2);

  auto [batch, head, m, column] = w.cover(out, {1, 1, bm, size}, tw::Scope::group);
  auto q = w.load(queries, {batch, head, m, 0}, {bm, size});
  auto top = w.declare_tile("top", {tw::f32, {bm, 1}}, -infinity);
  auto total = w.declare_tile("total", {tw::f32, {bm, 1}}, 0.0f);
  auto acc = w.declare_tile("acc", {tw::f32, {bm, size}}, 0.0f);
  w.for_range(0, causal ? min(m + bm, length) : length, bn, [&](const tw::Value& n) {
    auto s = w.declare_tile("s", {tw::f32, {bm, bn}});
    s = matmul(q, transpose(w.load(keys, {batch, head, n, 0}, {bn, size})));
    w.if_then(n + bn > (causal ? m + 1 : length), [&] {
      auto key = n + w.iota({bm, bn}, 1);
      s = select(causal ? key <= m + w.iota({bm, bn}, 0) : key < length, s, -infinity);
    });
    auto new_top = max(top, reduce_max(s, 1));
    auto p = exp2(s * scale - new_top * scale);
    auto alpha = exp2((top - new_top) * scale);  // What the sums so far shrink by.
    top = new_top;
    total = total * alpha + reduce_sum(p, 1);
    acc = acc * alpha + matmul(cast(p, type), w.load(values, {batch, head, n, 0}, {bn, size}));
  });
  w.store(out, acc * (1.0f / total), {batch, head, m, column});
  return w.emit_kernel();
}

}  // namespace examples
