#include <bit>

#include "analysis/index_ranges.hpp"
#include "ir/combiner.hpp"
#include "ir/signature.hpp"
#include "lower/passes.hpp"
#include "lower/rewriter.hpp"
#include "support/limits.hpp"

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
  if (target.api == Target::Api::opengl_es && target.gles.explicit_f16 && !target.has_f16) {
    fail({}, "{} lacks GL_EXT_shader_explicit_arithmetic_types_float16, which explicit_f16 needs",
         target.name);
  }
}

bool has_64_bit_integers(const Target& target) {
  return target.has_i64 && target.api != Target::Api::opengl_es;
}

void check_index_width(const Function& function, const Target& target) {
  if (has_64_bit_integers(target) || !function.assumptions->facts.wide_index) return;
  const bool can_promise = target.api == Target::Api::opengl_es && !target.gles.index_fits;
  const std::string_view promise =
      can_promise ? "; Target::gles.index_fits promises that indices fit" : "";
  if (function.assumptions->size_limit >= 0) {
    fail(
        function.signature->location,
        "{} has no 64-bit index, which this kernel needs for sizes above {} and offsets above {}{}",
        target.name, function.assumptions->size_limit, limits::narrow_offset, promise);
  }
  const Id culprit = IndexRanges{function, limits::narrow_sizes.back()}.find_overflow();
  fail(function[culprit].location,
       "{} has no 64-bit index, and this one may not fit 32 bits; bound its operands with min or "
       "clamp{}",
       target.name, promise);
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

/// Whether its result depends on how floats round, and on their infinities and NaN.
bool computes_with_floats(const Function& function, const Op& op) {
  const bool moves = op.code == Opcode::select || op.code == Opcode::bitcast;
  const bool computes = op.code == Opcode::atomic || op.category() == Category::across ||
                        (op.category() == Category::elementwise && !moves);
  if (!computes) return false;
  const auto is_narrow_float = [](DataType type) { return is_float(type) && type != f64; };
  return is_narrow_float(op.type.element) || is_narrow_float(function.type(op.operands[0]).element);
}

void check_operations(const Function& function, const Target& target) {
  function.walk([&](Id id) {
    const Op& op = function[id];
    if (const CombinerRegion* region = combiner_region(op))
      check_operations(region->function, target);
    if (op.code == Opcode::print && target.api != Target::Api::opencl)
      fail(op.location, "{} has no print: only OpenCL kernels can write text", target.name);
    if (!target.has_ieee_f32 && computes_with_floats(function, op)) {
      fail(op.location,
           "{} cannot compute with floats: its f32 rounds toward zero, or has no infinity or NaN",
           target.name);
    }
    if (op.type.kind == Type::Kind::none) return;
    const DataType element = op.type.element;
    if ((element == i64 || element == u64) && !has_64_bit_integers(target)) {
      fail(op.location, "{} has no 64-bit integers, and so no {}", target.name, name_of(element));
    }
    if (element == f64 && (!target.has_f64 || target.api != Target::Api::opencl))
      fail(op.location, "{} has no f64", target.name);
  });
}

}  // namespace

void check_features(const Function& function, const Target& target) {
  check_description(target);
  check_group_size(function, target);
  check_operations(function, target);
  check_index_width(function, target);
}

}  // namespace tw::passes
