#pragma once

#include "kernels/cost_model.hpp"
#include "kernels/recipes.hpp"
#include "tilewright/kernels/reduction.hpp"

namespace tw::kernels {

/// What a reduction is written for, beside its blocks.
struct ReduceForm {
  /// A split reduction has two stages. The first gives dst an element on the axis for each part, in
  /// the accumulators' type. The second takes src, those, and dst.
  enum class Stage : std::uint8_t { whole, parts, join };

  DataType type;
  int rank;
  Reduction reduction;
  int axis;
  Stage stage = Stage::whole;

  /// Of what the parts of a line combine to.
  [[nodiscard]] DataType partial_type() const {
    return type == boolean ? i32 : accumulator_of(type);
  }

  friend auto operator<=>(const ReduceForm&, const ReduceForm&) = default;
};

[[nodiscard]] ReduceForm form_of_reduce(const TensorInfo& src, Reduction reduction, int axis,
                                        SourceLocation location);
/// The best blocks, with the axis in at `most` so many parts.
[[nodiscard]] Split<Blocks> plan_reduce(const Target& target, const ReduceForm& form,
                                        const TensorInfo& src, std::int64_t most = 1);
/// The part of dst that one group computes.
[[nodiscard]] Shape results_of_group(const ReduceForm& form, Blocks blocks);
[[nodiscard]] Kernel write_reduce(const ReduceForm& form, Blocks blocks);

}  // namespace tw::kernels
