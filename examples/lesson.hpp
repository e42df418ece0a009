#pragma once

#include <cmath>
#include <cstddef>
#include <iostream>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

/// What the lessons share: inputs, and a check of their results. None of it is Tilewright.
namespace lesson {

/// Between -1 and 1.
inline std::vector<float> random_values(std::size_t count, unsigned seed = 1) {
  std::minstd_rand random{seed};
  std::uniform_real_distribution distribution{-1.0f, 1.0f};
  std::vector<float> values(count);
  for (float& value : values) value = distribution(random);
  return values;
}

/// The product of two row-major matrices, where `a` has `depth` columns and `b` as many rows.
inline std::vector<float> multiply(const std::vector<float>& a, const std::vector<float>& b,
                                   std::size_t depth) {
  const std::size_t columns = b.size() / depth;
  std::vector<float> c(a.size() / depth * columns);
  for (std::size_t i = 0; i < c.size(); ++i) {
    double sum = 0;
    for (std::size_t k = 0; k < depth; ++k)
      sum += a[i / columns * depth + k] * b[k * columns + i % columns];
    c[i] = static_cast<float>(sum);
  }
  return c;
}

/// Says that `what` is right, or throws at the first value that is not within `tolerance`.
template <class T>
void check(const std::string& what, const std::vector<T>& actual, const std::vector<T>& expected,
           double tolerance = 0) {
  if (actual.size() != expected.size()) throw std::runtime_error{what + ": the size is wrong"};
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (std::abs(actual[i] - expected[i]) <= tolerance) continue;
    throw std::runtime_error{what + ": element " + std::to_string(i) + " is " +
                             std::to_string(actual[i]) + ", not " + std::to_string(expected[i])};
  }
  std::cout << what << ": all " << actual.size() << " values are right\n";
}

/// Shows `error`, and gives an exit status.
inline int report(const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}

}  // namespace lesson
