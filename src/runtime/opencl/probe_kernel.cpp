#include "runtime/opencl/probe_kernel.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "support/scalars.hpp"
#include "tilewright/kernel_writer.hpp"
#include "tilewright/operations.hpp"

namespace tw::runtime::opencl {
namespace {

// Both products multiply the first rows of one matrix by its first rows, transposed. Each adds that
// again with a computed lhs, and has a tensor of its own, which TMA can then store to.
constexpr int probe_rows = 64;
constexpr int probe_k = 96;
constexpr int k_step = 16;
/// wgmma takes 64 rows, and has them copied by TMA. 32 are left to mma.sync and cp.async.
constexpr std::array product_rows{probe_rows, 32};
constexpr int product_columns = 32;
constexpr int probe_items = 128;
constexpr int probe_sums = 4;
/// Room for a few stages of each product. More would only take longer to build.
constexpr std::int64_t probe_local_bytes = 24 * std::int64_t{1024};
/// Before CUDA 12.5 a tensor map's strides count 16 bytes. Such a copy must stay in the buffer, and
/// only give wrong values.
constexpr int misread_stride = 16;

enum Position : std::uint8_t {
  operand_position,
  shuffled_position,
  sums_position,
  first_product_position
};
constexpr int position_count = first_product_position + 2;

/// Small, so that f16 holds every sum exactly.
int operand_at(int row, int column) { return (row * 37 + column * 11 + row * column) % 7 - 3; }

bool multiplies(const Target& target) { return target.compute_capability >= 80; }

int lanes_of(const Target& target) { return std::min(target.subgroup_size, probe_items); }

Kernel write_probe(const Target& target) {
  KernelWriter w{"probe"};
  const auto x = w.declare_tensor_argument("x", {f16, {probe_rows, dynamic}});
  const auto shuffled = w.declare_tensor_argument("shuffled", {i32, {probe_items}});
  const auto sums = w.declare_tensor_argument("sums", {f32, {probe_sums}});
  const std::array products{
      w.declare_tensor_argument("tall", {f16, {probe_rows, product_columns}}),
      w.declare_tensor_argument("short", {f16, {probe_rows, product_columns}})};
  w.set_group_size({probe_items});
  w.set_grid({1});

  const Value item = w.local_id(0);
  const Value exponent = bit_cast(round(exp2(cast(item % 16, f32))), i32) >> 23;
  const Value read = w.subgroup_shuffle(exponent + cast(item, i32), item * 5 + 3, lanes_of(target));
  w.store(shuffled, read + w.subgroup_sum(cast(item * item, i32), lanes_of(target)), {item});

  w.atomic(Atomic::add, sums, cast(item, f32), {item % probe_sums});

  const Sampler whole_group = Sampler{}.scope(Scope::group);
  for (int which = 0; multiplies(target) && which < std::ssize(product_rows); ++which) {
    const int rows = product_rows.at(which);
    Tile sum = w.declare_tile("sum", {f32, {rows, product_columns}, Scope::group}, 0);
    w.for_range(0, x.dim(1), k_step, [&](const Value& k) {
      const Value lhs = w.load(x, {0, k}, {rows, k_step}, whole_group);
      const Value rhs = transpose(w.load(x, {0, k}, {product_columns, k_step}, whole_group));
      sum += matmul(lhs, rhs) + matmul(lhs - 1, rhs);
    });
    w.store(products.at(which), cast(sum, f16), {0, 0}, whole_group);
  }
  return w.emit_kernel();
}

Target with_little_memory(Target target) {
  target.local_memory_bytes = std::min(target.local_memory_bytes, probe_local_bytes);
  return target;
}

void put(std::vector<std::byte>& memory, int element, DataType type, int value) {
  const std::uint64_t bits = convert(value, type).bits();
  std::memcpy(&memory.at(element * size_of(type)), &bits, size_of(type));
}

void put_products(ProbeKernel::Memories& memories) {
  for (int which = 0; which < std::ssize(product_rows); ++which) {
    for (int row = 0; row < product_rows.at(which); ++row) {
      for (int column = 0; column < product_columns; ++column) {
        int sum = 0;
        for (int k = 0; k < probe_k; ++k)
          sum += (2 * operand_at(row, k) - 1) * operand_at(column, k);
        put(memories[first_product_position + which], row * product_columns + column, f16, sum);
      }
    }
  }
}

}  // namespace

ProbeKernel::ProbeKernel(const Target& target)
    : target_{with_little_memory(target)},
      kernel_{write_probe(target)},
      code_{generate(kernel_, target_, {.facts = facts()})} {}

LaunchFacts ProbeKernel::facts() {
  return {.tensors = std::vector<TensorFacts>(position_count, {.aligned = true}), .disjoint = true};
}

LaunchPlan ProbeKernel::plan() const {
  const TensorGeometry product{{probe_rows, product_columns}};
  return code_.plan({TensorGeometry{{probe_rows, probe_k}}, TensorGeometry{{probe_items}},
                     TensorGeometry{{probe_sums}}, product, product});
}

ProbeKernel::Memories ProbeKernel::memories() {
  Memories memories(position_count);
  memories[operand_position].resize(size_of(f16) * probe_rows * probe_k * misread_stride);
  for (auto& product : std::span{memories}.subspan(first_product_position))
    product.resize(size_of(f16) * probe_rows * product_columns * misread_stride);
  memories[shuffled_position].resize(size_of(i32) * probe_items);
  memories[sums_position].resize(size_of(f32) * probe_sums);
  for (int element = 0; element < probe_rows * probe_k; ++element) {
    put(memories[operand_position], element, f16, operand_at(element / probe_k, element % probe_k));
  }
  return memories;
}

bool ProbeKernel::is_right(const Memories& memories) const {
  Memories expected = ProbeKernel::memories();
  if (multiplies(target_)) put_products(expected);
  const int lanes = lanes_of(target_);
  for (int item = 0; item < probe_items; ++item) {
    const int first = item / lanes * lanes;
    const int from = first + (item * 5 + 3) % lanes;
    int sum = 127 + from % 16 + from;
    for (int each = first; each < first + lanes; ++each) sum += each * each;
    put(expected[shuffled_position], item, i32, sum);
  }
  constexpr int terms = probe_items / probe_sums;
  for (int first = 0; first < probe_sums; ++first)
    put(expected[sums_position], first, f32, terms * first + probe_sums * terms * (terms - 1) / 2);
  return memories == expected;
}

}  // namespace tw::runtime::opencl
