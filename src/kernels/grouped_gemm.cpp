#include "kernels/products.hpp"
#include "kernels/sums.hpp"
#include "tilewright/kernels/decoder.hpp"

namespace tw::kernels {
namespace {

Kernel write_grouped_gemm(DataType type, Blocks blocks) {
  KernelWriter w{"grouped_gemm"};
  const auto a = w.declare_tensor_argument("a", any_sizes(type, 2));
  const auto b = w.declare_tensor_argument("b", any_sizes(type, 3));
  const auto ends = w.declare_tensor_argument("ends", any_sizes(i32, 1));
  const auto c = w.declare_tensor_argument("c", any_sizes(type, 2));
  w.require(a.dim(1) == b.dim(2), "a and b need the same K");
  w.require((c.dim(0) == a.dim(0)) & (c.dim(1) == b.dim(1)),
            "c needs the rows of a, and a column for each row of b");
  w.require(ends.dim(0) == b.dim(0), "each expert needs an end");
  for (const TensorOperand& input : {a, b, ends}) w.require_apart(c, input);
  // Each expert's last tile may be short, which adds at most one to the tiles that M fills.
  w.set_grid({a.dim(0) / blocks.m + ends.dim(0), (c.dim(1) + (blocks.n - 1)) / blocks.n});
  const Sampler shared = Sampler{}.scope(Scope::group);

  const TileInfo position{index, {}, Scope::group};
  auto expert = w.declare_tile("expert", position, 0);
  auto start = w.declare_tile("start", position, 0);
  auto end = w.declare_tile("end", position, 0);
  auto tile = w.declare_tile("tile", position, w.group_id(0));
  w.for_range(0, ends.dim(0), 1, [&](const Value& next) {
    expert = next;
    start = end;
    end = min(max(cast(w.load(ends, {next}, {}, shared), index), start), a.dim(0));
    const Value tiles = (end - start + (blocks.m - 1)) / blocks.m;
    w.if_then(tile < tiles, [&] { w.break_loop(); });
    tile -= tiles;
    start = end;
  });
  const Value row = start + tile * blocks.m;
  const Value column = w.group_id(1) * blocks.n;

  w.if_then(row < end, [&] {
    const TileInfo sum{accumulator_of(type), {blocks.m, blocks.n}, Scope::group};
    const auto run = [&](const Operand& first, const Operand& last) {
      auto acc = w.declare_tile("acc", sum, 0);
      w.for_range(first, last, blocks.k, [&](const Value& k) {
        const Value lhs = w.load(a, {row, k}, {blocks.m, blocks.k}, shared);
        acc += matmul(lhs, transpose(w.load(b, {expert, column, k}, {blocks.n, blocks.k}, shared)));
      });
      return acc.value();
    };
    const auto store = [&](const Value& sums) {
      w.store(c, sums, {row, column}, Sampler{}.mask(row + w.iota({blocks.m, 1}, 0) < end));
    };
    w.specialise(
        a.dim(1) <= longest_sum, [&] { store(run(0, a.dim(1))); },
        [&] { store(sum_in_runs(w, sum, {a.dim(1), blocks.k, products_per_run(blocks.k)}, run)); });
  });
  return w.emit_kernel();
}

}  // namespace

Recipe grouped_gemm(const Target& target, DataType type, GemmShape shape, SourceLocation location) {
  check_floats("grouped_gemm", type, location);
  // The experts fill the device between them.
  shape.batch = std::max<std::int64_t>(shape.batch, 8);
  return make_recipe(
      "grouped_gemm", with_room_for_coordinates(target, product_blocks(target, type, shape)),
      [type](Blocks blocks) { return write_grouped_gemm(type, blocks); }, location);
}

}  // namespace tw::kernels
