#include "lower/passes.hpp"
#include "lower/rewriter.hpp"
#include "lower/vectors.hpp"

namespace tw::passes {
namespace {

constexpr std::int64_t bytes_in_register = 4;

class WordHolder : public Rewriter {
 public:
  WordHolder(const Function& from, const Target& target)
      : Rewriter{from}, features_{target::features_of(target)} {}

 private:
  /// The words in each vector of a private variable or array, or 0 if it stays as it is.
  [[nodiscard]] std::int64_t words_in(const Op& op) const {
    if (op.code != Opcode::variable && op.code != Opcode::array) return 0;
    const auto& placement = op.get<Placement>();
    const std::int64_t each = bytes_of(source, op.type.element);
    if (placement.space != Space::item || each >= bytes_in_register || op.type.element == boolean)
      return 0;
    if (!features_.unpacks_narrow_vectors && (op.code == Opcode::array || each != 2)) return 0;
    const std::int64_t width =
        op.code == Opcode::array ? placement.width : element_count(op.type.shape);
    return width * each / bytes_in_register;
  }

  Id rewrite(Id id, Op op) override {
    if (const std::int64_t words = words_in(op); words > 0) return declare(std::move(op), words);
    if (op.operands.empty()) return keep(id, std::move(op));
    const Op& holder = source[source[id].operands[0]];
    const std::int64_t words = words_in(holder);
    if (words == 0) return keep(id, std::move(op));

    const Type held = Type::value(u32, vector_shape(words));
    if (op.code == Opcode::read || op.code == Opcode::load_flat) {
      const Type wanted = std::exchange(op.type, held);
      return add(Opcode::reinterpret, {add(std::move(op))}, {}, wanted);
    }
    Id& value = op.operands.back();
    if (op.code == Opcode::write) value = broadcast(value, holder.type.shape);
    const Op& given = (*this)[value];
    const bool was_words = given.code == Opcode::reinterpret && element(given.operands[0]) == u32;
    value = was_words ? given.operands[0] : add(Opcode::reinterpret, {value}, {}, held);
    return add(std::move(op));
  }

  Id declare(Op op, std::int64_t words) {
    auto& placement = std::get<Placement>(op.attribute);
    if (op.code == Opcode::array) {
      op.type.shape = {element_count(op.type.shape) / placement.width * words};
      placement.width = placement.alignment = static_cast<int>(words);
    } else {
      op.type.shape = vector_shape(words);
    }
    op.type.element = u32;
    return add(std::move(op));
  }

  target::Features features_;
};

/// Raw code names variables in their own types.
bool has_raw_code(const Function& function) { return function.contains(Opcode::raw); }

}  // namespace

Function hold_words(Function function, const Target& target) {
  const target::Features features = target::features_of(target);
  const bool unpacks = features.unpacks_narrow_vectors || features.unpacks_halves_in_branches;
  if (!unpacks || !features.reinterprets_vectors || has_raw_code(function)) return function;
  return WordHolder{function, target}.run();
}

}  // namespace tw::passes
