#include "lower/notes.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace tw::passes {

ir::Note describe_access(const ir::Function& function, const ir::Op& access,
                         std::string_view text) {
  const bool is_atomic =
      access.code == ir::Opcode::atomic || access.code == ir::Opcode::atomic_flat;
  const std::string_view plain = access.effect() == ir::Effect::reads ? "load of" : "store to";
  return {access.location, fmt::format("the {} {:?} {}", is_atomic ? "atomic on" : plain,
                                       function[access.operands[0]].name, text)};
}

void add_note(std::vector<ir::Note>& notes, ir::Note note) {
  const auto is_same = [&](const ir::Note& other) {
    return other.location.line() == note.location.line() && other.text == note.text;
  };
  if (std::ranges::none_of(notes, is_same)) notes.push_back(std::move(note));
}

}  // namespace tw::passes
