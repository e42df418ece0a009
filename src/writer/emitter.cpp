#include "writer/emitter.hpp"

#include <algorithm>
#include <span>

namespace tw::writer {
namespace {

/// The coordinates that `cover` returns have no line, since they are used on other lines.
SourceLocation location_of(Operands operands) {
  for (const Operand& operand : operands) {
    if (HandleInternals::location(operand).line() != 0) return HandleInternals::location(operand);
  }
  return {};
}

const Handle* first_handle(Operands operands) {
  for (const Operand& operand : operands) {
    if (const Handle* handle = HandleInternals::handle(operand)) return handle;
  }
  return nullptr;
}

std::shared_ptr<WriterState> writer_of(std::string_view call, Operands operands) {
  if (const Handle* handle = first_handle(operands)) return handle->writer;
  fail(location_of(operands),
       "{}: it needs a value of a kernel, not only C++ literals; make one with "
       "KernelWriter::constant",
       call);
}

bool broadcasts_to(const Shape& from, const Shape& to) {
  const auto fits = [](std::int64_t a, std::int64_t b) { return a == 1 || a == b; };
  return from.size() <= to.size() && std::equal(from.rbegin(), from.rend(), to.rbegin(), fits);
}

}  // namespace

ir::Type type_of(const Handle& handle, SourceLocation location) {
  if (!handle.writer) fail(location, "a handle is used after it was moved from");
  return handle.writer->function().type(handle.id);
}

ir::Slice dense_slice(Shape start) {
  Shape step(start.size(), 1);
  return {std::move(start), std::move(step)};
}

Emitter::Emitter(std::string_view call, std::shared_ptr<WriterState> state, SourceLocation location)
    : call_{call}, state_{std::move(state)}, location_{location} {
  if (!state_) refuse("a writer or handle is used after it was moved from");
}

Emitter::Emitter(std::string_view call, std::shared_ptr<WriterState> state, Operands operands)
    : Emitter{call, std::move(state), location_of(operands)} {}

Emitter::Emitter(std::string_view call, Operands operands)
    : Emitter{call, writer_of(call, operands), operands} {}

void Emitter::refuse_with(fmt::string_view text, fmt::format_args args) const {
  fail(location_, "{}: {}", call_, fmt::vformat(text, args));
}

WriterState& Emitter::state() const {
  if (state_->emitted) {
    refuse("the kernel '{}' is finished: emit_kernel was called", state_->signature.name);
  }
  return *state_;
}

ir::Builder& Emitter::builder() const {
  // Set each time, since a body or combiner makes calls of its own in between.
  state().builder.set_location(location_);
  return state_->builder;
}

void Emitter::check_top_level() const {
  if (state().depth > 0) refuse("it cannot stand inside a branch or a loop");
}

int Emitter::axis(int axis, int rank) const {
  if (axis < -rank || axis >= rank) refuse("there is no axis {} among {}", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

Id Emitter::use(const Handle& handle) const {
  if (!handle.writer) refuse("a handle is used after it was moved from");
  if (handle.writer != state_) {
    refuse("an operand belongs to another writer, that of the kernel '{}'",
           handle.writer->signature.name);
  }
  const std::vector<bool>& ended = state().ended;
  if (handle.id < std::ssize(ended) && ended[handle.id]) {
    refuse(
        "an operand from line {} is used outside the branch or loop that made it; to carry a "
        "value out, declare a tile before that and assign to it",
        builder()[handle.id].location.line());
  }
  return handle.id;
}

Id Emitter::use(const TensorOperand& tensor) const { return use(HandleInternals::handle(tensor)); }

Id Emitter::use(const Operand& operand) const {
  if (const Scalar* literal = HandleInternals::literal(operand))
    return builder().constant(*literal);
  if (const Place* place = HandleInternals::place(operand)) return read(*place);
  return use(*HandleInternals::handle(operand));
}

Id Emitter::use(const Operand& operand, DataType type_of_literal) const {
  const Scalar* literal = HandleInternals::literal(operand);
  return literal != nullptr ? constant(type_of_literal, *literal) : use(operand);
}

std::vector<Id> Emitter::use_together(Operands operands, Purpose purpose) const {
  const Handle* typed = first_handle(operands);
  std::vector<Id> ids;
  for (const Operand& operand : operands) {
    const Scalar* literal = HandleInternals::literal(operand);
    if (literal != nullptr && typed != nullptr) {
      const DataType type = element(use(*typed));
      check_literal(*literal, type, purpose);
      ids.push_back(constant(type, *literal));
    } else {
      ids.push_back(use(operand));
    }
  }
  return ids;
}

void Emitter::check_literal(Scalar literal, DataType type, Purpose purpose) const {
  if (!is_float(literal.type())) return;
  if (!is_float(type) && (purpose == Purpose::arithmetic || !adopt(literal, type))) {
    refuse(
        "the literal {} is a float, but the other operand is {}; convert that with cast, or write "
        "an integer",
        to_string(literal), name_of(type));
  }
  if (as_double(literal) != 0 && as_double(convert(literal, type)) == 0) {
    refuse("the literal {} would be 0 in {}; cast the other operand to a wider type",
           to_string(literal), name_of(type));
  }
}

Id Emitter::use_as_index(const Operand& operand, std::string_view role) const {
  const Scalar* literal = HandleInternals::literal(operand);
  const Id id =
      literal != nullptr && is_integer(literal->type()) ? constant(index, *literal) : use(operand);
  if (!is_integer(element(id))) refuse("{} must be an integer, not {}", role, name_of(element(id)));
  return builder().cast(id, index, {.saturate = element(id) == u64});
}

Id Emitter::use_as_scalar_index(const Operand& operand, std::string_view role) const {
  const Id id = use_as_index(operand, role);
  if (element_count(shape(id)) != 1) {
    refuse("{} must be a scalar, not of shape {}", role, to_string(shape(id)));
  }
  return reshape(id, {});
}

Id Emitter::use_as_condition(const Operand& operand) const {
  const Id id = use(operand);
  if (element(id) != boolean) {
    refuse("a condition must be bool, not {}; write a comparison", name_of(element(id)));
  }
  if (element_count(shape(id)) != 1) {
    refuse("a condition must be a scalar, not of shape {}; to choose for each element, use select",
           to_string(shape(id)));
  }
  return reshape(id, {});
}

Id Emitter::constant(DataType type, Scalar literal) const {
  const std::optional<Scalar> adopted = adopt(literal, type);
  if (!adopted) refuse("the literal {} does not fit {}", to_string(literal), name_of(type));
  return builder().constant(*adopted);
}

Id Emitter::index_constant(std::int64_t value) const { return builder().index_constant(value); }

Id Emitter::iota(const Shape& shape, int axis) const {
  return builder().add(Opcode::iota, {}, ir::Axis{axis}, ir::Type::value(index, shape));
}

DataType Emitter::stored_element(Id memory) const {
  const ir::Op& op = builder()[memory];
  return op.code == Opcode::argument ? state().signature.arguments[op.position()].declared_element()
                                     : op.type.element;
}

Id Emitter::extent(Id memory, int axis) const {
  const int per_unit = is_packed(memory) && axis + 1 == rank_of(shape(memory)) ? 2 : 1;
  const std::int64_t known = shape(memory)[axis];
  if (known != dynamic) return index_constant(known * per_unit);
  const Id size = builder().add(Opcode::size, {memory}, ir::Axis{axis});
  return per_unit == 1 ? size : apply(Opcode::mul, {size, index_constant(per_unit)});
}

Id Emitter::apply(Opcode code, std::vector<Id> operands) const {
  const Shape result = common_shape(operands);
  for (Id& id : operands) id = fit(id, result, "an operand");
  return builder().add(code, std::move(operands));
}

Shape Emitter::common_shape(const std::vector<Id>& ids) const {
  Shape common;
  for (const Id id : ids) {
    const Shape other = shape(id);
    Shape merged = common.size() >= other.size() ? common : other;
    const Shape& shorter = common.size() >= other.size() ? other : common;
    const auto tail = std::span{merged}.last(shorter.size());
    std::ranges::transform(shorter, tail, tail.begin(), std::ranges::max);
    if (!broadcasts_to(common, merged) || !broadcasts_to(other, merged)) {
      refuse("the shapes {} and {} do not broadcast together", to_string(common), to_string(other));
    }
    common = std::move(merged);
  }
  return common;
}

Id Emitter::fit(Id value, const Shape& shape, std::string_view role) const {
  Shape from = this->shape(value);
  while (from.size() > shape.size() && from.front() == 1) from.erase(from.begin());
  if (!broadcasts_to(from, shape)) {
    refuse("{} of shape {} does not broadcast to {}", role, to_string(this->shape(value)),
           to_string(shape));
  }
  value = reshape(value, from);
  return from.empty() ? value : builder().broadcast(value, shape);
}

Id Emitter::reshape(Id value, const Shape& shape) const {
  if (this->shape(value) == shape) return value;
  return builder().add(Opcode::reshape, {value}, {}, ir::Type::value(element(value), shape));
}

Id Emitter::slice(Id tile, ir::Slice slice, const Shape& shape) const {
  return builder().add(Opcode::slice, {tile}, std::move(slice),
                       ir::Type::value(element(tile), shape));
}

Id Emitter::view(Id tile, const Shape& start, const Shape& shape) const {
  const Shape extents = shape.empty() ? Shape(start.size(), 1) : shape;
  if (extents != this->shape(tile)) tile = slice(tile, dense_slice(start), extents);
  return reshape(tile, shape);
}

Id Emitter::read(const Place& place) const {
  const Id variable = use(place.variable);
  return view(builder().read(variable), place.start, place.shape);
}

void Emitter::write(const Place& place, Id value) const {
  const Id variable = use(place.variable);
  if (element(value) != element(variable)) {
    refuse("the tile '{}' holds {}, not {}; convert with cast", builder()[variable].name,
           name_of(element(variable)), name_of(element(value)));
  }
  const bool is_item_tile = scope(variable) == ir::Scope::item;
  if (scope(value) == (is_item_tile ? ir::Scope::group : ir::Scope::item)) {
    refuse(
        "the tile '{}' has {} scope and cannot hold {}; pass values from one scope to the other "
        "through a local tile",
        builder()[variable].name, is_item_tile ? "item" : "group",
        to_string(builder().type(value)));
  }
  value = fit(value, place.shape, "a value");
  const Shape extents = place.shape.empty() ? Shape(place.start.size(), 1) : place.shape;
  if (extents == shape(variable)) {
    builder().write(variable, value);
  } else {
    const Id rectangle = builder().broadcast(value, extents);
    builder().add(Opcode::write, {variable, rectangle}, dense_slice(place.start));
  }
}

}  // namespace tw::writer
