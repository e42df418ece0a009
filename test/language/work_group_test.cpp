#include <algorithm>

#include "language/cases.hpp"

namespace tw::test {
namespace {

TEST_CASE("ids and sizes of an explicit grid" * doctest::test_suite("oclgrind")) {
  KernelWriter w{"ids"};
  const auto out = w.declare_tensor_argument("out", {i32, {dynamic, dynamic, dynamic, 3}});
  w.set_group_size({4, 3, 2});
  w.set_grid({out.dim(2) / 4, w.declare_scalar_argument("rows", i32), 2});
  for (int d = 0; d < 3; ++d) {
    const Value sizes = (w.global_size(d) * 10 + w.group_count(d)) * 10 + w.local_size(d);
    const Value all = (sizes * 10 + w.group_id(d)) * 10 + w.local_id(d);
    w.store(out, cast(all, i32), {w.global_id(2), w.global_id(1), w.global_id(0), d});
  }

  const Array result{i32, {4, 3, 8, 3}};
  const Scalars expected = tabulate(96, 3, [](int item, int d) {
    const int id = std::array{item % 8, item / 8 % 3, item / 24}.at(d);
    const int size = 4 - d;
    return std::array{82400, 31300, 42200}.at(d) + id / size * 10 + id % size;
  });
  run(w.emit_kernel(), {result, Scalar{1}}, [&] { check_values(result, expected); });
}

TEST_CASE("work-items and group tiles meet in local tiles" * doctest::test_suite("oclgrind")) {
  KernelWriter w{"exchange"};
  const auto x = w.declare_tensor_argument("x", {f32, {dynamic}});
  const auto reversed = w.declare_tensor_argument("reversed", {f32, {dynamic}});
  const auto sums = w.declare_tensor_argument("sums", {f32, {dynamic}});
  const auto shared = w.declare_local_tile("shared", {f32, {8}});
  w.set_group_size({8});
  const auto [i] = w.cover(x, {1});
  const Value own = w.local_id(0);
  w.store(shared, w.load(x, {i}), {own});
  w.barrier();
  w.store(reversed, w.load(shared, {shared.dim(0) - 1 - own}), {i});
  const Value total = reduce_sum(w.load(shared, {0}, {8}, Sampler{}.scope(Scope::group)), 0);
  w.store(sums, total, {w.group_id(0) * 2});
  w.barrier();
  w.for_range(2, -1, -1, [&](const Value& level) {
    w.if_then(own < (1 << level), [&] {
      w.store(shared, w.load(shared, {own}) + w.load(shared, {own + (1 << level)}), {own});
    });
    w.barrier();
  });
  w.if_then(own == 0, [&] { w.store(sums, w.load(shared, {0}), {w.group_id(0) * 2 + 1}); });

  const Array mirror{f32, {11}};
  const Array totals{f32, {4}};
  run(w.emit_kernel(), {Array{f32, {11}, counting(11, 1)}, mirror, totals}, [&] {
    check_values(mirror, {8, 7, 6, 5, 4, 3, 2, 1, 0, 0, 0});
    check_values(totals, {36, 36, 30, 30});
  });
}

TEST_CASE("a grid whose group size is not set or asked for has one work-item in a group") {
  KernelWriter w{"ids"};
  const auto out = w.declare_tensor_argument("out", {i32, {dynamic}});
  w.set_grid({3});
  w.atomic(Atomic::add, out, 1, {w.global_id(0)});
  const Array counts{i32, {5}, {0}};
  run(w.emit_kernel(), {counts}, [&] { check_values(counts, {1, 1, 1, 0, 0}); });
}

TEST_CASE("work-items allow for the group size that the compiler chooses") {
  KernelWriter w{"any_size"};
  const auto x = w.declare_tensor_argument("x", {i32, {dynamic}});
  const auto y = w.declare_tensor_argument("y", {i32, {dynamic}});
  const auto totals = w.declare_tensor_argument("totals", {i32, {3}});
  const auto [i] = w.cover(y, {256}, Scope::group);
  w.store(y, w.load(x, {i}, {256}), {i});
  const Sampler of_item = Sampler{}.scope(Scope::item);
  w.if_then(w.local_id(0) == 0, [&] { w.atomic(Atomic::add, totals, 1, {0}, of_item); });
  w.for_range(w.local_id(0), 256, w.local_size(0),
              [&](const Value& k) { w.atomic(Atomic::add, totals, w.load(x, {i + k}), {1}); });
  w.atomic(Atomic::add, totals, 1, {2});

  const Array sums{i32, {3}, {0}};
  run(w.emit_kernel(), {Array{i32, {300}, counting(300)}, Array{i32, {300}}, sums},
      [&] { check_values(sums, {2, 44850, 2}); });
}

TEST_CASE("spare work-items do nothing in a kernel that does not see its group") {
  for (const Shape& shape : {Shape{3, 5}, Shape{}}) {
    KernelWriter w{"count"};
    const auto x = w.declare_tensor_argument("x", {i32, shape});
    const auto count = w.declare_tensor_argument("count", {i32, {1}});
    w.set_group_size({8});
    (void)w.cover(x, Shape(shape.size(), 1));
    w.atomic(Atomic::add, count, 1, {0});
    const Array counted{i32, {1}, {0}};
    run(w.emit_kernel(), {Array{i32, shape}, counted},
        [&] { check_values(counted, {shape.empty() ? 1 : 15}); });
  }
}

TEST_CASE("atomics lose no update") {
  KernelWriter w{"atomics"};
  const auto ints = w.declare_tensor_argument("ints", {i32, {dynamic}});
  const auto naturals = w.declare_tensor_argument("naturals", {u32, {dynamic}});
  const auto floats = w.declare_tensor_argument("floats", {f32, {dynamic}});
  const auto tickets = w.declare_tensor_argument("tickets", {i32, {dynamic}});
  const auto counter = w.declare_local_tile("counter", {i32, {}});
  w.set_group_size({8});
  w.set_grid({4});
  const Value id = cast(w.global_id(0), i32);
  w.store(tickets, 1, {w.atomic(Atomic::add, ints, 1, {0})});
  w.atomic(Atomic::min, ints, 5 - id, {1});
  w.atomic(Atomic::max, ints, id - 5, {2});
  w.atomic(Atomic::bit_and, ints, ~(1 << (id % 4)), {3});
  w.atomic(Atomic::bit_or, ints, 1 << (id % 6), {4});
  w.atomic(Atomic::bit_xor, ints, id + 1, {5});
  w.atomic(Atomic::add, ints, w.atomic(Atomic::exchange, ints, 3, {6}), {7});
  w.atomic(Atomic::add, ints, cast(w.atomic_compare_exchange(ints, 0, 9, {8}) == 0, i32), {9});
  w.atomic(Atomic::add, ints, w.atomic(Atomic::add, ints, 1, {-1}), {10});
  w.atomic(Atomic::max, naturals, cast(-id, u32), {0});
  w.atomic(Atomic::add, naturals, w.declare_constant_tile({{1U, 2U, 3U}}), {1},
           Sampler{}.mask(id < 10));
  w.atomic(Atomic::add, floats, cast(id, f32) / 2, {0});
  w.atomic(Atomic::min, floats, cast(3 - id, f32), {1});
  w.atomic(Atomic::max, floats, cast(-3 - id, f32), {2});
  w.atomic(Atomic::exchange, floats, 2.5, {3});

  w.if_then(w.local_id(0) == 0, [&] { w.store(counter, 0, {}); });
  w.barrier();
  w.atomic(Atomic::add, counter, 2, {});
  w.barrier();
  const Sampler once = Sampler{}.scope(Scope::group);
  w.atomic(Atomic::add, ints, w.load(counter, {}, {}, once), {11}, once);

  const Array a{i32, {12}, {0, 0, 0, 255, 0, 0, 100, 0, 0, 0, 0, 0}};
  const Array b{u32, {3}, {5}};
  const Array c{f32, {4}, {0, 0, -50, 0}};
  const Array taken{i32, {32}};
  run(w.emit_kernel(), {a, b, c, taken}, [&] {
    check_values(a, {32, -26, 26, 240, 63, 32, 3, 100 + 31 * 3, 9, 1, 0, 64});
    check_values(b, {UINT32_MAX, 15, 25});
    check_values(c, {248, -28, -3, 2.5});
    check_values(taken, {1});
  });
}

TEST_CASE("a group counts a histogram" * doctest::test_suite("oclgrind")) {
  KernelWriter w{"histogram"};
  const auto x = w.declare_tensor_argument("x", {u8, {dynamic}});
  const auto bins = w.declare_tensor_argument("bins", {i32, {3}});
  const auto [i] = w.cover(x, {24}, Scope::group);
  w.atomic(Atomic::add, bins, 1, {w.load(x, {i}, {24}, Sampler{}.fill(255))});

  const Array counts{i32, {3}, {0}};
  const Array values{u8, {50}, tabulate(50, [](int n) { return n % 4; })};
  run(w.emit_kernel(), {values, counts}, [&] { check_values(counts, {13, 13, 12}); });
}

TEST_CASE("subgroups shuffle and reduce" * doctest::test_suite("oclgrind")) {
  KernelWriter w{"subgroups"};
  const auto out = w.declare_tensor_argument("out", {i32, {dynamic, dynamic}});
  w.set_group_size({2, 4});
  w.set_grid({2});
  const Value item = w.group_id(0) * 8 + w.local_id(1) * 2 + w.local_id(0);
  const Value x = cast(item * item % 7, i32);
  const auto on_host = [](int n) { return n * n % 7; };
  Scalars expected;
  const auto expect = [&](const Value& value, const std::function<Scalar(int)>& of_item) {
    w.store(out, cast(value, i32), {expected.size() / 16, item});
    for (int n = 0; n < 16; ++n) expected.push_back(of_item(n));
  };
  const auto folded = [&](int size, const std::function<int(int, int)>& fold) {
    return [=](int n) {
      int result = on_host(n / size * size);
      for (int lane = 1; lane < size; ++lane)
        result = fold(result, on_host(n / size * size + lane));
      return result;
    };
  };

  const Value lane = w.subgroup_lane(4);
  expect(lane, [](int n) { return n % 4; });
  expect(w.subgroup_shuffle(x, lane - 1, 4),
         [&](int n) { return on_host(n / 4 * 4 + (n + 3) % 4); });
  expect(w.subgroup_shuffle(cast(x, f16), 5, 8), [&](int n) { return on_host(n / 8 * 8 + 5); });
  expect(w.subgroup_sum(cast(x * 60, u8), 8) / 60, folded(8, std::plus{}));
  expect(w.subgroup_min(cast(x, f32), 2), folded(2, std::ranges::min));
  expect(w.subgroup_max(x * w.declare_constant_tile({{0, 1}}), 4).element({0, 1}),
         folded(4, std::ranges::max));
  expect(w.subgroup_sum(x, 1), on_host);
  const auto last_above_one = [](const Value& a, const Value& b) { return select(b > 1, b, a); };
  expect(w.subgroup_reduce(x, 8, last_above_one),
         folded(8, [](int a, int b) { return b > 1 ? b : a; }));

  const Array result{i32, {std::ssize(expected) / 16, 16}};
  run(w.emit_kernel(), {result}, [&] { check_values(result, expected); });
}

}  // namespace
}  // namespace tw::test
