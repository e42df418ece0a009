#include "kernels/gemm.hpp"

#include "benchmark.hpp"
#include "contest.hpp"
#include "report.hpp"

namespace bench {
namespace {

tw::Tensor upload(const tw::Device& device, const Matrix& matrix) {
  return device.upload(matrix.type(), matrix.bytes(), {matrix.rows(), matrix.columns()});
}

Matrix download(const tw::Tensor& tensor) {
  Matrix matrix = Matrix::poisoned(tensor.type(), tensor.shape()[0], tensor.shape()[1]);
  tensor.download(matrix.type(), matrix.bytes());
  return matrix;
}

}  // namespace

Outcome run_gemm(const Options& options) {
  const tw::Device device = tw::Device::best();
  const std::int64_t m = options.shape[0];
  const std::int64_t n = options.shape[1];
  const std::int64_t k = options.shape[2];
  const Matrix host_a = Matrix::random(options.type, m, k, 1);
  const Matrix host_b = Matrix::random(options.type, k, n, 2);
  const tw::Tensor a = upload(device, host_a);
  const tw::Tensor b = upload(device, host_b);
  const Product product{&host_a, &host_b};
  const Reference reference{product, m};

  const auto enter = [&](examples::Blocks blocks) -> Entry {
    const tw::Launcher launch = device.compile(examples::gemm(options.type, blocks));
    const tw::Tensor c = upload(device, Matrix::poisoned(options.type, m, n));
    if (options.source) print_source(options, launch.source({a, b, c}));
    return {[=] { launch(a, b, c).wait(); },
            [c, &reference] { return reference.relative_error(download(c)); }};
  };
  return hold({enter, tolerance(product), product, m, &reference}, device, options);
}

}  // namespace bench
