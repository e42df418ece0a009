#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "tilewright/fusion.hpp"
#include "tilewright/kernels/blocks.hpp"

/// What the ready-made kernels share.
namespace tw::kernels {

template <class... Args>
void check(bool holds, SourceLocation location, fmt::format_string<Args...> text, Args&&... args) {
  if (!holds)
    throw Error{Error::Kind::user, fmt::format(text, std::forward<Args>(args)...), location};
}

/// What `write` gives. Errors, now or later, name `location` in place of this library's own lines.
[[nodiscard]] Kernel write_for(SourceLocation location, const std::function<Kernel()>& write);

/// The search tries halves and doubles of each of `defaults` but those that are `fixed`.
[[nodiscard]] Recipe make_recipe(std::string name, Blocks defaults,
                                 std::function<Kernel(Blocks)> write, SourceLocation location,
                                 const std::vector<int Blocks::*>& fixed = {});

/// A copy whose results the tuner keeps apart from those with another `epilogue`. That gets the
/// elements of `sums`.
[[nodiscard]] Recipe keyed_by(const Recipe& recipe, const std::vector<Piece>& epilogue,
                              const TensorInfo& sums, SourceLocation location);

/// "reduce_sum", from `names` in the order of an enum. Tuning files hold them, so they never
/// change.
template <class Enum>
[[nodiscard]] std::string name_with(std::string_view kernel, std::span<const char* const> names,
                                    Enum choice, SourceLocation location) {
  const auto number = static_cast<std::size_t>(choice);
  check(number < names.size(), location, "{} has no choice numbered {}", kernel, number);
  return fmt::format("{}_{}", kernel, names[number]);
}

[[nodiscard]] inline bool is_cpu(const Target& target) { return target.kind == Target::Kind::cpu; }
// Through OpenCL, where their products are not staged.
[[nodiscard]] inline bool is_mali(const Target& target) {
  return target.vendor == Target::Vendor::mali && target.api == Target::Api::opencl;
}
[[nodiscard]] inline bool is_adreno(const Target& target) {
  return target.vendor == Target::Vendor::adreno && target.api == Target::Api::opencl;
}
[[nodiscard]] inline bool is_nvidia(const Target& target) {
  return target.vendor == Target::Vendor::nvidia;
}
/// Whether a work-item can hold some 200 words.
[[nodiscard]] inline bool has_many_registers(const Target& target) {
  return target.vendor == Target::Vendor::nvidia || target.vendor == Target::Vendor::amd;
}
[[nodiscard]] inline bool is_float_type(DataType type) {
  return type == f16 || type == bf16 || type == f32 || type == f64;
}
[[nodiscard]] inline std::int64_t count_blocks(std::int64_t extent, std::int64_t block) {
  return extent < 1 ? 0 : (extent - 1) / block + 1;
}
[[nodiscard]] inline std::int64_t largest_divisor(std::int64_t number, std::int64_t most) {
  while (number % most != 0) --most;
  return most;
}
[[nodiscard]] inline int rank_in(const TensorInfo& info) {
  return static_cast<int>(info.shape.size());
}
[[nodiscard]] inline TensorInfo any_sizes(DataType type, int rank) {
  return {type, Shape(rank, dynamic)};
}

void check_rank(std::string_view kernel, const TensorInfo& src, int least, int most,
                SourceLocation location);
void check_floats(std::string_view kernel, DataType type, SourceLocation location);
/// `axis`, counted from the end if it is negative.
[[nodiscard]] int resolve_axis(const TensorInfo& src, int axis, SourceLocation location);
void check_order(const TensorInfo& src, const std::vector<int>& order, SourceLocation location);
/// On every axis but `except`.
void require_same_sizes(KernelWriter& w, const TensorOperand& a, const TensorOperand& b,
                        int except = -1);

inline constexpr int texel = 4;  ///< Its elements.

/// The likely shape, with the padding of its texels if the hint has a format. A store to texels
/// must cover whole ones.
[[nodiscard]] Shape padded_shape(const TensorInfo& hint);

/// The power of two that holds `extent`, but from `least` to `most`. For a dynamic one, `most`.
[[nodiscard]] int block_for(std::int64_t extent, int least, int most);
/// The same in finer steps, for a tile whose padding costs as much as its elements. A CPU takes a
/// thin axis exactly, and otherwise four sizes between two powers of two.
[[nodiscard]] int close_block_for(const Target& target, std::int64_t extent, int least, int most);
/// The same for rows that are taken one by one. A CPU with masks pads those to whole vectors.
[[nodiscard]] int row_block_for(const Target& target, std::int64_t extent, int least, int most);

/// The power of two that holds `extent` rows, as long as the tile has at most so many `elements`.
[[nodiscard]] int rows_for(std::int64_t extent, int columns, int elements);
/// The least multiple of `unit` that covers `extent` in as few blocks as `most` would.
[[nodiscard]] int even_block_for(std::int64_t extent, int unit, int most);
/// The accumulators of `type` in one of a CPU's vectors.
[[nodiscard]] inline int count_lanes(const Target& target, DataType type) {
  return std::max(target.vector_bytes / static_cast<int>(size_of(accumulator_of(type))), 1);
}
/// `m` by `n` on the two innermost of `rank` axes, as far as there are any.
[[nodiscard]] Shape innermost_tile(int rank, Blocks blocks);

/// How operands are staged is the compiler's choice, so only it can tell what room they take. A
/// launch of which nothing is known takes the most.
[[nodiscard]] bool has_room_for(const Kernel& kernel, Target target);

}  // namespace tw::kernels
