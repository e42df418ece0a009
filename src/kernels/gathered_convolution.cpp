// Convolutions of volumes, and transposed ones, as products whose rows are gathered.
#include <fmt/ranges.h>

#include <numeric>

#include "kernels/products.hpp"
#include "kernels/sliding.hpp"
#include "kernels/sums.hpp"

namespace tw::kernels {
namespace {

struct GatheredConvolution {
  /// A transposed one takes the elements of dst a stride apart together, since those share their
  /// taps.
  [[nodiscard]] std::int64_t spacing(int axis) const {
    return is_transposed ? walk.axes[axis].stride : 1;
  }
  [[nodiscard]] std::int64_t count_phases() const {
    std::int64_t phases = 1;
    for (int axis = 0; axis < std::ssize(walk.axes); ++axis) phases *= spacing(axis);
    return phases;
  }

  DataType type;
  Shape weights;
  Walk walk;
  int groups;
  bool is_transposed;
};

void require_transposed(KernelWriter& w, const Walk& walk, const TensorOperand& src,
                        const TensorOperand& dst) {
  w.require(dst.dim(0) == src.dim(0), "the batches differ");
  for (int axis = 1; const auto& [window, stride, before, after, dilation] : walk.axes) {
    const Value spare = dst.dim(axis) - (src.dim(axis) - 1) * stride -
                        ((window - 1) * dilation + 1 - before - after);
    w.require((spare >= 0) & (spare < std::max(stride, dilation)),
              "dst needs room for each window, and less than a step more");
    ++axis;
  }
}

/// A group takes `m` elements of one picture of dst and `n` of their channels, in steps of `k`
/// channels of src.
Kernel write_gathered_convolution(const GatheredConvolution& how, Blocks blocks) {
  const Walk& walk = how.walk;
  const int axes = walk.rank() - 2;
  const std::int64_t inputs = how.weights.end()[-2];
  const std::int64_t outputs = how.weights.back() / how.groups;
  KernelWriter w{how.is_transposed ? "transposed_convolution" : "convolution_3d"};
  const auto src = w.declare_tensor_argument("src", any_sizes(how.type, walk.rank()));
  const auto weights = w.declare_tensor_argument("weights", {how.type, how.weights});
  const auto dst =
      w.declare_tensor_argument("dst", any_sizes(accumulator_of(how.type), walk.rank()));
  w.require((src.dim(-1) == inputs * how.groups) & (dst.dim(-1) == how.weights.back()),
            fmt::format("the weights [{}] do not suit the channels", fmt::join(how.weights, ", ")));
  for (const TensorOperand& input : {src, weights}) w.require_apart(dst, input);
  how.is_transposed ? require_transposed(w, walk, src, dst) : walk.require(w, src, dst);

  // In i32, so that no product of sizes makes the index wide.
  const auto places_on = [&](int axis) {
    return cast((dst.dim(axis + 1) + (how.spacing(axis) - 1)) / how.spacing(axis), i32);
  };
  std::vector<Value> counts{places_on(0)};
  std::vector<Value> rough{cast(dst.dim(1), f32)};
  for (int axis = 1; axis < axes; ++axis) {
    counts.push_back(counts.back() * places_on(axis));
    rough.push_back(rough.back() * cast(dst.dim(axis + 1), f32));
  }
  w.require(rough.back() <= 0x1p30F, "a picture of dst has at most 2^30 elements");
  const std::int64_t column_blocks = count_blocks(outputs, blocks.n);
  w.set_grid({(counts.back() + (blocks.m - 1)) / blocks.m,
              column_blocks * how.groups * how.count_phases(), dst.dim(0)});
  const Value column = w.group_id(1) % column_blocks * blocks.n;
  const Value group = w.group_id(1) / column_blocks % how.groups;
  const Shape rows{blocks.m, 1};
  const Value number = cast(w.group_id(0), i32) * blocks.m + cast(w.iota(rows, 0), i32);
  std::vector<Value> phases;
  std::vector<Value> places;
  for (std::int64_t later = how.count_phases(), axis = 0; axis < axes; ++axis) {
    const auto own = static_cast<int>(axis);
    later /= how.spacing(own);
    phases.push_back(
        cast(w.group_id(1) / (column_blocks * how.groups * later) % how.spacing(own), i32));
    const Value outer = number / (counts.back() / counts[axis]);
    places.push_back(axis == 0 ? outer : outer % places_on(own));
  }

  const Sampler shared = Sampler{}.scope(Scope::group);
  const TileInfo sum{accumulator_of(how.type), {blocks.m, blocks.n}, Scope::group};
  const auto run = [&](const Operand& first, const Operand& end) {
    auto acc = w.declare_tile("acc", sum, 0);
    w.for_range(first, end, 1, [&](const Value& tap_number) {
      const std::vector<Value> tap = walk.tap(tap_number);
      Coords from{w.group_id(2)};
      std::vector lands{w.constant(boolean, true)};
      for (int axis = 0; axis < axes; ++axis) {
        const auto& [window, stride, before, after, dilation] = walk.axes[axis];
        const Value offset = cast(tap[axis] * dilation - before, i32);
        from.emplace_back(how.is_transposed ? places[axis] + (phases[axis] - offset) / stride
                                            : places[axis] * stride + offset);
        if (how.is_transposed)
          lands.push_back(lands.back() & ((phases[axis] - offset) % stride == 0));
      }
      w.if_then(lands.back(), [&] {
        w.for_range(0, inputs, blocks.k, [&](const Value& k) {
          Coords of_src = from;
          of_src.emplace_back(group * inputs + k);
          Coords of_weights{tap.begin(), tap.end()};
          of_weights.insert(of_weights.end(), {k, group * outputs + column});
          const bool overruns = how.groups > 1 && inputs % blocks.k != 0;
          const Value lhs =
              w.load(src, of_src, {blocks.m, blocks.k},
                     overruns ? shared.mask(k + w.iota({blocks.k}, 0) < inputs) : shared);
          acc += matmul(lhs, w.load(weights, of_weights, {blocks.k, blocks.n}, shared));
        });
      });
    });
    return acc.value();
  };
  const Value sums = sum_of_steps(w, sum, walk.count_taps(), inputs, run);
  Coords to{w.group_id(2)};
  for (int axis = 0; axis < axes; ++axis)
    to.emplace_back(places[axis] * how.spacing(axis) + phases[axis]);
  to.emplace_back(group * outputs + column);
  const bool overruns = how.groups > 1 && outputs % blocks.n != 0;
  w.store(dst, sums, to, overruns ? shared.mask(column + w.iota({blocks.n}, 0) < outputs) : shared);
  return w.emit_kernel();
}

template <std::size_t Axes>
Recipe gathered_convolution(const char* name, const Target& target, const TensorInfo& src,
                            const Shape& weights, const auto& options, bool is_transposed,
                            SourceLocation location) {
  check_floats(name, src.type, location);
  check_rank(name, src, Axes + 2, Axes + 2, location);
  check(weights.size() == Axes + 2 && std::ranges::min(weights) > 0, location,
        "{} takes weights of {} positive extents, not [{}]", name, Axes + 2,
        fmt::join(weights, ", "));
  check(options.groups > 0 && weights.back() % options.groups == 0, location,
        "{} groups cannot share the {} channels of dst", options.groups, weights.back());
  std::array<std::int64_t, Axes> window{};
  std::copy_n(weights.begin(), Axes, window.begin());
  const GatheredConvolution how{
      src.type, weights, {options.sliding, window, location}, options.groups, is_transposed};
  const auto write = [how, pieces = options.epilogue](Blocks blocks) {
    std::vector<Piece> all = pieces;
    all.push_back(convert_to(how.type));
    return link_to_stores(write_gathered_convolution(how, blocks), "dst", all);
  };
  const Shape spatial{src.shape.begin() + 1, src.shape.end() - 1};
  const std::int64_t rows =
      std::ranges::min(spatial) < 1
          ? dynamic
          : std::accumulate(spatial.begin(), spatial.end(), std::int64_t{1}, std::multiplies{});
  Blocks blocks = crowded(
      target, product_blocks(
                  target, src.type,
                  {rows, weights.back() / options.groups, weights.end()[-2],
                   options.groups * how.count_phases() * std::max<std::int64_t>(src.shape[0], 1)}));
  // The coordinates of the rows need registers too.
  if (!is_cpu(target)) blocks = {std::min(blocks.m, 128), std::min(blocks.n, 128), blocks.k};
  if (target.matrix_unit == Target::MatrixUnit::xmx)
    blocks = {std::min(blocks.m, 32), std::min(blocks.n, 32), blocks.k};
  return keyed_by(make_recipe(fmt::format("{}{}_groups{}", name, how.walk.name(), options.groups),
                              blocks, write, location),
                  options.epilogue, any_sizes(accumulator_of(src.type), Axes + 2), location);
}

}  // namespace

Recipe convolution_3d(const Target& target, const TensorInfo& src, const Shape& weights,
                      const Convolution3dOptions& options, SourceLocation location) {
  return gathered_convolution<3>("convolution_3d", target, src, weights, options, false, location);
}

Recipe transposed_convolution(const Target& target, const TensorInfo& src, const Shape& weights,
                              const ConvolutionOptions& options, SourceLocation location) {
  check(!options.src_zero_point && !options.weights_zero_points &&
            options.weights_type.value_or(src.type) == src.type,
        location, "transposed_convolution takes floats of one type, with no zero points");
  return gathered_convolution<2>("transposed_convolution", target, src, weights, options, true,
                                 location);
}

Recipe transposed_convolution_3d(const Target& target, const TensorInfo& src, const Shape& weights,
                                 const Convolution3dOptions& options, SourceLocation location) {
  return gathered_convolution<3>("transposed_convolution_3d", target, src, weights, options, true,
                                 location);
}

}  // namespace tw::kernels
