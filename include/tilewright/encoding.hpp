#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "tilewright/data_type.hpp"
#include "tilewright/error.hpp"

/// Host data for the types that C++ lacks, such as fp8 and i4.
namespace tw {
TILEWRIGHT_BEGIN_PUBLIC

/// Returns the bytes of a dense tensor of `type`, for `upload` or `interpret`. Each value is
/// rounded to nearest even and saturated. A 4-bit type needs an even number of values.
[[nodiscard]] std::vector<std::byte> encode(DataType type, std::span<const float> values,
                                            SourceLocation location = SourceLocation::current());

/// Returns the values in the bytes of a dense tensor of `type`.
[[nodiscard]] std::vector<float> decode(DataType type, std::span<const std::byte> bytes,
                                        SourceLocation location = SourceLocation::current());

TILEWRIGHT_END_PUBLIC
}  // namespace tw
