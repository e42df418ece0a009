#pragma once

#include "ir/op.hpp"

namespace tw::passes {

/// A driver may keep constant arrays in registers of four words, with a whole one for each element.
/// NVIDIA's has a few thousand for all of a shader's tables, so the large ones must fill theirs.
[[nodiscard]] inline bool is_large_table(const ir::Op& op) {
  constexpr std::int64_t most_in_a_small_one = 64;
  return op.code == ir::Opcode::array &&
         std::ssize(op.get<ir::Placement>().values) > most_in_a_small_one;
}

}  // namespace tw::passes
