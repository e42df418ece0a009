#pragma once

#include <cstdint>
#include <limits>

#include "support/types.hpp"
#include "tilewright/target.hpp"

namespace tw::target {

/// How the lanes of a subgroup exchange values without local memory.
enum class Shuffles : std::uint8_t {
  none,
  across_subgroup,  ///< The source lane counts from the start of the subgroup.
  within_segments,  ///< It counts from the start of a segment, whose size is any power of two.
  butterflies,      ///< The same, but every lane reads its own number xor one constant.
};

/// What a target's language and device can do together. Passes ask this, and never ask which API
/// or vendor they are lowering for. The defaults are what every target has.
struct Features {
  // Types.
  bool has_i64 = false;
  bool has_f64 = false;
  /// The language is as rich as C. Otherwise it has only types of 32 bits, no casts of pointers,
  /// and not every operator on vectors.
  bool has_c_types = false;
  bool computes_in_f16 = false;  ///< f16 is added, multiplied and compared without widening.
  /// Pairs of f16 or bf16 are added, multiplied and rounded from f32 in one instruction.
  bool has_packed_halves = false;
  bool has_f16_arguments = false;
  bool has_f16_texels = false;
  int max_vector_width = 4;
  bool reinterprets_vectors = false;  ///< A vector can be read as a shorter one of wider elements.
  /// The driver gives each narrow element of a variable a register of its own.
  bool unpacks_narrow_vectors = false;
  /// It does so with halves that a branch writes, and waits there for their load.
  bool unpacks_halves_in_branches = false;
  /// A vector that may be misaligned is moved one element at a time.
  bool splits_unaligned_vectors = false;
  /// Whole vectors of interleaved pixels are cheaper to move and shuffle than their elements are to
  /// move.
  bool shuffles_pixels = false;
  bool has_masked_moves = false;  ///< A load or store can skip some components of its vector.
  /// A work-item's vectors are wide, and it shuffles two into one as fast as it adds them.
  bool shuffles_vectors = false;
  /// Bytes become floats faster by way of their bits than by a cast.
  bool converts_bytes_slowly = false;
  /// A private array stays in registers only if all of its accesses have one width, and no loop
  /// counts through it: the driver may ignore a request to unroll.
  bool needs_plain_arrays = false;

  // Operations.
  bool has_print = false;
  /// Such as erf, the inverse and hyperbolic functions, and bit counts.
  bool has_rare_functions = false;
  bool has_exact_fmod = false;
  bool has_bounded_math = false;      ///< Math functions meet our bounds and special cases.
  bool has_conversion_modes = false;  ///< A cast can saturate, and choose its rounding.
  bool keeps_float_order = false;     ///< The driver can be kept from reassociating floats.
  bool has_single_rounding_fma = false;
  bool has_prefetch = false;
  bool has_i64_atomics = false;
  bool has_atomic_loads = false;  ///< A volatile load of a word is one.
  /// One instruction adds a float of at least so many bytes atomically. With 0 there is none.
  std::size_t narrowest_atomic_sum = 0;
  /// If not 0, a loop of loads is unrolled at most so many times, since the driver starts them all
  /// at once.
  std::int64_t longest_unroll = 0;
  /// If not 0, the most accesses to images that the driver builds quickly in straight code.
  std::int64_t most_unrolled_texels = 0;
  /// A statement's version for interior tiles costs more in registers than guards on whole vectors
  /// do in time.
  bool prefers_guards = false;
  Shuffles shuffles = Shuffles::none;
  /// In an exchange through local memory each work-item reads all its peers, so more take two.
  std::int64_t most_peers = 32;
  /// A subgroup may end where a row of its group does, along dimension 0.
  bool subgroups_end_with_rows = false;

  // Products.
  /// Of a product's result, one work-item of a GPU should hold about so many elements.
  std::int64_t accumulators_per_item = 64;
  /// The registers that a work-item can spare for the next iteration's operands.
  std::int64_t prefetch_registers = std::numeric_limits<int>::max();
  /// Local memory is no faster than the caches, so each work-item loads its own operands.
  bool loads_operands_directly = false;
  bool stages_halves = false;  ///< Operands in f16 are widened only as they are multiplied.
  bool has_producers = false;  ///< A subgroup can do nothing but start the copies of a pipeline.

  // Memory.
  /// Constant tables count against the limits on constant arguments.
  bool tables_are_arguments = false;
  /// Arrays of different types can share local memory.
  bool overlays_local_arrays = false;
  /// The 32-bit registers that the groups on one compute unit share, or 0 if that is not known.
  std::int64_t registers_per_unit = 0;

  // The grid.
  bool has_narrow_grid = false;       ///< A work-item's position in each dimension has 32 bits.
  bool has_builtin_group_id = false;  ///< Otherwise the host passes a part of it as an argument.
  bool trusts_narrow_index = false;   ///< The user has promised that every index fits 32 bits.
  /// Barriers are faulty, and a group that has any can run as one work-item instead.
  bool serialises_groups = false;
};

[[nodiscard]] Features features_of(const Target& target);

/// Throws a user error if the description contradicts itself.
void check_description(const Target& target);

/// Whether a kernel can ask for subgroups of the target's size.
[[nodiscard]] inline bool pins_subgroups(const Target& target) {
  return (target.subgroups.pinned_sizes & target.subgroup_size) != 0;
}

/// Leaves `target` only those shuffles, dot products and matrix units that `device` has too.
void limit_instructions(Target& target, const Target& device);

/// How the user could promise that indices fit 32 bits, as the end of a message; or nothing.
[[nodiscard]] std::string_view narrow_index_remedy(const Target& target);

/// Whether a vector of halves of this shape is computed in pairs.
[[nodiscard]] bool packs_halves(const Features& features, const Shape& shape);
/// Whether a vector of f32 of this shape is rounded to f16 or bf16 in pairs.
[[nodiscard]] bool rounds_in_pairs(const Features& features, const Shape& shape, Rounding rounding);

}  // namespace tw::target
