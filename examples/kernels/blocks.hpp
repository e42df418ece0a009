#pragma once

#include <tilewright/kernels/gemm.hpp>

/// All that differs between a kernel's text for a CPU and for a GPU.
namespace examples {

using tw::kernels::Blocks;

/// For a product whose operands have this type: those of the ready-made GEMM.
inline Blocks blocks_for(const tw::Target& target, tw::DataType type,
                         tw::Precision precision = tw::Precision::full,
                         tw::kernels::GemmShape shape = {}) {
  return tw::kernels::gemm(target, {.type = type, .precision = precision}, shape).defaults();
}

/// For `nearest_neighbour`. Only its queries are shared out, so a large GPU needs lower blocks.
inline Blocks search_blocks_for(const tw::Target& target, tw::DataType type) {
  if (target.kind == tw::Target::Kind::cpu || target.vendor != tw::Target::Vendor::nvidia)
    return blocks_for(target, type);
  if (tw::size_of(type) > 2 || target.compute_capability < 80) return {80, 256, 16};
  return target.has_wgmma ? blocks_for(target, type) : Blocks{64, 256, 32};
}

}  // namespace examples
