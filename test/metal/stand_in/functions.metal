// Math, integer and relational functions. Their operands must all have one type. Those with a fast
// variant exist in `precise` alone.
#pragma once

#define INFINITY __builtin_inff()

/// A function on one `kind` of T and on its vectors, which gives `value` of `a` and `rest`.
#define TW_FUNCTION(name, kind, value)                                                    \
  template <typename T, typename... Rest>                                                 \
  T name(T a, Rest... rest) {                                                             \
    TW_DEMAND(kind);                                                                      \
    static_assert((__is_same(Rest, T) && ...), "operands must have one type");            \
    return value;                                                                         \
  }                                                                                       \
  template <typename T, int N, typename... Rest>                                          \
  vec<T, N> name(vec<T, N> a, vec<Rest, N>... rest)                                       \
      TW_LANEWISE(kind, decltype(a), name((&a.x)[i], (&rest.x)[i]...))

#define TW_FROM_C(name) TW_FUNCTION(name, single, __builtin_##name##f(a, rest...))

namespace metal {

TW_FROM_C(ceil)
TW_FROM_C(fabs)
TW_FROM_C(floor)
TW_FROM_C(fma)
TW_FROM_C(rint)
TW_FROM_C(round)

namespace precise {

TW_FROM_C(cos)
TW_FROM_C(exp)
TW_FROM_C(exp2)
TW_FROM_C(fmax)
TW_FROM_C(fmin)
TW_FROM_C(fmod)
TW_FROM_C(log)
TW_FROM_C(log2)
TW_FROM_C(pow)
TW_FROM_C(sin)
TW_FROM_C(sqrt)
TW_FROM_C(tanh)
TW_FUNCTION(rsqrt, single, 1 / sqrt(a, rest...))

}  // namespace precise

TW_FUNCTION(min, integer, __builtin_elementwise_min(a, rest...))
TW_FUNCTION(max, integer, __builtin_elementwise_max(a, rest...))

inline uint popcount(uint x) { return __builtin_popcount(x); }

template <typename T>
bool isnan(T x) {
  TW_DEMAND(floating);
  return x != x;
}
template <typename T, int N>
auto isnan(vec<T, N> x) TW_LANEWISE(floating, decltype(x != x), isnan((&x.x)[i]))

template <typename T, int N>
vec<T, N> select(vec<T, N> if_false, vec<T, N> if_true, vec<bool, N> condition)
    TW_LANEWISE(scalar, decltype(if_true), (&condition.x)[i] ? (&if_true.x)[i] : (&if_false.x)[i])

}  // namespace metal
