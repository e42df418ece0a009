#include "kernels/winograd.hpp"

#include <algorithm>

#include "kernels/cost_model.hpp"
#include "kernels/sums.hpp"

namespace tw::kernels::winograd {
namespace {

using Line = std::vector<Value>;

// The three transforms, along one axis.
Line of_pixels(const Line& d) { return {d[0] - d[2], d[1] + d[2], d[2] - d[1], d[1] - d[3]}; }
Line of_taps(const Line& g) {
  return {g[0], (g[0] + g[2] + g[1]) * 0.5, (g[0] + g[2] - g[1]) * 0.5, g[2]};
}
Line of_products(const Line& m) { return {m[0] + m[1] + m[2], m[1] - m[2] - m[3]}; }

/// Transforms both axes of a square whose elements `at` gives. The result is in row-major order.
Line transform_square(int side, const std::function<Value(int row, int column)>& at,
                      Line (&transform)(const Line&)) {
  std::vector<Line> columns;
  for (int column = 0; column < side; ++column) {
    Line line;
    for (int row = 0; row < side; ++row) line.push_back(at(row, column));
    columns.push_back(transform(line));
  }
  Line square;
  for (std::size_t row = 0; row < columns[0].size(); ++row) {
    Line line;
    for (const Line& column : columns) line.push_back(column[row]);
    for (const Value& each : transform(line)) square.push_back(each);
  }
  return square;
}

/// Covers the channels of `tensor`, and gives `body` the origin of each vector of them.
void for_each_vector(KernelWriter& w, const Convolution& how, const TensorOperand& tensor,
                     Shape tile,
                     const std::function<void(const Coords& at, const Shape& vector)>& body) {
  const int lanes = std::max(count_lanes(how.target, how.type), 4);
  Shape part = tile;
  part.push_back(lanes);
  tile.push_back(is_cpu(how.target) ? 512 : lanes);
  for_each_part(w, tensor, tile, part, [&](const Coords& at) { body(at, {lanes}); });
}

void store_terms(KernelWriter& w, const TensorOperand& tensor, Coords at, const Line& square) {
  for (int term = 0; term < terms; ++term) {
    at.front() = term;
    w.store(tensor, square[term], at);
  }
}

/// The 2x2 pixels of dst at `at`, by their definition.
Value sum_directly(KernelWriter& w, const Convolution& how, const Pictures& pictures,
                   const Coords& at, const TileInfo& sum) {
  const std::int64_t channels = how.inputs_per_group();
  return sum_of_steps(
      w, sum, how.taps() * channels, 1, [&](const Operand& first, const Operand& end) {
        auto acc = w.declare_tile("acc", sum, 0);
        w.for_range(first, end, 1, [&](const Value& step) {
          const Tap tap =
              find_tap(how.options.sliding, how.window(), at[1], at[2], step / channels);
          acc += w.load(pictures.src, {at[0], tap.y, tap.x, step % channels}, {2, 2, 1}) *
                 w.load(pictures.weights, {tap.down, tap.across, step % channels, at[3]},
                        {sum.shape[2]});
        });
        return acc.value();
      });
}

}  // namespace

bool beats(const Convolution& how, double cycles) {
  constexpr double most_bytes = 1 << 28;
  constexpr std::array ones{1, 1};
  const Sliding& sliding = how.options.sliding;
  if ((how.type != f32 && how.type != f64) || how.window() != std::array<std::int64_t, 2>{3, 3} ||
      how.options.groups > 1 || sliding.stride != ones || sliding.dilation != ones)
    return false;
  const Shape tiles = shape_of_terms(how, 1);
  const GemmShape shape{tiles[1] * tiles[2] * tiles[3], how.weights[3], how.weights[2], terms};
  const auto bytes_of = [&](std::int64_t rows, std::int64_t columns) {
    return static_cast<double>(terms * size_of(how.type) * rows) * static_cast<double>(columns);
  };
  const std::array temporaries{bytes_of(shape.k, shape.n), bytes_of(shape.m, shape.k),
                               bytes_of(shape.m, shape.n)};
  double own =
      product_cycles(how.target, how.type, shape, product_blocks(how.target, how.type, shape));
  // Each is written and read, beside the smaller tensor on its other side.
  for (const double bytes : temporaries) own += stage_cycles(how.target, 2.3 * bytes);
  // A CPU's convolution packs no lhs, and so runs faster than its estimate.
  return own < (is_cpu(how.target) ? 0.8 : 0.95) * cycles &&
         temporaries[0] + temporaries[1] + temporaries[2] <= most_bytes;
}

Shape shape_of_terms(const Convolution& how, std::int64_t channels) {
  const Shape& dst = how.likely_dst;
  return {terms, dst[0], count_blocks(dst[1], 2), count_blocks(dst[2], 2), channels};
}

Kernel write_weight_terms(const Convolution& how) {
  KernelWriter w{"winograd_weights"};
  const auto weights = w.declare_tensor_argument("weights", any_sizes(how.type, 4));
  const auto result = w.declare_tensor_argument("terms", any_sizes(how.type, 3));
  for_each_vector(w, how, result, {terms, 1}, [&](const Coords& at, const Shape& vector) {
    const auto tap = [&](int row, int column) {
      return w.load(weights, {row, column, at[1], at[2]}, vector);
    };
    store_terms(w, result, at, transform_square(3, tap, of_taps));
  });
  return w.emit_kernel();
}

Kernel write_picture_terms(const Convolution& how) {
  const std::array<int, 4>& padding = how.options.sliding.padding;
  KernelWriter w{"winograd_picture"};
  const auto src = w.declare_tensor_argument("src", any_sizes(how.type, 4));
  const auto result = w.declare_tensor_argument("terms", any_sizes(how.type, 5));
  for_each_vector(w, how, result, {terms, 1, 1, 1}, [&](const Coords& at, const Shape& vector) {
    const auto pixel = [&](int row, int column) {
      return w.load(
          src, {at[1], at[2] * 2 + (row - padding[0]), at[3] * 2 + (column - padding[1]), at[4]},
          vector);
    };
    store_terms(w, result, at, transform_square(4, pixel, of_pixels));
  });
  return w.emit_kernel();
}

Kernel write_sums_of_terms(const Convolution& how) {
  KernelWriter w{"winograd_sums"};
  const Pictures pictures{w, how};
  const auto products = w.declare_tensor_argument("products", any_sizes(how.type, 5));
  for_each_vector(w, how, pictures.dst, {1, 2, 2}, [&](const Coords& at, const Shape& vector) {
    const auto product = [&](int row, int column) {
      return w.load(products, {row * 4 + column, at[0], at[1] / 2, at[2] / 2, at[3]}, vector);
    };
    const Line pixels = transform_square(4, product, of_products);
    const TileInfo sum{how.type, {2, 2, vector[0]}};
    auto sums =
        w.declare_tile("sums", sum, reshape(stack({pixels.begin(), pixels.end()}, 0), sum.shape));
    // The transforms would make NaN of an infinity, and may overflow where the sums do not.
    const Value total = reduce_sum(pixels[0] + pixels[1] + pixels[2] + pixels[3], 0);
    w.if_then(!isfinite(total.element({0})),
              [&] { sums = sum_directly(w, how, pictures, at, sum); });
    w.store(pictures.dst, sums, at);
  });
  return w.emit_kernel();
}

}  // namespace tw::kernels::winograd
