#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "product.hpp"

namespace bench {
namespace {

TEST_CASE("the benchmarks' error is the largest error over the largest reference") {
  const Matrix a{std::vector<float>{1, 2, 3, 4}, 2, 2};
  const Matrix b{std::vector<float>{5, 6, 7, 8}, 2, 2};
  const auto error = [&](bool transpose_b, const std::vector<float>& c) {
    return Reference{{&a, &b, transpose_b}, 2}.relative_error({c, 2, 2});
  };
  CHECK(error(false, {19, 22, 43, 50}) == 0);
  CHECK(error(true, {17, 23, 39, 53}) == 0);
  CHECK(error(false, {19, 27, 43, 50}) == 0.1);
  CHECK(std::isinf(error(false, {19, std::numeric_limits<float>::quiet_NaN(), 43, 50})));
}

TEST_CASE("a sample of indices holds both ends") {
  CHECK(sample_indices(3, 5) == std::vector<std::int64_t>{0, 1, 2});
  const std::vector<std::int64_t> sample = sample_indices(1000, 5);
  CHECK(sample.size() == 7);
  CHECK(std::ranges::min(sample) == 0);
  CHECK(std::ranges::max(sample) == 999);
}

}  // namespace
}  // namespace bench
