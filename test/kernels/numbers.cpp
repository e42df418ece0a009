#include "numbers.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "support/types.hpp"

namespace tw::test {

double lesser(double a, double b) { return std::isunordered(a, b) ? not_a_number : std::min(a, b); }
double greater(double a, double b) { return -lesser(-a, -b); }

Numbers Numbers::of(const Shape& shape, const std::function<double(const Position&)>& formula) {
  Numbers numbers{shape};
  Position at(shape.size());
  for (std::int64_t left = element_count(shape); left > 0; --left) {
    numbers.values.push_back(formula(at));
    for (int axis = rank_of(shape) - 1; axis >= 0 && ++at[axis] == shape[axis]; --axis)
      at[axis] = 0;
  }
  return numbers;
}

Numbers Numbers::random(DataType type, const Shape& shape, unsigned seed) {
  std::mt19937 engine{seed};
  return of(shape, [&](const Position&) {
    if (is_float(type)) return static_cast<double>(engine() % 17) / 4 - 2;
    return static_cast<double>(engine() % 256) - (is_unsigned(type) ? 0 : 128);
  });
}

double Numbers::operator()(const Position& at) const {
  std::int64_t number = 0;
  std::size_t axis = at.size() - shape.size();
  for (const std::int64_t extent : shape) {
    number = number * extent + (extent == 1 ? 0 : at[axis]);
    ++axis;
  }
  return values.at(number);
}

std::vector<double> Numbers::line(Position at, int axis) const {
  std::vector<double> found;
  for (at[axis] = 0; at[axis] < shape[axis]; ++at[axis]) found.push_back((*this)(at));
  return found;
}

Numbers Numbers::map(const std::function<double(double)>& function) const {
  Numbers result = *this;
  std::ranges::transform(values, result.values.begin(), function);
  return result;
}

}  // namespace tw::test
