#include <algorithm>
#include <array>
#include <bit>
#include <span>
#include <utility>

#include "lower/legalise/formulas.hpp"
#include "lower/passes.hpp"
#include "lower/rewriter.hpp"
#include "lower/scale_instruction.hpp"
#include "lower/vectors.hpp"
#include "target/extension.hpp"

namespace tw::passes {
namespace {

/// 2^x within 1.2 ulp, for x from -0.5 to 0.5: a minimax polynomial, highest power first.
constexpr std::array exp2_near_zero{0.00015353362f, 0.0013398875f, 0.009618437f, 0.055503324f,
                                    0.24022648f,    0.6931472f,    1.0f};

/// Adding this to a float leaves the nearest integer in its lowest bits.
constexpr float rounder = 0x1.8p23f;

constexpr std::uint32_t f32_fraction_bits = 23;
constexpr std::uint32_t f32_bias = 127;
constexpr std::uint32_t f32_sign = 0x80000000;
constexpr std::uint32_t f32_infinity = 0x7f800000;
constexpr std::uint32_t f32_nan = 0x7fc00000;

const target::ScaleInstruction* find_scale(const Target& target) {
  for (const target::Extension* extension : target::extensions_of(target)) {
    if (extension->find_scale != nullptr) return extension->find_scale(target);
  }
  return nullptr;
}

/// Halves have been widened, and only OpenCL has f64.
class MathExpander : public Rewriter {
 public:
  MathExpander(const Function& from, const Target& target) : Rewriter{from}, target_{target} {}

 private:
  Id rewrite(Id id, Op op) override {
    if (op.code == Opcode::exp2 && op.type.element == f32 && target_.kind == Target::Kind::cpu)
      return named(power_of_two(op.operands[0]), op.name);
    // libclc's gamma functions are wrong at their poles, and far to the left.
    const bool is_gamma =
        (op.code == Opcode::tgamma || op.code == Opcode::lgamma) && op.type.element == f32;
    if (const auto formula =
            features_.has_rare_functions && !is_gamma ? std::nullopt : formula_of_rare_function(op))
      return named(formula->emit(*this), op.name);
    if (op.code == Opcode::rem && op.type.element == f32 && !features_.has_exact_fmod) {
      return build_vector(*this, element_count(op.type.shape), [&](int component) {
        const Id x = component_of(*this, op.operands[0], component);
        return exact_remainder(x, component_of(*this, op.operands[1], component));
      });
    }
    return keep(id, std::move(op));
  }

  Id with(Opcode code, Id a, Scalar b) { return add(code, {a, constant(b)}); }

  Id polynomial(std::span<const float> coefficients, Id x) {
    Id sum = constant(coefficients.front());
    for (const float next : coefficients.subspan(1)) {
      sum = with(Opcode::add, add(Opcode::mul, {sum, x}), next);
    }
    return sum;
  }

  /// Shorter than a CPU driver's own, and with no call.
  Id power_of_two(Id x) {
    // Past these it is zero or infinite. A NaN fails both comparisons. The zero is not computed,
    // since a product that underflows takes some processors a hundred times as long.
    const Id vanishes = with(Opcode::lt, x, -152.0f);
    x = add(Opcode::select, {with(Opcode::gt, x, 129.0f), constant(129.0f), x});
    x = add(Opcode::select, {vanishes, constant(0.0f), x});
    const Id shifted = with(Opcode::add, x, rounder);
    const Id whole = with(Opcode::sub, shifted, rounder);
    const Id near = polynomial(exp2_near_zero, add(Opcode::sub, {x, whole}));
    return add(Opcode::select, {vanishes, constant(0.0f), scaled(near, whole, shifted)});
  }

  /// `x * 2^whole`, where `shifted` is `whole + rounder`.
  Id scaled(Id x, Id whole, Id shifted) {
    if (scale_ != nullptr && scale_->width == element_count(type(x).shape))
      return scale_->expand(*this, x, whole);
    // Two factors, so that each is a normal number.
    const Id exponents = with(Opcode::sub, bitcast(shifted, u32),
                              std::bit_cast<std::uint32_t>(rounder) - 2 * f32_bias);
    const Id first = with(Opcode::shr, exponents, 1U);
    const auto times = [&](Id value, Id exponent) {
      return add(Opcode::mul,
                 {value, bitcast(with(Opcode::shl, exponent, f32_fraction_bits), f32)});
    };
    const Id halfway = times(x, first);
    return times(halfway, add(Opcode::sub, {exponents, first}));
  }

  /// A float's magnitude is `significand * 2^(exponent - 150)`.
  struct Parts {
    Id magnitude;
    Id exponent;
    Id significand;
  };

  Parts take_apart(Id x) {
    const Id magnitude = with(Opcode::bit_and, bitcast(x, u32), ~f32_sign);
    const Id exponent = with(Opcode::max, with(Opcode::shr, magnitude, f32_fraction_bits), 1U);
    const Id surplus = with(Opcode::shl, with(Opcode::sub, exponent, 1U), f32_fraction_bits);
    return {magnitude, exponent, add(Opcode::sub, {magnitude, surplus})};
  }

  /// By long division of the significands, since `x - y * trunc(x / y)` rounds.
  Id exact_remainder(Id x, Id y) {
    const Parts a = take_apart(x);
    const Parts b = take_apart(y);
    const Id divisor = with(Opcode::max, b.significand, 1U);
    const Id rest = declare_variable(*this, "rest", add(Opcode::rem, {a.significand, divisor}));
    const Id shifts = add(Opcode::sub, {add(Opcode::max, {a.exponent, b.exponent}), b.exponent});
    constexpr std::uint32_t spare_bits = 8;
    const Id zero = index_constant(0);
    const Id end = cast(cast(shifts, i32), index);
    for_range(zero, end, index_constant(spare_bits), {}, [&](Id done) {
      const Id shift = with(Opcode::min, add(Opcode::sub, {shifts, cast(done, u32)}), spare_bits);
      write(rest, add(Opcode::rem, {add(Opcode::shl, {read(rest), shift}), divisor}));
    });

    const Id fraction = with(Opcode::mul, cast(read(rest), f32), 0x1p-23f);
    const Id scale = bitcast(with(Opcode::shl, b.exponent, f32_fraction_bits), f32);
    const Id product = bitcast(add(Opcode::mul, {fraction, scale}), u32);
    const Id is_small = add(Opcode::lt, {a.magnitude, b.magnitude});
    const Id magnitude = add(Opcode::select, {is_small, a.magnitude, product});
    const Id sign = with(Opcode::bit_and, bitcast(x, u32), f32_sign);

    // Zero wraps round, and so joins the NaNs.
    const Id can_divide = with(Opcode::lt, with(Opcode::sub, b.magnitude, 1U), f32_infinity);
    const Id is_defined = both(with(Opcode::lt, a.magnitude, f32_infinity), can_divide);
    const Id bits = add(Opcode::bit_or, {magnitude, sign});
    return bitcast(add(Opcode::select, {is_defined, bits, constant(f32_nan)}), f32);
  }

  const Target& target_;
  target::Features features_ = target::features_of(target_);
  const target::ScaleInstruction* scale_ = find_scale(target_);
};

}  // namespace

Function expand_math(Function function, const Target& target) {
  const auto may_lack = [](const Op& op) {
    return op.code == Opcode::exp2 || formula_of_rare_function(op) ||
           (op.code == Opcode::rem && is_float(op.type.element));
  };
  if (std::ranges::none_of(function.ops, may_lack)) return function;
  return MathExpander{function, target}.run();
}

}  // namespace tw::passes
