#include <optional>
#include <stdexcept>

#include "writer/fixture.hpp"

namespace tw::test {
namespace {

TEST_CASE_FIXTURE(Fixture, "handles of another writer") {
  const Fixture other;
  REFUSES(x + other.x, "another writer");
  REFUSES(t = other.t, "another writer");
  REFUSES(w.load(other.bytes, {0}), "another writer");
  REFUSES(w.load(bytes, {0}, {}, Sampler{}.mask(other.n > 0)), "another writer");
  REFUSES(w.raw_code("", {other.n}), "another writer");
}

TEST_CASE_FIXTURE(Fixture, "handles that escape their body") {
  std::optional<Value> value;
  std::optional<Value> counter;
  std::optional<Tile> tile;
  w.if_then(n > 0, [&] { value.emplace(n + 1); }).otherwise([&] {
    REFUSES(value.value() + 1, "outside the branch or loop that made it");
  });
  w.for_range(0, n, 1, [&](const Value& i) {
    counter.emplace(i);
    tile.emplace(w.declare_tile("inner", {i32}, 0));
  });
  REFUSES(value.value() + 1, "outside the branch or loop that made it");
  REFUSES(w.load(bytes, {counter.value()}), "outside the branch or loop");
  REFUSES(tile.value() = 1, "outside the branch or loop");
}

// NOLINTBEGIN(bugprone-use-after-move, clang-analyzer-cplusplus.Move)
TEST_CASE_FIXTURE(Fixture, "handles that were moved from") {
  const Tile moved_tile = std::move(t);
  const TensorOperand moved_tensor = std::move(bytes);
  REFUSES(t = 1, "moved from");
  REFUSES(x + t, "moved from");
  REFUSES(w.load(bytes, {0}), "moved from");
  Branch branch = w.if_then(n > 0, nothing);
  std::move(branch).otherwise(nothing);
  REFUSES(std::move(branch).otherwise(nothing), "moved from");

  KernelWriter heir = std::move(w);
  REFUSES(w.barrier(), "moved from");
  heir.store(moved_tensor, cast(moved_tile.element({0, 0}), u8), {0});
  CHECK(heir.emit_kernel().name() == "test");
}
// NOLINTEND(bugprone-use-after-move, clang-analyzer-cplusplus.Move)

TEST_CASE_FIXTURE(Fixture, "handles after emit_kernel") {
  const Kernel kernel = w.emit_kernel();
  REFUSES(x + 1, "the kernel 'test' is finished");
  REFUSES(t.row(0), "is finished");
  REFUSES(w.barrier(), "is finished");
  REFUSES(w.emit_kernel(), "is finished");
  CHECK(x.shape() == Shape{2, 3});
}

TEST_CASE_FIXTURE(Fixture, "control flow that is malformed") {
  REFUSES(w.if_then(n, nothing), "a condition must be bool, not i32");
  REFUSES(w.if_then(x > 0, nothing), "must be a scalar, not of shape [2, 3]");
  REFUSES(w.if_then(true, {}), "an empty function");
  REFUSES(w.while_loop([&] { return n; }, nothing), "must be bool");
  REFUSES(w.for_range(0, 4, 0, nothing_with), "the step must not be 0");
  REFUSES(w.for_range(0, 4.5, 1, nothing_with), "the end must be an integer");
  REFUSES(w.break_loop(), "outside any loop");
  w.if_then(n > 0, [&] {
    REFUSES(w.continue_loop(), "outside any loop");
    REFUSES(w.declare_scalar_argument("late", f32), "inside a branch or a loop");
    REFUSES(w.cover(bytes, {1}), "inside a branch or a loop");
    REFUSES(w.require(n > 0), "inside a branch or a loop");
    REFUSES(w.set_group_size({1}), "inside a branch or a loop");
    REFUSES(w.emit_kernel(), "inside a branch or a loop");
  });

  Branch branch = w.if_then(n > 0, nothing);
  t = 1;
  REFUSES(std::move(branch).else_if(n < 0, nothing), "the write at line");
}

TEST_CASE_FIXTURE(Fixture, "nesting past the limit is refused before the stack runs out") {
  int depth = 0;
  const Body descend = [&] {
    ++depth;
    w.if_then(n > 0, descend);
  };
  check_error(descend, {"limit of 64 levels"});
  CHECK(depth == 65);

  const auto chain = [&](int length) {
    Branch branch = w.if_then(n == 0, nothing);
    for (int k = 1; k < length; ++k) branch = std::move(branch).else_if(n == k, nothing);
  };
  CHECK_NOTHROW(chain(64));
  check_error([&] { chain(65); }, {"limit of 64 levels"});
}

TEST_CASE_FIXTURE(Fixture, "a body that throws leaves no trace") {
  const auto store_and_throw = [&] {
    w.store(bytes, 1, {0});
    throw std::logic_error{"the user's own"};
  };
  CHECK_THROWS_AS(w.while_loop([] { return true; }, [&] { w.if_then(true, store_and_throw); }),
                  std::logic_error);
  CHECK_THROWS_AS(w.if_then(false, nothing).else_if(n > 0, store_and_throw), std::logic_error);
  REFUSES(w.break_loop(), "outside any loop");
  w.store(bytes, 2, {1});

  const Array out{u8, {2}, {0}};
  Backend{"the interpreter"}.run(w.emit_kernel(), {Array{f32, {0, 0}}, out, Scalar{1}});
  check_values(out, {0, 2});
}

}  // namespace
}  // namespace tw::test
