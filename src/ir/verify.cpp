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
      check_operation(op, in_loop);
      // A loop's counter is visible inside it alone; any other result only after it.
      visible_[id] = op.code == Opcode::for_range;
      for (const Region& inner : op.regions) check(inner, in_loop || op.is_loop());
      visible_[id] = op.regions.empty();
    }
    for (const Id id : region) visible_[id] = false;
  }

 private:
  void check_operation(const Op& op, bool in_loop) const {
    const auto operands = std::ssize(op.operands);
    expect(operands >= info(op.code).min_operands && operands <= info(op.code).max_operands,
           "an operation has the wrong number of operands");
    for (const Id operand : op.operands) {
      expect(operand >= 0 && operand < std::ssize(visible_) && visible_[operand],
             "an operand is not defined where it is used");
    }
    const std::size_t regions = op.code == Opcode::if_else ? 2 : std::size_t{op.is_loop()};
    expect(op.regions.size() == regions, "an operation has the wrong number of regions");
    expect(in_loop || (op.code != Opcode::break_loop && op.code != Opcode::continue_loop),
           "a break or continue stands outside any loop");
    expect(type_by_rule(op) == op.type, "an operation's type is not what its rule gives");
  }

  [[nodiscard]] Type type_by_rule(const Op& op) const {
    try {
      return info(op.code).rule(function_, op);
    } catch (const Error& error) {
      fail_internally(error.what());
    } catch (const std::bad_variant_access&) {
      fail_internally("an operation lacks the attribute of its opcode");
    }
  }

  const Function& function_;
  std::vector<bool> visible_;
  std::vector<bool> seen_;
};

}  // namespace

void verify(const Function& function) { Verifier{function}.check(function.body, false); }

}  // namespace tw::ir
