#include "target/extension.hpp"

namespace tw::target {

std::vector<const Extension*> extensions_of(const Target& target) {
  std::vector<const Extension*> found;
  if (target.api != Target::Api::opencl) return found;
  for (const Extension* extension : extensions()) {
    if (extension->applies_to(target)) found.push_back(extension);
  }
  return found;
}

std::span<const MatrixInstruction> matrix_instructions(const Target& target) {
  for (const Extension* extension : extensions_of(target)) {
    if (!extension->matrix_instructions.empty()) return extension->matrix_instructions;
  }
  return {};
}

const DotInstruction* dot_instruction(const Target& target) {
  for (const Extension* extension : extensions_of(target)) {
    if (extension->find_dot == nullptr) continue;
    if (const DotInstruction* dot = extension->find_dot(target)) return dot;
  }
  return nullptr;
}

const SerialMatrixUnit* serial_matrix_unit(const Target& target) {
  for (const Extension* extension : extensions_of(target)) {
    if (extension->serial_matrix_unit != nullptr) return extension->serial_matrix_unit;
  }
  return nullptr;
}

}  // namespace tw::target
