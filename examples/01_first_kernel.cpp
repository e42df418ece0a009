// Lesson 1: a first kernel.
//
// A kernel is a small program that a device runs many times at once, each time on another part of
// the data. You write it by calling a KernelWriter, which computes nothing and only takes notes.
// Tilewright then turns those notes into source code for whichever device you have.

#include <iostream>
#include <tilewright/tilewright.hpp>
#include <vector>

namespace {

/// y = a * x + y
tw::Kernel axpy() {
  tw::KernelWriter w{"axpy"};

  // A launch passes the arguments in this order. A `dynamic` size is known only then.
  auto a = w.declare_scalar_argument("a", tw::f32);
  auto x = w.declare_tensor_argument("x", {tw::f32, {tw::dynamic}});
  auto y = w.declare_tensor_argument("y", {tw::f32, {tw::dynamic}});
  w.require(x.dim(0) == y.dim(0), "x and y must be equally long");

  // Cut y into tiles of four elements. What follows runs once for each, and `i` is where it starts.
  auto [i] = w.cover(y, {4});

  // Operators work on whole tiles. The last tile may stick out of the tensor, and that needs no
  // care: a load gives zeros there, and a store is dropped.
  auto sum = a * w.load(x, {i}, {4}) + w.load(y, {i}, {4});
  w.store(y, sum, {i});

  return w.emit_kernel();
}

}  // namespace

int main() try {
  const tw::Device device = tw::Device::best();
  const tw::Tensor x = device.upload<float>({1, 2, 3, 4, 5, 6}, {6});
  const tw::Tensor y = device.upload<float>({10, 20, 30, 40, 50, 60}, {6});

  const tw::Launcher launch = device.compile(axpy());
  launch(0.5f, x, y);                                     // This returns at once,
  const std::vector<float> result = y.download<float>();  // and this waits for the device.

  std::cout << "This ran on " << device.name() << ":\n\n" << launch.source({0.5f, x, y}) << "\ny =";
  for (const float value : result) std::cout << ' ' << value;

  const bool is_right = result == std::vector<float>{10.5, 21, 31.5, 42, 52.5, 63};
  std::cout << (is_right ? ", which is right\n" : ", which is wrong\n");
  return is_right ? 0 : 1;
} catch (const std::exception& error) {
  // Try a shorter x, or one of ints: the message names the mistake, and your line.
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
