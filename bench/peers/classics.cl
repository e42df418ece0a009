// Hand-written peers of the classics. SIZE0 and so on are the numbers of --shape. A CPU's
// work-items take vectors of 16, and a GPU's share through local memory.

#if CPU
#define WIDTH 16
typedef float16 vector;
#define FROM_LEFT(edge, v) (vector)(edge, v.s01234567, v.s89ab, v.scd, v.se)
#define FROM_RIGHT(v, edge) (vector)(v.s12345678, v.s9abc, v.sde, v.sf, edge)
#else
#define WIDTH 4
typedef float4 vector;
#define FROM_LEFT(edge, v) (vector)(edge, v.s012)
#define FROM_RIGHT(v, edge) (vector)(v.s123, edge)
#endif

#define AT(p) (*(global vector*)(p))

vector sideways(global const float* p, int x, int width) {
  const vector here = AT(p);
  return FROM_LEFT(x > 0 ? p[-1] : 0.0f, here) + FROM_RIGHT(here, x + WIDTH < width ? p[WIDTH] : 0.0f);
}

#ifdef histogram_WANTED
// A group counts 65,536 bytes.
kernel void histogram(global const uint* restrict words, global int* counts) {
  words += get_group_id(0) * 16384;
#if CPU
  int own[4][256] = {0};
  for (int i = 0; i < 16384; ++i) {
    const uchar4 b = as_uchar4(words[i]);
    ++own[0][b.x], ++own[1][b.y], ++own[2][b.z], ++own[3][b.w];
  }
  for (int i = 0; i < 256; ++i) atomic_add(counts + i, own[0][i] + own[1][i] + own[2][i] + own[3][i]);
#else
  local int own[256];
  const int id = get_local_id(0);
  own[id] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll 8
  for (int i = id; i < 16384; i += 256) {
    const uchar4 b = as_uchar4(words[i]);
    atomic_inc(own + b.x), atomic_inc(own + b.y), atomic_inc(own + b.z), atomic_inc(own + b.w);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_add(counts + id, own[id]);
#endif
}
#endif

#ifdef stencil_2d_WANTED
kernel void stencil_2d(global const float* restrict src, global float* restrict dst) {
  const int x = get_global_id(0) * WIDTH, y = get_global_id(1);
  if (x >= SIZE1 || y >= SIZE0) return;
  global const float* p = src + y * SIZE1 + x;
  vector sum = sideways(p, x, SIZE1);
  if (y > 0) sum += AT(p - SIZE1);
  if (y + 1 < SIZE0) sum += AT(p + SIZE1);
  AT(dst + y * SIZE1 + x) = 0.4f * AT(p) + 0.1f * sum;
}
#endif

#ifdef stencil_3d_WANTED
kernel void stencil_3d(global const float* restrict src, global float* restrict dst) {
  const int x = get_global_id(0) * WIDTH, y = get_global_id(1), z = get_global_id(2);
  if (x >= SIZE2 || y >= SIZE1 || z >= SIZE0) return;
  const int at = (z * SIZE1 + y) * SIZE2 + x;
  global const float* p = src + at;
  vector sum = sideways(p, x, SIZE2);
  if (y > 0) sum += AT(p - SIZE2);
  if (y + 1 < SIZE1) sum += AT(p + SIZE2);
  if (z > 0) sum += AT(p - SIZE1 * SIZE2);
  if (z + 1 < SIZE0) sum += AT(p + SIZE1 * SIZE2);
  AT(dst + at) = 0.4f * AT(p) + 0.1f * sum;
}
#endif

#ifdef n_body_WANTED
#define ATTRACT(T, other)                                                      \
  const T dx = other.x - px, dy = other.y - py, dz = other.z - pz;             \
  const T inverse = rsqrt(dx * dx + (dy * dy + (dz * dz + 0.01f)));            \
  const T pull = other.w * inverse * inverse * inverse;                        \
  ax += pull * dx, ay += pull * dy, az += pull * dz;
#define BODY(j) (float4)(b[j], b[SIZE0 + j], b[2 * SIZE0 + j], b[3 * SIZE0 + j])

kernel void n_body(global const float* restrict b, global float* restrict out) {
#if CPU
  const int i = get_global_id(0) * WIDTH;
  const vector px = AT(b + i), py = AT(b + SIZE0 + i), pz = AT(b + 2 * SIZE0 + i);
  vector ax = 0, ay = 0, az = 0;
  for (int j = 0; j < SIZE0; ++j) {
    const float4 other = BODY(j);
    ATTRACT(vector, other)
  }
  AT(out + i) = ax, AT(out + SIZE0 + i) = ay, AT(out + 2 * SIZE0 + i) = az;
#else
  local float4 others[256];
  const int i = get_global_id(0);
  const float px = b[i], py = b[SIZE0 + i], pz = b[2 * SIZE0 + i];
  float ax = 0, ay = 0, az = 0;
  for (int j = get_local_id(0); j < SIZE0; j += 256) {
    others[get_local_id(0)] = BODY(j);
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll 16
    for (int k = 0; k < 256; ++k) {
      ATTRACT(float, others[k])
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  out[i] = ax, out[SIZE0 + i] = ay, out[2 * SIZE0 + i] = az;
#endif
}
#endif

#ifdef mandelbrot_WANTED
kernel void mandelbrot(global int* out) {
  const int y = get_global_id(1);
  const float ci = y * (2.4f / SIZE0) - 1.2f;
#if CPU
  const int x = get_global_id(0) * WIDTH;
  if (x >= SIZE1 || y >= SIZE0) return;
  const vector lanes = (vector)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  const vector cr = ((float)x + lanes) * (3.0f / SIZE1) - 2.0f;
  vector re = 0, im = 0;
  int16 count = 0;
  for (int step = 0; step < 256; ++step) {
    const int16 inside = re * re + im * im <= 4.0f;
    if (!any(inside)) break;
    count -= inside;
    const vector next = re * re - im * im + cr;
    im = 2.0f * re * im + ci, re = next;
  }
  *(global int16*)(out + y * SIZE1 + x) = count;
#else
  const int x = get_global_id(0);
  if (x >= SIZE1 || y >= SIZE0) return;
  const float cr = x * (3.0f / SIZE1) - 2.0f;
  float re = 0, im = 0;
  int count = 0;
#pragma unroll 8
  for (; count < 256 && re * re + im * im <= 4.0f; ++count) {
    const float next = re * re - im * im + cr;
    im = 2.0f * re * im + ci, re = next;
  }
  out[y * SIZE1 + x] = count;
#endif
}
#endif

#ifdef min_plus_WANTED
#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < count; ++i)
#define N SIZE0

// A work-item has 8 rows of two vectors.
kernel void min_plus(global const float* restrict a, global const float* restrict b, global float* restrict c) {
  vector best[8][2];
  EACH(i, 8) best[i][0] = best[i][1] = INFINITY;
#if CPU
  const int row = get_global_id(0) * 8, column = get_global_id(1) * 32, apart = 16;
  for (int k = 0; k < N; ++k) {
    EACH(j, 2) EACH(i, 8) {
      const vector path = a[(row + i) * N + k] + AT(b + k * N + column + j * apart);
      best[i][j] = path < best[i][j] ? path : best[i][j];
    }
  }
#else
  local float4 left[16][33], right[16][32];
  const int x = get_local_id(0), y = get_local_id(1), id = y * 16 + x, apart = 64;
  const int top = get_group_id(1) * 128, side = get_group_id(0) * 128;
  const int row = top + y * 8, column = side + x * 4;
  for (int k0 = 0; k0 < N; k0 += 16) {
    EACH(i, 8) ((local float*)left[x])[y + 16 * i] = a[(top + y + 16 * i) * N + k0 + x];
    EACH(i, 2) right[id / 32 + 8 * i][id % 32] = AT(b + (k0 + id / 32 + 8 * i) * N + side + id % 32 * 4);
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH(k, 16) {
      const float4 upper = left[k][2 * y], lower = left[k][2 * y + 1];
      const float own[8] = {upper.x, upper.y, upper.z, upper.w, lower.x, lower.y, lower.z, lower.w};
      EACH(j, 2) EACH(i, 8) best[i][j] = fmin(best[i][j], own[i] + right[k][x + 16 * j]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
#endif
  EACH(i, 8) EACH(j, 2) AT(c + (row + i) * N + column + j * apart) = best[i][j];
}
#endif
