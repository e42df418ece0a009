#include <algorithm>
#include <numeric>
#include <span>

#include "analysis/texel_stores.hpp"
#include "lower/expand/elements.hpp"
#include "lower/expand/halos.hpp"
#include "lower/expand/pixels.hpp"
#include "lower/expand/prefetch.hpp"
#include "lower/notes.hpp"
#include "lower/vectors.hpp"

namespace tw::passes {
namespace {

/// Whether one comparison of the tile's start stands for those of all its elements on `axis`.
bool is_decided_by_start(const Expansion& out, const Op& access, int axis, const Version& version) {
  const std::vector<AccessAxis>& axes = access.get<Access>().axes;
  const bool is_row = axis + 2 == std::ssize(axes) && axes[axis].tile_axis >= 0;
  return out.source.type(access.operands[operand::coordinates + axis]).is_scalar() &&
         !(is_row && version.guards_rows);
}

Id lies_inside_all(Expansion& out, const std::vector<Id>& accesses, const Version& version) {
  Id inside = out.constant(true);
  for (const Id id : accesses) inside = out.both(inside, lies_inside(out, out.source[id], version));
  return inside;
}

/// A statement that is unrolled whole has no loop to split at the border. In a convolution most
/// cross it only with their first or last rows, so that case gets a version with no other guards.
void with_guarded_rows(Expansion& out, const Statement& statement, const std::vector<Id>& accesses,
                       const std::function<void(const Version&)>& body) {
  const auto guarded = [&] { body({.halos = copy_halos(out, statement)}); };
  const bool only_loads = statement.work == statement.root && statement.destination != no_id &&
                          out.source[out.source[statement.root].operands[1]].code == Opcode::load;
  if (!out.features.has_masked_moves || !only_loads || out.count_copies(statement, false) == 1) {
    guarded();
    return;
  }
  const Version by_rows{.is_interior = true, .guards_rows = true};
  out.if_else(lies_inside_all(out, accesses, by_rows), [&] { body(by_rows); }, guarded);
}

}  // namespace

Id offset_at(Expansion& out, const Op& access, const Point& point) {
  std::vector<Id> coordinates;
  for (const AccessAxis& axis : access.get<Access>().axes) {
    const Id start = out.mapped(access.operands[operand::coordinates + coordinates.size()]);
    coordinates.push_back(axis.tile_axis < 0
                              ? start
                              : out.add(Opcode::add, {start, point[axis.tile_axis].emit(out)}));
  }
  return emit_offset(out, out.mapped(access.operands[operand::memory]), coordinates);
}

Id lies_inside(Expansion& out, const Op& access, const Version& version) {
  const auto& how = access.get<Access>();
  Id inside = out.constant(true);
  for (int axis = 0; axis < std::ssize(how.axes); ++axis) {
    if (!is_decided_by_start(out, access, axis, version)) continue;
    const auto [tile_axis, low, high] = how.axes[axis];
    const Id start = out.mapped(access.operands[operand::coordinates + axis]);
    if (low != Border::unchecked) {
      inside = out.both(inside, out.add(Opcode::ge, {start, out.index_constant(0)}));
    }
    if (high != Border::unchecked) {
      const Id size =
          out.add(Opcode::size, {out.mapped(access.operands[operand::memory])}, Axis{axis});
      const Id extent = out.index_constant(tile_axis < 0 ? 1 : how.shape[tile_axis]);
      inside = out.both(inside, out.add(Opcode::le, {start, out.add(Opcode::sub, {size, extent})}));
    }
  }
  return inside;
}

std::string_view Elements::find_vector_obstacle(const Op& access,
                                                std::span<const Id> operands) const {
  const std::vector<AccessAxis>& axes = access.get<Access>().axes;
  const auto is_scalar = [&](Id operand) { return out_.type(operand).is_scalar(); };
  if (access.code == Opcode::atomic || axes.empty()) return "it names single elements";
  if (!facts_of(out_.function(), operands[operand::memory]).unit_stride)
    return "its tensor's rows are not contiguous";
  if (!is_scalar(operands[operand::mask]) &&
      !can_mask_components(out_.source, out_.features, access))
    return "its mask varies along a row";
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    if (!is_scalar(operands[operand::coordinates + axis]))
      return "its coordinates vary along a row";
    if (common_step(along(axes[axis].tile_axis)) != (axis + 1 == axes.size() ? 1 : 0))
      return "its statement's vectors do not run along its rows";
  }
  return {};
}

std::int64_t Elements::run_length(const Op& access) const {
  const std::vector<AccessAxis>& axes = access.get<Access>().axes;
  std::int64_t length = axes.empty() || axes.back().tile_axis < 0 ? 1 : width();
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    const std::vector<Affine> at = along(axes[axis].tile_axis);
    for (std::int64_t next = 1; next < width(); ++next) {
      if (at[next].distance_from(at[next - 1]) != (axis + 1 == axes.size() ? 1 : 0))
        length = std::gcd(length, next);
    }
  }
  return length;
}

Id Elements::load_in_runs(Id id, std::int64_t length) {
  std::vector<Id> runs;
  for (auto first = points_.begin(); first != points_.end(); first += length)
    runs.push_back(Elements{out_, {first, first + length}, version_}.access(id));
  return out_.add(Opcode::pack, std::move(runs));
}

Id Elements::load_with_repeats(Id id, std::int64_t repeats) {
  Points distinct;
  for (std::int64_t next = 0; next < width(); next += repeats) distinct.push_back(points_[next]);
  const Id loaded = Elements{out_, std::move(distinct), version_}.access(id);
  return build_vector(out_, width(), [&](int component) {
    return component_of(out_, loaded, static_cast<int>(component / repeats));
  });
}

Id Elements::access(Id id) {
  const Op& op = out_.source[id];
  if (const Id channel = load_channel(out_, id, points_, version_); channel != no_id)
    return channel;
  if (op.code == Opcode::load && is_byte(op.type.element) && width() > 1) {
    // Unpacking takes a byte once for each of its fields, or a few bytes from each of several rows.
    std::int64_t repeats = width();
    for (std::int64_t next = 1; next < width(); ++next) {
      if (points_[next] != points_[next - 1]) repeats = std::gcd(repeats, next);
    }
    if (repeats > 1) return load_with_repeats(id, repeats);
    const std::int64_t run = run_length(op);
    if (run > 1 && run < width() && out_.features.reinterprets_vectors)
      return load_in_runs(id, run);
  }
  const std::vector<AccessAxis>& axes = op.get<Access>().axes;
  const int rank = static_cast<int>(axes.size());
  std::vector<Id> operands;
  operands.reserve(op.operands.size());
  for (const Id operand : op.operands) operands.push_back(of(operand));

  if (channels_stored_together(out_.source, op) > 1) {
    // check_formats has shown that all channels of a pixel agree on these.
    for (int position = operand::mask; position < std::ssize(operands); ++position) {
      if (position != operand::value)
        operands[position] = component_of(out_, operands[position], 0);
    }
  }

  Access element{{}, Scope::item, axes, op.get<Access>().atomic};
  const std::string_view obstacle = find_vector_obstacle(op, operands);
  if (!obstacle.empty() && width() > 1 && op.code != Opcode::atomic) {
    add_note(out_.function().notes,
             describe_access(out_.source, op, "is not vectorised: " + std::string{obstacle}));
  }
  for (int axis = 0; axis < rank; ++axis) {
    Id& start = operands[operand::coordinates + axis];
    if (version_.is_interior && is_decided_by_start(out_, op, axis, version_)) {
      element.axes[axis] = {-1, Border::unchecked, Border::unchecked};
    } else if (axes[axis].tile_axis >= 0) {
      start = tame_start(out_, {op.code, operands, op.attribute}, axis,
                         out_.source_ranges[op.operands[operand::coordinates + axis]]);
      element.axes[axis].tile_axis = -1;
    }
  }

  const auto emit = [&](int component, std::vector<Id> at) {
    for (int axis = 0; axis < rank; ++axis) {
      Id& coordinate = at[operand::coordinates + axis];
      if (axes[axis].tile_axis < 0) continue;
      coordinate =
          out_.add(Opcode::add, {coordinate, points_[component][axes[axis].tile_axis].emit(out_)});
    }
    return out_.add(Op{op.code, std::move(at), element, {}, {}, {}, {}, op.location});
  };
  if (obstacle.empty()) {
    if (version_.is_interior && version_.rows_at_once > 0)
      prefetch_later_row(out_, op, points_.front(), version_.rows_at_once);
    element.shape = {width()};
    element.axes.back().tile_axis = 0;
    return emit(0, operands);
  }
  const auto emit_component = [&](int component) {
    std::vector<Id> scalars = operands;
    for (Id& operand : std::span{scalars}.subspan(operand::mask))
      operand = component_of(out_, operand, component);
    return emit(component, std::move(scalars));
  };
  if (op.code != Opcode::store) return build_vector(out_, width(), emit_component);
  for (int component = 0; component < width(); ++component) emit_component(component);
  return no_id;
}

void with_interior_version(Expansion& out, const Statement& statement,
                           const std::function<void(const Version&)>& body) {
  const layout::Layout& layout = *out.source[statement.root].layout;
  // A lone vector's own check is the same as the tile's, unless its elements are joined from more.
  const auto is_larger = [&](const Leaf& leaf) {
    return element_count(out.source.type(leaf.id).shape) > layout.storage_size();
  };
  if (layout.storage_size() == layout.count(layout::Level::vector) &&
      std::ranges::none_of(statement.leaves, is_larger)) {
    body(Version::guarded());
    return;
  }

  std::vector<Id> accesses{statement.work};
  for (const Leaf& leaf : statement.leaves) {
    if (std::ranges::count(accesses, leaf.id) == 0) accesses.push_back(leaf.id);
  }
  std::erase_if(accesses, [&](Id id) { return !out.source[id].has<Access>(); });
  const Id inside = lies_inside_all(out, accesses, Version::interior());
  bool keeps_guards = out.features.prefers_guards;
  for (const Id id : accesses) {
    // Any other tensor's vectors are guarded element by element.
    const Id memory = out.source[id].operands[operand::memory];
    keeps_guards = keeps_guards && out.source[memory].code == Opcode::argument &&
                   facts_of(out.source, memory).aligned;
  }
  const auto interior = [&] {
    const Version packed = version_for_packed_pixels(out, statement);
    const Id is_packed = has_packed_pixels(out, packed);
    const auto plain = [&] { body(Version::interior()); };
    splat_of(out[is_packed]) ? plain() : out.if_else(is_packed, [&] { body(packed); }, plain);
  };
  if (out.is_true(inside)) {
    interior();
  } else if (keeps_guards) {
    body(Version::guarded());
  } else {
    out.if_else(inside, interior, [&] { with_guarded_rows(out, statement, accesses, body); });
  }
}

}  // namespace tw::passes
