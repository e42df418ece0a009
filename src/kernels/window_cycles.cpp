// The cost model's estimates for depthwise convolutions, pools and the like. Its rates were fitted
// to timings on an H200 and a Zen 5, as docs/kernels.md describes.
#include <algorithm>
#include <cmath>

#include "kernels/cost_model.hpp"
#include "kernels/recipes.hpp"

namespace tw::kernels {
namespace {

/// What the work-items do, on any device. A row is one pixel's channels in a block.
struct Steps {
  Steps(const WindowWork& work, Blocks blocks)
      : taps{static_cast<double>(blocks.m > 1 ? work.taps_per_step : 1)},
        count{static_cast<double>(work.taps) / taps},
        channels{likely_extent(work.dst.back())},
        items{static_cast<double>(count_blocks(likely_extent(work.dst.end()[-2]), blocks.m)) *
              static_cast<double>(count_blocks(channels, blocks.n))},
        bytes{(1 + work.src_elements_of_result) * static_cast<double>(size_of(work.type))} {
    for (std::size_t axis = 0; axis < work.dst.size(); ++axis) {
      const auto extent = static_cast<double>(likely_extent(work.dst[axis]));
      bytes *= extent;
      if (axis + 2 < work.dst.size()) items *= extent;
    }
    const auto stride = static_cast<double>(work.stride);
    phases = taps > 1 ? stride : 1;
    src_rows =
        (blocks.m + std::floor((taps - 1) * static_cast<double>(work.dilation) / stride)) * phases;
    weight_rows = work.has_weights ? taps * static_cast<double>(work.inputs_per_group) : 0;
    terms = blocks.m * std::max(weight_rows, 1.0);
  }

  double taps;  ///< Of one step.
  double count;
  std::int64_t channels;
  double items;
  double bytes;   ///< Of src and dst.
  double phases;  ///< The rows of src that a step loads for each of its pixels.
  double src_rows;
  double weight_rows;
  double terms;  ///< The rows that a step adds.
};

double cycles_on_cpu(const Target& target, const WindowWork& work, Blocks blocks) {
  constexpr double cycles_of_item = 11;
  constexpr double cycles_of_step = 2.6;
  constexpr double cycles_to_load_src = 1.25;  // These three are of one vector.
  constexpr double cycles_of_term = 0.5;
  constexpr double cycles_to_store = 1;
  constexpr double largest_near_filter_bytes = 131072;
  const Steps steps{work, blocks};
  // Each work-item reads its filter anew, and a large one has left the nearest cache by then.
  const double filter_bytes = steps.count * steps.weight_rows *
                              static_cast<double>(steps.channels) *
                              static_cast<double>(size_of(work.type));
  const double cycles_to_load_weights = filter_bytes > largest_near_filter_bytes ? 7 : 1.95;
  const std::int64_t lanes = count_lanes(target, work.type);
  const std::int64_t width = std::min<std::int64_t>(blocks.n, steps.channels);
  // A convolution takes the channels one vector at a time, and a pool all at once.
  const double runs = work.has_weights
                          ? static_cast<double>(count_blocks(steps.channels, lanes)) /
                                static_cast<double>(count_blocks(steps.channels, blocks.n))
                          : 1;
  const auto vectors = static_cast<double>(work.has_weights ? 1 : count_blocks(width, lanes));
  // A pixel takes a register for its sum, those of its sources, and one if those are shuffled.
  const double registers =
      work.has_weights
          ? blocks.m * (1 + steps.phases + (work.outputs_per_group > 1 ? 1 : 0)) + steps.taps + 1
          : blocks.m * vectors;
  const double spills = 2.6 * std::max(registers / target.vector_registers - 1, 0.0);
  const double step =
      cycles_of_step +
      vectors * (1 + (work.has_weights ? spills : std::min(spills, 0.15))) *
          (steps.src_rows * cycles_to_load_src + steps.weight_rows * cycles_to_load_weights +
           steps.terms * cycles_of_term);
  const double computing =
      steps.items *
      (cycles_of_item + runs * (steps.count * step + blocks.m * vectors * cycles_to_store));
  const auto run = static_cast<double>(width * (width == steps.channels ? blocks.m : 1)) *
                   static_cast<double>(size_of(work.type));
  return (computing + steps.bytes * cpu_cycles_of_byte(run)) / target.compute_units;
}

double cycles_on_gpu(const Target& target, const WindowWork& work, Blocks blocks) {
  constexpr double bytes_per_cycle = 15;  // Of one unit.
  constexpr double bytes_that_coalesce = 24;
  constexpr double cycles_of_subgroup = 6.7;
  constexpr double cycles_of_step = 5.3;
  constexpr double cycles_of_load = 2.2;
  constexpr double cycles_of_loaded_element = 0.24;
  constexpr double cycles_of_term = 0.02;
  constexpr double latency_of_subgroup = 3000;
  constexpr double latency_of_step = 167;
  constexpr double latency_of_issue = 26;
  constexpr double most_registers = 255;
  const Steps steps{work, blocks};
  const auto bytes = static_cast<std::int64_t>(size_of(work.type));
  const std::int64_t vector = std::min<std::int64_t>(blocks.n, target.vector_bytes / bytes);
  const bool has_vectors = vector > 1 && steps.channels % vector == 0;
  const double src_elements = steps.src_rows * blocks.n *
                              static_cast<double>(work.inputs_per_group) /
                              static_cast<double>(work.outputs_per_group);
  const double loaded = src_elements + steps.weight_rows * blocks.n;
  const double words = static_cast<double>(size_of(accumulator_of(work.type))) / 4;
  const double registers = 23 + words * (1.2 * blocks.m * blocks.n + src_elements);
  // Where a work-item takes all the channels, its neighbours' loads lie a whole block away.
  const double apart = steps.channels > blocks.n
                           ? 0
                           : static_cast<double>(blocks.m * work.stride * steps.channels * bytes);
  const double loads = loaded / (has_vectors ? static_cast<double>(vector) : 1) *
                       std::max(apart / bytes_that_coalesce, 1.0);
  const double step = (cycles_of_step + loads * cycles_of_load + loaded * cycles_of_loaded_element +
                       steps.terms * blocks.n * cycles_of_term) *
                      std::max(registers / most_registers, 1.0);

  const double subgroups = steps.items / 32 / target.compute_units;
  const double resident = 4 * std::clamp(std::floor(512 / registers), 2.0, 16.0);
  const double waiting =
      std::max(subgroups / resident, 1.0) *
      (latency_of_subgroup + steps.count * (latency_of_step + latency_of_issue * step));
  return overlapped(waiting, subgroups * (cycles_of_subgroup + steps.count * step),
                    steps.bytes / (bytes_per_cycle * target.compute_units));
}

}  // namespace

double window_cycles(const Target& target, const WindowWork& work, Blocks blocks) {
  return is_cpu(target) ? cycles_on_cpu(target, work, blocks) : cycles_on_gpu(target, work, blocks);
}

}  // namespace tw::kernels
