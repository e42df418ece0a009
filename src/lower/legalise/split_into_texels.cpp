#include <algorithm>

#include "analysis/index_ranges.hpp"
#include "analysis/texel_stores.hpp"
#include "ir/borders.hpp"
#include "lower/passes.hpp"
#include "lower/rewriter.hpp"
#include "lower/vectors.hpp"
#include "support/packing.hpp"

namespace tw::passes {
namespace {

class TexelSplitter : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  Id rewrite(Id id, Op op) override {
    if (!op.has<Access>() || op.code == Opcode::atomic ||
        !has_texels(format_of(function(), op.operands[operand::memory]))) {
      return keep(id, std::move(op));
    }
    const std::int64_t width = element_count(op.get<Access>().shape);
    const std::int64_t in_texel = channels_per_texel(op, width);
    std::vector<Id> components;
    for (int first = 0; first < width;
         first += static_cast<int>(std::max<std::int64_t>(in_texel, 1))) {
      Op part = op;
      part.operands.back() = add(Opcode::add, {op.operands.back(), index_constant(first)});
      Id& value = part.operands[operand::value];
      if (in_texel == 0) {
        value = component_of(*this, value, first);
        components.push_back(access_channel(std::move(part)));
        continue;
      }
      value = as_texel(value, first, in_texel, width);
      const Id texel = access_texel(std::move(part));
      if (width == in_texel) return texel;
      for (int component = 0; op.code == Opcode::load && component < texel_components; ++component)
        components.push_back(component_of(*this, texel, component));
    }
    if (op.code == Opcode::store) return no_id;
    return build_vector(*this, width, [&](int component) { return components[component]; });
  }

  /// How many of the access's components make a texel, or 0 if they must move one by one.
  [[nodiscard]] std::int64_t channels_per_texel(const Op& op, std::int64_t width) {
    if (op.code == Opcode::store && is_image(format_of(function(), op.operands[operand::memory]))) {
      return channels_stored_together(function(), op);
    }
    const bool is_whole = width % texel_components == 0 &&
                          !redirects(op.get<Access>().axes.back()) &&
                          ranges_[op.operands.back()].is_multiple_of(texel_components);
    return is_whole ? texel_components : 0;
  }

  /// `count` components of `value` from `first` on, and zeros after them.
  Id as_texel(Id value, int first, std::int64_t count, std::int64_t width) {
    if (count == texel_components && (width == count || type(value).is_scalar())) return value;
    return build_vector(*this, texel_components, [&](int component) {
      return component < count ? component_of(*this, value, first + component)
                               : constant(element(value), 0);
    });
  }

  Id access_channel(Op op) {
    auto& access = std::get<Access>(op.attribute);
    access.shape = {};
    access.axes.back().tile_axis = -1;
    return add(std::move(op));
  }

  /// Components past the last channel are padding: a load gives the fill value, and a store zero.
  Id access_texel(Op op) {
    auto& access = std::get<Access>(op.attribute);
    const auto [tile_axis, low, high] = access.axes.back();
    access.shape = {texel_components};
    access.axes.back() = {0, Border::unchecked, Border::unchecked};

    const Id memory = op.operands[operand::memory];
    const Id first = op.operands.back();
    const Id channels = add(Opcode::size, {memory}, Axis{type(memory).rank() - 1});
    Id& mask = op.operands[operand::mask];
    if (low == Border::fill) mask = both(mask, add(Opcode::ge, {first, index_constant(0)}));
    if (high == Border::fill) mask = both(mask, add(Opcode::lt, {first, channels}));
    if (high != Border::fill || ranges_[channels].is_multiple_of(texel_components))
      return add(std::move(op));

    const Id components = build_vector(*this, texel_components,
                                       [&](int component) { return index_constant(component); });
    const Id is_channel = add(Opcode::lt, {add(Opcode::add, {first, components}), channels});
    Id& value = op.operands[operand::value];
    if (op.code == Opcode::load) return add(Opcode::select, {is_channel, add(op), value});
    value = add(Opcode::select, {is_channel, value, constant(element(value), 0)});
    return add(std::move(op));
  }

  IndexRanges ranges_{function()};
};

}  // namespace

Function split_into_texels(Function function, const Target& /*target*/) {
  const auto moves_texels = [&](const Op& op) {
    return op.has<Access>() && has_texels(format_of(function, op.operands[operand::memory]));
  };
  if (std::ranges::none_of(function.ops, moves_texels)) return function;
  return TexelSplitter{function}.run();
}

}  // namespace tw::passes
