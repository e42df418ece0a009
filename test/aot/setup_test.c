/* Runs code for an H100 on a driver that only notes what it is asked, in one letter for each. */

#include <stdio.h>
#include <string.h>

#include "hopper.h"

static char asked[64];
static int retained;
static char handles[8];

static cl_int note(char letter) {
  asked[strlen(asked)] = letter;
  return CL_SUCCESS;
}

static cl_int answer(void* value, size_t room, const void* bytes, size_t count) {
  memset(value, 0, room);
  memcpy(value, bytes, count < room ? count : room);
  return CL_SUCCESS;
}

static cl_int number(void* value, size_t room, cl_ulong x) {
  return answer(value, room, &x, sizeof x);
}

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(*-parameter-name,*-unused-parameters,*-non-const-parameter) */

cl_int clGetPlatformInfo(cl_platform_id p, cl_platform_info name, size_t room, void* value,
                         size_t* size) {
  return answer(value, room, "NVIDIA CUDA", sizeof "NVIDIA CUDA");
}
cl_int clGetDeviceInfo(cl_device_id d, cl_device_info name, size_t room, void* value,
                       size_t* size) {
  if (name == CL_DEVICE_VENDOR) return answer(value, room, "NVIDIA", sizeof "NVIDIA");
  if (name == CL_DEVICE_TYPE) return number(value, room, CL_DEVICE_TYPE_GPU);
  if (name == CL_DEVICE_SINGLE_FP_CONFIG) return number(value, room, 0xff);
  return number(value, room, name == 0x4000 ? 9 : 0);
}
cl_int clGetCommandQueueInfo(cl_command_queue q, cl_command_queue_info name, size_t room,
                             void* value, size_t* size) {
  return number(value, room, 0);
}
cl_int clGetMemObjectInfo(cl_mem m, cl_mem_info name, size_t room, void* value, size_t* size) {
  if (name == CL_MEM_TYPE) return number(value, room, CL_MEM_OBJECT_BUFFER);
  return number(value, room, name == CL_MEM_SIZE ? 1 << 30 : 0);
}
cl_program clCreateProgramWithSource(cl_context c, cl_uint count, const char** texts,
                                     const size_t* sizes, cl_int* code) {
  return (cl_program)handles;
}
cl_int clBuildProgram(cl_program p, cl_uint count, const cl_device_id* d, const char* options,
                      void(CL_CALLBACK* done)(cl_program, void*), void* data) {
  return note('b');
}
cl_kernel clCreateKernel(cl_program p, const char* name, cl_int* code) {
  return (cl_kernel)(handles + (strstr(name, "setup") != NULL));
}
cl_mem clCreateBuffer(cl_context c, cl_mem_flags flags, size_t size, void* bytes, cl_int* code) {
  ++retained;
  return (cl_mem)handles;
}
cl_int clEnqueueFillBuffer(cl_command_queue q, cl_mem m, const void* pattern, size_t width,
                           size_t offset, size_t size, cl_uint count, const cl_event* after,
                           cl_event* event) {
  return note('f');
}
cl_int clEnqueueNDRangeKernel(cl_command_queue q, cl_kernel kernel, cl_uint rank,
                              const size_t* offset, const size_t* items, const size_t* group,
                              cl_uint count, const cl_event* after, cl_event* event) {
  if ((char*)kernel == handles) return note('k');
  return note(items[0] == 1 ? 's' : '?');
}
cl_int clRetainMemObject(cl_mem m) { return ++retained, CL_SUCCESS; }
cl_int clReleaseMemObject(cl_mem m) { return --retained, CL_SUCCESS; }
cl_int clSetKernelArg(cl_kernel k, cl_uint position, size_t size, const void* value) {
  return CL_SUCCESS;
}
cl_int clRetainCommandQueue(cl_command_queue q) { return CL_SUCCESS; }
cl_int clReleaseCommandQueue(cl_command_queue q) { return CL_SUCCESS; }
cl_int clReleaseProgram(cl_program p) { return CL_SUCCESS; }
cl_int clReleaseKernel(cl_kernel k) { return CL_SUCCESS; }

/* NOLINTEND(*-parameter-name,*-unused-parameters,*-non-const-parameter) */

int main(void) {
  hopper_library* library = NULL;
  tw_error error;
  tw_status status = hopper_open((cl_command_queue)handles, NULL, &library, &error);
  /* The same tensors twice, then another memory, another size, and rows that TMA cannot copy. */
  const int64_t calls[][2] = {{3, 512}, {3, 512}, {4, 512}, {4, 1024}, {4, 1023}};
  for (int i = 0; i < 5 && status == TW_OK; ++i) {
    const int64_t depth = calls[i][1];
    const tw_tensor a = {(cl_mem)(handles + calls[i][0]), TW_F16, 2, {512, depth}, NULL, 0};
    const tw_tensor b = {(cl_mem)(handles + 5), TW_F16, 2, {depth, 512}, NULL, 0};
    const tw_tensor c = {(cl_mem)(handles + 6), TW_F16, 2, {512, 512}, NULL, 0};
    status = hopper_gemm(library, &a, &b, &c, &error);
    note(' ');
  }
  hopper_close(library);
  printf("%s\n%s\n%d retained\n", error.message, asked, retained);
  return strcmp(asked, "bfsk k sk sk bk ") != 0 || retained != 0;
}
