#include "harness/array.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>
#include <stdexcept>

#include "support/packing.hpp"
#include "support/scalars.hpp"
#include "support/types.hpp"

namespace tw::test {
namespace {

static_assert(std::endian::native == std::endian::little, "elements are copied as low bytes");

/// The bytes of the element with this row-major number.
std::span<std::byte> element(const HostTensor& tensor, std::int64_t number) {
  std::int64_t offset = tensor.offset;
  const std::optional<Packing> packing = has_texels(tensor.format)
                                             ? std::optional{Packing{tensor.format, tensor.shape}}
                                             : std::nullopt;
  for (int axis = rank_of(tensor.shape) - 1; axis >= 0; --axis) {
    const std::int64_t at = number % tensor.shape[axis];
    offset += packing ? packing->distance(axis, at) : at * tensor.strides[axis];
    number /= tensor.shape[axis];
  }
  const std::size_t size = size_of(tensor.type);
  if ((offset + 1) * size > tensor.memory.size()) {
    throw std::out_of_range{"an Array's view passes the end of its memory"};
  }
  return tensor.memory.subspan(offset * size, size);
}

}  // namespace

Array::Array(DataType type, const Shape& shape)
    : memory_{std::make_shared<std::vector<std::byte>>(
          element_count(shape) * bit_width_of(type) / 8, std::byte{0xA5})},
      tensor_{type, *memory_, shape, dense_strides(shape)} {}

Array::Array(DataType type, const Shape& shape, const std::vector<Scalar>& values)
    : Array{type, shape} {
  const std::int64_t count = element_count(shape);
  if (values.size() != 1 && std::ssize(values) != count) {
    throw std::invalid_argument{"an Array takes one value, or one for each element"};
  }
  for (std::int64_t number = 0; number < count; ++number) {
    const std::uint64_t bits = convert(values[values.size() == 1 ? 0 : number], type).bits();
    std::memcpy(element(tensor_, number).data(), &bits, size_of(type));
  }
}

Array Array::view(const Shape& shape, const Shape& strides, std::int64_t offset) const {
  Array result = *this;
  result.tensor_ = {type(), *memory_, shape, strides, offset};
  return result;
}

Array Array::as(DataType type, const Shape& shape) const {
  Array result = *this;
  result.tensor_ = {type, *memory_, shape, dense_strides(shape)};
  return result;
}

Array Array::in(TensorFormat format) const {
  Array result{type(), {stored_elements(format, shape())}};
  result.memory_->reserve(1);  // Its address tells it from other arrays, even if it is empty.
  std::ranges::fill(*result.memory_, std::byte{0x7F});
  result.tensor_ = {type(), *result.memory_, shape(), dense_strides(shape()), 0, format};
  for (std::int64_t number = 0; number < element_count(shape()); ++number) {
    std::ranges::copy(element(tensor_, number), element(result.tensor_, number).begin());
  }
  return result;
}

std::vector<Scalar> Array::scalars() const {
  std::vector<Scalar> values;
  const std::int64_t count = element_count(shape());
  for (std::int64_t number = 0; number < count; ++number) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, element(tensor_, number).data(), size_of(type()));
    // A Scalar would make true of any such byte, and hide a lost store or a lane of -1.
    if (type() == boolean && bits > 1) throw std::domain_error{"a bool is neither 0 nor 1"};
    values.push_back(Scalar::from_bits(type(), bits));
  }
  return values;
}

std::vector<double> Array::doubles() const {
  std::vector<double> values;
  for (const Scalar value : scalars()) values.push_back(as_double(convert(value, f64)));
  return values;
}

std::vector<TensorFormat> all_formats() {
  return {{},
          {Storage::buffer, DataLayout::bhwc},
          {Storage::buffer, DataLayout::dhwc4},
          {Storage::buffer, DataLayout::hdwc4},
          Storage::image_buffer,
          Storage::texture_2d,
          Storage::texture_3d,
          Storage::texture_array,
          Storage::single_texture_2d};
}

}  // namespace tw::test
