#pragma once

#include <cstdint>

#include "ir/builder.hpp"

namespace tw::target {

/// How a CPU multiplies f32 by powers of two, with one rounding even where a power is no f32.
struct ScaleInstruction {
  std::int64_t width;  ///< Of its vectors.
  /// The exponents are whole numbers in f32.
  ir::Id (*expand)(ir::Builder& builder, ir::Id x, ir::Id exponents);
};

}  // namespace tw::target
