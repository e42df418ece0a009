#include "tune/comparison.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "support/diagnostics.hpp"
#include "support/nibbles.hpp"
#include "support/scalars.hpp"
#include "support/types.hpp"

namespace tw::tune {
namespace {

bool is_close(Scalar actual, Scalar expected, const Tolerance& tolerance) {
  const DataType type = expected.type();
  if (type == boolean) return actual == expected;
  if (!is_float(type)) {
    // Doubles cannot tell all 64-bit integers apart.
    const bool is_less =
        is_unsigned(type) ? actual.bits() < expected.bits() : as_int(actual) < as_int(expected);
    const std::uint64_t apart =
        is_less ? expected.bits() - actual.bits() : actual.bits() - expected.bits();
    return static_cast<double>(apart) <= tolerance.absolute;
  }
  const double have = as_double(actual);
  const double want = as_double(expected);
  if (std::isnan(want)) return std::isnan(have);
  if (std::isinf(want)) return have == want;
  return std::abs(have - want) <= tolerance.absolute + tolerance.relative * std::abs(want);
}

Scalar far_from(Scalar value) {
  const DataType type = value.type();
  if (type == boolean) return value.bits() == 0;
  if (is_float(type)) {
    const bool is_nan = std::isnan(as_double(value));
    return convert(is_nan ? 0.0 : std::numeric_limits<double>::quiet_NaN(), type);
  }
  return Scalar::from_bits(type, value.bits() ^ (std::uint64_t{1} << (bit_width_of(type) - 1)));
}

/// A few units in the last place of the half types, whose sums are formed in f32.
double relative_tolerance_of(DataType type) {
  if (is_small_float(type)) return 0.25;
  switch (type) {
    case bf16: return 3e-2;
    case f16: return 4e-3;
    case f32: return 1e-4;
    default: return 1e-10;
  }
}

}  // namespace

Snapshot::Snapshot(const Tensor& tensor)
    // Two 4-bit elements are compared as the byte that they make.
    : type_{is_nibble(tensor.type()) ? u8 : tensor.type()},
      shape_{as_stored(tensor.type(), {tensor.shape()}, {}).shape},
      count_{element_count(shape_)},
      element_bytes_{size_of(type_)},
      bytes_(count_ * element_bytes_) {
  tensor.download(tensor.type(), bytes_);
}

Snapshot Snapshot::unlike() const {
  Snapshot result = *this;
  for (std::int64_t element = 0; element < count_; ++element) {
    const std::uint64_t bits = far_from((*this)[element]).bits();
    std::memcpy(&result.bytes_[element * element_bytes_], &bits, element_bytes_);
  }
  return result;
}

Tolerance Snapshot::usual_tolerance() const {
  if (!is_float(type_)) return {};
  // The median, since a mean would follow a few huge values and let everything pass.
  constexpr std::int64_t samples = 100'000;
  std::vector<double> sizes;
  for (std::int64_t element = 0; element < count_; element += count_ / samples | 1) {
    const double size = std::abs(as_double((*this)[element]));
    if (std::isnormal(size)) sizes.push_back(size);
  }
  const double relative = relative_tolerance_of(type_);
  if (sizes.empty()) return {relative, 0};
  const auto median = sizes.begin() + (std::ssize(sizes) - 1) / 2;
  std::ranges::nth_element(sizes, median);
  return {relative, relative * *median};
}

std::optional<std::int64_t> Snapshot::find_mismatch(const Snapshot& actual,
                                                    const Tolerance& tolerance,
                                                    std::int64_t start) const {
  if (start == 0 && count_ > 0 &&
      std::memcmp(actual.bytes_.data(), bytes_.data(), bytes_.size()) == 0) {
    return std::nullopt;
  }
  for (std::int64_t element = start; element < count_; ++element) {
    if (!is_close(actual[element], (*this)[element], tolerance)) return element;
  }
  return std::nullopt;
}

Scalar Snapshot::operator[](std::int64_t element) const {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &bytes_[element * element_bytes_], element_bytes_);
  return Scalar::from_bits(type_, bits);
}

std::string Snapshot::coordinates_of(std::int64_t element) const {
  Shape coordinates(shape_.size());
  for (int axis = rank_of(shape_) - 1; axis >= 0; --axis) {
    coordinates[axis] = element % shape_[axis];
    element /= shape_[axis];
  }
  return to_string(coordinates);
}

}  // namespace tw::tune
