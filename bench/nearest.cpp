#include <algorithm>
#include <limits>
#include <random>

#include "benchmark.hpp"
#include "contest.hpp"
#include "kernels/nearest_neighbour.hpp"
#include "report.hpp"

namespace bench {
namespace {

constexpr std::int64_t sampled_queries = 48;
/// The peers' output. Slabs this large run as fast as the whole product would.
constexpr std::int64_t slab_bytes = std::int64_t{768} << 20;

/// Random pixels, centred on 128.
struct Images {
  Images(std::int64_t count, std::int64_t size, unsigned seed)
      : matrix{draw(count * size, seed), count, size} {}

  static std::vector<float> draw(std::int64_t count, unsigned seed) {
    std::mt19937 engine{seed};
    std::uniform_int_distribution<int> pixel{-128, 127};
    std::vector<float> pixels(count);
    std::ranges::generate(pixels, [&] { return static_cast<float>(pixel(engine)); });
    return pixels;
  }

  [[nodiscard]] std::span<const float> image(std::int64_t index) const {
    return std::span{std::get<std::vector<float>>(matrix.values())}.subspan(
        index * matrix.columns(), matrix.columns());
  }

  Matrix matrix;
};

std::int64_t squared_distance(std::span<const float> a, std::span<const float> b) {
  std::int64_t sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    const auto difference = static_cast<int>(a[i] - b[i]);
    sum += difference * difference;
  }
  return sum;
}

/// The least squared distances of some queries, in integers.
class ExactSearch {
 public:
  ExactSearch(const Images& queries, const Images& train)
      : queries_{&queries},
        train_{&train},
        sample_{sample_indices(queries.matrix.rows(), sampled_queries)},
        least_(sample_.size(), std::numeric_limits<std::int64_t>::max()) {
    for (std::int64_t image = 0; image < train.matrix.rows(); ++image) {
      for (std::size_t i = 0; i < sample_.size(); ++i) {
        least_[i] = std::min(least_[i], distance(i, image));
      }
    }
  }

  /// Of the distances to the images found. Infinite if any query, sampled or not, has no answer.
  [[nodiscard]] double relative_error(const std::vector<std::int32_t>& nearest) const {
    const auto [lowest, highest] = std::ranges::minmax(nearest);
    if (lowest < 0 || highest >= train_->matrix.rows()) {
      return std::numeric_limits<double>::infinity();
    }
    std::int64_t error = 0;
    for (std::size_t i = 0; i < sample_.size(); ++i) {
      error = std::max(error, distance(i, nearest[sample_[i]]) - least_[i]);
    }
    const std::int64_t magnitude = std::max<std::int64_t>(std::ranges::max(least_), 1);
    return static_cast<double>(error) / static_cast<double>(magnitude);
  }

 private:
  [[nodiscard]] std::int64_t distance(std::size_t sample, std::int64_t image) const {
    return squared_distance(queries_->image(sample_[sample]), train_->image(image));
  }

  const Images* queries_;
  const Images* train_;
  std::vector<std::int64_t> sample_;
  std::vector<std::int64_t> least_;
};

/// Splits `m` rows evenly among as few slabs as possible.
std::int64_t slab_rows(std::int64_t m, std::int64_t n) {
  const std::int64_t most = std::max<std::int64_t>(slab_bytes / (n * 4), 1);
  const std::int64_t slabs = (m + most - 1) / most;
  return (m + slabs - 1) / slabs;
}

}  // namespace

Outcome run_nearest(const Options& options) {
  const tw::DataType type = options.type;
  const tw::Device device = tw::Device::best();
  const std::int64_t m = options.shape[0];
  const std::int64_t n = options.shape[1];
  const std::int64_t k = options.shape[2];
  const Images host_queries{m, k, 1};
  const Images host_train{n, k, 2};
  const tw::Tensor queries = upload(device, host_queries.matrix.converted(type));
  const tw::Tensor train = upload(device, host_train.matrix.converted(type));
  const ExactSearch exact{host_queries, host_train};
  const tw::Launcher measure = device.compile(examples::squared_norms(type));

  const auto enter = [&](examples::Blocks blocks) -> Entry {
    const tw::Launcher search = device.compile(examples::nearest_neighbour(type, blocks));
    const tw::Tensor norms = device.upload(tw::f32, Matrix::poisoned(tw::f32, 1, n).bytes(), {n});
    const tw::Tensor nearest = device.upload(std::vector<std::int32_t>(m, -1), {m, 1});
    print_insides(options, search, {queries, train, norms, nearest});
    return {[=] {
              measure(train, norms);
              search(queries, train, norms, nearest);
            },
            [nearest, &exact] { return exact.relative_error(nearest.download<std::int32_t>()); }};
  };

  // The peers store their products, which must stay within the range of f16.
  const Matrix small_queries = host_queries.matrix.converted(type, 0x1p-7);
  const Matrix small_train = host_train.matrix.converted(type, 0x1p-7);
  const Product product{&small_queries, &small_train, true};
  const std::int64_t rows = slab_rows(m, n);
  const Reference reference{product, rows};
  const bool f32_is_exact = k <= 1024;
  return hold({.enter = enter,
               .default_blocks = examples::search_blocks_for(device.target(), type),
               .flops = product.flops(),
               .tolerance = f32_is_exact ? 0 : tolerance(product),
               .rivals = blas_rivals({device.name(), device.target(), product, rows}),
               .peer_error = [&](const Matrix& c) { return reference.relative_error(c); },
               .peer_tolerance = tolerance(product)},
              device, options);
}

}  // namespace bench
