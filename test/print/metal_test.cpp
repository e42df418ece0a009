// What Metal's source must say although no run over the stand-in can tell, and what it refuses.

#include <string>
#include <string_view>

#include "lower/inspection.hpp"
#include "tilewright/descriptors.hpp"

namespace tw::test {
namespace {

Target apple() { return Target::named("metal-3"); }

bool metal_has(const Kernel& kernel, std::string_view text, const Target& target = apple()) {
  return generate(kernel, target).source().find(text) != std::string::npos;
}

TEST_CASE("in Metal a user's barrier orders device memory too, and the compiler's does not") {
  KernelWriter w{"waiting"};
  const auto x = w.declare_tensor_argument("x", {f32, {dynamic}});
  w.set_group_size({8, 2});
  w.store(x, 1, {w.local_id(0)});
  w.barrier();
  w.store(x, 2, {w.local_id(0) + 1});
  const Kernel kernel = w.emit_kernel();
  CHECK(metal_has(kernel, "(mem_flags::mem_threadgroup | mem_flags::mem_device);"));
  CHECK(metal_has(kernel, "[[max_total_threads_per_threadgroup(16)]]"));
  CHECK(metal_has(linear_gelu(f32, 32, 32, 8), "barrier(mem_flags::mem_threadgroup);"));
}

TEST_CASE("in Metal only Apple's families from 6 shuffle without memory") {
  KernelWriter w{"summing"};
  const auto x = w.declare_tensor_argument("x", {f32, {dynamic}});
  w.set_group_size({64});
  w.store(x, w.subgroup_sum(w.load(x, {w.local_id(0)}), 8), {w.local_id(0)});
  const Kernel kernel = w.emit_kernel();
  CHECK(metal_has(kernel, "simd_shuffle"));
  CHECK_FALSE(metal_has(kernel, "threadgroup_barrier"));

  Target early = apple();
  early.generation = 5;
  Target other = apple();
  other.vendor = Target::Vendor::amd;
  for (const Target& target : {early, other})
    CHECK_FALSE(metal_has(kernel, "simd_shuffle", target));
}

TEST_CASE("Metal refuses f64 and print at the user's line") {
  KernelWriter wide{"wide"};
  const auto x = wide.declare_tensor_argument("x", {f32, {dynamic}});
  const Value element = wide.load(x, {0});
  const unsigned cast_line = SourceLocation::current().line() + 1;
  const Value exact = cast(element, f64);
  wide.store(x, exact * exact, {0});
  const Kernel with_f64 = wide.emit_kernel();
  Target claiming = apple();
  claiming.has_f64 = true;
  for (const Target& target : {apple(), claiming})
    CHECK(check_error([&] { (void)generate(with_f64, target); }, {"metal-3", "f64"}) == cast_line);

  KernelWriter talking{"talking"};
  const unsigned print_line = SourceLocation::current().line() + 1;
  talking.print("id", talking.local_id(0));
  const Kernel with_print = talking.emit_kernel();
  CHECK(check_error([&] { (void)generate(with_print, apple()); }, {"metal-3", "print"}) ==
        print_line);
}

TEST_CASE("Metal binds as many buffers and textures as it has indices for, and refuses more") {
  const auto filling = [](int count, Storage storage) {
    KernelWriter w{"filling"};
    const Value fill = broadcast(w.declare_scalar_argument("fill", f32), {4});
    for (int number = 1; number <= count; ++number) {
      const std::string name = "t" + std::to_string(number);
      w.store(TensorDescriptor{f32, {4}, storage}.declare(w, name), fill, {0});
    }
    return w.emit_kernel();
  };
  CHECK(metal_has(filling(30, Storage::buffer), "args [[buffer(30)]]"));
  check_error([&] { (void)generate(filling(31, Storage::buffer), apple()); },
              {"metal-3", "30 buffers", "\"t31\""});
  CHECK(metal_has(filling(128, Storage::texture_2d), "[[texture(127)]]"));
  check_error([&] { (void)generate(filling(129, Storage::texture_2d), apple()); },
              {"metal-3", "128 images", "\"t129\""});
}

TEST_CASE("a Metal target cannot have NVIDIA's assembly language") {
  Target mixed = apple();
  mixed.has_inline_ptx = true;
  check_error([&] { (void)generate(scale_shift(), mixed); }, {"metal-3", "has_inline_ptx"});
}

}  // namespace
}  // namespace tw::test
