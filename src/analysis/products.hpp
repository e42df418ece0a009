#pragma once

#include <array>
#include <optional>
#include <vector>

#include "ir/function.hpp"
#include "tilewright/target.hpp"

namespace tw::ir {

/// A rectangle of a variable that holds a matrix.
struct Subview {
  Id variable;
  std::array<std::int64_t, 2> origin{};  ///< In the variable's own axes.
  bool is_transposed = false;            ///< The value has the variable's axes exchanged.
};

/// The subview that `value` reads, if only transposes and dense slices stand between.
[[nodiscard]] std::optional<Subview> find_subview(const Function& function, Id value);

/// The variable from which a staged product reads its lhs (0) or its rhs (1).
[[nodiscard]] Id operand_variable(const Function& function, const Op& matmul, int position);

/// Whether `op` is a product whose instruction runs on after it returns.
[[nodiscard]] bool is_asynchronous(const Op& op);

[[nodiscard]] bool has_product(const Function& function);
/// Whether a product has operands of at most 8 bits, or of bf16 for a CPU's own instructions.
/// It may have them only once its casts are seen through.
[[nodiscard]] bool may_multiply_low_bits(const Function& function, const Target& target);
/// Whether a pipeline copies tiles for its products.
[[nodiscard]] bool has_queue(const Function& function);

}  // namespace tw::ir
