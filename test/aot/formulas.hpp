#pragma once

#include "tilewright/kernel_writer.hpp"

namespace tw::test::shipped {

/// What the host and the interpreter must agree on, for two scalars of any integer type.
inline std::vector<Value> integer_formulas(const Value& a, const Value& b) {
  return {a + b,
          a - b,
          a * b,
          a / b,
          a % b,
          a << b,
          a >> b,
          a ^ ~b,
          min(a, b),
          max(a, b),
          abs(a),
          -a,
          select(a < b, a & b, a | b),
          cast(saturating_cast(a, i16), a.type()),
          cast(cast(cast(a, f32) * 0.3F - cast(b, f32), i32), a.type())};
}

}  // namespace tw::test::shipped
