#include <algorithm>
#include <unordered_map>

#include "lower/passes.hpp"
#include "lower/rewriter.hpp"
#include "lower/vectors.hpp"

namespace tw::passes {
namespace {

class Retyper : public Rewriter {
 public:
  Retyper(const Function& from, const Target& target)
      : Rewriter{from}, features_{target::features_of(target)} {
    from.walk([&](Id id) {
      const Op& op = from[id];
      for (const Id operand : op.operands) {
        if (from[operand].code != Opcode::array) continue;
        const int width = aligned_width(op);
        const auto [known, is_new] = widths_.try_emplace(operand, width);
        if (known->second != width) known->second = 0;
        const bool needs_word = op.code == Opcode::atomic_flat && is_half(op.type.element);
        alignments_[operand] = std::max(alignments_[operand], needs_word ? 2 : width);
        // Some of a CPU's unaligned vectors then lie within one line of the cache.
        if (target.kind == Target::Kind::cpu && op.has<Flat>())
          alignments_[operand] =
              std::max(alignments_[operand], static_cast<int>(moved_width(from, op)));
      }
    });
  }

 private:
  /// The width of the aligned vector that an operation moves, or 0 if it does something else.
  [[nodiscard]] int aligned_width(const Op& op) const {
    if (!op.has<Flat>() || op.code == Opcode::atomic_flat || !op.get<Flat>().aligned) return 0;
    return static_cast<int>(moved_width(source, op));
  }

  Id rewrite(Id id, Op op) override {
    if (op.code == Opcode::array) return declare(id, std::move(op));
    if (op.code != Opcode::load_flat && op.code != Opcode::store_flat)
      return keep(id, std::move(op));

    const Id memory = op.operands[0];
    if ((*this)[memory].code == Opcode::variable) {
      return op.code == Opcode::load_flat ? named(read(memory), op.name)
                                          : write(memory, op.operands[2]);
    }
    if ((*this)[memory].code != Opcode::array) return add(std::move(op));
    const Placement placement = (*this)[memory].get<Placement>();
    if (!features_.needs_plain_arrays || placement.space != Space::item) {
      op.operands[1] = divide_exactly(op.operands[1], placement.width);
      return add(std::move(op));
    }
    if (widths_[source[id].operands[0]] == 0) {
      return access_by_components(
          *this, op, [&](Id offset) { return load_plainly(memory, offset, 1); },
          [&](Id offset, Id value) { store_flat(*this, memory, offset, value); });
    }
    op.operands[1] = divide_exactly(op.operands[1], placement.width);
    if (op.code == Opcode::store_flat) return add(std::move(op));
    return load_plainly(memory, op.operands[1], moved_width(source, source[id]));
  }

  /// A work-item that holds more than a statement needs picks its part by its lane. From a few
  /// registers, selecting it keeps the array out of memory.
  Id load_plainly(Id array, Id offset, std::int64_t width) {
    constexpr std::int64_t most_selected = 16;
    const std::int64_t size = element_count(type(array).shape);
    if (size > most_selected || is_known(offset)) return load_flat(*this, array, offset, width);
    Id picked = load_flat(*this, array, index_constant(0), width);
    for (std::int64_t next = 1; next < size / width; ++next) {
      const Id is_wanted = add(Opcode::eq, {offset, index_constant(next)});
      picked = add(Opcode::select,
                   {is_wanted, load_flat(*this, array, index_constant(next), width), picked});
    }
    return picked;
  }

  [[nodiscard]] bool is_known(Id offset) const {
    const Op& op = (*this)[offset];
    return splat_of(op) ||
           (op.code == Opcode::add && is_known(op.operands[0]) && is_known(op.operands[1]));
  }

  Id declare(Id id, Op op) {
    auto& placement = std::get<Placement>(op.attribute);
    const int width = widths_[id];
    const std::int64_t size = element_count(op.type.shape);
    if (!op.operands.empty()) return add(std::move(op));
    if (placement.space == Space::item && size == width) {
      return variable(Type::value(op.type.element, vector_shape(width), Scope::item), op.name);
    }
    // C can read a vector from a table of scalars.
    if (width > 0 && size % width == 0 &&
        (placement.space != Space::constant || !features_.has_c_types))
      placement.width = width;
    placement.alignment = std::max(alignments_[id], placement.alignment);
    // An atomic on a half takes the whole word.
    if (placement.space == Space::local && placement.alignment == 2 && size % 2 == 1)
      op.type.shape = {size + 1};
    return add(std::move(op));
  }

  /// Whether `divisor` can be taken out of every term of a sum of multiples.
  [[nodiscard]] bool has_factor(Id id, std::int64_t divisor, int depth = 0) const {
    constexpr int deepest = 12;
    const Op& op = (*this)[id];
    if (const auto value = splat_of(op)) return as_int(*value) % divisor == 0;
    if (op.code == Opcode::mul)
      return depth < deepest && has_factor(op.operands[1], divisor, deepest);
    return op.code == Opcode::add && depth < deepest &&
           has_factor(op.operands[0], divisor, depth + 1) &&
           has_factor(op.operands[1], divisor, depth + 1);
  }

  Id divide_exactly(Id id, std::int64_t divisor) {
    if (divisor == 1) return id;
    if (!has_factor(id, divisor)) return add(Opcode::div, {id, index_constant(divisor)});
    const Op op = (*this)[id];
    if (const auto value = splat_of(op)) return index_constant(as_int(*value) / divisor);
    const Id first =
        op.code == Opcode::add ? divide_exactly(op.operands[0], divisor) : op.operands[0];
    return add(op.code, {first, divide_exactly(op.operands[1], divisor)});
  }

  target::Features features_;
  /// By array: the one width of all its accesses, or 0; and the greatest.
  std::unordered_map<Id, int> widths_;
  std::unordered_map<Id, int> alignments_;
};

}  // namespace

Function retype_arrays(const Function& function, const Target& target) {
  return Retyper{function, target}.run();
}

}  // namespace tw::passes
