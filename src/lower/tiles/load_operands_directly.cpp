// Rewrites `matmul(load(a), load(b), c)` as `for k { c = matmul(load(a + k), load(b + k), c) }`.
#include <algorithm>
#include <map>
#include <numeric>

#include "analysis/nesting.hpp"
#include "analysis/products.hpp"
#include "analysis/statement.hpp"
#include "analysis/writes.hpp"
#include "lower/notes.hpp"
#include "lower/passes.hpp"
#include "lower/rewriter.hpp"
#include "target/extension.hpp"

namespace tw::passes {
namespace {

/// The operand's axis that is a view's `axis`; `layout::replicated` if the view repeats the operand
/// along it; or nothing if the view splits or merges it.
std::optional<int> axis_behind(const Op& view, const Shape& from, int axis) {
  if (view.code == Opcode::slice || view.code == Opcode::gather || view.code == Opcode::reinterpret)
    return {};
  if (const Axes axes = axes_through(view, from)) return (*axes)[axis];
  const Shape strides = dense_strides(from);
  for (int own = 0; own < rank_of(from); ++own) {
    if (from[own] == view.type.shape[axis] && strides[own] == dense_strides(view.type.shape)[axis])
      return own;
  }
  return {};
}

class DirectLoader : public Rewriter {
 public:
  DirectLoader(const Function& from, const Target& target) : Rewriter{from}, target_{target} {}

 private:
  /// A tile of the source, and its axis that is K.
  using Line = std::pair<Id, int>;

  /// One step along K.
  struct Step {
    Id start;
    std::int64_t length;
    std::map<Line, Id> parts{};
  };

  Id rewrite(Id id, Op op) override {
    if (op.code != Opcode::matmul || op.type.scope != Scope::group) return keep(id, std::move(op));
    const Line lhs{source[id].operands[0], 1};
    const Line rhs{source[id].operands[1], 0};
    const std::string_view obstacle = find_obstacle({lhs, rhs}, id);
    add_note(function().notes,
             {op.location,
              obstacle.empty()
                  ? "each work-item loads its own operands of the product"
                  : fmt::format("the product's operands go through local memory: {}", obstacle)});
    if (!obstacle.empty()) return add(std::move(op));

    std::get<Product>(op.attribute).inner_axes = {-1, -1};
    const std::int64_t k = source.type(lhs.first).shape[1];
    const std::int64_t length = step_length(op, k);
    const Id accumulator = variable(op.type, "accumulator");
    write(accumulator, broadcast(op.operands[2], op.type.shape));
    for_range(index_constant(0), index_constant(k), index_constant(length), Loop{}, [&](Id start) {
      Step step{named(start, "step"), length};
      const Id left = part_of(lhs, step);
      const Id right = part_of(rhs, step);
      op.operands = {left, right, read(accumulator)};
      write(accumulator, add(op));
    });
    return read(accumulator);
  }

  /// One instruction's worth, or one widest load along K if the registers can hold it widened.
  [[nodiscard]] std::int64_t step_length(const Op& product, std::int64_t k) const {
    if (const auto* instruction = product.get<Product>().instruction) return instruction->k;
    const DataType type = element(product.operands[0]);
    const std::int64_t widest = aligned_bytes / bytes_of(source, type);
    if (is_byte(type) && target::dot_instruction(target_) != nullptr) return std::gcd(k, widest);
    return std::gcd(k, std::min(widest, target::features_of(target_).accumulators_per_item / 4));
  }

  /// Why parts of these tiles cannot be computed from memory at the place of `product`, or nothing.
  [[nodiscard]] std::string_view find_obstacle(std::vector<Line> lines, Id product) const {
    for (std::size_t next = 0; next < lines.size(); ++next) {
      const auto [id, axis] = lines[next];
      const Op& op = source[id];
      if (op.code == Opcode::iota || splat_of(op)) continue;
      std::optional<int> inner = axis;
      if (op.category() == Category::view) {
        inner = axis_behind(op, source.type(op.operands[0]).shape, axis);
        if (!inner) return "a view splits or merges K";
      } else if (op.code == Opcode::load) {
        const Id loop = nesting_.loop_between(id, product);
        if (writes_.any(op.operands[operand::memory], id,
                        loop == no_id ? product : nesting_.last(loop)))
          return "a tensor may change between its load and the product";
      } else if (op.category() != Category::elementwise || op.is(Flag::math_function)) {
        return "one is costly to compute, or does not come from a tensor";
      }
      for (const Id operand : op.operands) {
        const Line line{operand, *inner};
        if (*inner != layout::replicated && source.type(operand).is_tile() &&
            std::ranges::count(lines, line) == 0)
          lines.push_back(line);
      }
    }
    return {};
  }

  Id part_of(Line line, Step& step) {
    if (!source.type(line.first).is_tile() || line.second == layout::replicated)
      return mapped(line.first);
    const auto [known, is_new] = step.parts.try_emplace(line);
    if (is_new) known->second = make_part(line.first, line.second, step);
    return known->second;
  }

  Id make_part(Id id, int axis, Step& step) {
    Op op = source[id];
    const int inner = op.category() == Category::view
                          ? *axis_behind(op, source.type(op.operands[0]).shape, axis)
                          : axis;
    for (Id& operand : op.operands) operand = part_of({operand, inner}, step);
    op.type.shape[axis] = step.length;
    if (op.code == Opcode::load) move_load(source[id], op, axis, step);
    const bool counts_along_k = op.code == Opcode::iota && op.axis() == axis;
    const Id part = add(std::move(op));
    return counts_along_k ? add(Opcode::add, {part, step.start}) : part;
  }

  void move_load(const Op& whole, Op& part, int axis, const Step& step) {
    auto& access = std::get<Access>(part.attribute);
    access.shape[axis] = step.length;
    for (int own = 0; own < std::ssize(access.axes); ++own) {
      if (access.axes[own].tile_axis != axis) continue;
      const int position = operand::coordinates + own;
      part.operands[position] =
          add(Opcode::add,
              {tame_start(*this, part, own, ranges_[whole.operands[position]]), step.start});
    }
  }

  const Target& target_;
  Nesting nesting_{source};
  Writes writes_{source};
  IndexRanges ranges_{source};
};

}  // namespace

Function load_operands_directly(Function function, const Target& target) {
  if (!target::features_of(target).loads_operands_directly || !has_product(function) ||
      items_per_group(function) == 1)
    return function;
  return DirectLoader{function, target}.run();
}

}  // namespace tw::passes
