#pragma once

#include "ir/function.hpp"
#include "layout/arrangements.hpp"

/// The layouts that a product's matrix instruction demands.
namespace tw::passes {

/// How the group shares out the result, as the instruction sees it.
[[nodiscard]] layout::Parts parts_of(const ir::Function& function, const ir::Product& product);

[[nodiscard]] layout::Layout accumulator_layout(const ir::Function& function, const ir::Op& matmul);

/// Of an operand of the type `operand`: in registers, or else in local memory.
[[nodiscard]] layout::Layout operand_layout(const ir::Function& function, const ir::Op& matmul,
                                            int position, const ir::Type& operand);

}  // namespace tw::passes
