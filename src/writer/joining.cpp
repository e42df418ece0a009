// Tiles that are made of parts of others.
#include <algorithm>

#include "ir/term.hpp"
#include "tilewright/operations.hpp"
#include "writer/lines.hpp"

namespace tw {
namespace writer {
namespace {

/// A variable that the parts are written to, as a value of `shape`.
Id declare_whole(const Emitter& emit, std::span<const Id> parts, const Shape& shape) {
  ir::Scope scope = ir::Scope::uniform;
  for (const Id part : parts) {
    if (emit.element(part) != emit.element(parts[0]))
      emit.refuse("the types {} and {} differ; convert one with cast",
                  name_of(emit.element(parts[0])), name_of(emit.element(part)));
    if (emit.scope(part) != ir::Scope::uniform) scope = emit.scope(part);
  }
  return emit.builder().variable(ir::Type::value(emit.element(parts[0]), shape, scope), "joined");
}

/// The operands of one call. Literals take the type of the first that is none.
struct Parts {
  Parts(std::string_view call, const std::vector<Operand>& given)
      : emit{call, {typed(call, given)}} {
    const DataType type = emit.element(emit.use(typed(call, given)));
    for (const Operand& part : given) tiles.push_back(emit.use(part, type));
  }

  [[nodiscard]] static const Operand& typed(std::string_view call,
                                            const std::vector<Operand>& given) {
    if (given.empty()) fail({}, "{}: it needs at least one part", call);
    const auto is_typed = [](const Operand& part) {
      return HandleInternals::handle(part) != nullptr;
    };
    const auto found = std::ranges::find_if(given, is_typed);
    return found != given.end() ? *found : given.front();
  }

  void broadcast_together() {
    const Shape shape = emit.common_shape(tiles);
    for (Id& tile : tiles) tile = emit.builder().broadcast(emit.fit(tile, shape, "a part"), shape);
  }

  Emitter emit;
  std::vector<Id> tiles;
};

std::vector<Value> take_apart(const Lines& lines, int count, bool is_interleaved) {
  if (count < 1 || lines.length() % count != 0)
    lines.emit.refuse("{} elements cannot make {} equal parts", lines.length(), count);
  const std::int64_t length = lines.length() / count;
  std::vector<Value> parts;
  parts.reserve(count);
  for (int part = 0; part < count; ++part)
    parts.push_back(lines.emit.value(is_interleaved ? lines.take(length, part, count)
                                                    : lines.take(length, part * length)));
  return parts;
}

}  // namespace

Id join_tiles(const Emitter& emit, std::span<const Id> parts, int axis) {
  if (parts.size() == 1) return parts[0];
  Shape shape = emit.shape(parts[0]);
  shape[axis] = 0;
  for (const Id part : parts) shape[axis] += emit.shape(part)[axis];
  const Id whole = declare_whole(emit, parts, shape);
  Shape start(shape.size());
  for (const Id part : parts) {
    emit.builder().add(Opcode::write, {whole, part}, dense_slice(start));
    start[axis] += emit.shape(part)[axis];
  }
  return emit.builder().read(whole);
}

Id gather_in_lines(const Emitter& emit, Id tile, int axis, Id places) {
  Shape shape = emit.shape(tile);
  const int from_end = rank_of(shape) - axis;
  const Shape given = emit.shape(places);
  shape[axis] = rank_of(given) < from_end ? 1 : given.end()[-from_end];
  std::vector operands{tile};
  for (int each = 0; each < rank_of(shape); ++each)
    operands.push_back(each == axis ? emit.fit(places, shape, "an index") : emit.iota(shape, each));
  return emit.builder().broadcast(emit.builder().add(Opcode::gather, std::move(operands)), shape);
}

}  // namespace writer

using namespace writer;
using ir::Term;

Value gather_along(const Operand& x, int axis, const Operand& indices) {
  const Lines lines{"gather_along", x, axis};
  return lines.emit.value(gather_in_lines(lines.emit, lines.tile, lines.axis,
                                          lines.emit.use_as_index(indices, "an index")));
}

Value join(const std::vector<Operand>& parts, int axis) {
  Parts all{"join", parts};
  const Emitter& emit = all.emit;
  int rank = 1;
  for (const Id tile : all.tiles) rank = std::max(rank, rank_of(emit.shape(tile)));
  axis = emit.axis(axis, rank);
  const auto shape_of = [&](Id tile) {
    Shape shape = emit.shape(tile);
    shape.insert(shape.begin(), rank - shape.size(), 1);
    return shape;
  };
  Shape common(rank, 1);
  for (const Id tile : all.tiles)
    std::ranges::transform(common, shape_of(tile), common.begin(), std::ranges::max);
  for (Id& tile : all.tiles) {
    common[axis] = shape_of(tile)[axis];
    tile = emit.builder().broadcast(emit.fit(tile, common, "a part"), common);
  }
  return emit.value(join_tiles(emit, all.tiles, axis));
}

Value stack(const std::vector<Operand>& parts, int axis) {
  Parts all{"stack", parts};
  all.broadcast_together();
  Shape shape = all.emit.shape(all.tiles[0]);
  axis = all.emit.axis(axis, rank_of(shape) + 1);
  shape.insert(shape.begin() + axis, 1);
  for (Id& tile : all.tiles) tile = all.emit.reshape(tile, shape);
  return all.emit.value(join_tiles(all.emit, all.tiles, axis));
}

Value interleave(const std::vector<Operand>& parts, int axis) {
  Parts all{"interleave", parts};
  all.broadcast_together();
  const Emitter& emit = all.emit;
  Shape shape = emit.shape(all.tiles[0]);
  axis = emit.axis(axis, rank_of(shape));
  ir::Slice places = dense_slice(Shape(shape.size()));
  places.step[axis] = std::ssize(parts);
  shape[axis] *= places.step[axis];
  const Id whole = declare_whole(emit, all.tiles, shape);
  for (const Id part : all.tiles) {
    emit.builder().add(Opcode::write, {whole, part}, places);
    ++places.start[axis];
  }
  return emit.value(emit.builder().read(whole));
}

std::vector<Value> split(const Operand& x, int axis, int count) {
  return take_apart({"split", x, axis}, count, false);
}

std::vector<Value> deinterleave(const Operand& x, int axis, int count) {
  return take_apart({"deinterleave", x, axis}, count, true);
}

Value shift(const Operand& x, int axis, const Operand& distance,
            const std::optional<Operand>& fill) {
  const Lines lines{"shift", x, axis};
  const Emitter& emit = lines.emit;
  const Term steps = Term::of(emit.use_as_scalar_index(distance, "a distance"));
  const Term from = Term::of(lines.places()) - min(max(steps, -lines.length()), lines.length());
  const Id moved = gather_in_lines(emit, lines.tile, lines.axis, from.emit(emit.builder()));
  if (!fill) return emit.value(moved);
  const Id is_inside = ((from >= 0) & (from < lines.length())).emit(emit.builder());
  const Id filler =
      emit.fit(emit.use(*fill, emit.element(moved)), emit.shape(moved), "a fill value");
  return emit.value(emit.apply(Opcode::select, {is_inside, moved, filler}));
}

Value roll(const Operand& x, int axis, const Operand& distance) {
  const Lines lines{"roll", x, axis};
  const Term steps =
      Term::of(lines.emit.use_as_scalar_index(distance, "a distance")) % lines.length();
  const Term from = (Term::of(lines.places()) + (lines.length() - steps)) % lines.length();
  return lines.emit.value(
      gather_in_lines(lines.emit, lines.tile, lines.axis, from.emit(lines.emit.builder())));
}

Value reverse(const Operand& x, int axis) {
  const Lines lines{"reverse", x, axis};
  const Term from = lines.length() - 1 - Term::of(lines.places());
  return lines.emit.value(
      gather_in_lines(lines.emit, lines.tile, lines.axis, from.emit(lines.emit.builder())));
}

}  // namespace tw
