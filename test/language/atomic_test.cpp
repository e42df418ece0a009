#include <algorithm>

#include "language/cases.hpp"

namespace tw::test {
namespace {

constexpr int count = 700;

int number_at(int at) { return at * at % 13 - 3; }

TEST_CASE("atomics take 64 bits and halves") {
  for (const DataType type : {i64, f64, f16, bf16}) {
    KernelWriter w{"wide_and_narrow"};
    const auto x = w.declare_tensor_argument("x", {type, {dynamic}});
    const auto results = w.declare_tensor_argument("results", {type, {3, 5}});
    const auto swapped = w.declare_tensor_argument("swapped", {type, {dynamic}});
    const auto [at] = w.cover(x, {1});
    const Value own = w.load(x, {at});
    int row = 0;
    for (const Atomic operation : {Atomic::add, Atomic::min, Atomic::max})
      w.atomic(operation, results, own, {row++, at % 5});
    w.store(x, w.atomic(Atomic::exchange, swapped, own, {at}), {at});

    const double unit = size_of(type) == 8 ? 0x1p33 + 1 : 1;
    const Scalars given = tabulate(60, [&](int n) { return number_at(n) * unit; });
    const Scalars expected = tabulate(3, 5, [&](int operation, int bin) {
      std::array totals{0, 0, 0};
      for (int n = bin; n < 60; n += 5)
        totals = {totals[0] + number_at(n), std::min(totals[1], number_at(n)),
                  std::max(totals[2], number_at(n))};
      return totals.at(operation) * unit;
    });
    const Array values{type, {60}, given};
    const Array found{type, {3, 5}, {0}};
    const Array others{type, {60}, counting(60)};
    run(w.emit_kernel(), {values, found, others}, [&] {
      check_values(found, expected);
      check_values(values, counting(60));
      check_values(others, given);
    });
  }
}

TEST_CASE("atomics on one element give the same when they are combined first") {
  for (const Scope scope : both_scopes) {
    KernelWriter w{"totals"};
    const auto x = w.declare_tensor_argument("x", {f32, {dynamic}});
    const auto sums = w.declare_tensor_argument("sums", {f32, {3}});
    const auto least = w.declare_tensor_argument("least", {i32, {2}});
    const Value slot = w.declare_scalar_argument("slot", i32);
    const auto [at] = w.cover(x, {4}, scope);
    w.if_then(at == 8, [&] { w.return_now(); });
    const Value own = w.load(x, {at}, {4});
    const Value is_inside = at + w.iota({4}, 0) < x.dim(0);
    w.atomic(Atomic::add, sums, own, {broadcast(slot, {4})});
    w.for_range(0, at % 3, 1, [&](const Value&) {
      w.atomic(Atomic::add, sums, reshape(own.view({0}, {1}), {}), {0});
    });
    w.atomic(Atomic::min, least, cast(own, i32), {broadcast(slot - 1, {4})},
             Sampler{}.mask(is_inside & (own > 0)));

    std::array expected{1, 1, 1};
    for (int n = 0; n < count - 1; ++n) {
      if (n / 4 == 2) continue;
      expected[2] += number_at(n);
      if (n % 4 == 0) expected[0] += n % 3 * number_at(n);
    }
    const Array totals{f32, {3}, {1}};
    const Array lowest{i32, {2}, {99}};
    run(w.emit_kernel(),
        {Array{f32, {count - 1}, tabulate(count - 1, number_at)}, totals, lowest, 2}, [&] {
          check_values(totals, {expected[0], expected[1], expected[2]});
          check_values(lowest, {99, 1});
        });
  }
}

TEST_CASE("a histogram is right whether or not its bins fit local memory") {
  for (const Scope scope : both_scopes) {
    KernelWriter w{"bins"};
    const auto x = w.declare_tensor_argument("x", {i32, {dynamic}});
    const auto bins = w.declare_tensor_argument("bins", {u32, {dynamic}});
    const std::int64_t tile = scope == Scope::item ? 2 : 64;
    const auto [at] = w.cover(x, {tile}, scope);
    w.atomic(Atomic::add, bins, 1, {w.load(x, {at}, {tile}, Sampler{}.fill(-1))});
    const Kernel kernel = w.emit_kernel();
    for (const int size : {7, 300, 9001}) {
      const auto bin_at = [&](int n) { return number_at(n) * (size / 7); };
      std::vector<int> expected(size, 5);
      for (int n = 0; n < count; ++n) {
        if (bin_at(n) >= 0 && bin_at(n) < size) ++expected[bin_at(n)];
      }
      const Array found{u32, {size}, {5}};
      run(kernel, {Array{i32, {count}, tabulate(count, bin_at)}, found},
          [&] { check_values(found, expected); });
    }
  }
}

}  // namespace
}  // namespace tw::test
