#pragma once

#include <stddef.h>

#include "interface.h"

/* What the generator tells this code of its kernels and targets. */

/* A tensor or a scalar. For a 4-bit type, the shape, the strides and the offset count bytes. */
typedef struct tw_value {
  int64_t bits; /* Of a scalar: an integer's value, or the bits of a float. */
  cl_mem memory;
  cl_mem_flags flags;
  const void* owner; /* Memories share bytes if they have one owner, and their ranges meet. */
  int64_t origin;
  int64_t bytes;
  bool has_texels;
  tw_type type;
  int rank;
  int64_t shape[TW_MAX_RANK];
  int64_t strides[TW_MAX_RANK];
  int64_t offset;
  int64_t behind; /* How far negative strides reach back from the offset. */
  int64_t end;    /* One past its last element. If it has none, this is its offset. */
} tw_value;

typedef int64_t (*tw_expression)(const tw_value* values);

typedef struct tw_format {
  const char* name;
  cl_mem_object_type object;
  cl_channel_type channel;
  bool is_dense;
  /* With texels: for each coordinate, the axes whose extents it is the product of. */
  const char* digits[3];
} tw_format;

typedef struct tw_parameter {
  const char* name;
  tw_type type;
  const tw_format* format; /* Null for a scalar. */
  int rank;
  int64_t shape[TW_MAX_RANK]; /* An extent of -1 may be any. */
  bool is_read;
  bool is_written;
} tw_parameter;

/* The elements of a tensor that a kernel owns. */
typedef struct tw_constant {
  int slot;
  const unsigned char* bytes;
  size_t size;
} tw_constant;

typedef struct tw_source {
  int slot;
  const char* const* pieces;
  cl_uint piece_count;
  const char* entry_point;
  const char* setup_entry_point; /* It fills the scratch buffer. It may be null. */
  size_t scratch_bytes;
} tw_source;

typedef enum tw_role { TW_MEMORY, TW_SCRATCH, TW_SCALAR, TW_SIZE, TW_STRIDE, TW_OFFSET } tw_role;

typedef struct tw_resource {
  tw_role role;
  int argument;
  int axis;
  tw_type type;
  int byte_offset;
} tw_resource;

enum { TW_UNIT_STRIDE = 1, TW_ALIGNED = 2, TW_DISJOINT = 4, TW_NARROW = 8 };

/* One source, and what it assumes. */
typedef struct tw_variant {
  unsigned drivers; /* A bit for each driver whose faults it works around. */
  const unsigned char* facts;
  bool has_wide_index;
  bool is_specialised;
  const tw_source* source;
  const tw_resource* resources; /* The memories come first. */
  int resource_count;
  size_t scalar_bytes;
  size_t group_size[3];
  int64_t tiles_per_group;
  int64_t most_groups; /* Of a persistent kernel, or 0. */
} tw_variant;

typedef struct tw_requirement {
  tw_expression holds;
  const char* text;
} tw_requirement;

typedef struct tw_covered_axis {
  int64_t tile;
  int window; /* The argument that is its start, before its end and its step; or -1. */
  bool skips_tiles;
} tw_covered_axis;

/* What a pair of tensors may share. A tensor pairs with itself too. */
enum { TW_ANYTHING = '.', TW_NOTHING = 'n', TW_ONE_VIEW = 'v' };

typedef struct tw_kernel {
  const char* name;
  const tw_parameter* parameters;
  int parameter_count;
  const char* const* may_share;
  const tw_requirement* requirements; /* These two end with a null expression. */
  const tw_expression* specialisations;
  int covered; /* The argument that its grid covers, or -1. */
  const tw_covered_axis* cover;
  tw_expression group_counts[3];
  int64_t size_limit; /* Of a size, with a 32-bit index. */
  int64_t offset_limit;
  const tw_variant* variants; /* The fastest first. */
  int variant_count;
} tw_kernel;

typedef struct tw_driver {
  const char* platform; /* The last has none, and stands for all others. */
  bool is_cpu;
  const char* options;
  cl_mem_flags allocation_flags;
} tw_driver;

typedef struct tw_target {
  const char* name;
  unsigned drivers;
  cl_uint cpu_lanes; /* The floats in a vector, if it is a CPU. */
  const char* const*
      vendor_marks;         /* The list ends with null. If it is empty, any vendor will do. */
  cl_uint least_capability; /* These two are NVIDIA's. */
  cl_uint most_capability;
  bool has_f16;
} tw_target;

typedef struct tw_library {
  const tw_driver* drivers;
  const tw_target* targets;
  int target_count;
  int sources;
  int constants;
  /* The most that one call has, and then that one stage has. */
  int stages;
  int temporaries;
  int memories;
  size_t scalar_bytes;
} tw_library;
