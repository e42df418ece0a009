#pragma once

#include <cstdint>
#include <string_view>

#include "tilewright/data_type.hpp"

namespace tw::target {

/// A CPU's matrix unit. One work-item has all of its registers, which are opaque: they are filled
/// from memory, and stored to it. It multiplies words of factors, as a `DotInstruction` does.
/// Its extension expands the products that name it.
struct SerialMatrixUnit {
  std::string_view name;
  bool (*takes)(DataType factor);
  /// One instruction has so many columns, and at most so many rows and words of K.
  std::int64_t side;
  /// The registers hold the accumulators of so many instructions down, by as many across.
  std::int64_t blocks;
  /// A product of fewer multiply-adds of words does not repay setting the unit up.
  std::int64_t least_work;
};

}  // namespace tw::target
