#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tilewright/kernels/blocks.hpp"

/// Formats of quantised weights. A row of weights is a list of blocks, and a block a list of
/// fields.
namespace tw::kernels {
TILEWRIGHT_BEGIN_PUBLIC

/// An array in each block.
struct BlockField {
  DataType type;  ///< The type of its elements.
  int count;      ///< Its length.
  /// So many elements stay together when rows are interleaved. Codes do best with four bytes'
  /// worth.
  int together = 1;
};

/// Loads `count` elements of a field, from `first` on, as a tile with a row for each of some
/// blocks.
using FieldReader = std::function<Value(int field, int first, int count)>;

/// The weights of a block that share a scale: `scale * (codes - zero_point) + offset`.
struct WeightGroup {
  Value codes;                    ///< [blocks, group]: floats, or integers of at most 8 bits.
  std::optional<Value> scale{};   ///< [blocks, 1], of any type.
  std::optional<Value> offset{};  ///< The same.
};

/// Says how to unpack a block, with ordinary operations.
struct BlockFormat {
  std::string name;                ///< For messages, and for the names of kernels.
  int weights;                     ///< In a block.
  int group;                       ///< It divides `weights`.
  std::vector<BlockField> fields;  ///< In the order of their bytes, with no padding.
  int zero_point;                  ///< What is subtracted from each value.
  /// Gives the group with this number, counted from the start of the block.
  std::function<WeightGroup(KernelWriter& w, const FieldReader& read, int number)> unpack;

  /// Of one block.
  [[nodiscard]] std::int64_t bytes() const;
};

/// Formats of ggml and GGUF files: "Q4_0", "Q4_1", "Q5_0", "Q8_0", "Q4_K", "Q5_K", "Q6_K", "MXFP4",
/// and "F32", "F16" and "BF16" in blocks of 32.
[[nodiscard]] std::vector<BlockFormat> ggml_formats();
/// One of those. Any other name is an error that lists them.
[[nodiscard]] BlockFormat ggml_format(std::string_view name,
                                      SourceLocation location = SourceLocation::current());

/// Fields: `group` codes in u4, a scale and an offset. A weight is `scale * (code - 8) + offset`.
[[nodiscard]] BlockFormat grouped_u4(int group, DataType scales = f16,
                                     SourceLocation location = SourceLocation::current());

/// MXFP4 as the Open Compute Project orders it. Fields: 32 f4e2m1, and a scale in f8e8m0.
[[nodiscard]] BlockFormat mxfp4();

/// Where the blocks of an [N, K] matrix lie.
enum class WeightLayout : std::uint8_t {
  blocks,       ///< One tensor, u8 [N, blocks in a row, bytes of a block], as in a GGUF file.
  planes,       ///< A tensor for each field, of its type: [N, blocks in a row * count].
  interleaved,  ///< One tensor, as `interleave` makes it.
};

/// How a matrix of weights is stored.
struct Weights {
  BlockFormat format;                          ///< What each block holds.
  WeightLayout layout = WeightLayout::blocks;  ///< How the blocks are arranged.

  /// The tensors that hold a matrix of this size.
  [[nodiscard]] std::vector<TensorInfo> tensors(
      std::int64_t rows, std::int64_t columns,
      SourceLocation location = SourceLocation::current()) const;
};

/// `interleaved` where `target` multiplies that faster, and otherwise `blocks`.
[[nodiscard]] WeightLayout best_layout(const Target& target, const BlockFormat& format);

/// `interleave` takes the rows in panels of so many.
inline constexpr std::int64_t interleaved_rows = 16;

/// Rearranges whole rows of `columns` weights from `blocks` to `interleaved`, in which a vector
/// load gives the same field of neighbouring rows. The last panel is filled up with zeros.
[[nodiscard]] std::vector<std::byte> interleave(
    const BlockFormat& format, std::int64_t columns, std::span<const std::byte> rows,
    SourceLocation location = SourceLocation::current());

TILEWRIGHT_END_PUBLIC
}  // namespace tw::kernels
