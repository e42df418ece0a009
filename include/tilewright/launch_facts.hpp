#pragma once

#include <compare>
#include <vector>

#include "tilewright/tensor_format.hpp"

namespace tw {
TILEWRIGHT_BEGIN_PUBLIC

/// What generated code may assume of one tensor argument.
struct TensorFacts {
  /// Elements along the innermost axis are adjacent.
  bool unit_stride = true;
  /// Its offset, its outer strides and its innermost size are multiples of 16 bytes.
  bool aligned = false;
  /// A format given at its declaration comes first. The facts above say nothing of texels.
  TensorFormat format{};
  /// It shares no memory with an argument that the kernel writes, nor with any if it is written.
  bool disjoint = false;
  /// Its own sizes and offsets fit 32 bits. Only a kernel with a wide index needs to be told.
  bool narrow = false;

  friend auto operator<=>(const TensorFacts&, const TensorFacts&) = default;
};

/// Facts that only a launch knows. A device finds them itself and keeps one program for each set.
struct LaunchFacts {
  /// By position among all arguments. Arguments past the end have the default facts.
  std::vector<TensorFacts> tensors{};
  /// Every tensor is `disjoint`, whatever its own facts say.
  bool disjoint = false;
  /// Sizes or offsets are so large that `index` needs 64 bits.
  bool wide_index = false;
  /// The conditions of all the kernel's calls of `KernelWriter::specialise` hold.
  bool specialised = false;

  friend auto operator<=>(const LaunchFacts&, const LaunchFacts&) = default;
};

TILEWRIGHT_END_PUBLIC
}  // namespace tw
