#include "layout/banks.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <set>

#include "support/types.hpp"

namespace tw::layout {
namespace {

/// GPUs serve one word from each bank of local memory in a cycle.
constexpr std::int64_t banks = 32;
constexpr std::int64_t bank_bytes = 4;
constexpr std::int64_t line_bytes = banks * bank_bytes;

/// One subgroup's first access, which stands for all its others.
struct FirstAccess {
  std::vector<Shape> starts;  ///< By lane.
  int vector_axis;
  std::int64_t width;
  std::int64_t repeats;

  FirstAccess(const Layout& user, int rank, Group group)
      : vector_axis{user.vector_axis()},
        width{user.count(Level::vector)},
        repeats{user.storage_size() / width} {
    for (std::int64_t lane = 0; lane < std::min(group.items, group.subgroup_size); ++lane)
      starts.push_back(user.element_at(lane, 0, rank));
  }
};

std::int64_t count_cycles(const FirstAccess& access, const Layout& array,
                          std::int64_t element_bytes) {
  const bool is_whole = access.vector_axis == array.digits().back().axis &&
                        (!array.is_swizzled() || array.swizzle().piece % access.width == 0);
  const std::int64_t words = ceil_div((is_whole ? access.width : 1) * element_bytes, bank_bytes);
  std::vector<std::int64_t> firsts;
  firsts.reserve(access.starts.size());
  for (const Shape& start : access.starts) {
    std::int64_t offset = 0;
    for (const Digit& digit : array.digits()) offset = offset * digit.extent + start[digit.axis];
    firsts.push_back(array.swizzle().apply(offset) * element_bytes / bank_bytes);
  }
  // Lanes that want the same word get it together.
  std::ranges::sort(firsts);
  firsts.erase(std::ranges::unique(firsts).begin(), firsts.end());
  std::array<std::int64_t, banks> requests{};
  for (const std::int64_t first : firsts) {
    for (std::int64_t word = first; word < first + words; ++word) ++requests.at(word % banks);
  }
  return std::ranges::max(requests) * access.repeats * (is_whole ? 1 : access.width);
}

/// The first is none. Each of the others moves a line's pieces on with every row, or every few.
std::vector<Swizzle> possible_swizzles(const Shape& shape, int inner_axis,
                                       std::int64_t element_bytes) {
  std::vector<Swizzle> swizzles{{}};
  const std::int64_t line = line_bytes / element_bytes;
  if (element_count(shape) % line != 0) return swizzles;
  const std::int64_t row = shape[inner_axis] % line == 0 ? shape[inner_axis] : line;
  for (const std::int64_t piece_bytes : {16, 32, 4}) {
    for (std::int64_t rows = 1; rows <= 8 && piece_bytes >= element_bytes; rows *= 2) {
      swizzles.push_back({.piece = piece_bytes / element_bytes,
                          .pieces = line_bytes / piece_bytes,
                          .period = rows * row,
                          .is_of_addresses = false});
    }
  }
  return swizzles;
}

}  // namespace

Layout with_fewest_conflicts(const Shape& shape, std::int64_t element_bytes,
                             const std::vector<Layout>& users, Group group) {
  Layout best = Layout::row_major(shape);
  if (best.digits().size() < 2) return best;
  std::vector<FirstAccess> accesses;
  std::set<int, std::greater<>> inner_axes{best.digits().back().axis};
  for (const Layout& user : users) {
    const int axis = accesses.emplace_back(user, rank_of(shape), group).vector_axis;
    if (axis != replicated && shape[axis] > 1) inner_axes.insert(axis);
  }

  std::int64_t least = std::numeric_limits<std::int64_t>::max();
  for (const int inner_axis : inner_axes) {
    for (const Swizzle& swizzle : possible_swizzles(shape, inner_axis, element_bytes)) {
      const Layout array{in_rows(shape, inner_axis).digits(), swizzle};
      std::int64_t cycles = 0;
      for (const FirstAccess& access : accesses)
        cycles += count_cycles(access, array, element_bytes);
      if (cycles < least) best = array;
      least = std::min(least, cycles);
    }
  }
  return best;
}

Layout in_rows(const Shape& shape, int inner_axis, std::int64_t padding) {
  std::vector<Digit> digits;
  for (int axis = 0; axis < rank_of(shape); ++axis) {
    if (axis != inner_axis) digits.push_back({Level::loop, shape[axis], axis, 1});
  }
  digits.push_back({Level::loop, shape[inner_axis] + padding, inner_axis, 1});
  return Layout{std::move(digits)};
}

}  // namespace tw::layout
