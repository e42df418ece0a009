#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "harness/harness.hpp"           // IWYU pragma: export
#include "matrix/matrix.hpp"             // IWYU pragma: export
#include "tilewright/kernel_writer.hpp"  // IWYU pragma: export

namespace tw::test {

/// The fastest way that suits a kernel. A target that lacks it must take the next that it has.
enum class Cores : std::uint8_t { wgmma, mma_sync, none, any };
enum class Copies : std::uint8_t { tma, cp_async, none, any };

struct Path {
  Cores cores = Cores::wgmma;
  Copies copies = Copies::tma;
  /// If not zero: with wgmma, some operand's swizzle is this wide.
  int swizzle_bytes = 0;
  /// Every operand is copied asynchronously, and with wgmma each product overlaps the next.
  bool is_fully_pipelined = false;
  /// What the report must say, on a target that has all of compute capability 9.0.
  std::string_view note{};
};

inline constexpr Path full_pipeline{.is_fully_pipelined = true};
inline constexpr Path any_copies{.copies = Copies::any};

/// A kernel whose last argument is its result, and what it must do.
struct Trial {
  Kernel kernel;
  std::vector<Array> inputs;
  DataType result_type;
  std::vector<Matrix> expected;
  Path path{};
  Placement result_placement{};
  Tolerance tolerance{};
  std::function<void(Target&)> change_target{};
};

/// On each of `matrix_backends()`: checks the path that lowering took, the result, and that the
/// memory around the result has not changed.
void check(const Trial& trial, SourceLocation location = SourceLocation::current());

/// For `change_target`: a persistent kernel then has two groups at most, and they take many tiles.
void keep_one_unit(Target& target);

/// A tensor argument of `rank` dynamic extents.
[[nodiscard]] TensorOperand declare(KernelWriter& w, const char* name, DataType type, int rank = 2);

}  // namespace tw::test
