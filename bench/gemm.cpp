#include "kernels/gemm.hpp"

#include <cmath>
#include <numbers>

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
  const auto enter = [&](examples::Blocks blocks) {
    const tw::Kernel kernel = examples::gemm(
        options.type, blocks, {.transpose_b = options.transpose_b, .precision = options.precision});
    return enter_kernel(device, options, kernel, {a, b}, {product.result_type(), {m, n}}, error);
  };
  std::vector<Rival> rivals = blas_rivals({device.name(), device.target(), product, m});
  rivals.push_back(python_rival("triton", device, options,
                                {.operands = {&host_a, &host_b}, .rows = m, .columns = n}));
  return hold({.enter = enter,
               .default_blocks = examples::blocks_for(device.target(), options.type,
                                                      options.precision, {m, n, k}),
               .flops = product.flops(),
               .tolerance = tolerance(product),
               .rivals = rivals,
               .peer_error = error,
               .peer_tolerance = tolerance(product)},
              device, options);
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
