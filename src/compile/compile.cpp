#include "compile/compile.hpp"

#include <array>
#include <string_view>

#include "ir/kernel_access.hpp"
#include "passes/analysis/index_ranges.hpp"
#include "passes/passes.hpp"
#include "print/print.hpp"

namespace tw {
namespace {

using namespace passes;  // NOLINT(*-using-namespace): the list below is this file's point

class Lowering {
 public:
  Lowering(const Kernel& kernel, const Target& target, const GenerateOptions& options)
      : function_{KernelAccess::function(kernel)}, target_{target}, options_{options} {
    if (function_.assumptions)
      fail({}, "the kernel \"{}\" has been lowered already", kernel.name());
    ir::Assumptions assumptions{options.facts, compile::size_limit(kernel)};
    assumptions.facts.wide_index |= assumptions.size_limit < 0;
    function_.assumptions = std::move(assumptions);
  }

  Function run() && {
    check_features(function_, target_);

    // Whole tiles: decide what is computed where, and by whom.
    apply("split_arg_reductions", split_arg_reductions);
    apply("choose_group_size", choose_group_size);
    clean_up();
    apply("fuse_accumulation", fuse_accumulation);
    apply("trim_products", trim_products);
    apply("remove_dead_code", remove_dead_code);
    apply("stage_products", stage_products);
    apply("prefetch_operands", prefetch_operands);
    apply("remove_dead_code", remove_dead_code);
    apply("form_statements", form_statements);
    apply("assign_layouts", assign_layouts);
    apply("pool_local_memory", pool_local_memory);
    apply("insert_barriers", insert_barriers);

    apply("expand_statements", expand_statements);

    // Scalars and vectors: spell out what the language leaves to the compiler.
    apply("lower_accesses", lower_accesses);
    apply("fold", fold);
    apply("lower_cover", lower_cover);
    apply("lower_float_atomics", lower_float_atomics);
    apply("lower_shuffles", lower_shuffles);
    apply("widen_halves", widen_halves);
    apply("define_arithmetic", define_arithmetic);
    apply("remove_dead_code", remove_dead_code);
    apply("retype_arrays", retype_arrays);
    clean_up();
    apply("enclose_barriers", enclose_barriers);

    ir::verify(function_);
    check_resources(function_, target_);
    return std::move(function_);
  }

 private:
  void clean_up() {
    apply("fold", fold);
    apply("merge_common_subexpressions", merge_common_subexpressions);
    apply("remove_dead_code", remove_dead_code);
  }

  void apply(std::string_view name, Function (*pass)(const Function&, const Target&)) {
    function_ = pass(function_, target_);
    if (!options_.after_pass) return;
    ir::verify(function_);
    options_.after_pass(name, KernelAccess::wrap(function_));
  }

  Function function_;
  const Target& target_;
  const GenerateOptions& options_;
};

}  // namespace

std::int64_t compile::size_limit(const Kernel& kernel) {
  // Enough for sizes that are added, scaled a little, scaled a lot, and multiplied.
  for (const int bits : {30, 27, 23, 19, 15}) {
    const std::int64_t limit = std::int64_t{1} << bits;
    if (IndexRanges{KernelAccess::function(kernel), limit}.all_fit_32_bits()) return limit;
  }
  return -1;
}

GeneratedKernel compile::generate_to_build(const Kernel& kernel, const Target& target,
                                           const LaunchFacts& facts, const Target& device) {
  const Function lowered = Lowering{kernel, target, {.facts = facts}}.run();
  check_build_effort(lowered, device);
  return print::print(lowered, target);
}

Kernel lower(const Kernel& kernel, const Target& target, const GenerateOptions& options) {
  return KernelAccess::wrap(Lowering{kernel, target, options}.run());
}

GeneratedKernel generate(const Kernel& kernel, const Target& target,
                         const GenerateOptions& options) {
  return print::print(Lowering{kernel, target, options}.run(), target);
}

}  // namespace tw
