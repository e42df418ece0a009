#include <map>
#include <set>

#include "ir/signature.hpp"
#include "passes/passes.hpp"
#include "passes/rewriter.hpp"

namespace tw::passes {
namespace {

struct BindingLimit {
  std::string_view what;
  int most;
};

BindingLimit limit_in_metal(bool is_image, const Target& target) {
  // The scalars take the last of 31 buffers.
  if (!is_image) return {"buffers", 30};
  const bool is_early = target.vendor == Target::Vendor::apple && target.generation < 6;
  return {"images", is_early ? 31 : 128};
}

BindingLimit binding_limit(const Function& function, int position, const Target& target) {
  const bool is_image = bound_format(function, position).storage() != tw::Storage::buffer;
  if (target.api == Target::Api::metal) return limit_in_metal(is_image, target);
  const Argument& argument = function.signature->arguments[position];
  const Target::Gles& limits = target.gles;
  if (is_image) {
    if (argument.written) return {"images that are written", limits.written_images};
    return {"images that are read", limits.read_images};
  }
  // The scalars take one block.
  if (argument.space == AddressSpace::constant)
    return {"buffers in constant memory", limits.uniform_blocks - 1};
  return {"buffers", limits.storage_blocks};
}

}  // namespace

void check_bindings(const Function& function, const Target& target) {
  if (target.api == Target::Api::opencl) return;
  std::map<std::string_view, std::set<int>> bound;
  function.walk([&](Id id) {
    const Op& op = function[id];
    if (op.category() == Category::source) return;
    for (const Id operand : op.operands) {
      const Op& tensor = function[operand];
      if (tensor.code != Opcode::argument || tensor.type.is_scalar()) continue;
      const auto [what, most] = binding_limit(function, tensor.axis(), target);
      bound[what].insert(tensor.axis());
      if (std::ssize(bound[what]) <= most) continue;
      fail(op.location, "{} can give a kernel {} {}, and \"{}\" is one more", target.name, most,
           what, tensor.name);
    }
  });
}

}  // namespace tw::passes
