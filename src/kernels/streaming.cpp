#include "kernels/streaming.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace tw::kernels {
namespace {

/// Shorter rows can be moved as one long row, if a tile has their very width.
constexpr std::int64_t least_long_row = 128;

/// Tries every tile whose extents come from a few classes.
class TileSearch {
 public:
  TileSearch(const Target& target, const TensorInfo& src, const Traversal& how,
             StreamingOptions options)
      : target_{target},
        options_{options},
        stream_{src.type, src.shape, how, std::max<std::int64_t>(options.batch, 1)} {
    const auto rank = static_cast<int>(src.shape.size());
    if (how.order.empty()) {
      stream_.how.order.resize(rank);
      std::iota(stream_.how.order.begin(), stream_.how.order.end(), 0);
    }
    for (int axis = 0; axis < rank; ++axis) {
      std::int64_t& extent = stream_.shape[axis];
      if (axis == stream_.written_axis())
        extent = padded_shape({src.type, {extent}, src.format})[0];
      extent = likely_extent(extent);
      if (is_row_of_results(axis)) extent = count_blocks(extent, texel) * texel;
    }
    most_elements_ = count_most_elements();
    for (const int axis : find_tiled_axes(stream_.how))
      choices_.push_back({axis, extents_along(axis)});
  }

  [[nodiscard]] Split<Shape> plan() {
    return choose_split(
        target_, options_.most_parts, count_result_bytes(), [&](std::int64_t parts) {
          const Candidate best = search(parts);
          return Estimate<Shape>{best.tile, best.cycles,
                                 count_groups(stream_, best.tile) / static_cast<double>(parts)};
        });
  }

 private:
  struct Choice {
    int axis;
    std::vector<std::int64_t> extents;  ///< The longest first.
  };
  struct Candidate {
    Shape tile;
    double cycles = std::numeric_limits<double>::infinity();
    double score = std::numeric_limits<double>::infinity();
  };

  [[nodiscard]] bool is_row_of_results(int axis) const {
    return options_.gives_row && axis != stream_.how.reduced_axis;
  }

  /// Powers of two, and the classes that take the axis whole.
  [[nodiscard]] std::vector<std::int64_t> extents_along(int axis) const {
    const std::int64_t extent = stream_.shape[axis];
    const bool is_read = axis + 1 == std::ssize(stream_.shape);
    const bool is_written = axis == stream_.written_axis();
    const int least = is_written || is_row_of_results(axis) ? texel : 1;
    std::vector<std::int64_t> extents;
    for (int power = least; power < extent && power < most_elements_; power *= 2)
      extents.push_back(power);
    extents.push_back(is_read || is_written
                          ? close_block_for(target_, extent, least, most_elements_)
                          : block_for(extent, least, most_elements_));
    if (is_read && is_written) {
      extents.push_back(row_block_for(target_, extent, least, most_elements_));
      const bool flattens = is_cpu(target_) || (is_nvidia(target_) && extent % 8 != 0);
      if (flattens && !stream_.how.reduced_axis && extent < least_long_row)
        extents.push_back(extent);
    }
    std::ranges::sort(extents, std::greater{});
    extents.erase(std::ranges::unique(extents).begin(), extents.end());
    return extents;
  }

  /// What the registers hold, and a driver builds quickly. A tile that is turned or reduced may
  /// pass through local memory, of which it may take half.
  [[nodiscard]] int count_most_elements() const {
    if (is_cpu(target_)) return 16384;
    const bool is_exchanged = stream_.how.reduced_axis || stream_.turns();
    const std::size_t bytes =
        size_of(stream_.turns() ? stream_.type : accumulator_of(stream_.type));
    // An element-wise formula may be long, and is spelled out for each element.
    const std::size_t each = is_exchanged && has_many_registers(target_) && bytes <= 4 ? 32 : 16;
    std::size_t most = each * std::min(target_.max_group_size, is_mali(target_) ? 64 : 256);
    // A turned tile is padded.
    const std::int64_t room = target_.local_memory_bytes / 2 - (stream_.turns() ? 1 : 0);
    if (is_exchanged) most = std::min(most, static_cast<std::size_t>(room) / bytes);
    return static_cast<int>(std::max<std::size_t>(std::bit_floor(most), 32));
  }

  [[nodiscard]] double count_result_bytes() const {
    auto bytes = static_cast<double>(size_of(accumulator_of(stream_.type)));
    for (int axis = 0; const std::int64_t extent : stream_.shape) {
      if (axis++ != stream_.how.reduced_axis) bytes *= static_cast<double>(extent);
    }
    return bytes;
  }

  [[nodiscard]] Candidate search(std::int64_t parts) {
    stream_.parts = parts;
    Shape tile(stream_.shape.size(), 1);
    Candidate best;
    visit(choices_, tile, 1, best);
    return best;
  }

  // NOLINTNEXTLINE(misc-no-recursion): at most three deep.
  void visit(std::span<const Choice> rest, Shape& tile, std::int64_t elements,
             Candidate& best) const {
    if (rest.empty()) {
      // A tile of an unusual size must gain something, or each small tensor would have its own.
      const double usual = is_cpu(target_) ? 1024 : 2048;
      const double bias = 1 + 0.015 * std::abs(std::log2(static_cast<double>(elements) / usual));
      const double cycles = stream_cycles(target_, stream_, tile);
      const double score = (cycles + stage_cycles(target_, 0) / 2) * bias;
      if (score < 0.995 * best.score) best = {tile, cycles, score};
      return;
    }
    for (const std::int64_t extent : rest.front().extents) {
      if (elements * extent > most_elements_) continue;
      tile[rest.front().axis] = extent;
      visit(rest.subspan(1), tile, elements * extent, best);
    }
  }

  const Target& target_;
  StreamingOptions options_;
  Stream stream_;
  std::vector<Choice> choices_;
  int most_elements_ = 0;
};

}  // namespace

std::vector<int> find_tiled_axes(const Traversal& how) {
  const auto& [reduced, normalises, order] = how;
  const bool has_third = (reduced && !normalises) || !std::ranges::is_sorted(order);
  std::vector<int> axes;
  const auto add = [&](int axis) {
    if (std::ssize(axes) < (has_third ? 3 : 2) && std::ranges::count(axes, axis) == 0)
      axes.push_back(axis);
  };
  for (auto axis = static_cast<int>(order.size()) - 1; axis >= 0; --axis) {
    // The second axis of a tile that keeps its rows is the result's.
    if (axes.size() < 2) add(order[axis]);
    if (reduced) add(*reduced);
    add(axis);
  }
  return axes;
}

Split<Shape> plan_streaming(const Target& target, const TensorInfo& src, const Traversal& how,
                            StreamingOptions options) {
  return src.shape.empty() ? Split<Shape>{} : TileSearch{target, src, how, options}.plan();
}

Blocks streaming_blocks(const Target& target, const TensorInfo& src, const Traversal& how) {
  Shape tile = plan_streaming(target, src, how).blocks;
  tile.insert(tile.begin(), 2, 1);
  return {static_cast<int>(tile.end()[-2]), static_cast<int>(tile.back())};
}

Shape streaming_tile(const Target& target, const TensorInfo& src, const Traversal& how,
                     SourceLocation location) {
  check(std::ranges::all_of(src.shape,
                            [](std::int64_t extent) { return extent >= 0 || extent == dynamic; }),
        location, "the shape [{}] has a negative extent", fmt::join(src.shape, ", "));
  check(how.reduced_axis || !how.normalises, location, "a traversal that normalises needs an axis");
  Traversal resolved = how;
  if (how.reduced_axis) resolved.reduced_axis = resolve_axis(src, *how.reduced_axis, location);
  if (!how.order.empty()) {
    check(!how.reduced_axis, location, "a traversal has a reduced axis or an order, not both");
    check_order(src, how.order, location);
  }
  return plan_streaming(target, src, resolved).blocks;
}

}  // namespace tw::kernels
