#include "harness/harness.hpp"
#include "tilewright/tilewright.hpp"

/// What random kernels have found, each cut down to a few lines.
namespace tw::test {
namespace {

TEST_CASE("one work-item stores after a barrier in a loop that may not run") {
  KernelWriter w{"fragile"};
  const auto out = w.declare_tensor_argument("out", {i32, {dynamic}});
  const Value trips = w.declare_scalar_argument("trips", index);
  w.set_group_size({32});
  w.barrier();
  w.for_range(0, trips, 1, [&](const Value&) {
    w.barrier();
    w.if_then(w.local_id(0) == 0, [&] { w.store(out, cast(w.local_id(0), i32) + 5, {0}); });
    w.break_loop();
  });
  w.if_then(w.local_id(0) == 0, [&] { w.store(out, 6, {1}); });
  const Array result{i32, {2}};
  run(w.emit_kernel(), {result, 3}, [&] { check_values(result, {5, 6}); });
}

}  // namespace
}  // namespace tw::test
