#pragma once

#include <stdbool.h>
#include <stdint.h>

#if !defined(CL_TARGET_OPENCL_VERSION) && !defined(__OPENCL_CL_H)
#define CL_TARGET_OPENCL_VERSION 120
#endif
#ifdef __APPLE__
#include <OpenCL/cl.h>
#else
#include <CL/cl.h>
#endif

/* Every header that Tilewright generates has these types. */
#ifndef TILEWRIGHT_C_TYPES_1
#define TILEWRIGHT_C_TYPES_1

typedef enum tw_status {
  TW_OK,
  TW_BAD_ARGUMENT, /* Nothing has been enqueued. */
  TW_NO_TARGET,    /* The code was generated for other devices. */
  TW_DEVICE_ERROR  /* A call of OpenCL failed, or memory ran out. */
} tw_status;

/* A function that fails says why in this, unless it is given a null pointer. */
typedef struct tw_error {
  char message[1024];
} tw_error;

typedef enum tw_type {
  TW_BOOL = 1,
  TW_I8,
  TW_U8,
  TW_I16,
  TW_U16,
  TW_I32,
  TW_U32,
  TW_I64,
  TW_U64,
  TW_F16,
  TW_BF16,
  TW_F32,
  TW_F64,
  TW_INDEX, /* Only scalars have it. */
  TW_I4,
  TW_U4,
  TW_F4E2M1,
  TW_F8E4M3,
  TW_F8E5M2,
  TW_F8E4M3FNUZ,
  TW_F8E5M2FNUZ,
  TW_F8E8M0
} tw_type;

enum { TW_MAX_RANK = 6 };

/* Elements in a buffer or an image. Strides and the offset count elements. */
typedef struct tw_tensor {
  cl_mem memory;
  tw_type type;
  int rank;
  int64_t shape[TW_MAX_RANK];
  const int64_t* strides; /* Null for a dense row-major tensor. */
  int64_t offset;
} tw_tensor;

#endif
