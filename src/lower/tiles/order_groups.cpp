#include <algorithm>

#include "ir/signature.hpp"
#include "lower/passes.hpp"
#include "lower/rewriter.hpp"

namespace tw::passes {
namespace {

/// The groups that a large GPU runs at once cover about this many rows and columns of a product.
constexpr std::int64_t rows_in_a_band = 2048;
constexpr std::int64_t tallest_band = 16;

}  // namespace

Function order_groups(Function function, const Target& target) {
  const std::optional<Cover>& cover = function.signature->cover;
  if (target.kind != Target::Kind::gpu || !cover || cover->scope != Scope::group ||
      cover->tile.size() < 2) {
    return function;
  }
  bool has_product = false;
  bool sees_order = false;
  function.walk([&](Id id) {
    const Opcode code = function[id].code;
    has_product |= code == Opcode::matmul;
    sees_order |= code == Opcode::group_id || code == Opcode::global_id || code == Opcode::raw;
  });
  if (has_product && !sees_order) {
    function.band =
        std::clamp<std::int64_t>(rows_in_a_band / cover->tile.end()[-2], 1, tallest_band);
  }
  return function;
}

}  // namespace tw::passes
