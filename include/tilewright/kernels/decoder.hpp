#pragma once

#include <cstdint>

#include "tilewright/kernels/gemm.hpp"

/// The small steps of a language model. They take floats, and compute in f32.
namespace tw::kernels {
TILEWRIGHT_BEGIN_PUBLIC

/// Which two elements of a head turn together.
enum class RopePairs : std::uint8_t {
  halves,      ///< `i` and `i + size / 2`, as in transformers.
  neighbours,  ///< `2 * i` and `2 * i + 1`, as in a GGUF file of Llama.
};

/// Rotary position embedding. Takes src [tokens, heads, size], f32 cosines and sines [positions,
/// size / 2], i32 positions [tokens] and dst, which may be src. The size is fixed. A position
/// outside the tables gives NaN.
[[nodiscard]] Recipe rope(const Target& target, const TensorInfo& src, RopePairs pairs,
                          SourceLocation location = SourceLocation::current());

/// Takes src [tokens, heads + 2 * cache heads, size] with the queries, keys and values of each
/// token; cosines, sines and positions as `rope` does; i32 slots [tokens]; queries [tokens, heads,
/// size]; and caches of keys and of values as `paged_attention` has them. The last three hold
/// `cache`. It turns the queries and the keys, and puts each token's keys and values at `page *
/// page size + row` = its slot, if there is such a one.
[[nodiscard]] Recipe rope_and_cache(const Target& target, const TensorInfo& src, DataType cache,
                                    RopePairs pairs,
                                    SourceLocation location = SourceLocation::current());

/// Attention of one query for each sequence. Takes queries [sequences, heads, size]; keys and
/// values [pages, cache heads, page size, size]; an i32 table [sequences, most pages] of each
/// sequence's pages; i32 lengths [sequences]; and out. The last two extents of the caches are
/// fixed.
[[nodiscard]] Recipe paged_attention(const Target& target, DataType queries,
                                     const TensorInfo& cache,
                                     SourceLocation location = SourceLocation::current());

/// Takes src and residual [rows, columns], a scale for each column, sum, dst and epsilon. sum gets
/// src + residual, and dst the RMS norm of that. sum may be residual, and dst may be src.
[[nodiscard]] Recipe add_rms_norm(const Target& target, const TensorInfo& src,
                                  SourceLocation location = SourceLocation::current());

/// Takes gate, up and dst, and gives silu(gate) * up.
[[nodiscard]] Recipe swiglu(const Target& target, const TensorInfo& gate,
                            SourceLocation location = SourceLocation::current());

/// The products of a mixture of experts. Takes a [M, K] with its rows sorted by expert, b [experts,
/// N, K], i32 ends [experts] and c [M, N]. Expert `e` has the rows up to `ends[e]` that no earlier
/// one has, and later rows of c stay as they are. `shape.m` is the likely number of rows of one
/// expert.
[[nodiscard]] Recipe grouped_gemm(const Target& target, DataType type, GemmShape shape = {},
                                  SourceLocation location = SourceLocation::current());

/// Draws a token for each row. Takes logits [rows, vocabulary], f32 uniform numbers in [0, 1)
/// [rows], i32 tokens [rows], an f32 temperature, an i32 top_k and an f32 top_p. It keeps the top_k
/// largest logits, or all if that is 0; of those the fewest largest whose probability reaches
/// top_p; and any that tie with the last. A temperature of 0 takes the first largest. NaN counts as
/// minus infinity.
[[nodiscard]] Recipe sample(const Target& target, const TensorInfo& logits,
                            SourceLocation location = SourceLocation::current());

TILEWRIGHT_END_PUBLIC
}  // namespace tw::kernels
