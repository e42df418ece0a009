#include "runtime/opencl/producer_probe.hpp"

#include <algorithm>

#include "tilewright/encoding.hpp"
#include "tilewright/kernel_writer.hpp"
#include "tilewright/operations.hpp"

namespace tw::runtime::opencl {
namespace {

// Each of two tiles multiplies its rows of one matrix by the first rows, transposed. It adds the
// magnitudes of the steps' products to those rows.
constexpr int side = 128;
constexpr int rows = 2 * side;
constexpr int step_width = 32;
/// So few stages that the group goes round them.
constexpr std::int64_t local_bytes = 96 * std::int64_t{1024};

int small_integer_at(int row, int column) {
  return (row * 37 + column * 11 + row * column) % 7 - 3;
}

int summed_magnitudes_at(int row, int column) {
  int total = small_integer_at(row, column);
  for (int first = 0; first < side; first += step_width) {
    int sum = 0;
    for (int k = first; k < first + step_width; ++k)
      sum += small_integer_at(row, k) * small_integer_at(column, k);
    total += std::abs(sum);
  }
  return total;
}

std::vector<std::byte> matrix_of(int (*element)(int, int)) {
  std::vector<float> values(std::size_t{rows} * side);
  for (int at = 0; at < std::ssize(values); ++at)
    values[at] = static_cast<float>(element(at / side, at % side));
  return encode(f16, values);
}

Kernel write_producer_probe() {
  KernelWriter w{"producer_probe"};
  const auto x = w.declare_tensor_argument("x", {f16, {rows, side}});
  const auto out = w.declare_tensor_argument("out", {f16, {rows, side}});
  const Coords at = w.cover(out, Shape{side, side}, Scope::group);
  Tile sum = w.declare_tile("sum", {f32, {side, side}}, 0);
  w.for_range(0, side, step_width, [&](const Value& k) {
    const Value lhs = w.load(x, {at[0], k}, {side, step_width});
    sum += abs(matmul(lhs, transpose(w.load(x, {0, k}, {side, step_width}))));
  });
  w.store(out, sum + cast(w.load(x, at, {side, side}), f32), at);
  return w.emit_kernel();
}

Target with_one_unit(Target target) {
  target.compute_units = 1;
  target.local_memory_bytes = std::min(target.local_memory_bytes, local_bytes);
  return target;
}

}  // namespace

ProducerProbe::ProducerProbe(const Target& target)
    : target_{with_one_unit(target)},
      kernel_{write_producer_probe()},
      code_{generate(kernel_, target_, {.facts = facts()})} {}

LaunchFacts ProducerProbe::facts() {
  return {.tensors = {{.aligned = true}, {.aligned = true}}, .disjoint = true};
}

LaunchPlan ProducerProbe::plan() const {
  return code_.plan({TensorGeometry{{rows, side}}, TensorGeometry{{rows, side}}});
}

ProbeKernel::Memories ProducerProbe::memories() {
  const std::vector<std::byte> x = matrix_of(small_integer_at);
  return {x, std::vector<std::byte>(x.size())};
}

bool ProducerProbe::is_right(const ProbeKernel::Memories& memories) {
  return memories[1] == matrix_of(summed_magnitudes_at);
}

}  // namespace tw::runtime::opencl
