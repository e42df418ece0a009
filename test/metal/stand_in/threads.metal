// Barriers, SIMD-group functions and atomics. Threads take turns, and only the first two end one.
#pragma once

namespace metal {

enum class mem_flags { mem_none = 0, mem_device = 1, mem_threadgroup = 2, mem_texture = 4 };

constexpr mem_flags operator|(mem_flags a, mem_flags b) { return mem_flags(int(a) | int(b)); }

inline void threadgroup_barrier(mem_flags, int line = __builtin_LINE()) {
  stand_in::tw_metal_barrier(stand_in::launch->scheduler, line);
}

template <typename T>
T simd_shuffle(T data, ushort lane, int line = __builtin_LINE()) {
  TW_DEMAND(number);
  return as_type<T>(
      stand_in::tw_metal_shuffle(stand_in::launch->scheduler, line, as_type<uint>(data), lane));
}

enum memory_order { memory_order_relaxed };

template <typename T>
struct atomic {
  T tw_value;
};
using atomic_int = atomic<int>;
using atomic_uint = atomic<uint>;

#define TW_ATOMIC(name, space, T, result)                               \
  inline T name(space atomic<T>* object, T operand, memory_order) {     \
    const T old = object->tw_value;                                     \
    object->tw_value = (result);                                        \
    return old;                                                         \
  }

// The weak exchange fails every other time, as it may.
#define TW_ATOMICS(space, T)                                                                    \
  TW_ATOMIC(atomic_exchange_explicit, space, T, operand)                                        \
  TW_ATOMIC(atomic_fetch_add_explicit, space, T, T(uint(old) + uint(operand)))                  \
  TW_ATOMIC(atomic_fetch_min_explicit, space, T, min(old, operand))                             \
  TW_ATOMIC(atomic_fetch_max_explicit, space, T, max(old, operand))                             \
  TW_ATOMIC(atomic_fetch_and_explicit, space, T, old & operand)                                 \
  TW_ATOMIC(atomic_fetch_or_explicit, space, T, old | operand)                                  \
  TW_ATOMIC(atomic_fetch_xor_explicit, space, T, old ^ operand)                                 \
  inline bool atomic_compare_exchange_weak_explicit(space atomic<T>* object, thread T* expected, \
                                                    T desired, memory_order, memory_order) {    \
    const T old = object->tw_value;                                                             \
    const bool succeeds = old == *expected && stand_in::exchanges++ % 2 == 1;                   \
    if (succeeds) object->tw_value = desired;                                                   \
    *expected = old;                                                                            \
    return succeeds;                                                                            \
  }

TW_ATOMICS(device, int)
TW_ATOMICS(device, uint)
TW_ATOMICS(threadgroup, int)
TW_ATOMICS(threadgroup, uint)

}  // namespace metal
