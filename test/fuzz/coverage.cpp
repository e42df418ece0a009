#include "fuzz/coverage.hpp"

#include <array>

#include "ir/kernel_access.hpp"

namespace tw::fuzz {

Coverage Coverage::of(const Sample& sample) {
  Coverage used;
  const ir::Function& function = KernelAccess::function(sample.kernel);
  function.walk([&](ir::Id id) {
    const ir::Op& op = function[id];
    used.opcodes.set(static_cast<std::size_t>(op.code));
    if (op.type.kind == ir::Type::Kind::none) return;
    used.types.set(static_cast<std::size_t>(op.type.element));
    if (op.type.scope == ir::Scope::uniform) return;
    used.scopes.set(op.type.scope == ir::Scope::item ? 0 : 1);
  });
  for (const Border border : sample.borders) used.borders.set(static_cast<std::size_t>(border));
  return used;
}

Coverage& Coverage::operator|=(const Coverage& other) {
  opcodes |= other.opcodes;
  types |= other.types;
  scopes |= other.scopes;
  borders |= other.borders;
  return *this;
}

std::vector<std::string> Coverage::gaps() const {
  std::vector<std::string> gaps;
  const auto require = [&](bool used, std::string_view kind, std::string_view name) {
    if (!used) gaps.push_back(fmt::format("{} {}", kind, name));
  };
  for (std::size_t i = 0; i < opcodes.size(); ++i) {
    const ir::OpcodeInfo& row = info(static_cast<ir::Opcode>(i));
    if (row.category == ir::Category::lowered || row.code == ir::Opcode::raw) continue;
    require(opcodes[i], "opcode", row.name);
  }
  for (std::size_t i = 0; i < types.size(); ++i) {
    require(types[i], "type", name_of(static_cast<DataType>(i)));
  }
  require(scopes[0], "scope", "item");
  require(scopes[1], "scope", "group");
  constexpr std::array border_names{"fill", "clamp", "skip", "unchecked"};
  for (std::size_t i = 0; i < borders.size(); ++i)
    require(borders[i], "border", border_names.at(i));
  return gaps;
}

}  // namespace tw::fuzz
