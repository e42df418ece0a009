#include "aot/host_function.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "abi/launch.hpp"
#include "aot/expressions.hpp"
#include "aot/kernel_tables.hpp"
#include "ir/host_expression.hpp"
#include "ir/kernel_internals.hpp"
#include "support/nibbles.hpp"
#include "support/packing.hpp"
#include "writer/host_expression.hpp"

namespace tw::aot {

HostFunction::HostFunction(CFile& file, const std::string& name, Target target)
    : file_{file},
      target_{std::move(target)},
      values_{name},
      state_{detail::HandleInternals::handle(values_.constant(index, 0)).writer} {}

std::vector<ir::Argument> HostFunction::parameters() const {
  const auto first = state_->signature.arguments.begin();
  return {first, first + parameter_count_};
}

std::string HostFunction::c_parameter(const ir::Argument& parameter, std::string_view name) {
  const DataType type = parameter.type.element;
  if (!parameter.type.is_scalar()) return fmt::format("const tw_tensor* {}", name);
  if (type == boolean) return fmt::format("bool {}", name);
  if (type == f32 || type == f64)
    return fmt::format("{} {}", type == f32 ? "float" : "double", name);
  return fmt::format("{}int{}_t {}", is_signed_integer(type) ? "" : "u", bit_width_of(type), name);
}

std::string HostFunction::define() const {
  std::string list;
  for (int position = 0; position < parameter_count_; ++position)
    list += ", " + c_parameter(declared(position), fmt::format("a{}", position));
  file_.room.stages = std::max(file_.room.stages, stages_);
  file_.room.temporaries = std::max(file_.room.temporaries, temporaries_);
  return file_.define(
      "function", "tw_status",
      fmt::format(
          "(tw_session* s{}) {{\n  tw_value v[{}];\n  (void)v;\n{}  return tw_enqueue(s);\n}}",
          list, state_->signature.arguments.size() + 1, body_));
}

int HostFunction::position_of(const writer::Emitter& emit, const TensorOperand& tensor) const {
  const int position = state_->function()[emit.use(tensor)].position();
  if (!in_scope_.contains(position))
    emit.refuse("a tensor is used outside the branch that made it");
  return position;
}

std::string HostFunction::compute(const writer::Emitter& emit, ir::Id value) {
  const ir::HostExpression expression = writer::host_expression(emit, value);
  for (const ir::Op& op : expression.ops) {
    if (op.code == ir::Opcode::argument && !in_scope_.contains(op.position()))
      emit.refuse("a tensor is used outside the branch that made it");
  }
  return define_expression(file_, expression) + "(v)";
}

void HostFunction::write_cases(const std::vector<std::pair<std::string, Body>>& cases,
                               const Body& otherwise) {
  for (std::string start; const auto& [condition, body] : cases) {
    write_line(fmt::format("{}if ({}) {{", std::exchange(start, "} else "), condition));
    write_block(body);
  }
  if (otherwise || cases.empty()) {
    write_line(cases.empty() ? "{" : "} else {");
    write_block(otherwise);
  }
  write_line("}");
}

void HostFunction::write_refusal(const std::string& message) {
  write_line(fmt::format("return tw_fail(s, TW_BAD_ARGUMENT, \"%s\", {});", c_string(message)));
}

void HostFunction::write_line(const std::string& line) {
  body_ += fmt::format("{:{}}{}\n", "", 2 * depth_, line);
}

void HostFunction::write_block(const Body& body) {
  const std::set<int> outer = in_scope_;
  ++depth_;
  if (body) body();
  --depth_;
  in_scope_ = outer;
}

void HostFunction::check_is_declaring(const writer::Emitter& emit) const {
  if (depth_ > 1 || parameter_count_ < std::ssize(state_->signature.arguments))
    emit.refuse("arguments come before temporaries and views, and outside branches");
}

void HostFunction::bind_parameter() {
  const int position = parameter_count_++;
  const ir::Argument& parameter = declared(position);
  const DataType type = parameter.type.element;
  in_scope_.insert(position);
  if (parameter.type.is_scalar()) {
    const std::string to_bits =
        type == f32 || type == f64 ? fmt::format("tw_bits_of_{}", name_of(type)) : "(int64_t)";
    write_line(fmt::format("v[{0}].bits = {1}(a{0});", position, to_bits));
    return;
  }
  const std::string row =
      describe_parameter(file_, parameter, parameter.format.value_or(TensorFormat{}));
  write_line(fmt::format("TW_TRY(tw_bind(s, &v[{0}], &{1}, a{0}));", position,
                         file_.define("parameter", "const tw_parameter", " = " + row + ";")));
}

std::pair<TensorOperand, std::string> HostFunction::add_tensor(const writer::Emitter& emit,
                                                               DataType type, const Coords& shape,
                                                               const Coords& strides,
                                                               const Operand& offset) {
  const auto compute_each = [&](const Coords& numbers) {
    std::vector<std::string> texts;
    for (const Operand& each : numbers)
      texts.push_back(compute(emit, emit.use_as_scalar_index(each, "each number")));
    return texts;
  };
  const std::string extents = c_list(compute_each(shape), "0");
  const std::string steps =
      strides.empty() ? "NULL" : "(const int64_t[])" + c_list(compute_each(strides), "");
  std::string geometry = fmt::format("(tw_tensor){{NULL, {}, {}, {}, {}, {}}}", c_enumerator(type),
                                     shape.size(), extents, steps, compute_each({offset})[0]);
  in_scope_.insert(static_cast<int>(state_->signature.arguments.size()));
  return {values_.declare_tensor_argument("temporary", {type, Shape(shape.size(), dynamic)},
                                          emit.location()),
          std::move(geometry)};
}

/// Checks what is known before any call, and returns the format that the kernel gets.
TensorFormat HostFunction::check_tensor(const writer::Emitter& emit, const ir::Signature& signature,
                                        int position, int given) const {
  const ir::Argument& wanted = signature.arguments[position];
  const TensorFormat format = declared(given).format.value_or(TensorFormat{});
  Shape shape = declared(given).type.shape;
  for (int axis = 0; axis < std::min(rank_of(shape), wanted.type.rank()); ++axis) {
    if (shape[axis] == dynamic) shape[axis] = wanted.type.shape[axis];
  }
  std::ranges::replace(shape, dynamic, 1);
  abi::check_tensor(
      signature, position,
      {declared(given).declared_element(), shape, dense_strides(shape), 0, nullptr, format},
      emit.location());
  return wanted.format.value_or(format);
}

}  // namespace tw::aot

namespace tw {

const Target& HostWriter::target() const { return function_.target(); }

TensorOperand HostWriter::declare_tensor_argument(std::string name, const TensorInfo& info,
                                                  SourceLocation location) {
  function_.check_is_declaring(function_.emitter("declare_tensor_argument", location));
  TensorOperand tensor = function_.values_.declare_tensor_argument(std::move(name), info, location);
  function_.bind_parameter();
  return tensor;
}

Value HostWriter::declare_scalar_argument(std::string name, DataType type,
                                          SourceLocation location) {
  function_.check_is_declaring(function_.emitter("declare_scalar_argument", location));
  Value value = function_.values_.declare_scalar_argument(std::move(name), type, location);
  function_.bind_parameter();
  return value;
}

HostOperands HostWriter::declare_arguments_of(const Kernel& kernel, SourceLocation location) {
  HostOperands operands;
  for (const ir::Argument& argument : KernelInternals::function(kernel).signature->arguments) {
    const DataType type = argument.declared_element();
    if (argument.type.is_scalar()) {
      operands.emplace_back(
          Operand{declare_scalar_argument(argument.name, type, location), location});
    } else if (!argument.owned) {
      const TensorInfo info{type, as_counted(type, {argument.type.shape}).shape, argument.format};
      operands.emplace_back(declare_tensor_argument(argument.name, info, location));
    }
  }
  return operands;
}

void HostWriter::require(const Operand& condition, const std::string& message) {
  const writer::Emitter emit{"require", function_.state_, {condition}};
  const ir::Id holds = emit.use_as_condition(condition);
  const std::string text =
      ir::spell(writer::host_expression(emit, holds), function_.state_->signature);
  const auto refuse = [&] {
    function_.write_refusal(fmt::format("the call fails the requirement {}{}{}", text,
                                        message.empty() ? "" : ": ", message));
  };
  function_.write_cases({{"!" + function_.compute(emit, holds), refuse}}, {});
}

TensorOperand HostWriter::temporary(DataType type, const Coords& shape, SourceLocation location) {
  const writer::Emitter emit = function_.emitter("temporary", location);
  const auto [tensor, geometry] = function_.add_tensor(emit, type, shape, {}, 0);
  ++function_.temporaries_;
  function_.write_line(fmt::format("TW_TRY(tw_temporary(s, &v[{}], ({})));",
                                   function_.position_of(emit, tensor), geometry));
  return tensor;
}

TensorOperand HostWriter::view(const TensorOperand& tensor, const Coords& shape,
                               const Coords& strides, const Operand& offset,
                               SourceLocation location) {
  const writer::Emitter emit = function_.emitter("view", location);
  const int whole = function_.position_of(emit, tensor);
  if (const TensorFormat format = function_.declared(whole).format.value_or(TensorFormat{});
      has_texels(format))
    emit.refuse("{} has no strides or offset", to_string(format));
  if (!strides.empty() && strides.size() != shape.size())
    emit.refuse("there are {} extents and {} strides", shape.size(), strides.size());
  const auto [part, geometry] = function_.add_tensor(emit, tensor.type(), shape, strides, offset);
  function_.write_line(fmt::format("TW_TRY(tw_view(s, &v[{}], &v[{}], ({})));",
                                   function_.position_of(emit, part), whole, geometry));
  return part;
}

void HostWriter::if_else(const Operand& condition, const Body& body, const Body& otherwise) {
  const writer::Emitter emit{"if_else", function_.state_, {condition}};
  function_.write_cases({{function_.compute(emit, emit.use_as_condition(condition)), body}},
                        otherwise);
}

void HostWriter::launch(const Kernel& kernel, const HostOperands& operands,
                        const std::vector<LaunchFacts>& variants, SourceLocation location) {
  const writer::Emitter emit = function_.emitter("launch", location);
  const ir::Signature& signature = *KernelInternals::function(kernel).signature;
  abi::check_count(signature, operands.size(), location);

  std::vector<std::string> lines;
  std::vector<TensorFormat> formats;
  auto next = operands.begin();
  for (int position = 0; position < std::ssize(signature.arguments); ++position) {
    const ir::Argument& wanted = signature.arguments[position];
    formats.push_back(wanted.format.value_or(TensorFormat{}));
    if (wanted.owned) continue;
    if (const auto* tensor = std::get_if<TensorOperand>(&*next)) {
      const int given = function_.position_of(emit, *tensor);
      formats.back() = function_.check_tensor(emit, signature, position, given);
      lines.push_back(fmt::format("a[{}] = v[{}];", position, given));
    } else {
      if (!wanted.type.is_scalar()) emit.refuse("argument \"{}\" must be a tensor", wanted.name);
      const ir::Id value = emit.use(std::get<Operand>(*next), wanted.type.element);
      if (emit.element(value) != wanted.type.element)
        emit.refuse("argument \"{}\" must be {}, not {}: cast it", wanted.name,
                    name_of(wanted.type.element), name_of(emit.element(value)));
      lines.push_back(fmt::format("a[{}].bits = {};", position, function_.compute(emit, value)));
    }
    ++next;
  }

  const aot::KernelTables tables =
      aot::define_kernel(function_.file_, kernel, target(), formats, variants);
  for (std::size_t position = 0; position < formats.size(); ++position) {
    if (tables.constants[position].empty()) continue;
    lines.push_back(fmt::format("TW_TRY(tw_own(s, &a[{0}], &{1}[{0}], &{2}));", position,
                                tables.parameters, tables.constants[position]));
  }
  ++function_.stages_;
  function_.write_cases({}, [&] {
    function_.write_line(fmt::format("tw_value a[{}] = {{0}};", formats.size() + 1));
    for (const std::string& line : lines) function_.write_line(line);
    function_.write_line(fmt::format("TW_TRY(tw_plan(s, &{}, a));", tables.kernel));
  });
}

}  // namespace tw
