#pragma once

#include <bitset>
#include <string>
#include <vector>

#include "fuzz/sample.hpp"
#include "ir/opcode.hpp"

namespace tw::fuzz {

/// The parts of the language, and of the tensor cores, that kernels have used.
struct Coverage {
  std::bitset<ir::opcode_count> opcodes;
  std::bitset<static_cast<int>(index) + 1> types;
  std::bitset<2> scopes;
  std::bitset<7> borders;
  std::bitset<static_cast<int>(Storage::single_texture_2d) + 1> storages;
  std::bitset<64> instructions;  ///< By row of NVIDIA's table of matrix instructions.
  std::bitset<64> intrinsics;    ///< By alternative of `nvidia::Instruction`.

  [[nodiscard]] static Coverage of(const Sample& sample);
  /// What any pass makes of the sample, which must also print.
  [[nodiscard]] static Coverage of_lowering(const Sample& sample, const Target& target);
  Coverage& operator|=(const Coverage& other);

  /// What the writer can make and the interpreter can run, but no kernel had.
  [[nodiscard]] std::vector<std::string> gaps() const;
  /// The storages that no argument had.
  [[nodiscard]] std::vector<std::string> storage_gaps() const;
  /// What only lowering for tensor cores makes, and it made for no kernel.
  [[nodiscard]] std::vector<std::string> tensor_core_gaps() const;
};

}  // namespace tw::fuzz
