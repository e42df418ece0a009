#pragma once

#include "ir/builder.hpp"
#include "support/small_floats.hpp"

/// Conversions of small floats in integer arithmetic, which no driver rounds or flushes.
namespace tw::passes {

/// From codes in u8 to the f32 that they stand for.
[[nodiscard]] ir::Id emit_decoding(ir::Builder& builder, const SmallFloat& format, ir::Id codes);

/// From f32 to codes in u8.
[[nodiscard]] ir::Id emit_encoding(ir::Builder& builder, const SmallFloat& format, ir::Id values,
                                   Conversion how);

/// Any number as an f32, rounded to odd: the lowest bit records that some were lost, so that a
/// second rounding is right.
[[nodiscard]] ir::Id emit_f32_for_rounding(ir::Builder& builder, ir::Id value);

}  // namespace tw::passes
