#include "kernels/attention_plan.hpp"

#include <algorithm>

#include "kernels/products.hpp"

namespace tw::kernels {
namespace {

/// What a GPU's registers and local memory hold. A block is no larger than one of these.
std::vector<Blocks> find_largest_blocks(const Target& target, DataType type, int head_size) {
  const bool has_room = target.local_memory_bytes >= std::int64_t{96} * 1024;
  // Blocks are staged with all of their head, so a long one leaves room for fewer rows.
  const int shrink = block_for(head_size, 128, 512) / 128;
  if (uses_tensor_cores(target, type)) {
    // Its few registers need a large group, and that needs enough instructions to share out.
    if (target.matrix_unit == Target::MatrixUnit::xmx) {
      if (shrink > 1) return {{16, (has_room ? 256 : 128) / shrink}};
      return {{64, head_size < 64 ? 32 : 64}};
    }
    if (!has_room) return {{64 / shrink, head_size <= 64 ? 64 : std::max(32 / shrink, 16)}};
    return {{128 / shrink, (target.has_wgmma ? 128 : 64) / shrink}};
  }
  if (has_room && !is_nvidia(target)) return {{64 / shrink, 64 / shrink}};
  if (has_room && head_size <= 64) return {{128, 16}, {64, 32}, {8, 128}};
  if (has_room && shrink == 1) return {{128, 32}, {8, 128}};
  if (has_room) return {{128 / shrink, 16}, {16, 64 / shrink}, {8, 128 / shrink}};
  if (is_mali(target) && head_size > 64) return {{4, 32 / shrink}};
  const std::int64_t bytes_per_column = target.local_memory_bytes / std::max(head_size, 32);
  if (bytes_per_column >= 256) return {{16, 16}};
  return {{bytes_per_column >= 96 ? 4 : 1, 4}};
}

/// Tries blocks of a few classes, so that few kernels serve all lengths.
class AttentionSearch {
 public:
  AttentionSearch(const Target& target, const TensorInfo& queries, const Shape& values,
                  bool is_causal)
      : target_{target},
        form_{queries.type, static_cast<int>(queries.shape[3]), static_cast<int>(values[3]),
              uses_tensor_cores(target, queries.type) ? 16 : 1},
        queries_{likely_extent(queries.shape[2])},
        keys_{likely_extent(values[2])},
        is_causal_{is_causal} {
    constexpr std::int64_t usual_count = 32;
    const auto count = [&](std::int64_t extent) {
      return static_cast<double>(extent == dynamic ? usual_count : likely_extent(extent));
    };
    heads_ = count(queries.shape[0]) * count(queries.shape[1]);
    key_heads_ = count(queries.shape[0]) * count(values[1]);
    const std::vector<Blocks> largest =
        is_cpu(target)
            ? std::vector<Blocks>{{204, 112}, {36, 256}}
            : find_largest_blocks(target, form_.type, std::max(form_.head_size, form_.value_size));
    if (queries_ < std::min(largest.front().m, 128) && std::min(queries.shape[1], values[1]) > 0 &&
        queries.shape[1] % values[1] == 0)
      form_.packable_heads = static_cast<int>(queries.shape[1] / values[1]);
    for (const Blocks& most : largest) {
      for (const int rows : rows_up_to(most.m)) {
        for (const int keys : keys_up_to(most.n))
          candidates_.push_back({rows, keys, form_.head_size});
      }
    }
  }

  [[nodiscard]] AttentionPlan plan(bool may_split) const {
    const double bytes = heads_ * static_cast<double>(queries_) * form_.value_size * sizeof(float);
    const auto split = choose_split(target_, may_split ? count_most_parts(keys_) : 1, bytes,
                                    [&](std::int64_t parts) { return search(parts); });
    return {form_, split.blocks, split.parts};
  }

 private:
  /// These two give the largest first.
  [[nodiscard]] std::vector<int> rows_up_to(int most) const {
    const std::int64_t rows = queries_ * form_.packable_heads;
    std::vector<int> classes;
    if (is_cpu(target_)) {
      if (rows == 1) return {1};
      std::ranges::copy_if(row_classes, std::back_inserter(classes),
                           [&](int each) { return each <= most; });
      return classes;
    }
    const int holding = block_for(rows, form_.head_multiple, most);
    if (target_.has_wgmma && form_.head_multiple > 1 && most >= 64) {
      // Even half empty, the 64 rows of wgmma beat a block of its elder's.
      for (int each = std::max(holding, 64); each >= 64; each /= 2) classes.push_back(each);
      if (holding == 16) classes.push_back(16);
      return classes;
    }
    for (int each = holding; each >= std::min(holding, 16); each /= 2) {
      classes.push_back(each);
      if (each == 1) break;
    }
    return classes;
  }

  [[nodiscard]] std::vector<int> keys_up_to(int most) const {
    if (is_cpu(target_)) {
      // A CPU pays in full for a block's padding.
      if (keys_ <= 256) return {even_block_for(keys_, 16, 112)};
      return {most < 256 ? 64 : 256};
    }
    const int holding = block_for(keys_, 16, most);
    if (holding < 32) return {holding};
    return {holding, holding / 2};
  }

  [[nodiscard]] double count_groups(Blocks blocks) const {
    const int packed = form_.packed_heads(blocks.m);
    return heads_ / packed * static_cast<double>(count_blocks(queries_, blocks.m / packed));
  }

  [[nodiscard]] AttentionWork work_of(Blocks blocks, std::int64_t parts) const {
    const auto steps = static_cast<double>(count_blocks(keys_, blocks.n));
    const auto queries = static_cast<double>(queries_);
    const auto keys = static_cast<double>(keys_);
    // A causal group stops at the key of its last query, which lies anywhere in a step.
    const double own = std::min(1.0 * blocks.m / form_.packed_heads(blocks.m), queries);
    const double seen = std::max(keys - (queries - own) / 2, keys / 2) / blocks.n +
                        (queries_ % blocks.n != 0 || blocks.n > blocks.m ? 0.5 : 0);
    const auto count = static_cast<double>(parts);
    const double most_steps = std::ceil(steps / count);
    return {form_.type,
            count_groups(blocks) * count,
            most_steps,
            is_causal_ ? std::min(seen / count, most_steps) : most_steps,
            form_.padded(form_.head_size),
            form_.padded(form_.value_size),
            (heads_ * queries + key_heads_ * keys) * (form_.head_size + form_.value_size) *
                static_cast<double>(size_of(form_.type))};
  }

  [[nodiscard]] Estimate<Blocks> search(std::int64_t parts) const {
    Cheapest<Blocks> best;
    for (const Blocks& blocks : candidates_)
      best.consider(blocks, attention_cycles(target_, work_of(blocks, parts), blocks));
    return {best.choice, best.cycles, count_groups(best.choice)};
  }

  const Target& target_;
  AttentionForm form_;
  std::int64_t queries_;  ///< These two are of one head.
  std::int64_t keys_;
  bool is_causal_;
  double heads_ = 0;  ///< These two are of all sequences.
  double key_heads_ = 0;
  std::vector<Blocks> candidates_;
};

}  // namespace

AttentionPlan plan_attention(const Target& target, const TensorInfo& queries, const Shape& values,
                             const AttentionOptions& options, bool may_split,
                             SourceLocation location) {
  check(accumulator_of(queries.type) == f32, location, "attention takes f16, bf16 or f32, not {}",
        name_of(queries.type));
  for (const Shape& shape : {queries.shape, values}) {
    constexpr std::int64_t longest_head = 1 << 20;
    check_rank("attention", {f32, shape}, 4, 4, location);
    check(shape[3] > 0 && shape[3] <= longest_head, location,
          "attention needs a positive head size of at most {}, not {}", longest_head, shape[3]);
  }
  return AttentionSearch{target, queries, values, options.causal}.plan(may_split);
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

}  // namespace tw::kernels
