#include "tilewright/fusion.hpp"

#include <algorithm>

#include "ir/borders.hpp"
#include "ir/kernel_internals.hpp"
#include "ir/rewriter.hpp"
#include "ir/signature.hpp"
#include "transforms/piece.hpp"

namespace tw {
namespace transforms {
namespace {

using ir::Id;
using ir::Op;
using ir::Opcode;
namespace operand = ir::operand;

/// That the tensors at two positions have the same size on their axes.
ir::HostExpression equal_sizes(const ir::Signature& signature,
                               std::array<std::pair<int, int>, 2> sides) {
  ir::Builder builder;
  std::vector<Id> sizes;
  for (const auto& [position, axis] : sides) {
    const Id tensor = builder.add(Opcode::argument, {}, ir::ArgumentPosition{position},
                                  signature.arguments[position].type);
    sizes.push_back(builder.add(Opcode::size, {tensor}, ir::Axis{axis}));
  }
  builder.add(Opcode::eq, std::move(sizes));
  return {builder.finish().ops};
}

/// Copies a trace into a kernel, at every access of one kind to one tensor.
class Linker : public ir::Rewriter {
 public:
  Linker(const ir::Function& from, int position, Opcode hooked, Trace trace,
         SourceLocation location)
      : Rewriter{from},
        position_{position},
        hooked_{hooked},
        trace_{std::move(trace)},
        location_{location} {
    ir::Signature signature = *from.signature;
    const Id held = hooked == Opcode::store ? trace_.result : 0;
    signature.arguments[position].type.element = trace_.function.type(held).element;
    const std::vector<ir::Argument>& extras = trace_.function.signature->arguments;
    for (auto extra = extras.begin() + 1; extra != extras.end(); ++extra) append(signature, *extra);
    function().signature = std::make_shared<const ir::Signature>(std::move(signature));
    for (int extra = 1; extra < std::ssize(extras); ++extra) add_extra(extra);
  }

 private:
  void append(ir::Signature& signature, ir::Argument extra) const {
    const std::string wish = extra.name;
    for (int number = 2;
         std::ranges::count(signature.arguments, extra.name, &ir::Argument::name) > 0; ++number) {
      extra.name = fmt::format("{}_{}", wish, number);
    }
    const auto position = static_cast<int>(signature.arguments.size());
    signature.arguments.push_back(extra);
    const ir::Argument& linked = signature.arguments[position_];
    for (int axis = 0; axis < extra.type.rank(); ++axis) {
      if (extra.type.shape[axis] == 1) continue;
      const int matching = axis + linked.type.rank() - extra.type.rank();
      signature.requirements.push_back(
          {equal_sizes(signature, {{{position, axis}, {position_, matching}}}),
           "a linked tensor broadcasts only where it is declared with extent 1", location_});
    }
  }

  /// The argument that has this position in the trace.
  Id add_extra(int number) {
    return add_argument(static_cast<int>(source.signature->arguments.size()) + number - 1);
  }

  [[nodiscard]] bool is_linked(Id id) const {
    return source[id].code == Opcode::argument && source[id].position() == position_;
  }

  Id rewrite(Id id, Op op) override {
    if (is_linked(id)) return add_argument(position_);
    const bool touches = op.has<ir::Access>() || op.code == Opcode::raw;
    if (!touches ||
        std::ranges::none_of(source[id].operands, [&](Id each) { return is_linked(each); })) {
      return keep(id, std::move(op));
    }
    if (op.code != hooked_) {
      fail(
          location_,
          R"(nothing can be linked to the {}s of "{}" in kernel "{}": the {} at line {} uses it too)",
          info(hooked_).name, source.signature->arguments[position_].name, source.signature->name,
          info(op.code).name, op.location.line());
    }
    if (op.code == Opcode::store) {
      op.operands[operand::value] = splice(op, op.operands[operand::value]);
      return add(std::move(op));
    }
    const Id fill = std::exchange(op.operands[operand::value],
                                  constant(element(op.operands[operand::memory]), 0));
    const Id computed = splice(op, add(op));
    const Id chosen = add(Opcode::select, {reaches_tensor(op), computed, fill});
    // Pieces that ignore their input give a value without the load's shape and scope.
    return type(chosen) == op.type ? chosen : through_variable(chosen, op.type);
  }

  Id through_variable(Id value, const ir::Type& like) {
    const Id linked = variable(like, "linked");
    write(linked, value);
    return read(linked);
  }

  Id splice(const Op& access, Id input) {
    std::vector<Id> values;
    for (Op op : trace_.function.ops) {
      for (Id& each : op.operands) each = values[each];
      if (op.code == Opcode::argument) {
        values.push_back(op.position() == 0 ? input : add_extra(op.position()));
      } else if (op.code == Opcode::load) {
        values.push_back(load_beside(access, op.operands[operand::memory]));
      } else if (op.code == Opcode::tile_origin) {
        values.push_back(redirected_coordinate(access, op.axis()));
      } else {
        values.push_back(add(std::move(op)));
      }
    }
    return values[trace_.result];
  }

  /// The elements of `tensor` at the coordinates of `access`.
  Id load_beside(const Op& access, Id tensor) {
    const auto& like = access.get<ir::Access>();
    const Shape extents = type(tensor).shape;
    const int skipped = static_cast<int>(like.axes.size()) - rank_of(extents);
    ir::Access load{Shape(like.shape.size(), 1), like.scope, {}};
    std::vector<Id> operands{tensor, constant(true), constant(element(tensor), 0)};
    for (int axis = 0; axis < rank_of(extents); ++axis) {
      const bool is_broadcast = extents[axis] == 1;
      ir::AccessAxis along = is_broadcast ? ir::AccessAxis{} : like.axes[skipped + axis];
      // The access's promise holds only where its mask does.
      for (ir::Border* border : {&along.low, &along.high}) {
        if (*border == ir::Border::unchecked) *border = ir::Border::fill;
      }
      load.axes.push_back(along);
      operands.push_back(is_broadcast ? index_constant(0)
                                      : access.operands[operand::coordinates + skipped + axis]);
      if (along.tile_axis >= 0) load.shape[along.tile_axis] = like.shape[along.tile_axis];
      if (!type(operands.back()).is_scalar()) load.shape = like.shape;
    }
    return broadcast(add(Opcode::load, std::move(operands), std::move(load)), like.shape);
  }

  Id coordinate(const Op& access, int axis) {
    const auto& how = access.get<ir::Access>();
    const Id start = access.operands[operand::coordinates + axis];
    if (how.axes[axis].tile_axis < 0) return start;
    const Id positions = add(Opcode::iota, {}, ir::Axis{how.axes[axis].tile_axis},
                             ir::Type::value(index, how.shape));
    return add(Opcode::add, {start, positions});
  }

  Id size(const Op& access, int axis) {
    return add(Opcode::size, {access.operands[operand::memory]}, ir::Axis{axis});
  }

  Id redirected_coordinate(const Op& access, int axis) {
    const Id at = coordinate(access, axis);
    return redirect(*this, at, size(access, axis), access.get<ir::Access>().axes[axis]);
  }

  /// Where a load gives an element, and not its fill value.
  Id reaches_tensor(const Op& load) {
    Id reaches = load.operands[operand::mask];
    const std::vector<ir::AccessAxis>& axes = load.get<ir::Access>().axes;
    for (int axis = 0; axis < std::ssize(axes); ++axis) {
      const auto [tile_axis, low, high] = axes[axis];
      const Id at = redirected_coordinate(load, axis);
      if (redirects(axes[axis]))
        reaches = both(reaches, add(Opcode::gt, {size(load, axis), index_constant(0)}));
      if (low == ir::Border::fill)
        reaches = both(reaches, add(Opcode::ge, {at, index_constant(0)}));
      if (high == ir::Border::fill)
        reaches = both(reaches, add(Opcode::lt, {at, size(load, axis)}));
    }
    return reaches;
  }

  int position_;
  Opcode hooked_;
  Trace trace_;
  SourceLocation location_;
};

Kernel link(const Kernel& kernel, std::string_view tensor, Opcode hooked,
            const std::vector<Piece>& pieces, std::optional<DataType> stored,
            SourceLocation location) {
  const ir::Function& function = KernelInternals::function(kernel);
  if (function.assumptions) fail(location, "kernel \"{}\" has been lowered already", kernel.name());
  const int position = find_tensor(*function.signature, tensor, location);
  const ir::Argument& linked = function.signature->arguments[position];
  if (!(hooked == Opcode::store ? linked.written : linked.read)) {
    fail(location, R"(kernel "{}" has no {} of "{}" to link to)", kernel.name(), info(hooked).name,
         tensor);
  }
  const DataType declared = linked.type.element;
  Trace traced = trace(pieces, stored.value_or(declared), linked.type.rank(), location);
  const DataType result = traced.function.type(traced.result).element;
  if (hooked == Opcode::load && result != declared) {
    fail(location, R"(the pieces give {}, but kernel "{}" loads {} from "{}"; convert with cast)",
         name_of(result), kernel.name(), name_of(declared), tensor);
  }
  if (result == index || stored == index) {
    fail(location, "\"{}\" cannot hold index, whose width varies; use i32 or i64", tensor);
  }
  for (const ir::Argument& each : traced.function.signature->arguments)
    check_is_unpacked(each, "read by a piece", location);
  if (const DataType held = hooked == Opcode::store ? result : stored.value_or(declared);
      is_nibble(held))
    fail(location, "pieces cannot give \"{}\" the packed type {}", tensor, name_of(held));
  return KernelInternals::wrap(
      Linker{function, position, hooked, std::move(traced), location}.run());
}

}  // namespace
}  // namespace transforms

Kernel link_to_stores(const Kernel& kernel, std::string_view tensor,
                      const std::vector<Piece>& pieces, SourceLocation location) {
  return transforms::link(kernel, tensor, ir::Opcode::store, pieces, {}, location);
}

Kernel link_to_loads(const Kernel& kernel, std::string_view tensor,
                     const std::vector<Piece>& pieces, std::optional<DataType> stored,
                     SourceLocation location) {
  return transforms::link(kernel, tensor, ir::Opcode::load, pieces, stored, location);
}

}  // namespace tw
