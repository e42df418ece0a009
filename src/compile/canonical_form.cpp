#include "compile/canonical_form.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "analysis/index_ranges.hpp"
#include "lower/passes.hpp"
#include "support/limits.hpp"
#include "target/features.hpp"

namespace tw::compile {
namespace {

CanonicalForm with_size_limit(ir::Function function, const Target& target) {
  if (target::features_of(target).trusts_narrow_index)
    return {std::move(function), std::numeric_limits<std::int32_t>::max()};
  for (const std::int64_t limit : limits::narrow_sizes) {
    if (ir::IndexRanges{function, limit}.find_overflow() == ir::no_id)
      return {std::move(function), limit};
  }
  return {std::move(function), -1};
}

}  // namespace

CanonicalForm canonicalise(const ir::Function& function, const Target& target) {
  CanonicalForm as_written = with_size_limit(function, target);
  // Only the passes for products need this form, and it is further from the user's text.
  if (std::ranges::count(function.ops, ir::Opcode::matmul, &ir::Op::code) == 0) return as_written;

  ir::Function forwarded = passes::forward_variables(function, target);
  CanonicalForm counted = with_size_limit(
      passes::forward_variables(passes::simplify_loops(forwarded, target), target), target);
  // Counting in an index must not cost the kernel its 32-bit index.
  return counted.size_limit >= as_written.size_limit
             ? std::move(counted)
             : with_size_limit(std::move(forwarded), target);
}

}  // namespace tw::compile
