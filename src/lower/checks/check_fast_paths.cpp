#include <algorithm>
#include <string>

#include "ir/signature.hpp"
#include "lower/passes.hpp"
#include "lower/rewriter.hpp"

namespace tw::passes {
namespace {

/// What the kernel needs and the device lacks, or nothing.
std::string find_missing_path(const Function& function, const Target& device) {
  std::string_view missing;
  for (const Op& op : function.ops) {
    if (op.code == Opcode::intrinsic && missing.empty())
      missing = op.intrinsic().missing_on(device);
  }
  if (!missing.empty()) return std::string{missing};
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
