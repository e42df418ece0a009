// A tile that nothing can have set is an error, and one that only some paths set starts at zero.

#include "harness/harness.hpp"
#include "tilewright/tilewright.hpp"

namespace tw::test {
namespace {

struct Unset {
  KernelWriter w{"unset"};
  TensorOperand out = w.declare_tensor_argument("out", {i32, {dynamic}});
  Array result{i32, {4}};

  /// The error is at the line before the call.
  void check_refused(std::string_view tile, SourceLocation here = SourceLocation::current()) {
    CHECK(check_error([&] { (void)w.emit_kernel(); }, {"unset", tile}) == here.line() - 1);
  }

  /// The interpreter would report the read, in a kernel that is not lowered.
  void check_devices_give(const std::vector<int>& expected) {
    const Kernel kernel = w.emit_kernel();
    for (const Backend& backend : backends()) {
      if (!backend.target && !backend.device) continue;
      INFO(backend.name);
      backend.run(kernel, {result});
      check_values(result, expected);
    }
  }
};

TEST_CASE_FIXTURE(Unset, "a tile that nothing has set is refused where it is used") {
  Tile t = w.declare_tile("t", {i32, {2, 2}});
  SUBCASE("an accumulator") {
    w.for_range(0, out.dim(0), 1, [&](const Value& k) { t += w.load(out, {k}); });
    check_refused("\"t\"; give declare_tile an initial value");
  }
  SUBCASE("one that is updated in a branch") {
    w.for_range(0, 4, 1, [&](const Value& k) { w.if_then(k > 1, [&] { t.row(1) *= 2; }); });
    check_refused("\"t\"");
  }
  SUBCASE("one row of it") {
    t.row(0) = 1;
    w.store(out, reshape(t, {4}), {0});
    check_refused("\"t\"");
  }
  SUBCASE("a value from before the write") {
    const Value early = t.value();
    t = 1;
    w.store(out, reshape(early, {4}), {0});
    check_refused("\"t\"");
  }
  SUBCASE("a histogram in a local tile") {
    w.set_group_size({4});
    const auto bins = w.declare_local_tile("bins", {i32, {4}});
    w.atomic(Atomic::add, bins, 1, {w.local_id(0) / 2});
    check_refused("local tile \"bins\"");
  }
}

TEST_CASE_FIXTURE(Unset, "a tile may be set in parts, in branches or by an earlier iteration") {
  Tile t = w.declare_tile("t", {i32, {3}});
  t.element({0}) = 5;
  w.if_then(out.dim(0) > 2, [&] { t.element({1}) = 6; }).otherwise([&] { t.element({1}) = 7; });
  Tile last = w.declare_tile("last", {i32});
  w.for_range(0, 3, 1, [&](const Value& k) {
    w.if_then(k > 0, [&] { w.store(out, last, {k + 1}); });
    last = cast(k, i32) + 10;
  });
  w.store(out, t.view({0}, {2}), {0});
  run(w.emit_kernel(), {result}, [&] { check_values(result, {5, 6, 10, 11}); });
}

TEST_CASE_FIXTURE(Unset, "a tile that only some paths set is zero on the others") {
  SUBCASE("in each iteration") {
    w.for_range(0, out.dim(0), 1, [&](const Value& k) {
      Tile t = w.declare_tile("t", {i32});
      w.if_then(k % 2 == 0, [&] { t = 9; });
      w.store(out, t, {k});
    });
  }
  SUBCASE("a group's, where a load skips") {
    const Tile t = w.declare_tile("t", {i32, {4}, Scope::group});
    const Sampler of_group = Sampler{}.scope(Scope::group);
    w.store(out, broadcast(w.constant(i32, 9), {4}), {0}, of_group);
    w.load(t, out, {0}, Sampler{}.mask(w.iota({4}, 0) % 2 == 0).border(Border::skip));
    w.store(out, t, {0});
  }
  SUBCASE("a local tile") {
    w.set_group_size({4});
    const auto shared = w.declare_local_tile("shared", {i32, {4}});
    w.if_then(w.local_id(0) < 2, [&] { w.store(shared, 9, {w.local_id(0) * 2}); });
    w.barrier();
    w.store(out, w.load(shared, {w.local_id(0)}), {w.local_id(0)});
  }
  check_devices_give({9, 0, 9, 0});
}

}  // namespace
}  // namespace tw::test
