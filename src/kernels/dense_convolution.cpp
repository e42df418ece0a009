// A convolution as an implicit GEMM: the pixels of a patch are the rows of a product with the
// weights.

#include <algorithm>
#include <tuple>

#include "kernels/convolution.hpp"
#include "kernels/cost_model.hpp"
#include "kernels/products.hpp"
#include "kernels/sums.hpp"

namespace tw::kernels {
namespace {

/// Whether a step of the product takes the channels of several taps, which are too few to fill it.
bool gathers_taps(const Convolution& how) {
  const auto row_bytes = how.inputs_per_group() * static_cast<std::int64_t>(size_of(how.type));
  return uses_tensor_cores(how.target, how.type) && !is_mali(how.target) &&
         how.options.groups == 1 && row_bytes < 32 && how.taps() > 1;
}

/// Blocks must not reach into the next group's channels.
std::int64_t within_group(const Convolution& how, std::int64_t channels, std::int64_t block) {
  return how.options.groups > 1 ? largest_divisor(channels, block) : block;
}

/// How many rows of src lie between those of a halo. One row of the window skips all others.
int spacing_of_halo(const Convolution& how, std::int64_t rows) {
  return rows == 1 ? how.options.sliding.stride[0] : 1;
}

/// The pixels of src that so many rows of the window cover, at all places of a patch.
Patch halo_of(const Convolution& how, const Patch& patch, std::int64_t rows) {
  const auto& [stride, padding, dilation, rounds_up] = how.options.sliding;
  return {patch[0],
          (patch[1] - 1) * stride[0] / spacing_of_halo(how, rows) + (rows - 1) * dilation[0] + 1,
          (patch[2] - 1) * stride[1] + (how.weights[1] - 1) * dilation[1] + 1};
}

/// The time that a CPU takes if it skips each tap that finds only padding, over its usual time.
double time_if_skipping(const Convolution& how, const Patch& patch) {
  // It then takes one tap at a time, and loads a pixel again for each.
  constexpr double cost_of_single_taps = 1.15;
  constexpr std::int64_t fewest_channels = 32;
  if (!is_cpu(how.target) || how.inputs_per_group() < fewest_channels ||
      std::min(how.likely_dst[1], how.likely_dst[2]) < 1)
    return 1;
  double time = cost_of_single_taps;
  const Walk walk{how.options.sliding, how.window()};
  for (const int axis : {1, 2}) {
    time *= walk.axes[axis - 1].share_inside(how.likely_src[axis], how.likely_dst[axis],
                                             patch.at(axis));
  }
  return std::min(time, 1.0);
}

/// The rows, columns and channels of the window that one step takes. A CPU takes as many taps as it
/// can, and loads the pixels that they share once.
std::array<std::int64_t, 3> step_for(const Convolution& how, const Patch& patch, int terms) {
  const std::int64_t all = how.inputs_per_group();
  const std::array<std::int64_t, 3> one_tap{1, 1, within_group(how, all, terms)};
  if (!is_cpu(how.target) || how.taps() == 1 || skips_padding(how, patch)) return one_tap;

  const auto wanted = static_cast<int>(
      std::max<std::int64_t>(terms / how.taps(), count_lanes(how.target, how.type)));
  const int most = wanted * 3 / 2;
  std::int64_t channels = all % wanted == 0 ? wanted : within_group(how, all, most);
  if (channels == most) channels = all <= most ? all : even_block_for(all, 4, most);
  const std::int64_t most_rows = terms * 3 / 2 / (how.weights[1] * channels);
  if (most_rows == 0) return one_tap;
  for (const std::int64_t rows : {largest_divisor(how.weights[0], most_rows), std::int64_t{1}}) {
    // Strides and dilation leave pixels in a halo that no tap reads.
    const Patch halo = halo_of(how, patch, rows);
    if (halo[1] * halo[2] <= 2 * patch[1] * patch[2] * rows * how.weights[1])
      return {rows, how.weights[1], channels};
  }
  return one_tap;
}

/// One group's product.
class PatchProduct {
 public:
  PatchProduct(KernelWriter& w, const Convolution& how, Blocks blocks, bool has_parts)
      : w_{w},
        how_{how},
        outputs_{within_group(how, how.outputs_per_group(), blocks.n)},
        patch_{patch_for(how, blocks)},
        step_{step_for(how, patch_, blocks.k)},
        pictures_{w, how, has_parts},
        origin_{w.cover(pictures_.dst, tile_of_dst(), Scope::group)},
        at_{origin_.end() - 4, origin_.end()},
        first_input_{how.options.groups > 1
                         ? at_[3] / how.outputs_per_group() * how.inputs_per_group()
                         : w.constant(index, 0)},
        weights_zeros_{pictures_.load_weights_zeros(w, at_[3], padded(outputs_))} {}

  void store() const {
    const Value sums = sum();
    const Value own = padded(outputs_) == outputs_ ? sums : sums.view({0, 0}, {pixels(), outputs_});
    w_.store(pictures_.dst, reshape(own, tile_of_dst()), origin_);
  }

 private:
  [[nodiscard]] std::int64_t pixels() const { return patch_[0] * patch_[1] * patch_[2]; }
  [[nodiscard]] std::int64_t terms() const { return step_[0] * step_[1] * step_[2]; }
  [[nodiscard]] std::int64_t all_terms() const { return how_.taps() * how_.inputs_per_group(); }
  [[nodiscard]] std::int64_t steps_per_tap() const {
    return count_blocks(how_.inputs_per_group(), step_[2]);
  }
  [[nodiscard]] bool has_parts() const { return pictures_.dst.rank() == 5; }

  [[nodiscard]] Shape tile_of_dst() const {
    Shape tile{patch_[0], patch_[1], patch_[2], outputs_};
    if (has_parts()) tile.insert(tile.begin(), 1);
    return tile;
  }

  /// A matrix unit gets whole instructions, of which the channels of other groups are masked.
  [[nodiscard]] std::int64_t padded(std::int64_t channels) const {
    const bool pads = how_.options.groups > 1 && how_.type != f64 &&
                      uses_tensor_cores(how_.target, how_.type) && channels >= 8;
    const std::int64_t unit = size_of(how_.type) == 1 ? 32 : 16;
    return pads ? count_blocks(channels, unit) * unit : channels;
  }

  /// One loop over taps and channels keeps the pipeline full from each tap to the next.
  [[nodiscard]] Value sum() const {
    const std::int64_t steps = gathers_taps(how_)
                                   ? count_blocks(all_terms(), terms())
                                   : how_.taps() / (step_[0] * step_[1]) * steps_per_tap();
    if (steps == 1 && is_cpu(how_.target) && !has_parts()) return product(w_.constant(index, 0));
    const TileInfo sums{accumulator_of(how_.type), {pixels(), padded(outputs_)}};
    const auto run = [&](const Operand& first, const Operand& end) {
      auto acc = w_.declare_tile("acc", sums, 0);
      w_.for_range(first, end, 1, [&](const Value& step) { add_step(acc, step); });
      return acc.value();
    };
    if (!has_parts()) return sum_of_steps(w_, sums, steps, terms(), run);
    // Parts are few, and their bound keeps the products within 32 bits.
    const Value parts = min(pictures_.dst.dim(0), most_parts);
    const auto start_of = [&](const Value& part) { return min(part, parts) * steps / parts; };
    return run(start_of(cast(origin_[0], index)), start_of(origin_[0] + 1));
  }

  /// The first tap and channel of a step.
  [[nodiscard]] std::pair<Tap, Value> start_of_step(const Value& step) const {
    return {tap_at(at_[1], at_[2], step / steps_per_tap() * (step_[0] * step_[1])),
            step % steps_per_tap() * step_[2]};
  }

  void add_step(Tile& acc, const Value& step) const {
    const auto add = [&] { acc += product(step); };
    if (!skips_padding(how_, patch_)) {
      add();
      return;
    }
    const auto [tap, channel] = start_of_step(step);
    const Coords at{tap.down, tap.across, channel, at_[3]};
    const std::array<int, 2>& stride = how_.options.sliding.stride;
    pictures_.add_unless_padding(
        w_, acc, tap, {(patch_[1] - 1) * stride[0] + 1, (patch_[2] - 1) * stride[1] + 1}, add,
        [&] { return w_.load(pictures_.weights, at, {step_[2], outputs_}); });
  }

  [[nodiscard]] Value product(const Value& step) const {
    if (gathers_taps(how_)) return product_of_terms(step);
    const auto [tap, channel] = start_of_step(step);
    return terms() > step_[2] ? product_of_windows(tap, channel) : product_of_tap(tap, channel);
  }

  [[nodiscard]] Value product_of_tap(const Tap& tap, const Value& channel) const {
    const std::int64_t inputs = padded(step_[2]);
    const auto within_step = [&](const Sampler& sampler, const Shape& line) {
      return inputs == step_[2] ? sampler : Sampler{sampler}.mask(w_.iota(line, 0) < step_[2]);
    };
    const std::array<int, 2>& stride = how_.options.sliding.stride;
    const Sampler strided =
        pictures_.padded(Sampler{}.dilation(1, stride[0]).dilation(2, stride[1]));
    const Value lhs =
        w_.load(pictures_.src, {at_[0], tap.y, tap.x, first_input_ + channel},
                {patch_[0], patch_[1], patch_[2], inputs}, within_step(strided, {inputs}));
    return multiply(reshape(lhs, {pixels(), inputs}),
                    w_.load(pictures_.weights, {tap.down, tap.across, channel, at_[3]},
                            {inputs, padded(outputs_)}, within_step({}, {inputs, 1})));
  }

  [[nodiscard]] Value product_of_windows(const Tap& tap, const Value& channel) const {
    const auto [pictures, height, width] = halo_of(how_, patch_, step_[0]);
    const int spacing = spacing_of_halo(how_, step_[0]);
    const Value halo = w_.load(pictures_.src, {at_[0], tap.y, tap.x, first_input_ + channel},
                               {pictures, height, width, step_[2]},
                               pictures_.padded(Sampler{}.dilation(1, spacing)));
    const Shape shape{patch_[0], patch_[1], patch_[2], step_[0], step_[1], step_[2]};
    const auto along = [&](int axis) { return w_.iota(shape, axis); };
    const auto& [stride, padding, dilation, rounds_up] = how_.options.sliding;
    const Value windows =
        gather(halo, {along(0), along(1) * (stride[0] / spacing) + along(3) * dilation[0],
                      along(2) * stride[1] + along(4) * dilation[1], along(5)});
    const Value rhs = w_.load(pictures_.weights, {tap.down, 0, channel, at_[3]},
                              {step_[0], step_[1], step_[2], outputs_});
    return multiply(reshape(windows, {pixels(), terms()}), reshape(rhs, {terms(), outputs_}));
  }

  [[nodiscard]] Value product_of_terms(const Value& step) const {
    const std::int64_t channels = how_.inputs_per_group();
    const Value pixel = w_.iota({pixels(), 1}, 0);
    const auto term_along = [&](const Shape& line) { return step * terms() + w_.iota(line, 0); };
    const Value term = term_along({terms()});
    const Tap tap =
        tap_at(at_[1] + pixel / patch_[2] % patch_[1], at_[2] + pixel % patch_[2], term / channels);
    const Value lhs = w_.load(pictures_.src,
                              {at_[0] + pixel / (patch_[1] * patch_[2]), tap.y, tap.x,
                               select(term < all_terms(), term % channels, -1)},
                              {pixels(), terms()}, pictures_.padded());
    const Value row = term_along({terms(), 1});
    const Tap own = tap_at(at_[1], at_[2], row / channels);
    return multiply(lhs, w_.load(pictures_.weights, {own.down, own.across, row % channels, at_[3]},
                                 {terms(), outputs_}));
  }

  [[nodiscard]] Tap tap_at(const Operand& row, const Operand& column, const Value& number) const {
    return find_tap(how_.options.sliding, how_.window(), row, column, number);
  }

  [[nodiscard]] Value multiply(const Value& lhs, const Value& rhs) const {
    return matmul({.values = lhs, .zero_points = pictures_.src_zero},
                  {.values = rhs, .zero_points = weights_zeros_});
  }

  KernelWriter& w_;
  const Convolution& how_;
  std::int64_t outputs_;
  Patch patch_;
  std::array<std::int64_t, 3> step_;
  Pictures pictures_;
  Coords origin_;
  Coords at_;  ///< Without the part.
  Value first_input_;
  std::optional<Operand> weights_zeros_;
};

Patch likely_pixels(const Convolution& how) {
  return {std::max<std::int64_t>(how.likely_dst[0], 1),
          how.likely_dst[1] > 0 ? how.likely_dst[1] : 224,
          how.likely_dst[2] > 0 ? how.likely_dst[2] : 224};
}

}  // namespace

// The patch of at most `blocks.m` pixels that covers the likely pictures at the least cost, and of
// those the smallest, with the least rim. On a GPU its sides are powers of two, as tensor cores
// want, and its cost is the number of groups.
Patch patch_for(const Convolution& how, Blocks blocks) {
  blocks.n = static_cast<int>(within_group(how, how.outputs_per_group(), blocks.n));
  const bool is_binary = !is_cpu(how.target);
  const Patch all = likely_pixels(how);
  const auto cost = [&](const Patch& patch) {
    std::int64_t groups = count_blocks(how.weights[3], blocks.n);
    for (const int axis : {0, 1, 2}) groups *= count_blocks(all.at(axis), patch.at(axis));
    const auto pixels = static_cast<int>(patch[0] * patch[1] * patch[2]);
    return std::tuple{is_binary ? static_cast<double>(groups)
                                : product_cycles(how.target, how.type, groups, blocks.k,
                                                 {pixels, blocks.n, blocks.k}) *
                                      time_if_skipping(how, patch),
                      pixels, patch[0] * (patch[1] + patch[2])};
  };
  const auto next = [&](std::int64_t side) { return is_binary ? side * 2 : side + 1; };
  Patch best{1, blocks.m, 1};
  auto least = cost(best);
  for (std::int64_t pictures = 1; pictures <= blocks.m; pictures *= 2) {
    for (std::int64_t across = 1; pictures * across <= blocks.m; across = next(across)) {
      const std::int64_t most = blocks.m / pictures / across;
      for (std::int64_t down = is_binary ? most : 1; down <= most; ++down) {
        const Patch patch{pictures, down, across};
        if (const auto own = cost(patch); own <= least) {
          best = patch;
          least = own;
        }
      }
    }
  }
  return best;
}

bool skips_padding(const Convolution& how, const Patch& patch) {
  return time_if_skipping(how, patch) < 1;
}

Kernel write_dense(const Convolution& how, Blocks blocks, bool has_parts) {
  KernelWriter w{"convolution"};
  PatchProduct{w, how, blocks, has_parts}.store();
  return w.emit_kernel();
}

Blocks dense_blocks(const Convolution& how, GemmShape shape) {
  const Target& target = how.target;
  // Taps share their pixels, so even a narrow product is not bound by reading long rows of those.
  if (is_cpu(target) && how.taps() > 1 && shape.n <= count_lanes(target, how.type))
    shape.k = std::min<std::int64_t>(shape.k, 512);
  Blocks blocks = product_blocks(target, how.type, shape);
  if (is_nvidia(target) || uses_tensor_cores(target, how.type))
    blocks.k = block_for(how.inputs_per_group(), 4, blocks.k);
  if (uses_tensor_cores(target, how.type)) blocks.k = std::max(blocks.k, 16);
  if (gathers_taps(how)) blocks = {std::min(blocks.m, 128), std::min(blocks.n, 128), 32};
  if (how.type == f32 && how.options.groups > 1 && target.matrix_unit == Target::MatrixUnit::xmx)
    blocks.m = std::min(blocks.m, 32);
  if (how.type == f32) blocks = with_room_for_coordinates(target, blocks);
  if (how.options.src_zero_point || how.options.weights_zero_points)
    blocks = crowded(target, blocks);
  if (!is_cpu(target)) return blocks;
  // A patch can seldom use all of a block, so it gets room to choose.
  blocks.m += blocks.m / 4;
  if (how.taps() > 1) blocks.k = uses_amx(target, how.type) ? 576 : 144;
  // Few terms leave little to compute, so a patch should stay in the first-level cache.
  if (how.as_product().k <= blocks.k * 3 / 2) blocks.m = std::min(blocks.m, 240);
  return blocks;
}

}  // namespace tw::kernels
