#pragma once

#include "ir/function.hpp"
#include "tilewright/target.hpp"

/// Each pass gives a new function with the same meaning, its operations numbered in program order.
/// compile/compile.cpp lists them in the order in which they run. One that often has nothing to
/// do takes the function by value, to hand it back without a copy.
namespace tw::passes {

using ir::Function;

// Clean-ups, which work at every stage.

/// Computes what is known: constants, static sizes, identities and comparisons that ranges decide.
Function fold(const Function& function, const Target& target);
Function merge_common_subexpressions(Function function, const Target& target);
Function remove_dead_code(Function function, const Target& target);

// Canonical forms, so that later passes need to know only one spelling.

/// Replaces a variable by the values that are written to it, if each read sees just one write.
Function forward_variables(const Function& function, const Target& target);
/// Replaces a variable that is written and read in the same parts by those parts.
Function forward_slices(Function function, const Target& target);
/// Around a product: makes a counting `while` a `for_range`, a variable that steps with a loop a
/// function of its counter, and a conditional `continue` a branch.
Function simplify_loops(const Function& function, const Target& target);
/// Makes a coordinate of the form `start + iota` the start of a rectangle, and computes a product's
/// gathered coordinates before a loop that does not change them.
Function simplify_coordinates(const Function& function, const Target& target);
/// Makes `x + matmul(a, b)` and `x - matmul(a, b)` accumulate onto `x`, and takes operands as they
/// were before an exact widening.
Function simplify_products(const Function& function, const Target& target);

// On whole tiles.

/// Keeps one body of each `specialise`: the one that the facts allow.
Function resolve_specialisations(Function function, const Target& target);
/// Rewrites argmin and argmax as two plain reductions.
Function split_arg_reductions(const Function& function, const Target& target);
/// Gives each product on group tiles the fastest matrix instruction that fits, if any does, and
/// the group the size that suits it.
Function choose_matrix_instructions(Function function, const Target& target);
/// That of the matrix instructions which were chosen, or else the target's own.
[[nodiscard]] int subgroup_size_for(const Function& function, const Target& target);
Function choose_group_size(const Function& function, const Target& target);
/// Starts at zero each variable and local tile that some path may read before it writes it.
Function zero_unset_tiles(Function function, const Target& target);
/// Combines atomics whose results are not used before they reach a tensor: those of a tile that
/// meet in one element, and those of a group on one element or on a small tensor.
Function combine_atomics(Function function, const Target& target);
/// Whether that pass would keep some atomics within the group until its end.
bool holds_atomics_back(const Function& function, const Target& target);

/// Gives each group of a CPU a run of tiles, if they are brief, or if its atomics can then be
/// combined.
Function loop_over_tiles(Function function, const Target& target);
/// Computes which covered tile a group or work-item takes, in an order that suits the cache.
Function schedule_tiles(Function function, const Target& target);
/// On a CPU, makes a product with a vector a reduction. That uses each element of the matrix where
/// it is loaded, and so packs nothing.
Function stream_vector_products(Function function, const Target& target);
/// Makes a product stop where both of its operands are only the zeros past their tensors' ends.
Function trim_products(Function function, const Target& target);
/// Where local memory gains nothing, makes a product of loads a loop over short steps of K, whose
/// operands each work-item loads into its own registers.
Function load_operands_directly(Function function, const Target& target);
/// Makes a product of bytes that has no matrix instruction one of words, for the target's dot
/// product.
Function pack_products(Function function, const Target& target);
/// Gives each matmul the form `write(c, matmul(read(a), read(b), read(c)))`, with `a` and `b`
/// variables of its own, which can be stored as the product likes them.
Function stage_products(const Function& function, const Target& target);
/// Holds each low-bit value in a byte, and spells out its casts.
Function lower_low_bit_types(Function function, const Target& target);
/// Gives the group a producer, if one work-item can start all copies, and then makes the kernel
/// persistent if its tiles take equal work.
Function specialise_subgroups(Function function, const Target& target);
/// Starts the loads of a loop around a product ahead of their iteration: as copies into queues if
/// the target has an engine for them, and otherwise into registers.
Function pipeline_loops(Function function, const Target& target);
/// Computes an operand from its queues straight into the registers that its instruction reads.
Function convert_operands(Function function, const Target& target);
/// Leaves asynchronous products in flight for as long as nothing needs their results.
Function overlap_products(Function function, const Target& target);
/// Starts a pipeline's first copies before the work that they do not depend on.
Function start_copies_early(Function function, const Target& target);
/// Puts into variables the tiles that cannot, or should not, be computed element by element where
/// they are used. From here on the function is a list of statements: see analysis/statement.hpp.
Function form_statements(const Function& function, const Target& target);
/// Gives every variable and statement a layout.
Function assign_layouts(const Function& function, const Target& target);
/// Leaves a store to a copy engine, where the kernel uses one that can make it.
Function copy_stores(Function function, const Target& target);
/// Converts each tile that a statement needs in another layout, and each that a tensor would give
/// or take in scattered pieces: by shuffles if it stays within subgroups, or else in local memory.
Function convert_layouts(const Function& function, const Target& target);
/// Gives each local variable its bytes, which it shares with those that are not live with it. What
/// is left goes to the pipelines, as more stages.
Function allocate_local_memory(Function function, const Target& target);
/// Whether what is live beside a producer's queues has left them no second buffer.
[[nodiscard]] bool starves_producer(const Function& function, const Target& target);
/// Puts the copies, waits and barriers of each pipeline into the order that its stages allow.
Function synchronise_pipelines(Function function, const Target& target);
/// Hands each buffer back to the producer, as soon as nothing reads it.
Function release_buffers(Function function, const Target& target);
Function insert_barriers(Function function, const Target& target);
/// Where each part of a group waits for its products, staggers the parts.
Function take_turns(Function function, const Target& target);

/// Turns statements into what one work-item does: loops over scalars and vectors.
Function expand_statements(const Function& function, const Target& target);

// On scalars and vectors.

/// Joins constant tables, if the target has too few constant arguments for them all.
Function merge_tables(Function function, const Target& target);
/// Removes each `assume`, once the accesses have made use of it.
Function drop_assumptions(Function function, const Target& target);
/// Makes each access to a tensor with texels move one whole texel, or one channel.
Function split_into_texels(Function function, const Target& target);
/// On a CPU, runs an innermost loop without guards for as long as its accesses are inside their
/// tensors, and ends it where a store would only be dropped.
Function split_loops_at_borders(Function function, const Target& target);
/// Turns coordinates and borders into guards and offsets.
Function lower_accesses(const Function& function, const Target& target);
/// Takes each scalar argument in the type in which the target passes it.
Function carry_scalars(Function function, const Target& target);
/// Leaves only the atomics that the target has, and that some other work-item could tell from a
/// load and a store.
Function lower_atomics(Function function, const Target& target);
/// Leaves only the shuffles that the target has; the others go through local memory.
Function lower_shuffles(Function function, const Target& target);
/// Prepares raw code for serialise_groups: passes it the ids that it asks the driver for, and
/// refuses its barriers and the jumps that leave it.
Function adapt_raw_code(Function function, const Target& target);
/// Prepares for serialise_groups: leaves no return, and around barriers only loops and their
/// breaks, which all work-items take together.
Function hoist_barriers(Function function, const Target& target);
/// For a target with faulty barriers, leaves none: a group becomes one work-item, which takes the
/// turn of each from barrier to barrier.
Function serialise_groups(Function function, const Target& target);
/// Computes on f16 and bf16 through f32, unless the target can do it directly.
Function widen_halves(Function function, const Target& target);
/// Spells out what C leaves undefined or drivers get wrong: overflow, division by zero and more.
Function define_arithmetic(const Function& function, const Target& target);
/// Where casts cannot saturate or choose their rounding, leaves only those that need neither.
Function expand_conversions(Function function, const Target& target);
/// Computes from plainer operations the functions that the language lacks: the rare ones, and
/// GLSL's fmod. On a CPU, also exp2.
Function expand_math(Function function, const Target& target);
/// For a target that simplifies floats as if they were real numbers, leaves it nothing to simplify.
Function hide_floats(Function function, const Target& target);
/// For a target that miscounts the iterations before an exit, leaves it no equation to solve.
Function hide_exit_counts(Function function, const Target& target);
/// For a driver that would take minutes over so many accesses to images, keeps their loops rolled.
Function roll_texel_loops(Function function, const Target& target);
/// For a target with faulty integers, spells the faulty operations in other ways.
Function avoid_integer_faults(Function function, const Target& target);
/// Declares an array that is only ever accessed by whole vectors as vectors, or as one variable.
Function retype_arrays(const Function& function, const Target& target);
/// Declares a private vector of 8-bit or 16-bit elements as words, so that it stays packed.
Function hold_words(Function function, const Target& target);

// Checks, which throw a user error.

/// Of the kernel as written: its types and group size.
void check_features(const Function& function, const Target& target);
/// Of the kernel as written: that it can use its tensors in the formats that they will have.
void check_formats(const Function& function, const Target& target);
/// Of the lowered kernel: its memory and its length.
void check_resources(const Function& function, const Target& target);
/// Of the lowered kernel: that the target has a binding point for each of its tensors.
void check_bindings(const Function& function, const Target& target);
/// Of a kernel lowered for any target: that its private memory fits `device`, whose driver can
/// build it in reasonable time.
void check_for_device(const Function& function, const Target& device);
/// Of the same: that `device` has shown its instructions and its local memory to work.
void check_fast_paths(const Function& function, const Target& device);

/// Why a kernel as written cannot store to an argument in some format, or no text if it can.
struct StoreProblem {
  std::string text;
  SourceLocation location;
};
[[nodiscard]] StoreProblem find_store_problem(const Function& function, const Target& target,
                                              int position, TensorFormat format);

/// The local memory that a lowered kernel takes.
[[nodiscard]] std::int64_t local_bytes(const Function& function);

}  // namespace tw::passes
