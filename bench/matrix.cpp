#include "matrix.hpp"

#include <fmt/format.h>

#include <limits>
#include <random>
#include <stdexcept>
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
    default: throw std::invalid_argument{fmt::format("{} is not a float type", tw::name_of(type))};
  }
}

double widen(double value) { return value; }
double widen(tw::Half value) { return static_cast<float>(value); }
double widen(tw::BFloat16 value) { return static_cast<float>(value); }

}  // namespace

Matrix::Matrix(Values values, std::int64_t rows, std::int64_t columns)
    : values_{std::move(values)}, rows_{rows}, columns_{columns} {}

Matrix Matrix::random(tw::DataType type, std::int64_t rows, std::int64_t columns, unsigned seed) {
  std::mt19937 engine{seed};
  std::uniform_real_distribution<float> uniform{-1, 1};
  return {generate_values(type, rows * columns, [&] { return uniform(engine); }), rows, columns};
}

Matrix Matrix::poisoned(tw::DataType type, std::int64_t rows, std::int64_t columns) {
  const auto nan = [] { return std::numeric_limits<float>::quiet_NaN(); };
  return {generate_values(type, rows * columns, nan), rows, columns};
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

}  // namespace bench
