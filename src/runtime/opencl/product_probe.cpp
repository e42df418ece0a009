#include "runtime/opencl/product_probe.hpp"

#include <cstring>

#include "support/scalars.hpp"
#include "support/types.hpp"
#include "target/extension.hpp"
#include "tilewright/kernel_writer.hpp"

namespace tw::runtime::opencl {
namespace {

using ProbedProduct = ProductProbe::Product;

// Each product multiplies the first rows of one matrix of bytes by its first rows, transposed.
constexpr int byte_rows = 64;
constexpr int byte_columns = 32;
constexpr int result_columns = 32;
/// Codes of fp8 from 0.5 to 1.5, of either sign, whose sums are exact even in 14 bits.
constexpr int fp8_kept_bits = 0x84;
constexpr int fp8_set_bits = 0x38;

int byte_at(int row, int column) {
  if (row < 2) return row == 0 ? 0xff : 0x80;
  return (row * 73 + column * 29 + row * column) % 256;
}

std::vector<ProbedProduct> list_products(const Target& target, ProductPath path) {
  if (path == ProductPath::dots)
    return {{u8, i8, 3}, {i8, u8, 3}, {i8, i8, 3}, {u8, u8, 3}, {i8, u8, 3, 0x0f}};
  if (path == ProductPath::bf16_dots) return {{bf16, bf16, 3}};
  if (path == ProductPath::amx)
    return {{bf16, bf16, 64}, {u8, i8, 64}, {i8, u8, 64}, {i8, i8, 64}, {u8, u8, 64}};
  if (path == ProductPath::matrix_unit) {
    std::vector<ProbedProduct> all;
    for (const target::MatrixInstruction& row : target::matrix_instructions(target))
      all.push_back({row.lhs.element, row.rhs.element, byte_rows});
    return all;
  }
  // wgmma takes 64 rows, and leaves 32 to mma.sync.
  std::vector<ProbedProduct> products{{u8, i8, 64}, {i8, u8, 64}, {u8, i8, 32}, {i8, u8, 32}};
  if (!target.has_wgmma) return products;
  for (const DataType lhs : {f8e4m3, f8e5m2}) {
    for (const DataType rhs : {f8e4m3, f8e5m2}) products.push_back({lhs, rhs, 64});
  }
  return products;
}

Shape results_shape(const std::vector<ProbedProduct>& products) {
  return {std::ssize(products), byte_rows, result_columns};
}

Kernel write_products(const std::vector<ProbedProduct>& products, ProductPath path) {
  KernelWriter w{"product_probe"};
  const auto x = w.declare_tensor_argument("x", {u8, {byte_rows, byte_columns}});
  const auto results = w.declare_tensor_argument("results", {f32, results_shape(products)});
  const bool is_dot = path == ProductPath::dots || path == ProductPath::bf16_dots;
  const Sampler scope = Sampler{}.scope(is_dot ? Scope::item : Scope::group);
  if (!is_dot && path != ProductPath::amx) w.set_group_size({128});
  const auto factor = [&](DataType type, int rows, int mask) {
    const Value bytes = w.load(x, {0, 0}, {rows, byte_columns}, scope) & mask;
    if (size_of(type) > 1) return cast(bit_cast(bytes, i8), type);
    return is_float(type) ? bit_cast((bytes & fp8_kept_bits) | fp8_set_bits, type)
                          : bit_cast(bytes, type);
  };
  for (int number = 0; const auto& [lhs, rhs, rows, mask] : products) {
    const Value left = factor(lhs, rows, 0xff);
    const Value sums = matmul(left, transpose(factor(rhs, result_columns, mask)), Precision::fp8);
    w.store(results, cast(sums, f32), {number++, 0, 0}, scope);
  }
  return w.emit_kernel();
}

double factor_at(DataType type, int byte) {
  if (size_of(type) > 1) type = i8;
  const int code = is_float(type) ? (byte & fp8_kept_bits) | fp8_set_bits : byte;
  return as_double(Scalar::from_bits(type, code));
}

}  // namespace

ProductProbe::ProductProbe(const Target& target, ProductPath path)
    : products_{list_products(target, path)},
      kernel_{write_products(products_, path)},
      code_{generate(kernel_, target, {.facts = {.disjoint = true}})} {}

LaunchPlan ProductProbe::plan() const {
  return code_.plan(
      {TensorGeometry{{byte_rows, byte_columns}}, TensorGeometry{results_shape(products_)}});
}

ProbeKernel::Memories ProductProbe::memories() const {
  std::vector<std::byte> bytes(std::size_t{byte_rows} * byte_columns);
  for (int at = 0; at < std::ssize(bytes); ++at)
    bytes[at] = static_cast<std::byte>(byte_at(at / byte_columns, at % byte_columns));
  return {bytes, std::vector<std::byte>(element_count(results_shape(products_)) * sizeof(float))};
}

bool ProductProbe::is_right(const ProbeKernel::Memories& memories) const {
  std::vector<float> found(memories[1].size() / sizeof(float));
  std::memcpy(found.data(), memories[1].data(), memories[1].size());
  std::vector<float> expected(found.size());
  for (int number = 0; const auto& [lhs, rhs, rows, mask] : products_) {
    for (int at = 0; at < rows * result_columns; ++at) {
      double sum = 0;
      for (int k = 0; k < byte_columns; ++k) {
        sum += factor_at(lhs, byte_at(at / result_columns, k)) *
               factor_at(rhs, byte_at(at % result_columns, k) & mask);
      }
      expected[number * byte_rows * result_columns + at] = static_cast<float>(sum);
    }
    ++number;
  }
  return found == expected;
}

}  // namespace tw::runtime::opencl
