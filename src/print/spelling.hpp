#pragma once

#include <optional>

#include "print/dialect.hpp"

namespace tw::print {

/// How a vendor spells its intrinsics, and the plain operations that it has better words for.
class Spelling {
 public:
  Spelling() = default;
  Spelling(const Spelling&) = delete;
  Spelling& operator=(const Spelling&) = delete;
  virtual ~Spelling() = default;

  /// Absent where the dialect's own spelling serves. An intrinsic that uses the scratch buffer has
  /// that as a last operand.
  virtual std::optional<Expression> operation(const ir::Op& op, const Operands& operands) = 0;
  /// What the setup kernel does for such an intrinsic.
  virtual Expression setup_operation(const ir::Op& /*op*/, const Operands& /*operands*/) {
    fail_internally("an intrinsic has no setup");
  }
  /// Whole lines that stand before each entry point, if any.
  [[nodiscard]] virtual std::string attributes() const { return {}; }
  /// What each entry point starts with, if anything.
  [[nodiscard]] virtual std::string first_statement() const { return {}; }
};

}  // namespace tw::print
