#include "matrix.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <stdexcept>
#include <type_traits>
#include <utility>

namespace bench {
namespace {

template <class T>
std::vector<T> generate_values(std::int64_t count, auto& next) {
  std::vector<T> values(static_cast<std::size_t>(count));
  for (T& value : values) value = static_cast<T>(next());
  return values;
}

Matrix::Values generate_values(tw::DataType type, std::int64_t count, auto next) {
  switch (type) {
    case tw::f16: return generate_values<tw::Half>(count, next);
    case tw::bf16: return generate_values<tw::BFloat16>(count, next);
    case tw::f32: return generate_values<float>(count, next);
    case tw::f64: return generate_values<double>(count, next);
    case tw::i8: return generate_values<std::int8_t>(count, next);
    case tw::u8: return generate_values<std::uint8_t>(count, next);
    case tw::i32: return generate_values<std::int32_t>(count, next);
    default: throw std::invalid_argument{fmt::format("no matrix holds {}", tw::name_of(type))};
  }
}

double widen(double value) { return value; }
double widen(tw::Half value) { return static_cast<float>(value); }
double widen(tw::BFloat16 value) { return static_cast<float>(value); }

}  // namespace

Matrix::Matrix(Values values, std::int64_t rows, std::int64_t columns)
    : values_{std::move(values)}, rows_{rows}, columns_{columns} {}

Matrix Matrix::random(tw::DataType type, std::int64_t rows, std::int64_t columns, unsigned seed,
                      float scale) {
  std::mt19937 engine{seed};
  const float reach = type == tw::i8 || type == tw::i32 ? 127.9F : scale;
  std::uniform_real_distribution<float> uniform{type == tw::u8 ? 0 : -reach,
                                                type == tw::u8 ? 255.9F : reach};
  return {generate_values(type, rows * columns, [&] { return uniform(engine); }), rows, columns};
}

Matrix Matrix::poisoned(tw::DataType type, std::int64_t rows, std::int64_t columns) {
  const auto fill = [&]<class T>(const std::vector<T>&) -> Values {
    const auto count = static_cast<std::size_t>(rows * columns);
    if constexpr (std::is_integral_v<T>) {
      return std::vector<T>(count, std::numeric_limits<T>::min());
    } else {
      return std::vector<T>(count, static_cast<T>(std::numeric_limits<float>::quiet_NaN()));
    }
  };
  return {std::visit(fill, generate_values(type, 0, [] { return 0.0F; })), rows, columns};
}

Matrix Matrix::converted(tw::DataType type, double factor) const {
  const auto convert = [&](const auto& values) {
    auto value = values.begin();
    return generate_values(type, rows_ * columns_,
                           [&] { return static_cast<float>(widen(*value++) * factor); });
  };
  return {std::visit(convert, values_), rows_, columns_};
}

tw::DataType Matrix::type() const {
  return std::visit([]<class T>(const std::vector<T>&) { return tw::data_type_of<T>; }, values_);
}

std::span<const std::byte> Matrix::bytes() const {
  return std::visit([](const auto& values) { return std::as_bytes(std::span{values}); }, values_);
}

std::span<std::byte> Matrix::bytes() {
  return std::visit([](auto& values) { return std::as_writable_bytes(std::span{values}); },
                    values_);
}

double Matrix::at(std::int64_t row, std::int64_t column) const {
  const auto index = static_cast<std::size_t>((row * columns_) + column);
  return std::visit([&](const auto& values) { return widen(values[index]); }, values_);
}

bool Matrix::has_nan() const {
  const auto is_nan = [](auto value) { return std::isnan(widen(value)); };
  return std::visit([&](const auto& values) { return std::ranges::any_of(values, is_nan); },
                    values_);
}

double relative_error(const Rows& expected, const Matrix& result) {
  if (result.has_nan()) return std::numeric_limits<double>::infinity();
  double worst = 0;
  for (const auto& [row, values] : expected) {
    double error = 0;
    double magnitude = std::numeric_limits<double>::min();
    for (std::int64_t column = 0; column < result.columns(); ++column) {
      error = std::max(error, std::abs(result.at(row, column) - values[column]));
      magnitude = std::max(magnitude, std::abs(values[column]));
    }
    worst = std::max(worst, error / magnitude);
  }
  return worst;
}

std::function<double(const Matrix&)> sampled_error(
    const std::function<double(std::int64_t)>& expected, std::int64_t count) {
  constexpr int sampled_elements = 96;
  std::mt19937_64 engine{static_cast<std::uint64_t>(count)};
  std::uniform_int_distribution<std::int64_t> uniform{0, count - 1};
  std::map<std::int64_t, double> samples{{0, 0}, {count - 1, 0}};
  for (int i = 0; i < sampled_elements; ++i) samples[uniform(engine)];
  for (auto& [position, value] : samples) value = expected(position);
  std::erase_if(samples, [](const auto& sample) { return std::isnan(sample.second); });

  return [samples](const Matrix& result) {
    if (result.has_nan()) return std::numeric_limits<double>::infinity();
    double worst = 0;
    double largest = std::numeric_limits<double>::min();
    for (const auto& [position, value] : samples) {
      worst = std::max(worst, std::abs(result.at(0, position) - value));
      largest = std::max(largest, std::abs(value));
    }
    return worst / largest;
  };
}

}  // namespace bench
