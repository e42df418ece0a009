#include "ir/function.hpp"

#include <algorithm>

#include "ir/signature.hpp"

namespace tw::ir {

TensorFormat assumed_format(const Function& function, int position) {
  if (function.assumptions) return function.assumptions->facts.tensors[position].format;
  return function.signature->arguments[position].format.value_or(TensorFormat{});
}

TensorFormat bound_format(const Function& function, int position) {
  const TensorFormat format = assumed_format(function, position);
  const bool is_written = function.signature->arguments[position].written;
  if (format.storage() != tw::Storage::image_buffer || !is_written) return format;
  return {tw::Storage::buffer, format.layout()};
}

TensorFormat format_of(const Function& function, Id memory) {
  const Op& op = function[memory];
  return op.code == Opcode::argument ? bound_format(function, op.position()) : TensorFormat{};
}

TensorFacts facts_of(const Function& function, Id memory) {
  if (function[memory].code != Opcode::argument || !function.assumptions) return {};
  return function.assumptions->facts.tensors[function[memory].position()];
}

std::int64_t bytes_of(const Function& function, DataType element) {
  const bool is_narrow = function.assumptions && !function.assumptions->facts.wide_index;
  return static_cast<std::int64_t>(size_of(element == index && is_narrow ? i32 : element));
}

std::int64_t items_per_group(const Function& function) {
  const auto [x, y, z] = function.group_size.value_or(std::array{1, 1, 1});
  return std::int64_t{x} * y * z;
}

std::array<int, 3> launched_group_size(const Function& function) {
  std::array size = function.group_size.value_or(std::array{1, 1, 1});
  size[0] += function.producer_items;
  return size;
}

std::int64_t items_as_written(const Function& function) {
  const auto [x, y, z] = function.group_size.value_or(std::array{1, 1, 1});
  return function.serialised_items * x * y * z;
}

DataType device_type(const Function& function, DataType element) {
  if (element != index) return element;
  return function.assumptions && function.assumptions->facts.wide_index ? i64 : i32;
}

std::optional<Scalar> splat_of(const Op& op) {
  if (op.code != Opcode::constant) return std::nullopt;
  const std::vector<Scalar>& values = op.get<Constant>().values;
  if (values.size() != 1) return std::nullopt;
  return values.front();
}

std::int64_t moved_width(const Function& function, const Op& access) {
  const bool stores = access.code == Opcode::store_flat;
  return element_count((stores ? function.type(access.operands[2]) : access.type).shape);
}

bool is_collective(const Function& function, const Op& op) {
  if (op.code == Opcode::barrier || op.code == Opcode::shuffle) return true;
  if (op.has<Access>() && op.get<Access>().scope == Scope::group) return true;
  if (op.has<Text>() && op.get<Text>().scope == Scope::group) return true;
  const auto is_group = [&](Id id) { return function.type(id).scope == Scope::group; };
  return op.type.scope == Scope::group || std::ranges::any_of(op.operands, is_group);
}

std::vector<Id> written_by(const Function& function, const Op& op) {
  if (op.effect() == Effect::writes) return {op.operands.front()};
  if (op.code != Opcode::raw) return {};
  std::vector<Id> written = op.operands;
  std::erase_if(written, [&](Id id) { return function.type(id).kind == Type::Kind::value; });
  return written;
}

std::vector<int> count_uses(const Function& function) {
  std::vector<int> uses(function.ops.size(), 0);
  function.walk([&](Id id) {
    for (const Id operand : function[id].operands) ++uses[operand];
  });
  return uses;
}

void renumber(Function& function) {
  std::vector<Op>& ops = function.ops;
  std::vector<Id> numbers(ops.size(), no_id);
  Id count = 0;
  function.walk([&](Id id) { numbers[id] = count++; });
  const auto update = [&](std::vector<Id>& ids) {
    for (Id& id : ids) id = numbers[id];
  };
  update(function.body);

  for (Id id = 0; id < std::ssize(ops); ++id) {
    if (numbers[id] == no_id) continue;
    update(ops[id].operands);
    std::ranges::for_each(ops[id].regions, update);
  }

  // The operations move within their array, since a second one would cost a page fault for every
  // few of them. Each swap puts one in its final place.
  for (Id id = 0; id < std::ssize(ops); ++id) {
    while (numbers[id] != no_id && numbers[id] != id) {
      const Id place = numbers[id];
      if (numbers[place] == no_id) {
        ops[place] = std::move(ops[id]);
      } else {
        std::swap(ops[place], ops[id]);
      }
      std::swap(numbers[place], numbers[id]);
    }
  }
  ops.erase(ops.begin() + count, ops.end());
}

}  // namespace tw::ir
