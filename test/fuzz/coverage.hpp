#pragma once

#include <bitset>
#include <string>
#include <vector>

#include "fuzz/sample.hpp"
#include "ir/opcode.hpp"

namespace tw::fuzz {

/// The parts of the language that kernels have used.
struct Coverage {
  std::bitset<ir::opcode_count> opcodes;
  std::bitset<static_cast<int>(index) + 1> types;
  std::bitset<2> scopes;
  std::bitset<4> borders;

  [[nodiscard]] static Coverage of(const Sample& sample);
  Coverage& operator|=(const Coverage& other);

  /// What the writer can make and the interpreter can run, but no kernel had.
  [[nodiscard]] std::vector<std::string> gaps() const;
};

}  // namespace tw::fuzz
