#include "fuzz/coverage.hpp"

#include <array>
#include <tuple>

#include "ir/kernel_internals.hpp"
#include "tilewright/generate.hpp"
#include "vendors/nvidia/instructions.hpp"
#include "vendors/nvidia/nvidia.hpp"

namespace tw::fuzz {
namespace {

bool is_for_tensor_cores(const ir::OpcodeInfo& row) {
  return row.stages.first == ir::Stage::staged || row.code == ir::Opcode::intrinsic ||
         row.code == ir::Opcode::convert_layout;
}

std::span<const target::MatrixInstruction> table() {
  return nvidia::extension().matrix_instructions;
}

template <class... Instructions>
std::vector<std::string_view> names_of(const std::variant<Instructions...>* /*all*/) {
  return {Instructions::form.name...};
}

}  // namespace

Coverage Coverage::of(const Sample& sample) {
  Coverage used;
  const ir::Function& function = KernelInternals::function(sample.kernel);
  function.walk([&](ir::Id id) {
    const ir::Op& op = function[id];
    used.opcodes.set(static_cast<std::size_t>(op.code));
    if (op.type.kind == ir::Type::Kind::none) return;
    if (!is_low_bit(op.type.element)) used.types.set(static_cast<std::size_t>(op.type.element));
    if (op.type.scope == ir::Scope::uniform) return;
    used.scopes.set(op.type.scope == ir::Scope::item ? 0 : 1);
  });
  for (const Border border : sample.borders) used.borders.set(static_cast<std::size_t>(border));
  for (const auto& argument : sample.arguments) {
    if (const auto* array = std::get_if<test::Array>(&argument))
      used.storages.set(static_cast<std::size_t>(array->tensor().format.storage()));
  }
  return used;
}

Coverage Coverage::of_lowering(const Sample& sample, const Target& target) {
  Coverage used;
  const auto note = [&](std::string_view /*pass*/, const Kernel& kernel) {
    const ir::Function& function = KernelInternals::function(kernel);
    function.walk([&](ir::Id id) {
      const ir::Op& op = function[id];
      used.opcodes.set(static_cast<std::size_t>(op.code));
      if (op.has<ir::Product>() && op.get<ir::Product>().instruction != nullptr)
        used.instructions.set(op.get<ir::Product>().instruction - table().data());
      if (op.code == ir::Opcode::intrinsic) used.intrinsics.set(nvidia::instruction_of(op).index());
    });
  };
  std::ignore =
      generate(sample.kernel, target, {test::true_facts(sample.kernel, sample.arguments), note});
  return used;
}

Coverage& Coverage::operator|=(const Coverage& other) {
  opcodes |= other.opcodes;
  types |= other.types;
  scopes |= other.scopes;
  borders |= other.borders;
  storages |= other.storages;
  instructions |= other.instructions;
  intrinsics |= other.intrinsics;
  return *this;
}

std::vector<std::string> Coverage::gaps() const {
  std::vector<std::string> gaps;
  const auto require = [&](bool used, std::string_view kind, std::string_view name) {
    if (!used) gaps.push_back(fmt::format("{} {}", kind, name));
  };
  for (std::size_t i = 0; i < opcodes.size(); ++i) {
    const ir::OpcodeInfo& row = info(static_cast<ir::Opcode>(i));
    if (row.category == ir::Category::lowered || row.code == ir::Opcode::raw) continue;
    // Lowering treats the math functions alike, so one stands for all. test/language runs each.
    if (row.is(ir::Flag::math_function) && row.code != ir::Opcode::exp) continue;
    require(opcodes[i] || is_for_tensor_cores(row), "opcode", row.name);
  }
  for (std::size_t i = 0; i < types.size(); ++i) {
    require(types[i], "type", name_of(static_cast<DataType>(i)));
  }
  require(scopes[0], "scope", "item");
  require(scopes[1], "scope", "group");
  constexpr std::array border_names{"fill",   "clamp",     "skip",    "unchecked",
                                    "mirror", "symmetric", "periodic"};
  for (std::size_t i = 0; i < borders.size(); ++i)
    require(borders[i], "border", border_names.at(i));
  return gaps;
}

std::vector<std::string> Coverage::storage_gaps() const {
  std::vector<std::string> gaps;
  for (std::size_t i = 0; i < storages.size(); ++i) {
    if (!storages[i]) gaps.push_back(fmt::format("storage {}", name_of(static_cast<Storage>(i))));
  }
  return gaps;
}

std::vector<std::string> Coverage::tensor_core_gaps() const {
  std::vector<std::string> gaps;
  for (std::size_t i = 0; i < opcodes.size(); ++i) {
    const ir::OpcodeInfo& row = info(static_cast<ir::Opcode>(i));
    if (is_for_tensor_cores(row) && !opcodes[i]) gaps.push_back(fmt::format("opcode {}", row.name));
  }
  // The rows for fp8 differ only in their names, so one stands for all. test/matrix runs each.
  bool has_fp8 = false;
  for (std::size_t i = 0; const target::MatrixInstruction& row : table())
    has_fp8 |= instructions.test(i++) && is_low_bit(row.lhs.element);
  for (std::size_t i = 0; const target::MatrixInstruction& row : table()) {
    if (instructions.test(i++) || (has_fp8 && is_low_bit(row.lhs.element))) continue;
    gaps.push_back(fmt::format("{} on {}", row.family->name, name_of(row.lhs.element)));
  }
  for (std::size_t i = 0;
       const auto name : names_of(static_cast<const nvidia::Instruction*>(nullptr))) {
    if (!intrinsics.test(i++)) gaps.push_back(fmt::format("intrinsic {}", name));
  }
  return gaps;
}

}  // namespace tw::fuzz
