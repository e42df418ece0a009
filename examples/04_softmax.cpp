// Lesson 4: softmax, and tiles that a whole work-group shares.
//
// Softmax needs the greatest value and the sum of a whole row. On a GPU that takes many work-items
// that cooperate, through shuffles, local memory and barriers. Give a tile to the group, and the
// compiler writes all of that. On a CPU it writes loops over vectors instead.

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>
#include <tilewright/tilewright.hpp>

#include "lesson.hpp"

namespace {

/// For rows of up to `width` elements. A tile's shape is fixed while the kernel is written.
tw::Kernel softmax(std::int64_t width) {
  tw::KernelWriter w{"softmax"};
  auto x = w.declare_tensor_argument("x", {tw::f32, {tw::dynamic, tw::dynamic}});
  auto y = w.declare_tensor_argument("y", {tw::f32, {tw::dynamic, tw::dynamic}});
  w.require(x.dim(1) <= width, "a row must fit one tile");

  // Until now each tile belonged to one work-item. Here a group gets each row.
  auto [row, column] = w.cover(y, {1, width}, tw::Scope::group);

  // Minus infinity past the end of the row changes neither the greatest value nor the sum.
  const auto padded = tw::Sampler{}.fill(-std::numeric_limits<float>::infinity());
  auto values = w.load(x, {row, column}, {1, width}, padded);

  // A reduction keeps its axis, with one element, which then broadcasts as in NumPy.
  auto powers = exp(values - reduce_max(values, 1));
  w.store(y, powers / reduce_sum(powers, 1), {row, column});
  return w.emit_kernel();
}

std::vector<float> softmax_on_host(std::vector<float> values, int columns) {
  for (auto row = values.begin(); row != values.end(); row += columns) {
    std::for_each(row, row + columns, [](float& value) { value = std::exp(value); });
    const float sum = std::accumulate(row, row + columns, 0.0f);
    std::for_each(row, row + columns, [&](float& value) { value /= sum; });
  }
  return values;
}

}  // namespace

int main() try {
  constexpr int rows = 50;
  constexpr int columns = 1000;
  const std::vector<float> values = lesson::random_values(rows * columns);
  const tw::Kernel kernel = softmax(std::bit_ceil(unsigned{columns}));

  const tw::Device device = tw::Device::best();
  const tw::Tensor y = device.allocate(tw::f32, {rows, columns});
  device.compile(kernel)(device.upload(values, {rows, columns}), y);
  lesson::check("softmax", y.download<float>(), softmax_on_host(values, columns), 2e-8);

  // You need not own a device to see what it would get. `source()` has the whole text.
  for (const char* target : {"cpu-avx2", "mali-g710", "nvidia-h100"})
    std::cout << tw::generate(kernel, tw::Target::named(target)).report();
} catch (const std::exception& error) {
  return lesson::report(error);
}
