// Runs a kernel on a region of OpenCV's UMat, between two of OpenCV's own, with no copy.

#include <iostream>
#include <opencv2/core.hpp>
#include <opencv2/core/ocl.hpp>
#include <stdexcept>
#include <tilewright/opencl.hpp>

#include "invert.hpp"

namespace {

/// The tensor is valid while the UMat lives, and until OpenCV next maps it with getMat.
tw::Tensor tensor_in(const tw::Device& device, const cv::UMat& picture) {
  // Asking for the right to write tells OpenCV that its copy on the host is out of date.
  auto* memory = static_cast<cl_mem>(picture.handle(cv::ACCESS_RW));
  return tw::opencl::adopt(device, memory, tw::u8,
                           {{picture.rows, picture.cols},
                            {static_cast<std::int64_t>(picture.step[0]), 1},
                            static_cast<std::int64_t>(picture.offset)});
}

}  // namespace

int main() try {
  if (!cv::ocl::useOpenCL())
    throw std::runtime_error{
        "OpenCV has no OpenCL device; for a CPU, set OPENCV_OPENCL_DEVICE=:CPU:"};
  // On one queue, its kernels and ours run in the order of the calls.
  const tw::Device device =
      tw::opencl::adopt(static_cast<cl_command_queue>(cv::ocl::Queue::getDefault().ptr()));

  cv::Mat expected(50, 70, CV_8UC1);
  cv::randu(expected, 0, 200);
  const cv::Rect region{3, 5, 41, 20};
  cv::UMat picture;
  expected.copyTo(picture);

  cv::add(picture, 7, picture);
  device.compile(invert())(tensor_in(device, picture(region)));
  cv::subtract(picture, 2, picture);

  expected += 7;
  cv::bitwise_not(expected(region), expected(region));
  expected -= 2;
  const bool is_right = cv::norm(picture.getMat(cv::ACCESS_READ), expected, cv::NORM_INF) == 0;
  std::cout << "On " << device.name() << ", the picture is " << (is_right ? "right\n" : "wrong\n");
  return is_right ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
