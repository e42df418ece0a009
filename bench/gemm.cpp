#include "kernels/gemm.hpp"

#include <cmath>
#include <numbers>
#include <tilewright/kernels/gemm_launcher.hpp>

#include "benchmark.hpp"
#include "contest.hpp"

namespace bench {

Outcome run_gemm(const Options& options) {
  const tw::Device device = tw::Device::best();
  const std::int64_t m = options.shape[0];
  const std::int64_t n = options.shape[1];
  const std::int64_t k = options.shape[2];
  const Matrix host_a = Matrix::random(options.type, m, k, 1);
  const Matrix host_b = options.transpose_b ? Matrix::random(options.type, n, k, 2)
                                            : Matrix::random(options.type, k, n, 2);
  const tw::Tensor a = upload(device, host_a);
  const tw::Tensor b = upload(device, host_b);
  const Product product{&host_a, &host_b, options.transpose_b, options.precision};
  const Reference reference{product, m};

  const auto error = [&](const Matrix& c) { return reference.relative_error(c); };
  const tw::kernels::GemmOptions how{
      .type = options.type, .transpose_b = options.transpose_b, .precision = options.precision};
  const tw::kernels::Recipe recipe = tw::kernels::gemm(device.target(), how, {m, n, k});
  const tw::TensorInfo result{product.result_type(), {m, n}};
  const auto enter = [&](examples::Blocks blocks) -> Entry {
    if (!options.blocks.empty() || options.source || options.report) {
      return enter_kernel(device, options, recipe.kernel(blocks), {a, b}, result, error);
    }
    const tw::Tensor c = poisoned(device, result);
    return {[=, gemm = tw::kernels::Gemm{device, how}] { gemm(a, b, c); },
            [=] { return error(download(c)); }};
  };
  std::vector<Rival> rivals = blas_rivals({device.name(), device.target(), product, m});
  rivals.push_back(python_rival("triton", device, options,
                                {.operands = {&host_a, &host_b}, .rows = m, .columns = n}));
  return hold({.enter = enter,
               .default_blocks = recipe.defaults(),
               .flops = product.flops(),
               .tolerance = tolerance(product),
               .rivals = rivals,
               .peer_error = error,
               .peer_tolerance = tolerance(product)},
              device, options);
}

Outcome run_models(const Options& options) {
  struct Layer {
    tw::Shape shape;
    bool transpose_b;
  };
  // Linear layers hold their weights transposed, as PyTorch's do.
  const std::vector<Layer> layers{
      {{512, 768, 768}, true},   // BERT base: attention's projection, for 512 tokens,
      {{512, 3072, 768}, true},  // and its feed-forward layers.
      {{512, 768, 3072}, true},
      {{197, 2304, 768}, true},    // ViT-B/16: queries, keys and values of one picture.
      {{1024, 4096, 4096}, true},  // Llama 7B: a prompt,
      {{16, 11008, 4096}, true},   // 16 sequences at a time,
      {{64, 4096, 11008}, true},   // 64 of them,
      {{1, 4096, 4096}, true},     // and one.
      {{1, 50257, 768}, true},     // GPT-2: one token's logits.
      {{3136, 64, 576}, false},    // ResNet: an early convolution,
      {{49, 512, 4608}, false},    // a late one,
      {{1, 1000, 2048}, false},    // and the classifier.
  };
  Outcome outcome;
  for (const Layer& layer : layers) {
    Options one = options;
    one.shape = layer.shape;
    one.transpose_b = layer.transpose_b;
    outcome.append(run_gemm(one));
  }
  return outcome;
}

Outcome run_linear_gelu(const Options& options) {
  const tw::Device device = tw::Device::best();
  const std::int64_t m = options.shape[0];
  const std::int64_t n = options.shape[1];
  const std::int64_t k = options.shape[2];
  // Sums of about 1 reach GELU's curved part, and not only its two straight ends.
  const Matrix host_x = Matrix::random(options.type, m, k, 1);
  const Matrix host_weights =
      Matrix::random(options.type, n, k, 2).converted(options.type, 3 / std::sqrt(k));
  const Matrix host_bias = Matrix::random(options.type, 1, n, 3);
  const tw::Tensor x = upload(device, host_x);
  const tw::Tensor weights = upload(device, host_weights);
  const tw::Tensor bias = upload(device, host_bias.converted(tw::f32), {n});
  const Product product{&host_x, &host_weights, true};
  Reference reference{product, m};
  reference.transform([&](double dot, std::int64_t column) {
    const double sum = dot + host_bias.at(0, column);
    return sum * (1 + std::erf(sum / std::numbers::sqrt2)) / 2;
  });

  const auto error = [&](const Matrix& out) { return reference.relative_error(out); };
  const auto enter = [&](examples::Blocks blocks) {
    const tw::Kernel kernel = examples::linear_gelu(options.type, blocks.m, blocks.n, blocks.k);
    return enter_kernel(device, options, kernel, {x, weights, bias}, {options.type, {m, n}}, error);
  };
  const PythonTask task{.operands = {&host_x, &host_weights, &host_bias}, .rows = m, .columns = n};
  return hold({.enter = enter,
               .default_blocks = examples::blocks_for(device.target(), options.type),
               .flops = product.flops(),
               .tolerance = tolerance(product),
               .rivals = {python_rival("pytorch", device, options, task)},
               .peer_error = error,
               .peer_tolerance = 2 * tolerance(product)},  // It rounds before GELU too.
              device, options);
}

}  // namespace bench
