// Metal's vectors, as classes. Clang's own would take what Metal refuses and give -1 for true.
#pragma once

using uchar = unsigned char;
using ushort = unsigned short;
using uint = unsigned int;
using ulong = unsigned long;

namespace stand_in {

template <typename T>
struct Is {
  enum : bool {
    single = __is_same(T, float),
    floating = single || __is_same(T, half),
    boolean = __is_same(T, bool),
    integer = __is_integral(T) && !boolean,
    number = floating || integer,
    scalar = number || boolean,
  };
};

template <typename T, int N>
struct Lanes;
template <typename T>
struct Lanes<T, 2> {
  T x, y;
};
template <typename T>
struct Lanes<T, 3> {
  T x, y, z;
};
template <typename T>
struct Lanes<T, 4> {
  T x, y, z, w;
};

}  // namespace stand_in

#define TW_DEMAND(kind) static_assert(stand_in::Is<T>::kind, "Metal has this only for: " #kind)

#define TW_EACH_LANE for (int i = 0; i < N; ++i)

/// The body of a function on one `kind` of T. It sets each lane `i` of a `Result` to `value`.
#define TW_LANEWISE(kind, Result, value)   \
  {                                        \
    TW_DEMAND(kind);                       \
    Result result;                         \
    TW_EACH_LANE (&result.x)[i] = (value); \
    return result;                         \
  }

#define TW_OPERATOR(symbol, kind)                      \
  friend vec operator symbol(vec a, vec b)             \
      TW_LANEWISE(kind, vec, T((&a.x)[i] symbol (&b.x)[i])) \
  friend void operator symbol##=(vec& a, vec b) { a = a symbol b; }

#define TW_TEST(symbol, kind) \
  friend Mask operator symbol(vec a, vec b) TW_LANEWISE(kind, Mask, (&a.x)[i] symbol (&b.x)[i])

#define TW_COPY { TW_EACH_LANE (&this->x)[i] = T((&from.x)[i]); }

namespace metal {

template <typename T, int N>
struct packed_vec;

template <typename T, int N>
struct alignas(sizeof(T) * (N == 3 ? 4 : N)) vec : stand_in::Lanes<T, N> {
  using Mask = vec<bool, N>;

  // A plain reference reaches every address space but constant.
  vec() = default;
  vec(const vec& from) = default;
  vec(const constant vec& from) TW_COPY
  explicit vec(const packed_vec<T, N>& from) TW_COPY
  explicit vec(const constant packed_vec<T, N>& from) TW_COPY
  void operator=(vec from) TW_COPY

  /// A scalar widens by itself, but a vector converts only when it is told to.
  vec(T all) { TW_EACH_LANE (&this->x)[i] = all; }
  template <typename U>
  explicit vec(vec<U, N> from) TW_COPY
  template <typename... Rest>
  vec(T first, T second, Rest... rest) : stand_in::Lanes<T, N>{first, second, T(rest)...} {
    static_assert(2 + sizeof...(rest) == N, "a constructor must fill every lane");
  }

  TW_OPERATOR(+, number)
  TW_OPERATOR(-, number)
  TW_OPERATOR(*, number)
  TW_OPERATOR(/, number)
  TW_OPERATOR(%, integer)
  TW_OPERATOR(&, integer)
  TW_OPERATOR(|, integer)
  TW_OPERATOR(^, integer)
  TW_OPERATOR(<<, integer)
  TW_OPERATOR(>>, integer)
  TW_TEST(==, scalar)
  TW_TEST(!=, scalar)
  TW_TEST(<, number)
  TW_TEST(<=, number)
  TW_TEST(>, number)
  TW_TEST(>=, number)
  TW_TEST(&&, boolean)
  TW_TEST(||, boolean)
  friend vec operator-(vec a) TW_LANEWISE(number, vec, T(-(&a.x)[i]))
  friend vec operator~(vec a) TW_LANEWISE(integer, vec, T(~(&a.x)[i]))
  friend vec operator!(vec a) TW_LANEWISE(boolean, vec, !(&a.x)[i])
};

/// Aligned as its elements are.
template <typename T, int N>
struct packed_vec : stand_in::Lanes<T, N> {
  void operator=(vec<T, N> from) TW_COPY
};

}  // namespace metal

#define TW_VECTORS(prefix, family, T) \
  using prefix##T##2 = metal::family<T, 2>; \
  using prefix##T##3 = metal::family<T, 3>; \
  using prefix##T##4 = metal::family<T, 4>;
#define TW_BOTH_VECTORS(T) TW_VECTORS(, vec, T) TW_VECTORS(packed_, packed_vec, T)

TW_VECTORS(, vec, bool)
TW_VECTORS(, vec, ulong)
TW_BOTH_VECTORS(char)
TW_BOTH_VECTORS(uchar)
TW_BOTH_VECTORS(short)
TW_BOTH_VECTORS(ushort)
TW_BOTH_VECTORS(int)
TW_BOTH_VECTORS(uint)
TW_BOTH_VECTORS(long)
TW_BOTH_VECTORS(half)
TW_BOTH_VECTORS(float)

template <typename To, typename From>
To as_type(From from) {
  static_assert(sizeof(To) == sizeof(From), "as_type keeps the size");
  To to;
  for (uint i = 0; i < sizeof(To); ++i) ((thread char*)&to)[i] = ((thread char*)&from)[i];
  return to;
}
