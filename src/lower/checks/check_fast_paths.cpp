#include <algorithm>
#include <string>

#include "ir/signature.hpp"
#include "lower/passes.hpp"
#include "lower/rewriter.hpp"
#include "target/matrix_instructions.hpp"

namespace tw::passes {
namespace {

/// What the kernel needs and the device lacks, or nothing.
std::string find_missing_path(const Function& function, const Target& device) {
  using enum target::MatrixInstruction::Family;
  const auto uses = [&](Opcode code) {
    return std::ranges::count(function.ops, code, &Op::code) > 0;
  };
  if (std::ranges::count(function.ops, Category::ptx, &Op::category) > 0) {
    if (!device.has_inline_ptx) return "inline PTX";
    if (!target::has(device, mma_sync)) return "tensor cores";
    if (!device.has_wgmma && (uses(Opcode::begin_products) || uses(Opcode::copy_tensor)))
      return "wgmma and TMA";
  }
  const std::int64_t bytes = local_bytes(function);
  return bytes > device.local_memory_bytes ? std::to_string(bytes) + " bytes of local memory" : "";
}

}  // namespace

void check_fast_paths(const Function& function, const Target& device) {
  const std::string missing = find_missing_path(function, device);
  if (missing.empty()) return;
  fail(function.signature->location,
       "the kernel was lowered to use {}, which {} lacks or gets wrong; compile for its own target",
       missing, device.name);
}

}  // namespace tw::passes
