#pragma once

// What the host and a compiled kernel know of each other. Both sides compile this file.

#ifdef __OPENCL_CPP_VERSION__
#define TW_HOST_MEMORY __global
#define TW_HOST_TEXT __constant
#else
#define TW_HOST_MEMORY
#define TW_HOST_TEXT
#endif

namespace stand_in {

enum : unsigned char { buffer_slots = 31, texture_slots = 128 };

enum class TextureKind : unsigned char { none, buffer, plane, volume, layers };
/// What a texture's pixel format can be read as. Floats of both sizes go together.
enum class Channel : unsigned char { floating, signed_integer, unsigned_integer };

struct Buffer {
  bool is_bound;
  TW_HOST_MEMORY void* memory;
  unsigned long bytes;
};

// NOLINTBEGIN(*-avoid-c-arrays): the kernel's side has no standard library
struct Texture {
  TW_HOST_MEMORY void* memory;
  TextureKind kind;
  Channel channel;
  int channel_bytes;
  int channels;
  unsigned extents[3];
};

struct Position {
  unsigned x, y, z;
};

/// A thread's built-in inputs, under the names of their attributes.
struct Thread {
  Position thread_position_in_grid;
  Position thread_position_in_threadgroup;
  Position threadgroup_position_in_grid;
  Position threadgroups_per_grid;
};

struct Launch {
  Buffer buffers[buffer_slots];
  Texture textures[texture_slots];
  TW_HOST_MEMORY void* scheduler;
};
// NOLINTEND(*-avoid-c-arrays)

// The host's services. A line of the source tells one call from another.
extern "C" {
void tw_metal_barrier(TW_HOST_MEMORY void* scheduler, int line);
unsigned tw_metal_shuffle(TW_HOST_MEMORY void* scheduler, int line, unsigned value, unsigned lane);
/// Does not return.
void tw_metal_fault(TW_HOST_MEMORY void* scheduler, const TW_HOST_TEXT char* message);
}

}  // namespace stand_in
