#include "layout/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "support/limits.hpp"
#include "support/types.hpp"

namespace tw::layout {

Layout::Layout(std::vector<Digit> digits, Swizzle swizzle)
    : digits_{std::move(digits)}, swizzle_{swizzle} {
  std::erase_if(digits_, [](const Digit& digit) { return digit.extent == 1; });
}

Layout Layout::row_major(const Shape& shape) {
  std::vector<Digit> digits;
  digits.reserve(shape.size());
  for (int axis = 0; axis < rank_of(shape); ++axis) {
    digits.push_back({Level::loop, shape[axis], axis, 1});
  }
  return Layout{std::move(digits)};
}

std::int64_t Layout::weight(std::size_t position) const {
  std::int64_t weight = 1;
  for (const Digit& inner : std::span{digits_}.subspan(position + 1)) {
    if (inner.counts_items() == digits_[position].counts_items()) weight *= inner.extent;
  }
  return weight;
}

std::int64_t Layout::count(Level level) const {
  std::int64_t count = 1;
  for (const Digit& digit : digits_) {
    if (digit.level == level) count *= digit.extent;
  }
  return count;
}

std::int64_t Layout::item_count() const { return count(Level::lane) * count(Level::subgroup); }

std::int64_t Layout::storage_size() const {
  return count(Level::vector) * count(Level::unrolled) * count(Level::loop);
}

std::int64_t Layout::reach(int axis) const {
  std::int64_t reach = 1;
  for (const Digit& digit : digits_) {
    if (digit.axis == axis) reach += (digit.extent - 1) * digit.stride;
  }
  return reach;
}

Shape Layout::element_at(std::int64_t item, std::int64_t offset, int rank) const {
  offset = swizzle_.apply(offset);
  Shape coordinates(rank, 0);
  for (std::size_t position = 0; position < digits_.size(); ++position) {
    const Digit& digit = digits_[position];
    if (digit.axis == replicated) continue;
    const std::int64_t number = digit.counts_items() ? item : offset;
    coordinates[digit.axis] += number / weight(position) % digit.extent * digit.stride;
  }
  return coordinates;
}

Layout Layout::map_axes(std::span<const int> axes) const {
  std::vector<Digit> mapped;
  for (Digit digit : digits_) {
    if (digit.axis != replicated) digit.axis = axes[digit.axis];
    if (digit.axis == replicated) digit.stride = 0;
    if (digit.axis != replicated || digit.counts_items()) mapped.push_back(digit);
  }
  return Layout{std::move(mapped)};
}

Layout Layout::transposed() const { return Layout{map_axes(std::array{1, 0}).digits_, swizzle_}; }

Layout Layout::without_axis(int axis) const {
  std::array<int, limits::rank> axes{};
  std::iota(axes.begin(), axes.end(), 0);
  axes.at(axis) = replicated;
  return map_axes(axes);
}

std::optional<Layout> Layout::cropped(const Shape& start, const Shape& shape) const {
  std::vector<Digit> digits = digits_;
  for (int axis = 0; axis < rank_of(shape); ++axis) {
    // The pattern of work-items and vectors repeats after this many elements.
    std::int64_t period = 1;
    for (const Digit& digit : digits) {
      if (digit.axis == axis && (digit.counts_items() || digit.level == Level::vector))
        period = std::max(period, digit.stride * digit.extent);
    }
    if (start[axis] % period != 0 || shape[axis] % period != 0) return {};
    std::int64_t repeats = shape[axis] / period;
    for (Digit& digit : digits) {
      if (digit.axis == axis && digit.stride >= period)
        digit = {digit.level, std::exchange(repeats, 1), axis, period};
    }
  }
  return Layout{std::move(digits)};
}

bool Layout::provides(const Layout& wanted, const Shape& start) const {
  for (std::size_t mine = 0; mine < digits_.size(); ++mine) {
    if (!digits_[mine].counts_items() || digits_[mine].axis == replicated) continue;
    const Digit& digit = digits_[mine];
    if (!start.empty() && start[digit.axis] % (digit.stride * digit.extent) != 0) return false;
    const auto match = std::ranges::find(wanted.digits_, digit);
    if (match == wanted.digits_.end()) return false;
    if (wanted.weight(match - wanted.digits_.begin()) != weight(mine)) return false;
  }
  return true;
}

std::string to_string(const Layout& layout) {
  constexpr std::array level_names{"vector", "unrolled", "loop", "lane", "subgroup"};
  std::string text;
  for (const Digit& digit : layout.digits()) {
    if (!text.empty()) text += ", ";
    text += fmt::format("{} {}", level_names.at(static_cast<int>(digit.level)), digit.extent);
    if (digit.axis != replicated) text += fmt::format(":{}*{}", digit.axis, digit.stride);
  }
  if (layout.is_swizzled())
    text += fmt::format(", swizzle {}x{}", layout.swizzle().pieces, layout.swizzle().piece);
  return "<" + text + ">";
}

}  // namespace tw::layout
