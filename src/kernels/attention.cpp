#include "tilewright/kernels/attention.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "kernels/extremes.hpp"
#include "kernels/products.hpp"
#include "kernels/sums.hpp"
#include "tilewright/generate.hpp"

namespace tw::kernels {
namespace {

/// With one row on the left, each element on the right is used once, and nothing need be staged.
Value multiply_rows(const Value& lhs, const Value& rhs) {
  if (lhs.shape()[0] > 1) return matmul(lhs, rhs);
  return reduce_sum(transpose(cast(lhs, f32)) * cast(rhs, f32), 0);
}

/// The score below `peak` from which weights reach 2 to the 15th. They then use all of f16's range,
/// or those of many faint keys would round to nothing. Near a huge score, floats are too far apart.
Value with_headroom(const Value& peak, float scale) {
  return select(abs(peak) < 1e6F, peak - 15 / scale, peak);
}

/// Over some keys, for each query: the sum of their weights, and that of their weighted values.
struct Attended {
  Tile total;
  Tile acc;
};

/// `m` queries meet `n` keys at a time, and the softmax is brought up to date after each block.
Kernel write_attention(DataType type, bool causal, Blocks blocks) {
  const int bm = blocks.m;
  const int bn = blocks.n;
  const int size = blocks.k;
  const auto scale = static_cast<float>(std::numbers::log2e / std::sqrt(size));

  KernelWriter w{"attention"};
  const TensorInfo info{type, {dynamic, dynamic, dynamic, size}};
  auto queries = w.declare_tensor_argument("queries", info);
  auto keys = w.declare_tensor_argument("keys", info);
  auto values = w.declare_tensor_argument("values", info);
  auto out = w.declare_tensor_argument("out", info);
  for (const auto& input : {queries, keys, values}) {
    for (const int axis : {0, 1}) w.require(input.dim(axis) == out.dim(axis));
    w.require_apart(out, input);
  }
  w.require(queries.dim(2) == out.dim(2), "out needs a row for each query");
  w.require(keys.dim(2) == values.dim(2), "each key needs a value");
  if (causal) w.require(queries.dim(2) == keys.dim(2), "a causal mask needs a key for each query");
  const Value length = keys.dim(2);

  const auto origin = w.cover(out, {1, 1, bm, size}, Scope::group);
  const Value& batch = origin[0];
  const Value& head = origin[1];
  const Value& m = origin[2];
  auto q = w.load(queries, {batch, head, m, 0}, {bm, size});
  // From minus infinity, a score of minus infinity would be NaN below the top.
  auto top = w.declare_tile("top", {f32, {bm, 1}}, std::numeric_limits<float>::lowest());
  const auto no_keys = [&] {
    return Attended{w.declare_tile("total", {f32, {bm, 1}}, 0.0f),
                    w.declare_tile("acc", {f32, {bm, size}}, 0.0f)};
  };
  const auto attend = [&](const Operand& first, const Value& end) {
    Attended sums = no_keys();
    w.for_range(first, end, bn, [&](const Value& n) {
      auto s = w.declare_tile("s", {f32, {bm, bn}});
      s = multiply_rows(q, transpose(w.load(keys, {batch, head, n, 0}, {bn, size})));
      w.if_then(n + bn > (causal ? m + 1 : length), [&] {
        auto key = n + w.iota({bm, bn}, 1);
        s = select(causal ? key <= m + w.iota({bm, bn}, 0) : key < length, s, -infinity);
      });
      const Value peak = reduce_max(s, 1);
      auto new_top = max(top, type == f16 ? with_headroom(peak, scale) : peak);
      // Scaled apart, the two could fuse, and the top score would keep its own rounding error.
      auto p = exp2((s - new_top) * scale);
      auto alpha = exp2((top - new_top) * scale);  // What the sums so far shrink by.
      top = new_top;
      sums.total = sums.total * alpha + reduce_sum(p, 1);
      sums.acc = sums.acc * alpha +
                 multiply_rows(cast(p, type), w.load(values, {batch, head, n, 0}, {bn, size}));
    });
    return sums;
  };
  const auto store = [&](const Attended& sums) {
    // The total is at least 1, unless no key has any weight.
    w.store(out, sums.acc * (1.0f / max(sums.total, 0.5f)), {batch, head, m, origin[3]});
  };
  const Value seen = causal ? min(m + bm, length) : length;
  const auto in_runs = [&] {
    Attended sums = no_keys();
    for_each_run(w, {seen, bn, products_per_run(bn)}, [&](const Value& first, const Value& end) {
      const Value earlier_top = top.value();
      const Attended run = attend(first, end);
      const Value alpha = exp2((earlier_top - top) * scale);
      sums.total = sums.total * alpha + run.total;
      sums.acc = sums.acc * alpha + run.acc;
    });
    store(sums);
  };
  w.specialise(length <= longest_sum, [&] { store(attend(0, seen)); }, in_runs);
  return w.emit_kernel();
}

Blocks attention_blocks(const Target& target, DataType type, int head_size) {
  if (is_cpu(target)) return {128, 64, head_size};
  const bool has_room = target.local_memory_bytes >= std::int64_t{96} * 1024;
  // Blocks are staged with all of their head, so a long one leaves room for fewer rows.
  const int shrink = block_for(head_size, 128, 512) / 128;
  if (uses_tensor_cores(target, type)) {
    if (!has_room)
      return {64 / shrink, head_size <= 64 ? 64 : std::max(32 / shrink, 16), head_size};
    return {128 / shrink, (target.has_wgmma ? 128 : 64) / shrink, head_size};
  }
  if (has_room) return {64 / shrink, 64 / shrink, head_size};
  const std::int64_t bytes_per_column = target.local_memory_bytes / std::max(head_size, 32);
  if (bytes_per_column >= 256) return {16, 16, head_size};
  return {bytes_per_column >= 96 ? 4 : 1, 4, head_size};
}

/// How a head is staged is the compiler's choice, so only it can tell what room that takes. A
/// launch of which nothing is known takes the most.
bool has_room_for(const Kernel& kernel, Target target) try {
  target.gles.index_fits = true;
  (void)lower(kernel, target);
  return true;
} catch (const Error& error) {
  if (error.kind() != Error::Kind::user) throw;
  return false;
}

/// Halves `wanted` until its kernel fits. If none does, compiling it will say why.
Blocks shrink_to_fit(const Target& target, Blocks wanted,
                     const std::function<Kernel(Blocks)>& write) {
  constexpr int longest_head_that_always_fits = 32;
  if (wanted.k <= longest_head_that_always_fits) return wanted;
  for (Blocks blocks = wanted; blocks.n > 0;) {
    if (has_room_for(write(blocks), target)) return blocks;
    const bool has_keys_to_spare = blocks.m == 1 || blocks.n >= std::max(blocks.m, 8);
    (has_keys_to_spare ? blocks.n : blocks.m) /= 2;
  }
  return wanted;
}

}  // namespace

Recipe attention(const Target& target, DataType type, int head_size,
                 const AttentionOptions& options, SourceLocation location) {
  check(accumulator_of(type) == f32, location, "attention takes f16, bf16 or f32, not {}",
        name_of(type));
  check(head_size > 0, location, "attention needs a positive head size, not {}", head_size);
  const auto write = [=](Blocks blocks) {
    return write_for(location, [&] {
      return write_attention(type, options.causal, {blocks.m, blocks.n, head_size});
    });
  };
  const Blocks blocks = shrink_to_fit(target, attention_blocks(target, type, head_size), write);
  return make_recipe(fmt::format("attention_head{}{}", head_size, options.causal ? "_causal" : ""),
                     blocks, write, location, {&Blocks::k});
}

}  // namespace tw::kernels
