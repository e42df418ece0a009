#include "tilewright/value.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "tilewright/operations.hpp"
#include "writer/emitter.hpp"

namespace tw {
namespace {

using namespace writer;

/// Part of a tile. An empty shape stands for the one element at `start`.
struct Rectangle {
  Shape start;
  Shape shape;
};

Rectangle rectangle_in(const Emitter& emit, const Shape& whole, Shape start, Shape shape) {
  bool fits = start.size() == whole.size() && shape.size() == whole.size();
  for (int axis = 0; fits && axis < rank_of(whole); ++axis) {
    fits = start[axis] >= 0 && shape[axis] > 0 && shape[axis] <= whole[axis] - start[axis];
  }
  if (!fits) {
    emit.refuse("a view of shape {} that starts at {} does not fit in a tile of shape {}",
                to_string(shape), to_string(start), to_string(whole));
  }
  return {std::move(start), std::move(shape)};
}

/// A row for axis 0, and a column for axis 1.
Rectangle line_in(const Emitter& emit, const Shape& whole, int axis, std::int64_t position) {
  if (whole.size() != 2) emit.refuse("it takes a tile of rank 2, not {}", to_string(whole));
  if (position < 0 || position >= whole[axis]) {
    emit.refuse("{} is outside a tile of shape {}", position, to_string(whole));
  }
  Rectangle line{{0, 0}, whole};
  line.start[axis] = position;
  line.shape[axis] = 1;
  return line;
}

Rectangle element_in(const Emitter& emit, const Shape& whole, const Shape& position) {
  const auto is_inside = [](std::int64_t at, std::int64_t end) { return at >= 0 && at < end; };
  if (!std::ranges::equal(position, whole, is_inside)) {
    emit.refuse("[{}] is no position in a tile of shape {}", fmt::join(position, ", "),
                to_string(whole));
  }
  return {position, {}};
}

Value part_of(const Emitter& emit, const Handle& tile, const Rectangle& part) {
  return emit.value(emit.view(emit.use(tile), part.start, part.shape));
}

Tile part_of(const Emitter& emit, const Place& tile, const Rectangle& part) {
  Place place{emit.handle(emit.use(tile.variable)), tile.start, part.shape};
  for (int axis = 0; axis < rank_of(part.start); ++axis) place.start[axis] += part.start[axis];
  return HandleInternals::tile(std::move(place), emit.location());
}

Tile& update(Tile& tile, Value (&operation)(const Operand&, const Operand&), const Operand& value) {
  const SourceLocation location = HandleInternals::location(value);
  return tile = Operand{operation(Operand{tile, location}, value), location};
}

}  // namespace

DataType Value::type() const { return type_of(handle_).element; }
Shape Value::shape() const { return type_of(handle_).shape; }

Value Value::row(std::int64_t row, SourceLocation location) const {
  const Emitter emit{"row", handle_.writer, location};
  return part_of(emit, handle_, line_in(emit, shape(), 0, row));
}

Value Value::column(std::int64_t column, SourceLocation location) const {
  const Emitter emit{"column", handle_.writer, location};
  return part_of(emit, handle_, line_in(emit, shape(), 1, column));
}

Value Value::element(const Shape& position, SourceLocation location) const {
  const Emitter emit{"element", handle_.writer, location};
  return part_of(emit, handle_, element_in(emit, shape(), position));
}

Value Value::view(const Shape& start, const Shape& shape, SourceLocation location) const {
  const Emitter emit{"view", handle_.writer, location};
  return part_of(emit, handle_, rectangle_in(emit, this->shape(), start, shape));
}

Tile& Tile::operator=(const Operand& value) {
  const Emitter emit{"assignment", place_.variable.writer, {value}};
  emit.write(place_, emit.use(value, type()));
  return *this;
}

// NOLINTNEXTLINE(*-unhandled-self-assignment, cert-oop54-cpp): the kernel copies, not the handle
Tile& Tile::operator=(const Tile& value) && {
  *this = Operand{value, location_};
  return *this;
}

Tile& Tile::operator+=(const Operand& value) { return update(*this, operator+, value); }
Tile& Tile::operator-=(const Operand& value) { return update(*this, operator-, value); }
Tile& Tile::operator*=(const Operand& value) { return update(*this, operator*, value); }
Tile& Tile::operator/=(const Operand& value) { return update(*this, operator/, value); }
Tile& Tile::operator%=(const Operand& value) { return update(*this, operator%, value); }
Tile& Tile::operator&=(const Operand& value) { return update(*this, operator&, value); }
Tile& Tile::operator|=(const Operand& value) { return update(*this, operator|, value); }
Tile& Tile::operator^=(const Operand& value) { return update(*this, operator^, value); }
Tile& Tile::operator<<=(const Operand& value) { return update(*this, operator<<, value); }
Tile& Tile::operator>>=(const Operand& value) { return update(*this, operator>>, value); }

DataType Tile::type() const { return type_of(place_.variable).element; }
Shape Tile::shape() const { return place_.shape; }

Value Tile::value(SourceLocation location) const {
  const Emitter emit{"value", place_.variable.writer, location};
  return emit.value(emit.read(place_));
}

Tile Tile::row(std::int64_t row, SourceLocation location) const {
  const Emitter emit{"row", place_.variable.writer, location};
  return part_of(emit, place_, line_in(emit, place_.shape, 0, row));
}

Tile Tile::column(std::int64_t column, SourceLocation location) const {
  const Emitter emit{"column", place_.variable.writer, location};
  return part_of(emit, place_, line_in(emit, place_.shape, 1, column));
}

Tile Tile::element(const Shape& position, SourceLocation location) const {
  const Emitter emit{"element", place_.variable.writer, location};
  return part_of(emit, place_, element_in(emit, place_.shape, position));
}

Tile Tile::view(const Shape& start, const Shape& shape, SourceLocation location) const {
  const Emitter emit{"view", place_.variable.writer, location};
  return part_of(emit, place_, rectangle_in(emit, place_.shape, start, shape));
}

Operand::Operand(const Value& value, SourceLocation location)
    : content_{value.handle_}, location_{location} {}
Operand::Operand(const Tile& tile, SourceLocation location)
    : content_{tile.place_}, location_{location} {}
Operand::Operand(Scalar literal, SourceLocation location)
    : content_{literal}, location_{location} {}

}  // namespace tw
