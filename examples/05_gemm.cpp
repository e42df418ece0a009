// Lesson 5: a matrix product, with a variable and a loop.
//
// A fast product stages its operands in local memory, keeps its sums in registers, loads ahead, and
// uses matrix instructions where there are any. All of that follows from `matmul` on a group's
// tiles. What is left to you is the size of the tiles.

#include <tilewright/tilewright.hpp>

#include "lesson.hpp"

namespace {

/// c = a x b. Each group computes `rows` x `columns` elements of c, and sums in steps of `step`.
tw::Kernel gemm(int rows, int columns, int step) {
  tw::KernelWriter w{"gemm"};
  const tw::TensorInfo matrix{tw::f32, {tw::dynamic, tw::dynamic}};
  auto a = w.declare_tensor_argument("a", matrix);
  auto b = w.declare_tensor_argument("b", matrix);
  auto c = w.declare_tensor_argument("c", matrix);
  w.require(a.dim(1) == b.dim(0), "a needs a column for each row of b");
  w.require((c.dim(0) == a.dim(0)) & (c.dim(1) == b.dim(1)), "c needs a's rows and b's columns");

  auto [m, n] = w.cover(c, {rows, columns}, tw::Scope::group);

  // The values of the earlier lessons never change. A declared tile is a variable.
  auto sums = w.declare_tile("sums", {tw::f32, {rows, columns}}, 0);

  // A C++ loop would run now, and repeat its body in the kernel's text. This one runs on the
  // device, so its end may be a size that only the launch knows. The lambda is called once.
  w.for_range(0, a.dim(1), step, [&](const tw::Value& k) {
    // The last step may reach past the matrices, where the zeros add nothing.
    sums += matmul(w.load(a, {m, k}, {rows, step}), w.load(b, {k, n}, {step, columns}));
  });

  w.store(c, sums, {m, n});
  return w.emit_kernel();
}

}  // namespace

int main() try {
  // No size needs to be a multiple of a tile's.
  constexpr int rows = 190;
  constexpr int columns = 250;
  constexpr int depth = 123;
  const std::vector<float> host_a = lesson::random_values(rows * depth, 1);
  const std::vector<float> host_b = lesson::random_values(depth * columns, 2);

  const tw::Device device = tw::Device::best();
  const tw::Tensor a = device.upload(host_a, {rows, depth});
  const tw::Tensor b = device.upload(host_b, {depth, columns});
  const tw::Tensor c = device.allocate(tw::f32, {rows, columns});

  // A CPU wants tiles that fill its cache, and a GPU tiles that fill its registers.
  const bool is_cpu = device.target().kind == tw::Target::Kind::cpu;
  const tw::Launcher launch = device.compile(is_cpu ? gemm(96, 128, 128) : gemm(64, 64, 16));

  const tw::Event done = launch.timed()(a, b, c);
  lesson::check("gemm", c.download<float>(), lesson::multiply(host_a, host_b, depth), 1e-4);
  std::cout << "It took " << done.seconds() * 1e3 << " ms.\n\n" << launch.report({a, b, c});
} catch (const std::exception& error) {
  return lesson::report(error);
}
