#include <fmt/ranges.h>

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
  Target target;

  [[nodiscard]] std::array<std::int64_t, 2> window() const { return {weights[0], weights[1]}; }
  [[nodiscard]] std::int64_t inputs_per_group() const { return weights[2]; }
  [[nodiscard]] std::int64_t outputs_per_group() const { return weights[3] / options.groups; }
  [[nodiscard]] bool is_depthwise() const { return options.groups > 1 && inputs_per_group() == 1; }
  /// Whether each work-item sums its own results, since the groups are too small for a product.
  [[nodiscard]] bool is_direct() const {
    return is_depthwise() || (options.groups > 1 && has_many_registers(target) &&
                              std::max(inputs_per_group(), outputs_per_group()) <= 8);
  }
  /// Whether a step of the product takes the channels of several taps, which are too few to fill
  /// it.
  [[nodiscard]] bool gathers_taps() const {
    const auto row_bytes = inputs_per_group() * static_cast<std::int64_t>(size_of(type));
    return uses_tensor_cores(target, type) && !is_mali(target) && options.groups == 1 &&
           row_bytes < 32 && weights[0] * weights[1] > 1;
  }
};

struct Pictures {
  Pictures(KernelWriter& w, const Convolution& how)
      : src{w.declare_tensor_argument("src", any_sizes(how.type, 4))},
        weights{w.declare_tensor_argument(
            "weights", {how.options.weights_type.value_or(how.type), how.weights})},
        dst{w.declare_tensor_argument("dst", any_sizes(accumulator_of(how.type), 4))} {
    const std::string misfit =
        fmt::format("the weights [{}] do not suit ", fmt::join(how.weights, ", "));
    w.require(src.dim(3) == how.inputs_per_group() * how.options.groups, misfit + "src's channels");
    w.require(dst.dim(3) == weights.dim(3), misfit + "dst's channels");
    for (const TensorOperand& input : {src, weights}) w.require_apart(dst, input);
    Walk{how.options.sliding, how.window()}.require(w, src, dst);
    if (how.options.src_zero_point)
      src_zero.emplace(w.declare_scalar_argument("src_zero_point", how.type));
    if (how.options.weights_zero_points)
      weights_zeros.emplace(
          w.declare_tensor_argument("weights_zero_points", {weights.type(), {how.weights[3]}}));
  }

  /// For src, whose padding stands for zero.
  [[nodiscard]] Sampler padded(const Sampler& sampler = {}) const {
    return src_zero ? Sampler{sampler}.fill(*src_zero) : sampler;
  }
  [[nodiscard]] std::optional<Operand> load_weights_zeros(KernelWriter& w, const Operand& first,
                                                          std::int64_t count) const {
    if (!weights_zeros) return {};
    return w.load(*weights_zeros, {first}, {count});
  }

  TensorOperand src;
  TensorOperand weights;
  TensorOperand dst;
  std::optional<Operand> src_zero;
  std::optional<TensorOperand> weights_zeros;
};

/// So many pictures, rows and columns.
using Patch = std::array<std::int64_t, 3>;

Patch likely_pixels(const Convolution& how) {
  return {std::max<std::int64_t>(how.likely_dst[0], 1),
          how.likely_dst[1] > 0 ? how.likely_dst[1] : 224,
          how.likely_dst[2] > 0 ? how.likely_dst[2] : 224};
}

/// The patch of at most `blocks.m` pixels that covers the likely pictures at the least cost, and of
/// those the smallest, with the least rim. On a GPU its sides are powers of two, as tensor cores
/// want, and its cost is the number of groups.
Patch patch_for(const Convolution& how, Blocks blocks) {
  const bool is_binary = !is_cpu(how.target);
  const Patch all = likely_pixels(how);
  const auto cost = [&](const Patch& patch) {
    std::int64_t groups = count_blocks(how.weights[3], blocks.n);
    for (const int axis : {0, 1, 2}) groups *= count_blocks(all.at(axis), patch.at(axis));
    const auto pixels = static_cast<int>(patch[0] * patch[1] * patch[2]);
    return std::tuple{
        is_binary ? static_cast<double>(groups)
                  : estimate_cycles(how.target, how.type, groups, {pixels, blocks.n, blocks.k}),
        pixels, patch[0] * (patch[1] + patch[2])};
  };
  const auto next = [&](std::int64_t side) { return is_binary ? side * 2 : side + 1; };
  Patch best{1, blocks.m, 1};
  for (std::int64_t pictures = 1; pictures <= blocks.m; pictures *= 2) {
    for (std::int64_t across = 1; pictures * across <= blocks.m; across = next(across)) {
      const std::int64_t most = blocks.m / pictures / across;
      for (std::int64_t down = is_binary ? most : 1; down <= most; ++down) {
        if (cost({pictures, down, across}) <= cost(best)) best = {pictures, down, across};
      }
    }
  }
  return best;
}

/// How many rows of the window one step takes, or 0 if it takes a single tap. With few channels,
/// one tap would make too short a product.
std::int64_t window_rows_per_step(const Convolution& how, Blocks blocks) {
  const std::int64_t rows = blocks.k / (how.weights[1] * how.inputs_per_group());
  const bool folds = is_cpu(how.target) && rows > 0 && how.weights[0] * how.weights[1] > 1;
  return folds ? largest_divisor(how.weights[0], rows) : 0;
}

/// An implicit GEMM: for each tap, a patch's pixels are the rows of a product with its weights.
Kernel write_dense(const Convolution& how, Blocks blocks) {
  // Blocks must not reach into the next group's channels.
  const bool is_grouped = how.options.groups > 1;
  const std::int64_t outputs =
      is_grouped ? largest_divisor(how.outputs_per_group(), blocks.n) : blocks.n;
  const std::int64_t inputs =
      is_grouped ? largest_divisor(how.inputs_per_group(), blocks.k) : blocks.k;
  // A matrix unit gets whole instructions, of which the channels of other groups are masked.
  const auto padded = [&](std::int64_t channels) {
    const bool pads =
        is_grouped && how.type != f64 && uses_tensor_cores(how.target, how.type) && channels >= 8;
    const std::int64_t unit = size_of(how.type) == 1 ? 32 : 16;
    return pads ? count_blocks(channels, unit) * unit : channels;
  };
  const Patch patch = patch_for(how, {blocks.m, static_cast<int>(outputs), blocks.k});
  const std::int64_t pixels = patch[0] * patch[1] * patch[2];
  const Sliding& sliding = how.options.sliding;

  KernelWriter w{"convolution"};
  const Pictures pictures{w, how};
  const Coords at =
      w.cover(pictures.dst, Shape{patch[0], patch[1], patch[2], outputs}, Scope::group);
  const Value first_input =
      is_grouped ? at[3] / how.outputs_per_group() * how.inputs_per_group() : w.constant(index, 0);
  const Sampler strided =
      pictures.padded(Sampler{}.dilation(1, sliding.stride[0]).dilation(2, sliding.stride[1]));
  const auto multiply = [&, zeros = pictures.load_weights_zeros(w, at[3], padded(outputs))](
                            const Value& lhs, const Value& rhs) {
    return matmul({.values = lhs, .zero_points = pictures.src_zero},
                  {.values = rhs, .zero_points = zeros});
  };
  const TileInfo sum{accumulator_of(how.type), {pixels, padded(outputs)}};
  // One loop over taps and channels keeps the pipeline full from each tap to the next.
  const std::int64_t steps_per_tap = count_blocks(how.inputs_per_group(), inputs);
  const auto product_of_tap = [&](const Value& step) {
    const Tap tap = find_tap(sliding, how.window(), at[1], at[2], step / steps_per_tap);
    const Value c = step % steps_per_tap * inputs;
    const auto within_step = [&](const Sampler& sampler, const Shape& line) {
      return padded(inputs) == inputs ? sampler : Sampler{sampler}.mask(w.iota(line, 0) < inputs);
    };
    const Value lhs = w.load(pictures.src, {at[0], tap.y, tap.x, first_input + c},
                             {patch[0], patch[1], patch[2], padded(inputs)},
                             within_step(strided, {padded(inputs)}));
    return multiply(
        reshape(lhs, {pixels, padded(inputs)}),
        w.load(pictures.weights, {tap.down, tap.across, c, at[3]},
               {padded(inputs), padded(outputs)}, within_step({}, {padded(inputs), 1})));
  };
  const Shape taps{window_rows_per_step(how, blocks), how.weights[1], how.inputs_per_group()};
  const std::int64_t terms = taps[0] > 0 ? taps[0] * taps[1] * taps[2] : inputs;
  const auto product_of_rows = [&](const Value& step) {
    const Shape shape{patch[0], patch[1], patch[2], taps[0], taps[1], taps[2]};
    const auto along = [&](int axis) {
      Shape line(shape.size(), 1);
      line[axis] = shape[axis];
      return w.iota(line, axis);
    };
    const Tap tap = find_tap(sliding, how.window(), at[1], at[2], step * (taps[0] * taps[1]));
    const Value y = tap.y + along(1) * sliding.stride[0] + along(3) * sliding.dilation[0];
    const Value x = tap.x + along(2) * sliding.stride[1] + along(4) * sliding.dilation[1];
    const Value lhs =
        w.load(pictures.src, {at[0] + along(0), y, x, first_input}, shape, pictures.padded());
    const Value rhs =
        w.load(pictures.weights, {tap.down, 0, 0, at[3]}, {taps[0], taps[1], taps[2], outputs});
    return multiply(reshape(lhs, {pixels, terms}), reshape(rhs, {terms, outputs}));
  };
  const std::int64_t all_terms = how.weights[0] * how.weights[1] * how.inputs_per_group();
  const auto product_of_terms = [&](const Value& step) {
    const Value pixel = w.iota({pixels, 1}, 0);
    const auto term_along = [&](const Shape& line) { return step * inputs + w.iota(line, 0); };
    const Value term = term_along({inputs});
    const Tap tap = find_tap(sliding, how.window(), at[1] + pixel / patch[2] % patch[1],
                             at[2] + pixel % patch[2], term / how.inputs_per_group());
    const Value lhs = w.load(pictures.src,
                             {at[0] + pixel / (patch[1] * patch[2]), tap.y, tap.x,
                              select(term < all_terms, term % how.inputs_per_group(), -1)},
                             {pixels, inputs}, pictures.padded());
    const Value row = term_along({inputs, 1});
    const Tap own = find_tap(sliding, how.window(), at[1], at[2], row / how.inputs_per_group());
    return multiply(
        lhs, w.load(pictures.weights, {own.down, own.across, row % how.inputs_per_group(), at[3]},
                    {inputs, outputs}));
  };
  const auto run = [&](const Operand& first, const Operand& end) {
    auto acc = w.declare_tile("acc", sum, 0);
    w.for_range(first, end, 1, [&](const Value& step) {
      if (how.gathers_taps()) {
        acc += product_of_terms(step);
      } else {
        acc += taps[0] > 0 ? product_of_rows(step) : product_of_tap(step);
      }
    });
    return acc.value();
  };
  const std::int64_t steps_by_taps =
      taps[0] > 0 ? how.weights[0] / taps[0] : how.weights[0] * how.weights[1] * steps_per_tap;
  const std::int64_t steps = how.gathers_taps() ? count_blocks(all_terms, inputs) : steps_by_taps;
  const Value sums = taps[0] == how.weights[0] ? product_of_rows(w.constant(index, 0))
                                               : sum_of_steps(w, sum, steps, terms, run);
  const Value own = padded(outputs) == outputs ? sums : sums.view({0, 0}, {pixels, outputs});
  w.store(pictures.dst, reshape(own, {patch[0], patch[1], patch[2], outputs}), at);
  return w.emit_kernel();
}

/// A step takes several taps of a row of the window where their pixels overlap, and loads each
/// once.
Kernel write_direct(const Convolution& how, Blocks blocks) {
  constexpr std::int64_t most_taps_per_step = 7;
  const Sliding& sliding = how.options.sliding;
  const std::int64_t inputs = how.inputs_per_group();
  const std::int64_t multiplier = how.outputs_per_group();
  const std::int64_t groups = inputs == 1 ? blocks.n : count_blocks(blocks.n, multiplier);
  const std::int64_t outputs = inputs == 1 ? blocks.n : groups * multiplier;
  const std::int64_t stride = sliding.stride[1];
  const bool shares_pixels = has_many_registers(how.target) && blocks.m > 1 &&
                             sliding.dilation[1] == 1 && stride < how.weights[1];
  const std::int64_t taps = shares_pixels ? largest_divisor(how.weights[1], most_taps_per_step) : 1;

  KernelWriter w{"depthwise_convolution"};
  const Pictures pictures{w, how};
  const Coords at = w.cover(pictures.dst, Shape{1, 1, blocks.m, outputs});
  const Operand channel = [&]() -> Operand {
    if (inputs > 1) return at[3] / outputs * (groups * inputs);
    return multiplier > 1 ? (at[3] + w.iota({outputs}, 0)) / multiplier : at[3];
  }();
  const std::optional<Operand> zeros = pictures.load_weights_zeros(w, at[3], outputs);
  const TileInfo sum{accumulator_of(how.type), {blocks.m, outputs}};
  const auto level = [&](const Value& codes, const std::optional<Operand>& zero) {
    return zero ? cast(codes, sum.type) - cast(*zero, sum.type) : cast(codes, sum.type);
  };
  const std::int64_t phases = taps > 1 ? stride : 1;
  const std::int64_t places = blocks.m + (taps - 1) / stride;
  const Sampler sampler = pictures.padded(Sampler{}.dilation(2, stride / phases));
  const auto run = [&](const Operand& first, const Operand& end) {
    auto acc = w.declare_tile("acc", sum, 0);
    w.for_range(first, end, 1, [&](const Value& step) {
      const Tap tap = find_tap(sliding, how.window(), at[1], at[2], step * taps);
      const Value row = reshape(level(w.load(pictures.src, {at[0], tap.y, tap.x, channel},
                                             {places * phases, groups * inputs}, sampler),
                                      pictures.src_zero),
                                {places, phases, groups, inputs});
      for (std::int64_t next = 0; next < taps; ++next) {
        for (std::int64_t input = 0; input < inputs; ++input) {
          const Value pixels =
              row.view({next / phases, next % phases, 0, input}, {blocks.m, 1, groups, 1});
          const Value factors =
              w.load(pictures.weights, {tap.down, tap.across + next, input, at[3]}, {outputs});
          acc += reshape(broadcast(pixels, {blocks.m, 1, groups, outputs / groups}), sum.shape) *
                 level(factors, zeros);
        }
      }
    });
    return acc.value();
  };
  w.store(pictures.dst,
          sum_of_steps(w, sum, how.weights[0] * how.weights[1] / taps, taps * inputs, run), at);
  return w.emit_kernel();
}

Blocks direct_blocks(const Convolution& how) {
  Blocks blocks = pixel_blocks(how.target, {how.type, how.likely_dst});
  // Neighbouring results share most of their pixels, unless the window strides.
  if (has_many_registers(how.target)) blocks.m = how.options.sliding.stride[1] == 1 ? 4 : 2;
  return blocks;
}

Blocks dense_blocks(const Target& target, const Convolution& how) {
  const Shape& dst = how.likely_dst;
  const bool is_known = std::ranges::count(dst, dynamic) == 0;
  Blocks blocks = product_blocks(
      target, how.type,
      {is_known ? dst[0] * dst[1] * dst[2] : dynamic, how.outputs_per_group(),
       how.inputs_per_group() * (is_cpu(target) ? 1 : how.weights[0] * how.weights[1]),
       how.options.groups});
  if (is_nvidia(target) || uses_tensor_cores(target, how.type))
    blocks.k = block_for(how.inputs_per_group(), 4, blocks.k);
  if (uses_tensor_cores(target, how.type)) blocks.k = std::max(blocks.k, 16);
  if (how.gathers_taps()) blocks = {std::min(blocks.m, 128), std::min(blocks.n, 128), 32};
  if (how.type == f32 && how.options.groups > 1 && target.matrix_unit == Target::MatrixUnit::xmx)
    blocks.m = std::min(blocks.m, 32);
  if (how.type == f32) blocks = with_room_for_coordinates(target, blocks);
  if (how.options.src_zero_point || how.options.weights_zero_points)
    blocks = crowded(target, blocks);
  if (!is_cpu(target)) return blocks;
  // A patch can seldom use all of a block, so it gets room to choose.
  blocks.m += blocks.m / 4;
  constexpr int longest_step = 192;
  const std::int64_t of_row = how.weights[1] * how.inputs_per_group();
  if (how.inputs_per_group() > 32 || of_row > longest_step) return blocks;
  blocks.k = static_cast<int>(of_row * largest_divisor(how.weights[0], longest_step / of_row));
  // Few channels leave little to compute, so a patch should stay in the first-level cache.
  blocks.m = std::min(blocks.m, 120);
  return blocks;
}

}  // namespace

Recipe convolution(const Target& target, const TensorInfo& src, const Shape& weights,
                   const ConvolutionOptions& options, SourceLocation location) {
  const auto is_byte = [](DataType type) { return type == i8 || type == u8; };
  const DataType weights_type = options.weights_type.value_or(src.type);
  const bool is_integer = is_byte(src.type) && is_byte(weights_type);
  check(is_integer || (is_float_type(src.type) && weights_type == src.type), location,
        "convolution takes floats of one type, or i8 and u8, not {} and {}", name_of(src.type),
        name_of(weights_type));
  check(is_integer || !(options.src_zero_point || options.weights_zero_points), location,
        "convolution has zero points for i8 and u8, not {}", name_of(src.type));
  check(weights.size() == 4 && std::ranges::min(weights) > 0, location,
        "convolution takes weights of four positive extents, not [{}]", fmt::join(weights, ", "));
  check(options.groups > 0 && weights[3] % options.groups == 0, location,
        "{} groups cannot share the {} channels of dst", options.groups, weights[3]);
  const Convolution how{
      src.type, weights, options,
      options.sliding.output_shape(src.shape, {weights[0], weights[1]}, weights[3], location),
      target};

  const auto write = [how](Blocks blocks) {
    std::vector<Piece> pieces = how.options.epilogue;
    if (is_float_type(how.type)) pieces.push_back(convert_to(how.type));
    return link_to_stores(how.is_direct() ? write_direct(how, blocks) : write_dense(how, blocks),
                          "dst", pieces);
  };
  const std::string name = "convolution" + Walk{options.sliding, how.window()}.name() +
                           (options.src_zero_point ? "_src_zero" : "") +
                           (options.weights_zero_points ? "_weights_zeros" : "");
  const Recipe recipe =
      how.is_direct()
          ? make_recipe("depthwise_" + name, direct_blocks(how), write, location, {&Blocks::k})
          : make_recipe(
                options.groups > 1 ? fmt::format("{}_groups{}", name, options.groups) : name,
                dense_blocks(target, how), write, location);
  return keyed_by(recipe, options.epilogue, any_sizes(accumulator_of(src.type), 4), location);
}

}  // namespace tw::kernels
