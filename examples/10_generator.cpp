// The half of lesson 10 that runs at build time: `10_generator kernels.c cpu-avx2 opencl-1.2`.

#include <tilewright/ahead_of_time.hpp>
#include <tilewright/kernels.hpp>

namespace {

const tw::TensorInfo matrix{tw::f32, {tw::dynamic, tw::dynamic}};

/// x *= factor
tw::Kernel scale() {
  tw::KernelWriter w{"scale"};
  auto x = w.declare_tensor_argument("x", matrix);
  auto factor = w.declare_scalar_argument("factor", tw::f32);
  auto [row, column] = w.cover(x, {1, 4});
  w.store(x, w.load(x, {row, column}, {4}) * factor, {row, column});
  return w.emit_kernel();
}

/// Subtracts from each row of x the one value in that row of `means`.
tw::Kernel subtract() {
  tw::KernelWriter w{"subtract"};
  auto x = w.declare_tensor_argument("x", matrix);
  auto means = w.declare_tensor_argument("means", matrix);
  auto [row, column] = w.cover(x, {1, 4});
  w.store(x, w.load(x, {row, column}, {4}) - w.load(means, {row, 0}), {row, column});
  return w.emit_kernel();
}

/// A function may have several stages, and temporaries whose sizes follow its arguments.
void centre(tw::HostWriter& w) {
  auto x = w.declare_tensor_argument("x", matrix);
  auto means = w.temporary(tw::f32, {x.dim(0), 1});
  w.launch(tw::kernels::reduce(w.target(), matrix, tw::kernels::Reduction::mean, 1).kernel(),
           {x, means});
  w.launch(subtract(), {x, means});
}

}  // namespace

int main(int argc, char** argv) {
  tw::Generator generator;
  generator.add("scale", scale());
  generator.add("centre", centre);
  return generator.run(argc, argv);
}
