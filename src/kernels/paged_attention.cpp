#include <cmath>
#include <limits>
#include <numbers>

#include "kernels/recipes.hpp"
#include "tilewright/kernels/decoder.hpp"

namespace tw::kernels {
namespace {

constexpr float no_score = -std::numeric_limits<float>::infinity();

/// A group takes one head of one sequence, and keeps a running softmax over its keys.
Kernel write_paged_attention(DataType type, const TensorInfo& cache, Blocks blocks) {
  const std::int64_t page_size = cache.shape[2];
  const std::int64_t size = cache.shape[3];
  KernelWriter w{"paged_attention"};
  const TensorInfo heads{type, {dynamic, dynamic, size}};
  const TensorInfo pages{cache.type, {dynamic, dynamic, page_size, size}};
  const auto queries = w.declare_tensor_argument("queries", heads);
  const auto keys = w.declare_tensor_argument("keys", pages);
  const auto values = w.declare_tensor_argument("values", pages);
  const auto table = w.declare_tensor_argument("table", any_sizes(i32, 2));
  const auto lengths = w.declare_tensor_argument("lengths", any_sizes(i32, 1));
  const auto out = w.declare_tensor_argument("out", heads);
  require_same_sizes(w, queries, out);
  require_same_sizes(w, keys, values);
  w.require((table.dim(0) == out.dim(0)) & (lengths.dim(0) == out.dim(0)),
            "each sequence needs a row of the table, and a length");
  w.require((keys.dim(1) > 0) & (out.dim(1) % keys.dim(1) == 0),
            "the heads of the cache must divide those of the queries");
  const Coords at = w.cover(out, Shape{1, 1, size}, Scope::group);

  const std::int64_t step = largest_divisor(page_size, blocks.n);
  const Value length = min(cast(w.load(lengths, {at[0]}), index), table.dim(1) * page_size);
  const Value head = at[1] / (out.dim(1) / keys.dim(1));
  const auto scale = static_cast<float>(std::numbers::log2e / std::sqrt(size));
  const Value query = cast(w.load(queries, at, {1, size}), f32) * scale;
  auto greatest = w.declare_tile("greatest", {f32, {1, 1}}, std::numeric_limits<float>::lowest());
  auto weights = w.declare_tile("weights", {f32, {step, 1}}, 0);
  auto acc = w.declare_tile("acc", {f32, {1, size}}, 0);
  // What lies past the length may be anything, so the last step leaves it out by choice.
  const auto absorb = [&](const Value& first,
                          const std::function<Value(const Value&, float)>& seen) {
    const Coords place{w.load(table, {at[0], first / page_size}), head, first % page_size, 0};
    const auto rows_of = [&](const TensorOperand& pool) {
      return cast(w.load(pool, place, {step, size}), f32);
    };
    const Value scores = seen(reduce_sum(rows_of(keys) * query, 1), no_score);
    const Value raised = max(greatest, reduce_max(scores, 0));
    const Value decay = exp2(greatest - raised);
    const Value own = exp2(scores - raised);
    weights = weights * decay + own;
    acc = acc * decay + reduce_sum(seen(rows_of(values), 0) * own, 0);
    greatest = raised;
  };
  const Value whole = max(length, 0) / step * step;
  w.for_range(0, whole, step, [&](const Value& first) {
    absorb(first, [](const Value& tile, float /*unseen*/) { return tile; });
  });
  w.if_then(whole < length, [&] {
    absorb(whole, [&](const Value& tile, float unseen) {
      return select(whole + w.iota({step, 1}, 0) < length, tile, unseen);
    });
  });
  const Value total = reduce_sum(weights, 0);
  w.store(out, select(total == 0, 0.0F, acc / total), at);
  return w.emit_kernel();
}

}  // namespace

Recipe paged_attention(const Target& target, DataType queries, const TensorInfo& cache,
                       SourceLocation location) {
  for (const DataType type : {queries, cache.type}) check_floats("paged_attention", type, location);
  check_rank("paged_attention", cache, 4, 4, location);
  check(cache.shape[2] > 0 && cache.shape[3] > 0, location,
        "paged_attention needs the page size and the head size, not {} and {}", cache.shape[2],
        cache.shape[3]);
  return make_recipe("paged_attention", {1, is_cpu(target) ? 32 : 64},
                     [=](Blocks blocks) { return write_paged_attention(queries, cache, blocks); },
                     location, {&Blocks::m, &Blocks::k});
}

}  // namespace tw::kernels
