#pragma once

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tables.h"

/* A library that is open on one queue: the choice of its target, and what it keeps. */

#define TW_TRY(call)                      \
  do {                                    \
    const tw_status status_ = (call);     \
    if (status_ != TW_OK) return status_; \
  } while (0)

typedef struct tw_program {
  cl_kernel kernel;
  cl_kernel setup;
  cl_mem scratch;
  /* What the setup function saw last. The memories are retained, so no others get their handles. */
  cl_mem* seen_memories;
  unsigned char* seen_scalars;
} tw_program;

typedef struct tw_stage {
  const tw_variant* variant;
  size_t items[3];
  cl_uint memory_count;
  cl_mem* memories;
  unsigned char* scalars;
} tw_stage;

typedef struct tw_buffer {
  cl_mem memory;
  cl_mem parent; /* Of an image buffer. */
  int64_t bytes;
} tw_buffer;

typedef struct tw_session {
  const tw_library* library;
  cl_command_queue queue;
  cl_context context;
  cl_device_id device;
  bool is_in_order;
  int driver;
  int target;
  tw_program* programs;
  tw_buffer* buffers; /* The constants, and then the temporaries. */
  tw_stage* stages;

  /* The call that is being planned. */
  const char* caller;
  tw_error* error;
  int stage_count;
  int temporary_count;
} tw_session;

static inline void tw_add_text(const tw_session* s, const char* format, va_list values) {
  if (s->error == NULL) return;
  const size_t used = strlen(s->error->message);
  (void)vsnprintf(s->error->message + used, sizeof s->error->message - used, format, values);
}

static inline void tw_explain(const tw_session* s, const char* format, ...) {
  va_list values;
  va_start(values, format);
  tw_add_text(s, format, values);
  va_end(values);
}

static inline tw_status tw_fail(const tw_session* s, tw_status status, const char* format, ...) {
  va_list values;
  tw_explain(s, "%s: ", s->caller);
  va_start(values, format);
  tw_add_text(s, format, values);
  va_end(values);
  return status;
}

static inline tw_status tw_driver_said(const tw_session* s, const char* function, cl_int code) {
  if (code == CL_SUCCESS) return TW_OK;
  return tw_fail(s, TW_DEVICE_ERROR, "%s failed with OpenCL error %d", function, (int)code);
}

#define TW_CALL(function, ...) TW_TRY(tw_driver_said(s, #function, function(__VA_ARGS__)))

static inline tw_status tw_refuse_null(const char* caller, const char* what, tw_error* error) {
  if (error != NULL)
    (void)snprintf(error->message, sizeof error->message, "%s: %s is null", caller, what);
  return TW_BAD_ARGUMENT;
}

static inline tw_status tw_begin(tw_session* s, const char* caller, tw_error* error) {
  if (s == NULL) return tw_refuse_null(caller, "the library", error);
  if (error != NULL) error->message[0] = '\0';
  s->caller = caller;
  s->error = error;
  s->stage_count = s->temporary_count = 0;
  return TW_OK;
}

static inline void tw_release(cl_mem memory) {
  if (memory != NULL) clReleaseMemObject(memory);
}

static inline void tw_forget_setup(const tw_session* s, tw_program* program) {
  for (int i = 0; program->seen_memories != NULL && i < s->library->memories; ++i)
    tw_release(program->seen_memories[i]);
  free((void*)program->seen_memories);
  program->seen_memories = NULL;
}

static inline void tw_release_program(const tw_session* s, tw_program* program) {
  if (program->kernel != NULL) clReleaseKernel(program->kernel);
  if (program->setup != NULL) clReleaseKernel(program->setup);
  tw_release(program->scratch);
  tw_forget_setup(s, program);
  memset(program, 0, sizeof *program);
}

static inline void tw_close(tw_session* s) {
  if (s == NULL) return;
  for (int i = 0; s->programs != NULL && i < s->library->sources; ++i)
    tw_release_program(s, &s->programs[i]);
  for (int i = 0; s->buffers != NULL && i < s->library->constants + s->library->temporaries; ++i) {
    tw_release(s->buffers[i].memory);
    tw_release(s->buffers[i].parent);
  }
  for (int i = 0; s->stages != NULL && i < s->library->stages; ++i)
    free((void*)s->stages[i].memories);
  if (s->queue != NULL) clReleaseCommandQueue(s->queue);
  free(s->programs);
  free(s->buffers);
  free(s->stages);
  free(s);
}

/* Makes room for the memories of one stage, and behind them for its scalars. */
static inline bool tw_make_room(const tw_library* library, cl_mem** memories,
                                unsigned char** scalars) {
  *memories =
      (cl_mem*)calloc(1, (size_t)library->memories * sizeof(cl_mem) + library->scalar_bytes + 1);
  if (*memories == NULL) return false;
  *scalars = (unsigned char*)(*memories + library->memories);
  return true;
}

typedef struct tw_device_report {
  char platform[256];
  char name[256];
  char vendor[256];
  cl_device_type type;
  cl_uint lanes;
  cl_uint capability;
  cl_device_fp_config single_config;
  cl_device_fp_config half_config;
} tw_device_report;

static inline tw_status tw_query_device(const tw_session* s, tw_device_report* r) {
  enum { HALF_FP_CONFIG = 0x1033, CAPABILITY_MAJOR_NV = 0x4000, CAPABILITY_MINOR_NV = 0x4001 };
  cl_platform_id platform = NULL;
  cl_uint major = 0;
  cl_uint minor = 0;
  memset(r, 0, sizeof *r);
  TW_CALL(clGetDeviceInfo, s->device, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), (void*)&platform,
          NULL);
  TW_CALL(clGetPlatformInfo, platform, CL_PLATFORM_NAME, sizeof r->platform, r->platform, NULL);
  TW_CALL(clGetDeviceInfo, s->device, CL_DEVICE_NAME, sizeof r->name, r->name, NULL);
  TW_CALL(clGetDeviceInfo, s->device, CL_DEVICE_VENDOR, sizeof r->vendor, r->vendor, NULL);
  TW_CALL(clGetDeviceInfo, s->device, CL_DEVICE_TYPE, sizeof r->type, &r->type, NULL);
  TW_CALL(clGetDeviceInfo, s->device, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT, sizeof r->lanes,
          &r->lanes, NULL);
  TW_CALL(clGetDeviceInfo, s->device, CL_DEVICE_SINGLE_FP_CONFIG, sizeof r->single_config,
          &r->single_config, NULL);
  /* A driver that lacks the extension refuses these, which leaves the answers 0. */
  clGetDeviceInfo(s->device, HALF_FP_CONFIG, sizeof r->half_config, &r->half_config, NULL);
  clGetDeviceInfo(s->device, CAPABILITY_MAJOR_NV, sizeof major, &major, NULL);
  clGetDeviceInfo(s->device, CAPABILITY_MINOR_NV, sizeof minor, &minor, NULL);
#ifdef __aarch64__
  /* Every such processor has NEON, but PoCL may report no vectors there. */
  if (r->lanes < 4) r->lanes = 4;
#endif
  r->capability = 10 * major + minor;
  return TW_OK;
}

static inline bool tw_suits(const tw_target* target, const tw_device_report* r, int driver) {
  const cl_device_fp_config ieee = CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN;
  bool has_vendor = target->vendor_marks[0] == NULL;
  for (const char* const* mark = target->vendor_marks; *mark != NULL; ++mark) {
    const bool is_named = strstr(r->name, *mark) != NULL || strstr(r->vendor, *mark) != NULL;
    has_vendor = has_vendor || (is_named && (r->type & CL_DEVICE_TYPE_GPU) != 0);
  }
  if (target->cpu_lanes > 0 &&
      ((r->type & CL_DEVICE_TYPE_CPU) == 0 || r->lanes < target->cpu_lanes))
    return false;
  return has_vendor && (target->drivers >> driver & 1) != 0 && (r->single_config & ieee) == ieee &&
         (!target->has_f16 || (r->half_config & ieee) == ieee) &&
         r->capability >= target->least_capability && r->capability <= target->most_capability;
}

static inline tw_status tw_choose_target(tw_session* s, const char* wanted) {
  const tw_library* library = s->library;
  tw_device_report r;
  TW_TRY(tw_query_device(s, &r));
  if (strstr(r.name, "llvmpipe") != NULL)
    return tw_fail(s, TW_NO_TARGET, "%s ends long loops early, and gives no sign of it", r.name);
  for (const tw_driver* driver = library->drivers; driver->platform != NULL;
       ++driver, ++s->driver) {
    const bool has_kind = !driver->is_cpu || (r.type & CL_DEVICE_TYPE_CPU) != 0;
    if (has_kind && strcmp(driver->platform, r.platform) == 0) break;
  }
  for (s->target = 0; s->target < library->target_count; ++s->target) {
    const tw_target* target = &library->targets[s->target];
    if ((wanted == NULL || strcmp(wanted, target->name) == 0) && tw_suits(target, &r, s->driver))
      return TW_OK;
  }
  tw_fail(s, TW_NO_TARGET, "no target%s%s suits %s (%s); there is code for",
          wanted ? " named " : "", wanted ? wanted : "", r.name, r.platform);
  for (int i = 0; i < library->target_count; ++i)
    tw_explain(s, "%s %s", i > 0 ? "," : "", library->targets[i].name);
  return TW_NO_TARGET;
}

static inline tw_status tw_start(tw_session* s, cl_command_queue queue, const char* target) {
  const tw_library* library = s->library;
  cl_command_queue_properties properties = 0;
  TW_CALL(clRetainCommandQueue, queue);
  s->queue = queue;
  TW_CALL(clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT, sizeof(cl_context), (void*)&s->context,
          NULL);
  TW_CALL(clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), (void*)&s->device,
          NULL);
  TW_CALL(clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL);
  s->is_in_order = (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0;
  TW_TRY(tw_choose_target(s, target));

  s->programs = calloc((size_t)library->sources + 1, sizeof *s->programs);
  s->buffers =
      calloc((size_t)library->constants + (size_t)library->temporaries + 1, sizeof *s->buffers);
  s->stages = calloc((size_t)library->stages + 1, sizeof *s->stages);
  bool has_room = s->programs != NULL && s->buffers != NULL && s->stages != NULL;
  for (int i = 0; has_room && i < library->stages; ++i)
    has_room = tw_make_room(library, &s->stages[i].memories, &s->stages[i].scalars);
  return has_room ? TW_OK : tw_fail(s, TW_DEVICE_ERROR, "there is too little memory");
}

static inline tw_status tw_open(const tw_library* library, const char* caller,
                                cl_command_queue queue, const char* target, tw_session** opened,
                                tw_error* error) {
  if (queue == NULL) return tw_refuse_null(caller, "the queue", error);
  tw_session* s = calloc(1, sizeof *s);
  if (tw_begin(s, caller, error) != TW_OK) return TW_DEVICE_ERROR;
  s->library = library;
  const tw_status status = tw_start(s, queue, target);
  if (status == TW_OK) {
    *opened = s;
  } else {
    tw_close(s);
  }
  return status;
}
