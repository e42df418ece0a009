#include "writer/fixture.hpp"

namespace tw::test {
namespace {

/// A kernel whose group size the compiler chooses.
struct Unsized {
  void cover(Scope scope) {
    const auto [i] = w.cover(x, {256}, scope);
    w.store(x, w.load(x, {i}, {256}) + 1, {i});
  }
  void count(const Operand& by, SourceLocation location = SourceLocation::current()) {
    w.atomic(Atomic::add, out, by, {0}, of_item, location);
  }
  /// Finishes the kernel, whose error must name the line of this call.
  void check_refused(const Body& last, std::string_view message,
                     SourceLocation location = SourceLocation::current()) {
    last();
    refuses([&] { (void)w.emit_kernel(); }, message, location);
  }

  KernelWriter w{"unsized"};
  TensorOperand x = w.declare_tensor_argument("x", {i32, {dynamic}});
  TensorOperand out = w.declare_tensor_argument("out", {i32, {dynamic}});
  TensorOperand local = w.declare_local_tile("local", {i32, {4}});
  Sampler of_item = Sampler{}.scope(Scope::item);
  Value id = w.local_id(0);
};

#define REFUSES_KERNEL(statement, message) check_refused([&] { (void)(statement); }, message)

TEST_CASE_FIXTURE(Unsized, "what stands above a group cover has item scope") {
  const std::string line = std::to_string(__LINE__ + 1);
  const Tile seen = w.declare_tile("seen", {i32}, 1);
  const Value first = w.load(x, {0});
  cover(Scope::group);
  const std::string move = "'seen' at line " + line + " has item scope; move that line below";
  SUBCASE("an atomic") { REFUSES_KERNEL(w.atomic(Atomic::add, out, seen, {0}), move); }
  SUBCASE("a print") { REFUSES_KERNEL(w.print("seen", seen + 1), move); }
  SUBCASE("a result that is used") {
    REFUSES_KERNEL(w.print("old", w.atomic(Atomic::max, out, seen, {0})), move);
  }
  SUBCASE("a store to what is loaded") {
    REFUSES_KERNEL(w.store(out, seen + w.load(out, {0}, {}, of_item), {0}), move);
  }
  SUBCASE("a store beside the group's") { REFUSES_KERNEL(w.store(x, seen, {0}), move); }
  SUBCASE("a load of what the group stores") {
    w.store(out, first, {0});
    check_error([&] { (void)w.emit_kernel(); }, {"load: every work-item", "below the cover"});
  }
}

TEST_CASE_FIXTURE(Unsized, "other ways to see the size of a group with group tiles") {
  cover(Scope::group);
  const std::string_view ids = "depends on local_id or global_id";
  SUBCASE("an id in another dimension") {
    REFUSES_KERNEL(count(cast(w.local_id(1), i32)), "use Scope::group there");
  }
  SUBCASE("a store at an id") { REFUSES_KERNEL(w.store(out, 1, {id}), ids); }
  SUBCASE("all but the first") {
    REFUSES_KERNEL(w.if_then(id != 0, [&] { count(1); }), ids);
  }
  SUBCASE("the first few") {
    REFUSES_KERNEL(w.if_then(id < 4, [&] { count(1); }), ids);
  }
  SUBCASE("the first's place in the grid") {
    REFUSES_KERNEL(w.store(out, 1, {w.global_id(0)}, Sampler{}.mask(id == 0)), ids);
  }
}

TEST_CASE_FIXTURE(Unsized, "a grid that asks for its group size may have any") {
  w.set_grid({2});
  w.for_range(w.global_id(0), x.dim(0), w.global_size(0),
              [&](const Value& i) { w.store(x, 1, {i}); });
  REFUSES_KERNEL(count(1), "every work-item of a group would repeat it");
}

TEST_CASE_FIXTURE(Unsized, "ways to see the size of a group under an item cover") {
  cover(Scope::item);
  SUBCASE("a barrier") { REFUSES_KERNEL(w.barrier(), "need set_group_size"); }
  SUBCASE("a local tile") { REFUSES_KERNEL(w.store(local, 1, {0}), "need set_group_size"); }
  SUBCASE("group_id") { REFUSES_KERNEL(w.store(out, 1, {w.group_id(0)}), "call set_group_size"); }
  SUBCASE("local_id") {
    REFUSES_KERNEL(w.if_then(id == 0, [&] { count(1); }), "on local_id");
  }
}

TEST_CASE_FIXTURE(Unsized, "what is the same for any group size") {
  cover(Scope::group);
  SUBCASE("stores of one value") {
    w.store(out, 1, {0}, of_item);
    w.store(out, 2, {1}, of_item);
  }
  SUBCASE("an idempotent atomic") { w.atomic(Atomic::max, out, 1, {0}, of_item); }
  SUBCASE("a store that a barrier follows") {
    w.store(local, 1, {0}, of_item);
    w.barrier();
    w.store(out, w.load(local, {0}), {0});
  }
  SUBCASE("the first work-item") {
    w.if_then((id < 1) & (x.dim(0) > 0), [&] { count(1); });
    w.if_then(!w.global_id(0), [&] { count(1); });
    w.if_then(0 < id, [&] { w.return_now(); });
    count(1);
  }
  SUBCASE("a size that is set") {
    count(1);
    w.set_group_size({4});
  }
  CHECK_NOTHROW((void)w.emit_kernel());
}

}  // namespace
}  // namespace tw::test
