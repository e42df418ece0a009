// Lesson 8: embedding a kernel in a program that uses OpenCL already.
//
// Such a program has a queue and buffers of its own, and does not want its data copied. Tilewright
// adopts them, and its launches then take their turn among the program's own commands.
// To use none of Tilewright's runtime, see own_runtime.cpp.

#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_TARGET_OPENCL_VERSION 120
#include <CL/opencl.hpp>
#include <tilewright/opencl.hpp>
#include <tilewright/tilewright.hpp>

#include "lesson.hpp"

namespace {

/// Replaces each row by its running sums. A typed kernel is declared by its parameters, and a
/// launch with other types does not compile.
auto running_sums() {
  return tw::define_kernel("running_sums", [](tw::KernelWriter& w, const tw::TensorOf<int, 2>& x) {
    w.require(x.dim(1) <= 8, "a row must fit one tile");
    auto [row, column] = w.cover(x, {1, 8});
    w.store(x, scan_sum(w.load(x, {row, column}, {8}), 0), {row, column});
  });
}

}  // namespace

int main() try {
  // The program's own: two rows of three numbers, each with a fourth that is not ours to touch.
  std::vector<int> numbers{1,  2,  3,  -1,  //
                           10, 20, 30, -1};
  const std::size_t bytes = numbers.size() * sizeof(int);
  const cl::Context context{CL_DEVICE_TYPE_ALL};
  const cl::CommandQueue queue{context};
  const cl::Buffer buffer{context, CL_MEM_READ_WRITE, bytes};
  queue.enqueueWriteBuffer(buffer, CL_FALSE, 0, bytes, numbers.data());

  // The same queue and memory, as a device and a tensor. Strides step over the fourth column.
  const tw::Device device = tw::opencl::adopt(queue.get());
  const tw::TypedTensor<int, 2> table{
      tw::opencl::adopt(device, buffer.get(), tw::i32, {.shape = {2, 3}, .strides = {4, 1}})};
  device.compile(running_sums())(table);

  // The queue keeps the order of the write, the launch and this read. Nothing else has to wait.
  queue.enqueueReadBuffer(buffer, CL_TRUE, 0, bytes, numbers.data());
  lesson::check("the program's buffer", numbers, {1, 3, 6, -1, 10, 30, 60, -1});
} catch (const std::exception& error) {
  return lesson::report(error);
}
