#include "fused_kernels.hpp"

#include <limits>
#include <numbers>

namespace bench::fused {
namespace {

using tw::dynamic;
using tw::f32;
using tw::Value;

/// What Triton's `exp` computes. Ours takes four times the instructions to stay within 3 ulp.
Value quick_exp(const Value& x) { return exp2(x * std::numbers::log2e_v<float>); }

/// The logarithm of a sum of exponentials, for rows of logits that arrive in blocks.
class LogSumExp {
 public:
  LogSumExp(tw::KernelWriter& w, int rows)
      : top_{w.declare_tile("top", {f32, {rows, 1}}, std::numeric_limits<float>::lowest())},
        total_{w.declare_tile("total", {f32, {rows, 1}}, 0)} {}

  void add(const Value& logits) {
    auto top = max(top_, reduce_max(logits, 1));
    total_ = total_ * quick_exp(top_ - top) + reduce_sum(quick_exp(logits - top), 1);
    top_ = top;
  }
  [[nodiscard]] Value value() const { return top_ + log(total_); }

 private:
  tw::Tile top_;
  tw::Tile total_;
};

constexpr float no_logit = -std::numeric_limits<float>::infinity();

}  // namespace

tw::Kernel swiglu(tw::DataType type, Blocks blocks) {
  const int bm = blocks.m;
  const int bn = blocks.n;
  const int bk = blocks.k;
  tw::KernelWriter w{"swiglu"};
  auto x = w.declare_tensor_argument("x", {type, {dynamic, dynamic}});
  auto gate = w.declare_tensor_argument("gate", {type, {dynamic, dynamic}});
  auto up = w.declare_tensor_argument("up", {type, {dynamic, dynamic}});
  auto out = w.declare_tensor_argument("out", {type, {dynamic, dynamic}});

  const auto at = w.cover(out, {bm, bn}, tw::Scope::group);
  auto g = w.declare_tile("g", {f32, {bm, bn}}, 0);
  auto u = w.declare_tile("u", {f32, {bm, bn}}, 0);
  w.for_range(0, x.dim(1), bk, [&](const Value& k) {
    auto rows = w.load(x, {at[0], k}, {bm, bk});
    g += matmul(rows, transpose(w.load(gate, {at[1], k}, {bn, bk})));
    u += matmul(rows, transpose(w.load(up, {at[1], k}, {bn, bk})));
  });
  w.store(out, g * sigmoid(g) * u, {at[0], at[1]});
  return w.emit_kernel();
}

tw::Kernel rms_norm_linear(tw::DataType type, Blocks blocks) {
  const int bm = blocks.m;
  const int bn = blocks.n;
  const int bk = blocks.k;
  tw::KernelWriter w{"rms_norm_linear"};
  auto x = w.declare_tensor_argument("x", {type, {dynamic, dynamic}});
  auto gain = w.declare_tensor_argument("gain", {type, {1, dynamic}});
  auto weights = w.declare_tensor_argument("weights", {type, {dynamic, dynamic}});
  auto out = w.declare_tensor_argument("out", {type, {dynamic, dynamic}});

  const auto at = w.cover(out, {bm, bn}, tw::Scope::group);
  auto squares = w.declare_tile("squares", {f32, {bm, 1}}, 0);
  auto acc = w.declare_tile("acc", {f32, {bm, bn}}, 0);
  w.for_range(0, x.dim(1), bk, [&](const Value& k) {
    auto rows = w.load(x, {at[0], k}, {bm, bk});
    squares += reduce_sum(cast(rows, f32) * cast(rows, f32), 1);
    acc += matmul(rows * w.load(gain, {0, k}, {1, bk}),
                  transpose(w.load(weights, {at[1], k}, {bn, bk})));
  });
  w.store(out, acc * rsqrt(squares / cast(x.dim(1), f32) + epsilon), {at[0], at[1]});
  return w.emit_kernel();
}

tw::Kernel linear_layer_norm(tw::DataType type, Blocks blocks) {
  const int bm = blocks.m;
  const int width = blocks.n;
  const int bk = blocks.k;
  tw::KernelWriter w{"linear_layer_norm"};
  auto x = w.declare_tensor_argument("x", {type, {dynamic, dynamic}});
  auto weights = w.declare_tensor_argument("weights", {type, {width, dynamic}});
  auto residual = w.declare_tensor_argument("residual", {type, {dynamic, width}});
  auto gain = w.declare_tensor_argument("gain", {type, {1, width}});
  auto bias = w.declare_tensor_argument("bias", {type, {1, width}});
  auto out = w.declare_tensor_argument("out", {type, {dynamic, width}});

  const Value m = w.cover(out, {bm, width}, tw::Scope::group)[0];
  auto acc = w.declare_tile("acc", {f32, {bm, width}}, 0);
  w.for_range(0, x.dim(1), bk, [&](const Value& k) {
    acc += matmul(w.load(x, {m, k}, {bm, bk}), transpose(w.load(weights, {0, k}, {width, bk})));
  });
  auto sum = acc + cast(w.load(residual, {m, 0}, {bm, width}), f32);
  auto centred = sum - reduce_sum(sum, 1) / width;
  auto normal = centred * rsqrt(reduce_sum(centred * centred, 1) / width + epsilon);
  auto scaled = normal * cast(w.load(gain, {0, 0}, {1, width}), f32);
  w.store(out, scaled + cast(w.load(bias, {0, 0}, {1, width}), f32), {m, 0});
  return w.emit_kernel();
}

tw::Kernel feed_forward(tw::DataType type, Blocks blocks) {
  const int bm = blocks.m;
  const int bn = blocks.n;
  const int width = blocks.k;
  tw::KernelWriter w{"feed_forward"};
  auto x = w.declare_tensor_argument("x", {type, {dynamic, width}});
  auto up = w.declare_tensor_argument("up", {type, {dynamic, width}});
  auto bias = w.declare_tensor_argument("bias", {type, {1, dynamic}});
  auto down = w.declare_tensor_argument("down", {type, {width, dynamic}});
  auto out = w.declare_tensor_argument("out", {type, {dynamic, width}});

  const Value m = w.cover(out, {bm, width}, tw::Scope::group)[0];
  auto rows = w.load(x, {m, 0}, {bm, width});
  auto acc = w.declare_tile("acc", {f32, {bm, width}}, 0);
  w.for_range(0, up.dim(0), bn, [&](const Value& n) {
    auto hidden = matmul(rows, transpose(w.load(up, {n, 0}, {bn, width}))) +
                  cast(w.load(bias, {0, n}, {1, bn}), f32);
    acc += matmul(cast(max(hidden, 0), type), transpose(w.load(down, {0, n}, {width, bn})));
  });
  w.store(out, acc, {m, 0});
  return w.emit_kernel();
}

tw::Kernel cross_entropy(tw::DataType type, Blocks blocks) {
  const int bm = blocks.m;
  const int bn = blocks.n;
  tw::KernelWriter w{"cross_entropy"};
  auto logits = w.declare_tensor_argument("logits", {type, {dynamic, dynamic}});
  auto labels = w.declare_tensor_argument("labels", {tw::i32, {dynamic, 1}});
  auto losses = w.declare_tensor_argument("losses", {f32, {dynamic, 1}});

  const Value m = w.cover(losses, {bm, 1}, tw::Scope::group)[0];
  LogSumExp all{w, bm};
  w.for_range(0, logits.dim(1), bn, [&](const Value& n) {
    all.add(cast(w.load(logits, {m, n}, {bm, bn}, tw::Sampler{}.fill(no_logit)), f32));
  });
  auto chosen = w.load(logits, {m + w.iota({bm, 1}, 0), w.load(labels, {m, 0}, {bm, 1})});
  w.store(losses, all.value() - cast(chosen, f32), {m, 0});
  return w.emit_kernel();
}

tw::Kernel linear_cross_entropy(tw::DataType type, Blocks blocks) {
  const int bm = blocks.m;
  const int bn = blocks.n;
  const int bk = blocks.k;
  tw::KernelWriter w{"linear_cross_entropy"};
  auto x = w.declare_tensor_argument("x", {type, {dynamic, dynamic}});
  auto weights = w.declare_tensor_argument("weights", {type, {dynamic, dynamic}});
  auto labels = w.declare_tensor_argument("labels", {tw::i32, {dynamic, 1}});
  auto losses = w.declare_tensor_argument("losses", {f32, {dynamic, 1}});

  const Value m = w.cover(losses, {bm, 1}, tw::Scope::group)[0];
  auto label = cast(w.load(labels, {m, 0}, {bm, 1}), tw::index);
  auto chosen = w.declare_tile("chosen", {f32, {bm, 1}}, 0);
  LogSumExp all{w, bm};
  w.for_range(0, weights.dim(0), bn, [&](const Value& n) {
    auto logits = w.declare_tile("logits", {f32, {bm, bn}}, 0);
    w.for_range(0, x.dim(1), bk, [&](const Value& k) {
      logits += matmul(w.load(x, {m, k}, {bm, bk}), transpose(w.load(weights, {n, k}, {bn, bk})));
    });
    auto word = n + w.iota({1, bn}, 1);
    chosen += reduce_sum(select(word == label, logits, 0), 1);
    all.add(select(word < weights.dim(0), logits, no_logit));
  });
  w.store(losses, all.value() - chosen, {m, 0});
  return w.emit_kernel();
}

tw::Kernel chunk_scan(tw::DataType type, Blocks blocks) {
  const int chunk = blocks.m;
  const int bn = blocks.n;
  const int size = blocks.k;
  tw::KernelWriter w{"chunk_scan"};
  auto queries = w.declare_tensor_argument("queries", {type, {dynamic, dynamic, size}});
  auto keys = w.declare_tensor_argument("keys", {type, {dynamic, dynamic, size}});
  auto values = w.declare_tensor_argument("values", {type, {dynamic, dynamic, dynamic}});
  auto log_decays = w.declare_tensor_argument("log_decays", {f32, {dynamic, dynamic}});
  auto out = w.declare_tensor_argument("out", {type, {dynamic, dynamic, dynamic}});

  w.set_grid({(out.dim(2) + bn - 1) / bn, out.dim(0)});
  const Value n = w.group_id(0) * bn;
  const Value head = w.group_id(1);
  const tw::Sampler together = tw::Sampler{}.scope(tw::Scope::group);
  auto state = w.declare_tile("state", {f32, {size, bn}, tw::Scope::group}, 0);
  w.for_range(0, out.dim(1), chunk, [&](const Value& t) {
    auto q = w.load(queries, {head, t, 0}, {chunk, size}, together);
    auto k = w.load(keys, {head, t, 0}, {chunk, size}, together);
    auto v = w.load(values, {head, t, n}, {chunk, bn}, together);
    auto across = scan_sum(w.load(log_decays, {head, t}, {1, chunk}, together), 1);
    auto down = transpose(across);
    auto whole = across.element({0, chunk - 1});

    auto is_past = w.iota({chunk, 1}, 0) >= w.iota({1, chunk}, 1);
    auto scores = select(is_past, matmul(q, transpose(k)) * quick_exp(down - across), 0);
    w.store(out, matmul(q, cast(state, type)) * quick_exp(down) + matmul(cast(scores, type), v),
            {head, t, n});
    state =
        state * quick_exp(whole) + matmul(transpose(k), v * cast(quick_exp(whole - down), type));
  });
  return w.emit_kernel();
}

}  // namespace bench::fused
