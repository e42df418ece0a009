
#include "analysis/index_ranges.hpp"
#include "ir/combiner.hpp"
#include "ir/signature.hpp"
#include "lower/passes.hpp"
#include "lower/rewriter.hpp"
#include "support/limits.hpp"

namespace tw::passes {
namespace {

void check_index_width(const Function& function, const Target& target) {
  if (target::features_of(target).has_i64 || !function.assumptions->facts.wide_index) return;
  const std::string_view promise = target::narrow_index_remedy(target);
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
  const target::Features features = target::features_of(target);
  function.walk([&](Id id) {
    const Op& op = function[id];
    for (const CombinerRegion* region : combiner_regions(op))
      check_operations(region->function, target);
    if (op.code == Opcode::print && !features.has_print)
      fail(op.location, "{} has no print: only OpenCL kernels can write text", target.name);
    if (!target.has_ieee_f32 && computes_with_floats(function, op)) {
      fail(op.location,
           "{} cannot compute with floats: its f32 rounds toward zero, or has no infinity or NaN",
           target.name);
    }
    if (op.type.kind == Type::Kind::none) return;
    const DataType element = op.type.element;
    if ((element == i64 || element == u64) && !features.has_i64) {
      fail(op.location, "{} has no 64-bit integers, and so no {}", target.name, name_of(element));
    }
    if (op.code == Opcode::atomic && size_of(element) == 8 && !features.has_i64_atomics)
      fail(op.location, "{} has no atomics on 64 bits, and so none on {}", target.name,
           name_of(element));
    if (element == f64 && !features.has_f64) fail(op.location, "{} has no f64", target.name);
  });
}

}  // namespace

void check_features(const Function& function, const Target& target) {
  target::check_description(target);
  check_group_size(function, target);
  check_operations(function, target);
  check_index_width(function, target);
}

}  // namespace tw::passes
