#include "lower/expand/sweep.hpp"

#include <algorithm>
#include <limits>
#include <ranges>

#include "lower/vectors.hpp"

namespace tw::passes {
namespace {

using layout::Digit;
using layout::Layout;

/// Splits a digit into its lowest `extent` steps and the rest.
std::pair<Digit, Digit> split_digit(const Digit& digit, std::int64_t extent) {
  return {{digit.level, extent, digit.axis, digit.stride},
          {digit.level, digit.extent / extent, digit.axis, digit.stride * extent}};
}

/// The same arrangement with scalars in place of vectors, and with few peers along `axis`.
Layout prepare_for_sweep(const Layout& layout, int axis, std::int64_t most_peers) {
  std::vector<Digit> digits;
  for (Digit digit : layout.digits()) {
    if (digit.level == layout::Level::vector) digit.level = layout::Level::unrolled;
    const bool is_long = digit.counts_items() && digit.axis == axis && digit.extent > most_peers;
    const auto [low, high] = split_digit(
        digit,
        is_long ? largest_divisor(digit.extent, std::max<std::int64_t>(most_peers / 2, 4)) : 1);
    digits.insert(digits.end(), {high, low});
  }
  return Layout{std::move(digits)};
}

/// How a work-item's values pass through the exchange array, some at a time.
struct Batches {
  Layout rounds;    ///< Counts the batches.
  Layout batch;     ///< Counts the values of one.
  Layout exchange;  ///< Places one batch of every work-item. Copies take no room.
};

Batches plan_batches(const Layout& layout, std::int64_t capacity) {
  std::vector<Digit> exchange;
  for (Digit digit : layout.digits()) {
    if (!digit.counts_items() || digit.axis == layout::replicated) continue;
    digit.level = layout::Level::loop;
    exchange.push_back(digit);
    capacity /= digit.extent;
  }
  std::vector<Digit> rounds;
  std::vector<Digit> batch;
  for (const Digit& digit : std::views::reverse(layout.digits())) {
    if (digit.counts_items()) continue;
    const auto [low, high] = split_digit(digit, largest_divisor(digit.extent, capacity));
    capacity /= low.extent;
    batch.insert(batch.begin(), low);
    rounds.insert(rounds.begin(), high);
  }
  exchange.insert(exchange.begin(), batch.begin(), batch.end());
  return {Layout{std::move(rounds)}, Layout{std::move(batch)}, Layout{std::move(exchange)}};
}

bool every_digit(const Digit& /*digit*/) { return true; }

}  // namespace

Layout drop_digits(const Layout& layout, const Layout& dropped) {
  std::vector<Digit> digits;
  for (const Digit& digit : layout.digits()) {
    if (std::ranges::count(dropped.digits(), digit) == 0) {
      digits.push_back(digit);
    } else if (digit.counts_items()) {
      digits.push_back({digit.level, digit.extent, layout::replicated, 0});
    }
  }
  return Layout{std::move(digits)};
}

Layout own_elements(const Layout& layout, int axis) {
  std::vector<Digit> digits = layout.digits();
  std::erase_if(digits,
                [&](const Digit& digit) { return digit.axis != axis || digit.counts_items(); });
  return Layout{std::move(digits)};
}

Layout own_run(const Layout& layout, int axis) {
  std::vector<Digit> digits = own_elements(layout, axis).digits();
  std::ranges::sort(digits, {}, &Digit::stride);
  std::vector<Digit> run;
  for (std::int64_t length = 1; const Digit& digit : digits) {
    if (digit.stride == length) {
      run.insert(run.begin(), digit);
      length *= digit.extent;
    }
    expect(digit.level != layout::Level::vector || digit.stride == 1, "a vector skips elements");
  }
  return Layout{std::move(run)};
}

void for_each_block(Expansion& out, const Layout& blocks, int rank,
                    const std::function<void(const Point&)>& body) {
  out.for_each_step(blocks, out.first_point(blocks, rank), every_digit, body);
}

void for_each_in_block(Expansion& out, const Layout& block, const Point& start, int axis,
                       const Shape& shape,
                       const std::function<void(const Point&, const Affine&)>& body) {
  out.for_each_step(block, Point(start.size()), every_digit, [&](const Point& offset) {
    Point point = start;
    point[axis] += offset[axis];
    out.if_then(out.is_within(point, shape), [&] { body(point, offset[axis]); });
  });
}

Sweep::Sweep(Expansion& out, const LineCombiner& combiner, const Shape& shape, const Layout& blocks)
    : out_{out}, combiner_{combiner}, axis_{combiner.axis()}, shape_{shape} {
  add_level(prepare_for_sweep(blocks, axis_, out.features.most_peers));
}

void Sweep::add_level(const Layout& layout) {
  const auto stride_on_axis = [&](const Digit& digit) {
    return digit.axis == axis_ ? digit.stride : std::numeric_limits<std::int64_t>::max();
  };
  const auto lowest = std::ranges::min_element(layout.digits(), {}, stride_on_axis);
  levels_.push_back({{out_.array(combiner_.element(), {layout.storage_size()}, "partial"), layout},
                     static_cast<std::size_t>(lowest - layout.digits().begin())});
  if (lowest == layout.digits().end() || lowest->axis != axis_) return;
  add_level(drop_digits(layout, Layout{{*lowest}}));
}

const TileStorage& Sweep::reduce() {
  sweep_up(false);
  return levels_.back().values;
}

void Sweep::scan() {
  sweep_up(true);
  for (auto level = std::ssize(levels_) - 3; level >= 0; --level)
    hand_down(levels_[level], levels_[level + 1].values);
}

void Sweep::sweep_up(bool keeps_prefixes) {
  for (std::size_t next = 1; next < levels_.size(); ++next) {
    const Level& level = levels_[next - 1];
    const std::int64_t span = level.values.layout.weight(level.position) * level.digit().extent;
    if (!level.digit().counts_items()) {
      join_registers(level, levels_[next].values, keeps_prefixes);
    } else if (has_butterflies(out_.source, out_.target, span)) {
      join_by_shuffles(level, levels_[next].values, keeps_prefixes);
    } else {
      join_through_memory(level, levels_[next].values, keeps_prefixes);
    }
  }
}

void Sweep::join_registers(const Level& level, const TileStorage& totals, bool keeps_prefixes) {
  for_each_block(out_, totals.layout, rank_of(shape_), [&](const Point& start) {
    const Id total = declare_variable(out_, "total", combiner_.nothing());
    out_.for_each_step(
        Layout{{level.digit()}}, Point(start.size()), every_digit, [&](const Point& offset) {
          const Point point = moved(start, offset[axis_]);
          const Id earlier = out_.read(total);
          const Id next = level.values.load(out_, {point});
          if (keeps_prefixes) level.values.store(out_, {point}, earlier);
          const Id joined =
              combiner_.after(combiner_.has_predecessor(offset[axis_]), earlier, next);
          out_.write(total, out_.add(Opcode::select, {exists(point), joined, earlier}));
        });
    totals.store(out_, {start}, out_.read(total));
  });
}

/// A butterfly: each step joins the two halves of a block of twice the size.
void Sweep::join_by_shuffles(const Level& level, const TileStorage& totals, bool keeps_prefixes) {
  const Digit& digit = level.digit();
  const std::int64_t weight = level.values.layout.weight(level.position);
  const Affine lane = out_.item_digit(level.values.layout, level.position);
  for_each_block(out_, totals.layout, rank_of(shape_), [&](const Point& start) {
    const Point own = moved(start, lane * digit.stride);
    Id total = level.values.load(out_, {own});
    Id prefix = combiner_.nothing();
    Divider divider{out_};
    for (std::int64_t half = 1; half < digit.extent; half *= 2) {
      const Id distance = out_.index_constant(half * weight);
      const Id partner = out_.add(Opcode::bit_xor, {out_.item_number(), distance});
      const Id other =
          out_.add(Opcode::shuffle, {total, partner}, SubgroupSize{out_.target.subgroup_size});
      const Id is_later = out_.add(Opcode::lt, {partner, out_.item_number()});
      if (keeps_prefixes) {
        const Id has_prefix = combiner_.has_predecessor(divider.remainder(lane, half));
        const Id longer = half == 1 ? other : combiner_.before(other, has_prefix, prefix);
        prefix = out_.add(Opcode::select, {is_later, longer, prefix});
      }
      if (combiner_.is_plain()) {
        total = combiner_.combine(total, other);
        continue;
      }
      const Affine later_lane = divider.quotient(lane, 2 * half) * (2 * half) + half;
      const Id earlier = out_.add(Opcode::select, {is_later, other, total});
      const Id later = out_.add(Opcode::select, {is_later, total, other});
      total = combiner_.before(earlier, exists(moved(start, later_lane * digit.stride)), later);
    }
    if (keeps_prefixes) level.values.store(out_, {own}, prefix);
    totals.store(out_, {start}, total);
  });
}

void Sweep::join_through_memory(const Level& level, const TileStorage& totals,
                                bool keeps_prefixes) {
  const Layout& layout = level.values.layout;
  const Digit& digit = level.digit();
  const Batches batches = plan_batches(layout, exchanged_at_once * items_per_group(out_.source));
  const TileStorage exchange{out_.exchange_array(combiner_.element()), batches.exchange};
  const Affine own = out_.item_digit(layout, level.position);
  const Point first = out_.first_point(totals.layout, rank_of(shape_));

  out_.for_each_step(batches.rounds, Point(first.size()), every_digit, [&](const Point& round) {
    // The body gets a block's start within the batch, and within the tile.
    const auto for_each_in_batch = [&](const auto& body) {
      out_.for_each_step(batches.batch, first, every_digit, [&](const Point& in_batch) {
        Point start = in_batch;
        for (std::size_t axis = 0; axis < start.size(); ++axis) start[axis] += round[axis];
        body(in_batch, start);
      });
    };
    out_.add(Opcode::barrier, {}, Barrier{false});
    out_.if_then(out_.is_owner(layout), [&] {
      for_each_in_batch([&](const Point& in_batch, const Point& start) {
        exchange.store(out_, {moved(in_batch, own * digit.stride)},
                       level.values.load(out_, {moved(start, own * digit.stride)}));
      });
    });
    out_.add(Opcode::barrier, {}, Barrier{false});
    // All work-items take the same order, so that all get the same rounding.
    for_each_in_batch([&](const Point& in_batch, const Point& start) {
      const Id total = declare_variable(out_, "total", exchange.load(out_, {in_batch}));
      const Id prefix = declare_variable(out_, "prefix", combiner_.nothing());
      count_to(out_, digit.extent - 1, "peer", out_.features.longest_unroll, [&](Id counter) {
        const Affine peer = Affine::counter(counter, digit.extent - 1) + 1;
        const Id earlier = out_.read(total);
        const Id is_own = out_.add(Opcode::eq, {peer.emit(out_), own.emit(out_)});
        out_.write(prefix, out_.add(Opcode::select, {is_own, earlier, out_.read(prefix)}));
        const Id next = exchange.load(out_, {moved(in_batch, peer * digit.stride)});
        out_.write(total,
                   combiner_.before(earlier, exists(moved(start, peer * digit.stride)), next));
      });
      if (keeps_prefixes)
        level.values.store(out_, {moved(start, own * digit.stride)}, out_.read(prefix));
      totals.store(out_, {start}, out_.read(total));
    });
  });
}

/// Extends each block's prefix within its parent by the parent's own.
void Sweep::hand_down(const Level& level, const TileStorage& prefixes) {
  const Digit& digit = level.digit();
  for_each_block(out_, prefixes.layout, rank_of(shape_), [&](const Point& start) {
    const Id outer = prefixes.load(out_, {start});
    const auto extend = [&](const Affine& offset) {
      const Point point = moved(start, offset);
      const Id inner = level.values.load(out_, {point});
      Id prefix = combiner_.after(combiner_.has_predecessor(start[axis_]), outer, inner);
      if (!combiner_.is_plain())
        prefix = out_.add(Opcode::select, {combiner_.has_predecessor(offset), prefix, outer});
      level.values.store(out_, {point}, prefix);
    };
    if (digit.counts_items()) {
      extend(out_.item_digit(level.values.layout, level.position) * digit.stride);
    } else {
      out_.for_each_step(Layout{{digit}}, Point(start.size()), every_digit,
                         [&](const Point& offset) { extend(offset[axis_]); });
    }
  });
}

Point Sweep::moved(Point point, const Affine& distance) const {
  point[axis_] += distance;
  return point;
}

Id Sweep::exists(const Point& point) { return out_.is_within({point[axis_]}, {shape_[axis_]}); }

}  // namespace tw::passes
