/* Lesson 10: kernels in a plain C program.
 *
 * A product need not ship Tilewright. 10_generator.cpp runs at build time, and writes kernels.c and
 * kernels.h. Those hold the device source, the checks and the stages, and need only OpenCL. */

#include <stdio.h>

#include "kernels.h"

enum { ROWS = 2, COLUMNS = 4 };

static int report(const char* message) {
  fprintf(stderr, "error: %s\n", message);
  return 1;
}

static int run(kernels_library* kernels, cl_command_queue queue, cl_mem memory) {
  float values[ROWS][COLUMNS] = {{1, 2, 3, 4}, {10, 30, 50, 70}};
  clEnqueueWriteBuffer(queue, memory, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL);

  /* A tensor says how to read a buffer of yours. Each call enqueues its kernels, and returns. */
  const tw_tensor x = {.memory = memory, .type = TW_F32, .rank = 2, .shape = {ROWS, COLUMNS}};
  tw_error error;
  if (kernels_scale(kernels, &x, 2, &error) != TW_OK) return report(error.message);
  if (kernels_centre(kernels, &x, &error) != TW_OK) return report(error.message);
  clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL);
  printf("With the code for %s, the last row is %g %g %g %g\n", kernels_target(kernels),
         values[1][0], values[1][1], values[1][2], values[1][3]);

  /* A mistake runs nothing, and the message names it. */
  tw_tensor too_long = x;
  too_long.shape[0] = ROWS + 1;
  if (kernels_scale(kernels, &too_long, 2, &error) != TW_BAD_ARGUMENT) return report("it passed");
  printf("A row too many gives: %s\n", error.message);
  return values[0][0] == -3 && values[1][3] == 60 ? 0 : report("the values are wrong");
}

int main(void) {
  /* The context and the queue are the program's own. */
  cl_platform_id platforms[16];
  cl_uint count = 0;
  clGetPlatformIDs(16, platforms, &count);
  tw_error error = {"there is no OpenCL device"};
  for (cl_uint i = 0; i < count && i < 16; ++i) {
    cl_device_id device = NULL;
    if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, NULL) != CL_SUCCESS) continue;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_mem memory =
        clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof(float[ROWS][COLUMNS]), NULL, NULL);

    /* This takes the first of the generated targets that suits the device. */
    kernels_library* kernels = NULL;
    const int status =
        kernels_open(queue, NULL, &kernels, &error) == TW_OK ? run(kernels, queue, memory) : -1;
    kernels_close(kernels);
    clReleaseMemObject(memory);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    if (status >= 0) return status;
  }
  return report(error.message);
}
