// What one kernel may bind. Each case has a kernel at the limit, and one just past it.

#include <fmt/format.h>

#include "runtime/fixtures.hpp"

namespace tw::test {
namespace {

const TensorFormat without_strides{Storage::buffer, DataLayout::bhwc};

/// out[i] is the sum of element i of some constant arguments and tables, each of `size` floats.
Kernel sum_constants(int arguments, int tables, std::int64_t size) {
  KernelWriter w{"sum_constants"};
  const auto out = w.declare_tensor_argument("out", {f32, {size}});
  std::vector<TensorOperand> inputs;
  inputs.reserve(arguments);
  for (int number = 0; number < arguments; ++number) {
    inputs.push_back(w.declare_tensor_argument(
        fmt::format("weights{}", number), {f32, {size}, without_strides, AddressSpace::constant}));
  }
  const auto [i] = w.cover(out, {1});
  Tile sum = w.declare_tile("sum", {f32, {1}}, 0.0f);
  for (const TensorOperand& input : inputs) sum += w.load(input, {i}, {1});
  for (int number = 1; number <= tables; ++number) {
    const Floats values = multiples(static_cast<float>(number), static_cast<int>(size));
    sum += gather(w.declare_constant_tile({values, {size}}), {i});
  }
  w.store(out, sum, {i});
  return w.emit_kernel();
}

/// Copies a texel from the sum of `reads` textures to `writes` textures and to `buffers` buffers.
Kernel spread_texel(int reads, int writes, int buffers) {
  KernelWriter w{"spread_texel"};
  const auto declare = [&](std::string_view name, int number, Storage storage) {
    return w.declare_tensor_argument(fmt::format("{}{}", name, number), {f32, {4}, storage});
  };
  Tile sum = w.declare_tile("sum", {f32, {4}}, 1.0f);
  for (int i = 0; i < reads; ++i) sum += w.load(declare("in", i, Storage::texture_2d), {0}, {4});
  for (int i = 0; i < buffers; ++i) w.store(declare("buffer", i, Storage::buffer), sum, {0});
  for (int i = 0; i < writes; ++i) w.store(declare("out", i, Storage::texture_2d), sum, {0});
  return w.emit_kernel();
}

void check_refused(const Kernel& kernel, const Target& target,
                   const std::vector<std::string_view>& parts) {
  CHECK(check_error([&] { (void)generate(kernel, target); }, parts) != 0);
}

TEST_CASE("constant arguments and tables share the constant memory") {
  Target target{.constant_memory_bytes = 1024};
  CHECK_NOTHROW((void)generate(sum_constants(1, 1, 128), target));
  check_refused(sum_constants(1, 1, 132), target, {"1056 bytes of constant memory", "1024"});
  check_refused(sum_constants(2, 1, 100), target, {"1200 bytes of constant memory"});

  // A shader's tables are no part of its uniform blocks.
  target = Target::named("gles-3.1");
  target.constant_memory_bytes = 1024;
  CHECK_NOTHROW((void)generate(sum_constants(1, 1, 132), target));
}

TEST_CASE("as many constant arguments and tables run as the device allows") {
  const int most = device().target().opencl.constant_arguments;
  check_refused(sum_constants(9, 0, 4), {}, {"8 arguments and tables", "\"weights8\""});
  check_refused(sum_constants(8, 2, 100), {}, {"8 arguments and tables", "\"table\""});
  CHECK_NOTHROW((void)generate(sum_constants(7, 20, 100), {}));  // The tables become one.
  if (most > 64) return;                                         // Some drivers set no real limit.
  check_error([&] { (void)device().compile(sum_constants(most, 1, 100)); }, {"one more"});
  const Tensor out = device().allocate(f32, {100});
  std::vector<Argument> arguments(most, device().upload(multiples(1, 100), {100}, without_strides));
  arguments.front() = out;
  device().compile(sum_constants(most - 1, 1, 100))(arguments);
  CHECK(out.download<float>() == multiples(static_cast<float>(most), 100));
}

TEST_CASE("OpenCL limits the images that a kernel reads and writes") {
  Target target;
  target.opencl.read_images = 3;
  CHECK_NOTHROW((void)generate(spread_texel(3, 8, 0), target));
  check_refused(spread_texel(4, 1, 0), target, {"3 images that are read", "\"in3\""});
  check_refused(spread_texel(1, 9, 0), target, {"8 images that are written", "\"out8\""});
}

TEST_CASE("OpenGL ES limits buffers and written images together") {
  const Target target = Target::named("gles-3.1");
  CHECK_NOTHROW((void)generate(spread_texel(5, 2, 2), target));
  check_refused(spread_texel(0, 2, 3), target, {"4 buffers and written images", "\"out1\""});
}

}  // namespace
}  // namespace tw::test
