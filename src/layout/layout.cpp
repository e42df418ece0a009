#include "layout/layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <ranges>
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

int Layout::vector_axis() const {
  const auto vector = std::ranges::find(digits_, Level::vector, &Digit::level);
  return vector == digits_.end() ? replicated : vector->axis;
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

std::optional<Layout> Layout::reshaped(const Shape& from, const Shape& to) const {
  const Shape from_strides = dense_strides(from);
  const Shape to_strides = dense_strides(to);
  std::vector<Digit> digits;  // Innermost first.
  for (Digit digit : std::views::reverse(digits_)) {
    if (digit.axis == replicated) {
      digits.push_back(digit);
      continue;
    }
    if (reach(digit.axis) > from[digit.axis]) return {};
    // A digit that spans several of the new axes is split.
    std::int64_t step = digit.stride * from_strides[digit.axis];
    for (int axis = rank_of(to) - 1; axis >= 0 && digit.extent > 1; --axis) {
      const std::int64_t end = to_strides[axis] * to[axis];
      if (step >= end) continue;
      const std::int64_t extent = std::min(digit.extent, end / step);
      if (step % to_strides[axis] != 0 || digit.extent % extent != 0) return {};
      // A vector's elements are neighbours along one axis.
      if (digit.level == Level::vector && step != to_strides[axis]) digit.level = Level::unrolled;
      digits.push_back({digit.level, extent, axis, step / to_strides[axis]});
      if (digit.level == Level::vector) digit.level = Level::unrolled;
      digit.extent /= extent;
      step *= extent;
      if (digit.extent > 1 && step != end) return {};
    }
  }
  Layout result{{digits.rbegin(), digits.rend()}};
  for (int axis = 0; axis < rank_of(to); ++axis) {
    if (result.reach(axis) > to[axis]) return {};
  }
  return result;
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
    if (!wanted.spreads_like(digit, weight(mine))) return false;
  }
  return true;
}

bool Layout::spreads_like(const Digit& digit, std::int64_t weight) const {
  // The steps may be those of several digits here, or a part of one digit's.
  std::int64_t covered = 1;
  for (std::size_t position = digits_.size(); position-- > 0 && covered < digit.extent;) {
    const Digit& own = digits_[position];
    const std::int64_t stride = digit.stride * covered;
    if (!own.counts_items() || own.axis != digit.axis || stride % own.stride != 0) continue;
    const std::int64_t skipped = stride / own.stride;
    if (own.extent % skipped == 0 && this->weight(position) * skipped == weight * covered)
      covered *= own.extent / skipped;
  }
  return covered % digit.extent == 0;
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
