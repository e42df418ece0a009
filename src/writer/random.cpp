// Philox4x32-10, from Salmon, Moraes, Dror and Shaw: "Parallel random numbers: as easy as 1, 2, 3".
#include <numbers>

#include "tilewright/math.hpp"
#include "writer/formula.hpp"

namespace tw {
namespace {

using namespace writer;

using Counter = std::array<Term, 4>;
using Key = std::array<Term, 2>;

Counter scramble(Counter words, Key key) {
  constexpr std::array multipliers{0xD2511F53U, 0xCD9E8D57U};
  constexpr std::array key_steps{0x9E3779B9U, 0xBB67AE85U};
  for (int round = 0; round < 10; ++round) {
    words = {Term{Opcode::mul_hi, {words[2], multipliers[1]}} ^ words[1] ^ key[0],
             words[2] * multipliers[1],
             Term{Opcode::mul_hi, {words[0], multipliers[0]}} ^ words[3] ^ key[1],
             words[0] * multipliers[0]};
    key = {key[0] + key_steps[0], key[1] + key_steps[1]};
  }
  return words;
}

/// The seed is the key, and the position the first two words of the counter.
Counter draw(const Emitter& emit, const Operand& seed, const Operand& position) {
  const auto use = [&](const Operand& operand, std::string_view role) {
    const Id id = emit.use(operand);
    if (!is_integer(emit.element(id)) || is_low_bit(emit.element(id)))
      emit.refuse("the {} must be an integer, not {}", role, name_of(emit.element(id)));
    return id;
  };
  const Id key = use(seed, "seed");
  const Id number = use(position, "position");
  const Shape shape = emit.common_shape({key, number});
  const auto words_of = [&](Id id) {
    const DataType type = emit.element(id);
    const Term whole = Term::of(emit.fit(id, shape, "an operand"));
    // In two steps, since a count is taken modulo the width.
    const int half = std::min(bit_width_of(type), 32) / 2;
    return Key{whole.to(u32), (whole >> half >> half).to(u32)};
  };
  const auto [low, high] = words_of(number);
  return scramble({low, high, 0U, 0U}, words_of(key));
}

Term unit_interval(const Term& word) { return (word >> 8).to(f32) * 0x1p-24; }

}  // namespace

std::array<Value, 4> philox(const std::array<Operand, 4>& counter,
                            const std::array<Operand, 2>& key) {
  const Formula f{"philox", {counter[0], counter[1], counter[2], counter[3], key[0], key[1]}};
  if (f.type != u32) f.emit.refuse("it takes u32, not {}; convert with cast", name_of(f.type));
  const Counter words = scramble({f[0], f[1], f[2], f[3]}, {f[4], f[5]});
  return {f.value(words[0]), f.value(words[1]), f.value(words[2]), f.value(words[3])};
}

Value random_uniform(const Operand& seed, const Operand& position) {
  const Emitter emit{"random_uniform", {seed, position}};
  return emit.value(unit_interval(draw(emit, seed, position)[0]).emit(emit.builder()));
}

/// By Box and Muller, from other words than `random_uniform` takes.
Value random_normal(const Operand& seed, const Operand& position) {
  const Emitter emit{"random_normal", {seed, position}};
  const Counter words = draw(emit, seed, position);
  const Term radius = sqrt((1 - unit_interval(words[1])).then(Opcode::log) * -2);
  const Term angle = (unit_interval(words[2]) - 0.5) * (2 * std::numbers::pi);
  return emit.value((radius * angle.then(Opcode::cos)).emit(emit.builder()));
}

}  // namespace tw
