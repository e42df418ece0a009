// Raw code in a kernel whose work-items take turns, because the driver gets barriers wrong.

#include "harness/harness.hpp"
#include "tilewright/tilewright.hpp"

namespace tw::test {
namespace {

Target faulty_target() { return {.faults = {.barriers = true}}; }

/// Each group of four swaps its sums end for end, twice. Before each swap come the `texts`, whose
/// `$0` is the work-item's sum. `between` is called between two of them.
Kernel swap_after(const std::vector<std::string>& texts,
                  const std::function<void(KernelWriter&)>& between = {}) {
  KernelWriter w{"swaps"};
  const auto out = w.declare_tensor_argument("out", {i32, {8}});
  const Value swaps = w.declare_scalar_argument("swaps", index);
  w.set_group_size({4});
  const auto [at] = w.cover(out, {1});
  const auto shared = w.declare_local_tile("shared", {i32, {4}});
  const Value item = w.local_id(0);
  Tile sum = w.declare_tile("sum", {i32}, cast(at, i32));
  w.for_range(0, swaps, 1, [&](const Value&) {
    for (const std::string& text : texts) {
      w.raw_code(text, {sum});
      if (between && &text != &texts.back()) between(w);
    }
    w.store(shared, sum, {item});
    w.barrier();
    sum = w.load(shared, {3 - item}) * 2;
    w.barrier();
  });
  w.store(out, sum, {at});
  return w.emit_kernel();
}

/// `added` gives what the raw code adds to the sum of a global id.
void check_swaps(const Kernel& kernel, int (*added)(int)) {
  CHECK(generate(kernel, faulty_target()).group_size() == std::array{1, 1, 1});
  std::vector<int> expected;
  expected.reserve(8);
  for (int id = 0; id < 8; ++id) expected.push_back(((id + added(id)) * 2 + added(id ^ 3)) * 2);
  if (device().target().api != Target::Api::opencl) return;
  const Array out{i32, {8}};
  Backend{"in turns", faulty_target(), device()}.run(kernel, {out, 2});
  check_values(out, expected);
}

TEST_CASE("raw code's comments, strings, names and own jumps leave the workaround on") {
  check_swaps(swap_after({"// returns nothing, not even $0 \\\n return;",
                          R"(/* barrier(); goto */ $0 += sizeof "\" return" + ('"' == 34);)",
                          "int breaks = 2, barrier_count = 3; $0 += breaks * barrier_count;",
                          "for (int i = 0; i < 9; ++i) { if (i == 1) continue; if (i == 3) break;",
                          "$0 += 10; } switch (1) { case 1: $0 += 100; break; default: $0 = 0; }"}),
              [](int) { return 10 + 6 + 20 + 100; });
}

TEST_CASE("raw code that asks the driver for ids gets its own work-item's") {
  check_swaps(swap_after({"int turn = 7, sum = get_local_id(0) * get_local_size( 0 );",
                          "$0 += turn * sum + get_global_id(0) * get_global_size(0);",
                          "$0 += get_local_id(1) + get_local_size(2) + get_group_id(0);"}),
              [](int id) { return 7 * (id % 4 * 4) + id * 8 + 1 + id / 4; });
}

TEST_CASE("raw code to which the workaround cannot apply is refused") {
  const auto refuses = [](const Kernel& kernel, std::string_view what) {
    CHECK(check_error([&] { (void)generate(kernel, faulty_target()); }, {"barriers wrong", what}));
    CHECK(generate(kernel, Target{}).group_size()[0] == 4);
  };
  refuses(swap_after({"barrier (CLK_LOCAL_MEM_FENCE);"}), "barrier()");
  refuses(swap_after({"$0 = work_group_reduce_add($0);"}), "work_group_reduce_add");
  refuses(swap_after({"if ($0) /**/ return;"}), "return_now()");
  refuses(swap_after({"if ($0) break;"}), "break_loop()");
  refuses(swap_after({"switch ($0) { case 1: continue; }"}), "continue_loop()");
  refuses(swap_after({"goto end; end:;"}), "goto");
  refuses(swap_after({"$0 = get_local_id($0);"}), "pass ids as operands");
  refuses(swap_after({"if ($0) {", "}"}, [](KernelWriter& w) { w.barrier(); }), "a block around");
}

}  // namespace
}  // namespace tw::test
