#include "layout/scans.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

namespace tw::layout {
namespace {

/// Scanning this many elements in each work-item costs less than two barriers do.
constexpr std::int64_t cheaper_than_barriers = 8;

}  // namespace

Layout blocked_for_scan(const Shape& shape, int axis, int inner_axis, Widths widths, Group group) {
  Layout plain = blocked(shape, inner_axis, widths, group);
  const std::int64_t lanes = group.subgroup_size;
  if (lanes == 1 || group.items % lanes != 0) return plain;

  // Start from one subgroup that holds it all, and give the outer parts of its registers away.
  const Layout alone = blocked(shape, inner_axis, widths, {lanes, lanes});
  std::vector<Digit> digits = alone.digits();
  std::vector<Digit> subgroups;
  std::int64_t subgroups_left = group.items / lanes;
  std::int64_t elements = alone.storage_size();
  for (const bool splits_lines : {false, true}) {
    if (splits_lines && elements <= cheaper_than_barriers) break;
    for (Digit& digit : digits) {
      if (digit.counts_items() || digit.level == Level::vector ||
          (digit.axis == axis) != splits_lines)
        continue;
      const std::int64_t parts = std::gcd(digit.extent, subgroups_left);
      digit = {Level::unrolled, digit.extent / parts, digit.axis, digit.stride};
      subgroups.push_back({Level::subgroup, parts, digit.axis, digit.stride * digit.extent});
      subgroups_left /= parts;
      elements /= parts;
    }
  }
  const bool is_rolled = plain.count(Level::loop) > 1;
  if (is_rolled || elements > std::max(cheaper_than_barriers, plain.storage_size())) return plain;
  subgroups.insert(subgroups.begin(), {Level::subgroup, subgroups_left, replicated, 0});
  digits.insert(digits.begin(), subgroups.begin(), subgroups.end());
  return Layout{std::move(digits)};
}

}  // namespace tw::layout
