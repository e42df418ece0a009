#include <bit>

#include "ir/signature.hpp"
#include "passes/passes.hpp"
#include "passes/rewriter.hpp"

namespace tw::passes {
namespace {

void check_description(const Target& target) {
  const auto is_power_of_two = [](int number) {
    return number > 0 && std::has_single_bit(static_cast<unsigned>(number));
  };
  if (!is_power_of_two(target.subgroup_size) || !is_power_of_two(target.vector_bytes)) {
    fail({}, "target \"{}\": subgroup_size ({}) and vector_bytes ({}) must be powers of two",
         target.name, target.subgroup_size, target.vector_bytes);
  }
  if (target.max_group_size < 1 || target.max_group_extents[0] < 1 || target.vector_registers < 1) {
    fail({},
         "target \"{}\": max_group_size, max_group_extents and vector_registers must be positive",
         target.name);
  }
  if (target.has_inline_ptx && target.api != Target::Api::opencl)
    fail({}, "target \"{}\": has_inline_ptx needs the API to be OpenCL", target.name);
}

void check_group_size(const Function& function, const Target& target) {
  if (!function.group_size) return;
  const SourceLocation location = function.signature->location;
  if (items_per_group(function) > target.max_group_size) {
    fail(location, "a group of {} work-items passes the limit of {} on {}",
         items_per_group(function), target.max_group_size, target.name);
  }
  for (std::size_t dimension = 0; dimension < 3; ++dimension) {
    if (function.group_size->at(dimension) > target.max_group_extents.at(dimension)) {
      fail(location, "a group of {} work-items in dimension {} passes the limit of {} on {}",
           function.group_size->at(dimension), dimension, target.max_group_extents.at(dimension),
           target.name);
    }
  }
}

}  // namespace

void check_features(const Function& function, const Target& target) {
  check_description(target);
  check_group_size(function, target);
  function.walk([&](Id id) {
    const Op& op = function[id];
    if (op.code == Opcode::print && target.api != Target::Api::opencl)
      fail(op.location, "{} has no print: only OpenCL kernels can write text", target.name);
    if (op.type.kind == Type::Kind::none) return;
    const DataType element = op.type.element;
    if (is_integer(element) && bytes_of(function, element) == 8 && !target.has_i64) {
      fail(op.location, "{} has no 64-bit integers, which {} needs here", target.name,
           name_of(element));
    }
    if (element == f64 && !(target.has_f64 && target.api == Target::Api::opencl))
      fail(op.location, "{} has no f64", target.name);
  });
}

}  // namespace tw::passes
