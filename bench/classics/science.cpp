#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>

#include "classics/classic.hpp"

namespace bench::classics {
namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();

/// One step of diffusion, with zeros outside.
tw::Kernel write_stencil(int rank, Blocks blocks) {
  tw::KernelWriter w{"stencil"};
  auto src = w.declare_tensor_argument("src", {tw::f32, tw::Shape(rank, tw::dynamic)});
  auto dst = w.declare_tensor_argument("dst", {tw::f32, tw::Shape(rank, tw::dynamic)});
  tw::Shape tile{blocks.m, blocks.n};
  tile.insert(tile.begin(), rank - 2, 1);
  const tw::Coords at = w.cover(dst, tile);
  auto next = w.declare_tile("next", {tw::f32, tile}, 0);
  for (int axis = 0; axis < rank; ++axis) {
    for (const int step : {-1, 1}) {
      tw::Coords beside = at;
      beside[axis] = at[axis] + step;
      next += w.load(src, beside, tile);
    }
  }
  w.store(dst, 0.4f * w.load(src, at, tile) + 0.1f * next, at);
  return w.emit_kernel();
}

Problem stencil(Operands& in, const tw::Shape& shape) {
  in.add_random(tw::f32, shape);
  const int rank = static_cast<int>(shape.size());
  const auto expected = [=, &in](Index position) {
    double around = 0;
    Index stride = 1;
    for (int axis = rank - 1; axis >= 0; stride *= shape[axis--]) {
      const Index coordinate = position / stride % shape[axis];
      if (coordinate > 0) around += in.at(0, position - stride);
      if (coordinate + 1 < shape[axis]) around += in.at(0, position + stride);
    }
    return 0.4 * in.at(0, position) + 0.1 * around;
  };
  Problem problem{{tw::f32, shape},
                  launching(in, std::bind_front(write_stencil, rank)),
                  expected,
                  1e-6,
                  picture_blocks(in)};
  if (shape.back() % 16 == 0) {
    const Index items = shape.back() / (in.is_on_cpu() ? 16 : 4);
    problem.hand_written = {{items, shape[rank - 2], rank == 3 ? shape[0] : 1},
                            {in.is_on_cpu() ? std::min<Index>(items, 256) : 64, 4, 1}};
  }
  return problem;
}

/// `bodies` has a row for each coordinate, and one of masses.
tw::Kernel write_n_body(Blocks blocks) {
  tw::KernelWriter w{"n_body"};
  auto bodies = w.declare_tensor_argument("bodies", {tw::f32, {4, tw::dynamic}});
  auto pulls = w.declare_tensor_argument("pulls", {tw::f32, {3, tw::dynamic}});
  const auto at = w.cover(pulls, {3, blocks.n});
  const auto own = w.load(bodies, {0, at[1]}, {3, blocks.n});
  auto total = w.declare_tile("total", {tw::f32, {3, blocks.n}}, 0);
  w.for_range(0, bodies.dim(1), blocks.k, [&](const tw::Value& first) {
    const auto others = w.load(bodies, {0, first}, {4, blocks.k});
    for (int j = 0; j < blocks.k; ++j) {
      const auto apart = others.view({0, j}, {3, 1}) - own;
      const auto inverse = rsqrt(reduce_sum(apart * apart, 0) + 0.01f);
      total += apart * (others.element({3, j}) * inverse * inverse * inverse);
    }
  });
  w.store(pulls, total, {0, at[1]});
  return w.emit_kernel();
}

Problem n_body(Operands& in, const tw::Shape& shape) {
  const Index count = shape[0];
  in.add_random(tw::f32, {4, count});
  const auto expected = [=, &in](Index position) {
    double total = 0;
    for (Index j = 0; j < count; ++j) {
      const auto apart = [&](Index axis) {
        return in.at(0, axis * count + j) - in.at(0, axis * count + position % count);
      };
      total +=
          apart(position / count) * in.at(0, 3 * count + j) *
          std::pow(apart(0) * apart(0) + apart(1) * apart(1) + apart(2) * apart(2) + 0.01, -1.5);
    }
    return total;
  };
  Problem problem{{tw::f32, {3, count}},
                  launching(in, write_n_body),
                  expected,
                  1e-4,
                  {{1, 1, 8}, {1, 2, 8}, {1, 4, 8}}};
  if (in.is_on_cpu()) problem.candidates = {{1, 16, 4}, {1, 32, 1}};
  if (count % 256 == 0)
    problem.hand_written =
        in.is_on_cpu() ? Grid{{count / 16, 1, 1}, {1, 1, 1}} : Grid{{count, 1, 1}, {256, 1, 1}};
  return problem;
}

constexpr int most_steps = 256;

tw::Kernel write_mandelbrot(Blocks blocks) {
  tw::KernelWriter w{"mandelbrot"};
  auto steps = w.declare_tensor_argument("steps", {tw::i32, {tw::dynamic, tw::dynamic}});
  const tw::Shape tile{1, blocks.n};
  const tw::Coords at = w.cover(steps, tile);
  const auto cr = cast(at[1] + w.iota(tile, 1), tw::f32) * (3.0f / cast(steps.dim(1), tw::f32)) - 2;
  const auto ci = cast(at[0], tw::f32) * (2.4f / cast(steps.dim(0), tw::f32)) - 1.2f;
  auto re = w.declare_tile("re", {tw::f32, tile}, 0);
  auto im = w.declare_tile("im", {tw::f32, tile}, 0);
  auto count = w.declare_tile("count", {tw::i32, tile}, 0);
  w.for_range(0, most_steps, blocks.k, [&](const tw::Value& /*step*/) {
    w.if_then(!(reduce_min(re * re + im * im, 1) <= 4), [&] { w.break_loop(); });
    for (int step = 0; step < blocks.k; ++step) {
      count += cast(re * re + im * im <= 4, tw::i32);
      const auto next = re * re - im * im + cr;
      im = 2 * re * im + ci;
      re = next;
    }
  });
  w.store(steps, count, at);
  return w.emit_kernel();
}

Problem mandelbrot(Operands& in, const tw::Shape& shape) {
  const auto steps_at = [](std::complex<double> c) {
    int steps = 0;
    for (std::complex<double> z; steps < most_steps && norm(z) <= 4; z = z * z + c) ++steps;
    return steps;
  };
  const auto expected = [=](Index position) {
    const auto [y, x] = std::div(position, shape[1]);
    const std::complex c{3.0 * static_cast<double>(x) / static_cast<double>(shape[1]) - 2,
                         2.4 * static_cast<double>(y) / static_cast<double>(shape[0]) - 1.2};
    // Near the edge of the set, the count depends on each rounding.
    const bool is_stable = steps_at(c + 1e-5) == steps_at(c) && steps_at(c - 1e-5) == steps_at(c);
    return is_stable ? steps_at(c) : std::nan("");
  };
  Problem problem{{tw::i32, shape},
                  launching(in, write_mandelbrot),
                  expected,
                  0,
                  {{1, 1, 1}, {1, 1, 8}, {1, 2, 8}}};
  if (in.is_on_cpu()) problem.candidates = {{1, 16, 4}, {1, 32, 4}};
  if (shape[1] % 16 == 0)
    problem.hand_written = in.is_on_cpu() ? Grid{{shape[1] / 16, shape[0], 1}, {16, 1, 1}}
                                          : Grid{{shape[1], shape[0], 1}, {16, 16, 1}};
  return problem;
}

tw::Kernel write_small_products(Index side, Blocks blocks) {
  tw::KernelWriter w{"small_products"};
  const tw::TensorInfo batch{tw::f32, {tw::dynamic, side, side}};
  auto a = w.declare_tensor_argument("a", batch);
  auto b = w.declare_tensor_argument("b", batch);
  auto c = w.declare_tensor_argument("c", batch);
  const tw::Shape tile{blocks.m, side, side};
  const tw::Coords at{w.cover(c, tile, blocks.m == 1 ? tw::Scope::item : tw::Scope::group)[0], 0,
                      0};
  w.store(c, matmul(w.load(a, at, tile), w.load(b, at, tile)), at);
  return w.emit_kernel();
}

Problem small_products(Operands& in, const tw::Shape& shape) {
  const Index side = shape[1];
  in.add_random(tw::f32, {shape[0], side, side});
  in.add_random(tw::f32, {shape[0], side, side});
  const auto expected = [=, &in](Index position) {
    const Index first = position - position % (side * side);
    double total = 0;
    for (Index k = 0; k < side; ++k)
      total +=
          in.at(0, position - position % side + k) * in.at(1, first + k * side + position % side);
    return total;
  };
  return {{tw::f32, {shape[0], side, side}},
          launching(in, std::bind_front(write_small_products, side)),
          expected,
          1e-6,
          {{1, 1, 1}, {16, 1, 1}}};
}

tw::Kernel write_min_plus(Blocks blocks) {
  tw::KernelWriter w{"min_plus"};
  const tw::TensorInfo matrix{tw::f32, {tw::dynamic, tw::dynamic}};
  auto a = w.declare_tensor_argument("a", matrix);
  auto b = w.declare_tensor_argument("b", matrix);
  auto c = w.declare_tensor_argument("c", matrix);
  const auto at = w.cover(c, {blocks.m, blocks.n}, tw::Scope::group);
  const tw::Semiring shortest{[](const tw::Value& x, const tw::Value& y) { return min(x, y); },
                              std::plus{}};
  const auto no_path = tw::Sampler{}.fill(infinity);
  auto best = w.declare_tile("best", {tw::f32, {blocks.m, blocks.n}}, infinity);
  w.for_range(0, a.dim(1), blocks.k, [&](const tw::Value& k) {
    best = matmul(w.load(a, {at[0], k}, {blocks.m, blocks.k}, no_path),
                  w.load(b, {k, at[1]}, {blocks.k, blocks.n}, no_path), best, shortest);
  });
  w.store(c, best, {at[0], at[1]});
  return w.emit_kernel();
}

Problem min_plus(Operands& in, const tw::Shape& shape) {
  const Index n = shape[0];
  in.add_random(tw::f32, {n, n});
  in.add_random(tw::f32, {n, n});
  const auto expected = [=, &in](Index position) {
    double best = infinity;
    for (Index k = 0; k < n; ++k)
      best = std::min(best, in.at(0, position - position % n + k) + in.at(1, k * n + position % n));
    return best;
  };
  Problem problem{{tw::f32, {n, n}},
                  launching(in, write_min_plus),
                  expected,
                  1e-6,
                  {examples::blocks_for(in.device.target(), tw::f32), {128, 128, 16}}};
  if (n % 128 == 0)
    problem.hand_written = in.is_on_cpu() ? Grid{{n / 8, n / 32, 1}, {16, 1, 1}}
                                          : Grid{{n / 8, n / 8, 1}, {16, 16, 1}};
  return problem;
}

}  // namespace

std::vector<Classic> science_classics() {
  return {
      {"stencil_2d", "HEIGHT,WIDTH", {8192, 8192}, {4096, 4096}, stencil},
      {"stencil_3d", "DEPTH,HEIGHT,WIDTH", {256, 512, 512}, {256, 256, 256}, stencil},
      {"n_body", "BODIES", {131072}, {8192}, n_body},
      {"mandelbrot", "HEIGHT,WIDTH", {4096, 4096}, {1024, 1024}, mandelbrot},
      {"small_products", "BATCH,SIDE", {262144, 8}, {65536, 8}, small_products, {"pytorch"}},
      {"min_plus", "NODES", {4096}, {896}, min_plus},
  };
}

}  // namespace bench::classics
