#include "harness/harness.hpp"
#include "tilewright/tilewright.hpp"

namespace tw::test {
namespace {

unsigned last_line(SourceLocation here = SourceLocation::current()) { return here.line() - 1; }

/// One group of four work-items, with a tensor and a local tile of four elements.
struct Group {
  KernelWriter w{"group"};
  TensorOperand out = w.declare_tensor_argument("out", {i32, {dynamic}});
  TensorOperand shared = w.declare_local_tile("shared", {i32, {4}});
  Value id = w.local_id(0);
  Value number = cast(id, i32);
  Array result{i32, {4}, std::vector{-1}};

  Group() { w.set_group_size({4}); }
  void interpret() { tw::interpret(w.emit_kernel(), {result.tensor()}); }
  unsigned line_of_error(const std::vector<std::string_view>& parts) {
    return check_error([&] { interpret(); }, parts);
  }
};

TEST_CASE_FIXTURE(Group, "an element that only some work-items set is reported where it is used") {
  Tile t = w.declare_tile("t", {i32});
  w.if_then(id != 2, [&] { t = 1; });
  const Value sum = t + 1;
  const unsigned line = last_line();
  w.store(out, sum, {id});
  CHECK(line_of_error({"add", "unset", "\"t\""}) == line);
}

TEST_CASE_FIXTURE(Group, "a tile is unset again in each iteration") {
  w.for_range(0, 2, 1, [&](const Value& i) {
    Tile t = w.declare_tile("t", {i32});
    w.if_then(i == 0, [&] { t = 1; });
    w.store(out, t, {id});
  });
  CHECK(line_of_error({"store", "unset", "\"t\""}) == last_line() - 1);
}

TEST_CASE_FIXTURE(Group, "unset elements may be moved and passed over") {
  const Tile t = w.declare_tile("t", {i32, {2}});
  t.element({0}) = number;
  w.store(out, select(w.iota({2}, 0) == 0, t, 7).element({0}), {id});
  w.barrier();
  const Tile skipped = w.declare_tile("skipped", {i32, {2}});
  w.load(skipped, out, {id * 4 - 1}, Sampler{}.border(Border::skip));
  w.store(out, skipped, {id * 4 - 1});
  interpret();
  check_values(result, {0, 1, 2, 3});
}

TEST_CASE_FIXTURE(Group, "an unset element of a local tile is reported") {
  w.if_then(id < 3, [&] { w.store(shared, number, {id}); });
  w.barrier();
  w.store(out, w.load(shared, {id}), {id});
  CHECK(line_of_error({"unset", "local tile \"shared\""}) == last_line());
}

TEST_CASE_FIXTURE(Group, "an unchecked access out of bounds is reported") {
  const Sampler unchecked = Sampler{}.border(Border::unchecked);
  SUBCASE("a load") {
    w.store(out, w.load(out, {id - 1}, {}, unchecked), {id});
    CHECK(line_of_error({"unchecked load", "is -1", "\"out\"", "[4]"}) == last_line());
  }
  SUBCASE("a store") {
    w.store(shared, number, {id + 1}, unchecked);
    CHECK(line_of_error({"unchecked store", "is 4", "\"shared\""}) == last_line());
  }
  SUBCASE("but not under a false mask") {
    w.store(out, number, {id + 1}, unchecked.mask(id < 3));
    interpret();
    check_values(result, {-1, 0, 1, 2});
  }
}

TEST_CASE_FIXTURE(Group, "a race on a local tile names both accesses") {
  w.store(shared, number, {id});
  const std::string earlier = "at line " + std::to_string(last_line());
  SUBCASE("a load after a store") {
    w.store(out, w.load(shared, {3 - id}), {id});
    const unsigned line = last_line();
    CHECK(line_of_error({"race", "\"shared\"", "load by work-item 0", "store by work-item 3",
                         earlier}) == line);
  }
  SUBCASE("a store after a load") {
    w.barrier();
    w.store(shared, w.load(shared, {0}) + 1, {id});
    CHECK(line_of_error({"race", "store by work-item 0", "load by work-item"}) == last_line());
  }
  SUBCASE("two stores") {
    w.barrier();
    w.store(shared, number, {0});
    CHECK(line_of_error({"race", "store by work-item 1", "store by work-item 0"}) == last_line());
  }
  SUBCASE("an atomic after a store") {
    w.atomic(Atomic::add, shared, 1, {0});
    CHECK(line_of_error({"race", "atomic by work-item 1", earlier}) == last_line());
  }
  SUBCASE("the group after its work-items") {
    w.store(out, w.load(shared, {0}, {4}, Sampler{}.scope(Scope::group)), {0});
    CHECK(line_of_error({"race", "load by the group", earlier}) == last_line());
  }
}

TEST_CASE_FIXTURE(Group, "atomics do not race with atomics, nor the group with itself") {
  const Sampler group = Sampler{}.scope(Scope::group);
  w.store(shared, cast(w.iota({4}, 0), i32), {0}, group);
  w.store(shared, w.load(shared, {1}, {4}, group), {0}, group);
  w.barrier();
  w.atomic(Atomic::add, shared, number, {0});
  w.barrier();
  w.store(out, w.load(shared, {id}), {id});
  interpret();
  check_values(result, {7, 2, 3, 0});
}

TEST_CASE_FIXTURE(Group, "a race on a tensor within a group is reported") {
  w.store(out, number, {id});
  w.store(shared, w.load(out, {id + 1}), {id});
  CHECK(line_of_error({"race", "tensor \"out\""}) == last_line());
}

TEST_CASE_FIXTURE(Group, "raw code is refused before anything runs") {
  w.store(out, number, {id});
  w.raw_code("prefetch($0, 1);", {out});
  CHECK(line_of_error({"cannot run raw code"}) == last_line());
  check_values(result, std::vector{-1});
}

}  // namespace
}  // namespace tw::test
