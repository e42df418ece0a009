#include "lower/inspection.hpp"

namespace tw::test {
namespace {

Target with_faulty_barriers() { return {.faults = {.barriers = true}}; }

/// Each group of four rotates its elements `steps` times, and stores all but a 2.
Kernel rotate_in_groups() {
  KernelWriter w{"rotate_in_groups"};
  const auto x = w.declare_tensor_argument("x", {i32, {dynamic}});
  const Value steps = w.declare_scalar_argument("steps", index);
  w.set_group_size({4});
  const auto [at] = w.cover(x, {1});
  const auto shared = w.declare_local_tile("shared", {i32, {4}});
  const Value item = w.local_id(0);
  Tile own = w.declare_tile("own", {i32}, w.load(x, {at}));
  w.for_range(0, steps, 1, [&](const Value&) {
    w.store(shared, own, {item});
    w.barrier();
    own = w.load(shared, {(item + 1) % 4});
    w.barrier();
  });
  w.if_then(own == 2, [&] { w.return_now(); });
  w.store(x, own, {at});
  return w.emit_kernel();
}

TEST_CASE("a driver that gets barriers wrong is given none, and groups of one work-item") {
  for (const Kernel& kernel : {rotate_in_groups(), linear_gelu(f32, 32, 32, 8)}) {
    CHECK(count(lower(kernel, Target{}), Opcode::barrier) > 0);
    CHECK(count(lower(kernel, with_faulty_barriers()), Opcode::barrier) == 0);
    CHECK(generate(kernel, with_faulty_barriers()).group_size() == std::array{1, 1, 1});
  }
}

TEST_CASE("a work-item that runs a group in turns covers the tiles of all") {
  const Array x{i32, {10}, counting(10)};
  Backend{"in turns", with_faulty_barriers()}.run(rotate_in_groups(), {x, 3});
  check_values(x, {3, 0, 1, 3, 7, 4, 5, 6, 0, 8});

  const GeneratedKernel code = generate(rotate_in_groups(), with_faulty_barriers());
  CHECK(code.plan({TensorGeometry{{10}}, 3}).group_counts[0] == 3);
}

TEST_CASE("faulty barriers change nothing in a kernel that has none") {
  CHECK(generate(scale_shift(), with_faulty_barriers()).source() ==
        generate(scale_shift(), Target{}).source());
}

}  // namespace
}  // namespace tw::test
