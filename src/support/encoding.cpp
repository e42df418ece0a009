#include "tilewright/encoding.hpp"

#include <cstring>

#include "support/diagnostics.hpp"
#include "support/scalars.hpp"
#include "support/types.hpp"

namespace tw {

std::vector<std::byte> encode(DataType type, std::span<const float> values,
                              SourceLocation location) {
  const std::size_t width = bit_width_of(type);
  if (values.size() * width % 8 != 0)
    fail(location, "{} values of {} do not fill whole bytes", values.size(), name_of(type));
  std::vector<std::byte> bytes(values.size() * width / 8);
  for (std::size_t bit = 0; const float value : values) {
    const std::uint64_t code = convert(value, type, {true, Rounding::nearest_even}).bits();
    if (is_nibble(type)) {
      bytes[bit / 8] |= static_cast<std::byte>((code & 15) << bit % 8);
    } else {
      std::memcpy(&bytes[bit / 8], &code, size_of(type));
    }
    bit += width;
  }
  return bytes;
}

std::vector<float> decode(DataType type, std::span<const std::byte> bytes,
                          SourceLocation location) {
  if (bytes.size() % size_of(type) != 0)
    fail(location, "{} bytes are not a whole number of {}", bytes.size(), name_of(type));
  std::vector<float> values;
  values.reserve(bytes.size() * 8 / bit_width_of(type));
  for (std::size_t bit = 0; bit < bytes.size() * 8; bit += bit_width_of(type)) {
    std::uint64_t code = 0;
    std::memcpy(&code, &bytes[bit / 8], size_of(type));
    const Scalar value = convert(Scalar::from_bits(type, code >> bit % 8), f32);
    values.push_back(static_cast<float>(as_double(value)));
  }
  return values;
}

}  // namespace tw
