// The cost model's estimates for attention. Its rates were fitted to timings on an H100, an H200
// and a Zen 5, as docs/kernels.md describes.
#include <algorithm>
#include <cmath>

#include "kernels/products.hpp"

namespace tw::kernels {
namespace {

double cycles_on_cpu(const Target& target, const AttentionWork& work, Blocks blocks) {
  constexpr double cycles_of_scores = 29;  // Of one vector.
  constexpr double cycles_to_rescale = 3.3;
  constexpr double cycles_of_row = 9;
  constexpr double cycles_of_step = 1100;
  const double cycles_to_read = blocks.m == 1 ? 0.64 : 0.35;  // An element of a key or a value.
  const double lanes = count_lanes(target, work.type);
  const double vectors_per_cycle = cpu_vectors_per_cycle(target, work.type);
  const double row = work.head_size + work.value_size;
  const double step =
      cycles_of_step + blocks.n * row * (blocks.m / lanes / vectors_per_cycle + cycles_to_read) +
      blocks.m * (cycles_of_row +
                  (blocks.n * cycles_of_scores + work.value_size * cycles_to_rescale) / lanes);
  return std::ceil(work.groups / target.compute_units) * work.mean_steps * step;
}

/// How one unit of a GPU takes a step, with one kind of instruction for its products.
struct Rates {
  double multiply_adds_per_cycle;
  double cycles_to_stage;  ///< An element of a key or a value.
  double cycles_of_score;
  double latency_of_step;
  double stages;  ///< Of keys and values in local memory.
  double bytes_of_score;
};

double cycles_on_gpu(const Target& target, const AttentionWork& work, Blocks blocks) {
  // Scores hide some of wgmma's work, so it seems twice as fast as it is.
  constexpr Rates wgmma{4096, 0.028, 0.097, 860, 4.6, 0};
  constexpr Rates mma{440, 0.05, 0.097, 860, 3.5, 0};
  constexpr Rates vectors{80, 0.265, 0.15, 2950, 2.2, 8};
  constexpr double bytes_per_cycle = 26;
  constexpr double cycles_of_query_element = 0.22;
  constexpr double latency_of_launch = 2800;
  constexpr double latency_of_group = 950;
  constexpr double exposed_share_of_step = 0.07;
  const bool has_tensor_cores = uses_tensor_cores(target, work.type);
  const Rates& of_tensor_cores = target.has_wgmma && blocks.m >= 64 ? wgmma : mma;
  const Rates& rates = has_tensor_cores ? of_tensor_cores : vectors;
  const double row = work.head_size + work.value_size;
  const double scores = 1.0 * blocks.m * blocks.n;
  const double step =
      blocks.n * row * (blocks.m / rates.multiply_adds_per_cycle + rates.cycles_to_stage) +
      scores * rates.cycles_of_score;

  const double staged = (1.0 * blocks.m * work.head_size + rates.stages * blocks.n * row) *
                            static_cast<double>(size_of(has_tensor_cores ? work.type : f32)) +
                        scores * rates.bytes_of_score;
  // A pipeline takes all the local memory that its registers leave to it.
  const double most_pipelines = blocks.m < 128 ? 2 : 1;
  const double most_resident = has_tensor_cores ? most_pipelines : 8;
  const double resident = std::clamp(
      std::floor(static_cast<double>(target.local_memory_bytes) / staged), 1.0, most_resident);
  const double groups_of_unit = std::ceil(work.groups / target.compute_units);
  const double waves = std::ceil(groups_of_unit / resident);

  const double waiting = latency_of_launch + waves * latency_of_group +
                         std::max(work.most_steps, waves * work.mean_steps) *
                             (rates.latency_of_step + exposed_share_of_step * step);
  const double issuing =
      groups_of_unit * (work.mean_steps * step + blocks.m * row * cycles_of_query_element);
  return overlapped(waiting, issuing, work.bytes / (bytes_per_cycle * target.compute_units));
}

}  // namespace

double attention_cycles(const Target& target, const AttentionWork& work, Blocks blocks) {
  return is_cpu(target) ? cycles_on_cpu(target, work, blocks) : cycles_on_gpu(target, work, blocks);
}

}  // namespace tw::kernels
