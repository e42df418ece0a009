#include "lower/expand/affine.hpp"

#include <algorithm>
#include <numeric>

namespace tw::passes {

using ir::Id;
using ir::Opcode;

Affine Affine::counter(Id counter, std::int64_t count) {
  Affine affine;
  if (count > 1) affine.terms_.push_back({counter, count, 1});
  return affine;
}

std::int64_t Affine::greatest() const {
  std::int64_t greatest = constant_;
  for (const Term& term : terms_) greatest += (term.count - 1) * term.factor;
  return greatest;
}

bool Affine::is_multiple_of(std::int64_t factor) const {
  return constant_ % factor == 0 &&
         std::ranges::all_of(terms_, [&](const Term& term) { return term.factor % factor == 0; });
}

std::optional<std::int64_t> Affine::distance_from(const Affine& other) const {
  if (terms_ != other.terms_) return std::nullopt;
  return constant_ - other.constant_;
}

Id Affine::emit(ir::Builder& builder) const {
  Id sum = ir::no_id;
  const auto include = [&](Id id) {
    sum = sum == ir::no_id ? id : builder.add(Opcode::add, {sum, id});
  };
  for (const Term& term : terms_) {
    include(term.factor == 1
                ? term.counter
                : builder.add(Opcode::mul, {term.counter, builder.index_constant(term.factor)}));
  }
  if (constant_ != 0 || terms_.empty()) include(builder.index_constant(constant_));
  return sum;
}

Affine& Affine::operator+=(const Affine& other) {
  constant_ += other.constant_;
  for (const Term& term : other.terms_) {
    const auto place = std::ranges::lower_bound(terms_, term.counter, {}, &Term::counter);
    if (place != terms_.end() && place->counter == term.counter) {
      place->factor += term.factor;
    } else {
      terms_.insert(place, term);
    }
  }
  return *this;
}

Affine operator*(Affine a, std::int64_t factor) {
  if (factor == 0) return 0;
  a.constant_ *= factor;
  for (Affine::Term& term : a.terms_) term.factor *= factor;
  return a;
}

Divider::Split Divider::split(const Affine& dividend, std::int64_t divisor) {
  // The multiples of `unit` among the terms, divided by it, and the others.
  const auto separate = [](const Affine& sum, std::int64_t unit) {
    std::pair<Affine, Affine> parts{sum.constant_ / unit, sum.constant_ % unit};
    for (Affine::Term term : sum.terms_) {
      const bool is_multiple = term.factor % unit == 0;
      if (is_multiple) term.factor /= unit;
      (is_multiple ? parts.first : parts.second).terms_.push_back(term);
    }
    return parts;
  };
  const auto [whole, low] = separate(dividend, divisor);
  // The largest unit below which nothing carries. In the end 1 is one.
  std::vector<std::int64_t> units{divisor, 1};
  for (const Affine::Term& term : low.terms_) units.push_back(std::gcd(term.factor, divisor));
  std::ranges::sort(units, std::greater{});
  for (const std::int64_t unit : units) {
    const auto [part, rest] = separate(low, unit);
    if (rest.greatest() < unit) return {whole, part, unit, rest};
  }
  fail_internally("an affine sum does not split");
}

Affine Divider::quotient(const Affine& dividend, std::int64_t divisor) {
  const auto [whole, part, unit, rest] = split(dividend, divisor);
  const std::int64_t parts = divisor / unit;
  if (part.greatest() < parts) return whole;
  return whole + Affine::counter(emit(Opcode::div, part, parts), part.greatest() / parts + 1);
}

Affine Divider::remainder(const Affine& dividend, std::int64_t divisor) {
  const auto [whole, part, unit, rest] = split(dividend, divisor);
  const std::int64_t parts = divisor / unit;
  if (part.greatest() < parts) return part * unit + rest;
  return Affine::counter(emit(Opcode::rem, part, parts), parts) * unit + rest;
}

Affine Divider::exclusive_or(const Affine& a, const Affine& b, std::int64_t count) {
  return b.greatest() == 0 ? a : Affine::counter(emit(Opcode::bit_xor, a, b), count);
}

Id Divider::emit(Opcode code, const Affine& a, const Affine& b) {
  for (const Emitted& known : emitted_) {
    if (known.code == code && known.a == a && known.b == b) return known.result;
  }
  const Id result = builder_.add(code, {a.emit(builder_), b.emit(builder_)});
  emitted_.push_back({code, a, b, result});
  return result;
}

std::optional<std::int64_t> common_step(const std::vector<Affine>& values) {
  if (values.size() < 2) return 0;
  const std::optional<std::int64_t> step = values[1].distance_from(values[0]);
  for (std::size_t component = 2; component < values.size(); ++component) {
    if (values[component].distance_from(values[component - 1]) != step) return std::nullopt;
  }
  return step;
}

}  // namespace tw::passes
