#include "lower/machine.hpp"

#include "ir/borders.hpp"
#include "support/limits.hpp"
namespace tw::passes {

using ir::Axis;
using ir::Builder;
using ir::Dimension;
using ir::Function;
using ir::Id;
using ir::Interval;
using ir::Opcode;

bool has_butterflies(const Function& function, const Target& target, std::int64_t size) {
  const target::Features features = target::features_of(target);
  const std::int64_t in_step =
      features.subgroups_end_with_rows ? function.group_size->front() : items_per_group(function);
  return features.shuffles != target::Shuffles::none && target.subgroup_size % size == 0 &&
         in_step % target.subgroup_size == 0;
}

bool shuffles_natively(const Function& function, const Target& target, std::int64_t size) {
  return has_butterflies(function, target, size) &&
         target::features_of(target).shuffles != target::Shuffles::butterflies;
}

bool can_mask_components(const Function& function, const target::Features& features,
                         const ir::Op& access) {
  const Id memory = access.operands[ir::operand::memory];
  const std::vector<ir::AccessAxis>& axes = access.get<ir::Access>().axes;
  return features.has_masked_moves && access.code != Opcode::atomic &&
         function[memory].code == Opcode::argument && function.type(memory).element != boolean &&
         format_of(function, memory) == TensorFormat{} && !axes.empty() && !redirects(axes.back());
}

Id emit_offset(Builder& builder, Id memory, const std::vector<Id>& coordinates) {
  const auto rank = static_cast<int>(coordinates.size());
  Id offset = builder.add(Opcode::offset, {memory});
  for (int axis = 0; axis < rank; ++axis) {
    Id distance = coordinates[axis];
    if (axis < rank - 1 || !facts_of(builder.function(), memory).unit_stride) {
      distance =
          builder.add(Opcode::mul, {distance, builder.add(Opcode::stride, {memory}, Axis{axis})});
    }
    offset = builder.add(Opcode::add, {offset, distance});
  }
  return offset;
}

ir::Id clamp_coordinate(ir::Builder& builder, ir::Id coordinate, Interval range, bool is_wide) {
  const std::int64_t far = is_wide ? std::int64_t{1} << 62 : limits::narrow_offset;
  if (range.within(-far, far)) return coordinate;
  const ir::Id raised = builder.add(ir::Opcode::max, {coordinate, builder.index_constant(-far)});
  return builder.add(ir::Opcode::min, {raised, builder.index_constant(far)});
}

Id tame_start(Builder& builder, const ir::Op& access, int axis, Interval range) {
  const Id start = access.operands[ir::operand::coordinates + axis];
  const ir::Border border = access.get<ir::Access>().axes[axis].low;
  const Id near = clamp_coordinate(builder, start, range, bytes_of(builder.function(), index) == 8);
  if (near == start || !repeats(border)) return near;
  return bring_near(builder, start, builder.add(Opcode::size, {access.operands[0]}, Axis{axis}),
                    border);
}

// There are more groups than any group's id. In GLSL their count is a mere uniform, and so
// comparing it with 0 is enough.
Id emit_unknown_zero(Builder& builder, const target::Features& features, int dimension) {
  const Id groups = builder.add(Opcode::group_count, {}, Dimension{dimension});
  const Id below = features.has_builtin_group_id
                       ? builder.add(Opcode::group_id, {}, Dimension{dimension})
                       : builder.index_constant(0);
  const Id never = builder.add(Opcode::le, {groups, below});
  return builder.named(
      builder.add(Opcode::select, {never, builder.constant(1U), builder.constant(0U)}),
      "unknown_zero");
}

Id emit_item_number(Builder& builder) {
  Id number = builder.index_constant(0);
  for (int dimension = 2; dimension >= 0; --dimension) {
    const Id size = builder.add(Opcode::local_size, {}, Dimension{dimension});
    const Id before = builder.add(Opcode::mul, {number, size});
    number =
        builder.add(Opcode::add, {before, builder.add(Opcode::local_id, {}, Dimension{dimension})});
  }
  return builder.named(number, "item");
}

}  // namespace tw::passes
