#pragma once

#include <functional>
#include <optional>
#include <string>
#include <tilewright/target.hpp>
#include <vector>

#include "fused_kernels.hpp"
#include "matrix.hpp"

namespace bench::fused {

/// Random operands for a kernel, and what it must make of them.
struct Problem {
  std::vector<Matrix> operands;
  /// The shapes of the first operands' tensors, where those are not matrices.
  std::vector<tw::Shape> shapes{};
  tw::TensorInfo result;
  Rows expected;     ///< Computed in float64 from the definition, and not as the kernel does.
  double tolerance;  ///< Of the relative error.
  std::optional<double> flops{};

  [[nodiscard]] tw::Shape shape_of(std::size_t operand) const;
};

struct Workload {
  std::string name;
  std::string sizes;  ///< What the numbers of the shape mean.
  tw::Shape shape;    ///< Of a real model. The first number counts independent rows or heads.
  tw::Kernel (*write)(tw::DataType type, Blocks blocks);
  /// The reference covers the first row, the last, and `sampled_rows` others.
  Problem (*pose)(tw::DataType type, const tw::Shape& shape, std::int64_t sampled_rows);
  /// The blocks to tune over: for tensor cores, and for any other device. A 0 stands for the
  /// shape's number in that place, where the kernel takes a whole axis at once.
  std::vector<Blocks> large_blocks;
  std::vector<Blocks> small_blocks;

  [[nodiscard]] std::vector<Blocks> blocks_for(const tw::Target& target, tw::DataType type,
                                               const tw::Shape& sizes_given) const;
};

[[nodiscard]] std::vector<Workload> workloads();

}  // namespace bench::fused
