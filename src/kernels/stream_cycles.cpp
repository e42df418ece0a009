// The cost model's estimates for kernels that are bound by memory. Its rates were fitted to timings
// on an H200 and a Zen 5, as docs/kernels.md describes. Other devices enter through their targets.
#include <algorithm>
#include <bit>
#include <cmath>

#include "kernels/cost_model.hpp"
#include "kernels/recipes.hpp"

namespace tw::kernels {
namespace {

/// How a tile covers a stream's tensor, on any device.
struct Tiling {
  Tiling(const Stream& stream, const Shape& tile)
      : element_bytes{static_cast<double>(size_of(stream.type))},
        width{tile.back()},
        groups{count_groups(stream, tile)},
        all_elements{static_cast<double>(stream.batch)} {
    const auto& [reduced, normalises, order] = stream.how;
    const auto rank = static_cast<int>(tile.size());
    for (int axis = 0; axis < rank; ++axis) {
      const auto extent = static_cast<double>(stream.shape[axis]);
      const auto side = static_cast<double>(tile[axis]);
      elements *= side;
      if (axis < reduced) loops *= side;
      all_elements *= extent;
      interior *= std::floor(extent / side) / std::ceil(extent / side);
      if (axis == reduced) steps = std::ceil(extent / side / static_cast<double>(stream.parts));
    }
    const auto run_along = [&](const auto& axis_at, std::optional<int> whole = {}) {
      double bytes = element_bytes;
      for (int place = rank - 1; place >= 0; --place) {
        const int axis = axis_at(place);
        if (axis != whole && tile[axis] < stream.shape[axis])
          return bytes * static_cast<double>(tile[axis]);
        bytes *= static_cast<double>(stream.shape[axis]);
      }
      return bytes;
    };
    read_run = run_along(std::identity{});
    run_of_loop = run_along(std::identity{}, reduced);
    written_run = run_along([&](int place) { return stream.how.order[place]; });
    rows = elements / static_cast<double>(width);
    reductions = normalises ? 2 : 1;
    writes = !reduced || normalises;
    reduces_rows = reduced == rank - 1;
    has_adjacent_rows =
        !reduces_rows && width == stream.shape.back() && std::ranges::is_sorted(order);
  }

  double element_bytes;
  std::int64_t width;
  double groups;
  double all_elements;
  double elements = 1;  ///< Of a tile.
  double interior = 1;  ///< The share of the tiles that lie wholly inside the tensor.
  double steps = 1;     ///< Of a group's loop.
  double loops = 1;     ///< How many places in memory that loop advances through at once.
  double read_run;      ///< The bytes that a tile reads from one place.
  double run_of_loop;   ///< The same for all the steps of a group.
  double written_run;
  double rows;        ///< Of a tile.
  double reductions;  ///< How many a group makes, if it reduces.
  bool writes;        ///< As many elements as it reads.
  bool reduces_rows;
  bool has_adjacent_rows;  ///< They can be moved as one.
};

/// What is left of a row after its whole vectors takes ever shorter ones.
int count_tails(std::int64_t row, std::int64_t lanes) {
  return std::popcount(static_cast<std::uint64_t>(row % lanes));
}

/// Of one step of a group's loop, without its waits for memory.
double cycles_of_cpu_step(const Target& target, const Stream& stream, const Shape& tile,
                          const Tiling& tiling) {
  constexpr double cycles_of_loop = 2.5;
  constexpr double cycles_of_edge_row = 3.75;
  constexpr double first_level_bytes = 32768;
  const std::int64_t lanes = count_lanes(target, stream.type);
  const auto vectors_along = [&](std::int64_t row) {
    const std::int64_t each = row / lanes + count_tails(row, lanes);
    return tiling.elements / static_cast<double>(row) * static_cast<double>(each);
  };
  const bool reduces = stream.how.reduced_axis.has_value();
  const bool is_flat = tiling.has_adjacent_rows &&
                       (!reduces || (tiling.loops == 1 && std::fmod(tiling.elements, lanes) == 0));
  const double rows = is_flat ? 1 : tiling.rows;
  const double bytes = tiling.elements * std::max(tiling.element_bytes, 4.0);

  double vectors =
      is_flat ? tiling.elements / static_cast<double>(lanes) : vectors_along(tiling.width);
  double each = 1;
  if (reduces && vectors > std::max(target.vector_registers / 2, 12))
    each += tiling.steps > 1 ? 1.1 : 0.2;  // The accumulators are in memory.
  if (tiling.reduces_rows && rows > 1 && tiling.width >= 8 * lanes)
    each += 3.4;  // Each row's sum is one chain of additions.
  if (stream.how.normalises) {
    each += 7.3 + 2 * bytes / first_level_bytes;
    // A row that does not fit is loaded three times.
    if (tiling.steps > 1) each += 3;
  }
  if (stream.turns()) vectors += vectors_along(tile[stream.written_axis()]);
  if (reduces || stream.turns()) {
    each += 0.7 * bytes / first_level_bytes;
  } else {
    vectors *= tiling.all_elements / tiling.groups / tiling.elements;  // It skips its padding.
  }
  return cycles_of_loop + vectors * each + rows * (1 - tiling.interior) * cycles_of_edge_row;
}

double cycles_on_cpu(const Target& target, const Stream& stream, const Shape& tile) {
  constexpr double prefetched_runs = 8;
  constexpr double cycles_across_lanes = 5.2;
  constexpr double cycles_to_take_group = 17;  // For each core that shares the driver's queue.
  const Tiling tiling{stream, tile};
  const std::int64_t lanes = count_lanes(target, stream.type);
  const int partials = count_tails(tiling.width, lanes) + (tiling.width >= lanes ? 1 : 0);
  const double shuffles =
      tiling.reduces_rows ? tiling.rows * partials * std::log2(std::min(tiling.width, lanes)) : 0;
  const double computing = cycles_to_take_group * target.compute_units +
                           tiling.steps * cycles_of_cpu_step(target, stream, tile, tiling) +
                           tiling.reductions * shuffles * cycles_across_lanes;

  const bool follows_loop = tiling.loops <= prefetched_runs;
  const double moving = tiling.all_elements / tiling.groups * tiling.element_bytes *
                        (cpu_cycles_of_byte(follows_loop ? tiling.run_of_loop : tiling.read_run) +
                         (tiling.writes ? cpu_cycles_of_byte(tiling.written_run) : 0));
  return std::ceil(tiling.groups / target.compute_units) * (computing + moving);
}

/// The values that each of so many work-items exchanges in a reduction.
double count_shuffles(const Stream& stream, const Shape& tile, const Tiling& tiling, double items,
                      double vector) {
  if (!stream.how.reduced_axis) return 0;
  const int axis = *stream.how.reduced_axis;
  double inside = 1;
  for (const std::int64_t side : std::span{tile}.subspan(axis + 1))
    inside *= static_cast<double>(side);
  // Work-items lie side by side from the innermost axis outwards.
  const double reached = std::min(inside * static_cast<double>(tile[axis]) / vector, items);
  const double along = std::max(reached / std::max(inside / vector, 1.0), 1.0);
  const double results = tiling.elements / static_cast<double>(tile[axis]);
  return std::max(results * along / items, 1.0) * std::log2(along);
}

double cycles_on_gpu(const Target& target, const Stream& stream, const Shape& tile) {
  constexpr double bytes_per_cycle = 19.5;  // Of one unit.
  constexpr double bytes_to_start_run = 10;
  constexpr double sector_bytes = 32;
  constexpr double cycles_to_start_group = 55;
  constexpr double latency_of_group = 1800;
  constexpr double latency_of_step = 250;
  constexpr double latency_of_element = 19.5;
  constexpr double latency_of_shuffle = 9;
  constexpr double resident_items = 2048;
  constexpr double registers = 65536;
  const Tiling tiling{stream, tile};
  const auto is_aligned = [&](int axis, double bytes) {
    return (tiling.has_adjacent_rows && !stream.how.reduced_axis) ||
           std::fmod(static_cast<double>(stream.shape[axis]) * tiling.element_bytes, bytes) == 0;
  };
  const bool has_vectors = is_aligned(static_cast<int>(tile.size()) - 1, target.vector_bytes);

  // As the compiler chooses it.
  const double wanted = std::exp2(std::ceil(std::log2(tiling.elements / 8)));
  const double largest = std::min(target.max_group_size, 256);
  const double items = std::min(std::max<double>(wanted, target.subgroup_size), largest);
  const double each = std::ceil(tiling.elements / items);
  const double vector = std::min({has_vectors ? target.vector_bytes / tiling.element_bytes : 1,
                                  static_cast<double>(tiling.width), each});
  const double shuffles = tiling.reductions * count_shuffles(stream, tile, tiling, items, vector);
  const double repeats = stream.how.normalises && tiling.steps > 1 ? 2 : 0;
  const double steps = tiling.steps * (1 + repeats);
  const double groups_of_unit = std::ceil(tiling.groups / target.compute_units);
  const double resident = std::max(std::floor(std::min(resident_items / std::max(items, 64.0),
                                                       registers / (items * (12 + 2.75 * each)))),
                                   1.0);

  const double waiting = std::ceil(groups_of_unit / resident) *
                         (latency_of_group + steps * (latency_of_step + latency_of_element * each) +
                          latency_of_shuffle * shuffles);
  const double issues_of_element = has_vectors ? 0.5 : 4.9;
  const double issuing =
      groups_of_unit *
      (cycles_to_start_group + items / 32 * (steps * each * issues_of_element + shuffles / 8));
  const auto slowed = [&](double run, double extra) {
    return std::max(run + bytes_to_start_run + extra, sector_bytes) / run;
  };
  const double to_finish = is_aligned(stream.written_axis(), sector_bytes) ? 0 : sector_bytes;
  // A repeat finds most of its tensor in the cache.
  const double moving = tiling.all_elements * tiling.element_bytes *
                        ((1 + repeats / 4) * slowed(tiling.read_run, 0) +
                         (tiling.writes ? slowed(tiling.written_run, to_finish) : 0)) /
                        (bytes_per_cycle * target.compute_units);
  return overlapped(waiting, issuing, moving);
}

}  // namespace

double count_groups(const Stream& stream, const Shape& tile) {
  auto groups = static_cast<double>(stream.batch) * static_cast<double>(stream.parts);
  for (int axis = 0; axis < std::ssize(tile); ++axis) {
    if (axis != stream.how.reduced_axis)
      groups *= static_cast<double>(count_blocks(stream.shape[axis], tile[axis]));
  }
  return groups;
}

double stream_cycles(const Target& target, const Stream& stream, const Shape& tile) {
  return is_cpu(target) ? cycles_on_cpu(target, stream, tile) : cycles_on_gpu(target, stream, tile);
}

}  // namespace tw::kernels
