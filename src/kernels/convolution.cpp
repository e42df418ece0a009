#include <algorithm>
#include <tuple>

#include "kernels/products.hpp"
#include "kernels/sliding.hpp"
#include "kernels/sums.hpp"

namespace tw::kernels {
namespace {

struct Convolution {
  DataType type;
  Shape weights;
  ConvolutionOptions options;
  Shape likely_dst;
  /// Whether its pixels must make a power of two, as tensor cores want.
  bool is_binary;

  [[nodiscard]] std::array<std::int64_t, 2> window() const { return {weights[0], weights[1]}; }
  [[nodiscard]] std::int64_t inputs_per_group() const { return weights[2]; }
  [[nodiscard]] std::int64_t outputs_per_group() const { return weights[3] / options.groups; }
  [[nodiscard]] bool is_depthwise() const { return options.groups > 1 && inputs_per_group() == 1; }
};

struct Pictures {
  Pictures(KernelWriter& w, const Convolution& how)
      : src{w.declare_tensor_argument("src", any_sizes(how.type, 4))},
        weights{w.declare_tensor_argument("weights", {how.type, how.weights})},
        dst{w.declare_tensor_argument("dst", any_sizes(accumulator_of(how.type), 4))} {
    const std::string misfit =
        fmt::format("the weights [{}] do not suit ", fmt::join(how.weights, ", "));
    w.require(src.dim(3) == how.inputs_per_group() * how.options.groups, misfit + "src's channels");
    w.require(dst.dim(3) == weights.dim(3), misfit + "dst's channels");
    for (const TensorOperand& input : {src, weights}) w.require_apart(dst, input);
    require_sliding(w, src, dst, how.options.sliding, how.window());
  }

  TensorOperand src;
  TensorOperand weights;
  TensorOperand dst;
};

/// So many pictures, rows and columns.
using Patch = std::array<std::int64_t, 3>;

/// The patch of at most `pixels` that covers the likely pictures with the fewest groups, and of
/// those with the smallest patch and the least rim.
Patch patch_for(const Convolution& how, int pixels) {
  const Patch all{std::max<std::int64_t>(how.likely_dst[0], 1),
                  how.likely_dst[1] > 0 ? how.likely_dst[1] : 224,
                  how.likely_dst[2] > 0 ? how.likely_dst[2] : 224};
  const auto cost = [&](const Patch& patch) {
    std::int64_t groups = 1;
    for (const int axis : {0, 1, 2}) groups *= count_blocks(all.at(axis), patch.at(axis));
    return std::tuple{groups, patch[0] * patch[1] * patch[2], patch[0] * (patch[1] + patch[2])};
  };
  Patch best{1, pixels, 1};
  for (std::int64_t pictures = 1; pictures <= (how.is_binary ? pixels : 1); pictures *= 2) {
    for (std::int64_t across = 1; pictures * across <= pixels;
         across = how.is_binary ? across * 2 : across + 1) {
      std::int64_t down = pixels / pictures / across;
      if (!how.is_binary) down = count_blocks(all[1], count_blocks(all[1], down));
      if (cost({pictures, down, across}) <= cost(best)) best = {pictures, down, across};
    }
  }
  return best;
}

/// An implicit GEMM: for each tap, a patch's pixels are the rows of a product with its weights.
Kernel write_dense(const Convolution& how, Blocks blocks) {
  // Blocks must not reach into the next group's channels.
  const bool is_grouped = how.options.groups > 1;
  const std::int64_t outputs =
      is_grouped ? largest_divisor(how.outputs_per_group(), blocks.n) : blocks.n;
  const std::int64_t inputs =
      is_grouped ? largest_divisor(how.inputs_per_group(), blocks.k) : blocks.k;
  const auto [images, height, width] = patch_for(how, blocks.m);
  const std::int64_t pixels = images * height * width;
  const Sliding& sliding = how.options.sliding;

  KernelWriter w{"convolution"};
  const Pictures pictures{w, how};
  const Coords at = w.cover(pictures.dst, Shape{images, height, width, outputs}, Scope::group);
  const Value first_input =
      is_grouped ? at[3] / how.outputs_per_group() * how.inputs_per_group() : w.constant(index, 0);
  const Sampler strided = Sampler{}.dilation(1, sliding.stride[0]).dilation(2, sliding.stride[1]);
  const TileInfo sum{accumulator_of(how.type), {pixels, outputs}};
  // One loop over taps and channels keeps the pipeline full from each tap to the next.
  const std::int64_t steps_per_tap = count_blocks(how.inputs_per_group(), inputs);
  const auto run = [&](const Operand& first, const Operand& end) {
    auto acc = w.declare_tile("acc", sum, 0);
    w.for_range(first, end, 1, [&](const Value& step) {
      const Tap tap = find_tap(sliding, how.window(), at[1], at[2], step / steps_per_tap);
      const Value c = step % steps_per_tap * inputs;
      const Value patch = w.load(pictures.src, {at[0], tap.y, tap.x, first_input + c},
                                 {images, height, width, inputs}, strided);
      acc += matmul(reshape(patch, {pixels, inputs}),
                    w.load(pictures.weights, {tap.down, tap.across, c, at[3]}, {inputs, outputs}));
    });
    return acc.value();
  };
  const Value sums =
      sum_of_steps(w, sum, how.weights[0] * how.weights[1] * steps_per_tap, inputs, run);
  const Value pixel = w.iota({pixels, 1}, 0);
  const Value image = at[0] + pixel / (height * width);
  const Value row = at[1] + pixel / width % height;
  w.store(pictures.dst, sums, {image, row, at[2] + pixel % width, at[3]});
  return w.emit_kernel();
}

Kernel write_depthwise(const Convolution& how, Blocks blocks) {
  KernelWriter w{"depthwise_convolution"};
  const Pictures pictures{w, how};
  const Coords at = w.cover(pictures.dst, innermost_tile(4, blocks));
  const std::int64_t multiplier = how.outputs_per_group();
  const Operand channel =
      multiplier == 1 ? at[3] : Operand{(at[3] + w.iota({blocks.n}, 0)) / multiplier};
  const Sampler strided = Sampler{}.dilation(2, how.options.sliding.stride[1]);
  const TileInfo sum{accumulator_of(how.type), {blocks.m, blocks.n}};
  const auto term = [&](const Tap& tap) {
    const Value pixels = w.load(pictures.src, {at[0], tap.y, tap.x, channel}, sum.shape, strided);
    const Value factors = w.load(pictures.weights, {tap.down, tap.across, 0, at[3]}, {blocks.n});
    return cast(pixels, sum.type) * cast(factors, sum.type);
  };
  w.store(pictures.dst,
          sum_over_taps(w, sum, how.options.sliding, how.window(), at[1], at[2], term), at);
  return w.emit_kernel();
}

Blocks dense_blocks(const Target& target, const Convolution& how) {
  const Shape& dst = how.likely_dst;
  const bool is_known = std::ranges::count(dst, dynamic) == 0;
  // Patches span several pictures only if they are binary.
  const std::int64_t together = is_known && how.is_binary ? dst[0] : 1;
  const std::int64_t apart = (is_known && !how.is_binary ? dst[0] : 1) * how.options.groups;
  Target share = target;
  share.compute_units =
      static_cast<int>(count_blocks(target.compute_units, std::max<std::int64_t>(apart, 1)));
  Blocks blocks = product_blocks(share, how.type, Precision::full,
                                 {is_known ? together * dst[1] * dst[2] : dynamic,
                                  how.outputs_per_group(), how.inputs_per_group()});
  // A patch can seldom use all of a block, so it gets room to choose.
  if (is_cpu(target)) blocks.m += blocks.m / 4;
  if (uses_tensor_cores(target, how.type))
    blocks.k = block_for(how.inputs_per_group(), 16, blocks.k);
  return blocks;
}

}  // namespace

Recipe convolution(const Target& target, const TensorInfo& src, const Shape& weights,
                   const ConvolutionOptions& options, SourceLocation location) {
  check_floats("convolution", src.type, location);
  check(weights.size() == 4 && std::ranges::min(weights) > 0, location,
        "convolution takes weights of four positive extents, not [{}]", fmt::join(weights, ", "));
  check(options.groups > 0 && weights[3] % options.groups == 0, location,
        "{} groups cannot share the {} channels of dst", options.groups, weights[3]);
  const Convolution how{
      src.type, weights, options,
      options.sliding.output_shape(src.shape, {weights[0], weights[1]}, weights[3], location),
      !is_cpu(target)};

  const auto write = [how](Blocks blocks) {
    std::vector<Piece> pieces = how.options.epilogue;
    pieces.push_back(convert_to(how.type));
    return link_to_stores(
        how.is_depthwise() ? write_depthwise(how, blocks) : write_dense(how, blocks), "dst",
        pieces);
  };
  const std::string name = "convolution" + name_of_window(how.window(), options.sliding);
  const Recipe recipe =
      how.is_depthwise()
          ? make_recipe("depthwise_" + name, pixel_blocks(target, {src.type, how.likely_dst}),
                        write, location, {&Blocks::k})
          : make_recipe(
                options.groups > 1 ? fmt::format("{}_groups{}", name, options.groups) : name,
                dense_blocks(target, how), write, location);
  return keyed_by(recipe, options.epilogue, any_sizes(accumulator_of(src.type), 4), location);
}

}  // namespace tw::kernels
