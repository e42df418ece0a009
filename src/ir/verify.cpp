#include <fmt/format.h>

#include <algorithm>

#include "ir/combiner.hpp"
#include "ir/function.hpp"
#include "support/diagnostics.hpp"

namespace tw::ir {
namespace {

class Verifier {
 public:
  explicit Verifier(const Function& function)
      : function_{function}, visible_(function.ops.size()), seen_(function.ops.size()) {}

  void check(const Region& region, bool in_loop) {
    for (const Id id : region) {
      expect(id >= 0 && id < std::ssize(seen_), "a region holds an operation that does not exist");
      const Op& op = function_[id];
      expect(!seen_[id], "an operation stands in two places");
      seen_[id] = true;
      check_structure(op, in_loop);
      check_stage(op);
      // A loop's counter is visible inside it alone; any other result only after it.
      visible_[id] = op.code == Opcode::for_range;
      for (const Region& inner : op.regions) check(inner, in_loop || op.is_loop());
      visible_[id] = op.regions.empty();
    }
    for (const Id id : region) visible_[id] = false;
  }

 private:
  void require(bool holds, const Op& op, std::string_view problem) const {
    if (holds) return;
    fail_internally(fmt::format("at the stage \"{}\", the {} of line {} {}",
                                stage_name(function_.stage), info(op.code).name, op.location.line(),
                                problem));
  }

  void check_structure(const Op& op, bool in_loop) const {
    const OpcodeInfo& row = info(op.code);
    const auto operands = std::ssize(op.operands);
    require(operands >= row.min_operands && operands <= row.max_operands, op,
            "has the wrong number of operands");
    for (const Id operand : op.operands) {
      require(operand >= 0 && operand < std::ssize(visible_) && visible_[operand], op,
              "has an operand that is not defined where it is used");
    }
    require(row.accepts(op.attribute.index()), op, "has the wrong kind of attribute");
    require(std::ssize(op.regions) == row.regions, op, "has the wrong number of regions");
    require(in_loop || !op.is(Flag::leaves_loop), op, "stands outside any loop");
    require(type_by_rule(op) == op.type, op, "has a type that is not what its rule gives");
    if (const CombinerRegion* region = combiner_region(op)) check_combiner(op, *region);
  }

  void check_combiner(const Op& owner, const CombinerRegion& region) const {
    const Function& inner = region.function;
    verify(inner);
    const auto arguments = static_cast<Id>(owner.operands.size()) + 1;
    require(arguments <= std::ssize(inner.ops), owner, "has a combiner with too few arguments");
    for (Id id = 0; id < std::ssize(inner.ops); ++id) {
      const Op& op = inner[id];
      if (id < arguments) {
        const Type& given = function_.type(owner.operands[std::max(id - 1, 0)]);
        require(op.code == Opcode::argument && op.type == Type::value(given.element) &&
                    (id < CombinerRegion::first_capture || given.is_scalar()),
                owner, "does not match its combiner's arguments");
      } else {
        require(op.type.is_scalar() &&
                    (op.code == Opcode::constant || op.category() == Category::elementwise),
                owner, "has a combiner that does more than compute on scalars");
      }
    }
    require(region.result >= 0 && region.result < std::ssize(inner.ops) &&
                inner.type(region.result).element == owner.type.element,
            owner, "has a combiner that does not give its element type");
  }

  [[nodiscard]] Type type_by_rule(const Op& op) const {
    try {
      return info(op.code).rule(function_, op);
    } catch (const Error& error) {
      fail_internally(error.what());
    }
  }

  void check_stage(const Op& op) const {
    const Stage stage = function_.stage;
    const auto [first, last] = info(op.code).stages;
    require(stage >= first && stage <= last, op, "is not allowed");
    require(stage == Stage::written || !op.has<Specialisation>(), op, "is not resolved");
    if (stage == Stage::written || stage >= Stage::expanded)
      require(op.layout == nullptr, op, "has a layout");
    if (stage >= Stage::expanded) {
      check_belongs_to_one_item(op);
      return;
    }
    if (op.code == Opcode::on_subgroups) check_subgroups(op);
    if (stage >= Stage::staged) check_staged_products(op);
    if (stage >= Stage::statements) check_statement_form(op);
    if (stage >= Stage::laid_out) {
      const bool needs_layout =
          op.code == Opcode::variable || op.code == Opcode::write || op.code == Opcode::store;
      require(!needs_layout || op.layout != nullptr, op, "has no layout");
    }
  }

  void check_staged_products(const Op& op) const {
    if (op.code == Opcode::matmul) {
      require(reads_variable(op.operands[0]) && reads_variable(op.operands[1]), op,
              "has an operand that is not read from a variable");
    }
    for (const Id operand : op.operands) {
      const Op& product = function_[operand];
      if (product.code != Opcode::matmul) continue;
      require(writes_whole_variable(op), op, "uses a product that is not in its accumulator");
      const Op& addend = function_[product.operands[2]];
      require(addend.type.is_scalar() ||
                  (addend.code == Opcode::read && addend.operands[0] == op.operands[0]),
              op, "does not accumulate a product in place");
    }
  }

  void check_statement_form(const Op& op) const {
    for (const Id operand : op.operands) {
      const Op& value = function_[operand];
      const bool needs_variable =
          value.category() == Category::across || value.code == Opcode::atomic;
      require(!needs_variable || writes_whole_variable(op), op,
              "uses a result that must first be written to a variable");
    }
  }

  void check_belongs_to_one_item(const Op& op) const {
    require(op.code != Opcode::write || !op.has<Slice>(), op, "has a slice");
    if (op.type.kind == Type::Kind::memory) return;
    require(op.type.rank() <= 1, op, "is neither a scalar nor a vector");
    const bool acts_for_group = (op.has<Access>() && op.get<Access>().scope == Scope::group) ||
                                (op.code == Opcode::print && op.get<Text>().scope == Scope::group);
    require(op.type.scope != Scope::group && !acts_for_group, op, "has group scope");
  }

  /// A product can also read a part of a variable, its transpose, or windows of it.
  [[nodiscard]] bool reads_variable(Id id) const {
    while (function_[id].category() == Category::view) id = function_[id].operands[0];
    return function_[id].code == Opcode::read;
  }

  void check_subgroups(const Op& op) const {
    const auto [first, count, size] = op.get<Subgroups>();
    const std::int64_t items = items_per_group(function_);
    require(first >= 0 && count > 0 && (first + count) * size <= items, op,
            "names subgroups that the group does not have");
    if (count * size == items) return;
    function_.walk(op.regions[0], [&](Id id) {
      const Op& inner = function_[id];
      const bool needs_group = inner.code == Opcode::barrier || inner.code == Opcode::shuffle ||
                               inner.code == Opcode::store ||
                               (inner.type.is_tile() && inner.type.scope == Scope::group);
      require(!needs_group, inner, "needs the whole group, and only some subgroups reach it");
    });
  }

  static bool writes_whole_variable(const Op& op) {
    return op.code == Opcode::write && !op.has<Slice>();
  }

  const Function& function_;
  std::vector<bool> visible_;
  std::vector<bool> seen_;
};

}  // namespace

void verify(const Function& function) {
  expect(function.stage == Stage::written || (function.assumptions && function.group_size),
         "a function is being lowered without assumptions or without a group size");
  Verifier{function}.check(function.body, false);
}

}  // namespace tw::ir
