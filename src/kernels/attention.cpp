#include "tilewright/kernels/attention.hpp"

#include <cmath>

#include "kernels/attention_plan.hpp"

namespace tw::kernels {
namespace {

/// Numbers are left out: they do not change which blocks are best.
std::string name_of_attention(const AttentionForm& form, const AttentionOptions& options) {
  const auto part = [](bool is_on, std::string_view text) { return is_on ? text : ""; };
  return fmt::format(
      "attention_head{}{}{}{}{}{}{}", form.head_size, part(options.causal, "_causal"),
      part(options.window_left || options.window_right, "_window"),
      part(options.soft_cap.has_value(), "_capped"), part(options.mask.has_value(), "_mask"),
      part(options.lengths, "_lengths"), part(options.log_sum_exp, "_log_sum_exp"));
}

}  // namespace

void check_attention_options(const AttentionOptions& options, SourceLocation location) {
  for (const std::optional<int> side : {options.window_left, options.window_right}) {
    check(side.value_or(0) >= 0, location,
          "a side of attention's window cannot be {}; leave it out for no limit", side.value_or(0));
  }
  check(std::isfinite(options.scale.value_or(1)), location, "attention's scale cannot be {}",
        options.scale.value_or(1));
  const float cap = options.soft_cap.value_or(1);
  check(std::isnormal(cap) && cap > 0, location,
        "attention's soft cap cannot be {}; leave it out for none", cap);
  if (!options.mask) return;
  check_rank("attention's mask", *options.mask, 1, 4, location);
  check(options.mask->type == boolean || is_float_type(options.mask->type), location,
        "attention's mask holds booleans or floats, not {}", name_of(options.mask->type));
}

Recipe attention(const Target& target, const TensorInfo& queries, const Shape& values,
                 const AttentionOptions& options, SourceLocation location) {
  check_attention_options(options, location);
  const AttentionPlan plan = plan_attention(target, queries, values, options, false, location);
  const auto write = [form = plan.form, options, location](Blocks blocks) {
    return write_for(location, [&] { return write_attention(form, options, blocks); });
  };
  Recipe recipe = make_recipe(name_of_attention(plan.form, options),
                              shrink_to_fit(target, plan, write), write, location, {&Blocks::k});
  if (!options.score_function && !options.mask_function) return recipe;
  return recipe.with_formula([write] { return write({}); });
}

Recipe attention(const Target& target, DataType type, int head_size,
                 const AttentionOptions& options, SourceLocation location) {
  const Shape shape{dynamic, dynamic, dynamic, head_size};
  return attention(target, {type, shape}, shape, options, location);
}

}  // namespace tw::kernels
