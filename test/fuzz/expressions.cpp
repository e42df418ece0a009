#include <algorithm>
#include <cmath>

#include "fuzz/generator.hpp"

namespace tw::fuzz {
namespace {

constexpr int deepest_expression = 4;

/// The greatest operand of which a product, and a sum of a few products, needs no rounding.
double tame_bound(DataType type, Need need) {
  if (type == index) return 1 << 20;
  if (need == Need::close || type == bf16) return whole_bound;
  return type == f16 ? 32 : 128;
}

Term within(const Term& x, double low, double high) {
  return {clamp(x.value, low, high), std::max(-low, high), x.error};
}

}  // namespace

const std::array<MathFunction, 28> math_functions{{
    {tw::exp, false, 7.4, 7.4},
    {tw::exp2, false, 4, 2.8},
    {tw::log, true, 1, 2},
    {tw::log2, true, 1, 2.9},
    {tw::sqrt, true, 1.5, 0.8},
    {tw::rsqrt, true, 1.5, 1.5},
    {tw::sin, false, 1, 1},
    {tw::cos, false, 1, 1},
    {tw::tanh, false, 1, 1},
    {tw::erf, false, 1, 1.2},
    {tw::atan, false, 1.2, 1},
    {tw::sinh, false, 3.7, 3.8},
    {tw::cosh, false, 3.8, 3.7},
    {tw::asinh, false, 1.5, 1},
    {tw::expm1, false, 6.4, 7.4},
    {tw::log1p, true, 1.1, 0.7},
    {tw::cbrt, true, 1.3, 0.6},
    {tw::erfc, false, 2, 1.2},
    {[](const Operand& x) { return tan(x * 0.5); }, false, 1.6, 1.8},
    {[](const Operand& x) { return asin(x * 0.25); }, false, 0.6, 0.3},
    {[](const Operand& x) { return acos(x * 0.25); }, false, 2.1, 0.3},
    {[](const Operand& x) { return atanh(x * 0.25); }, false, 0.6, 0.4},
    {[](const Operand& x) { return acosh(x * 4); }, true, 2.8, 2.4},
    {[](const Operand& x) { return atan2(x, 1); }, false, 1.2, 1},
    {[](const Operand& x) { return tgamma(x) + lgamma(x); }, true, 16, 5.5},
    {tw::sigmoid, false, 1, 0.3},
    {tw::gelu, false, 2, 1.2},
    {tw::gelu_tanh, false, 2, 1.2},
}};

double epsilon_of(DataType type) {
  if (is_half(type)) return type == f16 ? 0x1p-10 : 0x1p-7;
  return type == f32 ? 0x1p-23 : 0x1p-52;
}

// OpenCL allows 16 units in the last place. A 16-bit float only adds its own rounding.
double math_error_of(DataType type) { return epsilon_of(type) * (is_half(type) ? 2 : 20); }

DataType Generator::any_type() {
  if (!favourite_types_.empty() && !random_.one_in(4)) return random_.pick(favourite_types_);
  return allowed(static_cast<DataType>(random_.between(0, static_cast<int>(index))));
}

DataType Generator::allowed(DataType type) const {
  if (!is_narrow_ || type == index || size_of(type) < 8) return type;
  if (type == f64) return f32;
  return type == i64 ? i32 : u32;
}

bool Generator::fits(const Shape& shape) const {
  return shape.size() <= 4 &&
         element_count(shape) <= (context_.scope == Scope::item ? 24 : largest_group_tile_);
}

Shape Generator::any_shape() {
  const bool is_large = context_.scope == Scope::group && !random_.one_in(4);
  while (true) {
    Shape shape(random_.pick({0, 1, 1, 2, 2, 2, 2, 3}));
    for (std::int64_t& extent : shape) {
      extent = is_large ? random_.pick({1, 3, 4, 7, 8, 12, 16, 17, 24, 32, 33, 64})
                        : random_.pick({1, 2, 2, 3, 4, 4, 5, 8});
    }
    if (fits(shape)) return shape;
  }
}

Shape Generator::broadcastable_to(const Shape& shape) {
  if (!random_.one_in(3)) return shape;
  Shape smaller(shape.begin() + random_.between(0, std::ssize(shape)), shape.end());
  for (std::int64_t& extent : smaller) {
    if (random_.one_in(3)) extent = 1;
  }
  return smaller;
}

Term Generator::make(DataType type, const Shape& shape, Need need) {
  if (!is_float(type)) need = Need::exact;
  for (const auto& [term, its_need] : context_.terms) {
    const bool matches = term.value.type() == type && term.value.shape() == shape;
    if (matches && its_need == need && random_.one_in(3)) return term;
  }
  for (const auto& [tile, bound] : context_.variables) {
    const bool is_usable = tile.type() == type && (need == Need::exact || bound != unbounded);
    if (is_usable && tile.shape() == shape && random_.one_in(2)) return {tile.value(), bound};
  }
  const Term term = [&] {
    ++depth_;
    while (fuel_ > 0 && depth_ <= random_.between(1, deepest_expression)) {
      --fuel_;
      if (const std::optional<Term> made = make_operation(type, shape, need)) return *made;
      ++fuel_;
    }
    return make_leaf(type, shape, need);
  }();
  --depth_;
  context_.terms.emplace_back(term, need);
  return term;
}

Term Generator::make_tame(DataType type, const Shape& shape, Need need) {
  Term x = make(type, shape, need);
  const double bound = is_narrow_ && type == index ? 1000 : tame_bound(type, need);
  if ((!is_float(type) && type != index) || x.bound <= bound) return x;
  if (type == index) return {x.value % 1000, 1000};
  if (need == Need::close) return within(x, -whole_bound, whole_bound);
  if (x.bound != unbounded) return {x.value % whole_bound, whole_bound};
  return {round(clamp(x.value, -whole_bound, whole_bound)), whole_bound};
}

std::optional<Term> Generator::make_operation(DataType type, const Shape& shape, Need need) {
  switch (random_.between(0, 19)) {
    case 0: return make_select(type, shape, need);
    case 1:
    case 2: return make_cast(type, shape, need);
    case 3:
      if (type == boolean || type == index || need == Need::close) return std::nullopt;
      return make_bit_cast(type, shape);
    case 4: return make_rearrangement(type, shape, need);
    case 5:
    case 6: return make_view(type, shape, need);
    case 7:
    case 8: return make_reduction(type, shape, need);
    case 9: return make_scan(type, shape, need);
    case 10:
    case 11: return make_product(type, shape, need);
    case 12: return make_subgroup_operation(type, shape, need);
    case 13: return make_round_trip(type, shape, need);
    case 14:
    case 15:
      if (is_float(type)) return make_float_function(type, shape, need);
      [[fallthrough]];
    default:
      if (is_float(type)) return make_float_arithmetic(type, shape, need);
      return type == boolean ? make_logic(shape) : make_integer_arithmetic(type, shape);
  }
}

Term Generator::make_leaf(DataType type, const Shape& shape, Need need) {
  if (random_.one_in(8)) return make_constant(type, shape, need);
  if (type == index) return make_index_leaf(shape);
  if (shape.empty() && random_.one_in(3)) {
    const Flavour flavour = flavour_for(need);
    return {declare_scalar(random_.scalar(type, flavour)), bound_of(type, flavour)};
  }
  if (const std::optional<Term> loaded = make_load(type, shape, need)) return *loaded;
  return make_constant(type, shape, need);
}

Term Generator::make_constant(DataType type, const Shape& shape, Need need) {
  const Flavour flavour = flavour_for(need);
  const double bound = bound_of(type, flavour);
  if (shape.empty() || random_.one_in(3)) {
    return {broadcast(w_.constant(type, random_.scalar(type, flavour)), shape), bound};
  }
  std::vector<Scalar> values;
  while (std::ssize(values) < element_count(shape)) values.push_back(random_.scalar(type, flavour));
  return {w_.declare_constant_tile({values, shape, type}), bound};
}

Term Generator::make_index_leaf(const Shape& shape) {
  const Value scalar = [&] {
    if (random_.one_in(8)) return declare_scalar(random_.scalar(index, Flavour::whole));
    if (inputs_.empty() || random_.one_in(2)) return random_.pick(context_.positions);
    const Input& input = random_.pick(inputs_);
    const int axis = random_.between(0, rank_of(input.shape) - 1);
    if (random_.one_in(3)) return input.tensor.offset();
    // Lowering may take any stride for an axis on which it cannot matter.
    const bool has_stride = input.shape[axis] > 1 && random_.one_in(2);
    return has_stride ? input.tensor.stride(axis) : input.tensor.dim(axis);
  }();
  constexpr double bound = 1 << 20;
  if (shape.empty()) return {scalar, bound};
  const Value steps = w_.iota(shape, random_.between(0, rank_of(shape) - 1));
  return {random_.one_in(3) ? steps : steps + scalar, bound};
}

Term Generator::make_logic(const Shape& shape) {
  const DataType type = any_type();
  const Value a = make(type, shape).value;
  if (is_float(type) && random_.one_in(4)) return {isnan(a)};
  if (type == boolean && random_.one_in(4)) return {!a};
  const Value b = make(type, broadcastable_to(shape)).value;
  switch (type == boolean ? random_.between(0, 4) : random_.between(3, 8)) {
    case 0: return {a & b};
    case 1: return {a | b};
    case 2: return {a ^ b};
    case 3: return {a == b};
    case 4: return {a != b};
    case 5: return {a < b};
    case 6: return {a <= b};
    case 7: return {a > b};
    default: return {a >= b};
  }
}

Term Generator::make_integer_arithmetic(DataType type, const Shape& shape) {
  const int choice = random_.between(0, type == index ? 15 : 17);
  const auto [a, a_bound, a_error] = make_tame(type, shape);
  if (choice == 0) return {-a, a_bound};
  if (choice == 1) return {abs(a), a_bound};
  if (choice == 2) return {~a, a_bound + 1};
  const auto [b, b_bound, b_error] = make_tame(type, broadcastable_to(shape));
  const double bound = 2 * (a_bound + b_bound);
  switch (choice) {
    case 3: return {a + b, bound};
    case 4: return {b - a, bound};
    case 5: return {a * b, a_bound * b_bound};
    case 6: return {a / b, bound};
    case 7: return {a % b, bound};
    case 8: return {min(a, b), bound};
    case 9: return {max(a, b), bound};
    case 10: return {a & b, bound};
    case 11: return {a | b, bound};
    case 12: return {a ^ b, bound};
    case 13: return {a >> b, bound};
    case 14: return {a << (type == index ? b & 15 : b), bound * (1 << 15)};
    case 16: return {popcount(a) + clz(b)};
    case 17: return {add_sat(mul_hi(a, b), rotate(a, b))};
    default: return {(a * random_.between(0, 12) + b) / 4, bound * 12};
  }
}

Term Generator::make_float_arithmetic(DataType type, const Shape& shape, Need need) {
  const Term a = make_tame(type, shape, need);
  const Term b = make_tame(type, broadcastable_to(shape), need);
  const double epsilon = need == Need::close ? epsilon_of(type) : 0;
  const auto rounded = [&](const Value& value, double bound, double error) {
    return Term{value, bound * (1 + epsilon), error + bound * epsilon};
  };
  const double product = a.bound * b.bound;
  const double product_error = a.error * b.bound + b.error * a.bound;
  switch (random_.between(0, 5)) {
    case 0: return rounded(a.value + b.value, a.bound + b.bound, a.error + b.error);
    case 1: return rounded(b.value - a.value, a.bound + b.bound, a.error + b.error);
    case 2: {
      const Term c = make_tame(type, broadcastable_to(shape), need);
      return rounded(fma(a.value, b.value, c.value), product + c.bound, product_error + c.error);
    }
    case 3: {
      if (need == Need::exact) return {a.value % (abs(b.value) + 1), a.bound};
      const double error = a.error + a.bound * (b.error + 3 * epsilon);
      return rounded(a.value / max(b.value, 1), a.bound, error);
    }
    default: return rounded(a.value * b.value, product, product_error);
  }
}

Term Generator::make_float_function(DataType type, const Shape& shape, Need need) {
  const Term x = make(type, shape, need);
  const int choice = random_.between(0, need == Need::exact ? 6 : 11);
  if (choice < 2) return {choice == 0 ? -x.value : abs(x.value), x.bound, x.error};
  if (choice < 4) {
    const Term y = make(type, broadcastable_to(shape), need);
    return {choice == 2 ? min(x.value, y.value) : max(y.value, x.value), std::max(x.bound, y.bound),
            std::max(x.error, y.error)};
  }
  if (need == Need::exact) {
    if (choice == 4) return {floor(x.value), x.bound};
    if (choice == 5) return {ceil(x.value), x.bound};
    return {random_.one_in(2) ? round(x.value) : rint(x.value), x.bound};
  }
  if (choice == 4) {
    const Term y = within(make(type, broadcastable_to(shape), need), -real_bound, real_bound);
    return {pow(within(x, 0.5, real_bound).value, y.value), 4.1,
            16 * x.error + 3 * y.error + 4 * math_error_of(type)};
  }
  const MathFunction& function = random_.pick(math_functions);
  const bool is_in_range = !function.positive && x.bound <= real_bound;
  const Term argument =
      is_in_range ? x : within(x, function.positive ? 0.5 : -real_bound, real_bound);
  return {function.apply(argument.value), function.bound * 1.01,
          function.slope * x.error + function.bound * math_error_of(type)};
}

Term Generator::make_select(DataType type, const Shape& shape, Need need) {
  const Value condition = make(boolean, broadcastable_to(shape)).value;
  const Term a = make(type, shape, need);
  const Term b = make(type, broadcastable_to(shape), need);
  return {select(condition, a.value, b.value), std::max(a.bound, b.bound),
          std::max(a.error, b.error)};
}

Term Generator::make_cast(DataType type, const Shape& shape, Need need) {
  using enum Rounding;
  if (need == Need::close) {
    const Term x = make_tame(allowed(random_.pick({f16, bf16, f32, f64})), shape, need);
    const double rounding = x.bound * epsilon_of(type);
    return {cast(x.value, type), x.bound + rounding, x.error + rounding};
  }
  // An index is never to come near the end of its range.
  if (type == index) {
    const DataType from = is_narrow_ ? random_.pick({boolean, i8, u8, i16, u16})
                                     : random_.pick({boolean, i8, u8, i16, u16, i32, u32});
    return {cast(make(from, shape).value, index), std::ldexp(1, bit_width_of(from))};
  }
  const Value x = make(any_type(), shape).value;
  const Rounding rounding = random_.pick({standard, standard, nearest_even, toward_zero, up, down});
  if (is_integer(type) && random_.one_in(2)) return {saturating_cast(x, type, rounding)};
  return {cast(x, type, rounding), size_of(x.type()) == 1 ? 255 : unbounded};
}

Term Generator::make_bit_cast(DataType type, const Shape& shape) {
  const std::size_t size = size_of(type);
  if (is_float(type)) {
    // With the exponent of 1, it is neither denormal nor a signalling NaN.
    const DataType word = unsigned_of_size(size);
    const Scalar keep = Scalar::from_bits(word, ~highest_of(type).bits());
    const Scalar one = Scalar::from_bits(word, convert(1, type).bits());
    return {bit_cast((make(word, shape).value & keep) | one, type)};
  }
  if (!shape.empty() && random_.one_in(2)) {
    const std::size_t other = random_.pick({1, 2, 4});
    const auto bytes = static_cast<std::size_t>(shape.back()) * size;
    Shape from = shape;
    from.back() = static_cast<std::int64_t>(bytes / other);
    if (bytes % other == 0 && element_count(from) <= 2 * element_count(shape))
      return {reinterpret(make(unsigned_of_size(other), from).value, type)};
  }
  if (size == 1 || random_.one_in(3)) {
    const DataType from = is_unsigned(type) ? signed_of_size(size) : unsigned_of_size(size);
    return {bit_cast(make(from, shape).value, type)};
  }
  const DataType wide = size == 4 ? f32 : f64;
  return {
      bit_cast(canonical(make(size == 2 ? random_.pick({f16, bf16}) : wide, shape).value), type)};
}

Value Generator::canonical(const Value& x) { return select(abs(x) > 0, x, 0); }

}  // namespace tw::fuzz
