#include "layout/shuffles.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <utility>

#include "support/types.hpp"

namespace tw::layout {
namespace {

constexpr std::int64_t word_bytes = 4;
/// Each swap costs a shuffle and three selects for every two words.
constexpr std::size_t max_swaps = 3;
/// A block's conversion is straight code.
constexpr std::size_t max_block_bits = 6;

/// A binary digit, or the odd factor that is left of a digit.
struct Bit : Digit {
  std::int64_t weight;
};

bool moves_alike(const Digit& a, const Digit& b) {
  return a.axis == b.axis && a.stride == b.stride && a.extent == b.extent;
}

/// A layout's bits, innermost first.
struct Bits {
  std::vector<Bit> registers;
  std::vector<Bit> items;

  explicit Bits(const Layout& layout) {
    for (std::size_t position = layout.digits().size(); position-- > 0;) {
      Bit bit{layout.digits()[position], layout.weight(position)};
      for (std::int64_t left = bit.extent; left > 1; left /= bit.extent) {
        bit.extent = left % 2 == 0 ? 2 : left;
        (bit.counts_items() ? items : registers).push_back(bit);
        bit.stride *= 2;
        bit.weight *= 2;
      }
    }
  }
};

auto find_bit(auto& bits, const Digit& wanted) {
  return std::ranges::find_if(bits, [&](const Bit& bit) { return moves_alike(bit, wanted); });
}

bool has_bit(const std::vector<Bit>& bits, const Digit& wanted) {
  return find_bit(bits, wanted) != bits.end();
}

/// Bit `i` of a position's number is `bits[i]`.
std::vector<Shape> positions(const std::vector<Bit>& bits, int rank) {
  std::vector<Shape> all{Shape(rank, 0)};
  for (const Bit& bit : bits) {
    for (std::size_t i = 0, count = all.size(); i < count; ++i) {
      all.push_back(all[i]);
      all.back()[bit.axis] += bit.stride;
    }
  }
  return all;
}

class ShufflePlanner {
 public:
  ShufflePlanner(const Layout& from, const Layout& to, std::int64_t subgroup_size)
      : from_{from}, to_{to}, subgroup_size_{subgroup_size} {}

  std::optional<ShufflePlan> plan(int rank, std::int64_t element_bytes) && {
    find_blocks();
    const auto is_small = [](const std::vector<Bit>& bits) {
      return bits.size() <= max_block_bits &&
             std::ranges::all_of(bits, [](const Bit& bit) { return bit.extent == 2; });
    };
    if (!is_small(from_.registers) || !is_small(to_.registers)) return {};
    plan_.sources = positions(from_.registers, rank);
    plan_.results = positions(to_.registers, rank);
    pack_words(element_bytes);
    if (!plan_swaps() || !plan_reads()) return {};
    return std::move(plan_);
  }

 private:
  [[nodiscard]] bool is_lane(const Bit& bit) const {
    return bit.extent == 2 && bit.weight < subgroup_size_ && subgroup_size_ % bit.weight == 0;
  }

  /// Takes out the register bits that both layouts have, unless they are part of a vector.
  void find_blocks() {
    std::vector<Digit> digits;
    std::erase_if(from_.registers, [&](const Bit& bit) {
      const auto twin = find_bit(to_.registers, bit);
      if (twin == to_.registers.end() || bit.level == Level::vector || twin->level == Level::vector)
        return false;
      to_.registers.erase(twin);
      if (!digits.empty() && digits.back().axis == bit.axis &&
          digits.back().stride * digits.back().extent == bit.stride) {
        digits.back().extent *= bit.extent;
      } else {
        digits.push_back({bit.level, bit.extent, bit.axis, bit.stride});
      }
      return true;
    });
    plan_.blocks = Layout{{digits.rbegin(), digits.rend()}};
  }

  /// Takes out the innermost register bits that both layouts have, as many as fit a word.
  void pack_words(std::int64_t element_bytes) {
    for (std::int64_t bytes = 2 * element_bytes;
         bytes <= word_bytes && !from_.registers.empty() && !to_.registers.empty() &&
         moves_alike(from_.registers.front(), to_.registers.front());
         bytes *= 2) {
      from_.registers.erase(from_.registers.begin());
      to_.registers.erase(to_.registers.begin());
      plan_.elements_per_word *= 2;
    }
  }

  /// All lanes must offer the same word to a shuffle. So each register bit that the result has
  /// among its work-items first changes places with a lane bit that the result has in registers.
  bool plan_swaps() {
    for (std::size_t position = 0; position < from_.registers.size(); ++position) {
      Bit& bit = from_.registers[position];
      if (has_bit(to_.registers, bit)) continue;
      const auto goal = find_bit(to_.items, bit);
      if (goal == to_.items.end()) return false;
      Bit* partner = nullptr;
      for (Bit& lane : from_.items) {
        if (!is_lane(lane) || !has_bit(to_.registers, lane)) continue;
        if (partner == nullptr || lane.weight == goal->weight) partner = &lane;
      }
      if (partner == nullptr) return false;
      std::swap(bit.axis, partner->axis);
      std::swap(bit.stride, partner->stride);
      plan_.swaps.push_back({partner->weight, std::size_t{1} << position});
    }
    return plan_.swaps.size() <= max_swaps;
  }

  bool plan_reads() {
    for (const Bit& bit : from_.items) {
      const auto twin = find_bit(to_.items, bit);
      const bool is_kept = twin != to_.items.end() && twin->weight == bit.weight;
      if (bit.axis == replicated || is_kept) {
        if (is_lane(bit)) plan_.source_lane.push_back({bit.weight, bit.weight});
        if (!is_lane(bit) && bit.weight % subgroup_size_ != 0) return false;
        continue;
      }
      if (!is_lane(bit) || (twin == to_.items.end() && !has_bit(to_.registers, bit))) return false;
      if (twin != to_.items.end()) plan_.source_lane.push_back({twin->weight, bit.weight});
      plan_.reads_own_lane = false;
    }
    plan_.reads = {{0, 0}};
    for (const Bit& bit : to_.registers) {
      ShufflePlan::Read step{0, 0};
      if (const auto word = find_bit(from_.registers, bit); word != from_.registers.end()) {
        step.word = std::size_t{1} << (word - from_.registers.begin());
      } else if (const auto lane = find_bit(from_.items, bit); lane != from_.items.end()) {
        step.lane = lane->weight;
      } else {
        return false;
      }
      for (std::size_t i = 0, count = plan_.reads.size(); i < count; ++i)
        plan_.reads.push_back({plan_.reads[i].word + step.word, plan_.reads[i].lane + step.lane});
    }
    return true;
  }

  Bits from_;
  Bits to_;
  std::int64_t subgroup_size_;
  ShufflePlan plan_;
};

}  // namespace

std::optional<ShufflePlan> plan_shuffles(const Shape& shape, const Layout& from, const Layout& to,
                                         std::int64_t element_bytes, std::int64_t subgroup_size) {
  for (int axis = 0; axis < rank_of(shape); ++axis) {
    if (from.reach(axis) != shape[axis] || to.reach(axis) != shape[axis]) return {};
  }
  return ShufflePlanner{from, to, subgroup_size}.plan(rank_of(shape), element_bytes);
}

std::optional<Layout> widened(const Layout& layout, std::int64_t width) {
  std::vector<Digit> digits = layout.digits();
  const auto vector = std::ranges::find(digits, Level::vector, &Digit::level);
  if (vector == digits.end()) return {};
  const auto next_after = [&](const Digit& inner, Level level) {
    return std::ranges::find_if(digits, [&](const Digit& digit) {
      return digit.level == level && digit.axis == inner.axis &&
             digit.stride == inner.stride * inner.extent;
    });
  };
  const auto lanes = next_after(*vector, Level::lane);
  if (lanes == digits.end()) return {};
  const auto registers = next_after(*lanes, Level::unrolled);
  if (registers == digits.end()) return {};
  const std::int64_t factor =
      std::gcd(registers->extent, std::max<std::int64_t>(width / vector->extent, 1));
  if (factor == 1) return {};
  vector->extent *= factor;
  lanes->stride *= factor;
  registers->stride *= factor;
  registers->extent /= factor;
  return Layout{std::move(digits)};
}

}  // namespace tw::layout
