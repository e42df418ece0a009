#include <cmath>
#include <limits>

#include "node.hpp"

namespace onnx {
namespace {

/// Of a dense tensor: one outer axis.
Tensor as_batch(const Tensor& x) {
  const Shape& shape = x.shape();
  return reshaped(x, {count_of(shape, 0, rank_of(x) - 2), shape.end()[-2], shape.back()});
}

void gemm(const Node& node) {
  const kernels::Gemm multiply{node.device,
                               {.transpose_a = node.get("transA", 0) != 0,
                                .transpose_b = node.get("transB", 0) != 0,
                                .alpha = true,
                                .beta = node.has_input(2)}};
  std::vector<tw::Argument> rest{node.get("alpha", 1.0F)};
  if (node.has_input(2))
    rest.insert(rest.end(),
                {node.get("beta", 1.0F), expanded(node.input(2), node.output().shape())});
  multiply(node.input(0), node.input(1), node.output(), rest);
}

void matmul(const Node& node) {
  kernels::Gemm{node.device, {.batched = true}}(as_batch(node.input(0)), as_batch(node.input(1)),
                                                as_batch(node.output()));
}

void multiply_integers(const Node& node) {
  const bool has_scales = node.name == "QLinearMatMul";
  const Tensor sums =
      has_scales ? node.device.allocate(tw::i32, node.output().shape()) : node.output();
  const auto zero_point = [&](std::size_t number) {
    return static_cast<int>(node.numbers(number).at(0));
  };
  kernels::Gemm{node.device, {.type = node.input().type(), .batched = true, .zero_points = true}}(
      as_batch(node.input(0)), as_batch(node.input(has_scales ? 3 : 1)), as_batch(sums),
      {zero_point(2), zero_point(has_scales ? 5 : 3)});
  if (!has_scales) return;
  node.compute(node.output(), {sums, node.input(1), node.input(4), node.input(6), node.input(7)},
               [](const Values& x) {
                 return rint(cast(x[0], tw::f32) * cast(x[1] * x[2] / x[3], tw::f32)) +
                        cast(x[4], tw::f32);
               });
}

/// [batch, heads, sequence, size], also of a tensor whose heads lie side by side.
Tensor by_heads(const Node& node, const Tensor& x, const char* heads) {
  const Shape& shape = x.shape();
  if (shape.size() == 4) return x;
  const std::int64_t count = node.get(heads, 1);
  return permuted(reshaped(x, {shape[0], shape[1], count, shape[2] / count}), {0, 2, 1, 3});
}

/// The keys for 1, and the values for 2, after those of the past.
Tensor cached(const Node& node, std::size_t number) {
  Tensor fresh = by_heads(node, node.input(number), "kv_num_heads");
  if (!node.has_input(number + 3)) return fresh;
  const Tensor& all = node.output(number);
  const std::int64_t past = node.input(number + 3).shape()[2];
  all.slice(2, 0, past).copy_from(node.input(number + 3));
  all.slice(2, past, all.shape()[2]).copy_from(fresh);
  return all;
}

/// No score of the fused kernel reaches memory, so this output takes kernels of its own.
void show_scores(const Node& node, const Tensor& queries, const Tensor& keys, float scale) {
  const Tensor& shown = node.output(3);
  const int mode = node.get("qk_matmul_output_mode", 0);
  kernels::Gemm{node.device, {.transpose_b = true, .batched = true, .alpha = true}}(
      as_batch(queries.to({})), as_batch(keys.to({})), as_batch(shown), {scale});
  if (mode >= 1 && node.has_input(3))
    node.compute(shown, {shown, node.input(3)}, [](const Values& x) { return x[0] + x[1]; });
  const Shape& shape = shown.shape();
  if (mode >= 1 && node.get("is_causal", 0) != 0) {
    const std::int64_t past = node.has_input(4) ? node.input(4).shape()[2] : 0;
    for (std::int64_t query = 0; query < shape[2]; ++query) {
      const Tensor later =
          shown.slice(2, query, query + 1).slice(3, std::min(past + query + 1, shape[3]), shape[3]);
      later.upload(std::vector(later.element_count(), -std::numeric_limits<float>::infinity()));
    }
  }
  const float cap = node.get("softcap", 0.0F);
  if (mode >= 2 && cap > 0)
    node.compute(shown, {shown}, [&](const Values& x) { return cap * tanh(x[0] / cap); });
  if (mode == 3) node.launch(kernels::softmax(node.target(), info_of(shown)), {shown, shown});
}

void attention(const Node& node) {
  const Tensor queries = by_heads(node, node.input(), "q_num_heads");
  Tensor keys = cached(node, 1);
  Tensor values = cached(node, 2);
  kernels::AttentionOptions options{
      .scale = node.get("scale", 1 / std::sqrt(static_cast<float>(queries.shape()[3]))),
      .lengths = node.has_input(6)};
  if (node.outputs.size() > 3) show_scores(node, queries, keys, *options.scale);
  std::vector<tw::Argument> rest;
  const float cap = node.get("softcap", 0.0F);
  if (node.has_input(3)) {
    // Keys past the end of the mask are hidden.
    const Tensor& mask = node.input(3);
    keys = keys.slice(2, 0, mask.shape().back());
    values = values.slice(2, 0, mask.shape().back());
    rest.emplace_back(cap > 0 ? expanded(mask, {queries.shape()[0], queries.shape()[1],
                                                queries.shape()[2], keys.shape()[2]})
                              : mask);
    if (cap > 0) {
      // ONNX caps the sum of a score and its mask.
      options.tensors = {{mask.type(), Shape(4, tw::dynamic)}};
      options.score_function = [cap](const Value& scores, const kernels::ScoreBlock& at) {
        return cap *
               tanh((scores + at.w.load(at.tensors[0], {at.batch, at.head, at.query, at.key})) /
                    cap);
      };
    } else {
      options.mask = {mask.type(), Shape(rank_of(mask), tw::dynamic)};
    }
  } else if (cap > 0) {
    options.soft_cap = cap;
  }
  if (node.has_input(6)) rest.emplace_back(node.converted(node.input(6), tw::i32));
  if (node.get("is_causal", 0) != 0) {
    const std::int64_t past = node.has_input(4) ? node.input(4).shape()[2] : 0;
    options.mask_function = [past](const kernels::ScoreBlock& at) {
      return at.key <= at.query + past;
    };
  }
  rest.insert(rest.begin(), {queries, keys, values, by_heads(node, node.output(), "q_num_heads")});
  node.launch(kernels::attention(node.target(), info_of(queries), values.shape(), options), rest);
}

}  // namespace

Operators product_operators() {
  return {{"Gemm", gemm},
          {"MatMul", matmul},
          {"MatMulInteger", multiply_integers},
          {"QLinearMatMul", multiply_integers},
          {"Attention", attention}};
}

}  // namespace onnx
