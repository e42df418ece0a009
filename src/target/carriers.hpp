#pragma once

#include "support/types.hpp"
#include "tilewright/target.hpp"

/// The types in which values enter and leave a kernel.
namespace tw::target {

/// The 32-bit type that holds every value of a narrower one.
[[nodiscard]] inline DataType word_of(DataType type) {
  if (size_of(type) >= 4) return type;
  if (is_float(type)) return f32;
  return is_signed_integer(type) ? i32 : u32;
}

/// Whether f16 is added, multiplied and compared as such, and not through f32.
[[nodiscard]] inline bool computes_in_f16(const Target& target) {
  if (target.api != Target::Api::opengl_es) return target.has_f16;
  return target.gles.precision_by_type || target.gles.explicit_f16;
}

/// Of a scalar argument. PowerVR takes f16 ones as f32, and GLSL's blocks have no f16.
[[nodiscard]] inline DataType carrier_of(DataType type, const Target& target) {
  const bool takes_f16 = target.has_f16 && target.vendor != Target::Vendor::powervr &&
                         target.api != Target::Api::opengl_es;
  return type == f16 && takes_f16 ? f16 : word_of(type);
}

/// Of the texels of an image that holds `type`. It holds bf16 as u16, and bool as u8.
[[nodiscard]] inline DataType texel_of(DataType type, const Target& target) {
  if (type == f16 && target.has_f16 && target.api != Target::Api::opengl_es) return f16;
  return word_of(type == bf16 ? u16 : type);
}

}  // namespace tw::target
