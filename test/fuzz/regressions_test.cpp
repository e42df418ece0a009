#include <cmath>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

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

TEST_CASE("work-items part ways after a barrier in a branch") {
  KernelWriter w{"parting"};
  const auto x = w.declare_tensor_argument("x", {i32, {dynamic}});
  const auto out = w.declare_tensor_argument("out", {i32, {4}});
  const Value mode = w.declare_scalar_argument("mode", i32);
  w.set_group_size({4});
  const Value item = w.local_id(0);
  Tile result = w.declare_tile("result", {i32}, 1);
  const auto part_ways = [&] {
    const Value own = w.load(x, {item});
    w.barrier();
    const auto if_large = [&] { w.if_then(own > mode, [&] { result = w.load(x, {item + 4}); }); };
    w.if_then(own > 0, if_large).otherwise([&] { result = w.load(x, {item + 5}) + own; });
  };
  w.if_then(mode > 0, part_ways).otherwise([&] { result = w.load(x, {item + 1}); });
  w.store(out, result, {item});
  const Kernel kernel = w.emit_kernel();
  const Array values{i32, {8}, {5, -1, 1, 0, 10, 20, 30, 40}};
  const Array results{i32, {4}};
  run(kernel, {values, results, 2}, [&] { check_values(results, {10, 29, 1, 0}); });
  run(kernel, {values, results, 0}, [&] { check_values(results, {-1, 1, 0, 10}); });
}

TEST_CASE("a group that multiplies bytes with the CPU's instructions loses its barriers too") {
  KernelWriter w{"bytes"};
  const auto x = w.declare_tensor_argument("x", {i8, {32, 32}});
  const auto out = w.declare_tensor_argument("out", {i32, {32, 32}});
  w.set_group_size({64});
  const auto [row, column] = w.cover(out, {32, 32}, Scope::group);
  const Value square = w.load(x, {row, column}, {32, 32});
  w.store(out, matmul(square, square), {row, column});
  const Kernel kernel = w.emit_kernel();

  Target pocl = Target::named("cpu-avx512");
  pocl.integer_dot = Target::IntegerDot::x86_avx2;
  pocl.faults.barriers = true;
  const std::string source = generate(kernel, pocl).source();
  CHECK(source.find("pmaddubsw") != std::string::npos);
  CHECK(source.find("barrier(") == std::string::npos);

  std::vector<int> bytes(1024);
  for (int at = 0; at < 1024; ++at) bytes[at] = at * 37 % 256 - 128;
  std::vector<int> expected(1024);
  for (int at = 0; at < 1024; ++at) {
    for (int k = 0; k < 32; ++k) expected[at] += bytes[at / 32 * 32 + k] * bytes[k * 32 + at % 32];
  }
  const Array results{i32, {32, 32}};
  run(kernel, {Array{i8, {32, 32}, bytes}, results}, [&] { check_values(results, expected); });
}

TEST_CASE("a barrier in a loop follows a branch whose arms both end in branches") {
  KernelWriter w{"forked"};
  const auto x = w.declare_tensor_argument("x", {i32, {4}});
  const auto out = w.declare_tensor_argument("out", {i32, {4}});
  const Value trips = w.declare_scalar_argument("trips", index);
  w.set_group_size({4});
  const Value item = w.local_id(0);
  const Sampler inside = Sampler{}.border(Border::unchecked);
  w.for_range(0, trips, 1, [&](const Value& trip) {
    w.barrier();
    const Value own = w.load(x, {item}, Shape{}, inside);
    const auto store_if_odd = [&] {
      w.if_then((own & 1) == 1, [&] { w.store(out, own + cast(trip, i32), {item}, inside); });
    };
    const auto add_if_even = [&] {
      w.if_then((own & 1) == 0, [&] { w.atomic(Atomic::add, out, own, {item}, inside); });
    };
    w.if_then(own > 0, store_if_odd).otherwise(add_if_even);
  });
  const Array result{i32, {4}, {0, 0, 0, 0}};
  run(w.emit_kernel(), {Array{i32, {4}, {5, 6, -3, -4}}, result, 3},
      [&] { check_values(result, {7, 0, 0, -12}); });
}

TEST_CASE("a work-item keeps its number past a barrier, where it and the group's are divided") {
  KernelWriter w{"divided"};
  const auto x = w.declare_tensor_argument("x", {i32, {dynamic, dynamic}});
  const auto out = w.declare_tensor_argument("out", {i32, {32}});
  const Value across = w.declare_scalar_argument("across", index);
  w.set_group_size({32});
  const auto shared = w.declare_local_tile("shared", {i32, {32}});
  const Value item = w.local_id(0);
  const Value columns = max(across, 1);
  const Value corner = w.load(x, {w.group_id(0) / columns, w.group_id(0) % columns});
  const Value own = corner + cast(item / 8 * 100 + item % 8 + item / 16 * (item % 16), i32);
  w.barrier();
  w.store(shared, own, {item});
  w.barrier();
  w.store(out, w.load(shared, {31 - item}), {item});
  std::vector<int> expected;
  for (int n = 31; n >= 0; --n) expected.push_back(7 + n / 8 * 100 + n % 8 + n / 16 * (n % 16));
  const Array result{i32, {32}};
  run(w.emit_kernel(), {Array{i32, {1, 1}, {7}}, result, 3},
      [&] { check_values(result, expected); });
}

TEST_CASE("a work-item keeps past a barrier the count of a loop that it left on its own") {
  KernelWriter w{"counted"};
  const auto x = w.declare_tensor_argument("x", {i32, {16}});
  const auto out = w.declare_tensor_argument("out", {i32, {2, 4}});
  w.set_group_size({4});
  const Value item = w.local_id(0);
  const Sampler inside = Sampler{}.border(Border::unchecked);
  const auto is_below = [&](const Value& at, int bound) {
    return w.load(x, {at}, Shape{}, inside) < cast(item, i32) * bound;
  };
  Tile count = w.declare_tile("count", {index}, 0);
  w.while_loop([&] { return is_below(count.value(), 10); }, [&] { count += 1; });
  Tile counts = w.declare_tile("counts", {index, {3}}, 0);
  w.while_loop([&] { return is_below(reshape(reduce_max(counts, 0), {}), 20); },
               [&] { counts += 1; });
  w.barrier();
  w.store(out, cast(count, i32), {0, item});
  w.store(out, cast(reshape(reduce_sum(counts, 0), {}), i32), {1, item});
  std::vector<int> squares(16);
  for (int n = 0; n < 16; ++n) squares[n] = n * n;
  const Kernel kernel = w.emit_kernel();
  const Array result{i32, {2, 4}};
  const Arguments arguments{Array{i32, {16}, squares}, result};
  const auto check = [&] { check_values(result, {0, 4, 5, 6, 0, 15, 21, 24}); };
  run(kernel, arguments, check);

  INFO("under a target that names no faults");
  const Array fresh{i32, {2, 4}};
  Backend{"plain", Target{}, device()}.run(kernel, {arguments[0], fresh});
  check_values(fresh, result.scalars());
}

TEST_CASE("work-items part ways between barriers that a return or a loop may skip") {
  for (const bool by_return : {true, false}) {
    KernelWriter w{"skipped"};
    const auto out = w.declare_tensor_argument("out", {i32, {4}});
    const Value trips = w.declare_scalar_argument("trips", index);
    w.set_group_size({4});
    const auto shared = w.declare_local_tile("shared", {i32, {4}});
    const Value item = w.local_id(0);
    const Value is_odd = item % 2 == 1;
    const Sampler inside = Sampler{}.border(Border::unchecked);
    const auto scale_odd = [&](const Value& /*trip*/) {
      for (const int factor : {2, 3, 5}) {
        w.barrier();
        w.if_then(is_odd, [&] {
          w.store(shared, w.load(shared, {item}, Shape{}, inside) * factor, {item}, inside);
        });
      }
      w.barrier();
    };
    w.store(shared, cast(item, i32) + 1, {item}, inside);
    if (by_return) {
      w.if_then(trips > 0, [&] { w.if_then(trips > 5, [&] { w.return_now(); }); });
      scale_odd(trips);
    } else {
      w.for_range(0, trips, 1, scale_odd);
    }
    w.store(out, w.load(shared, {item}, Shape{}, inside), {item}, inside);
    const Array result{i32, {4}};
    run(w.emit_kernel(), {result, 1}, [&] { check_values(result, {1, 60, 3, 120}); });
  }
}

TEST_CASE("some work-items continue or return where no barrier awaits them") {
  KernelWriter w{"leaving"};
  const auto out = w.declare_tensor_argument("out", {i32, {2, 4}});
  const Value mode = w.declare_scalar_argument("mode", index);
  w.set_group_size({4});
  const Value item = w.local_id(0);
  Tile sum = w.declare_tile("sum", {i32}, 0);
  w.for_range(0, 4, 1, [&](const Value& trip) {
    w.for_range(0, mode, 1,
                [&](const Value& step) { w.if_then(step + trip == 6, [&] { w.return_now(); }); });
    w.barrier();
    w.if_then(item < trip, [&] { w.continue_loop(); });
    sum += 10;
    w.store(out, sum, {0, item});
  });
  w.if_then(mode == 1, [&] { w.if_then(item > 1, [&] { w.return_now(); }); }).otherwise([&] {
    w.barrier();
    sum += 1;
  });
  w.store(out, sum, {1, item});
  const Kernel kernel = w.emit_kernel();
  for (const auto& [chosen, expected] : {std::pair{0, std::vector{10, 20, 30, 40, 11, 21, 31, 41}},
                                         {1, {10, 20, 30, 40, 10, 20, 0, 0}},
                                         {5, {10, 20, 20, 20, 0, 0, 0, 0}}}) {
    const Array result{i32, {2, 4}, std::vector<int>(8, 0)};
    run(kernel, {result, chosen}, [&, &wanted = expected] { check_values(result, wanted); });
  }
}

TEST_CASE("a loop with barriers starts just after a barrier, in another") {
  KernelWriter w{"nested"};
  const auto out = w.declare_tensor_argument("out", {i32, {4}});
  const Value trips = w.declare_scalar_argument("trips", index);
  w.set_group_size({4});
  const auto shared = w.declare_local_tile("shared", {i32, {1}});
  const Value item = w.local_id(0);
  w.for_range(0, trips, 1, [&](const Value& trip) {
    Tile step = w.declare_tile("step", {index}, 0);
    w.while_loop([&] { return step < trip; },
                 [&] {
                   step += 1;
                   w.barrier();
                   w.if_then(item == 0, [&] { w.store(shared, cast(trip, i32), {0}); });
                 });
  });
  w.barrier();
  w.store(out, w.load(shared, {0}) + cast(item, i32), {item});
  const Array result{i32, {4}};
  run(w.emit_kernel(), {result, 3}, [&] { check_values(result, {2, 3, 4, 5}); });
}

TEST_CASE("a kernel with barriers may fill the local memory of its target") {
  const Target target{.local_memory_bytes = 16};
  KernelWriter w{"full"};
  const auto out = w.declare_tensor_argument("out", {i32, {4}});
  w.set_group_size({4});
  const auto shared = w.declare_local_tile("shared", {i32, {4}});
  const Value item = w.local_id(0);
  w.store(shared, cast(item, i32), {item});
  w.barrier();
  w.store(out, w.load(shared, {3 - item}), {item});
  const Array result{i32, {4}};
  Backend{"small", target, device()}.run(w.emit_kernel(), {result});
  check_values(result, {3, 2, 1, 0});
}

TEST_CASE("work-items in three dimensions keep their ids and tiles past a barrier") {
  KernelWriter w{"solid"};
  const auto out = w.declare_tensor_argument("out", {i32, {4, 3, 2}});
  w.set_grid({1, 1, 2});
  w.set_group_size({2, 3, 2});
  const auto shared = w.declare_local_tile("shared", {i32, {2, 3, 2}});
  const Value x = w.local_id(0);
  const Value y = w.local_id(1);
  const Value z = w.local_id(2);
  const Value own = cast(w.global_id(2) * 100 + y * 10 + x, i32);
  Tile row = w.declare_tile("row", {i32, {37}}, own);
  w.store(shared, own, {z, y, x});
  w.barrier();
  row += w.load(shared, {1 - z, 2 - y, x}) * 1000;
  w.barrier();
  w.store(out, reshape(reduce_sum(row, 0), {}), {w.global_id(2), y, x});
  std::vector<int> expected;
  for (int n = 0; n < 24; ++n) {
    const int opposite = ((n / 6) ^ 1) * 100 + (2 - n / 2 % 3) * 10 + n % 2;
    expected.push_back(37 * (opposite * 1000 + n / 6 * 100 + n / 2 % 3 * 10 + n % 2));
  }
  const Array result{i32, {4, 3, 2}};
  run(w.emit_kernel(), {result}, [&] { check_values(result, expected); });
}

TEST_CASE("raw code beside a barrier sees its own work-item") {
  for (const char* text : {"$0 += $1;", "$0 += get_local_id(0);"}) {
    KernelWriter w{"raw"};
    const auto out = w.declare_tensor_argument("out", {i32, {8}});
    w.set_group_size({4});
    const auto [at] = w.cover(out, {1});
    const auto shared = w.declare_local_tile("shared", {i32, {4}});
    const Value item = w.local_id(0);
    Tile sum = w.declare_tile("sum", {i32}, cast(w.global_id(0), i32) * 10);
    w.barrier();
    w.raw_code(text, {sum, cast(item, i32)});
    w.barrier();
    w.store(shared, sum, {item});
    w.barrier();
    w.store(out, w.load(shared, {3 - item}), {at});
    const Array result{i32, {8}};
    run_on_devices(w.emit_kernel(), {result},
                   [&] { check_values(result, {33, 22, 11, 0, 73, 62, 51, 40}); });
  }
}

TEST_CASE("a huge angle does not spoil the sines beside it") {
  KernelWriter w{"angles"};
  const auto x = w.declare_tensor_argument("x", {f32, {16}});
  const auto out = w.declare_tensor_argument("out", {f32, {16}});
  w.store(out, sin(w.load(x, {0}, {16})), {0});
  std::vector<float> angles;
  std::vector<double> sines;
  for (int i = 0; i < 16; ++i) {
    angles.push_back(i % 4 == 0 ? 1e20F : std::ldexp(-1.63F, -2 * i));
    sines.push_back(std::sin(double{angles.back()}));
  }
  const Array result{f32, {16}};
  run(w.emit_kernel(), {Array{f32, {16}, angles}, result},
      [&] { check_values(result, sines, {.relative = 1e-6}); });
}

TEST_CASE("the negated least integer saturates to an unsigned 0") {
  KernelWriter w{"negated"};
  const auto x = w.declare_tensor_argument("x", {i32, {3}});
  const auto out = w.declare_tensor_argument("out", {u32, {3}});
  w.store(out, saturating_cast(-w.load(x, {0}, {3}), u32), {0});
  const Array values{i32, {3}, {std::numeric_limits<std::int32_t>::min(), -7, 7}};
  const Array result{u32, {3}};
  run(w.emit_kernel(), {values, result}, [&] { check_values(result, {0, 7, 0}); });
}

}  // namespace
}  // namespace tw::test
