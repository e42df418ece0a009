#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "ir/signature.hpp"
#include "lower/passes.hpp"
#include "lower/rewriter.hpp"

namespace tw::passes {
namespace {

struct BindingLimit {
  std::string_view what;
  int most;
};

enum class Binding : std::uint8_t { buffer, constant_buffer, table, read_image, written_image };

Binding binding_of(const Function& function, int position) {
  const Argument& argument = function.signature->arguments[position];
  if (bound_format(function, position).storage() != tw::Storage::buffer)
    return argument.written ? Binding::written_image : Binding::read_image;
  return argument.space == AddressSpace::constant ? Binding::constant_buffer : Binding::buffer;
}

// Each of these three gives the limits that a binding counts against.

std::vector<BindingLimit> limits_in_metal(Binding binding, const Target& target) {
  if (binding == Binding::table) return {};
  // The scalars take the last of 31 buffers.
  if (binding == Binding::buffer || binding == Binding::constant_buffer) return {{"buffers", 30}};
  const bool is_early = target.vendor == Target::Vendor::apple && target.generation < 6;
  return {{"images", is_early ? 31 : 128}};
}

std::vector<BindingLimit> limits_in_gles(Binding binding, const Target::Gles& limits) {
  const BindingLimit outputs{
      "buffers and written images together",
      std::max({limits.output_resources, limits.storage_blocks, limits.written_images})};
  switch (binding) {
    case Binding::buffer: return {{"buffers", limits.storage_blocks}, outputs};
    // The scalars take one block.
    case Binding::constant_buffer:
      return {{"buffers in constant memory", limits.uniform_blocks - 1}};
    case Binding::read_image: return {{"images that are read", limits.read_images}};
    case Binding::written_image:
      return {{"images that are written", limits.written_images}, outputs};
    default: return {};
  }
}

std::vector<BindingLimit> limits_in_opencl(Binding binding, const Target::Opencl& limits) {
  switch (binding) {
    // OpenCL lets a driver pass each table as a hidden argument.
    case Binding::table:
    case Binding::constant_buffer:
      return {{"arguments and tables in constant memory", limits.constant_arguments}};
    case Binding::read_image: return {{"images that are read", limits.read_images}};
    case Binding::written_image: return {{"images that are written", limits.written_images}};
    default: return {};
  }
}

std::vector<BindingLimit> limits_of(Binding binding, const Target& target) {
  if (target.api == Target::Api::opencl) return limits_in_opencl(binding, target.opencl);
  if (target.api == Target::Api::metal) return limits_in_metal(binding, target);
  return limits_in_gles(binding, target.gles);
}

}  // namespace

void check_bindings(const Function& function, const Target& target) {
  std::map<std::string_view, int> counts;
  const auto count = [&](Binding binding, const Op& memory, const Op& user) {
    for (const auto [what, most] : limits_of(binding, target)) {
      if (++counts[what] <= most) continue;
      fail(user.location, "{} can give a kernel {} {}, and \"{}\" is one more", target.name, most,
           what, memory.name);
    }
  };
  std::set<int> arguments;
  std::set<Id> tables;
  function.walk([&](Id id) {
    const Op& op = function[id];
    if (op.category() == Category::source) return;
    for (const Id operand : op.operands) {
      const Op& memory = function[operand];
      if (memory.code == Opcode::argument && !memory.type.is_scalar()) {
        if (arguments.insert(memory.position()).second)
          count(binding_of(function, memory.position()), memory, op);
      } else if (memory.code == Opcode::array && memory.get<Placement>().space == Space::constant) {
        if (tables.insert(operand).second) count(Binding::table, memory, op);
      }
    }
  });
}

}  // namespace tw::passes
