#include "ir/type_rules.hpp"

#include <algorithm>
#include <span>

#include "ir/combiner.hpp"
#include "support/diagnostics.hpp"
#include "support/limits.hpp"

namespace tw::ir::rules {
namespace {

using Ids = std::span<const Id>;

template <class... Args>
[[noreturn]] void refuse(const Op& op, fmt::format_string<Args...> text, Args&&... args) {
  fail(op.location, "{}: {}", info(op.code).name, fmt::format(text, std::forward<Args>(args)...));
}

const Type& operand_type(const Function& function, Id id, Type::Kind kind = Type::Kind::value) {
  expect(function.type(id).kind == kind, "an operand is of the wrong kind");
  return function.type(id);
}

void check_size(const Op& op, const Type& type) {
  if (type.rank() > limits::rank) {
    refuse(op, "the shape {} has more than {} axes", to_string(type.shape), limits::rank);
  }
  const bool is_item = type.scope == Scope::item;
  const std::int64_t limit = is_item ? limits::item_tile_elements : limits::group_tile_elements;
  std::int64_t count = 1;
  for (const std::int64_t extent : type.shape) {
    if (extent < 1) refuse(op, "a tile's extents must be positive, not {}", to_string(type.shape));
    if (extent > limit / count) {
      refuse(op, "the shape {} passes the limit of {} elements for {}", to_string(type.shape),
             limit,
             is_item ? "an item tile; with Scope::group, a work-group shares it" : "a group tile");
    }
    count *= extent;
  }
}

Type result(const Op& op, DataType element, Shape shape, Scope scope) {
  if (shape.empty() && scope == Scope::group) scope = Scope::uniform;
  Type type = Type::value(element, std::move(shape), scope);
  check_size(op, type);
  return type;
}

Scope common_scope(const Function& function, const Op& op, Ids ids, Scope scope = Scope::uniform) {
  for (const Id id : ids) {
    const Type& type = function.type(id);
    if (type.scope == Scope::uniform) continue;
    if (scope != Scope::uniform && scope != type.scope) {
      refuse(op,
             "item scope and group scope do not mix, and an operand is {}; pass values from one "
             "to the other through a local tile",
             to_string(type));
    }
    scope = type.scope;
  }
  return scope;
}

/// The one shape of those of `ids` that are tiles, and of `shape` unless it is empty.
Shape common_shape(const Function& function, const Op& op, Ids ids, Shape shape = {}) {
  for (const Id id : ids) {
    const Shape& other = operand_type(function, id).shape;
    if (shape.empty()) shape = other;
    if (!other.empty() && other != shape) {
      refuse(op, "the shapes {} and {} differ", to_string(shape), to_string(other));
    }
  }
  return shape;
}

void check_element(const Op& op, DataType found, DataType wanted) {
  if (found == wanted) return;
  refuse(op, "the types {} and {} differ; convert one with cast", name_of(wanted), name_of(found));
}

DataType common_element(const Function& function, const Op& op, Ids ids) {
  const DataType element = function.type(ids.front()).element;
  for (const Id id : ids) check_element(op, function.type(id).element, element);
  return element;
}

void check_kind(const Op& op, DataType element, bool allowed, std::string_view kind) {
  if (!allowed) refuse(op, "it takes {}, not {}", kind, name_of(element));
}

void check_has_arithmetic(const Op& op, DataType element) {
  if (!is_low_bit(element)) return;
  refuse(op, "{} has no arithmetic; cast it to {} first", name_of(element),
         is_float(element) ? "f16 or f32" : "i8 or i32");
}

/// The one type of all operands, which are computed with.
DataType computed_element(const Function& function, const Op& op) {
  const DataType element = common_element(function, op, op.operands);
  check_has_arithmetic(op, element);
  return element;
}

void check_number(const Op& op, DataType element) {
  check_has_arithmetic(op, element);
  check_kind(op, element, element != boolean, "numbers");
}

void check_axis(const Op& op, int axis, const Shape& shape) {
  if (axis < 0 || axis >= rank_of(shape)) {
    refuse(op, "the shape {} has no axis {}", to_string(shape), axis);
  }
}

void check_scalar(const Function& function, const Op& op, Id id, DataType element) {
  const Type& type = operand_type(function, id);
  if (!type.is_scalar() || type.element != element) {
    refuse(op, "it takes a scalar {}, not {}", name_of(element), to_string(type));
  }
}

void check_slice(const Op& op, const Shape& part, const Shape& whole) {
  const auto& slice = op.get<Slice>();
  const std::size_t rank = whole.size();
  bool fits = part.size() == rank && slice.start.size() == rank && slice.step.size() == rank;
  for (std::size_t axis = 0; fits && axis < rank; ++axis) {
    const std::int64_t start = slice.start[axis];
    fits = start >= 0 && start < whole[axis] && slice.step[axis] > 0 &&
           part[axis] - 1 <= (whole[axis] - 1 - start) / slice.step[axis];
  }
  if (!fits) {
    refuse(op, "a view of shape {} that starts at {} does not fit in a tile of shape {}",
           to_string(part), to_string(slice.start), to_string(whole));
  }
}

Type elementwise(const Function& function, const Op& op, DataType element) {
  return result(op, element, common_shape(function, op, op.operands),
                common_scope(function, op, op.operands));
}

Type reduced(const Op& op, Type tile, int axis, DataType element) {
  check_axis(op, axis, tile.shape);
  tile.shape[axis] = 1;
  return result(op, element, std::move(tile.shape), tile.scope);
}

}  // namespace

bool can_multiply(DataType lhs, DataType rhs) {
  return lhs == rhs || (is_byte(lhs) && is_byte(rhs)) ||
         (is_small_float(lhs) && is_small_float(rhs));
}

Type declared(const Function& /*function*/, const Op& op) {
  if (op.code != Opcode::argument) check_size(op, op.type);
  return op.type;
}

Type constant(const Function& /*function*/, const Op& op) {
  const std::vector<Scalar>& values = op.get<Constant>().values;
  Type type = result(op, op.type.element, op.type.shape, Scope::uniform);
  expect(values.size() == 1 || std::ssize(values) == element_count(type.shape),
         "a constant has the wrong number of values");
  expect(values.front().type() == type.element, "a constant's values have another type");
  return type;
}

Type iota(const Function& /*function*/, const Op& op) {
  check_axis(op, op.axis(), op.type.shape);
  return result(op, index, op.type.shape, Scope::uniform);
}

Type of_memory(const Function& function, const Op& op) {
  const Type& memory = operand_type(function, op.operands[0], Type::Kind::memory);
  if (op.has<Axis>()) check_axis(op, op.axis(), memory.shape);
  return Type::value(index);
}

/// The creator gives the scope: uniform under a group cover, and item under an item cover.
Type tile_origin(const Function& /*function*/, const Op& op) {
  return result(op, index, {}, op.type.scope);
}

Type item_index(const Function& function, const Op& op) {
  return Type::value(uniform_index(function, op).element, {}, Scope::item);
}

Type uniform_index(const Function& /*function*/, const Op& op) {
  if (op.dimension() < 0 || op.dimension() > 2)
    refuse(op, "a dimension is 0, 1 or 2, not {}", op.dimension());
  return Type::value(index);
}

Type arithmetic(const Function& function, const Op& op) {
  const DataType element = computed_element(function, op);
  check_number(op, element);
  return elementwise(function, op, element);
}

Type floating(const Function& function, const Op& op) {
  const DataType element = computed_element(function, op);
  check_kind(op, element, is_float(element), "floats");
  return elementwise(function, op, element);
}

Type bitwise(const Function& function, const Op& op) {
  const DataType element = computed_element(function, op);
  check_kind(op, element, !is_float(element), "integers or bool");
  return elementwise(function, op, element);
}

Type shift(const Function& function, const Op& op) {
  const DataType element = computed_element(function, op);
  check_kind(op, element, is_integer(element), "integers");
  return elementwise(function, op, element);
}

Type words(const Function& function, const Op& op) {
  const DataType element = computed_element(function, op);
  check_kind(op, element, element == u32 || element == u64, "u32 or u64");
  return elementwise(function, op, element);
}

Type equality(const Function& function, const Op& op) {
  computed_element(function, op);
  return elementwise(function, op, boolean);
}

Type ordering(const Function& function, const Op& op) {
  check_number(op, common_element(function, op, op.operands));
  return elementwise(function, op, boolean);
}

Type float_test(const Function& function, const Op& op) {
  Type type = floating(function, op);
  type.element = boolean;
  return type;
}

Type select(const Function& function, const Op& op) {
  const DataType condition = function.type(op.operands[0]).element;
  check_kind(op, condition, condition == boolean, "a bool condition");
  return elementwise(function, op, common_element(function, op, Ids{op.operands}.subspan(1)));
}

Type cast(const Function& function, const Op& op) {
  if (op.get<Conversion>().saturate) {
    check_kind(op, op.type.element, is_integer(op.type.element) || is_small_float(op.type.element),
               "an integer type or a low-bit float to saturate to");
  }
  return elementwise(function, op, op.type.element);
}

Type bitcast(const Function& function, const Op& op) {
  const DataType from = function.type(op.operands[0]).element;
  const DataType to = op.type.element;
  for (const DataType type : {from, to}) {
    check_kind(op, type, type != boolean && type != index, "types with a fixed bit pattern");
  }
  if (bit_width_of(from) != bit_width_of(to))
    refuse(op, "{} and {} differ in size; reinterpret splits or joins elements", name_of(from),
           name_of(to));
  return elementwise(function, op, to);
}

Type broadcast(const Function& function, const Op& op) {
  const Type& tile = operand_type(function, op.operands[0]);
  const Shape& shape = op.type.shape;
  const auto fits = [](std::int64_t from, std::int64_t to) { return from == 1 || from == to; };
  if (tile.shape.size() > shape.size() ||
      !std::equal(tile.shape.rbegin(), tile.shape.rend(), shape.rbegin(), fits)) {
    refuse(op, "the shape {} does not broadcast to {}", to_string(tile.shape), to_string(shape));
  }
  return result(op, tile.element, shape, tile.scope);
}

Type transpose(const Function& function, const Op& op) {
  const Type& tile = operand_type(function, op.operands[0]);
  const std::vector<int>& order = op.get<Permutation>().order;
  bool is_permutation = order.size() == tile.shape.size();
  for (int axis = 0; axis < tile.rank(); ++axis) {
    is_permutation = is_permutation && std::ranges::count(order, axis) == 1;
  }
  if (!is_permutation)
    refuse(op, "the order must name each axis of {} once", to_string(tile.shape));
  Shape shape;
  for (const int axis : order) shape.push_back(tile.shape[axis]);
  return result(op, tile.element, std::move(shape), tile.scope);
}

Type reshape(const Function& function, const Op& op) {
  const Type& tile = operand_type(function, op.operands[0]);
  Type type = result(op, tile.element, op.type.shape, tile.scope);
  if (element_count(type.shape) != element_count(tile.shape)) {
    refuse(op, "the shapes {} and {} differ in size", to_string(tile.shape), to_string(type.shape));
  }
  return type;
}

Type slice(const Function& function, const Op& op) {
  const Type& tile = operand_type(function, op.operands[0]);
  Type type = result(op, tile.element, op.type.shape, tile.scope);
  check_slice(op, type.shape, tile.shape);
  return type;
}

Type reinterpret(const Function& function, const Op& op) {
  const Type& tile = operand_type(function, op.operands[0]);
  const DataType element = op.type.element;
  const bool joins =
      is_unsigned(element) && is_unsigned(tile.element) && size_of(element) > size_of(tile.element);
  expect((joins || function.stage >= Stage::expanded) &&
             element_count(op.type.shape) * size_of(element) ==
                 element_count(tile.shape) * size_of(tile.element),
         "elements do not join into these");
  return result(op, element, op.type.shape, tile.scope);
}

Type gather(const Function& function, const Op& op) {
  const Type& tile = operand_type(function, op.operands[0]);
  const Ids indices = Ids{op.operands}.subspan(1);
  if (indices.size() != tile.shape.size()) {
    refuse(op, "a tile of shape {} takes {} indices, not {}", to_string(tile.shape), tile.rank(),
           indices.size());
  }
  for (const Id id : indices) check_element(op, function.type(id).element, index);
  return result(op, tile.element, common_shape(function, op, indices),
                common_scope(function, op, op.operands));
}

Type reduce(const Function& function, const Op& op) {
  const Type tile = scan(function, op);
  return reduced(op, tile, op.get<Reduction>().axis, tile.element);
}

Type scan(const Function& function, const Op& op) {
  const Type& tile = operand_type(function, op.operands[0]);
  check_axis(op, op.get<Reduction>().axis, tile.shape);
  if (combiner_region(op) == nullptr) check_number(op, tile.element);
  return result(op, tile.element, tile.shape, common_scope(function, op, op.operands));
}

Type same(const Function& function, const Op& op) { return operand_type(function, op.operands[0]); }

Type arg_reduce(const Function& function, const Op& op) {
  const Type& tile = operand_type(function, op.operands[0]);
  check_number(op, tile.element);
  return reduced(op, tile, op.axis(), index);
}

Type matmul(const Function& function, const Op& op) {
  const Type& lhs = operand_type(function, op.operands[0]);
  const Type& rhs = operand_type(function, op.operands[1]);
  if (lhs.rank() != 2 || rhs.rank() != 2 || lhs.shape[1] != rhs.shape[0]) {
    refuse(op, "it takes shapes [M, K] and [K, N], not {} and {}", to_string(lhs.shape),
           to_string(rhs.shape));
  }
  const auto& factors = op.get<Product>().factors;
  const auto [left, right] = factors ? factors->types : std::array{lhs.element, rhs.element};
  if (!can_multiply(left, right)) check_element(op, right, left);
  for (const DataType factor : {left, right})
    check_kind(op, factor, factor != boolean && factor != f8e8m0, "numbers");
  const DataType element = accumulator_of(left);
  check_element(op, function.type(op.operands[2]).element, element);
  if (op.operands.size() > 3) check_scalar(function, op, op.operands[3], index);
  return result(op, element,
                common_shape(function, op, {&op.operands[2], 1}, {lhs.shape[0], rhs.shape[1]}),
                common_scope(function, op, op.operands));
}

Type read(const Function& function, const Op& op) {
  const Type& variable = operand_type(function, op.operands[0], Type::Kind::variable);
  return result(op, variable.element, variable.shape, variable.scope);
}

Type write(const Function& function, const Op& op) {
  const Type& variable = operand_type(function, op.operands[0], Type::Kind::variable);
  const Type& value = operand_type(function, op.operands[1]);
  check_element(op, value.element, variable.element);
  if (common_scope(function, op, op.operands) != variable.scope) {
    refuse(op, "a uniform tile cannot hold {}", to_string(value));
  }
  if (op.has<Slice>()) {
    check_slice(op, value.shape, variable.shape);
  } else if (!value.is_scalar() && value.shape != variable.shape) {
    refuse(op, "the shapes {} and {} differ", to_string(variable.shape), to_string(value.shape));
  }
  return {};
}

Type access(const Function& function, const Op& op) {
  const Type& memory = operand_type(function, op.operands[operand::memory], Type::Kind::memory);
  const auto& access = op.get<Access>();
  const Ids values = Ids{op.operands}.subspan(operand::mask);
  const bool compares = op.code == Opcode::atomic && access.atomic == Atomic::compare_exchange;
  expect(access.axes.size() == memory.shape.size() && access.scope != Scope::uniform &&
             std::ssize(op.operands) == operand::coordinates + memory.rank() + (compares ? 1 : 0),
         "an access does not match its memory");

  const DataType mask = function.type(op.operands[operand::mask]).element;
  check_kind(op, mask, mask == boolean, "a bool mask");
  check_element(op, function.type(op.operands[operand::value]).element, memory.element);
  if (compares) check_element(op, function.type(op.operands.back()).element, memory.element);
  for (int axis = 0; axis < memory.rank(); ++axis) {
    check_element(op, function.type(op.operands[operand::coordinates + axis]).element, index);
    expect(access.axes[axis].tile_axis < rank_of(access.shape), "an access names no tile axis");
  }
  if (const Shape shape = common_shape(function, op, values, access.shape); shape != access.shape) {
    refuse(op, "it moves a scalar, but an operand has the shape {}", to_string(shape));
  }
  common_scope(function, op, values, access.scope);
  Type type = result(op, memory.element, access.shape, access.scope);
  return op.code == Opcode::store ? Type{} : type;
}

Type if_else(const Function& function, const Op& op) {
  check_scalar(function, op, op.operands[0], boolean);
  return {};
}

Type for_range(const Function& function, const Op& op) {
  for (const Id id : op.operands) check_scalar(function, op, id, index);
  return elementwise(function, op, index);
}

Type shuffle(const Function& function, const Op& op) {
  const DataType element = function.type(op.operands[0]).element;
  check_scalar(function, op, op.operands[0], element);
  check_scalar(function, op, op.operands[1], index);
  return Type::value(element, {}, Scope::item);
}

Type text(const Function& function, const Op& op) {
  expect(op.get<Text>().pieces.size() == op.operands.size() + 1, "text and operands do not match");
  for (const Id id : op.operands) {
    const Type& type = function.type(id);
    if (type.kind != Type::Kind::memory && type.rank() != 0) {
      refuse(op, "it takes scalars, not {}", to_string(type));
    }
  }
  return {};
}

Type nothing(const Function& /*function*/, const Op& /*op*/) { return {}; }

Type pack(const Function& function, const Op& op) {
  const Shape part = common_shape(function, op, op.operands);
  const auto is_like = [&](Id id) { return function.type(id).shape == part; };
  expect(part.size() <= 1 && std::ranges::all_of(op.operands, is_like), "parts differ in width");
  return result(op, common_element(function, op, op.operands),
                {std::ssize(op.operands) * element_count(part)},
                common_scope(function, op, op.operands));
}

Type extract(const Function& function, const Op& op) {
  const Type& vector = operand_type(function, op.operands[0]);
  expect(vector.rank() == 1 && op.component() < vector.shape[0], "a vector has no such component");
  return result(op, vector.element, {}, vector.scope);
}

/// The creator of a load gives its width, as a shape.
Type flat(const Function& function, const Op& op) {
  const Type& memory = operand_type(function, op.operands[0], Type::Kind::memory);
  check_scalar(function, op, op.operands[1], index);
  Ids values = Ids{op.operands}.subspan(2);
  if (is_masked(op)) {
    const Type& mask = operand_type(function, values.back());
    expect(mask.element == boolean && mask.shape == Shape{moved_width(function, op)},
           "a mask does not match its vector");
    values = values.first(1);
  }
  for (const Id id : values) check_element(op, operand_type(function, id).element, memory.element);
  if (op.code == Opcode::store_flat) return {};
  return result(op, memory.element, op.type.shape, Scope::item);
}

/// The creator of a load gives its element type.
Type texel(const Function& function, const Op& op) {
  operand_type(function, op.operands[0], Type::Kind::memory);
  const bool stores = op.code == Opcode::store_texel;
  for (const Id id : Ids{op.operands}.subspan(stores ? 2 : 1))
    check_scalar(function, op, id, index);
  if (!stores) return result(op, op.type.element, {4}, Scope::item);
  expect(operand_type(function, op.operands[1]).shape == Shape{4}, "a texel has four components");
  return {};
}

/// The creator gives the element type and the shape.
Type assume(const Function& function, const Op& op) { return function.type(op.operands[0]); }

Type intrinsic(const Function& function, const Op& op) {
  return op.intrinsic().result_type(function, op);
}

}  // namespace tw::ir::rules
