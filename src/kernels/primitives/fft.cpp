// A length whose prime factors are small takes a few passes of Stockham's algorithm. Any other is
// made a convolution, as Bluestein showed, which transforms of a power of two compute.
#include <fmt/ranges.h>

#include <bit>

#include "kernels/primitives/fft_pass.hpp"
#include "kernels/primitives/primitive.hpp"
#include "tilewright/kernels/elementwise.hpp"

namespace tw::kernels {
namespace {

constexpr std::int64_t largest_prime = 13;
/// The places of a span, and the frequencies of its twiddles, are exact in 32 bits.
constexpr std::int64_t most_elements = std::int64_t{1} << 31;

/// The lines of a dense tensor that is seen as [batch, length, inner, 2].
struct Axis {
  std::int64_t batch;
  std::int64_t length;
  std::int64_t inner;

  [[nodiscard]] Shape shape() const { return {batch, length, inner, 2}; }
};

/// What a step of Bluestein's algorithm stores.
enum class Chirp : std::uint8_t { filter, times_chirp, times_filter };

Kernel write_chirp(DataType type, Chirp step, bool is_inverse) {
  KernelWriter w{"chirp"};
  const auto src = w.declare_tensor_argument("src", any_sizes(type, 4));
  const auto dst = w.declare_tensor_argument("dst", any_sizes(type, 4));
  const auto filter =
      step == Chirp::times_filter ? w.declare_tensor_argument("filter", any_sizes(type, 4)) : src;
  const Value length = w.declare_scalar_argument("length", index);
  const Value scale = w.declare_scalar_argument("scale", type);
  const auto [line, place, inner, part] = w.cover(dst, {1, 1, 1, 2});
  const auto load = [&](const TensorOperand& tensor, const Coords& at) {
    const Value pair = w.load(tensor, at, {2});
    return Complex{pair.element({0}), pair.element({1})};
  };
  const auto chirp = [&](const Value& at, bool is_rising) {
    const Value turns = cast(at * at % (2 * length), type) / cast(2 * length, type);
    return on_unit_circle(is_rising ? turns : -turns);
  };
  const Complex result = [&] {
    if (step == Chirp::filter) return chirp(min(place, dst.dim(1) - place), !is_inverse);
    const Complex own = load(src, {line, place, inner, 0});
    return own *
           (step == Chirp::times_chirp ? chirp(place, is_inverse) : load(filter, {0, place, 0, 0}));
  }();
  w.store(dst, stack({result.real, result.imaginary}, 0) * scale, {line, place, inner, part});
  return w.emit_kernel();
}

class Planner {
 public:
  Planner(const Primitive& launch, DataType type) : launch_{launch}, type_{type} {}

  /// `src` and `dst` are dense, and apart.
  void transform(const Tensor& src, const Tensor& dst, Axis axis, bool is_inverse,
                 double scale) const {
    if (axis.length > 1 && prime_factors(axis.length).front() > largest_prime) {
      convolve(src, dst, axis, is_inverse, scale);
      return;
    }
    const bool is_one_pass =
        axis.inner == 1 && axis.length <= longest_fft_line(launch_.target, type_, true);
    const std::vector<std::int64_t> lengths =
        is_one_pass ? std::vector{axis.length}
                    : even_factors(axis.length, longest_fft_line(launch_.target, type_, false));
    const std::array tensors{dst, lengths.size() > 1 ? temporary(axis) : dst};
    std::int64_t done = 1;
    for (std::size_t left = lengths.size(); const std::int64_t length : lengths) {
      --left;
      add_pass(done == 1 ? src : tensors.at((left + 1) % 2), tensors.at(left % 2), axis,
               {length, done}, is_inverse, left == 0 ? scale : 1);
      done *= length;
    }
  }

  [[nodiscard]] Tensor temporary(Axis axis) const {
    return launch_.stages.temporary(type_, axis.shape());
  }

  void copy(const Tensor& src, const Tensor& dst) const {
    launch_.add("copy", [&] { return convert(launch_.target, like(src), type_).kernel(); },
                {src, dst});
  }

 private:
  struct Step {
    std::int64_t length;
    std::int64_t done;  ///< The product of the earlier lengths.
  };

  void add_pass(const Tensor& src, const Tensor& dst, Axis axis, Step step, bool is_inverse,
                double scale) const {
    const auto [length, done] = step;
    const std::int64_t groups = axis.length / length / done;
    const std::int64_t span = done * axis.inner;
    FftPass pass{type_, length, FftPass::Across::span, done > 1, is_inverse};
    Shape from{axis.batch, length, groups, 2 * span};
    Shape to{axis.batch, groups, length, 2 * span};
    if (span == 1 && groups == 1) {
      pass.across = FftPass::Across::batch;
      from = to = {1, 1, axis.batch, 2 * length};
    } else if (span == 1) {
      pass.across = FftPass::Across::groups;
      from = {1, axis.batch, length, 2 * groups};
      to = {1, axis.batch, groups, 2 * length};
    }
    launch_.add(fmt::format("pass{}/{}{}{}", length, static_cast<int>(pass.across),
                            pass.has_twiddles, is_inverse),
                [&] { return write_fft_pass(launch_.target, pass); },
                {reshaped(src, from), reshaped(dst, to), axis.inner, scale});
  }

  void convolve(const Tensor& src, const Tensor& dst, Axis axis, bool is_inverse,
                double scale) const {
    const auto add = [&](Chirp step, std::vector<Argument> arguments, double factor) {
      arguments.insert(arguments.end(), {axis.length, factor});
      launch_.add(
          fmt::format("chirp{}{}", static_cast<int>(step), is_inverse),
          [&] { return write_chirp(type_, step, is_inverse); }, arguments);
    };
    const auto padded =
        static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(2 * axis.length - 1));
    const Axis lone{1, padded, 1};
    const Tensor filter = temporary(lone);
    const Tensor spectrum = temporary(lone);
    add(Chirp::filter, {spectrum, filter}, 1);
    transform(filter, spectrum, lone, false, 1);
    const Axis wide{axis.batch, padded, axis.inner};
    const Tensor a = temporary(wide);
    const Tensor b = temporary(wide);
    add(Chirp::times_chirp, {reshaped(src, axis.shape()), a}, 1);
    transform(a, b, wide, false, 1);
    add(Chirp::times_filter, {b, a, spectrum}, 1);
    transform(a, b, wide, true, 1 / static_cast<double>(padded));
    add(Chirp::times_chirp, {b, reshaped(dst, axis.shape())}, scale);
  }

  const Primitive& launch_;
  DataType type_;
};

void add_fft(const Primitive& launch, FftOptions options) {
  const Tensor& src = launch.stages.tensor(0);
  const Shape& shape = src.shape();
  launch.require((src.type() == f32 || src.type() == f64) && std::ssize(shape) > options.axes &&
                     shape.back() == 2,
                 "it takes f32 or f64, with {} axes and then one of 2; not {}[{}]", options.axes,
                 name_of(src.type()), fmt::join(shape, ", "));
  const Tensor dst = launch.lines(1, src.type(), 2);
  const std::int64_t points = src.element_count() / 2;
  if (points == 0) return;
  const Planner planner{launch, src.type()};
  const auto spare = [&] { return launch.stages.temporary(src.type(), shape); };
  Tensor from = is_dense(src) ? src : spare();
  if (!is_dense(src)) planner.copy(src, from);
  std::int64_t inner = 1;
  for (int done = 1; done <= options.axes; ++done) {
    const std::int64_t length = shape.end()[-1 - done];
    launch.require(length * inner < most_elements / 4, "a transform of {} points is too long",
                   length * inner);
    const bool is_direct =
        done == options.axes && is_dense(dst) && (done > 1 || !dst.shares_memory_with(src));
    const Tensor to = is_direct ? dst : spare();
    planner.transform(from, to, {points / length / inner, length, inner}, options.inverse,
                      options.inverse ? 1 / static_cast<double>(length) : 1);
    if (done == options.axes && !is_direct) planner.copy(to, dst);
    from = to;
    inner *= length;
  }
}

}  // namespace

Launcher fft(const Device& device, FftOptions options, SourceLocation location) {
  check(options.axes >= 1 && options.axes <= 5, location, "fft transforms 1 to 5 axes, not {}",
        options.axes);
  return make_primitive(
      device, "fft", 2, [options](const Primitive& launch) { add_fft(launch, options); }, location);
}

}  // namespace tw::kernels
