#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>

#include "tilewright/kernels/gemm.hpp"
#include "tilewright/kernels/streaming.hpp"

/// Estimates in cycles, by which the ready-made kernels choose blocks, splits and algorithms.
namespace tw::kernels {

/// Stands for an extent that is not known.
inline constexpr std::int64_t usual_extent = 4096;

[[nodiscard]] inline std::int64_t likely_extent(std::int64_t extent) {
  return extent == dynamic ? usual_extent : std::max<std::int64_t>(extent, 1);
}

/// A GPU waits for latencies, issues instructions and moves memory at once, though not wholly.
[[nodiscard]] inline double overlapped(double waiting, double issuing, double moving) {
  return std::hypot(waiting, issuing, moving);
}

/// For one core to read or write a byte, in runs of so many.
[[nodiscard]] inline double cpu_cycles_of_byte(double run) {
  constexpr double bytes_per_cycle = 10;
  constexpr double bytes_to_start_run = 150;
  return (1 + bytes_to_start_run / (run + bytes_to_start_run)) / bytes_per_cycle;
}

/// How many vectors of multiply-adds one core does in a cycle of a product.
[[nodiscard]] double cpu_vectors_per_cycle(const Target& target, DataType type);

[[nodiscard]] std::int64_t count_groups(GemmShape shape, Blocks blocks);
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

/// The work of attention, where each group takes some queries past all of their keys.
struct AttentionWork {
  DataType type;
  double groups;
  double most_steps;  ///< Of one group.
  double mean_steps;  ///< They are fewer where blocks are wholly masked.
  int head_size;
  int value_size;
  double bytes;  ///< Of all its tensors.
};

/// It weighs padding and idle units against what each step costs whatever its size.
[[nodiscard]] double attention_cycles(const Target& target, const AttentionWork& work,
                                      Blocks blocks);

/// The work of a kernel whose work-items each take `m` pixels of a row, and `n` of their channels.
struct WindowWork {
  DataType type;
  Shape dst;  ///< Its last two axes are those pixels and channels.
  double src_elements_of_result = 1;
  std::int64_t taps = 1;
  std::int64_t stride = 1;  ///< These two are along a row, in the pixels that a step loads.
  std::int64_t dilation = 1;
  /// Several pixels take so many taps of a row in one step, and load what those share once.
  std::int64_t taps_per_step = 1;
  bool has_weights = false;
  std::int64_t inputs_per_group = 1;
  std::int64_t outputs_per_group = 1;
};

/// It weighs the loads that neighbouring pixels share against padding and registers.
[[nodiscard]] double window_cycles(const Target& target, const WindowWork& work, Blocks blocks);

/// Of one more launch, which does little but read and write so many bytes.
[[nodiscard]] double stage_cycles(const Target& target, double bytes);

/// Keeps the cheapest of some choices. A slight gain is not worth another kernel, so the usual ones
/// come first.
template <class Choice>
struct Cheapest {
  void consider(const Choice& other, double its_cycles) {
    if (its_cycles >= 0.97 * cycles) return;
    choice = other;
    cycles = its_cycles;
  }

  Choice choice{};
  double cycles = std::numeric_limits<double>::infinity();
};

/// How some work runs. With several parts, each takes a share of its loop, and a second stage joins
/// their results.
template <class Tile>
struct Split {
  Tile blocks;
  std::int64_t parts = 1;
  double cycles = 0;
};

/// The first stage of some work that is split into parts.
template <class Tile>
struct Estimate {
  Tile blocks;
  double cycles;
  double groups;  ///< Of each part.
};

inline constexpr std::int64_t most_parts = 256;

/// For a loop over so many elements.
[[nodiscard]] inline std::int64_t count_most_parts(std::int64_t elements) {
  constexpr std::int64_t shortest_part = 256;
  return std::min(elements / shortest_part, most_parts);
}

/// The cheapest with at most `most` parts, each of which leaves so many `bytes` to the second
/// stage. `estimate` takes a number of parts, and gives an `Estimate` with its best blocks.
template <class Estimator>
[[nodiscard]] auto choose_split(const Target& target, std::int64_t most, double bytes,
                                const Estimator& estimate) {
  const auto whole = estimate(1);
  Split<std::remove_const_t<decltype(whole.blocks)>> best{whole.blocks, 1, whole.cycles};
  const auto consider = [&](std::int64_t parts) {
    const auto [blocks, first_stage, groups] = estimate(parts);
    const double cycles =
        first_stage + stage_cycles(target, 2 * bytes * static_cast<double>(parts));
    // A slight gain is not worth two more kernels, nor a slighter one more parts.
    if (cycles < (best.parts == 1 ? 0.85 : 0.98) * best.cycles) best = {blocks, parts, cycles};
    return std::max(groups, 1.0);
  };
  const double units = target.compute_units;
  for (std::int64_t parts = 2; parts <= most && best.cycles > stage_cycles(target, 0); parts *= 2) {
    const double groups = consider(parts);
    const double waves = std::ceil(groups * static_cast<double>(parts) / units);
    // As many parts as fill the same waves.
    const std::int64_t filling = std::min(static_cast<std::int64_t>(waves * units / groups), most);
    if (filling > parts) consider(filling);
    if (waves > 8) break;
  }
  return best;
}

}  // namespace tw::kernels
