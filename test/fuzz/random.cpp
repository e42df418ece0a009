#include "fuzz/random.hpp"

#include <cmath>
#include <limits>

#include "support/scalars.hpp"
#include "support/types.hpp"

namespace tw::fuzz {

Scalar Random::scalar(DataType type, Flavour flavour) {
  if (type == boolean) return one_in(2);
  if (type != index && is_integer(type)) return integer(type);
  if (type == index || flavour == Flavour::whole) {
    return convert(between(-whole_bound, whole_bound), type);
  }
  if (flavour == Flavour::real) return convert((fraction() * 2 - 1) * real_bound, type);
  const double magnitude = wild_float();
  return convert(one_in(2) ? magnitude : -magnitude, type);
}

Scalar Random::integer(DataType type) {
  switch (between(0, 7)) {
    case 0: return one_in(2) ? lowest_of(type) : highest_of(type);
    case 1: return Scalar::from_bits(type, engine_());
    case 2: {
      const int bit = between(0, bit_width_of(type) - 1);
      return Scalar::from_bits(type, (std::uint64_t{1} << bit) + between(-1, 1));
    }
    default: return convert(between(is_unsigned(type) ? 0 : -9, 9), type);
  }
}

double Random::wild_float() {
  using Limits = std::numeric_limits<double>;
  switch (between(0, 7)) {
    case 0: return pick({0.0, Limits::infinity(), Limits::quiet_NaN()});
    case 1: return pick({127.5, 255.5, 2049.0, 65504.0, 65520.0, 0x1p31, 0x1p32, 0x1p63, 0x1p64});
    case 2: {
      const double significand = 1 + fraction();
      return std::ldexp(significand, between(-13, 70));
    }
    case 3:
    case 4: return between(0, 16) * 0.5;
    default: return 0.01 + fraction() * whole_bound;
  }
}

}  // namespace tw::fuzz
