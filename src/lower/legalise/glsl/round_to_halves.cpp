#include "lower/legalise/glsl/elementary.hpp"
#include "lower/legalise/glsl/passes.hpp"
#include "lower/rewriter.hpp"

namespace tw::passes {
namespace {

/// The bits of the f16 that is nearest to an f32, or of the even one in a tie.
Term nearest_half(const Term& x) {
  constexpr int dropped_bits = 13;
  constexpr std::uint32_t change_of_bias = (127 - 15) << 23;
  constexpr std::uint32_t just_under_half = (1 << (dropped_bits - 1)) - 1;
  constexpr std::uint32_t infinity = 0x7c00;
  constexpr std::uint32_t quiet_nan = 0x7e00;

  const Term magnitude = abs(x);
  const Term bits = magnitude.as(u32);
  const Term carried = bits - (change_of_bias - just_under_half) + ((bits >> dropped_bits) & 1);
  const Term normal = min(carried >> dropped_bits, infinity);
  // Beside a half, an f32 has the steps of a denormal f16, and so the sum rounds as one.
  const Term denormal = (magnitude + 0.5).as(u32) & 0x7ff;
  const Term number = (magnitude < 0x1p-14).choose(denormal, normal);
  return elementary::is_nan(x).choose(quiet_nan, number) | ((x.as(u32) >> 16) & 0x8000);
}

class HalfRounder : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  Id rewrite(Id id, Op op) override {
    if (op.code != Opcode::cast || op.type.element != f16) return keep(id, std::move(op));
    return named(nearest_half(Term::of(op.operands[0])).to(u16).as(f16).emit(*this), op.name);
  }
};

}  // namespace

Function round_to_halves(const Function& function, const Target& /*target*/) {
  return HalfRounder{function}.run();
}

}  // namespace tw::passes
