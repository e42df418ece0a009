#pragma once

#include "numbers.h"
#include "session.h"

/* Makes the tensors that stages take: the caller's, temporaries, views and constants. */

static inline const char* tw_name_of(tw_type type) {
  static const char* const names[] = {
      "bool",   "i8",     "u8",     "i16",        "u16",        "i32",   "u32", "i64",
      "u64",    "f16",    "bf16",   "f32",        "f64",        "index", "i4",  "u4",
      "f4e2m1", "f8e4m3", "f8e5m2", "f8e4m3fnuz", "f8e5m2fnuz", "f8e8m0"};
  return type >= TW_BOOL && type <= TW_F8E8M0 ? names[type - TW_BOOL] : "no type";
}

/* An extent as its user counts. */
static inline int64_t tw_extent(tw_type type, int rank, const int64_t* shape, int axis) {
  return shape[axis] * (tw_is_nibble(type) && axis == rank - 1 ? 2 : 1);
}

static inline void tw_explain_shape(const tw_session* s, tw_type type, int rank,
                                    const int64_t* shape) {
  tw_explain(s, "%s[", tw_name_of(type));
  for (int axis = 0; axis < rank; ++axis) {
    if (axis > 0) tw_explain(s, ", ");
    tw_explain(s, shape[axis] < 0 ? "?" : "%lld", (long long)tw_extent(type, rank, shape, axis));
  }
  tw_explain(s, "]");
}

static inline tw_status tw_refuse(const tw_session* s, const char* name, const char* problem) {
  return tw_fail(s, TW_BAD_ARGUMENT, "\"%s\" %s", name, problem);
}

/* The magnitude of a stride. */
static inline int64_t tw_distance(const tw_value* x, int axis) {
  const int64_t stride = x->strides[axis];
  if (stride == INT64_MIN) return INT64_MAX;
  return stride < 0 ? -stride : stride;
}

static inline bool tw_is_empty(const tw_value* x) { return x->end == x->offset; }

static inline bool tw_is_dense(const tw_value* x) {
  int64_t stride = 1;
  for (int axis = x->rank - 1; axis >= 0; --axis) {
    if (x->shape[axis] > 1 && x->strides[axis] != stride) return tw_is_empty(x);
    stride = tw_multiply_add(stride, x->shape[axis], 0);
  }
  return true;
}

/* Takes the type and the geometry of `given`, and nothing of its memory. */
static inline tw_status tw_set_geometry(const tw_session* s, tw_value* x, const char* name,
                                        const tw_tensor* given) {
  const int64_t per_byte = tw_is_nibble(given->type) ? 2 : 1;
  if (given->offset < 0) return tw_refuse(s, name, "has a negative offset");
  bool splits_a_byte = given->offset % per_byte != 0;
  bool is_empty = false;
  int64_t dense = 1;
  x->type = given->type;
  x->rank = given->rank;
  x->offset = given->offset / per_byte;
  x->behind = 0;
  x->end = tw_multiply_add(x->offset, 1, 1);
  for (int axis = x->rank - 1; axis >= 0; --axis) {
    const int64_t extent = given->shape[axis];
    const int64_t stride = given->strides != NULL ? given->strides[axis] : dense;
    const bool is_last = axis == x->rank - 1;
    if (extent < 0) return tw_refuse(s, name, "has a negative size");
    if (per_byte == 2 && (is_last ? extent % 2 != 0 || stride != 1 : extent > 1 && stride % 2 != 0))
      splits_a_byte = true;
    x->shape[axis] = is_last ? extent / per_byte : extent;
    x->strides[axis] = is_last ? stride : stride / per_byte;
    is_empty = is_empty || extent == 0;
    int64_t* side = stride < 0 ? &x->behind : &x->end;
    if (!is_empty) *side = tw_multiply_add(x->shape[axis] - 1, tw_distance(x, axis), *side);
    dense = tw_multiply_add(dense, extent, 0);
  }
  if (!is_empty && x->end == INT64_MAX) return tw_refuse(s, name, "is too large for any memory");
  if (!is_empty && x->behind > x->offset)
    return tw_refuse(s, name, "reaches before the start of its memory");
  if (is_empty) x->end = x->offset;
  if (splits_a_byte)
    return tw_refuse(s, name,
                     "has two elements in a byte, so its rows must be whole, adjacent bytes");
  return TW_OK;
}

static inline tw_status tw_check_fits(const tw_session* s, const tw_value* x, const char* name) {
  const int64_t needed = tw_multiply_add(x->end, tw_size_of(x->type), 0);
  if (tw_is_empty(x) || needed <= x->bytes) return TW_OK;
  return tw_fail(s, TW_BAD_ARGUMENT, "\"%s\" needs %lld bytes, and its memory has %lld", name,
                 (long long)needed, (long long)x->bytes);
}

static inline tw_status tw_check_shape(const tw_session* s, const tw_parameter* p,
                                       const tw_value* x) {
  bool fits = x->type == p->type && x->rank == p->rank;
  for (int axis = 0; fits && axis < p->rank; ++axis)
    fits = p->shape[axis] < 0 || p->shape[axis] == x->shape[axis];
  if (!fits) {
    tw_refuse(s, p->name, "must be a tensor of ");
    tw_explain_shape(s, p->type, p->rank, p->shape);
    tw_explain(s, ", but it is one of ");
    tw_explain_shape(s, x->type, x->rank, x->shape);
    return TW_BAD_ARGUMENT;
  }
  if (!p->format->is_dense || (x->offset == 0 && tw_is_dense(x))) return TW_OK;
  return tw_fail(s, TW_BAD_ARGUMENT, "\"%s\" must be %s, which has no strides or offset", p->name,
                 p->format->name);
}

/* The texels along one coordinate of an image, or in a buffer of them. */
static inline int64_t tw_count_texels(const tw_format* format, int rank, const int64_t* shape,
                                      int coordinate) {
  int64_t count = 1;
  for (const char* digit = format->digits[coordinate]; *digit != '\0'; ++digit) {
    const int axis = *digit - '0';
    count = tw_multiply_add(count, tw_ceil_div(shape[axis], axis == rank - 1 ? 4 : 1), 0);
  }
  return count;
}

/* In a larger image, what lies past the tensor's edge would not be the border. */
static inline tw_status tw_check_image(const tw_session* s, const tw_parameter* p,
                                       const tw_value* x) {
  const bool is_array = p->format->object == CL_MEM_OBJECT_IMAGE2D_ARRAY;
  const cl_image_info names[] = {CL_IMAGE_WIDTH, CL_IMAGE_HEIGHT,
                                 is_array ? CL_IMAGE_ARRAY_SIZE : CL_IMAGE_DEPTH};
  cl_image_format format;
  TW_CALL(clGetImageInfo, x->memory, CL_IMAGE_FORMAT, sizeof format, &format, NULL);
  if (format.image_channel_order != CL_RGBA || format.image_channel_data_type != p->format->channel)
    return tw_fail(s, TW_BAD_ARGUMENT,
                   "\"%s\" must be an image of CL_RGBA with the channel type %#x", p->name,
                   (unsigned)p->format->channel);
  for (int i = 0; i < 3 && !tw_is_empty(x); ++i) {
    const int64_t wanted = tw_count_texels(p->format, x->rank, x->shape, i);
    size_t found = 0;
    TW_CALL(clGetImageInfo, x->memory, names[i], sizeof found, &found, NULL);
    if ((found > 0 ? (int64_t)found : 1) != wanted)
      return tw_fail(s, TW_BAD_ARGUMENT,
                     "\"%s\" needs %lld texels along coordinate %d, and its image has %lld",
                     p->name, (long long)wanted, i, (long long)found);
  }
  return TW_OK;
}

/* Finds what the memory is a part of: another buffer, or the host's own bytes. */
static inline tw_status tw_find_owner(const tw_session* s, tw_value* x) {
  cl_mem memory = x->memory;
  while (true) {
    cl_mem parent = NULL;
    size_t offset = 0;
    TW_CALL(clGetMemObjectInfo, memory, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof(cl_mem), (void*)&parent,
            NULL);
    if (parent == NULL) break;
    TW_CALL(clGetMemObjectInfo, memory, CL_MEM_OFFSET, sizeof offset, &offset, NULL);
    x->origin += (int64_t)offset;
    memory = parent;
  }
  x->owner = memory;
  if ((x->flags & CL_MEM_USE_HOST_PTR) != 0) {
    void* address = NULL;
    TW_CALL(clGetMemObjectInfo, memory, CL_MEM_HOST_PTR, sizeof address, (void*)&address, NULL);
    x->owner = NULL;
    x->origin += (int64_t)((uintptr_t)address & (UINT64_MAX >> 8)); /* A tag may be above that. */
  }
  return TW_OK;
}

static inline tw_status tw_bind(const tw_session* s, tw_value* x, const tw_parameter* p,
                                const tw_tensor* given) {
  if (given == NULL) return tw_refuse(s, p->name, "is null");
  if (given->rank < 0 || given->rank > TW_MAX_RANK)
    return tw_refuse(s, p->name, "must have 0 to 6 axes");
  memset(x, 0, sizeof *x);
  TW_TRY(tw_set_geometry(s, x, p->name, given));
  TW_TRY(tw_check_shape(s, p, x));
  x->memory = given->memory;
  x->has_texels = p->format->digits[0] != NULL;
  const bool is_image = p->format->object != CL_MEM_OBJECT_BUFFER;
  if (x->memory == NULL)
    return tw_is_empty(x) && !is_image ? TW_OK : tw_refuse(s, p->name, "has no memory");

  cl_context context = NULL;
  cl_mem_object_type object = 0;
  size_t bytes = 0;
  TW_CALL(clGetMemObjectInfo, x->memory, CL_MEM_CONTEXT, sizeof(cl_context), (void*)&context, NULL);
  TW_CALL(clGetMemObjectInfo, x->memory, CL_MEM_TYPE, sizeof object, &object, NULL);
  TW_CALL(clGetMemObjectInfo, x->memory, CL_MEM_FLAGS, sizeof x->flags, &x->flags, NULL);
  TW_CALL(clGetMemObjectInfo, x->memory, CL_MEM_SIZE, sizeof bytes, &bytes, NULL);
  if (context != s->context)
    return tw_refuse(s, p->name, "belongs to another context than the queue");
  if (object != p->format->object)
    return tw_fail(s, TW_BAD_ARGUMENT, "\"%s\" must be %s", p->name, p->format->name);
  x->bytes = (int64_t)bytes;
  TW_TRY(tw_find_owner(s, x));
  if (x->has_texels && !tw_is_empty(x)) {
    x->end = 4;
    for (int i = 0; i < 3; ++i)
      x->end = tw_multiply_add(x->end, tw_count_texels(p->format, x->rank, x->shape, i), 0);
  }
  return is_image ? tw_check_image(s, p, x) : tw_check_fits(s, x, p->name);
}

/* The view's offset counts from the first element of `whole`. */
static inline tw_status tw_view(const tw_session* s, tw_value* x, const tw_value* whole,
                                tw_tensor geometry) {
  *x = *whole;
  if (geometry.offset >= 0)
    geometry.offset =
        tw_multiply_add(whole->offset, tw_is_nibble(whole->type) ? 2 : 1, geometry.offset);
  TW_TRY(tw_set_geometry(s, x, "a view", &geometry));
  if (tw_is_empty(x)) return TW_OK;
  if (x->offset - x->behind < whole->offset - whole->behind)
    return tw_fail(s, TW_BAD_ARGUMENT, "a view reaches before the start of its tensor");
  if (x->end <= whole->end) return TW_OK;
  return tw_fail(s, TW_BAD_ARGUMENT, "a view passes the end of its tensor");
}

/* Each call uses the same buffers again, which only grow. */
static inline tw_status tw_temporary(tw_session* s, tw_value* x, tw_tensor geometry) {
  tw_buffer* buffer = &s->buffers[s->library->constants + s->temporary_count++];
  memset(x, 0, sizeof *x);
  TW_TRY(tw_set_geometry(s, x, "a temporary", &geometry));
  const int64_t bytes = tw_multiply_add(x->end, tw_size_of(x->type), 0);
  if (bytes > buffer->bytes) {
    const size_t size = (uint64_t)bytes < SIZE_MAX - 3 ? ((size_t)bytes + 3) / 4 * 4 : SIZE_MAX;
    cl_int code = CL_SUCCESS;
    tw_release(buffer->memory);
    buffer->memory = clCreateBuffer(s->context, s->library->drivers[s->driver].allocation_flags,
                                    size, NULL, &code);
    buffer->bytes = code == CL_SUCCESS ? bytes : 0;
    if (code != CL_SUCCESS)
      return tw_fail(s, TW_DEVICE_ERROR,
                     "a temporary of %lld bytes cannot be made: OpenCL error %d", (long long)bytes,
                     (int)code);
  }
  x->owner = x->memory = buffer->memory;
  x->bytes = buffer->bytes;
  return TW_OK;
}

static inline tw_status tw_upload(const tw_session* s, tw_buffer* buffer, const tw_parameter* p,
                                  const tw_constant* data) {
  const cl_mem_flags flags = CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR;
  const cl_image_format format = {CL_RGBA, p->format->channel};
  const bool is_linear = p->format->object == CL_MEM_OBJECT_IMAGE1D_BUFFER;
  void* bytes = (void*)data->bytes;
  cl_int code = CL_SUCCESS;
  if (p->format->object == CL_MEM_OBJECT_BUFFER) {
    buffer->memory = clCreateBuffer(s->context, flags, data->size, bytes, &code);
    return tw_driver_said(s, "clCreateBuffer", code);
  }
  if (is_linear && buffer->parent == NULL)
    buffer->parent = clCreateBuffer(s->context, flags, data->size, bytes, &code);
  TW_TRY(tw_driver_said(s, "clCreateBuffer", code));

  size_t extents[3];
  for (int i = 0; i < 3; ++i) {
    const int64_t count = tw_count_texels(p->format, p->rank, p->shape, i);
    extents[i] = count > 0 ? (size_t)count : 1;
  }
  cl_image_desc image;
  memset(&image, 0, sizeof image);
  image.image_type = p->format->object;
  image.image_width = extents[0];
  image.image_height = extents[1];
  image.image_depth = image.image_array_size = extents[2];
  image.buffer = buffer->parent;
  buffer->memory = clCreateImage(s->context, is_linear ? CL_MEM_READ_ONLY : flags, &format, &image,
                                 is_linear ? NULL : bytes, &code);
  return tw_driver_said(s, "clCreateImage", code);
}

static inline tw_status tw_own(const tw_session* s, tw_value* x, const tw_parameter* p,
                               const tw_constant* data) {
  tw_buffer* buffer = &s->buffers[data->slot];
  if (buffer->memory == NULL) TW_TRY(tw_upload(s, buffer, p, data));
  tw_tensor tensor = {buffer->memory, p->type, p->rank, {0}, NULL, 0};
  memcpy(tensor.shape, p->shape, sizeof tensor.shape);
  return tw_bind(s, x, p, &tensor);
}
