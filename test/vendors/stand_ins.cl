// Stand-ins for other vendors' functions, on the subgroups of Intel's runtime for CPUs. They follow
// the vendors' specifications, and so check how Tilewright spells its calls.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define ANY __attribute__((overloadable))
#define LANE get_sub_group_local_id()
#define FROM(x, lane) intel_sub_group_shuffle(x, (uint)(lane))

// The element `i` of some words, for each type of operand.
float f16_at(uint word, int i) { return as_half((ushort)(word >> i % 2 * 16)); }
float bf16_at(uint word, int i) { return as_float(word >> i % 2 * 16 << 16); }
float f32_at(uint word, int i) { return as_float(word); }
int i8_at(uint word, int i) { return (char)(word >> i % 4 * 8); }
int u8_at(uint word, int i) { return (uchar)(word >> i % 4 * 8); }

// Intel. With 16 lanes, each has half a word of a row of `a`.
#define XMX(A, B, K, LHS, RHS, SUM)                                                       \
  SUM##8 ANY stand_in_##A##_##B(LHS##8 a, RHS##8 b, SUM##8 c) {                           \
    const int of_lane = K / get_max_sub_group_size();                                     \
    for (int k = 0; k < K; ++k) {                                                         \
      for (int row = 0; row < 8; ++row)                                                   \
        c[row] += A##_at(FROM((uint)a[row], k / of_lane), k % of_lane) * B##_at(b[k * 8 / K], k); \
    }                                                                                     \
    return c;                                                                             \
  }
#define BOTH(A, B, K, U, V, SUM) XMX(A, B, K, U##int, V##int, SUM) XMX(A, B, K, U##short, V##int, SUM)
BOTH(f16, f16, 16, , , float) BOTH(bf16, bf16, 16, , , float)
BOTH(i8, i8, 32, , , int) BOTH(u8, u8, 32, u, u, int) BOTH(u8, i8, 32, u, , int) BOTH(i8, u8, 32, , u, int)
#define intel_sub_group_f16_f16_matrix_mad_k16 stand_in_f16_f16
#define intel_sub_group_bf16_bf16_matrix_mad_k16 stand_in_bf16_bf16
#define intel_sub_group_i8_i8_matrix_mad_k32 stand_in_i8_i8
#define intel_sub_group_u8_u8_matrix_mad_k32 stand_in_u8_u8
#define intel_sub_group_u8_i8_matrix_mad_k32 stand_in_u8_i8
#define intel_sub_group_i8_u8_matrix_mad_k32 stand_in_i8_u8
#define BLOCK_READ(T)                                                              \
  T##8 ANY stand_in_read(local const T* words) {                                   \
    T##8 own;                                                                      \
    for (int i = 0; i < 8; ++i) own[i] = words[i * get_max_sub_group_size() + LANE]; \
    return own;                                                                    \
  }
BLOCK_READ(uint) BLOCK_READ(ushort)
#define intel_sub_group_block_read8 stand_in_read
#define intel_sub_group_block_read_us8 stand_in_read

// AMD
#define __builtin_amdgcn_mbcnt_lo(mask, base) 0
#define __builtin_amdgcn_mbcnt_hi(mask, base) LANE
#define __builtin_amdgcn_ds_bpermute(address, x) FROM(x, (address) / 4)
int byte_at(bool is_signed, uint word, int i) { return is_signed ? i8_at(word, i) : u8_at(word, i); }
int dot_of(bool s, uint a, bool t, uint b) {
  int sum = 0;
  for (int i = 0; i < 4; ++i) sum += byte_at(s, a, i) * byte_at(t, b, i);
  return sum;
}
#define __builtin_amdgcn_sudot4(s, a, t, b, c, clamps) (dot_of(s, a, t, b) + c)
#define __builtin_amdgcn_sdot4(a, b, c, clamps) (dot_of(true, a, true, b) + c)
#define __builtin_amdgcn_udot4(a, b, c, clamps) (dot_of(false, a, false, b) + c)
#define WMMA(T, V)                                                                          \
  float8 wmma_##T(V a, V b, float8 c) {                                                     \
    for (int k = 0; k < 16; ++k) {                                                          \
      for (int i = 0; i < 8; ++i)                                                           \
        c[i] += T##_at(FROM(as_uint8(a)[k / 2], 2 * i + LANE / 16), k) * T##_at(as_uint8(b)[k / 2], k); \
    }                                                                                       \
    return c;                                                                               \
  }
WMMA(f16, half16) WMMA(bf16, short16)
int8 wmma_iu8(bool s, int4 a, bool t, int4 b, int8 c, bool clamps) {
  for (int k = 0; k < 4; ++k) {
    for (int i = 0; i < 8; ++i) c[i] += dot_of(s, FROM(a[k], 2 * i + LANE / 16), t, b[k]);
  }
  return c;
}
#define __builtin_amdgcn_wmma_f32_16x16x16_f16_w32 wmma_f16
#define __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32 wmma_bf16
#define __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32 wmma_iu8
// A lane has `N` elements of each operand, of which a word holds `W`.
#define MFMA(T, N, W, SUM)                                                          \
  SUM##4 mfma_##T(uint2 a, uint2 b, SUM##4 c) {                                     \
    for (int k = 0; k < 4 * N; ++k) {                                               \
      for (int i = 0; i < 4; ++i) {                                                 \
        c[i] += T##_at(FROM(a[k % N / W], k / N * 16 + LANE / 16 * 4 + i), k) *     \
                T##_at(FROM(b[k % N / W], k / N * 16 + LANE % 16), k);              \
      }                                                                             \
    }                                                                               \
    return c;                                                                       \
  }
MFMA(f16, 4, 2, float) MFMA(bf16, 4, 2, float) MFMA(i8, 8, 4, int) MFMA(f32, 1, 1, float)
#define __builtin_amdgcn_mfma_f32_16x16x16f16(a, b, c, ...) mfma_f16(as_uint2(a), as_uint2(b), c)
#define __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(a, b, c, ...) mfma_bf16(as_uint2(a), as_uint2(b), c)
#define __builtin_amdgcn_mfma_i32_16x16x32_i8(a, b, c, ...) mfma_i8(as_uint2(a), as_uint2(b), c)
#define __builtin_amdgcn_mfma_f32_16x16x4f32(a, b, c, ...) mfma_f32(as_uint(a), as_uint(b), c)

// Arm
#define ARM(T, SUM, WORD, TERM)                                  \
  SUM ANY arm_matrix_multiply(T x, T y, SUM c) {                 \
    for (int k = 0; k < 4; ++k) {                                \
      const uint a = FROM((uint)WORD(x), LANE / 4 * 4 + k);      \
      const uint b = FROM((uint)WORD(y), k * 4 + LANE % 4);      \
      c += TERM;                                                 \
    }                                                            \
    return c;                                                    \
  }
ARM(float, float, as_uint, as_float(a) * as_float(b))
ARM(half, float, as_ushort, f16_at(a, 0) * f16_at(b, 0))
ARM(char4, int, as_uint, dot_of(true, a, true, b))
ARM(uchar4, uint, as_uint, dot_of(false, a, false, b))
int ANY stand_in_dot(char4 a, char4 b) { return dot_of(true, as_uint(a), true, as_uint(b)); }
uint ANY stand_in_dot(uchar4 a, uchar4 b) { return dot_of(false, as_uint(a), false, as_uint(b)); }
#define arm_dot stand_in_dot

// Qualcomm
#define qcom_reqd_sub_group_size(which) unused
#define qcom_sub_group_shuffle_xor(x, distance, width, otherwise) FROM(x, LANE ^ (distance))
#define qcom_dot8_acc(a, b, c) (dot_of(true, a, false, b) + c)
#define qcom_udot8_acc(a, b, c) (dot_of(false, a, false, b) + c)
