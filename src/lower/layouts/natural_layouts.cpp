#include "lower/layouts/natural_layouts.hpp"

#include <algorithm>

#include "analysis/block_moves.hpp"
#include "analysis/products.hpp"
#include "layout/scans.hpp"
#include "support/packing.hpp"
#include "target/features.hpp"

namespace tw::passes {
namespace {

std::size_t bytes_in_vector(DataType element) {
  return element == index || element == boolean ? 4 : size_of(element);
}

bool moves_texels(const Function& function, const Statement& statement) {
  const auto does = [&](Id id) {
    return function[id].has<Access>() && has_texels(format_of(function, function[id].operands[0]));
  };
  return does(statement.root) || std::ranges::any_of(statement.leaves, does, &Leaf::id);
}

/// The same with the rows innermost, where the driver can find what they have in common.
layout::Layout down_columns(const layout::Layout& plain, int rows) {
  std::vector<layout::Digit> digits = plain.digits();
  std::ranges::stable_sort(digits, {}, [&](const layout::Digit& digit) {
    return std::pair{digit.level == layout::Level::vector, digit.axis == rows};
  });
  return layout::Layout{std::move(digits)};
}

}  // namespace

NaturalLayouts::NaturalLayouts(const Function& function, const Target& target)
    : group{items_per_group(function), target.subgroup_size}, function_{function}, target_{target} {
  // These operations need their tiles row by row.
  const bool has_planes = target::features_of(target).shuffles_pixels &&
                          !function.contains(Opcode::raw) && !function.contains(Opcode::matmul) &&
                          !function.contains(Opcode::reinterpret);
  function.walk([&](Id id) {
    const Op& op = function[id];
    if (has_planes && moves_pixels(function, op)) pixel_shapes_.insert(op.get<Access>().shape);
    if (op.code == Opcode::matmul) {
      for (const int position : {0, 1})
        product_operands_.insert(operand_variable(function, op, position));
    }
    if (!op.has<Access>()) return;
    std::size_t& widest = widest_moved_[element_count(op.get<Access>().shape)];
    widest = std::max(widest, bytes_in_vector(function.type(op.operands[operand::memory]).element));
  });
}

layout::Layout NaturalLayouts::of(const Statement& statement) const {
  // A work-item that moves less than a texel wastes the rest, or cannot store at all.
  const bool has_texel_access = moves_texels(function_, statement);
  const int least = has_texel_access ? texel_components : 1;
  const layout::Widths widths{least, std::max(least, width_for(widest_element(statement)))};
  const layout::Group holders = is_distributed(statement) ? group : layout::Group{1, 1};
  if (const Op& work = function_[statement.work]; work.code == Opcode::scan) {
    return blocked_for_scan(statement.shape, work.get<Reduction>().axis, contiguous_axis(statement),
                            widths, holders);
  }
  const layout::Layout plain =
      blocked(statement.shape, contiguous_axis(statement), widths, holders);
  if (target_.kind == Target::Kind::cpu && holders.items == 1 && is_stencil(function_, statement))
    return down_columns(plain, rank_of(statement.shape) - 2);
  if (holders.items == 1) return with_loops_of_source(statement, plain);
  const auto is_split = [&](Id id) {
    const Op& op = function_[id];
    return op.has<Access>() && splits_vectors(op) &&
           2 * element_count(op.get<Access>().shape) >= element_count(statement.shape);
  };
  const bool stripes =
      is_split(statement.root) || std::ranges::any_of(statement.leaves, is_split, &Leaf::id);
  return stripes && !has_texel_access ? striped(plain) : plain;
}

bool NaturalLayouts::splits_vectors(const Op& access) const {
  const Id memory = access.operands[operand::memory];
  return function_[memory].code == Opcode::argument && !facts_of(function_, memory).aligned &&
         target::features_of(target_).splits_unaligned_vectors;
}

layout::Layout NaturalLayouts::with_loops_of_source(const Statement& statement,
                                                    const layout::Layout& plain) const {
  if (statement.work != statement.root) return plain;
  const auto is_reshaped = [&](const Leaf& leaf) {
    return !leaf.views.empty() && function_[leaf.views.front()].code == Opcode::reshape;
  };
  const auto leaf = std::ranges::find_if(statement.leaves, is_reshaped);
  if (leaf == statement.leaves.end()) return plain;

  const Shape& source = function_.type(function_[leaf->views.front()].operands[0]).shape;
  const Shape strides = dense_strides(statement.shape);
  std::vector<layout::Digit> digits;
  for (layout::Digit digit : plain.digits()) {
    for (const std::int64_t boundary : dense_strides(source)) {
      const std::int64_t step = digit.stride * strides[digit.axis];
      const std::int64_t inner = boundary / step;
      if (digit.level == layout::Level::vector || boundary % step != 0 || digit.extent % inner != 0)
        continue;
      digits.push_back({digit.level, digit.extent / inner, digit.axis, digit.stride * inner});
      digit.extent = inner;
    }
    digits.push_back(digit);
  }
  return layout::Layout{std::move(digits)};
}

std::size_t NaturalLayouts::widest_element(const Statement& statement) const {
  const Id destination = function_[statement.root].operands[0];
  std::size_t widest = bytes_in_vector(function_.type(destination).element);
  // A GPU's registers have no width, so the tensors alone decide that of a tile which stays there.
  const auto moved = widest_moved_.find(element_count(statement.shape));
  if (moved != widest_moved_.end() && statement.destination != no_id &&
      !product_operands_.contains(destination)) {
    // A work-item's own bytes gain nothing by it.
    const bool has_own_halves = target_.kind == Target::Kind::gpu && moved->second == 2;
    if (is_distributed(statement) || has_own_halves) widest = std::min(widest, moved->second);
  }
  for (const Leaf& leaf : statement.leaves)
    widest = std::max(widest, bytes_in_vector(function_.type(leaf.id).element));
  return widest;
}

int NaturalLayouts::contiguous_axis(const Statement& statement) const {
  if (is_planar(statement.shape) && !is_distributed(statement) &&
      !moves_texels(function_, statement))
    return rank_of(statement.shape) - 2;
  std::vector<std::int64_t> candidates;
  if (function_[statement.work].has<Access>())
    candidates.push_back(inner_axis_of(function_[statement.work]));
  for (const Leaf& leaf : statement.leaves) {
    const Op& op = function_[leaf.id];
    const std::shared_ptr<const layout::Layout>& stored = function_[op.operands[0]].layout;
    int inner = op.code == Opcode::load ? inner_axis_of(op) : -1;
    if (stored && stored->is_swizzled()) inner = stored->digits().back().axis;
    if (leaf.axes && inner >= 0)
      candidates.push_back(std::ranges::find(*leaf.axes, inner) - leaf.axes->begin());
  }
  for (int axis = rank_of(statement.shape) - 1; axis >= 0; --axis) candidates.push_back(axis);
  for (const std::int64_t axis : candidates) {
    if (axis >= 0 && axis < rank_of(statement.shape) && statement.shape[axis] > 1) {
      return static_cast<int>(axis);
    }
  }
  return 0;
}

int NaturalLayouts::width_for(std::size_t element_bytes) const {
  const int widest = target::features_of(target_).max_vector_width;
  return std::clamp(target_.vector_bytes / static_cast<int>(element_bytes), 1, widest);
}

int inner_axis_of(const Op& access) {
  const std::vector<AccessAxis>& axes = access.get<Access>().axes;
  return axes.empty() ? -1 : axes.back().tile_axis;
}

}  // namespace tw::passes
