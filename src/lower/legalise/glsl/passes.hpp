#pragma once

#include "lower/passes.hpp"  // IWYU pragma: export

/// What GLSL ES lacks, in terms of what it has. These work on scalars and vectors.
namespace tw::passes {

/// Gives float functions the language's bounds and special cases, which GLSL's own do not have.
Function tighten_math(const Function& function, const Target& target);
/// Rounds to f16 on the bits, since GLSL leaves the rounding of its own conversions open.
Function round_to_halves(const Function& function, const Target& target);
/// Makes u32 of the tensors, local arrays and large tables whose elements are narrower, or are
/// floats that are exchanged. A tensor keeps its bytes, and its sizes and strides still count its
/// own elements.
Function pack_words(const Function& function, const Target& target);
/// Reads large constant tables only by whole vectors of four, so that they are declared as those.
Function vectorise_tables(const Function& function, const Target& target);
/// Moves vectors component by component, unless their memory can be declared as an array of just
/// those.
Function split_accesses(const Function& function, const Target& target);
/// Computes on 8-bit and 16-bit integers in 32 bits, and wraps the results.
Function widen_integers(const Function& function, const Target& target);
/// Does without the logic of vectors of bool, and the division of negative integers.
Function replace_operators(const Function& function, const Target& target);

}  // namespace tw::passes
