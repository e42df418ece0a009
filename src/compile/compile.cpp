#include "compile/compile.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "abi/aliasing.hpp"
#include "abi/generated_kernel_internals.hpp"
#include "abi/launch.hpp"
#include "analysis/products.hpp"
#include "compile/report.hpp"
#include "ir/kernel_internals.hpp"
#include "lower/legalise/glsl/passes.hpp"
#include "lower/passes.hpp"
#include "print/print.hpp"
#include "target/features.hpp"

namespace tw {
namespace compile {
namespace {

using namespace passes;  // NOLINT(*-using-namespace): the list below is this file's point

struct Lowered {
  Function function;
  Target target;  ///< With the size of subgroup that the function needs.
};

class Lowering {
 public:
  Lowering(CanonicalForm canonical, Target target, const GenerateOptions& options)
      : function_{std::move(canonical.function)}, target_{std::move(target)}, options_{options} {
    LaunchFacts facts = options.facts;
    // A product on a phone would otherwise have a barrier for no launch that is accepted.
    if (facts == LaunchFacts{} && features_.loads_operands_directly && ir::has_product(function_))
      facts.disjoint = abi::needs_tensors_apart(KernelInternals::function(canonical.kernel));
    facts.wide_index |= canonical.size_limit < 0;
    function_.assumptions = {abi::settle_facts(*function_.signature, std::move(facts)),
                             canonical.size_limit, KernelInternals::share(canonical.kernel)};
    function_.assumptions->has_narrow_grid = features_.has_narrow_grid;
    Function written = KernelInternals::function(canonical.kernel);
    written.assumptions = function_.assumptions;
    check_features(written, target_);
    check_formats(written, target_);
  }

  Lowered run() && {
    // Whole tiles: decide what is computed where, and by whom.
    apply("resolve_specialisations", resolve_specialisations);
    apply("simplify_coordinates", simplify_coordinates);
    apply("split_arg_reductions", split_arg_reductions);
    apply("forward_slices", forward_slices);
    clean_up();
    apply("simplify_products", simplify_products);
    apply("remove_dead_code", remove_dead_code);
    apply("choose_matrix_instructions", choose_matrix_instructions);
    target_.subgroup_size = subgroup_size_for(function_, target_);
    apply("loop_over_tiles", loop_over_tiles);
    apply("choose_group_size", choose_group_size);
    apply("zero_unset_tiles", zero_unset_tiles);
    apply("combine_atomics", combine_atomics);
    apply("schedule_tiles", schedule_tiles);
    apply("stream_vector_products", stream_vector_products);
    apply("trim_products", trim_products);
    apply("load_operands_directly", load_operands_directly);
    apply("remove_dead_code", remove_dead_code);
    apply("pack_products", pack_products);
    apply("stage_products", stage_products);
    apply("lower_low_bit_types", lower_low_bit_types);
    std::optional<Function> unspecialised;
    if (features_.has_producers && ir::has_product(function_)) unspecialised = function_;
    apply("specialise_subgroups", specialise_subgroups);
    place_tiles();
    if (function_.producer_items > 0 && starves_producer(function_, target_)) {
      function_ = std::move(*unspecialised);
      place_tiles();
    }
    apply("synchronise_pipelines", synchronise_pipelines);
    apply("release_buffers", release_buffers);
    apply("insert_barriers", insert_barriers);
    apply("take_turns", take_turns);
    ir::verify(function_);

    apply("expand_statements", expand_statements);

    // Scalars and vectors: spell out what the language leaves to the compiler.
    apply("merge_tables", merge_tables);
    apply("split_into_texels", split_into_texels);
    apply("split_loops_at_borders", split_loops_at_borders);
    apply("lower_accesses", lower_accesses);
    apply("fold", fold);
    apply("drop_assumptions", drop_assumptions);
    apply("carry_scalars", carry_scalars);
    apply("lower_atomics", lower_atomics);
    apply("lower_shuffles", lower_shuffles);
    apply("widen_halves", widen_halves);
    apply("define_arithmetic", define_arithmetic);
    apply("expand_conversions", expand_conversions);
    apply("expand_math", expand_math);
    if (!features_.has_bounded_math) apply("tighten_math", tighten_math);
    apply("hide_floats", hide_floats);
    apply("hide_exit_counts", hide_exit_counts);
    if (!features_.has_c_types) legalise_for_glsl();
    apply("avoid_integer_faults", avoid_integer_faults);
    apply("remove_dead_code", remove_dead_code);
    apply("retype_arrays", retype_arrays);
    apply("hold_words", hold_words);
    clean_up();
    apply("roll_texel_loops", roll_texel_loops);

    check_resources(function_, target_);
    check_bindings(function_, target_);
    // After the checks, whose limits are for the work-items that the kernel has asked for.
    apply("adapt_raw_code", adapt_raw_code);
    apply("hoist_barriers", hoist_barriers);
    apply("serialise_groups", serialise_groups);
    ir::verify(function_);
    function_.spare_ops = std::vector<ir::Op>{};
    return {std::move(function_), std::move(target_)};
  }

 private:
  /// Decides where each tile is held, and how it gets there.
  void place_tiles() {
    apply("pipeline_loops", pipeline_loops);
    apply("convert_operands", convert_operands);
    apply("overlap_products", overlap_products);
    apply("start_copies_early", start_copies_early);
    apply("remove_dead_code", remove_dead_code);
    apply("form_statements", form_statements);
    apply("assign_layouts", assign_layouts);
    apply("copy_stores", copy_stores);
    apply("convert_layouts", convert_layouts);
    apply("allocate_local_memory", allocate_local_memory);
  }

  void clean_up() {
    apply("fold", fold);
    apply("merge_common_subexpressions", merge_common_subexpressions);
    apply("remove_dead_code", remove_dead_code);
  }

  void legalise_for_glsl() {
    apply("remove_dead_code", remove_dead_code);  // Nothing may ask a packed array for its shape.
    apply("round_to_halves", round_to_halves);
    apply("pack_words", pack_words);
    apply("vectorise_tables", vectorise_tables);
    apply("split_accesses", split_accesses);
    apply("widen_integers", widen_integers);
    apply("replace_operators", replace_operators);
  }

  /// Applies a pass that copies the function. The next such pass reuses the original's memory.
  void apply(std::string_view name, Function (&pass)(const Function&, const Target&)) {
    Function original = std::exchange(function_, pass(function_, target_));
    original.ops.clear();
    function_.spare_ops = std::move(original.ops);
    check_and_show(name, original.stage);
  }

  void apply(std::string_view name, Function (&pass)(Function, const Target&)) {
    const ir::Stage before = function_.stage;
    function_ = pass(std::move(function_), target_);
    check_and_show(name, before);
  }

  void check_and_show(std::string_view name, ir::Stage before) const {
    if (function_.stage != before || options_.after_pass) ir::verify(function_);
    if (options_.after_pass) options_.after_pass(name, KernelInternals::wrap(function_));
  }

  Function function_;
  Target target_;
  target::Features features_ = target::features_of(target_);
  const GenerateOptions& options_;
};

GeneratedKernel print_with_report(const Lowered& lowered) {
  const auto& [function, target] = lowered;
  GeneratedKernel generated = print::print(function, target);
  GeneratedKernelInternals::add_report(generated, write_report(function, target));
  return generated;
}

}  // namespace

std::int64_t size_limit(const Kernel& kernel, const Target& target) {
  return canonicalise(kernel, target).size_limit;
}

std::string find_store_problem(const Kernel& kernel, const Target& target, int position,
                               TensorFormat format) {
  return passes::find_store_problem(KernelInternals::function(kernel), target, position, format)
      .text;
}

GeneratedKernel generate_to_build(const CanonicalForm& canonical, const Target& target,
                                  const LaunchFacts& facts, const Target& device) {
  Target heeded = target;
  heeded.has_ieee_f32 &= device.has_ieee_f32;
  target::limit_instructions(heeded, device);
  heeded.faults.barriers |= device.faults.barriers;
  heeded.faults.integers |= device.faults.integers;
  heeded.faults.float_algebra |= device.faults.float_algebra;
  heeded.faults.float_ranges |= device.faults.float_ranges;
  heeded.faults.split_fma |= device.faults.split_fma;
  heeded.faults.exit_counts |= device.faults.exit_counts;
  const Lowered lowered = Lowering{canonical, heeded, {.facts = facts}}.run();
  check_for_device(lowered.function, device);
  check_fast_paths(lowered.function, device);
  return print_with_report(lowered);
}

}  // namespace compile

Kernel lower(const Kernel& kernel, const Target& target, const GenerateOptions& options) {
  return KernelInternals::wrap(
      compile::Lowering{compile::canonicalise(kernel, target), target, options}.run().function);
}

GeneratedKernel generate(const Kernel& kernel, const Target& target,
                         const GenerateOptions& options) {
  return compile::print_with_report(
      compile::Lowering{compile::canonicalise(kernel, target), target, options}.run());
}

}  // namespace tw
