#include <map>
#include <set>

#include "analysis/nesting.hpp"
#include "analysis/windows.hpp"
#include "analysis/writes.hpp"
#include "lower/passes.hpp"
#include "lower/rewriter.hpp"
#include "target/matrix_instruction.hpp"

namespace tw::passes {
namespace {

class Stager : public Rewriter {
 public:
  Stager(const Function& from, const Target& target)
      : Rewriter{from}, stages_halves_{target::features_of(target).stages_halves} {
    std::set<Id> written_in_part;
    from.walk([&](Id id) {
      if (from[id].code == Opcode::write && from[id].has<Slice>()) {
        written_in_part.insert(from[id].operands[0]);
      }
    });
    const std::vector<bool> has_single_use = find_single_uses(from);
    from.walk([&](Id id) {
      const Op& op = from[id];
      if (op.code == Opcode::matmul) plan_staging(id);
      if (op.code != Opcode::write) return;
      const Id variable = op.operands[0];
      if (written_in_part.contains(variable)) return;
      // A product whose addend is another lets that one accumulate in the same variable.
      for (Id value = op.operands[1]; from[value].code == Opcode::matmul && has_single_use[value] &&
                                      from.type(value).scope == from.type(variable).scope &&
                                      suits(variable, from[value].get<Product>());
           value = from[value].operands[2]) {
        assigned_.insert(value);
      }
    });
  }

 private:
  /// A matmul and the position of one of its operands.
  using Side = std::pair<Id, int>;

  /// Products that accumulate in one variable must agree on its layout.
  bool suits(Id variable, const Product& product) {
    const std::pair manner{product.instruction, product.column_parts};
    return manners_.try_emplace(variable, manner).first->second == manner;
  }

  /// An operand that a loop does not change is staged before that loop, and any other just before
  /// its product runs.
  void plan_staging(Id product) {
    for (const int position : {0, 1}) {
      const Id loop = nesting_.loop_between(source[product].operands[position], product);
      if (loop != no_id) staged_before_.emplace(loop, Side{product, position});
    }
  }

  Id rewrite(Id id, Op op) override {
    const auto [first, last] = staged_before_.equal_range(id);
    for (auto entry = first; entry != last; ++entry) stage(entry->second);

    if (op.code == Opcode::matmul) {
      if (assigned_.contains(id)) return no_id;
      const Id product = variable(op.type, "product");
      accumulate(id, product, false);
      return read(product);
    }
    if (op.code == Opcode::write && assigned_.contains(source[id].operands[1])) {
      assign(source[id].operands[1], id);
      return no_id;
    }
    return keep(id, std::move(op));
  }

  void assign(Id product, Id write) {
    const Id variable = source[write].operands[0];
    const Id addend = source[product].operands[2];
    if (assigned_.contains(addend)) assign(addend, write);
    accumulate(product, mapped(variable),
               assigned_.contains(addend) || holds(variable, addend, write));
  }

  /// Products of one kind in one region share an operand that they have in common.
  [[nodiscard]] bool can_share(Side a, Side b) const {
    const Op& first = source[a.first];
    const Op& second = source[b.first];
    return a.second == b.second && first.type == second.type &&
           first.attribute == second.attribute &&
           &nesting_.region_of(a.first) == &nesting_.region_of(b.first);
  }

  /// A lone work-item reads overlapping windows where they lie, so only their tile is staged.
  [[nodiscard]] std::optional<Windows> windows_of(Side side) const {
    const Op& product = source[side.first];
    const bool suits = side.second == 0 && items_per_group(source) == 1 &&
                       product.get<Product>().inner_axes[0] >= 0;
    return suits ? find_windows(source, product.operands[0]) : std::nullopt;
  }

  Id read_staged(Side side) {
    const Id tile = read(staged_.at(side));
    const std::optional<Windows> windows = windows_of(side);
    if (!windows) return tile;
    Op gather = copy_of(windows->gather);
    gather.operands[0] = tile;
    return add(Opcode::reshape, {add(std::move(gather))}, {},
               source.type(source[side.first].operands[0]));
  }

  void stage(Side side) {
    const Op& product = source[side.first];
    const auto [first, is_new] = first_sides_.try_emplace(product.operands[side.second], side);
    if (!is_new && can_share(first->second, side)) {
      staged_[side] = staged_.at(first->second);
      return;
    }
    const std::optional<Windows> windows = windows_of(side);
    Id value =
        mapped(windows ? source[windows->gather].operands[0] : product.operands[side.second]);
    // Multiply-adds work in the accumulator's type, and instructions in their own.
    const auto& plan = product.get<Product>();
    if (plan.instruction != nullptr) {
      value =
          cast(value, (side.second == 0 ? plan.instruction->lhs : plan.instruction->rhs).element);
    } else if (!plan.factors && (!stages_halves_ || element(value) != f16)) {
      value = cast(value, product.type.element);
    }
    const Type staged = Type::value(element(value), type(value).shape, product.type.scope);
    staged_[side] = variable(staged, side.second == 0 ? "lhs" : "rhs");
    write(staged_[side], value);
  }

  /// Whether `value` is what `variable` still holds when `user` is reached.
  [[nodiscard]] bool holds(Id variable, Id value, Id user) const {
    return source[value].code == Opcode::read && source[value].operands[0] == variable &&
           nesting_.parent(value) == nesting_.parent(user) &&
           !writes_.any(variable, value, user - 1);
  }

  void accumulate(Id product, Id destination, bool holds_addend) {
    for (const int position : {0, 1}) {
      if (!staged_.contains({product, position})) stage({product, position});
    }
    Op op = copy_of(product);
    if (!source.type(source[product].operands[2]).is_scalar()) {
      if (!holds_addend) write(destination, op.operands[2]);
      op.operands[2] = read(destination);
    }
    for (const int position : {0, 1}) op.operands[position] = read_staged({product, position});
    write(destination, add(std::move(op)));
  }

  bool stages_halves_;
  Nesting nesting_{source};
  Writes writes_{source};
  /// Products whose only use is to be written to a variable, in which they can accumulate.
  std::set<Id> assigned_;
  std::map<Id, std::pair<const target::MatrixInstruction*, int>> manners_;
  std::multimap<Id, Side> staged_before_;
  std::map<Side, Id> staged_;
  std::map<Id, Side> first_sides_;  ///< By operand.
};

}  // namespace

Function stage_products(const Function& function, const Target& target) {
  return Stager{function, target}.run(Stage::staged);
}

}  // namespace tw::passes
