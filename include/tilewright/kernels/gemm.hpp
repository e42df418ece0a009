#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "tilewright/fusion.hpp"
#include "tilewright/kernels/blocks.hpp"

namespace tw::kernels {
TILEWRIGHT_BEGIN_PUBLIC

/// Which elements of a matrix share a scale or a zero point. Their tensor has the axes of the
/// matrix, with an element for each such block. `dynamic` stands for the whole axis.
struct Granularity {
  std::int64_t lines = 1;        ///< Rows of a, or columns of b.
  std::int64_t depth = dynamic;  ///< Elements along K.
};

/// An operand that stands for `(values - zero_points) * scales`. Each of the two adds a tensor.
struct Quantisation {
  std::optional<Granularity> scales{};       ///< In f32.
  std::optional<Granularity> zero_points{};  ///< In the operand's own type, an integer one.
};

/// The kernel's arguments are a, b and c, and then those that these members add, in their order.
/// The tensors of `a` and `b` come first.
struct GemmOptions {
  DataType type = f32;       ///< Of a and b: a float, or an integer of at most 8 bits.
  bool transpose_a = false;  ///< a has the shape [K, M].
  bool transpose_b = false;  ///< b has the shape [N, K].
  bool batched = false;  ///< Every tensor has one more axis in front, on which a and b broadcast.
  Precision precision = Precision::full;  ///< Lets f32 or fp8 use tensor cores of their own.
  bool zero_points = false;  ///< Two i32, which are subtracted from the integers of a and of b.
  bool alpha = false;        ///< A factor of the product, in the accumulators' type.
  /// A factor beta and an addend of the shape of c. The addend may be c itself, and is ignored
  /// where beta is 0. With narrower types and no `result`, it has that of the accumulators.
  bool beta = false;
  std::vector<Piece> epilogue{};  ///< Gets the accumulators: f32 for halves, and i32 for integers.
  /// The type of c. By default `type` for floats of 16 bits or more, and otherwise what the
  /// epilogue gives.
  std::optional<DataType> result{};
  std::optional<DataType> b_type{};  ///< If it differs, as `matmul` allows: u8 by i8, for one.
  Quantisation a{};                  ///< With any scales, the accumulators are f32.
  Quantisation b{};                  ///< That of b.
};

/// The likely sizes: a is [m, k], b is [k, n] and c is [m, n].
struct GemmShape {
  std::int64_t m = dynamic;  ///< The rows of c.
  std::int64_t n = dynamic;  ///< The columns of c.
  std::int64_t k = dynamic;  ///< The length of each sum.
  std::int64_t batch = 1;    ///< How many such products one launch has.
};

/// Good blocks, with no tuning, for any kernel whose groups each take a tile of a product's result
/// and loop over K. Near shapes get the same blocks, so a new size seldom costs a compile.
[[nodiscard]] Blocks product_blocks(const Target& target, DataType type, GemmShape shape = {},
                                    Precision precision = Precision::full);

/// c = epilogue(alpha * a x b + beta * addend), in one launch. `Gemm` also splits a long K.
[[nodiscard]] Recipe gemm(const Target& target, const GemmOptions& options, GemmShape shape = {},
                          SourceLocation location = SourceLocation::current());

TILEWRIGHT_END_PUBLIC
}  // namespace tw::kernels
