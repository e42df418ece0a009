#include "tilewright/kernels/attention.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/attention_kernel.hpp"
#include "kernels/products.hpp"

namespace tw::kernels {
namespace {

/// For long sequences.
Blocks largest_attention_blocks(const Target& target, DataType type, int head_size) {
  if (is_cpu(target)) return {128, 64, head_size};
  const bool has_room = target.local_memory_bytes >= std::int64_t{96} * 1024;
  // Blocks are staged with all of their head, so a long one leaves room for fewer rows.
  const int shrink = block_for(head_size, 128, 512) / 128;
  if (uses_tensor_cores(target, type)) {
    // Its few registers need a large group, and that needs enough instructions to share out.
    if (target.matrix_unit == Target::MatrixUnit::xmx) {
      if (shrink > 1) return {16, (has_room ? 256 : 128) / shrink, head_size};
      return {64, head_size < 64 ? 32 : 64, head_size};
    }
    if (!has_room)
      return {64 / shrink, head_size <= 64 ? 64 : std::max(32 / shrink, 16), head_size};
    return {128 / shrink, (target.has_wgmma ? 128 : 64) / shrink, head_size};
  }
  if (has_room && !is_nvidia(target)) return {64 / shrink, 64 / shrink, head_size};
  if (has_room) return {head_size > 64 ? 128 / shrink : 64, 32 / std::min(shrink, 2), head_size};
  if (is_mali(target) && head_size > 64) return {4, 32 / shrink, head_size};
  const std::int64_t bytes_per_column = target.local_memory_bytes / std::max(head_size, 32);
  if (bytes_per_column >= 256) return {16, 16, head_size};
  return {bytes_per_column >= 96 ? 4 : 1, 4, head_size};
}

/// `scores` is the shape of the first product. A CPU pays in full for a block's padding.
Blocks cpu_attention_blocks(const Target& target, const AttentionForm& form, GemmShape scores) {
  const int keys = scores.n > 256 ? 64 : even_block_for(scores.n, 16, 112);
  if (scores.m == 1) return {1, keys, form.head_size};
  // Few rows stay together, so that a long cache is read once. The launcher splits that instead.
  if (scores.m <= 24) scores.batch = target.compute_units;
  scores.n = keys;  // One group takes all the keys.
  return with_best_rows(target, form.type, scores, {204, keys, form.head_size});
}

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

AttentionPlan plan_attention(const Target& target, const TensorInfo& queries, const Shape& values,
                             SourceLocation location) {
  check(accumulator_of(queries.type) == f32, location, "attention takes f16, bf16 or f32, not {}",
        name_of(queries.type));
  for (const Shape& shape : {queries.shape, values}) {
    constexpr std::int64_t longest_head = 1 << 20;
    check_rank("attention", {f32, shape}, 4, 4, location);
    check(shape[3] > 0 && shape[3] <= longest_head, location,
          "attention needs a positive head size of at most {}, not {}", longest_head, shape[3]);
  }
  const bool has_tensor_cores = uses_tensor_cores(target, queries.type);
  AttentionForm form{queries.type, static_cast<int>(queries.shape[3]), static_cast<int>(values[3]),
                     has_tensor_cores ? 16 : 1};
  const int longest_head = std::max(form.head_size, form.value_size);
  Blocks largest = largest_attention_blocks(target, form.type, longest_head);
  // Little work is bound by the start and end of each group, which smaller ones hide for each
  // other.
  const bool is_short = values[2] != dynamic && values[2] <= 1024 && longest_head <= 64;
  if (has_tensor_cores && target.has_wgmma && is_short) largest = {64, 64, longest_head};

  std::int64_t rows = queries.shape[2];
  if (rows != dynamic && rows < largest.m && std::min(queries.shape[1], values[1]) > 0 &&
      queries.shape[1] % values[1] == 0) {
    form.packable_heads = static_cast<int>(queries.shape[1] / values[1]);
    rows *= form.packable_heads;
  }
  if (is_cpu(target) && std::min({queries.shape[0], queries.shape[1], rows, values[2]}) > 0) {
    const std::int64_t heads = queries.shape[0] * queries.shape[1] / form.packable_heads;
    return {form, cpu_attention_blocks(target, form, {rows, values[2], dynamic, heads})};
  }
  return {form,
          {block_for(rows, has_tensor_cores ? 16 : 1, largest.m),
           block_for(values[2], 16, largest.n), form.head_size}};
}

Blocks shrink_to_fit(const Target& target, const AttentionPlan& plan,
                     const std::function<Kernel(Blocks)>& write) {
  constexpr int longest_head_that_always_fits = 32;
  if (std::max(plan.form.head_size, plan.form.value_size) <= longest_head_that_always_fits)
    return plan.blocks;
  for (Blocks blocks = plan.blocks; blocks.n > 0;) {
    if (has_room_for(write(blocks), target)) return blocks;
    const bool has_keys_to_spare = blocks.m == 1 || blocks.n >= std::max(blocks.m, 8);
    (has_keys_to_spare ? blocks.n : blocks.m) /= 2;
  }
  return plan.blocks;
}

Recipe attention(const Target& target, const TensorInfo& queries, const Shape& values,
                 const AttentionOptions& options, SourceLocation location) {
  check_attention_options(options, location);
  const AttentionPlan plan = plan_attention(target, queries, values, location);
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
