#include "writer/fixture.hpp"

namespace tw::test {
namespace {

struct Group : Fixture {
  Group() { w.set_group_size({64}); }

  void barrier(SourceLocation location = SourceLocation::current()) {
    w.barrier(location);
    error_line = location.line();
  }
  void check_refused(std::string_view message = "must be reached by all work-items") {
    CHECK(check_error([&] { (void)w.emit_kernel(); }, {message}) == error_line);
  }
  void check_accepted() { CHECK_NOTHROW((void)w.emit_kernel()); }

  Value id = w.local_id(0);
  unsigned error_line = 0;
};

TEST_CASE_FIXTURE(Group, "48 of 64 work-items exchange values through local memory") {
  const TensorOperand local = w.declare_local_tile("local", {i32, {64}});
  const unsigned branch_line = __LINE__ + 1;
  w.if_then(id < 48, [&] {
    w.store(local, cast(id, i32), {id});
    barrier();
    w.store(bytes, cast(w.load(local, {47 - id}), u8), {id});
  });
  check_refused("the condition at line " + std::to_string(branch_line) + " may differ");
}

TEST_CASE_FIXTURE(Group, "what makes a condition diverge") {
  Tile flag = w.declare_tile("flag", {i32}, 0);
  SUBCASE("a load at an id") { flag = cast(w.load(bytes, {w.global_id(0)}), i32); }
  SUBCASE("a cover's origin") { flag = cast(w.cover(bytes, {1})[0], i32); }
  SUBCASE("a shuffle") { flag = w.subgroup_shuffle(n, 0, 2); }
  SUBCASE("an atomic") { flag = cast(w.atomic(Atomic::add, matrix, 1, {0, 0}), i32); }
  SUBCASE("raw code") { w.raw_code("$0 = 1;", {flag}); }
  SUBCASE("a write under a branch") {
    w.if_then(id == 0, [&] { flag = 1; });
  }
  w.if_then(flag > 0, nothing).otherwise([&] { barrier(); });
  check_refused();
}

TEST_CASE_FIXTURE(Group, "divergence that comes by way of loops and jumps") {
  const auto loop = [&](const Body& body) { w.for_range(0, n, 1, [&](const Value&) { body(); }); };
  const auto sometimes = [&](const Body& body) { w.if_then(id == 0, body); };
  SUBCASE("a bound") {
    w.for_range(0, id, 1, [&](const Value&) { barrier(); });
  }
  SUBCASE("a write in an earlier iteration") {
    Tile last = w.declare_tile("last", {index}, 0);
    loop([&] {
      w.if_then(last == 0, [&] { barrier(); });
      last = id;
    });
  }
  SUBCASE("a later break") {
    loop([&] {
      barrier();
      sometimes([&] { w.break_loop(); });
    });
  }
  SUBCASE("an earlier continue") {
    loop([&] {
      sometimes([&] { w.continue_loop(); });
      barrier();
    });
  }
  SUBCASE("a return in an earlier loop") {
    loop([&] { sometimes([&] { w.return_now(); }); });
    barrier();
  }
  SUBCASE("a return in a later inner loop") {
    loop([&] {
      barrier();
      loop([&] { sometimes([&] { w.return_now(); }); });
    });
  }
  check_refused();
}

TEST_CASE_FIXTURE(Group, "what must not diverge") {
  Tile count = w.declare_tile("count", {i32, {}, Scope::group}, 0);
  const Value some = id < 3;
  SUBCASE("a group tile") {
    error_line = __LINE__ + 1;
    w.if_then(some, [&] { (void)-shared; });
  }
  SUBCASE("a group's scalar") {
    error_line = __LINE__ + 1;
    w.if_then(some, [&] { count = 1; });
  }
  SUBCASE("a subgroup operation") {
    error_line = __LINE__ + 1;
    w.if_then(some, [&] { (void)w.subgroup_sum(n, 2); });
  }
  check_refused();
}

TEST_CASE_FIXTURE(Group, "control flow that the whole group shares") {
  Tile left = w.declare_tile("left", {u8}, w.load(bytes, {w.group_id(0)}));
  w.while_loop([&] { return left > 0; },
               [&] {
                 w.if_then(n == 0, [&] { w.return_now(); });
                 w.for_range(0, id, 1, [&](const Value&) { w.break_loop(); });
                 w.if_then(id == 0, [&] { (void)scan_sum(w.iota({4}, 0), 0); });
                 left -= 1;
                 barrier();
               });
  w.for_range(0, n, 1, [&](const Value&) {
    barrier();
    w.if_then(id == 0, [&] { w.continue_loop(); });
  });
  barrier();
  w.if_then(id == 0, [&] { w.return_now(); });
  check_accepted();
}

}  // namespace
}  // namespace tw::test
