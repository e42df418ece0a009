#pragma once

#include <cstdint>
#include <tilewright/tilewright.hpp>
#include <utility>

/// All that differs between a kernel's text for a CPU and for a GPU.
namespace examples {

/// A work-group computes `m` by `n` elements of a product, in steps of `k`.
struct Blocks {
  int m;
  int n;
  int k;
};

/// Whether `target` multiplies this type on tensor cores.
inline bool uses_tensor_cores(const tw::Target& target, tw::DataType type,
                              tw::Precision precision = tw::Precision::full) {
  const bool type_suits = type == tw::f16 || type == tw::bf16 || type == tw::i8 || type == tw::u8 ||
                          (type == tw::f32 && precision == tw::Precision::tf32);
  return type_suits && target.compute_capability >= 80;
}

/// For a product whose operands have this type.
inline Blocks blocks_for(const tw::Target& target, tw::DataType type,
                         tw::Precision precision = tw::Precision::full) {
  if (target.kind == tw::Target::Kind::cpu) return {384, 256, 128};
  if (uses_tensor_cores(target, type, precision)) {
    // Whatever the type, a step is so many bytes deep.
    const auto bytes = static_cast<int>(tw::size_of(type));
    return target.has_wgmma ? Blocks{128, 256, 128 / bytes} : Blocks{128, 128, 64 / bytes};
  }
  return type == tw::f64 ? Blocks{128, 128, 8} : Blocks{128, 256, 16};
}

/// For an `m` by `n` product, with less of the work spent past its edges.
inline Blocks gemm_blocks_for(const tw::Target& target, tw::DataType type, tw::Precision precision,
                              std::int64_t m, std::int64_t n) {
  Blocks blocks = blocks_for(target, type, precision);
  if (target.kind == tw::Target::Kind::cpu && m > 0) {
    // A CPU takes any height, so the rows are shared out evenly.
    const std::int64_t strips = (m + blocks.m - 1) / blocks.m;
    blocks.m = static_cast<int>((m + strips - 1) / strips);
  }
  if (!target.has_wgmma || !uses_tensor_cores(target, type, precision)) return blocks;
  // wgmma takes its blocks either way up.
  const auto count = [&](std::int64_t rows, std::int64_t columns) {
    return (m + rows - 1) / rows * ((n + columns - 1) / columns);
  };
  if (count(blocks.n, blocks.m) < count(blocks.m, blocks.n)) std::swap(blocks.m, blocks.n);
  return blocks;
}

/// For `nearest_neighbour`. Only its queries are shared out, so a large GPU needs lower blocks.
inline Blocks search_blocks_for(const tw::Target& target, tw::DataType type) {
  const bool is_gpu = target.kind == tw::Target::Kind::gpu;
  if (is_gpu && !uses_tensor_cores(target, type)) return {80, 256, 16};
  return is_gpu && !target.has_wgmma ? Blocks{64, 256, 32} : blocks_for(target, type);
}

/// For `attention`: `m` queries meet `n` keys at a time, over the whole head.
inline Blocks attention_blocks_for(const tw::Target& target, tw::DataType type, int head_size) {
  if (target.kind == tw::Target::Kind::cpu) return {128, 64, head_size};
  const bool has_room = target.local_memory_bytes >= std::int64_t{96} * 1024;
  if (!uses_tensor_cores(target, type)) {
    return has_room ? Blocks{64, 64, head_size} : Blocks{16, 16, head_size};
  }
  if (!has_room) return {64, 64, head_size};
  return {128, target.has_wgmma ? 128 : 64, head_size};
}

}  // namespace examples
