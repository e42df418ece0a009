#include "lower/notes.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace tw::passes {

std::string describe_access(const ir::Function& function, const ir::Op& access,
                            std::string_view text) {
  const bool is_atomic =
      access.code == ir::Opcode::atomic || access.code == ir::Opcode::atomic_flat;
  const std::string_view plain = access.effect() == ir::Effect::reads ? "load of" : "store to";
  return fmt::format("line {}: the {} {:?} {}", access.location.line(),
                     is_atomic ? "atomic on" : plain, function[access.operands[0]].name, text);
}

void add_note(ir::Function& function, std::string note) {
  if (std::ranges::count(function.notes, note) == 0) function.notes.push_back(std::move(note));
}

}  // namespace tw::passes
