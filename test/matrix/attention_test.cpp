#include <algorithm>
#include <cmath>

#include "matrix/trial.hpp"

namespace tw::test {
namespace {

struct Attention {
  DataType type = f16;
  std::int64_t queries_per_tile = 64;
  std::int64_t keys_per_tile = 32;
  std::int64_t width = 32;
  std::int64_t length = 104;
  bool is_causal = false;
  Path path{};
};

constexpr float scale = 1.0F / 64;
constexpr int heads = 2;

/// The softmax is kept running, so that the scores never leave the registers.
Kernel write(const Attention& shape) {
  const std::int64_t rows = shape.queries_per_tile;
  const std::int64_t keys = shape.keys_per_tile;
  constexpr float never = -1e30F;
  KernelWriter w{"attention"};
  const auto q = declare(w, "q", shape.type, 3);
  const auto k = declare(w, "k", shape.type, 3);
  const auto v = declare(w, "v", shape.type, 3);
  const auto out = declare(w, "out", f32, 3);
  const std::array origin = w.cover(out, {1, rows, shape.width}, Scope::group);
  const Value& head = origin[0];
  const Value& m = origin[1];

  const Value queries = w.load(q, {head, m, 0}, {rows, shape.width});
  Tile peak = w.declare_tile("peak", {f32, {rows, 1}}, never);
  Tile total = w.declare_tile("total", {f32, {rows, 1}}, 0);
  Tile sums = w.declare_tile("sums", {f32, {rows, shape.width}}, 0);
  w.for_range(0, shape.is_causal ? min(m + rows, k.dim(1)) : k.dim(1), keys, [&](const Value& n) {
    const Value key = w.iota({rows, keys}, 1) + n;
    const Value is_seen = shape.is_causal ? key <= w.iota({rows, keys}, 0) + m : key < k.dim(1);
    const Value products = matmul(queries, transpose(w.load(k, {head, n, 0}, {keys, shape.width})));
    const Value scores = select(is_seen, products * scale, never);
    const Value new_peak = max(peak, reduce_max(scores, 1));
    const Value weights = exp2(scores - new_peak);
    const Value decay = exp2(peak - new_peak);
    total = total * decay + reduce_sum(weights, 1);
    peak = new_peak;
    sums *= decay;
    sums += matmul(cast(weights, shape.type), w.load(v, {head, n, 0}, {keys, shape.width}));
  });
  w.store(out, sums / total, {head, m, 0});
  return w.emit_kernel();
}

Matrix attend(const Matrix& q, const Matrix& k, const Matrix& v, bool is_causal) {
  const Matrix scores = q * k.transposed();
  const Matrix weights = Matrix::of(q.rows, k.rows, [&](std::int64_t query, std::int64_t key) {
    return is_causal && key > query ? 0 : std::exp2(scores(query, key) * scale);
  });
  const Matrix totals = weights * Matrix::of(k.rows, 1, [](auto, auto) { return 1; });
  const Matrix sums = weights * v;
  return Matrix::of(q.rows, v.columns,
                    [&](auto row, auto column) { return sums(row, column) / totals(row, 0); });
}

void check_attention(const Attention& shape, SourceLocation location = SourceLocation::current()) {
  std::array<std::vector<Matrix>, 3> inputs;
  std::vector<Matrix> expected;
  unsigned seed = 0;
  for (int head = 0; head < heads; ++head) {
    for (auto& input : inputs) {
      input.push_back(Matrix::random(shape.type, shape.length, shape.width, ++seed));
    }
    expected.push_back(attend(inputs[0][head], inputs[1][head], inputs[2][head], shape.is_causal));
  }
  // A result is a mean of values up to 8, whose weights were rounded.
  const double rounding = shape.type == f16 ? 0x1p-11 : 0x1p-8;
  check({.kernel = write(shape),
         .inputs = {place(shape.type, inputs[0]), place(shape.type, inputs[1]),
                    place(shape.type, inputs[2])},
         .result_type = f32,
         .expected = expected,
         .path = shape.path,
         .tolerance = {.absolute = 8 * rounding},
         .change_target = keep_one_unit},
        location);
}

TEST_CASE("attention") {
  check_attention({});
  check_attention({.type = bf16, .queries_per_tile = 128, .keys_per_tile = 64, .width = 64});
  check_attention({.queries_per_tile = 32, .length = 45, .path = {Cores::mma_sync, Copies::any}});
}

TEST_CASE("the two halves of a group's queries multiply in turn") {
  for (const bool is_causal : {false, true}) {
    check_attention({.queries_per_tile = 128,
                     .keys_per_tile = 16,
                     .length = 200,
                     .is_causal = is_causal,
                     .path = {.note = "multiply in turn"}});
  }
}

TEST_CASE("causal attention") {
  check_attention({.length = 150, .is_causal = true});
  check_attention({.keys_per_tile = 16, .width = 128, .length = 72, .is_causal = true});
}

}  // namespace
}  // namespace tw::test
