#include "target/matrix_instructions.hpp"

#include <array>

namespace tw::target {
namespace {

using enum MatrixInstruction::Family;

constexpr auto table = std::to_array<MatrixInstruction>({
    {wgmma, f16, 64, 256, 16, 128, true, "f32.f16.f16"},
    {wgmma, bf16, 64, 256, 16, 128, true, "f32.bf16.bf16"},
    {wgmma, i8, 64, 256, 32, 128, false, "s32.s8.s8"},
    {wgmma, u8, 64, 256, 32, 128, false, "s32.u8.u8"},
    {wgmma, f32, 64, 256, 8, 128, false, "f32.tf32.tf32"},
    {mma_sync, f16, 16, 8, 16, 32, true, "f32.f16.f16.f32"},
    {mma_sync, bf16, 16, 8, 16, 32, true, "f32.bf16.bf16.f32"},
    {mma_sync, i8, 16, 8, 32, 32, false, "s32.s8.s8.s32"},
    {mma_sync, u8, 16, 8, 32, 32, false, "s32.u8.u8.s32"},
    {mma_sync, f32, 16, 8, 8, 32, false, "f32.tf32.tf32.f32"},
});

}  // namespace

std::span<const MatrixInstruction> matrix_instructions() { return table; }

std::string_view name_of(MatrixInstruction::Family family) {
  return family == wgmma ? "wgmma" : "mma.sync";
}

bool has(const Target& target, MatrixInstruction::Family family) {
  const bool has_tensor_cores =
      target.has_inline_ptx && target.compute_capability >= 80 && target.subgroup_size == 32;
  return has_tensor_cores && (family == mma_sync || target.has_wgmma);
}

bool rounds_in_pairs(const Target& target, const Shape& shape, Rounding rounding) {
  return has(target, mma_sync) && element_count(shape) % 2 == 0 &&
         (rounding == Rounding::standard || rounding == Rounding::nearest_even);
}

}  // namespace tw::target
