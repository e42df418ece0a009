#pragma once

#include "support/types.hpp"
#include "target/features.hpp"
#include "tilewright/target.hpp"

/// The types in which values enter and leave a kernel.
namespace tw::target {

/// The 32-bit type that holds every value of a narrower one.
[[nodiscard]] inline DataType word_of(DataType type) {
  if (size_of(type) >= 4) return type;
  if (is_float(type)) return f32;
  return is_signed_integer(type) ? i32 : u32;
}

/// Of a scalar argument.
[[nodiscard]] inline DataType carrier_of(DataType type, const Target& target) {
  return type == f16 && features_of(target).has_f16_arguments ? f16 : word_of(type);
}

/// Of the texels of an image that holds `type`. It holds bf16 as u16, and bool as u8.
[[nodiscard]] inline DataType texel_of(DataType type, const Target& target) {
  if (type == f16 && features_of(target).has_f16_texels) return f16;
  return word_of(type == bf16 ? u16 : type);
}

}  // namespace tw::target
