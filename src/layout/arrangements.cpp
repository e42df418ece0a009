#include "layout/arrangements.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>
#include <vector>

#include "support/types.hpp"

namespace tw::layout {
namespace {

using enum Level;

/// Past this many steps a work-item's part is an array in memory anyway, and unrolling only costs.
constexpr std::int64_t max_unrolled_alone = 32;
constexpr std::int64_t max_unrolled_in_group = 128;

std::int64_t least_divisor_from(std::int64_t number, std::int64_t from) {
  std::int64_t divisor = std::min(from, number);
  while (number % divisor != 0) ++divisor;
  return divisor;
}

std::int64_t count_rows_in_strip(ProductShape shape, std::int64_t most) {
  if (shape.run_of_rows > 0) {
    // A strip within one run needs one pointer. Any other needs one for each row, and few are free.
    constexpr std::int64_t free_pointers = 8;
    const std::int64_t within_run = largest_divisor(shape.run_of_rows, most);
    most = std::min(most, free_pointers);
    if (4 * within_run > 3 * most) return within_run;
  }
  return ceil_div(shape.rows, ceil_div(shape.rows, most));
}

/// Loops over micro-tiles of so many `rows`, each of so many `vectors` of `run` columns.
ProductLayouts in_micro_tiles(ProductShape shape, std::int64_t rows, std::int64_t vectors,
                              std::int64_t run) {
  const std::int64_t panel = vectors * run;
  const std::int64_t panels = ceil_div(shape.columns, panel);
  const std::int64_t strips = ceil_div(shape.rows, rows);

  // One panel of the rhs stays in the first-level cache while the strips of the lhs stream past.
  // A spare row keeps the panels from all starting in one cache set.
  const std::int64_t panel_rows = shape.k + (panels > 1 ? 1 : 0);
  return {
      .result = Layout{{{loop, panels, 1, panel},
                        {loop, strips, 0, rows},
                        {unrolled, rows, 0, 1},
                        {unrolled, vectors, 1, run},
                        {vector, run, 1, 1}}},
      .lhs = Layout::row_major({strips * rows, shape.k}),
      .rhs = Layout{{{loop, panels, 1, panel}, {loop, panel_rows, 0, 1}, {loop, panel, 1, 1}}},
  };
}

/// One axis of a product's result: `items` work-items each take `repeats` runs of `run` elements.
struct Share {
  std::int64_t items;
  std::int64_t run;
  std::int64_t repeats;

  Share(std::int64_t extent, std::int64_t item_count, std::int64_t run_length)
      : items{item_count}, run{run_length}, repeats{ceil_div(extent, item_count * run_length)} {}
  [[nodiscard]] std::int64_t per_item() const { return run * repeats; }
  [[nodiscard]] std::int64_t reach() const { return items * per_item(); }
};

/// The split with the least work per step along K: multiply-adds, operand elements and loads.
std::pair<Share, Share> best_shares(ProductShape shape, int width, std::int64_t items) {
  std::pair<Share, Share> best{{1, 1, 1}, {1, 1, 1}};
  std::int64_t least = std::numeric_limits<std::int64_t>::max();
  for (std::int64_t down = items; down >= 1; --down) {
    if (items % down != 0) continue;
    for (std::int64_t row_run = std::gcd(shape.rows, width); row_run >= 1; row_run /= 2) {
      for (std::int64_t run = std::gcd(shape.columns, width); run >= 1; run /= 2) {
        const Share rows{shape.rows, down, row_run};
        const Share columns{shape.columns, items / down, run};
        const std::int64_t cost =
            (rows.per_item() + 1) * (columns.per_item() + 1) + 2 * (rows.repeats + columns.repeats);
        if (cost < least) best = {rows, columns};
        least = std::min(least, cost);
      }
    }
  }
  return best;
}

}  // namespace

Layout blocked(const Shape& shape, int inner_axis, Widths widths, Group group) {
  std::vector<int> order;  // Innermost first.
  if (!shape.empty()) order.push_back(inner_axis);
  for (int axis = rank_of(shape) - 1; axis >= 0; --axis) {
    if (axis != inner_axis) order.push_back(axis);
  }
  std::int64_t width = shape.empty() ? 1 : std::gcd(shape[inner_axis], widths.most);
  while (width > widths.least && element_count(shape) / width < group.items) width /= 2;

  std::vector<Digit> digits;  // Innermost first.
  std::int64_t items_left = group.items;
  std::int64_t lanes_left = group.subgroup_size;
  std::int64_t steps = 1;
  for (const int axis : order) {
    const std::int64_t run = axis == inner_axis ? width : 1;
    const std::int64_t items = least_divisor_from(items_left, shape[axis] / run);
    const std::int64_t lanes = std::gcd(items, lanes_left);
    const std::int64_t repeats = ceil_div(shape[axis], run * items);
    digits.insert(digits.end(), {{vector, run, axis, 1},
                                 {lane, lanes, axis, run},
                                 {subgroup, items / lanes, axis, run * lanes},
                                 {unrolled, repeats, axis, run * items}});
    items_left /= items;
    lanes_left /= lanes;
    steps *= repeats;
  }
  digits.push_back({subgroup, items_left, replicated, 0});
  if (steps > (group.items > 1 ? max_unrolled_in_group : max_unrolled_alone)) {
    for (Digit& digit : digits) {
      if (digit.level == unrolled) digit.level = loop;
    }
  }
  return Layout{{digits.rbegin(), digits.rend()}};
}

Layout striped(const Layout& blocked) {
  std::vector<Digit> digits = blocked.digits();
  const auto run = std::ranges::find(digits, vector, &Digit::level);
  if (run == digits.end()) return blocked;
  const auto lanes = std::ranges::find_if(digits, [&](const Digit& digit) {
    return digit.level == lane && digit.axis == run->axis && digit.stride == run->extent;
  });
  if (lanes == digits.end()) return blocked;
  lanes->stride = 1;
  run->level = unrolled;
  run->stride = lanes->extent;
  return Layout{std::move(digits)};
}

ProductLayouts serial_product(ProductShape shape, int width, int registers) {
  const std::int64_t run = std::min<std::int64_t>(
      width, static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(shape.columns))));
  const std::int64_t all_vectors = ceil_div(shape.columns, run);
  const std::int64_t usual = std::min<std::int64_t>(std::max(registers / 8, 1), all_vectors);
  // A wider or narrower panel is nearly as fast, and may leave no vector of padding.
  std::int64_t vectors = usual;
  for (const std::int64_t other : {usual + 1, usual - 1}) {
    if (all_vectors % vectors != 0 && other > 1 && all_vectors % other == 0) vectors = other;
  }
  // Beside the accumulators there must be room for one row of the rhs and an element of the lhs.
  const std::int64_t most_rows = std::max<std::int64_t>((registers - vectors - 1) / vectors, 1);
  return in_micro_tiles(shape, count_rows_in_strip(shape, most_rows), vectors, run);
}

std::int64_t count_rows_in_block(ProductShape shape, std::int64_t side, std::int64_t blocks) {
  if (shape.run_of_rows > 0) return largest_divisor(shape.run_of_rows, side);
  const std::int64_t down = std::min(blocks, ceil_div(shape.rows, side));
  return ceil_div(shape.rows, ceil_div(shape.rows, down * side) * down);
}

ProductLayouts serial_matrix_product(ProductShape shape, std::int64_t side, std::int64_t blocks) {
  const std::int64_t rows = count_rows_in_block(shape, side, blocks);
  return in_micro_tiles(shape, rows * std::min(blocks, ceil_div(shape.rows, rows)),
                        std::min(blocks, ceil_div(shape.columns, side)), side);
}

ProductLayouts distributed_product(ProductShape shape, int width, Group group) {
  const auto [rows, columns] = best_shares(shape, width, group.items);
  // A subgroup's part is near square too, so that it reads few distinct operand elements.
  const std::int64_t lanes_down = std::gcd(
      rows.items, group.subgroup_size / std::gcd(columns.items, std::gcd(group.subgroup_size, 8)));
  const std::int64_t lanes_across = std::gcd(columns.items, group.subgroup_size / lanes_down);

  // Both operands have K outermost. The padding spreads a transposing write over the banks.
  const auto k_outermost = [&](int k_axis, const Share& share) {
    return Layout{{{loop, shape.k, k_axis, 1}, {loop, share.reach() + share.run, 1 - k_axis, 1}}};
  };
  return {
      .result = Layout{{
          {subgroup, rows.items / lanes_down, 0, rows.per_item() * lanes_down},
          {subgroup, columns.items / lanes_across, 1, columns.per_item() * lanes_across},
          {lane, lanes_down, 0, rows.run},
          {lane, lanes_across, 1, columns.run},
          {unrolled, rows.repeats, 0, rows.run * lanes_down},
          {unrolled, rows.run, 0, 1},
          {unrolled, columns.repeats, 1, columns.run * lanes_across},
          {vector, columns.run, 1, 1},
      }},
      .lhs = k_outermost(1, rows),
      .rhs = k_outermost(0, columns),
  };
}

Layout operand_in_registers(const Layout& result, int k_axis, std::int64_t k, int inner_axis) {
  std::vector<Digit> digits;
  std::vector<Digit> own;
  for (const Digit& digit : result.digits()) {
    if (digit.counts_items()) {
      digits.push_back(digit.axis == k_axis ? Digit{digit.level, digit.extent, replicated, 0}
                                            : digit);
    } else if (digit.axis != k_axis) {
      own.push_back({unrolled, digit.extent, digit.axis, digit.stride});
    }
  }
  own.insert(inner_axis == k_axis ? own.end() : own.begin(), {unrolled, k, k_axis, 1});
  if (own.back().stride == 1) own.back().level = vector;
  digits.insert(digits.end(), own.begin(), own.end());
  return Layout{std::move(digits)};
}

Layout tiled(const Layout& layout, const Shape& block, const Shape& shape, Parts parts,
             int k_axis) {
  const std::int64_t rows = k_axis == 0 ? shape[0] : shape[0] / parts.rows;
  const std::int64_t columns = k_axis == 1 ? shape[1] : shape[1] / parts.columns;
  std::vector<Digit> digits{{subgroup, parts.rows, 0, rows}, {subgroup, parts.columns, 1, columns}};
  if (k_axis >= 0) digits[k_axis] = {subgroup, digits[k_axis].extent, replicated, 0};
  std::ranges::copy_if(layout.digits(), std::back_inserter(digits), &Digit::counts_items);
  digits.push_back({unrolled, rows / block[0], 0, block[0]});
  digits.push_back({unrolled, columns / block[1], 1, block[1]});
  for (const Digit& digit : layout.digits()) {
    if (digit.counts_items()) continue;
    // Digits that count on from each other become one, so that equal arrangements compare equal.
    Digit& outer = digits.back();
    if (outer == Digit{digit.level, outer.extent, digit.axis, digit.extent * digit.stride}) {
      outer = {digit.level, outer.extent * digit.extent, digit.axis, digit.stride};
    } else {
      digits.push_back(digit);
    }
  }
  return Layout{std::move(digits)};
}

Layout swizzled(const Shape& shape, int inner_axis, std::int64_t element_bytes) {
  const std::int64_t piece = 16 / element_bytes;
  const std::int64_t panel = std::gcd(shape[inner_axis], 8 * piece);
  return Layout{{{loop, shape[inner_axis] / panel, inner_axis, panel},
                 {loop, shape[1 - inner_axis], 1 - inner_axis, 1},
                 {loop, panel, inner_axis, 1}},
                Swizzle{.piece = piece, .pieces = panel / piece, .period = 8 * piece}};
}

}  // namespace tw::layout
