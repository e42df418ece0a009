#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tilewright/scalar.hpp"

namespace tw {

/// How a cast treats values that its result cannot hold.
struct Conversion {
  bool saturate = false;  ///< To an integer or a small float. From a float to an integer, always.
  Rounding rounding = Rounding::standard;

  friend bool operator==(const Conversion&, const Conversion&) = default;
};

/// The meaning of `cast`. It rounds once; NaN gives integer 0; non-zero, NaN included, gives true.
[[nodiscard]] Scalar convert(Scalar value, DataType type, Conversion how = {});

/// A literal as `type`, or nothing if an integer would change or a finite float would overflow.
[[nodiscard]] std::optional<Scalar> adopt(Scalar literal, DataType type);

/// The least and greatest values of a type: the infinities, if it has them.
[[nodiscard]] Scalar lowest_of(DataType type);
[[nodiscard]] Scalar highest_of(DataType type);

/// Exact for every float type.
[[nodiscard]] double as_double(Scalar value);
[[nodiscard]] inline std::int64_t as_int(Scalar value) {
  return static_cast<std::int64_t>(value.bits());
}

/// The shortest decimal text that reads back as `value`, whatever the locale: "0.5", "-3", "inf".
[[nodiscard]] std::string to_string(Scalar value);

}  // namespace tw
