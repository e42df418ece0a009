#pragma once

#include <functional>

#include "tilewright/kernels/gemm.hpp"
#include "tilewright/kernels/streaming.hpp"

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

/// The work of a kernel that is bound by memory.
struct Stream {
  DataType type;
  Shape shape;             ///< Every extent is positive.
  Traversal how;           ///< Its order is spelled out, and its axis counted from the front.
  std::int64_t batch = 1;  ///< How many such tensors one launch has.
  std::int64_t parts = 1;  ///< So many groups share the reduced axis.

  /// The axis along which the result's rows run.
  [[nodiscard]] int written_axis() const { return how.order.back(); }
  /// Whether those are not the tensor's rows.
  [[nodiscard]] bool turns() const { return written_axis() + 1 != std::ssize(shape); }
};

[[nodiscard]] double count_groups(const Stream& stream, const Shape& tile);
/// It weighs short runs of memory, padding and idle units against the work of a large tile.
[[nodiscard]] double stream_cycles(const Target& target, const Stream& stream, const Shape& tile);

/// Of one more launch, which does little but read and write so many bytes.
[[nodiscard]] double stage_cycles(const Target& target, double bytes);

/// The first stage of some work that is split into parts.
struct PartsEstimate {
  double cycles;
  double groups_of_part;
  double bytes_of_part;  ///< Of its results, which a second stage reads.
};

/// Into how many parts, at most `most`, the work is best split.
[[nodiscard]] std::int64_t choose_parts(const Target& target, std::int64_t most,
                                        const std::function<PartsEstimate(std::int64_t)>& estimate);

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
