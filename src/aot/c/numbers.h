#pragma once

#include <string.h>

#include "interface.h"

/* Scalars as Tilewright computes them. Integers wrap, and a division by zero gives zero. */

static inline bool tw_is_nibble(tw_type type) { return type >= TW_I4 && type <= TW_F4E2M1; }

static inline int64_t tw_size_of(tw_type type) {
  switch (type) {
    case TW_I16:
    case TW_U16:
    case TW_F16:
    case TW_BF16: return 2;
    case TW_I32:
    case TW_U32:
    case TW_F32: return 4;
    case TW_I64:
    case TW_U64:
    case TW_F64:
    case TW_INDEX: return 8;
    default: return 1;
  }
}

/* The result of numbers that are not negative, or INT64_MAX if it would be more. */
static inline int64_t tw_multiply_add(int64_t a, int64_t b, int64_t c) {
  if ((a | b) >> 31 != 0 && b != 0 && a > INT64_MAX / b) return INT64_MAX;
  return a * b > INT64_MAX - c ? INT64_MAX : a * b + c;
}

static inline int64_t tw_ceil_div(int64_t a, int64_t b) { return a == 0 ? 0 : (a - 1) / b + 1; }

static inline int64_t tw_quotient(int64_t a, int64_t b) {
  if (b == -1) return (int64_t)(0 - (uint64_t)a);
  return b == 0 ? 0 : a / b;
}

static inline int64_t tw_unsigned_quotient(int64_t a, int64_t b) {
  return b == 0 ? 0 : (int64_t)((uint64_t)a / (uint64_t)b);
}

static inline int64_t tw_truncate(double x, int64_t low, int64_t high) {
  if (x >= (double)high) return high;
  if (x > (double)low) return (int64_t)x;
  return x <= (double)low ? low : 0;
}

static inline int64_t tw_bits_of_f32(float x) {
  uint32_t bits = 0;
  memcpy(&bits, &x, sizeof bits);
  return bits;
}

static inline int64_t tw_bits_of_f64(double x) {
  int64_t bits = 0;
  memcpy(&bits, &x, sizeof bits);
  return bits;
}

static inline double tw_f64(int64_t bits) {
  double x = 0;
  memcpy(&x, &bits, sizeof x);
  return x;
}

static inline double tw_f32(int64_t bits) {
  const uint32_t word = (uint32_t)bits;
  float x = 0;
  memcpy(&x, &word, sizeof x);
  return x;
}

static inline double tw_bf16(int64_t bits) { return tw_f32(bits << 16); }

static inline double tw_f16(int64_t bits) {
  const int64_t exponent = bits >> 10 & 31;
  const int64_t fraction = bits & 1023;
  const int64_t wider = exponent == 31 ? 255 : exponent + 127 - 15;
  const double size =
      exponent == 0 ? (double)fraction / (1 << 24) : tw_f32(wider << 23 | fraction << 13);
  return (bits & 0x8000) != 0 ? -size : size;
}
