#include <algorithm>
#include <cmath>
#include <limits>
#include <tilewright/kernels.hpp>

#include "contest.hpp"

namespace bench {
namespace {

constexpr std::int64_t taps = 9;
constexpr std::int64_t pixels_sampled = 256;

/// Pictures and results have a row for each pixel, and the weights one for each tap and channel.
double convolution_error(const Matrix& result, const Matrix& src, const Matrix& weights,
                         std::int64_t height, std::int64_t width) {
  if (result.has_nan()) return std::numeric_limits<double>::infinity();
  double worst = 0;
  double largest = 0;
  for (const std::int64_t pixel : sample_indices(result.rows(), pixels_sampled)) {
    std::vector<double> sums(result.columns());
    for (std::int64_t term = 0; term < weights.rows(); ++term) {
      const std::int64_t down = term / src.columns() / 3 - 1;
      const std::int64_t across = term / src.columns() % 3 - 1;
      const std::int64_t y = pixel / width % height + down;
      const std::int64_t x = pixel % width + across;
      if (y < 0 || y >= height || x < 0 || x >= width) continue;
      const double value = src.at(pixel + down * width + across, term % src.columns());
      for (std::int64_t out = 0; out < result.columns(); ++out)
        sums[out] += value * weights.at(term, out);
    }
    for (std::int64_t out = 0; out < result.columns(); ++out) {
      worst = std::max(worst, std::abs(result.at(pixel, out) - sums[out]));
      largest = std::max(largest, std::abs(sums[out]));
    }
  }
  return worst / largest;
}

}  // namespace

Outcome run_convolution(const Options& options) {
  const tw::Device device = tw::Device::best();
  const tw::Shape picture{options.shape.begin(), options.shape.end() - 1};
  const tw::Shape filter{3, 3, picture[3], options.shape[4]};
  const std::int64_t pixels = picture[0] * picture[1] * picture[2];
  const Matrix host_src = Matrix::random(options.type, pixels, filter[2], 1);
  const Matrix host_weights = Matrix::random(options.type, taps * filter[2], filter[3], 2);
  const std::vector<tw::Argument> inputs{upload(device, host_src, picture),
                                         upload(device, host_weights, filter)};
  const tw::kernels::Recipe recipe = tw::kernels::convolution(
      device.target(), {options.type, picture}, filter, {.sliding = {.padding = {1, 1, 1, 1}}});

  const auto error = [&](const Matrix& dst) {
    return convolution_error(dst, host_src, host_weights, picture[1], picture[2]);
  };
  const auto enter = [&](examples::Blocks blocks) {
    return enter_kernel(device, options, recipe.kernel(blocks), inputs,
                        {options.type, {picture[0], picture[1], picture[2], filter[3]}}, error);
  };

  // The product of as many operations, whose patches are already laid out as rows.
  const Matrix patches = Matrix::random(options.type, pixels, host_weights.rows(), 3);
  const Product product{&patches, &host_weights};
  const auto open_gemm = [&] {
    const tw::Tensor c = device.allocate(options.type, {pixels, filter[3]});
    const auto start = [c, gemm = tw::kernels::Gemm{device, {options.type}},
                        a = upload(device, patches),
                        b = upload(device, host_weights)] { gemm(a, b, c); };
    return own_kernel(device, "our own, of as many operations", start, c);
  };
  const Rival own_gemm{"gemm", open_gemm, [&](const Matrix& c) {
                         return Reference{product, pixels}.relative_error(c);
                       }};
  const PythonTask task{
      .operands = {&host_src, &host_weights}, .rows = pixels, .columns = filter[3]};
  const bool is_cpu = device.target().kind == tw::Target::Kind::cpu;
  return hold(
      {.enter = enter,
       .default_blocks = recipe.defaults(),
       .flops = product.flops(),
       .tolerance = tolerance(product),
       .rivals = {own_gemm, python_rival(is_cpu ? "pytorch" : "cudnn", device, options, task)},
       .peer_error = error,
       .peer_tolerance = tolerance(product)},
      device, options);
}

}  // namespace bench
