#pragma once

#include "ir/function.hpp"

/// The rules that the opcode table points to.
namespace tw::ir::rules {

// Declarations and sources.
Type declared(const Function& function, const Op& op);
Type constant(const Function& function, const Op& op);
Type iota(const Function& function, const Op& op);
Type of_memory(const Function& function, const Op& op);
Type tile_origin(const Function& function, const Op& op);
Type item_index(const Function& function, const Op& op);
Type uniform_index(const Function& function, const Op& op);

// Element by element.
Type arithmetic(const Function& function, const Op& op);
Type floating(const Function& function, const Op& op);
Type bitwise(const Function& function, const Op& op);
Type shift(const Function& function, const Op& op);
Type words(const Function& function, const Op& op);
Type equality(const Function& function, const Op& op);
Type ordering(const Function& function, const Op& op);
Type float_test(const Function& function, const Op& op);
Type select(const Function& function, const Op& op);
Type cast(const Function& function, const Op& op);
Type bitcast(const Function& function, const Op& op);

// Views, and operations across elements.
Type broadcast(const Function& function, const Op& op);
Type transpose(const Function& function, const Op& op);
Type reshape(const Function& function, const Op& op);
Type slice(const Function& function, const Op& op);
Type reinterpret(const Function& function, const Op& op);
Type gather(const Function& function, const Op& op);
Type reduce(const Function& function, const Op& op);
Type scan(const Function& function, const Op& op);
Type arg_reduce(const Function& function, const Op& op);
Type matmul(const Function& function, const Op& op);
Type same(const Function& function, const Op& op);

// State and control.
Type read(const Function& function, const Op& op);
Type write(const Function& function, const Op& op);
Type access(const Function& function, const Op& op);
Type if_else(const Function& function, const Op& op);
Type for_range(const Function& function, const Op& op);
Type shuffle(const Function& function, const Op& op);
Type text(const Function& function, const Op& op);
Type nothing(const Function& function, const Op& op);

// Made by lowering.
Type pack(const Function& function, const Op& op);
Type extract(const Function& function, const Op& op);
Type flat(const Function& function, const Op& op);
Type texel(const Function& function, const Op& op);
Type assume(const Function& function, const Op& op);
Type intrinsic(const Function& function, const Op& op);

/// Whether a product takes operands of these two types together.
[[nodiscard]] bool can_multiply(DataType lhs, DataType rhs);

}  // namespace tw::ir::rules
