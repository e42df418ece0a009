#include "product.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>
#include <numeric>
#include <random>
#include <utility>

namespace bench {
namespace {

/// Up to this much work, a few seconds' worth, the reference is computed whole.
constexpr double whole_reference_flops = 8e9;
/// Few enough that a patch's sums stay in the cache.
constexpr std::int64_t patch_rows = 48;

std::vector<std::int64_t> indices(std::int64_t first, std::int64_t end) {
  std::vector<std::int64_t> all(static_cast<std::size_t>(end - first));
  std::iota(all.begin(), all.end(), first);
  return all;
}

}  // namespace

Reference::Reference(const Product& product, std::int64_t rows) {
  const std::int64_t n = product.n();
  if (product.flops() > whole_reference_flops) {
    add_patch(product, sample_indices(rows, patch_rows), indices(0, n));
    add_patch(product, indices(0, rows), {0, n - 1});
    return;
  }
  for (std::int64_t row = 0; row < rows; row += patch_rows) {
    add_patch(product, indices(row, std::min(row + patch_rows, rows)), indices(0, n));
  }
}

void Reference::add_patch(const Product& product, std::vector<std::int64_t> rows,
                          std::vector<std::int64_t> columns) {
  const std::size_t width = columns.size();
  std::vector<double> sums(rows.size() * width);
  std::vector<double> b_row(width);
  for (std::int64_t k = 0; k < product.k(); ++k) {
    std::ranges::transform(columns, b_row.begin(), [&](std::int64_t column) {
      return product.transpose_b ? product.b->at(column, k) : product.b->at(k, column);
    });
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const double a = product.a->at(rows[i], k);
      for (std::size_t j = 0; j < width; ++j) sums[(i * width) + j] += a * b_row[j];
    }
  }
  patches_.push_back({std::move(rows), std::move(columns), std::move(sums)});
}

void Reference::transform(const std::function<double(double, std::int64_t)>& function) {
  for (Patch& patch : patches_) {
    for (std::size_t i = 0; i < patch.values.size(); ++i) {
      patch.values[i] = function(patch.values[i], patch.columns[i % patch.columns.size()]);
    }
  }
}

double Reference::relative_error(const Matrix& result) const {
  if (result.has_nan()) return std::numeric_limits<double>::infinity();
  double error = 0;
  double magnitude = std::numeric_limits<double>::min();
  for (const Patch& patch : patches_) {
    auto expected = patch.values.begin();
    for (const std::int64_t row : patch.rows) {
      for (const std::int64_t column : patch.columns) {
        error = std::max(error, std::abs(result.at(row, column) - *expected));
        magnitude = std::max(magnitude, std::abs(*expected));
        ++expected;
      }
    }
  }
  return error / magnitude;
}

double tolerance(const Product& product) {
  // The roundings of a sum add up as a random walk. For f32 the bound is well below TF32's error.
  const double steps = 4 * (std::sqrt(static_cast<double>(product.k())) + 4);
  const double f32_sum = steps * 0x1p-24;
  switch (product.type()) {
    case tw::f16: return f32_sum + 0x1p-10;
    case tw::bf16: return f32_sum + 0x1p-7;
    case tw::f64: return steps * 0x1p-53;
    case tw::i8: return 0;
    default: return product.precision == tw::Precision::tf32 ? f32_sum + 0x1p-9 : f32_sum;
  }
}

double two_roundings(tw::DataType type) {
  if (type == tw::f16) return 0x1p-9;
  return type == tw::bf16 ? 0x1p-6 : 0x1p-15;
}

std::vector<std::int64_t> sample_indices(std::int64_t count, std::int64_t extra) {
  if (count <= extra + 2) return indices(0, count);
  std::vector<std::int64_t> chosen{0, count - 1};
  std::mt19937 engine{static_cast<unsigned>(count)};
  std::ranges::sample(indices(1, count - 1), std::back_inserter(chosen), extra, engine);
  return chosen;
}

}  // namespace bench
