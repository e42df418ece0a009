// An operand that is computed from queued tiles, such as a scaled or unpacked one, should not cross
// local memory a second time. Where the instruction can take it from registers, it is computed
// there: in two halves along K, so that one half is converted while the other is multiplied.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "analysis/nesting.hpp"
#include "analysis/products.hpp"
#include "lower/notes.hpp"
#include "lower/passes.hpp"
#include "lower/rewriter.hpp"
#include "support/limits.hpp"
#include "target/matrix_instruction.hpp"

namespace tw::passes {
namespace {

/// Beside accumulators and operands, a work-item needs this many registers for everything else.
constexpr std::int64_t spare_registers = 48;

/// Whether it repeats a tile that is small beside the result, as that of some scales is.
bool spreads_widely(const Function& function, const Op& op) {
  return op.code == Opcode::broadcast &&
         element_count(op.type.shape) >
             limits::unpacked_fields * element_count(function.type(op.operands[0]).shape);
}

/// Whether a part of `tile` can be computed from parts of its operands.
bool splits_into_parts(const Function& function, Id tile) {
  const Op& op = function[tile];
  if (op.code == Opcode::reshape) return find_subview(function, tile).has_value();
  const bool descends = op.code == Opcode::transpose || op.category() == Category::elementwise;
  return !descends || std::ranges::all_of(op.operands, [&](Id operand) {
    return !function.type(operand).is_tile() || splits_into_parts(function, operand);
  });
}

/// Computes a part of a matrix from the same part of each tile that it is made of.
class PartMaker {
 public:
  PartMaker(Builder& out, std::int64_t start, std::int64_t extent)
      : out_{out}, start_{start}, extent_{extent} {}

  /// The part is a range of `axis`.
  Id of(Id tile, int axis) {
    if (!out_.type(tile).is_tile()) return tile;
    const auto [known, is_new] = parts_.try_emplace({tile, axis});
    if (is_new) known->second = make(tile, axis);
    return known->second;
  }

  Id slice(Id tile, int axis) {
    const Shape shape = part_shape(tile, axis);
    if (shape == out_.type(tile).shape) return tile;
    Shape start(2);
    start[axis] = start_;
    return out_.add(Opcode::slice, {tile}, Slice{start, {1, 1}},
                    Type::value(out_.element(tile), shape));
  }

 private:
  [[nodiscard]] Shape part_shape(Id tile, int axis) const {
    Shape shape = out_.type(tile).shape;
    shape[axis] = extent_;
    return shape;
  }

  Id make(Id tile, int axis) {
    Op op = out_[tile];
    const std::optional<Subview> view = find_subview(out_.function(), tile);
    if (view && out_[view->variable].layout && out_[view->variable].layout->is_swizzled()) {
      // As a statement of its own, the copy to registers can use the instruction for that.
      const Id part = slice(tile, axis);
      const Id raw = out_.variable(out_.type(part), "raw");
      out_.write(raw, part);
      return out_.read(raw);
    }
    if (op.code == Opcode::broadcast && out_.type(op.operands[0]).rank() != 1) {
      const Type from = out_.type(op.operands[0]);
      const bool is_constant = from.is_scalar() || from.shape[axis] == 1;
      const Id narrow = is_constant ? op.operands[0] : of(op.operands[0], axis);
      return out_.broadcast(narrow, part_shape(tile, axis));
    }
    if (op.code == Opcode::transpose) {
      op.operands[0] = of(op.operands[0], op.get<Permutation>().order[axis]);
    } else if (op.category() == Category::elementwise) {
      for (Id& operand : op.operands) operand = of(operand, axis);
    } else {
      return slice(tile, axis);
    }
    op.type = Type::value(op.type.element);
    return out_.add(std::move(op));
  }

  Builder& out_;
  std::int64_t start_;
  std::int64_t extent_;
  std::map<std::pair<Id, int>, Id> parts_;
};

class OperandConverter : public Rewriter {
 public:
  explicit OperandConverter(const Function& from) : Rewriter{from} {
    std::set<Id> accumulators;
    from.walk([&](Id id) {
      const Op& op = from[id];
      if (op.code != Opcode::write) return;
      writes_[op.operands[0]] = id;
      const Op& value = from[op.operands[1]];
      if (value.code != Opcode::matmul) return;
      ++products_by_accumulator_[op.operands[0]];
      is_chained_ |= value.get<Product>().inner_axes[0] < 0;
      if (accumulators.insert(op.operands[0]).second) registers_ += registers_for(value.type);
      for (const int position : {0, 1}) operands_.insert(operand_variable(from, value, position));
    });
  }

 private:
  Id rewrite(Id id, Op op) override {
    if (op.code != Opcode::write) return keep(id, std::move(op));
    if (source[source[id].operands[1]].code == Opcode::matmul) {
      for (const int position : {0, 1}) {
        if (!is_computed(id, position)) continue;
        const std::string_view obstacle = find_obstacle(id, position);
        note(id, position,
             obstacle.empty() ? "in registers" : fmt::format("in local memory: {}", obstacle));
        if (!obstacle.empty()) continue;
        if (position == 0 && is_computed(id, 1))
          note(id, 1, "in local memory: only one operand can come from registers");
        return multiply_in_halves(id, position);
      }
    } else if (operands_.contains(source[id].operands[0]) &&
               comes_from_queues(source[id].operands[1])) {
      // All reads are then under way before the first converted element is written.
      const Id converted = variable(type(op.operands[0]), "converted");
      write(converted, op.operands[1]);
      op.operands[1] = read(converted);
    }
    return keep(id, std::move(op));
  }

  [[nodiscard]] std::int64_t registers_for(const Type& tile) const {
    return bytes_of(source, tile) / 4 / items_per_group(source);
  }

  /// Whether every tile of its own size that `value` is computed from is in a queue, and one is.
  [[nodiscard]] bool comes_from_queues(Id value) const {
    bool has_queue = false;
    std::set<Id> seen;
    for (std::vector<Id> pending{value}; !pending.empty();) {
      const Id id = pending.back();
      const Op& op = source[id];
      pending.pop_back();
      if (!op.type.is_tile() || spreads_widely(source, op) || !seen.insert(id).second) continue;
      if (op.code == Opcode::read) {
        if (!source[op.operands[0]].get<Placement>().queue) return false;
        has_queue = true;
      } else if (op.effect() != Effect::none || op.category() == Category::across) {
        return false;
      }
      pending.insert(pending.end(), op.operands.begin(), op.operands.end());
    }
    return has_queue;
  }

  /// An rhs can only come from registers as the lhs of the transposed product.
  [[nodiscard]] bool can_transpose(const Op& write) const {
    const Op& product = source[write.operands[1]];
    const target::MatrixInstruction& row = *product.get<Product>().instruction;
    const std::int64_t parts = items_per_group(source) / row.family->items();
    const Shape& shape = product.type.shape;
    return !is_chained_ && row.lhs.element == row.rhs.element &&
           products_by_accumulator_.at(write.operands[0]) == 1 && shape[1] % (row.m * parts) == 0 &&
           shape[0] % row.family->column_multiple == 0 &&
           (row.family->max_columns == 0 || shape[0] <= row.family->max_columns);
  }

  /// Whether the product that `id` writes has an operand that its iteration computes from queues.
  [[nodiscard]] bool is_computed(Id id, int position) const {
    const Op& product = source[source[id].operands[1]];
    const Id variable = operand_variable(source, product, position);
    if (product.get<Product>().inner_axes.at(position) < 0 ||
        source[variable].get<Placement>().queue)
      return false;
    const Id write = writes_.at(variable);
    return &nesting_.region_of(write) == &nesting_.region_of(id) &&
           comes_from_queues(source[write].operands[1]);
  }

  /// Why such an operand cannot be computed in registers, or nothing.
  [[nodiscard]] std::string_view find_obstacle(Id id, int position) const {
    const Op& product = source[source[id].operands[1]];
    const auto& plan = product.get<Product>();
    if (plan.instruction == nullptr || !plan.instruction->family->is_asynchronous())
      return "its instruction is not asynchronous";
    if (plan.inner_axes[0] < 0) return "only one operand can come from registers";
    if (registers_ + registers_for(source.type(product.operands[position])) + spare_registers >
        plan.instruction->family->registers)
      return "it does not fit the registers";
    if (position == 0) return plan.column_parts == 1 ? "" : "the result's columns are split";
    return can_transpose(source[id]) ? "" : "the transposed product does not fit its instruction";
  }

  void note(Id id, int position, std::string_view place) {
    add_note(function().notes, {source[source[id].operands[1]].location,
                                fmt::format("the product's {} is converted {}",
                                            position == 0 ? "lhs" : "rhs", place)});
  }

  Id multiply_in_halves(Id id, int position) {
    const Op& write_as_written = source[id];
    const Op whole = copy_of(write_as_written.operands[1]);
    const Id operand = operand_variable(source, source[write_as_written.operands[1]], position);
    const Id value = mapped(source[writes_.at(operand)].operands[1]);
    const Id accumulator = mapped(write_as_written.operands[0]);
    registers_ += registers_for(source.type(operand));

    Product plan = whole.get<Product>();
    plan.is_transposed = position == 1;
    plan.column_parts = 1;
    plan.inner_axes.at(position) = -1;
    const std::int64_t k = type(whole.operands[0]).shape[1];
    const bool halves = k % (2 * plan.instruction->k) == 0 && splits_into_parts(function(), value);
    const std::int64_t step = halves ? k / 2 : k;
    for (std::int64_t start = 0; start < k; start += step) {
      PartMaker parts{*this, start, step};
      const Id converted = parts.of(broadcast(value, source.type(operand).shape), 1 - position);
      const Id registers = variable(type(converted), position == 0 ? "lhs" : "rhs");
      write(registers, converted);
      Op product = whole;
      product.attribute = plan;
      product.operands[position] = read(registers);
      product.operands[1 - position] = parts.slice(whole.operands[1 - position], position);
      if (start > 0) product.operands[2] = read(accumulator);
      write(accumulator, add(std::move(product)));
    }
    return no_id;
  }

  Nesting nesting_{source};
  std::map<Id, Id> writes_;  ///< By variable: the last. An operand has only one.
  std::map<Id, int> products_by_accumulator_;
  std::set<Id> operands_;
  bool is_chained_ = false;
  std::int64_t registers_ = 0;  ///< What each work-item holds of accumulators and operands.
};

}  // namespace

Function convert_operands(Function function, const Target& target) {
  if (!has_queue(function)) return function;
  return remove_dead_code(OperandConverter{function}.run(), target);
}

}  // namespace tw::passes
