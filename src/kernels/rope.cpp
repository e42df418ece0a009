#include <array>
#include <limits>

#include "kernels/recipes.hpp"
#include "tilewright/kernels/decoder.hpp"

namespace tw::kernels {
namespace {

constexpr std::array pair_names{"halves", "neighbours"};

/// The arguments that both kernels start with.
class Rotation {
 public:
  Rotation(KernelWriter& w, const TensorInfo& hint, RopePairs pairs)
      : src{w.declare_tensor_argument("src", {hint.type, {dynamic, dynamic, hint.shape[2]}})},
        w_{w},
        half_{hint.shape[2] / 2},
        pairs_{pairs},
        cosines_{w.declare_tensor_argument("cosines", {f32, {dynamic, half_}})},
        sines_{w.declare_tensor_argument("sines", {f32, {dynamic, half_}})},
        positions_{w.declare_tensor_argument("positions", any_sizes(i32, 1))} {
    w.require(cosines_.dim(0) == sines_.dim(0), "the two tables need the same positions");
    w.require(positions_.dim(0) == src.dim(0), "each token needs a position");
  }

  /// Some heads of one token, in f32.
  [[nodiscard]] Value load(const Operand& token, const Operand& head, std::int64_t heads) const {
    return cast(w_.load(src, {token, head, 0}, {heads, 2 * half_}), f32);
  }

  [[nodiscard]] Value turn(const Operand& token, const Value& heads) const {
    const std::int64_t rows = heads.shape()[0];
    const bool has_halves = pairs_ == RopePairs::halves;
    const Value pairs = reshape(heads, has_halves ? Shape{rows, 2, half_} : Shape{rows, half_, 2});
    const Shape one = has_halves ? Shape{rows, 1, half_} : Shape{rows, half_, 1};
    const Value first = pairs.view({0, 0, 0}, one);
    const Value second = pairs.view(has_halves ? Shape{0, 1, 0} : Shape{0, 0, 1}, one);
    const auto table = [&](const TensorOperand& tensor) {
      const Sampler sampler = Sampler{}.fill(std::numeric_limits<float>::quiet_NaN());
      return reshape(w_.load(tensor, {w_.load(positions_, {token}), 0}, {half_}, sampler),
                     {one[1], one[2]});
    };
    const Value cosine = table(cosines_);
    const Value sine = table(sines_);
    const Value is_first = w_.iota(has_halves ? Shape{2, 1} : Shape{2}, 0) == 0;
    return reshape(select(is_first, first * cosine - second * sine, second * cosine + first * sine),
                   heads.shape());
  }

  TensorOperand src;

 private:
  KernelWriter& w_;
  std::int64_t half_;
  RopePairs pairs_;
  TensorOperand cosines_;
  TensorOperand sines_;
  TensorOperand positions_;
};

Kernel write_rope(const TensorInfo& hint, RopePairs pairs, Blocks blocks) {
  KernelWriter w{"rope"};
  const Rotation rotation{w, hint, pairs};
  const auto dst = w.declare_tensor_argument("dst", {hint.type, rotation.src.shape()});
  require_same_sizes(w, rotation.src, dst);
  const auto [token, head, first] = w.cover(dst, {1, blocks.m, hint.shape[2]}, Scope::group);
  w.store(dst, rotation.turn(token, rotation.load(token, head, blocks.m)), {token, head, 0});
  return w.emit_kernel();
}

Kernel write_rope_and_cache(const TensorInfo& hint, DataType cache, RopePairs pairs,
                            Blocks blocks) {
  KernelWriter w{"rope_and_cache"};
  const Rotation rotation{w, hint, pairs};
  const std::int64_t size = hint.shape[2];
  const auto slots = w.declare_tensor_argument("slots", any_sizes(i32, 1));
  const auto queries = w.declare_tensor_argument("queries", {cache, rotation.src.shape()});
  const TensorInfo pages{cache, {dynamic, dynamic, dynamic, size}};
  const auto keys = w.declare_tensor_argument("keys", pages);
  const auto values = w.declare_tensor_argument("values", pages);
  require_same_sizes(w, keys, values);
  const Value heads = queries.dim(1);
  const Value cache_heads = keys.dim(1);
  w.require(rotation.src.dim(1) == heads + 2 * cache_heads,
            "src needs the heads of queries, keys and values");
  w.require((slots.dim(0) == queries.dim(0)) & (queries.dim(0) == rotation.src.dim(0)),
            "each token needs a slot, and a row of queries");
  const Value token = w.cover(slots, {1}, Scope::group)[0];

  w.for_range(0, heads, blocks.m, [&](const Value& head) {
    w.store(queries, rotation.turn(token, rotation.load(token, head, blocks.m)), {token, head, 0});
  });
  const Value slot = cast(w.load(slots, {token}), index);
  const Sampler in_page = Sampler{}.along({1, 3}).mask(slot >= 0);
  w.for_range(0, cache_heads, blocks.m, [&](const Value& head) {
    const Coords at{slot / keys.dim(2), head, slot % keys.dim(2), 0};
    w.store(keys, rotation.turn(token, rotation.load(token, heads + head, blocks.m)), at, in_page);
    w.store(values, rotation.load(token, heads + cache_heads + head, blocks.m), at, in_page);
  });
  return w.emit_kernel();
}

void check_heads(std::string_view kernel, const TensorInfo& src, SourceLocation location) {
  check_floats(kernel, src.type, location);
  check_rank(kernel, src, 3, 3, location);
  check(src.shape[2] > 0 && src.shape[2] % 2 == 0, location, "{} needs an even head size, not {}",
        kernel, src.shape[2]);
}

}  // namespace

Recipe rope(const Target& /*target*/, const TensorInfo& src, RopePairs pairs,
            SourceLocation location) {
  check_heads("rope", src, location);
  return make_recipe(name_with("rope", pair_names, pairs, location),
                     {rows_for(src.shape[1], static_cast<int>(src.shape[2]), 1024)},
                     [=](Blocks blocks) { return write_rope(src, pairs, blocks); }, location,
                     {&Blocks::n, &Blocks::k});
}

Recipe rope_and_cache(const Target& target, const TensorInfo& src, DataType cache, RopePairs pairs,
                      SourceLocation location) {
  check_heads("rope_and_cache", src, location);
  check_floats("rope_and_cache", cache, location);
  return make_recipe(name_with("rope_and_cache", pair_names, pairs, location),
                     {is_cpu(target) ? 1 : 8},
                     [=](Blocks blocks) { return write_rope_and_cache(src, cache, pairs, blocks); },
                     location, {&Blocks::n, &Blocks::k});
}

}  // namespace tw::kernels
