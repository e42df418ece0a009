#pragma once

#include <limits>
#include <tilewright/tilewright.hpp>

#include "kernels/blocks.hpp"

namespace examples {

/// For each row of `queries`, the index of the nearest row of `train`; the lowest, in a tie.
///
/// |q - t|^2 is |q|^2 + |t|^2 - 2 q.t, and |q|^2 is the same for every t. So the search is a matrix
/// product, each block of which is reduced at once and never reaches memory.
inline tw::Kernel nearest_neighbour(tw::DataType type, Blocks blocks) {
  const auto [bm, bn, bk] = blocks;
  constexpr float infinity = std::numeric_limits<float>::infinity();

  tw::KernelWriter w{"nearest_neighbour"};
  auto queries = w.declare_tensor_argument("queries", {type, {tw::dynamic, tw::dynamic}});
  auto train = w.declare_tensor_argument("train", {type, {tw::dynamic, tw::dynamic}});
  auto norms = w.declare_tensor_argument("norms", {tw::f32, {tw::dynamic}});
  auto nearest = w.declare_tensor_argument("nearest", {tw::i32, {tw::dynamic, 1}});
  w.require(queries.dim(1) == train.dim(1), "queries and training images need the same size");
  w.require(norms.dim(0) == train.dim(0), "each training image needs a norm");

  const tw::Value m = w.cover(nearest, {bm, 1}, tw::Scope::group)[0];
  auto best_score = w.declare_tile("best_score", {tw::f32, {bm, 1}}, infinity);
  auto best_index = w.declare_tile("best_index", {tw::i32, {bm, 1}}, -1);
  w.for_range(0, train.dim(0), bn, [&](const tw::Value& n) {
    auto dots = w.declare_tile("dots", {tw::f32, {bm, bn}}, 0.0f);
    w.for_range(0, train.dim(1), bk, [&](const tw::Value& k) {
      dots += matmul(w.load(queries, {m, k}, {bm, bk}), transpose(w.load(train, {n, k}, {bn, bk})));
    });
    // Past the last image the norm is infinite, so padding never wins.
    auto scores = w.load(norms, {n}, {bn}, tw::Sampler{}.fill(infinity)) - 2.0f * dots;
    auto least = reduce_min(scores, 1);
    best_index = select(least < best_score, cast(n + argmin(scores, 1), tw::i32), best_index);
    best_score = min(least, best_score);
  });
  w.store(nearest, best_index, {m, 0});
  return w.emit_kernel();
}

/// The sum of the squares of each row: the `norms` of `nearest_neighbour`.
inline tw::Kernel squared_norms(tw::DataType type) {
  constexpr int step = 16;

  tw::KernelWriter w{"squared_norms"};
  auto rows = w.declare_tensor_argument("rows", {type, {tw::dynamic, tw::dynamic}});
  auto norms = w.declare_tensor_argument("norms", {tw::f32, {tw::dynamic}});

  auto [row] = w.cover(norms, {1});
  auto sums = w.declare_tile("sums", {tw::f32, {step}}, 0.0f);
  w.for_range(0, rows.dim(1), step, [&](const tw::Value& column) {
    auto x = cast(w.load(rows, {row, column}, {step}), tw::f32);
    sums += x * x;
  });
  w.store(norms, reduce_sum(sums, 0), {row});
  return w.emit_kernel();
}

/// Bytes as floats from -128 to 127, which every float type holds. Centred, the norms and dot
/// products of images of up to 1,024 pixels stay within 2^24, where f32 is exact.
inline tw::Kernel centre_pixels(tw::DataType type) {
  tw::KernelWriter w{"centre_pixels"};
  auto pixels = w.declare_tensor_argument("pixels", {tw::u8, {tw::dynamic, tw::dynamic}});
  auto centred = w.declare_tensor_argument("centred", {type, {tw::dynamic, tw::dynamic}});

  auto [row, column] = w.cover(centred, {1, 8});
  w.store(centred, cast(w.load(pixels, {row, column}, {1, 8}), tw::f32) - 128.0f, {row, column});
  return w.emit_kernel();
}

}  // namespace examples
