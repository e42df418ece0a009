#include "kernels/attention_scores.hpp"

#include <array>
#include <cmath>
#include <utility>

#include "kernels/extremes.hpp"

namespace tw::kernels {
namespace {

/// One word holds a bit for each of so many blocks.
constexpr int blocks_per_word = 32;

TensorOperand declare_mask(KernelWriter& w, TensorInfo info, const TensorOperand& queries,
                           const TensorOperand& keys) {
  for (std::int64_t& extent : info.shape) extent = extent == 1 ? 1 : dynamic;
  TensorOperand mask = w.declare_tensor_argument("mask", info);
  const std::array sizes{queries.dim(0), queries.dim(1), queries.dim(2), keys.dim(2)};
  for (int axis = -mask.rank(); axis < 0; ++axis) {
    if (info.shape.end()[axis] == dynamic)
      w.require((mask.dim(axis) == sizes.end()[axis]) | ((mask.dim(axis) == 1) & (axis < -1)),
                "the mask must match the scores");
  }
  return mask;
}

Value load_mask(const TensorOperand& mask, const ScoreBlock& at) {
  const std::array all{at.batch, at.head, at.query, at.key};
  Coords coordinates;
  for (int axis = -mask.rank(); axis < 0; ++axis) {
    const Value own = axis < -1 ? all.end()[axis] * cast(mask.dim(axis) != 1, index) : all.back();
    coordinates.push_back(mask.shape().end()[axis] == 1 ? Operand{0} : Operand{own});
  }
  return at.w.load(mask, coordinates);
}

/// Returns what a caller's function gave, if it can stand for a block of `type`.
Value checked_result(const char* function, const Value& result, DataType type, const Shape& block) {
  check(result.type() == type, SourceLocation::current(), "attention's {} must give {}, not {}",
        function, name_of(type), name_of(result.type()));
  return broadcast(result, block);
}

Value or_of_all(const Value& bits) {
  const Combiner either = [](const Value& a, const Value& b) { return a | b; };
  return reduce(reduce(bits, 1, either), 0, either).element({0, 0});
}

}  // namespace

bool has_plain_scores(const AttentionOptions& options) {
  // Only a positive factor keeps the top score on top, and an extreme one could overflow.
  const float scale = options.scale.value_or(1);
  return scale >= 1e-6F && scale <= 1e6F && !options.soft_cap && !options.score_function &&
         (!options.mask || options.mask->type == boolean);
}

double scale_of(const AttentionOptions& options, int head_size) {
  return options.scale ? *options.scale : 1 / std::sqrt(head_size);
}

TensorOperand declare_log_sum_exp(KernelWriter& w, const TensorOperand& queries) {
  TensorOperand result = w.declare_tensor_argument("log_sum_exp", any_sizes(f32, 3));
  require_same_sizes(w, result, queries);
  return result;
}

AttentionExtras::AttentionExtras(KernelWriter& w, const AttentionOptions& options,
                                 const TensorOperand& queries, const TensorOperand& keys,
                                 bool has_log_sum_exp) {
  if (options.mask) mask = declare_mask(w, *options.mask, queries, keys);
  if (options.lengths) {
    lengths = w.declare_tensor_argument("lengths", any_sizes(i32, 1));
    w.require(lengths->dim(0) == queries.dim(0), "each sequence needs a length");
  }
  if (has_log_sum_exp) log_sum_exp = declare_log_sum_exp(w, queries);
  for (const TensorInfo& info : options.tensors)
    tensors.push_back(w.declare_tensor_argument(fmt::format("tensor{}", tensors.size()), info));
}

Scores::Scores(KernelWriter& w, const AttentionOptions& options, const AttentionExtras& extras,
               QueryBlock rows, const Value& all_queries, const Value& capacity, int step)
    : w_{w},
      options_{options},
      extras_{extras},
      rows_{std::move(rows)},
      step_{step},
      length_{extras.lengths
                  ? min(max(cast(w.load(*extras.lengths, {rows_.batch}), index), 0), capacity)
                  : capacity},
      offset_{length_ - all_queries} {}

Value Scores::first_key() const {
  return left_ ? max(first_position() - *left_, 0) / step_ * step_ : w_.constant(index, 0);
}

Value Scores::end_key() const {
  return right_ ? min(last_position() + (std::int64_t{*right_} + 1), length_) : length_;
}

void Scores::for_each_block(const Value& first, const Value& end,
                            const std::function<void(const Value&)>& body) const {
  if (!has_mask()) {
    w_.for_range(first, end, step_, body);
    return;
  }
  // The masks are read ahead of the products. A pipeline can then foresee which blocks it skips.
  w_.for_range(first, end, blocks_per_word * step_, [&](const Value& start) {
    const Value stop = min(start + blocks_per_word * step_, end);
    const auto bit = [&](const Value& n) {
      return w_.constant(u32, 1) << cast((n - start) / step_, u32);
    };
    auto bits = w_.declare_tile("bits", {u32, {rows_.query.shape()[0], step_}}, 0);
    w_.for_range(start, stop, step_,
                 [&](const Value& n) { bits = bits | select(allowed(block_at(n)), bit(n), 0); });
    const Value occupied = or_of_all(bits.value());
    w_.for_range(start, stop, step_,
                 [&](const Value& n) { w_.if_then((occupied & bit(n)) != 0, [&] { body(n); }); });
  });
}

void Scores::finish(Tile& products, const Value& n, double scale) const {
  const ScoreBlock at = block_at(n);
  if (!has_plain_scores(options_)) products = products * scale;
  if (const auto cap = options_.soft_cap) products = tanh(products * (1.0 / *cap)) * *cap;
  if (options_.score_function) {
    products = checked_result("score function", options_.score_function(products.value(), at), f32,
                              products.shape());
  }
  if (extras_.mask && extras_.mask->type() != boolean)
    products += cast(load_mask(*extras_.mask, at), f32);
  if (has_mask()) products = select(allowed(at), products, -infinity);
  // Only the few blocks at the end of the keys or of the window pay for these comparisons.
  w_.if_then(is_hidden(n, n + (step_ - 1), first_position(), last_position()), [&] {
    products = select(is_hidden(at.key, at.key, at.position, at.position), -infinity, products);
  });
}

ScoreBlock Scores::block_at(const Value& n) const {
  return {.w = w_,
          .batch = rows_.batch,
          .head = rows_.head,
          .query = rows_.query,
          .position = rows_.query + offset_,
          .key = n + w_.iota({1, step_}, 1),
          .tensors = extras_.tensors};
}

Value Scores::allowed(const ScoreBlock& at) const {
  const auto by_function = [&] {
    return checked_result("mask function", options_.mask_function(at), boolean,
                          {at.query.shape()[0], step_});
  };
  if (!extras_.mask) return by_function();
  const Value mask = load_mask(*extras_.mask, at);
  const Value by_tensor = mask.type() == boolean ? mask : mask != -infinity;
  return options_.mask_function ? by_tensor & by_function() : by_tensor;
}

Value Scores::is_hidden(const Value& first_key, const Value& last_key, const Value& first_position,
                        const Value& last_position) const {
  const Value no = w_.constant(boolean, false);
  // No position lies beyond the last key, so a causal mask hides what follows that too.
  return (right_ == 0 ? no : last_key >= length_) |
         (right_ ? last_key > first_position + *right_ : no) |
         (left_ ? first_key < last_position - *left_ : no);
}

}  // namespace tw::kernels
