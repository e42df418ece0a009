#pragma once

#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "target/copy_engine.hpp"
#include "target/features.hpp"
#include "target/matrix_instruction.hpp"

namespace tw::ir {
struct Function;
struct Statement;
}  // namespace tw::ir
namespace tw::print {
class Dialect;
class Spelling;
}  // namespace tw::print
namespace tw::interpreter {
class Emulator;
class Machine;
}  // namespace tw::interpreter

namespace tw::target {

struct DotInstruction;
struct ScaleInstruction;
struct SerialMatrixUnit;

#ifdef TILEWRIGHT_WITHOUT_INTERPRETER
inline constexpr bool has_interpreter = false;
#else
inline constexpr bool has_interpreter = true;  ///< Without it, the linker can drop the emulators.
#endif

/// What one folder of src/vendors adds to the language: instructions, and how to lower to them,
/// spell them and emulate them. The rest of the compiler reaches a vendor only through this.
struct Extension {
  bool (*applies_to)(const Target& target);
  void (*add_features)(const Target& target, Features& features) = nullptr;  ///< Optional.
  /// Both lists have the fastest first, and include what only some of the vendor's devices have.
  std::span<const MatrixInstruction> matrix_instructions{};
  std::span<const CopyEngine* const> copy_engines{};

  /// Optional. The definitions of the functions that the spelling calls go into `helpers`.
  std::unique_ptr<print::Spelling> (*make_spelling)(const ir::Function& function,
                                                    const Target& target,
                                                    const print::Dialect& dialect,
                                                    std::set<std::string>& helpers) = nullptr;
  /// Only if some intrinsic names this extension as its own.
  std::unique_ptr<interpreter::Emulator> (*make_emulator)(interpreter::Machine& machine) = nullptr;

  /// Optional. Expands a statement that the vendor has an instruction for, and says if it did.
  bool (*expand_statement)(passes::Expansion& out, const ir::Statement& statement) = nullptr;
  /// Optional. Follows writes to local memory that a matrix instruction or a copy engine also uses.
  void (*publish_local_writes)(passes::Expansion& out) = nullptr;
  /// Optional. The dot product that the target has, or null.
  const DotInstruction* (*find_dot)(const Target& target) = nullptr;
  const SerialMatrixUnit* serial_matrix_unit = nullptr;  ///< Optional.
  /// Optional. The target's instruction for powers of two, or null.
  const ScaleInstruction* (*find_scale)(const Target& target) = nullptr;
};

/// Every vendor's. src/vendors/vendors.cpp has the list.
[[nodiscard]] std::span<const Extension* const> extensions();

/// Those that apply to `target`. At most one has matrix instructions, and one a dot product for it.
[[nodiscard]] std::vector<const Extension*> extensions_of(const Target& target);

/// Those of the target's vendor, whether or not the target has them.
[[nodiscard]] std::span<const MatrixInstruction> matrix_instructions(const Target& target);

[[nodiscard]] const DotInstruction* dot_instruction(const Target& target);
[[nodiscard]] const SerialMatrixUnit* serial_matrix_unit(const Target& target);

}  // namespace tw::target
