#pragma once

#include <functional>

#include "tilewright/kernels/gemm.hpp"

/// Estimates in cycles, by which the ready-made kernels choose blocks, splits and algorithms.
namespace tw::kernels {

/// Of a product. It weighs padding and idle units against moving the operands more often.
/// Those take a GPU so many times as long to copy as `copying` says.
[[nodiscard]] double product_cycles(const Target& target, DataType type, GemmShape shape,
                                    Blocks blocks, Precision precision = Precision::full,
                                    double copying = 1);
/// The same, where the result takes so many `groups`.
[[nodiscard]] double product_cycles(const Target& target, DataType type, std::int64_t groups,
                                    std::int64_t depth, Blocks blocks,
                                    Precision precision = Precision::full, double copying = 1);

/// Of one more launch, which does little but read and write so many bytes.
[[nodiscard]] double stage_cycles(const Target& target, double bytes);

/// How a product runs. With several parts, each sums a share of K, and a second stage adds them up.
struct Split {
  Blocks blocks;
  std::int64_t parts = 1;
  double cycles = 0;
};

inline constexpr std::int64_t most_parts = 256;

/// The cheapest, where `blocks_for` gives the blocks for a batch of parts.
[[nodiscard]] Split choose_split(const Target& target, DataType type, GemmShape shape,
                                 const std::function<Blocks(GemmShape)>& blocks_for,
                                 Precision precision = Precision::full);

}  // namespace tw::kernels
