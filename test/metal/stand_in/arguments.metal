// Turns what an attribute names into the parameter that bears it.
#pragma once

namespace stand_in {

template <typename Parameter>
struct Argument;

template <typename T>
struct Pointer {
  static T* from(const device Buffer* buffer, ulong least_bytes = 0) {
    if (!buffer->is_bound) fault("no buffer is bound to an index that the kernel uses");
    if (buffer->bytes < least_bytes) fault("a buffer is shorter than its structure");
    return (T*)ulong(buffer->memory);
  }
};

template <typename T>
struct Argument<device T*> : Pointer<device T> {};

template <typename T>
struct Argument<constant T*> : Pointer<constant T> {};

template <typename T>
struct Argument<constant T&> {
  static constant T& from(const device Buffer* buffer) {
    return *Pointer<constant T>::from(buffer, sizeof(T));
  }
};

template <typename T, metal::access A, template <typename, metal::access> typename Kind>
struct Argument<Kind<T, A>> {
  static Kind<T, A> from(const device Texture* texture) { return Kind<T, A>{texture}; }
};

template <>
struct Argument<uint3> {
  static uint3 from(const device Position& position) {
    return {position.x, position.y, position.z};
  }
};

template <int index>
const device Buffer* buffer() {
  static_assert(index < buffer_slots, "the index is out of bounds");
  return &launch->buffers[index];
}

template <int index>
const device Texture* texture() {
  static_assert(index < texture_slots, "the index is out of bounds");
  return &launch->textures[index];
}

}  // namespace stand_in

/// Where the sanitizers' checks end.
extern "C" void tw_undefined() { stand_in::fault("undefined behaviour"); }
