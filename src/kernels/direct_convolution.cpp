// Convolutions whose groups are too small for a product. Each work-item keeps the sums of a few
// neighbouring pixels in its registers.

#include <algorithm>
#include <numeric>

#include "kernels/convolution.hpp"
#include "kernels/sums.hpp"

namespace tw::kernels {
namespace {

/// The pixels that a row of windows reads lie `spacing` apart in src. The others count in those.
struct Lattice {
  explicit Lattice(const Sliding& sliding)
      : spacing{std::gcd(sliding.stride[1], sliding.dilation[1])},
        stride{sliding.stride[1] / spacing},
        dilation{sliding.dilation[1] / spacing} {}

  std::int64_t spacing;
  std::int64_t stride;
  std::int64_t dilation;
};

/// How many taps of a row of the window one step takes. Their pixels overlap, and are loaded once.
std::int64_t count_taps_per_step(const Convolution& how) {
  constexpr int most = 7;
  constexpr int widest_reach = 12;  // Its pixels stay in registers.
  const Lattice lattice{how.options.sliding};
  if (lattice.stride >= how.weights[1]) return 1;
  if (is_cpu(how.target)) {
    const std::int64_t taps = even_block_for(how.weights[1], 1, most);
    const bool is_dense = std::min(lattice.stride, lattice.dilation) == 1;
    return is_dense && (taps - 1) * lattice.dilation <= widest_reach ? taps : 1;
  }
  const bool has_room = has_many_registers(how.target) && how.options.sliding.dilation[1] == 1;
  return has_room ? largest_divisor(how.weights[1], most) : 1;
}

/// Stores `pixels` of a row of dst, and `outputs` of their channels.
void convolve_directly(KernelWriter& w, const Convolution& how, const Pictures& pictures,
                       const Coords& at, std::int64_t pixels, std::int64_t outputs) {
  const Sliding& sliding = how.options.sliding;
  const std::int64_t inputs = how.inputs_per_group();
  const std::int64_t multiplier = how.outputs_per_group();
  // Where the outputs are not whole groups, each gathers its own input.
  const bool gathers = outputs % multiplier != 0;
  const std::int64_t groups = gathers ? outputs : outputs / multiplier;
  const Operand channel =
      gathers ? (at[3] + w.iota({outputs}, 0)) / multiplier : at[3] / outputs * (groups * inputs);
  const std::optional<Operand> zeros = pictures.load_weights_zeros(w, at[3], outputs);
  const TileInfo sum{accumulator_of(how.type), {pixels, outputs}};
  const auto level = [&](const Value& codes, const std::optional<Operand>& zero) {
    return zero ? cast(codes, sum.type) - cast(*zero, sum.type) : cast(codes, sum.type);
  };

  const Lattice lattice{sliding};
  const std::int64_t taps = pixels > 1 ? count_taps_per_step(how) : 1;
  const std::int64_t phases = taps > 1 ? lattice.stride : 1;
  const std::int64_t places = pixels + (taps - 1) * lattice.dilation / lattice.stride;
  const std::int64_t spacing = sliding.stride[1] / phases;
  const Sampler sampler = pictures.padded(Sampler{}.dilation(2, spacing));
  const std::int64_t steps_per_row = count_blocks(how.weights[1], taps);
  const std::int64_t last_taps = how.weights[1] - (steps_per_row - 1) * taps;
  const auto add_step = [&](Tile& acc, const Tap& tap) {
    const Value row = reshape(level(w.load(pictures.src, {at[0], tap.y, tap.x, channel},
                                           {places * phases, groups * inputs}, sampler),
                                    pictures.src_zero),
                              {places, phases, groups, inputs});
    const auto add_taps = [&](std::int64_t first, std::int64_t end) {
      for (std::int64_t input = 0; input < inputs; ++input) {
        for (std::int64_t next = first; next < end; ++next) {
          const std::int64_t place = next * lattice.dilation;
          const Value own =
              row.view({place / phases, place % phases, 0, input}, {pixels, 1, groups, 1});
          const Value factors =
              w.load(pictures.weights, {tap.down, tap.across + next, input, at[3]}, {outputs});
          acc += reshape(broadcast(own, {pixels, 1, groups, outputs / groups}), sum.shape) *
                 level(factors, zeros);
        }
      }
    };
    add_taps(0, last_taps);
    if (last_taps < taps)
      w.if_then(tap.across + taps <= how.weights[1], [&] { add_taps(last_taps, taps); });
  };

  // A narrow rim does not repay the branch, and a GPU's neighbouring work-items would part at it.
  const bool skips_padding = is_cpu(how.target) && std::ranges::max(sliding.padding) >= 8;
  const std::int64_t columns = (places * phases - 1) * spacing + 1;
  const auto run = [&](const Operand& first, const Operand& end) {
    auto acc = w.declare_tile("acc", sum, 0);
    w.for_range(first, end, 1, [&](const Value& step) {
      const Tap tap = find_tap(sliding, how.window(), at[1], at[2], step, taps);
      const auto add = [&] { add_step(acc, tap); };
      const auto factors = [&] {
        return reshape(
            w.load(pictures.weights, {tap.down, tap.across, 0, at[3]}, {taps, inputs, outputs}),
            {taps * inputs, outputs});
      };
      if (skips_padding) {
        pictures.add_unless_padding(w, acc, tap, {1, columns}, add, factors);
      } else {
        add();
      }
    });
    return acc.value();
  };
  w.store(pictures.dst, sum_of_steps(w, sum, how.weights[0] * steps_per_row, taps * inputs, run),
          at);
}

}  // namespace

Kernel write_direct(const Convolution& how, Blocks blocks) {
  const auto in_whole_groups = [&](std::int64_t outputs) {
    const std::int64_t unit = how.inputs_per_group() == 1 ? 1 : how.outputs_per_group();
    return count_blocks(outputs, unit) * unit;
  };
  // A CPU takes the channels one vector at a time.
  const int lanes = is_cpu(how.target) ? std::max(count_lanes(how.target, how.type), 4) : blocks.n;
  const std::int64_t outputs = in_whole_groups(std::min(blocks.n, lanes));
  const std::int64_t vectors = count_blocks(blocks.n, outputs);

  // With few of those it also takes several blocks of a row, over which it spreads the cost
  // of finding its place.
  const std::int64_t pixels = blocks.m * (is_cpu(how.target) && vectors <= 2 ? 8 / vectors : 1);

  KernelWriter w{"depthwise_convolution"};
  const Pictures pictures{w, how};
  for_each_part(
      w, pictures.dst, {1, 1, pixels, vectors * outputs}, {1, 1, blocks.m, outputs},
      [&](const Coords& at) { convolve_directly(w, how, pictures, at, blocks.m, outputs); });
  return w.emit_kernel();
}

Blocks direct_blocks(const Convolution& how) {
  const auto [down, across] = how.options.sliding.stride;
  const Lattice lattice{how.options.sliding};
  const std::int64_t taps = count_taps_per_step(how);
  return window_blocks(
      how.target,
      {.type = how.type,
       .dst = how.likely_dst,
       .src_elements_of_result = 1.0 * down * across * static_cast<double>(how.inputs_per_group()) /
                                 static_cast<double>(how.outputs_per_group()),
       .taps = how.taps(),
       .stride = taps > 1 ? lattice.stride : across,
       .dilation = lattice.dilation,
       .taps_per_step = taps,
       .has_weights = true,
       .inputs_per_group = how.inputs_per_group(),
       .outputs_per_group = how.outputs_per_group()});
}

}  // namespace tw::kernels
