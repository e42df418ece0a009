#include <algorithm>

#include "kernels/products.hpp"
#include "kernels/sliding.hpp"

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
        dst{w.declare_tensor_argument("dst", any_sizes(sum_type(how.type), 4))} {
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

/// The rectangle of at most `pixels` that covers the likely picture with the fewest groups.
std::array<std::int64_t, 2> patch_for(const Convolution& how, int pixels) {
  const std::int64_t height = how.likely_dst[1] > 0 ? how.likely_dst[1] : 224;
  const std::int64_t width = how.likely_dst[2] > 0 ? how.likely_dst[2] : 224;
  std::array<std::int64_t, 2> best{pixels, 1};
  const auto cost = [&](std::array<std::int64_t, 2> patch) {
    return std::pair{count_blocks(height, patch[0]) * count_blocks(width, patch[1]),
                     patch[0] * patch[1]};
  };
  for (std::int64_t across = 1; across <= pixels;
       across = how.is_binary ? across * 2 : across + 1) {
    std::int64_t down = pixels / across;
    if (!how.is_binary) down = count_blocks(height, count_blocks(height, down));
    if (cost({down, across}) <= cost(best)) best = {down, across};
  }
  return best;
}

std::int64_t largest_divisor(std::int64_t number, std::int64_t most) {
  while (number % most != 0) --most;
  return most;
}

/// An implicit GEMM: for each tap, a patch's pixels are the rows of a product with its weights.
Kernel write_dense(const Convolution& how, Blocks blocks) {
  // Blocks must not reach into the next group's channels.
  const bool is_grouped = how.options.groups > 1;
  const std::int64_t outputs =
      is_grouped ? largest_divisor(how.outputs_per_group(), blocks.n) : blocks.n;
  const std::int64_t inputs =
      is_grouped ? largest_divisor(how.inputs_per_group(), blocks.k) : blocks.k;
  const std::array<std::int64_t, 2> patch = patch_for(how, blocks.m);
  const std::int64_t pixels = patch[0] * patch[1];

  KernelWriter w{"convolution"};
  const Pictures pictures{w, how};
  const Coords at = w.cover(pictures.dst, Shape{1, patch[0], patch[1], outputs}, Scope::group);
  const Value row = at[1] + w.iota({pixels, 1}, 0) / patch[1];
  const Value column = at[2] + w.iota({pixels, 1}, 0) % patch[1];
  const Value first_input =
      is_grouped ? at[3] / how.outputs_per_group() * how.inputs_per_group() : w.constant(index, 0);
  auto acc = w.declare_tile("acc", {sum_type(how.type), {pixels, outputs}}, 0);
  for_each_tap(w, how.options.sliding, how.window(), row, column,
               [&](const Value& down, const Value& across, const Value& y, const Value& x) {
                 w.for_range(0, how.inputs_per_group(), inputs, [&](const Value& c) {
                   const Value rows =
                       w.load(pictures.src, {at[0], y, x, first_input + c}, {pixels, inputs});
                   acc += matmul(
                       rows, w.load(pictures.weights, {down, across, c, at[3]}, {inputs, outputs}));
                 });
               });
  w.store(pictures.dst, acc, {at[0], row, column, at[3]});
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
  auto acc = w.declare_tile("acc", {sum_type(how.type), {blocks.m, blocks.n}}, 0);
  for_each_tap(
      w, how.options.sliding, how.window(), at[1], at[2],
      [&](const Value& down, const Value& across, const Value& y, const Value& x) {
        const Value taps =
            cast(w.load(pictures.src, {at[0], y, x, channel}, acc.shape(), strided), acc.type());
        acc +=
            taps * cast(w.load(pictures.weights, {down, across, 0, at[3]}, {blocks.n}), acc.type());
      });
  w.store(pictures.dst, acc, at);
  return w.emit_kernel();
}

Blocks dense_blocks(const Target& target, const Convolution& how) {
  const Shape& dst = how.likely_dst;
  const bool is_known = std::ranges::count(dst, dynamic) == 0;
  Target for_one_picture = target;
  if (is_known)
    for_one_picture.compute_units = static_cast<int>(
        count_blocks(target.compute_units, std::max<std::int64_t>(dst[0] * how.options.groups, 1)));
  Blocks blocks = product_blocks(
      for_one_picture, how.type, Precision::full,
      {is_known ? dst[1] * dst[2] : dynamic, how.outputs_per_group(), how.inputs_per_group()});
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
  const std::string name = fmt::format("convolution_{}x{}", weights[0], weights[1]);
  if (!how.is_depthwise()) return make_recipe(name, dense_blocks(target, how), write);
  return make_recipe("depthwise_" + name, pixel_blocks(target, {src.type, how.likely_dst}), write,
                     {&Blocks::k});
}

}  // namespace tw::kernels
