#include "lower/expand/elements.hpp"

#include <algorithm>

#include "analysis/windows.hpp"
#include "lower/expand/byte_conversion.hpp"
#include "lower/expand/words.hpp"
#include "lower/vectors.hpp"

namespace tw::passes {
namespace {

Point through_ramps(const std::vector<Ramp>& ramps, const Point& point) {
  Point inner;
  for (const auto& [start, steps] : ramps) {
    Affine& coordinate = inner.emplace_back(start);
    for (std::size_t axis = 0; axis < point.size(); ++axis) coordinate += point[axis] * steps[axis];
  }
  return inner;
}

Point through_rearrangement(const Op& view, const Shape& from, const Point& point,
                            Divider& divider) {
  Point inner(from.size());
  if (const Axes axes = axes_through(view, from)) {
    for (std::size_t axis = 0; axis < point.size(); ++axis) {
      if ((*axes)[axis] != layout::replicated) inner[(*axes)[axis]] = point[axis];
    }
  } else if (view.code == Opcode::reshape) {
    inner = through_reshape(view.type.shape, from, point, divider);
  }
  return inner;
}

}  // namespace

Point through_reshape(const Shape& to, const Shape& from, const Point& point, Divider& divider) {
  if (to == from) return point;
  const Shape outer_strides = dense_strides(to);
  const Shape inner_strides = dense_strides(from);
  Affine number;
  for (std::size_t axis = 0; axis < point.size(); ++axis)
    number += point[axis] * outer_strides[axis];
  Point inner(from.size());
  for (std::size_t axis = 0; axis < from.size(); ++axis)
    inner[axis] = divider.remainder(divider.quotient(number, inner_strides[axis]), from[axis]);
  return inner;
}

Point through_slice(const Slice& slice, Point point) {
  for (std::size_t axis = 0; axis < point.size(); ++axis) {
    point[axis] = point[axis] * slice.step[axis] + slice.start[axis];
  }
  return point;
}

Points through_view(Expansion& out, const Op& view, const Points& points) {
  const Shape& from = out.source.type(view.operands[0]).shape;
  Divider divider{out};
  Points inner;
  for (const Point& point : points) {
    inner.push_back(view.code == Opcode::slice ? through_slice(view.get<Slice>(), point)
                                               : through_rearrangement(view, from, point, divider));
  }
  return inner;
}

Elements::Elements(Expansion& out, Points points, const Version& version)
    : out_{out}, points_{std::move(points)}, version_{version} {
  if (std::ranges::count(points_, points_.front()) == width()) points_.resize(1);
}

Id Elements::of(Id tile) {
  if (!is_part_of_statement(out_.source, out_.source[tile])) return out_.mapped(tile);
  if (const auto known = known_.find(tile); known != known_.end()) return known->second;
  const Id value = compute(tile);
  known_[tile] = value;
  return value;
}

Id Elements::compute(Id id) {
  const Op& op = out_.source[id];
  switch (op.code) {
    case Opcode::constant: return of_constant(id);
    case Opcode::iota: return vector_of(along(op.axis()));
    case Opcode::read:
      return out_.features.shuffles_vectors
                 ? out_.storage_of(op.operands[0]).load_shuffled(out_, points_)
                 : out_.storage_of(op.operands[0]).load(out_, points_);
    case Opcode::load:
      return version_.halos.contains(id) ? version_.halos.at(id).load(out_, points_) : access(id);
    case Opcode::atomic: return access(id);
    case Opcode::gather: return of_gather(op);
    case Opcode::reinterpret: return compute_words(out_, op, points_, version_);
    default: break;
  }
  if (op.category() == Category::view)
    return Elements{out_, through_view(out_, op, points_), version_}.of(op.operands[0]);
  expect(op.category() == Category::elementwise, "a tile cannot be computed element by element");
  if (const Id converted = convert_bytes(out_, *this, op, points_); converted != no_id)
    return converted;
  Op scalar{op.code, {}, op.attribute, Type::value(op.type.element), {}, {}, {}, op.location};
  for (const Id operand : op.operands) scalar.operands.push_back(of(operand));
  return out_.add(std::move(scalar));
}

Id Elements::of_constant(Id id) {
  if (const auto value = splat_of(out_.source[id])) return out_.constant(*value);
  return out_.bitcast(out_.storage_of(id).load(out_, points_), out_.source.type(id).element);
}

Id Elements::of_gather(const Op& gather) {
  const Shape& from = out_.source.type(gather.operands[0]).shape;
  Points inner(points_.size());
  if (const std::optional<std::vector<Ramp>> ramps = find_ramps(out_.source, gather)) {
    std::ranges::transform(points_, inner.begin(),
                           [&](const Point& point) { return through_ramps(*ramps, point); });
    return at(std::move(inner)).of(gather.operands[0]);
  }
  Id is_inside = out_.constant(true);
  for (int axis = 0; axis < rank_of(from); ++axis) {
    const Id wanted = of(gather.operands[axis + 1]);
    const Id at_least_zero = out_.add(Opcode::max, {wanted, out_.index_constant(0)});
    const Id nearest = out_.add(Opcode::min, {at_least_zero, out_.index_constant(from[axis] - 1)});
    is_inside = out_.both(is_inside, out_.add(Opcode::eq, {nearest, wanted}));
    for (int component = 0; component < width(); ++component) {
      inner[component].push_back(
          Affine::counter(component_of(out_, nearest, component), from[axis]));
    }
  }
  const Id found = Elements{out_, std::move(inner), version_}.of(gather.operands[0]);
  return out_.add(Opcode::select, {is_inside, found, out_.constant(gather.type.element, 0)});
}

Id Elements::vector_of(const std::vector<Affine>& values) {
  const std::optional<std::int64_t> step = common_step(values);
  if (!step)
    return build_vector(out_, width(), [&](int component) { return values[component].emit(out_); });
  const Id first = values[0].emit(out_);
  if (*step == 0) return first;
  return out_.add(Opcode::add, {first, build_vector(out_, width(), [&](int component) {
                                  return out_.index_constant(component * *step);
                                })});
}

std::vector<Affine> Elements::along(int axis) const {
  std::vector<Affine> coordinates;
  for (const Point& point : points_) coordinates.push_back(axis < 0 ? Affine{} : point[axis]);
  return coordinates;
}

}  // namespace tw::passes
