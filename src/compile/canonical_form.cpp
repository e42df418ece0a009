#include "compile/canonical_form.hpp"

#include <limits>
#include <utility>

#include "analysis/index_ranges.hpp"
#include "ir/kernel_internals.hpp"
#include "lower/passes.hpp"
#include "support/limits.hpp"
#include "target/features.hpp"

namespace tw::compile {
namespace {

std::int64_t find_size_limit(const ir::Function& function, const Target& target) {
  if (target::features_of(target).trusts_narrow_index)
    return std::numeric_limits<std::int32_t>::max();
  for (const std::int64_t limit : limits::narrow_sizes) {
    if (ir::IndexRanges{function, limit}.find_overflow() == ir::no_id) return limit;
  }
  return -1;
}

}  // namespace

CanonicalForm canonicalise(const Kernel& kernel, const Target& target) {
  const ir::Function& written = KernelInternals::function(kernel);
  if (written.assumptions) fail({}, "the kernel \"{}\" has been lowered already", kernel.name());
  const auto form_of = [&](ir::Function function) {
    const std::int64_t size_limit = find_size_limit(function, target);
    return CanonicalForm{kernel, std::move(function), size_limit};
  };
  // Only the passes for products need this form, and it is further from the user's text.
  if (!written.contains(ir::Opcode::matmul)) return form_of(written);

  ir::Function forwarded = passes::forward_variables(written, target);
  CanonicalForm counted =
      form_of(passes::forward_variables(passes::simplify_loops(forwarded, target), target));
  // Counting in an index must not cost the kernel its 32-bit index.
  return counted.size_limit >= find_size_limit(written, target) ? std::move(counted)
                                                                : form_of(std::move(forwarded));
}

}  // namespace tw::compile
