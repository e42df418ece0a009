// Nothing is sorted: a bisection finds the least logit that is kept, and one more pass draws from
// those.
#include <limits>

#include "kernels/recipes.hpp"
#include "tilewright/kernels/decoder.hpp"

namespace tw::kernels {
namespace {

constexpr float no_logit = -std::numeric_limits<float>::infinity();
constexpr int least_key = std::numeric_limits<int>::min();
constexpr int greatest_key = std::numeric_limits<int>::max();

/// Turns the bits of a float into an integer in the same order, and back.
Value ordered(const Value& bits) { return bits ^ (bits >> 31 & greatest_key); }
Value key_of(const Value& logits) { return ordered(bit_cast(logits, i32)); }

/// A group's row of logits.
class LogitRow {
 public:
  /// What each logit of a step counts for.
  using Measure = std::function<Value(const Value& logits)>;

  LogitRow(KernelWriter& w, TensorOperand logits, const Value& row, std::int64_t step)
      : w_{w}, logits_{std::move(logits)}, row_{row}, step_{step} {}

  void for_each_step(
      const std::function<void(const Value& first, const Value& logits)>& body) const {
    w_.for_range(0, logits_.dim(1), step_, [&](const Value& first) {
      const Value raw =
          cast(w_.load(logits_, {row_, first}, {step_}, Sampler{}.fill(no_logit)), f32);
      // The two zeros are equal, and so need one key.
      body(first, select(isnan(raw), no_logit, select(raw == 0, 0.0F, raw)));
    });
  }

  /// Combines what `term` gives for all the logits.
  [[nodiscard]] Value fold(Scalar start, const Combiner& combine, const Measure& term) const {
    auto running = w_.declare_tile("running", {start.type(), {step_}}, start);
    for_each_step([&](const Value& /*first*/, const Value& logits) {
      running = combine(running.value(), term(logits));
    });
    return reshape(tw::reduce(running, 0, combine), {});
  }

  [[nodiscard]] Value total(const Measure& measure, const Operand& least) const {
    return fold(0.0F, std::plus{}, [&](const Value& logits) {
      return select(key_of(logits) >= least, measure(logits), 0.0F);
    });
  }

  /// Raises `low` to the greatest key at and above which the logits measure at least `wanted`. Each
  /// step moves a bound to a key that occurs, so most rows need far fewer than 32.
  void raise(Tile& low, const Value& top, const Measure& measure, const Value& wanted) const {
    auto high = w_.declare_tile("high", {i32}, top);
    w_.while_loop([&] { return low < high; },
                  [&] {
                    const Value middle = (low | high) - ((low ^ high) >> 1);
                    auto mass = w_.declare_tile("mass", {f32, {step_}}, 0);
                    auto above = w_.declare_tile("above", {i32, {step_}}, high);
                    auto below = w_.declare_tile("below", {i32, {step_}}, low);
                    for_each_step([&](const Value& /*first*/, const Value& logits) {
                      const Value keys = key_of(logits);
                      mass += select(keys >= middle, measure(logits), 0.0F);
                      above = min(above, select(keys >= middle, keys, greatest_key));
                      below = max(below, select(keys < middle, keys, least_key));
                    });
                    w_.if_then(reduce_sum(mass, 0) >= wanted, [&] {
                        low = reduce_min(above, 0);
                      }).otherwise([&] { high = reduce_max(below, 0); });
                  });
  }

 private:
  KernelWriter& w_;
  TensorOperand logits_;
  Value row_;
  std::int64_t step_;
};

/// The first token at which the running sum of `weight` passes `target`. Rounding may leave none,
/// and then it is the last that has any weight.
Value draw(KernelWriter& w, const LogitRow& row, const LogitRow::Measure& weight,
           const Value& target) {
  auto token = w.declare_tile("token", {index}, 0);
  auto left = w.declare_tile("left", {f32}, target);
  row.for_each_step([&](const Value& first, const Value& logits) {
    const Value weights = weight(logits);
    const Value sum = reshape(reduce_sum(weights, 0), {});
    w.if_then((left >= 0) & (sum > 0), [&] {
      const Value positions = w.iota(weights.shape(), 0);
      token = first + reduce_max(select(weights > 0, positions, 0), 0);
      w.if_then(sum > left, [&] {
        const Value passes = (scan_sum(weights, 0) > left) & (weights > 0);
        token = reduce_min(select(passes, first + positions, token), 0);
      });
      left -= sum;
    });
  });
  return token.value();
}

Kernel write_sample(DataType type, Blocks blocks) {
  KernelWriter w{"sample"};
  const auto logits = w.declare_tensor_argument("logits", any_sizes(type, 2));
  const auto uniform = w.declare_tensor_argument("uniform", any_sizes(f32, 1));
  const auto tokens = w.declare_tensor_argument("tokens", any_sizes(i32, 1));
  const Value temperature = w.declare_scalar_argument("temperature", f32);
  const Value top_k = w.declare_scalar_argument("top_k", i32);
  const Value top_p = w.declare_scalar_argument("top_p", f32);
  w.require((uniform.dim(0) == logits.dim(0)) & (tokens.dim(0) == logits.dim(0)),
            "each row needs a uniform number and a token");
  w.require((logits.dim(1) > 0) & (logits.dim(1) <= 1 << 24),
            "the vocabulary has 1 to 16,777,216 tokens");
  w.require((temperature >= 0) & (temperature <= std::numeric_limits<float>::max()),
            "the temperature is finite, and not negative");
  w.require((top_k >= 0) & (top_p > 0) & (top_p <= 1),
            "top_k is not negative, and top_p lies in (0, 1]");
  const Value at = w.cover(tokens, {1}, Scope::group)[0];
  const LogitRow row{w, logits, at, blocks.n};

  const Value top =
      row.fold(least_key, [](const Value& a, const Value& b) { return max(a, b); }, key_of);
  const Value largest = bit_cast(ordered(top), f32);
  const Value is_greedy = temperature == 0;
  const auto count = [&](const Value& each) {
    return select(each > no_logit, w.constant(f32, 1), 0.0F);
  };
  const auto probability = [&](const Value& each) {
    return select(each == largest, count(each), exp((each - largest) / temperature));
  };
  auto least =
      w.declare_tile("least", {i32}, select(is_greedy, top, key_of(w.constant(f32, no_logit))));
  w.if_then(top_k > 0, [&] { row.raise(least, top, count, cast(top_k, f32)); });
  w.if_then((!is_greedy) & (top_p < 1),
            [&] { row.raise(least, top, probability, top_p * row.total(probability, least)); });

  const auto draw_by = [&](const LogitRow::Measure& measure, const Operand& target) {
    const auto weight = [&](const Value& each) {
      return select(key_of(each) >= least, measure(each), 0.0F);
    };
    w.store(tokens, cast(draw(w, row, weight, cast(target, f32)), i32), {at});
  };
  w.if_then(is_greedy, [&] { draw_by(count, w.constant(f32, 0)); }).otherwise([&] {
    draw_by(probability, max(w.load(uniform, {at}), 0) * row.total(probability, least));
  });
  return w.emit_kernel();
}

}  // namespace

Recipe sample(const Target& target, const TensorInfo& logits, SourceLocation location) {
  check_floats("sample", logits.type, location);
  check_rank("sample", logits, 2, 2, location);
  const int on_phone = is_mali(target) ? 64 : 512;
  const int on_gpu = is_mali(target) || is_adreno(target) ? on_phone : 2048;
  return make_recipe("sample", {1, block_for(logits.shape[1], 32, is_cpu(target) ? 256 : on_gpu)},
                     [type = logits.type](Blocks blocks) { return write_sample(type, blocks); },
                     location, {&Blocks::m, &Blocks::k});
}

}  // namespace tw::kernels
