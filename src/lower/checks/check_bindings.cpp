#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "ir/signature.hpp"
#include "lower/passes.hpp"
#include "lower/rewriter.hpp"
#include "target/bindings.hpp"

namespace tw::passes {
namespace {

using target::Binding;

Binding binding_of(const Function& function, int position) {
  const Argument& argument = function.signature->arguments[position];
  if (bound_format(function, position).storage() != tw::Storage::buffer)
    return argument.written ? Binding::written_image : Binding::read_image;
  return argument.space == AddressSpace::constant ? Binding::constant_buffer : Binding::buffer;
}

}  // namespace

void check_bindings(const Function& function, const Target& target) {
  std::map<std::string_view, int> counts;
  const auto count = [&](Binding binding, const Op& memory, const Op& user) {
    for (const auto [what, most] : limits_of(binding, target)) {
      if (++counts[what] <= most) continue;
      fail(user.location, "{} can give a kernel {} {}, and \"{}\" is one more", target.name, most,
           what, memory.name);
    }
  };
  std::set<int> arguments;
  std::set<Id> tables;
  function.walk([&](Id id) {
    const Op& op = function[id];
    if (op.category() == Category::source) return;
    for (const Id operand : op.operands) {
      const Op& memory = function[operand];
      if (memory.code == Opcode::argument && !memory.type.is_scalar()) {
        if (arguments.insert(memory.position()).second)
          count(binding_of(function, memory.position()), memory, op);
      } else if (memory.code == Opcode::array && memory.get<Placement>().space == Space::constant) {
        if (tables.insert(operand).second) count(Binding::table, memory, op);
      }
    }
  });
}

}  // namespace tw::passes
