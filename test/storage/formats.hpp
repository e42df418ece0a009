#pragma once

#include <cstdint>
#include <vector>

#include "harness/harness.hpp"
#include "support/diagnostics.hpp"
#include "support/packing.hpp"
#include "support/scalars.hpp"
#include "support/types.hpp"
#include "tilewright/tilewright.hpp"

namespace tw::test {

inline bool holds(TensorFormat format, std::int64_t channels) {
  return format.storage() != Storage::single_texture_2d || channels <= 4;
}

inline TensorInfo any_size(DataType type, int rank) { return {type, Shape(rank, dynamic)}; }

/// Numbers from 1 to `greatest`, in no order that a wrong address would keep.
inline std::vector<int> jumble(const Shape& shape, int greatest, unsigned seed = 1) {
  std::vector<int> values(element_count(shape));
  for (int& value : values) {
    seed = seed * 1664525U + 1013904223U;
    value = 1 + static_cast<int>(seed >> 16U) % greatest;
  }
  return values;
}

}  // namespace tw::test
