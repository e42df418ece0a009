#include "kernels/recipes.hpp"
#include "kernels/streaming.hpp"
#include "tilewright/kernels/movement.hpp"

namespace tw::kernels {
namespace {

Value from_either_end(const Value& indices, const Value& extent) {
  const Value given = cast(indices, index);
  // `min` shows the compiler that this sum needs no wider index.
  return select(given < 0, min(given, 0) + extent, given);
}

Kernel write_gather(const TensorInfo& info, int axis, Blocks blocks) {
  KernelWriter w{"gather"};
  const auto src = w.declare_tensor_argument("src", info);
  const auto indices = w.declare_tensor_argument("indices", any_sizes(i32, 1));
  const auto dst = w.declare_tensor_argument("dst", info);
  for (const TensorOperand& input : {src, indices}) w.require_apart(dst, input);
  require_same_sizes(w, src, dst, axis);
  w.require(dst.dim(axis) == indices.dim(0), "dst needs a slice for each index");

  const Shape tile = innermost_tile(dst.rank(), blocks);
  const Coords origin = w.cover(dst, tile, Scope::group);
  Shape along_axis(tile.size(), 1);
  along_axis[axis] = tile[axis];
  Coords from = origin;
  const Value given = w.load(indices, {origin[axis]}, {tile[axis]});
  from[axis] = reshape(from_either_end(given, src.dim(axis)), along_axis);
  w.store(dst, w.load(src, from, tile), origin);
  return w.emit_kernel();
}

Kernel write_gather_elements(const TensorInfo& info, int axis, Blocks blocks) {
  KernelWriter w{"gather_elements"};
  const auto src = w.declare_tensor_argument("src", info);
  const auto indices = w.declare_tensor_argument("indices", {i32, info.shape});
  const auto dst = w.declare_tensor_argument("dst", info);
  w.require_apart(dst, src);
  require_same_sizes(w, indices, dst);
  const Shape tile = innermost_tile(dst.rank(), blocks);
  const Coords origin = w.cover(dst, tile, Scope::group);
  Coords from;
  for (int each = 0; each < dst.rank(); ++each) {
    if (each != axis) w.require(dst.dim(each) <= src.dim(each), "src needs a line for each index");
    from.emplace_back(each == axis ? from_either_end(w.load(indices, origin, tile), src.dim(axis))
                                   : origin[each] + w.iota(tile, each));
  }
  w.store(dst, w.load(src, from), origin);
  return w.emit_kernel();
}

Kernel write_gather_points(const TensorInfo& info, Blocks blocks) {
  KernelWriter w{"gather_points"};
  const int axes = rank_in(info) - 2;
  const auto src = w.declare_tensor_argument("src", info);
  const auto indices = w.declare_tensor_argument("indices", {i32, {dynamic, dynamic, axes}});
  const auto dst = w.declare_tensor_argument("dst", any_sizes(info.type, 3));
  w.require_apart(dst, src);
  w.require((src.dim(0) == dst.dim(0)) & (indices.dim(0) == dst.dim(0)), "the batches differ");
  w.require((indices.dim(1) == dst.dim(1)) & (src.dim(-1) == dst.dim(2)),
            "dst needs a row of src for each point");
  const Coords origin = w.cover(dst, innermost_tile(3, blocks), Scope::group);
  Coords from{origin[0]};
  for (int axis = 0; axis < axes; ++axis)
    from.emplace_back(from_either_end(w.load(indices, {origin[0], origin[1], axis}, {blocks.m, 1}),
                                      src.dim(axis + 1)));
  from.push_back(origin[2]);
  w.store(dst, w.load(src, from, {blocks.m, blocks.n}), origin);
  return w.emit_kernel();
}

}  // namespace

Recipe gather(const Target& target, const TensorInfo& src, int axis, SourceLocation location) {
  axis = resolve_axis(src, axis, location);
  Shape gathered = src.shape;
  gathered[axis] = 256;  // How many indices there will be is not known.
  const auto write = [info = any_sizes(src.type, rank_in(src)), axis](Blocks blocks) {
    return write_gather(info, axis, blocks);
  };
  return make_recipe(fmt::format("gather_axis{}", axis),
                     streaming_blocks(target, {src.type, gathered, src.format}), write, location,
                     {&Blocks::k});
}

Recipe gather_elements(const Target& target, const TensorInfo& src, int axis,
                       SourceLocation location) {
  axis = resolve_axis(src, axis, location);
  const auto write = [info = any_sizes(src.type, rank_in(src)), axis](Blocks blocks) {
    return write_gather_elements(info, axis, blocks);
  };
  return make_recipe(fmt::format("gather_elements_axis{}", axis), streaming_blocks(target, src),
                     write, location, {&Blocks::k});
}

Recipe gather_points(const Target& target, const TensorInfo& src, SourceLocation location) {
  check_rank("gather_points", src, 3, 6, location);
  const auto write = [info = any_sizes(src.type, rank_in(src))](Blocks blocks) {
    return write_gather_points(info, blocks);
  };
  return make_recipe("gather_points", streaming_blocks(target, {src.type, {256, src.shape.back()}}),
                     write, location, {&Blocks::k});
}

}  // namespace tw::kernels
