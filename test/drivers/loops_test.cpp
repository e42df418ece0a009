// llvmpipe stops a work-item's loops after 65,535 turns in all. Other drivers give the results.

#include <thread>

#include "harness/harness.hpp"
#include "tilewright/tilewright.hpp"

namespace tw::test {
namespace {

constexpr int looping_items = 64;

/// The last work-item alone takes `outer` times `inner` turns. With `swaps`, it then hands its
/// result to the first through local memory.
Kernel nested_loops(bool swaps) {
  KernelWriter w{"nested_loops"};
  const auto out = w.declare_tensor_argument("out", {u32, {1}});
  const Value outer = w.declare_scalar_argument("outer", index);
  const Value inner = w.declare_scalar_argument("inner", index);
  w.set_group_size({looping_items});
  w.set_grid({1});
  const Value is_last = w.local_id(0) == looping_items - 1;
  Tile state = w.declare_tile("state", {u32}, 0);
  w.for_range(0, select(is_last, outer, 0), 1, [&](const Value&) {
    w.for_range(0, inner, 1, [&](const Value&) { state = state * 3 + 1; });
  });
  if (swaps) state = w.subgroup_shuffle(state, cast(is_last, index) + 1, 2);
  w.if_then(w.local_id(0) == looping_items - (swaps ? 2 : 1), [&] {
    w.store(out, state, {0});
    w.return_now();
  });
  return w.emit_kernel();
}

std::vector<std::uint32_t> state_after_turns(int turns) {
  std::uint32_t state = 0;
  for (int turn = 0; turn < turns; ++turn) state = state * 3 + 1;
  return {state};
}

/// Whether `action` ended with the error for long loops.
bool is_cut_short(const std::function<void()>& action) {
  try {
    action();
    return false;
  } catch (const Error& error) {
    CHECK(std::string_view{error.what()}.find("65,535 turns") != std::string::npos);
    return true;
  }
}

TEST_CASE("a long loop gives its result, or an error where the driver cuts it short") {
  const Tensor out = device().allocate(u32, {1});
  for (const bool swaps : {false, true}) {
    const Launcher launch = device().compile(nested_loops(swaps));
    const auto check_turns = [&](int outer, int inner) {
      launch(out, outer, inner);
      CHECK(out.download<std::uint32_t>() == state_after_turns(outer * inner));
    };
    const bool has_limit = is_cut_short([&] { check_turns(1, 100'000); });
    CHECK(is_cut_short([&] { check_turns(300, 300); }) == has_limit);
    CHECK(is_cut_short([&] { launch(out, 1, 100'000).wait(); }) == has_limit);
    for (int turns = 65'528; turns < 65'540; ++turns) is_cut_short([&] { check_turns(1, turns); });
    check_turns(200, 300);
  }
}

TEST_CASE("another thread does not take the error of a loop that was cut short") {
  const Launcher launch = device().compile(nested_loops(false));
  const Tensor out = device().allocate(u32, {1});
  is_cut_short([&] {
    launch(out, 1, 100'000);
    std::thread{[] { is_cut_short([] { device().wait(); }); }}.join();
    CHECK(out.download<std::uint32_t>() == state_after_turns(100'000));
  });
}

}  // namespace
}  // namespace tw::test
