// Parts of a group that multiply at the same time also wait, and compute on the results, at the
// same time, and the matrix unit then idles. If they take turns, one's products hide the other's
// softmax.
#include <algorithm>
#include <span>

#include "analysis/nesting.hpp"
#include "analysis/products.hpp"
#include "lower/notes.hpp"
#include "lower/passes.hpp"
#include "lower/rewriter.hpp"
#include "target/matrix_instruction.hpp"

namespace tw::passes {
namespace {

/// A part that had the turn there could wait for one that waits for the turn.
bool may_meet_group(const Op& op) {
  return op.code == Opcode::barrier || op.code == Opcode::shuffle || op.has<Reduction>() ||
         op.code == Opcode::convert_layout;
}

}  // namespace

Function take_turns(Function function, const Target& /*target*/) {
  if (function.producer_items == 0) return function;
  const Nesting nesting{function};
  const auto first_wait = static_cast<Id>(
      std::ranges::find(function.ops, Opcode::wait_copy, &Op::code) - function.ops.begin());
  const Id loop = nesting.parent(first_wait);
  std::vector<Id> products;  // Their writes, where they run.
  for (Id id = 0; id < std::ssize(function.ops); ++id) {
    const Op& op = function[id];
    if (op.code != Opcode::write || !is_asynchronous(function[op.operands[1]])) continue;
    if (nesting.parent(id) != loop) return function;
    products.push_back(id);
  }
  const auto plan_of = [&](Id product) -> Product& {
    return std::get<Product>(function[function[product].operands[1]].attribute);
  };
  const auto stays = [&](Id product) { return plan_of(product).stays_in_flight; };
  if (!function[loop].is_loop() || std::ranges::all_of(products, stays) ||
      items_per_group(function) == plan_of(products[0]).instruction->family->items())
    return function;

  const auto is_clear = [&](Id first, Id end) {
    return std::ranges::none_of(std::span{function.ops}.subspan(first, end - first),
                                may_meet_group);
  };
  for (std::size_t i = 0; i + 1 < products.size(); ++i) {
    if (stays(products[i]) && !is_clear(products[i], products[i + 1])) return function;
  }
  if (stays(products.back())) {
    const Id end = nesting.last(loop) + 1;
    if (end == std::ssize(function.ops) || function[end].code != Opcode::wait_products ||
        !is_clear(products.back(), end) || !is_clear(loop, products.front()))
      return function;
  }
  for (const Id product : products) plan_of(product).takes_turns = true;
  add_note(function.notes, {function[loop].location, "the parts of the group multiply in turn"});
  return function;
}

}  // namespace tw::passes
