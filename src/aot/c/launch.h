#pragma once

#include "checks.h"

/* A call plans all its stages, and only then enqueues them. */

static inline tw_status tw_create_kernels(const tw_session* s, const tw_source* source,
                                          cl_program built, tw_program* program) {
  cl_int code =
      clBuildProgram(built, 1, &s->device, s->library->drivers[s->driver].options, NULL, NULL);
  if (code != CL_SUCCESS) {
    size_t size = 0;
    clGetProgramBuildInfo(built, s->device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char* log = calloc(size + 1, 1);
    if (log != NULL) clGetProgramBuildInfo(built, s->device, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    tw_fail(s, TW_DEVICE_ERROR, "the driver cannot build %s: OpenCL error %d\n%s",
            source->entry_point, (int)code, log != NULL ? log : "");
    free(log);
    return TW_DEVICE_ERROR;
  }
  program->kernel = clCreateKernel(built, source->entry_point, &code);
  if (code == CL_SUCCESS && source->setup_entry_point != NULL)
    program->setup = clCreateKernel(built, source->setup_entry_point, &code);
  TW_TRY(tw_driver_said(s, "clCreateKernel", code));
  if (source->scratch_bytes > 0)
    program->scratch =
        clCreateBuffer(s->context, CL_MEM_READ_WRITE, source->scratch_bytes, NULL, &code);
  return tw_driver_said(s, "clCreateBuffer", code);
}

static inline tw_status tw_build(const tw_session* s, const tw_source* source) {
  tw_program* program = &s->programs[source->slot];
  if (program->kernel != NULL) return TW_OK;
  cl_int code = CL_SUCCESS;
  cl_program built = clCreateProgramWithSource(s->context, source->piece_count,
                                               (const char**)source->pieces, NULL, &code);
  TW_TRY(tw_driver_said(s, "clCreateProgramWithSource", code));
  const tw_status status = tw_create_kernels(s, source, built, program);
  clReleaseProgram(built);
  if (status != TW_OK) tw_release_program(s, program);
  return status;
}

static inline const tw_variant* tw_choose_variant(const tw_session* s, const tw_kernel* k,
                                                  const tw_value* v, const int64_t grid[3]) {
  unsigned char* facts = s->stages[s->stage_count].scalars; /* They are not packed yet. */
  const bool is_wide = tw_find_facts(k, v, grid, facts);
  bool is_special = true;
  for (const tw_expression* holds = k->specialisations; *holds != NULL; ++holds)
    is_special = is_special && (*holds)(v) != 0;
  for (const tw_variant* variant = k->variants; variant != k->variants + k->variant_count;
       ++variant) {
    bool suits = (variant->drivers >> s->driver & 1) != 0 &&
                 (variant->has_wide_index || !is_wide) && (is_special || !variant->is_specialised);
    for (int i = 0; suits && i < k->parameter_count; ++i)
      suits = (variant->facts[i] & ~facts[i]) == 0;
    if (suits) return variant;
  }
  return NULL;
}

static inline int64_t tw_scalar_for(const tw_resource* resource, const tw_parameter* p,
                                    const tw_value* x) {
  switch (resource->role) {
    case TW_SIZE: return x->shape[resource->axis];
    case TW_STRIDE: return x->strides[resource->axis];
    case TW_OFFSET: return x->offset;
    default:
      if (resource->type != TW_F32 || p->type == TW_F32) return x->bits;
      return tw_bits_of_f32((float)(p->type == TW_F16 ? tw_f16(x->bits) : tw_bf16(x->bits)));
  }
}

static inline tw_status tw_plan(tw_session* s, const tw_kernel* k, const tw_value* v) {
  int64_t grid[3];
  TW_TRY(tw_check_launch(s, k, v));
  TW_TRY(tw_find_grid(s, k, v, grid));
  if (grid[0] == 0 || grid[1] == 0 || grid[2] == 0) return TW_OK;
  const tw_variant* variant = tw_choose_variant(s, k, v, grid);
  if (variant == NULL)
    return tw_fail(s, TW_BAD_ARGUMENT,
                   "kernel \"%s\" cannot take such strides or sizes on this target", k->name);
  tw_stage* stage = &s->stages[s->stage_count++];
  grid[0] = tw_ceil_div(grid[0], variant->tiles_per_group);
  if (variant->most_groups > 0 && grid[0] > variant->most_groups) grid[0] = variant->most_groups;
  for (int i = 0; i < 3; ++i) {
    const int64_t items = tw_multiply_add(grid[i], (int64_t)variant->group_size[i], 0);
    if ((uint64_t)items >= SIZE_MAX / 2)
      return tw_fail(s, TW_BAD_ARGUMENT, "the grid of kernel \"%s\" is too large for any device",
                     k->name);
    stage->items[i] = (size_t)items;
  }
  TW_TRY(tw_build(s, variant->source));

  stage->variant = variant;
  stage->memory_count = 0;
  memset(stage->scalars, 0, variant->scalar_bytes);
  for (const tw_resource* r = variant->resources; r != variant->resources + variant->resource_count;
       ++r) {
    if (r->role == TW_MEMORY || r->role == TW_SCRATCH) {
      stage->memories[stage->memory_count++] =
          r->role == TW_MEMORY ? v[r->argument].memory : s->programs[variant->source->slot].scratch;
    } else {
      /* As in the library, the host is little-endian. */
      const int64_t bits = tw_scalar_for(r, &k->parameters[r->argument], &v[r->argument]);
      memcpy(stage->scalars + r->byte_offset, &bits, (size_t)tw_size_of(r->type));
    }
  }
  return TW_OK;
}

static inline tw_status tw_keep_order(const tw_session* s) {
  if (!s->is_in_order) TW_CALL(clEnqueueBarrierWithWaitList, s->queue, 0, NULL, NULL);
  return TW_OK;
}

static inline tw_status tw_dispatch(const tw_session* s, const tw_stage* stage, cl_kernel kernel,
                                    const size_t* items, const size_t* group) {
  for (cl_uint i = 0; i < stage->memory_count; ++i)
    TW_CALL(clSetKernelArg, kernel, i, sizeof(cl_mem), (const void*)&stage->memories[i]);
  if (stage->variant->scalar_bytes > 0)
    TW_CALL(clSetKernelArg, kernel, stage->memory_count, stage->variant->scalar_bytes,
            stage->scalars);
  TW_CALL(clEnqueueNDRangeKernel, s->queue, kernel, items[1] == 1 && items[2] == 1 ? 1 : 3, NULL,
          items, group, 0, NULL, NULL);
  return tw_keep_order(s);
}

/* Runs the setup function, unless the scratch buffer describes these tensors already. */
static inline tw_status tw_set_up(const tw_session* s, const tw_stage* stage, tw_program* program) {
  const size_t memory_bytes = stage->memory_count * sizeof(cl_mem);
  const size_t scalar_bytes = stage->variant->scalar_bytes;
  const size_t one[3] = {1, 1, 1};
  const unsigned char zero = 0;
  if (program->seen_memories == NULL) {
    TW_CALL(clEnqueueFillBuffer, s->queue, program->scratch, &zero, 1, 0,
            stage->variant->source->scratch_bytes, 0, NULL, NULL);
    TW_TRY(tw_keep_order(s));
  } else if (memcmp((const void*)program->seen_memories, (const void*)stage->memories,
                    memory_bytes) == 0 &&
             memcmp(program->seen_scalars, stage->scalars, scalar_bytes) == 0) {
    return TW_OK;
  }
  tw_forget_setup(s, program);
  TW_TRY(tw_dispatch(s, stage, program->setup, one, one));
  if (!tw_make_room(s->library, &program->seen_memories, &program->seen_scalars)) return TW_OK;
  memcpy(program->seen_scalars, stage->scalars, scalar_bytes);
  for (cl_uint i = 0; i < stage->memory_count; ++i) {
    program->seen_memories[i] = stage->memories[i];
    if (stage->memories[i] != NULL) clRetainMemObject(stage->memories[i]);
  }
  return TW_OK;
}

static inline tw_status tw_enqueue(const tw_session* s) {
  TW_TRY(tw_keep_order(s));
  for (const tw_stage* stage = s->stages; stage != s->stages + s->stage_count; ++stage) {
    tw_program* program = &s->programs[stage->variant->source->slot];
    if (program->setup != NULL) TW_TRY(tw_set_up(s, stage, program));
    TW_TRY(tw_dispatch(s, stage, program->kernel, stage->items, stage->variant->group_size));
  }
  return TW_OK;
}
