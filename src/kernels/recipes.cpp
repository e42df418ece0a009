#include "kernels/recipes.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>

#include "tilewright/generate.hpp"

namespace tw::kernels {
namespace {

/// A CPU takes so short an axis as it is, since its rows may then be moved as one.
constexpr int longest_thin_row = 23;

bool is_in_library(SourceLocation location) {
  const std::string_view here = SourceLocation::current().file_name();
  const std::string_view folder = here.substr(0, here.rfind('/') + 1);
  return std::string_view{location.file_name()}.starts_with(folder);
}

}  // namespace

Kernel write_for(SourceLocation location, const std::function<Kernel()>& write) try {
  return write().attributed_to(location);
} catch (const Error& error) {
  // An error in the caller's own piece or function has the better line already.
  if (!is_in_library(error.location())) throw;
  const std::size_t prefix = std::strlen(Error{error.kind(), "", error.location()}.what());
  throw Error{error.kind(), std::string{error.what()}.substr(prefix), location};
}

Recipe make_recipe(std::string name, Blocks defaults, std::function<Kernel(Blocks)> write,
                   SourceLocation location, const std::vector<int Blocks::*>& fixed) {
  const auto checked = [name, write = std::move(write), location](const Blocks& blocks) {
    check(std::min({blocks.m, blocks.n, blocks.k}) > 0, location,
          "{}: blocks must be positive, not {} x {} x {}", name, blocks.m, blocks.n, blocks.k);
    return write_for(location, [&] { return write(blocks); });
  };
  Recipe recipe{std::move(name), defaults, checked};
  for (const auto member : {&Blocks::m, &Blocks::n, &Blocks::k}) {
    if (std::ranges::count(fixed, member) > 0) continue;
    std::vector candidates{defaults.*member, defaults.*member * 2};
    if (defaults.*member > 1) candidates.push_back(defaults.*member / 2);
    recipe.vary(member, candidates);
  }
  return recipe;
}

Recipe keyed_by(const Recipe& recipe, const std::vector<Piece>& epilogue, const TensorInfo& sums,
                SourceLocation location) {
  if (epilogue.empty()) return recipe;
  return recipe.with_formula([=] {
    return write_for(location, [&] {
      KernelWriter w{"epilogue"};
      const auto dst = w.declare_tensor_argument("dst", sums);
      w.store(dst, w.declare_scalar_argument("x", sums.type), Coords(sums.shape.size(), 0));
      return link_to_stores(w.emit_kernel(), "dst", epilogue);
    });
  });
}

void check_rank(std::string_view kernel, const TensorInfo& src, int least, int most,
                SourceLocation location) {
  check(rank_in(src) >= least && rank_in(src) <= most, location,
        "{} takes a tensor of {} axes, not {}", kernel,
        least == most ? fmt::to_string(least) : fmt::format("{} to {}", least, most), rank_in(src));
}

void check_floats(std::string_view kernel, DataType type, SourceLocation location) {
  check(is_float_type(type), location, "{} takes floats, not {}", kernel, name_of(type));
}

int resolve_axis(const TensorInfo& src, int axis, SourceLocation location) {
  const int rank = rank_in(src);
  check(axis >= -rank && axis < rank, location, "there is no axis {} among {}", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

void check_order(const TensorInfo& src, const std::vector<int>& order, SourceLocation location) {
  std::vector<int> axes(src.shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  check(std::ranges::is_permutation(order, axes), location,
        "the order [{}] must name each of {} axes once", fmt::join(order, ", "), axes.size());
}

void require_same_sizes(KernelWriter& w, const TensorOperand& a, const TensorOperand& b,
                        int except) {
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (axis != except) w.require(a.dim(axis) == b.dim(axis));
  }
}

Shape padded_shape(const TensorInfo& hint) {
  Shape shape = hint.shape;
  if (hint.format.value_or(TensorFormat{}) != TensorFormat{} && !shape.empty() && shape.back() > 0)
    shape.back() = count_blocks(shape.back(), texel) * texel;
  return shape;
}

int block_for(std::int64_t extent, int least, int most) {
  int block = least;
  while (block < most && (extent == dynamic || block < extent)) block *= 2;
  return std::min(block, most);
}

int close_block_for(const Target& target, std::int64_t extent, int least, int most) {
  const int power = block_for(extent, least, most);
  if (!is_cpu(target) || extent < 1 || extent >= power) return power;
  const int unit = extent <= longest_thin_row ? 1 : std::max(power / 8, 8);
  return static_cast<int>(count_blocks(extent, unit)) * unit;
}

int row_block_for(const Target& target, std::int64_t extent, int least, int most) {
  const int close = close_block_for(target, extent, least, most);
  if (!is_cpu(target) || target.vector_bytes < 32 || close < 4) return close;
  const int lanes = block_for(close, 4, count_lanes(target, f32));
  return static_cast<int>(count_blocks(close, lanes)) * lanes;
}

int rows_for(std::int64_t extent, int columns, int elements) {
  const auto most = static_cast<unsigned>(std::max(elements / columns, 1));
  return block_for(extent, 1, static_cast<int>(std::bit_floor(most)));
}

int even_block_for(std::int64_t extent, int unit, int most) {
  if (extent < 1) return most;
  const std::int64_t share = count_blocks(extent, count_blocks(extent, most));
  return static_cast<int>(count_blocks(share, unit)) * unit;
}

Shape innermost_tile(int rank, Blocks blocks) {
  Shape tile(rank, 1);
  if (rank > 0) tile[rank - 1] = blocks.n;
  if (rank > 1) tile[rank - 2] = blocks.m;
  return tile;
}

bool has_room_for(const Kernel& kernel, Target target) try {
  // No smaller block would mend these two limits.
  target.gles.index_fits = true;
  target.gles.storage_blocks = 64;
  (void)lower(kernel, target);
  return true;
} catch (const Error& error) {
  if (error.kind() != Error::Kind::user) throw;
  return false;
}

}  // namespace tw::kernels
