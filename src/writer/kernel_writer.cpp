#include "tilewright/kernel_writer.hpp"

#include <algorithm>

#include "analysis/initialisation.hpp"
#include "support/limits.hpp"
#include "support/nibbles.hpp"
#include "support/packing.hpp"
#include "writer/divergence.hpp"
#include "writer/emitter.hpp"
#include "writer/group_size.hpp"
#include "writer/host_expression.hpp"

namespace tw {
namespace {

using namespace writer;

Id declare_argument(const Emitter& emit, std::string name, const ir::Type& type) {
  emit.check_top_level();
  std::vector<ir::Argument>& arguments = emit.state().signature.arguments;
  const ir::ArgumentPosition position{static_cast<int>(arguments.size())};
  const Id id = emit.builder().add(Opcode::argument, {}, position, type);
  arguments.push_back({name, type});
  return emit.builder().named(id, std::move(name));
}

void check_storable(const Emitter& emit, const std::string& name, DataType type) {
  if (type != index) return;
  emit.refuse("'{}' cannot hold index, whose width varies; use i32 or i64", name);
}

void check_format(const Emitter& emit, const std::string& name, const TensorInfo& info) {
  const TensorFormat format = info.format.value_or(TensorFormat{});
  const std::string problem = find_format_problem(format, info.type, info.shape);
  if (!problem.empty()) emit.refuse("'{}': {}", name, problem);
  if (info.space != AddressSpace::constant) return;
  if (std::ranges::count(info.shape, dynamic) > 0 || is_image(format) || format == TensorFormat{}) {
    emit.refuse(
        "in constant memory, '{}' needs a static shape and a bhwc, dhwc4 or hdwc4 buffer, not {} "
        "in {}",
        name, to_string(info.shape), to_string(format));
  }
}

void set_overlap_rule(const Emitter& emit, const TensorOperand& a, const TensorOperand& b,
                      ir::OverlapRule rule) {
  emit.check_top_level();
  const auto position_of = [&](const TensorOperand& tensor) {
    const ir::Op& memory = emit.builder()[emit.use(tensor)];
    if (memory.code != Opcode::argument)
      emit.refuse("'{}' is a local tile, and not an argument", memory.name);
    return memory.position();
  };
  const auto [first, second] = std::minmax({position_of(a), position_of(b)});
  ir::Signature& signature = emit.state().signature;
  const std::string& name = signature.arguments[first].name;
  if (first == second && rule == ir::OverlapRule::apart)
    emit.refuse("'{}' cannot lie apart from itself", name);
  if (signature.overlap_rules.try_emplace({first, second}, rule).first->second != rule) {
    emit.refuse("'{}' and '{}' are given to both require_apart and allow_overlap", name,
                signature.arguments[second].name);
  }
}

Place declare_variable(const Emitter& emit, std::string name, const TileInfo& info) {
  ir::Scope scope = info.scope ? scope_in_ir(*info.scope) : emit.state().default_scope;
  if (scope == ir::Scope::group && info.shape.empty()) scope = ir::Scope::uniform;
  const Id variable =
      emit.builder().variable(ir::Type::value(info.type, info.shape, scope), std::move(name));
  return {emit.handle(variable), Shape(info.shape.size(), 0), info.shape};
}

void check_tiles_are_set(const ir::Function& function, const ir::Region& body) {
  const auto unset = ir::find_initialisation(function, body).certain;
  if (!unset) return;
  const ir::Op& user = function[unset->user];
  const ir::Op& tile = function[unset->object];
  const bool is_local = tile.code == Opcode::array;
  fail(user.location, R"({} reads an unset element of the {} "{}"; {})", info(user.code).name,
       is_local ? "local tile" : "tile", tile.name,
       is_local ? "store to it first" : "give declare_tile an initial value");
}

TensorInfo declared_type(const Handle& tensor) {
  const ir::Type type = type_of(tensor);
  const ir::Op& memory = tensor.writer->function()[tensor.id];
  if (memory.code != Opcode::argument) return {type.element, type.shape};
  const DataType element = tensor.writer->signature.arguments[memory.position()].declared_element();
  return {element, as_counted(element, {type.shape}).shape};
}

/// A distance in an argument's memory, in the elements that the user declared.
Value in_elements(const Emitter& emit, Id memory, Id distance) {
  return emit.value(emit.is_packed(memory)
                        ? emit.apply(Opcode::mul, {distance, emit.index_constant(2)})
                        : distance);
}

}  // namespace

DataType TensorOperand::type() const { return declared_type(handle_).type; }
Shape TensorOperand::shape() const { return declared_type(handle_).shape; }
int TensorOperand::rank() const { return type_of(handle_).rank(); }

Value TensorOperand::dim(int axis, SourceLocation location) const {
  const Emitter emit{"dim", handle_.writer, location};
  return emit.value(emit.extent(emit.use(handle_), emit.axis(axis, rank())));
}

Value TensorOperand::stride(int axis, SourceLocation location) const {
  const Emitter emit{"stride", handle_.writer, location};
  const Id memory = emit.use(handle_);
  axis = emit.axis(axis, rank());
  if (emit.builder()[memory].code == Opcode::array) {
    return emit.value(emit.index_constant(dense_strides(shape())[axis]));
  }
  const Id stride = emit.builder().add(Opcode::stride, {memory}, ir::Axis{axis});
  return axis + 1 == rank() ? emit.value(stride) : in_elements(emit, memory, stride);
}

Value TensorOperand::offset(SourceLocation location) const {
  const Emitter emit{"offset", handle_.writer, location};
  const Id memory = emit.use(handle_);
  if (emit.builder()[memory].code == Opcode::array) return emit.value(emit.index_constant(0));
  return in_elements(emit, memory, emit.builder().add(Opcode::offset, {memory}));
}

KernelWriter::KernelWriter(std::string name, SourceLocation location)
    : state_{std::make_shared<WriterState>()} {
  state_->signature.name = std::move(name);
  state_->signature.location = location;
}

Kernel KernelWriter::emit_kernel(SourceLocation location) {
  const Emitter emit{"emit_kernel", state_, location};
  emit.check_top_level();
  const ir::Region& body = emit.builder().current();
  check_divergence(state_->function(), body);
  check_group_size_is_hidden(state_->signature, state_->function(), body);
  check_tiles_are_set(state_->function(), body);
  if (std::optional<ir::Cover>& cover = state_->signature.cover) {
    cover->runs_spare_items =
        state_->function().group_size && ir::tiles_meet(*cover, state_->function(), body);
  }
  ir::mark_accesses(state_->signature, state_->function(), body);

  ir::Function function = emit.builder().finish();
  function.signature = std::make_shared<const ir::Signature>(state_->signature);
  const Kernel& kernel = state_->emitted.emplace(KernelInternals::wrap(std::move(function)));
  ir::verify(KernelInternals::function(kernel));
  return kernel;
}

TensorOperand KernelWriter::declare_tensor_argument(std::string name, const TensorInfo& info,
                                                    SourceLocation location) {
  const Emitter emit{"declare_tensor_argument", state_, location};
  check_storable(emit, name, info.type);
  if (rank_of(info.shape) > limits::rank) {
    emit.refuse("the shape {} of '{}' has more than {} axes", to_string(info.shape), name,
                limits::rank);
  }
  for (const std::int64_t extent : info.shape) {
    if (extent < 0 && extent != dynamic)
      emit.refuse("'{}' has the negative extent {}", name, extent);
  }
  check_format(emit, name, info);
  const ir::Type type{ir::Type::Kind::memory, is_nibble(info.type) ? u8 : info.type,
                      as_stored(info.type, {info.shape}, location).shape};
  const Id id = declare_argument(emit, std::move(name), type);
  if (is_nibble(info.type)) state_->signature.arguments.back().nibbles = info.type;
  state_->signature.arguments.back().format = info.format;
  state_->signature.arguments.back().space = info.space;
  return HandleInternals::tensor(emit.handle(id));
}

Value KernelWriter::declare_scalar_argument(std::string name, DataType type,
                                            SourceLocation location) {
  const Emitter emit{"declare_scalar_argument", state_, location};
  if (is_low_bit(type))
    emit.refuse("'{}' cannot be {}; pass a wider type, and cast it", name, name_of(type));
  return emit.value(declare_argument(emit, std::move(name), ir::Type::value(type)));
}

void KernelWriter::require(const Operand& condition, std::string message) {
  const Emitter emit{"require", state_, {condition}};
  emit.check_top_level();
  ir::HostExpression expression = host_expression(emit, emit.use_as_condition(condition));
  state_->signature.requirements.push_back(
      {std::move(expression), std::move(message), emit.location()});
}

void KernelWriter::require_apart(const TensorOperand& written, const TensorOperand& other,
                                 SourceLocation location) {
  set_overlap_rule({"require_apart", state_, location}, written, other, ir::OverlapRule::apart);
}

void KernelWriter::allow_overlap(const TensorOperand& a, const TensorOperand& b,
                                 SourceLocation location) {
  set_overlap_rule({"allow_overlap", state_, location}, a, b, ir::OverlapRule::allowed);
}

Tile KernelWriter::declare_tile(std::string name, const TileInfo& info, SourceLocation location) {
  const Emitter emit{"declare_tile", state_, location};
  return HandleInternals::tile(declare_variable(emit, std::move(name), info), location);
}

Tile KernelWriter::declare_tile(std::string name, const TileInfo& info, const Operand& initial) {
  const Emitter emit{"declare_tile", state_, {initial}};
  const Id value = emit.use(initial, info.type);
  Place place = declare_variable(emit, std::move(name), info);
  emit.write(place, value);
  return HandleInternals::tile(std::move(place), emit.location());
}

Value KernelWriter::declare_constant_tile(const ConstantData& data, SourceLocation location) {
  const Emitter emit{"declare_constant_tile", state_, location};
  ir::Constant constant{data.values()};
  if (constant.values.empty()) emit.refuse("the data is used after it was moved from");
  if (std::ranges::count(constant.values, constant.values.front()) == std::ssize(constant.values)) {
    constant.values = {data.values().front()};
  }
  return emit.value(emit.builder().add(Opcode::constant, {}, std::move(constant),
                                       ir::Type::value(data.type(), data.shape())));
}

Value KernelWriter::constant(DataType type, Scalar value, SourceLocation location) {
  const Emitter emit{"constant", state_, location};
  return emit.value(emit.constant(type, value));
}

Value KernelWriter::iota(const Shape& shape, int axis, SourceLocation location) {
  const Emitter emit{"iota", state_, location};
  return emit.value(emit.iota(shape, emit.axis(axis, rank_of(shape))));
}

TensorOperand KernelWriter::declare_local_tile(std::string name, const TensorInfo& info,
                                               SourceLocation location) {
  const Emitter emit{"declare_local_tile", state_, location};
  check_storable(emit, name, info.type);
  if (std::ranges::count(info.shape, dynamic) > 0) {
    emit.refuse("'{}' needs a static shape, not {}", name, to_string(info.shape));
  }
  if (info.format || info.space != AddressSpace::global)
    emit.refuse("'{}' is a local tile, which takes no format or address space", name);
  const Id array =
      emit.builder().array(info.type, info.shape, std::move(name), {.space = ir::Space::local});
  return HandleInternals::tensor(emit.handle(array));
}

}  // namespace tw
