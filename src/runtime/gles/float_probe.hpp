#pragma once

#include <string>

#include "runtime/gles/context.hpp"

namespace tw::runtime::gles {

/// Computes a sum that rounds up, a product that overflows, and the difference of two infinities.
inline constexpr const char* float_probe_source = R"(#version 310 es
layout(local_size_x = 1) in;
layout(std430, binding = 0) buffer Numbers { highp float x[8]; };
void main() {
  x[5] = x[0] + x[1];
  x[6] = x[2] * x[2];
  x[7] = x[3] - x[4];
}
)";

/// Whether floats round to nearest and have infinities and NaN, none of which OpenGL ES demands.
[[nodiscard]] bool probe_floats(Context& context, const std::string& source = float_probe_source);

}  // namespace tw::runtime::gles
