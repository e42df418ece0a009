#include "ir/signature.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "ir/function.hpp"

namespace tw::ir {

void mark_accesses(Signature& signature, const Function& function, const Region& body) {
  function.walk(body, [&](Id id) {
    const Op& op = function[id];
    if (!op.has<Access>() && op.code != Opcode::raw) return;
    for (const Id operand : op.operands) {
      const Op& memory = function[operand];
      if (memory.code != Opcode::argument || memory.type.kind != Type::Kind::memory) continue;
      Argument& argument = signature.arguments[memory.position()];
      const bool is_constant = argument.space == AddressSpace::constant;
      if (is_constant && op.effect() == Effect::writes) {
        fail(op.location, "{}: '{}' is in constant memory", info(op.code).name, argument.name);
      }
      argument.read |= op.code != Opcode::store;
      argument.written |= op.code != Opcode::load && !is_constant;
    }
  });
}

bool tiles_meet(const Cover& cover, const Function& function, const Region& body) {
  if (cover.scope != Scope::item) return false;
  bool meet = false;
  function.walk(body, [&](Id id) {
    const Op& op = function[id];
    meet = meet || op.code == Opcode::local_id || op.code == Opcode::array ||
           op.code == Opcode::raw || is_collective(function, op);
  });
  return meet;
}

void check_is_unpacked(const Argument& argument, std::string_view use, SourceLocation location) {
  if (!argument.nibbles) return;
  fail(location, "\"{}\" has two {} in a byte, and cannot be {}", argument.name,
       name_of(*argument.nibbles), use);
}

int find_tensor(const Signature& signature, std::string_view name, SourceLocation location) {
  std::vector<std::string_view> names;
  std::vector<int> found;
  for (int position = 0; position < std::ssize(signature.arguments); ++position) {
    const Argument& argument = signature.arguments[position];
    if (argument.type.kind != Type::Kind::memory || argument.owned) continue;
    names.push_back(argument.name);
    if (argument.name == name) found.push_back(position);
  }
  if (found.size() != 1) {
    fail(location, R"(kernel "{}" takes {} tensor named "{}"; its tensors are {})", signature.name,
         found.empty() ? "no" : "more than one", name, fmt::join(names, ", "));
  }
  check_is_unpacked(signature.arguments[found.front()], "linked to pieces or owned", location);
  return found.front();
}

const Cover& cover_for_window(const Signature& signature, SourceLocation location) {
  if (!signature.cover)
    fail(location, "kernel \"{}\" has no cover, so a window has nothing to select", signature.name);
  for (int position = 0; const Argument& argument : signature.arguments) {
    if (position++ == signature.cover->argument || argument.written)
      check_is_unpacked(argument, "clipped to a window", location);
  }
  return *signature.cover;
}

}  // namespace tw::ir
