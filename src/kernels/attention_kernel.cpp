#include "kernels/attention_kernel.hpp"

#include <limits>
#include <numbers>

#include "kernels/attention_scores.hpp"
#include "kernels/sums.hpp"

namespace tw::kernels {
namespace {

/// With one row on the left, each element on the right is used once, and nothing need be staged.
Value multiply_rows(const Value& lhs, const Value& rhs) {
  if (lhs.shape()[0] > 1) return matmul(lhs, rhs);
  return reduce_sum(transpose(cast(lhs, f32)) * cast(rhs, f32), 0);
}

/// The score below `peak` from which weights reach 2 to the 15th. They then use all of f16's range,
/// or those of many faint keys would round to nothing. Near a huge score, floats are too far apart.
Value with_headroom(const Value& peak, float factor) {
  return select(abs(peak) < 1e6F / factor, peak - 15 / factor, peak);
}

/// A key's weight is 2 to the power of this factor times its score's distance from the top one.
float exponent_factor(const AttentionForm& form, const AttentionOptions& options) {
  return static_cast<float>(std::numbers::log2e *
                            (has_plain_scores(options) ? scale_of(options, form.head_size) : 1));
}

/// The total is at least 1, unless no key has any weight.
Value normalised(const Value& acc, const Value& total) { return acc * (1.0f / max(total, 0.5f)); }

Value log_sum_exp_of(const Value& top, const Value& total, float factor) {
  return top * (factor * std::numbers::ln2) + log(total);
}

/// Over some keys, for each query: the sum of their weights, and that of their weighted values.
struct Attended {
  Tile total;
  Tile acc;
};

struct Inputs {
  Inputs(KernelWriter& w, const AttentionForm& form)
      : queries{w.declare_tensor_argument("queries", heads_of(form.type, form.head_size))},
        keys{w.declare_tensor_argument("keys", heads_of(form.type, form.head_size))},
        values{w.declare_tensor_argument("values", heads_of(form.type, form.value_size))} {
    for (const auto& input : {keys, values}) w.require(input.dim(0) == queries.dim(0));
    w.require(keys.dim(1) == values.dim(1));
    w.require(queries.dim(1) % (keys.dim(1) * form.packable_heads) == 0,
              form.packable_heads == 1
                  ? "each head of keys needs the same number of heads of queries"
                  : fmt::format("this kernel takes {} heads of queries for each head of keys",
                                form.packable_heads));
    w.require(keys.dim(2) == values.dim(2), "each key needs a value");
  }

  static TensorInfo heads_of(DataType type, int size) {
    return {type, {dynamic, dynamic, dynamic, size}};
  }

  TensorOperand queries;
  TensorOperand keys;
  TensorOperand values;
};

TensorOperand declare_out(KernelWriter& w, const AttentionForm& form, const Inputs& inputs) {
  TensorOperand out =
      w.declare_tensor_argument("out", Inputs::heads_of(form.type, form.value_size));
  for (const int axis : {0, 1}) w.require(inputs.queries.dim(axis) == out.dim(axis));
  w.require(inputs.queries.dim(2) == out.dim(2), "out needs a row for each query");
  for (const auto& input : {inputs.queries, inputs.keys, inputs.values})
    w.require_apart(out, input);
  return out;
}

/// One group's work: `m` queries meet `n` keys at a time, and the softmax is brought up to date
/// after each block.
class GroupAttention {
 public:
  /// It covers `result`, whose last four axes are those of out.
  GroupAttention(KernelWriter& w, const AttentionForm& form, const AttentionOptions& options,
                 const Inputs& inputs, const AttentionExtras& extras, const TensorOperand& result,
                 Blocks blocks)
      : w_{w},
        form_{form},
        options_{options},
        inputs_{inputs},
        bm_{blocks.m},
        bn_{blocks.n},
        origin_{cover(result)},
        rows_{find_rows()},
        scores_{w, options, extras, rows_, inputs.queries.dim(2), inputs.keys.dim(2), bn_} {}

  [[nodiscard]] const Scores& scores() const { return scores_; }
  [[nodiscard]] const Coords& origin() const { return origin_; }
  [[nodiscard]] Value top() const { return top_.value(); }

  /// `is_short` says at the launch that one run of keys is accurate enough.
  void attend(const Value& first, const Value& end, const Value& is_short,
              const std::function<void(const Attended&)>& finish) {
    const auto in_runs = [&] {
      Attended sums = no_keys();
      const Steps steps{end - first, bn_, products_per_run(bn_)};
      for_each_run(w_, steps, [&](const Value& from, const Value& to) {
        const Value earlier_top = top_.value();
        const Attended run = attend_once(first + from, first + to);
        const Value alpha = exp2((earlier_top - top_) * factor_);
        sums.total = sums.total * alpha + run.total;
        sums.acc = sums.acc * alpha + run.acc;
      });
      finish(sums);
    };
    w_.specialise(is_short, [&] { finish(attend_once(first, end)); }, in_runs);
  }

  /// Stores a row for each query, from `column`.
  void store(const TensorOperand& tensor, const Value& rows, const Operand& column) const {
    Coords at = origin_;
    at.back() = column;
    if (heads_ > 1) {
      at.end()[-3] = rows_.head;
      at.end()[-2] = rows_.query;
    }
    w_.store(tensor, rows, at, own_rows());
  }

  /// Stores one element for each query.
  void store_each(const TensorOperand& tensor, const Value& column) const {
    w_.store(tensor, column,
             {broadcast(rows_.batch, {bm_, 1}), broadcast(rows_.head, {bm_, 1}), rows_.query},
             own_rows());
  }

 private:
  [[nodiscard]] Coords cover(const TensorOperand& result) const {
    Shape tile = innermost_tile(result.rank(), {bm_ / heads_, form_.padded(form_.value_size)});
    tile.end()[-3] = heads_;
    return w_.cover(result, tile, Scope::group);
  }

  [[nodiscard]] QueryBlock find_rows() const {
    const Value head = cast(origin_.end()[-3], index);
    const Value first = cast(origin_.end()[-2], index);
    const Value row = w_.iota({bm_, 1}, 0);
    return {cast(origin_.end()[-4], index), heads_ > 1 ? head + row % heads_ : head,
            heads_ > 1 ? first + row / heads_ : first + row, first, bm_ / heads_};
  }

  /// Rows that are left over after the packed heads belong to the next group.
  [[nodiscard]] Sampler own_rows() const {
    if (bm_ % heads_ == 0) return {};
    return Sampler{}.mask(w_.iota({bm_, 1}, 0) < bm_ - bm_ % heads_);
  }

  [[nodiscard]] Attended no_keys() const {
    return {w_.declare_tile("total", {f32, {bm_, 1}}, 0.0f),
            w_.declare_tile("acc", {f32, {bm_, form_.padded(form_.value_size)}}, 0.0f)};
  }

  [[nodiscard]] Value load_values(const Value& n) const {
    // A weight of 0 would not hide a NaN in the unused part of a cache.
    const Sampler own =
        options_.lengths ? Sampler{}.mask(n + w_.iota({bn_, 1}, 0) < scores_.length()) : Sampler{};
    return w_.load(inputs_.values, {rows_.batch, key_head_, n, 0},
                   {bn_, form_.padded(form_.value_size)}, own);
  }

  Attended attend_once(const Value& first, const Value& end) {
    Attended sums = no_keys();
    scores_.for_each_block(first, end, [&](const Value& n) {
      auto s = w_.declare_tile("s", {f32, {bm_, bn_}});
      s = multiply_rows(q_, transpose(w_.load(inputs_.keys, {rows_.batch, key_head_, n, 0},
                                              {bn_, form_.padded(form_.head_size)})));
      scores_.finish(s, n, scale_of(options_, form_.head_size));
      const Value peak = reduce_max(s, 1);
      auto new_top = max(top_, form_.type == f16 ? with_headroom(peak, factor_) : peak);
      // Scaled apart, the two could fuse, and the top score would keep its own rounding error.
      auto p = exp2((s - new_top) * factor_);
      auto alpha = exp2((top_ - new_top) * factor_);  // What the sums so far shrink by.
      top_ = new_top;
      sums.total = sums.total * alpha + reduce_sum(p, 1);
      sums.acc = sums.acc * alpha + multiply_rows(cast(p, form_.type), load_values(n));
    });
    return sums;
  }

  KernelWriter& w_;
  const AttentionForm& form_;
  const AttentionOptions& options_;
  const Inputs& inputs_;
  int bm_;
  int bn_;
  int heads_ = form_.packed_heads(bm_);
  float factor_ = exponent_factor(form_, options_);
  Coords origin_;
  QueryBlock rows_;
  Scores scores_;
  Value key_head_ = origin_.end()[-3] / (inputs_.queries.dim(1) / inputs_.keys.dim(1));
  Value q_ = w_.load(inputs_.queries,
                     {rows_.batch, rows_.head, heads_ > 1 ? rows_.query : rows_.first_query, 0},
                     {bm_, form_.padded(form_.head_size)});
  // From minus infinity, a score of minus infinity would be NaN below the top.
  Tile top_ = w_.declare_tile("top", {f32, {bm_, 1}}, std::numeric_limits<float>::lowest());
};

/// The two tensors between the stages.
struct Parts {
  Parts(KernelWriter& w, const AttentionForm& form)
      : acc{w.declare_tensor_argument(
            "parts", {f32, {dynamic, dynamic, dynamic, dynamic, form.value_size}})},
        weights{
            w.declare_tensor_argument("weights", {f32, {dynamic, dynamic, dynamic, dynamic, 2}})} {}

  TensorOperand acc;
  TensorOperand weights;
};

}  // namespace

Kernel write_attention(const AttentionForm& form, const AttentionOptions& options, Blocks blocks) {
  KernelWriter w{"attention"};
  const Inputs inputs{w, form};
  const TensorOperand out = declare_out(w, form, inputs);
  const AttentionExtras extras{w, options, inputs.queries, inputs.keys, options.log_sum_exp};

  GroupAttention group{w, form, options, inputs, extras, out, blocks};
  const auto store = [&](const Attended& sums) {
    group.store(out, normalised(sums.acc.value(), sums.total.value()), group.origin().back());
    if (!extras.log_sum_exp) return;
    group.store_each(*extras.log_sum_exp, log_sum_exp_of(group.top(), sums.total.value(),
                                                         exponent_factor(form, options)));
  };
  group.attend(group.scores().first_key(), group.scores().end_key(),
               inputs.keys.dim(2) <= longest_sum, store);
  return w.emit_kernel();
}

Kernel write_attention_parts(const AttentionForm& form, const AttentionOptions& options,
                             Blocks blocks) {
  KernelWriter w{"attention_parts"};
  const Inputs inputs{w, form};
  const Parts parts{w, form};
  const AttentionExtras extras{w, options, inputs.queries, inputs.keys, false};

  GroupAttention group{w, form, options, inputs, extras, parts.acc, blocks};
  // Each sequence shares out the keys that it sees, so a short one keeps all parts busy too.
  const Value count = parts.acc.dim(0);
  const Value start = group.scores().first_key();
  const Value end = max(group.scores().end_key(), start);
  const Value steps = (end - start + (blocks.n - 1)) / blocks.n;
  const Value share = (steps + count - 1) / count * blocks.n;
  const Value first = start + group.origin().front() * share;
  const auto store = [&](const Attended& sums) {
    group.store(parts.acc, sums.acc.value(), 0);
    group.store(parts.weights, group.top(), 0);
    group.store(parts.weights, sums.total.value(), 1);
  };
  group.attend(first, min(first + share, end), inputs.keys.dim(2) / count <= longest_sum, store);
  return w.emit_kernel();
}

Kernel write_attention_join(const AttentionForm& form, const AttentionOptions& options) {
  constexpr int width = 4;
  constexpr int parts_at_once = 8;  // Their loads wait for memory together.
  KernelWriter w{"attention_join"};
  const Inputs inputs{w, form};  // What is refused must not depend on whether the keys are split.
  const Parts parts{w, form};
  const TensorOperand out = declare_out(w, form, inputs);
  const auto log_sum_exp =
      options.log_sum_exp ? std::optional{declare_log_sum_exp(w, out)} : std::nullopt;

  const Coords at = w.cover(out, Shape{1, 1, 1, width});
  const auto load = [&](const TensorOperand& tensor, const Value& first, const Operand& column,
                        int columns, const Operand& past_the_end) {
    return w.load(tensor, {first, at[0], at[1], at[2], column}, {parts_at_once, columns},
                  Sampler{}.along({0, 4}).fill(past_the_end));
  };
  const auto for_parts = [&](const std::function<void(const Value&)>& body) {
    w.for_range(0, parts.acc.dim(0), parts_at_once, body);
  };
  const float factor = exponent_factor(form, options);
  auto top = w.declare_tile("top", {f32}, std::numeric_limits<float>::lowest());
  for_parts([&](const Value& first) {
    top = max(top, reduce_max(load(parts.weights, first, 0, 1, top), 0).element({0, 0}));
  });
  auto total = w.declare_tile("total", {f32}, 0);
  auto acc = w.declare_tile("acc", {f32, {1, width}}, 0);
  for_parts([&](const Value& first) {
    const Value alpha = exp2((load(parts.weights, first, 0, 1, top) - top) * factor);
    total += reduce_sum(alpha * load(parts.weights, first, 1, 1, 0), 0).element({0, 0});
    acc += reduce_sum(alpha * load(parts.acc, first, at[3], width, 0), 0);
  });
  w.store(out, normalised(acc.value(), total.value()), at);
  if (log_sum_exp) {
    w.if_then(at[3] == 0, [&] {
      w.store(*log_sum_exp, log_sum_exp_of(top.value(), total.value(), factor),
              {at[0], at[1], at[2]});
    });
  }
  return w.emit_kernel();
}

}  // namespace tw::kernels
