#include "ir/term.hpp"
#include "lower/legalise/glsl/passes.hpp"
#include "lower/legalise/glsl/tables.hpp"
#include "lower/rewriter.hpp"
#include "lower/vectors.hpp"

namespace tw::passes {
namespace {

class TableVectoriser : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  static constexpr int components = 4;

  Id rewrite(Id id, Op op) override {
    if (is_large_table(op)) {
      std::vector<Scalar>& values = std::get<Placement>(op.attribute).values;
      values.resize(round_up(std::ssize(values), components),
                    Scalar::from_bits(op.type.element, 0));
      op.type.shape = {std::ssize(values)};
    }
    if (op.code != Opcode::load_flat || !is_large_table(source[source[id].operands[0]]) ||
        (op.get<Flat>().aligned && op.type.shape == Shape{components})) {
      return keep(id, std::move(op));
    }
    return access_by_components(
        *this, op, [&](Id offset) { return load_element(op.operands[0], offset); },
        [](Id /*offset*/, Id /*value*/) { fail_internally("a table is stored to"); });
  }

  Id load_element(Id table, Id offset) {
    const Term at = Term::of(offset);
    const Id vector = load_flat(*this, table, ((at >> 2) * components).emit(*this), components);
    Term element = Term::of(component_of(*this, vector, 0));
    const Term wanted = at & (components - 1);
    for (int component = 1; component < components; ++component)
      element =
          (wanted == component).choose(Term::of(component_of(*this, vector, component)), element);
    return element.emit(*this);
  }
};

}  // namespace

Function vectorise_tables(const Function& function, const Target& /*target*/) {
  return TableVectoriser{function}.run();
}

}  // namespace tw::passes
