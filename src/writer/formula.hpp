#pragma once

#include "ir/term.hpp"
#include "writer/emitter.hpp"

namespace tw::writer {

using ir::Term;

/// One call of a function that plainer operations can say. Its operands have one type.
struct Formula {
  Formula(std::string_view name, Operands given)
      : emit{name, given}, operands{emit.use_together(given)}, type{emit.element(operands[0])} {
    const Shape shape = emit.common_shape(operands);
    for (Id& id : operands) {
      if (emit.element(id) != type)
        emit.refuse("the types {} and {} differ; convert one with cast", name_of(type),
                    name_of(emit.element(id)));
      id = emit.fit(id, shape, "an operand");
    }
  }

  [[nodiscard]] Term operator[](int position) const { return Term::of(operands.at(position)); }
  [[nodiscard]] Value value(const Term& term) const {
    return emit.value(term.emit(emit.builder()));
  }
  /// In the operands' type.
  [[nodiscard]] Value result(const Term& term) const { return value(term.to(type)); }

  Emitter emit;
  std::vector<Id> operands;
  DataType type;
};

}  // namespace tw::writer
