#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "tilewright/fusion.hpp"
#include "tilewright/kernels/blocks.hpp"

namespace tw::kernels {
#pragma GCC visibility push(default)

/// The kernel's arguments are a, b and c, and then those that these members add, in their order.
struct GemmOptions {
  DataType type = f32;                    ///< Of a and b: a float, i8 or u8.
  bool transpose_a = false;               ///< a has the shape [K, M].
  bool transpose_b = false;               ///< b has the shape [N, K].
  bool batched = false;                   ///< Every tensor has one more axis, in front.
  Precision precision = Precision::full;  ///< With `tf32`, f32 may use tensor cores.
  bool zero_points = false;  ///< Two i32, which are subtracted from the integers of a and of b.
  bool alpha = false;        ///< A factor of the product, in the accumulators' type.
  /// A factor beta and an addend of the shape of c. The addend may be c itself, and is ignored
  /// where beta is 0. With integers and no `result`, it holds i32.
  bool beta = false;
  std::vector<Piece> epilogue{};  ///< Gets the accumulators: f32 for halves, and i32 for integers.
  /// The type of c. By default `type` for floats, and what the epilogue gives for integers.
  std::optional<DataType> result{};
};

/// The likely sizes: a is [m, k], b is [k, n] and c is [m, n].
struct GemmShape {
  std::int64_t m = dynamic;
  std::int64_t n = dynamic;
  std::int64_t k = dynamic;
  std::int64_t batch = 1;  ///< How many such products one launch has.
};

/// Good blocks, with no tuning, for any kernel whose groups each take a tile of a product's result
/// and loop over K. Near shapes get the same blocks, so a new size seldom costs a compile.
[[nodiscard]] Blocks product_blocks(const Target& target, DataType type, GemmShape shape = {},
                                    Precision precision = Precision::full);

/// c = epilogue(alpha * a x b + beta * addend), in one launch. `Gemm` also splits a long K.
[[nodiscard]] Recipe gemm(const Target& target, const GemmOptions& options, GemmShape shape = {},
                          SourceLocation location = SourceLocation::current());

#pragma GCC visibility pop
}  // namespace tw::kernels
