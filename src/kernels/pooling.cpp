#include "kernels/extremes.hpp"
#include "kernels/sliding.hpp"
#include "kernels/sums.hpp"

namespace tw::kernels {
namespace {

/// A work-item's windows: `m` neighbours in a row, each with `n` channels.
struct Windows {
  /// One tap of them all.
  struct Tap {
    Coords at;        ///< In src, for the first window.
    Value is_inside;  ///< These three are columns.
    Value is_padded;  ///< It lies within src or its padding.
    Value pixel;
  };

  [[nodiscard]] Tap tap(const Value& number) const {
    Coords at = origin;
    std::vector inside{w.constant(boolean, true)};
    std::vector padded = inside;
    std::vector pixel{w.constant(i32, 0)};
    for (int axis = 1; const Value& place : walk.tap(number)) {
      const auto& [window, stride, before, after, dilation] = walk.axes[axis - 1];
      const Value first = origin[axis] * stride - before + place * dilation;
      const Value each =
          axis == walk.rank() - 2 ? first + w.iota({shape[0], 1}, 0) * stride : first;
      inside.push_back(inside.back() & (each >= 0) & (each < src.dim(axis)));
      padded.push_back(padded.back() & (each < src.dim(axis) + after));
      pixel.push_back(pixel.back() * cast(src.dim(axis), i32) + cast(each, i32));
      at[axis++] = first;
    }
    return {at, inside.back(), padded.back(), pixel.back()};
  }

  [[nodiscard]] Value load(const Tap& tap, Scalar outside) const {
    return cast(
        w.load(src, tap.at, shape, Sampler{}.fill(outside).dilation(-2, walk.axes.back().stride)),
        type);
  }

  [[nodiscard]] Value sum(const std::function<Value(const Tap&)>& term) const {
    const auto run = [&](const Operand& first, const Operand& end) {
      auto acc = w.declare_tile("acc", {type, shape}, 0);
      w.for_range(first, end, 1, [&](const Value& number) { acc += term(tap(number)); });
      return acc.value();
    };
    return sum_of_steps(w, {type, shape}, walk.count_taps(), 1, run);
  }

  KernelWriter& w;
  const Walk& walk;
  TensorOperand src;
  Coords origin;
  DataType type;
  Shape shape;
};

Value find_greatest(const Windows& windows, const std::optional<TensorOperand>& indices) {
  KernelWriter& w = windows.w;
  const Scalar least = end_of(windows.src.type(), false);
  auto greatest = w.declare_tile("greatest", {windows.type, windows.shape},
                                 cast(w.constant(windows.src.type(), least), windows.type));
  auto pixels = w.declare_tile("pixels", {i32, windows.shape}, -1);
  w.for_range(0, windows.walk.count_taps(), 1, [&](const Value& number) {
    const Windows::Tap tap = windows.tap(number);
    const Value next = windows.load(tap, least);
    if (indices)
      pixels = select(tap.is_inside & ((pixels < 0) | (sort_key(next) > sort_key(greatest))),
                      tap.pixel, pixels);
    greatest = maximum(greatest.value(), next);
  });
  if (indices) w.store(*indices, pixels, windows.origin);
  return greatest.value();
}

Value find_average(const Windows& windows, bool counts_padding) {
  auto count = windows.w.declare_tile("count", {u32, {windows.shape[0], 1}}, 0);
  const Value sum = windows.sum([&](const Windows::Tap& tap) {
    count += cast(counts_padding ? tap.is_padded : tap.is_inside, u32);
    return windows.load(tap, 0);
  });
  const Value divisor = cast(count, sum.type());
  if (is_float_type(sum.type())) return sum / divisor;
  const Value quotient = sum / divisor;
  return quotient + select(2 * abs(sum % divisor) + (quotient & 1) > divisor, sign(sum), 0);
}

Kernel write_pool(DataType type, Pooling pooling, const Walk& walk, Blocks blocks) {
  KernelWriter w{"pool"};
  const auto src = w.declare_tensor_argument("src", any_sizes(type, walk.rank()));
  const auto dst = w.declare_tensor_argument("dst", any_sizes(type, walk.rank()));
  walk.require(w, src, dst);
  w.require(dst.dim(-1) == src.dim(-1), "the channels differ");
  w.require_apart(dst, src);
  std::optional<TensorOperand> indices;
  if (pooling == Pooling::max_with_indices) {
    require_same_sizes(
        w, indices.emplace(w.declare_tensor_argument("indices", any_sizes(i32, walk.rank()))), dst);
    const Value area = cast(src.dim(-2), f32) * cast(src.dim(-3), f32);
    w.require((walk.rank() == 5 ? area * cast(src.dim(1), f32) : area) < 0x1p31F,
              "a picture has too many pixels to number in i32");
  }
  const DataType wide = type == boolean ? i32 : accumulator_of(type);
  const Windows windows{
      w, walk, src, w.cover(dst, innermost_tile(walk.rank(), blocks)), wide, {blocks.m, blocks.n}};
  const Value result = [&] {
    if (pooling == Pooling::max || indices) return find_greatest(windows, indices);
    if (pooling != Pooling::norm)
      return find_average(windows, pooling == Pooling::average_with_padding);
    const Value p = w.declare_scalar_argument("p", wide);
    w.require(p > 0, "p is positive");
    return pow(
        windows.sum([&](const Windows::Tap& tap) { return pow(abs(windows.load(tap, 0)), p); }),
        1 / p);
  }();
  w.store(dst, cast(result, type), windows.origin);
  return w.emit_kernel();
}

Recipe pool_recipe(const Target& target, const TensorInfo& src, Pooling pooling, const Walk& walk,
                   SourceLocation location) {
  constexpr std::array names{"max", "average", "average_with_padding", "max_with_indices", "norm"};
  const std::string name = name_with("pool", names, pooling, location);
  if (pooling == Pooling::norm) check_floats(name, src.type, location);
  const bool is_max = pooling == Pooling::max || pooling == Pooling::max_with_indices;
  check(src.type < index && (src.type != boolean || is_max), location, "{} cannot take {}", name,
        name_of(src.type));
  check_rank("pool", src, walk.rank(), walk.rank(), location);
  const auto write = [=, type = src.type](Blocks blocks) {
    return write_pool(type, pooling, walk, blocks);
  };
  WindowWork work{.type = src.type,
                  .dst = walk.output_shape(src.shape, src.shape.back(), location),
                  .taps = walk.count_taps(),
                  .stride = walk.axes.back().stride};
  for (const Walk::Axis& axis : walk.axes)
    work.src_elements_of_result *= static_cast<double>(axis.stride);
  return make_recipe(name + walk.name(), window_blocks(target, work), write, location,
                     {&Blocks::k});
}

}  // namespace

Recipe pool(const Target& target, const TensorInfo& src, Pooling pooling, std::array<int, 2> window,
            const Sliding& sliding, SourceLocation location) {
  return pool_recipe(target, src, pooling, {sliding, {window[0], window[1]}, location}, location);
}

Recipe pool_3d(const Target& target, const TensorInfo& src, Pooling pooling,
               std::array<int, 3> window, const Sliding3d& sliding, SourceLocation location) {
  return pool_recipe(target, src, pooling, {sliding, {window[0], window[1], window[2]}, location},
                     location);
}

}  // namespace tw::kernels
