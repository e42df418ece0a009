#include "writer/fixture.hpp"

namespace tw::test {
namespace {

struct Counting : Fixture {
  Tile i = w.declare_tile("i", {i32}, 0);
  Value stale = i < n;
  Body step = [this] { i += 1; };
  std::function<Operand()> fresh = [this] { return i < n; };
  std::function<Operand()> always = [] { return true; };
  std::function<Operand()> flag = [this] { return w.load(bytes, {0}) == 0; };
};

TEST_CASE_FIXTURE(Counting, "while loops that cannot end") {
  const Body inner = [&] { w.for_range(0, n, 1, [&](const Value&) { w.break_loop(); }); };
  const Body elsewhere = [&] { w.store(matrix, 1, {0, 0}); };
  const auto by_size = [&] { return matrix.dim(0) > 0; };
  REFUSES(w.while_loop([&] { return stale; }, step), "it would never end");
  REFUSES(w.while_loop(fresh, [&] { t += 1; }), "it would never end");
  REFUSES(w.while_loop(always, inner), "it would never end");
  REFUSES(w.while_loop(flag, elsewhere), "it would never end");
  REFUSES(w.while_loop(by_size, elsewhere), "it would never end");
  CHECK(w.emit_kernel().dump().find("loop") == std::string::npos);
}

TEST_CASE_FIXTURE(Counting, "while loops that can end") {
  const auto takes = [&] { return w.atomic(Atomic::add, matrix, 1, {0, 0}) < 9; };
  CHECK_NOTHROW(w.while_loop(fresh, [&] { w.if_then(n > 0, step); }));
  CHECK_NOTHROW(w.while_loop([] { return false; }, nothing));
  CHECK_NOTHROW(w.while_loop(flag, [&] { w.store(bytes, 1, {0}); }));
  CHECK_NOTHROW(w.while_loop(takes, nothing));
  CHECK_NOTHROW(w.while_loop(always, [&] { w.break_loop(); }));
  CHECK_NOTHROW(w.while_loop(always, [&] { w.if_then(stale, [&] { w.return_now(); }); }));
  CHECK_NOTHROW(w.while_loop(always, [&] { w.raw_code("break;"); }));
}

}  // namespace
}  // namespace tw::test
