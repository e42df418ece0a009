#include "language/cases.hpp"

namespace tw::test {
namespace {

/// Traces control flow by appending decimal digits to a 0 and to a 1.
struct Trace {
  explicit Trace(Scope scope)
      : cases{"control", scope}, digits{w.declare_tile("digits", {i32, {2}, scope}, start)} {}

  void append(const Operand& digit) { digits = digits * 10 + digit; }
  void expect(const std::string& text, SourceLocation location = SourceLocation::current()) {
    cases.expect(digits.value(), i32, {2}, {std::stoi("0" + text), std::stoi("1" + text)}, {},
                 location);
    digits = start;
  }

  Cases cases;
  KernelWriter& w = cases.writer();
  Value six = cases.input(i32, {}, {6});
  Value start = cases.input(i32, {2}, {0, 1});
  Tile digits;
  std::function<void(const Value&)> append_counter = [this](const Value& i) {
    append(cast(i, i32));
  };
};

TEST_CASE("counted loops") {
  for (const Scope scope : both_scopes) {
    Trace t{scope};
    KernelWriter& w = t.w;
    w.for_range(1, t.six, 2, t.append_counter);
    w.for_range(t.six, -1, -3, t.append_counter);
    w.for_range(1, 9, t.six, t.append_counter);
    t.expect("13563017");
    w.for_range(t.six, t.six, 1, t.append_counter);
    w.for_range(0, 5, t.six - 6, t.append_counter);
    w.for_range(5, 0, t.six - 6, t.append_counter);
    w.for_range(0, 5, -t.six, t.append_counter);
    t.expect("");
    w.for_range(9, 0, -t.six, t.append_counter);
    w.for_range(t.six, 1, w.constant(i32, -2), t.append_counter);
    t.expect("93642");
    w.for_range(1, 4, 1, [&](const Value& i) { w.for_range(i, 4, 1, t.append_counter); });
    t.expect("123233");

    // The bounds are read once, before the loop.
    Tile end = w.declare_tile("end", {i32, {}, scope}, 3);
    w.for_range(0, end, 1, [&](const Value&) { t.append(end += 1); });
    t.expect("456");
    t.cases.run();
  }
}

TEST_CASE("chains of branches" * doctest::test_suite("oclgrind")) {
  for (const Scope scope : both_scopes) {
    Trace t{scope};
    KernelWriter& w = t.w;
    w.for_range(0, t.six, 1, [&](const Value& i) {
      w.if_then(i == 0, [&] { t.append(9); })
          .else_if(i % 2 == 0, [&] { t.append(8); })
          .else_if(i < 4, [&] { t.append_counter(i); })
          .otherwise([&] { t.append(7); });
    });
    t.expect("918387");
    t.cases.run();
  }
}

TEST_CASE("conditions that read a tile" * doctest::test_suite("oclgrind")) {
  for (const Scope scope : both_scopes) {
    Trace t{scope};
    KernelWriter& w = t.w;
    w.if_then(t.six == 6, [&] { t.append(5); }).else_if(t.digits.element({0}) == 5, [&] {
      t.append(6);
    });
    w.if_then(reduce_max(t.digits, 0) == 15, [&] { t.append(2); });
    t.expect("52");
    t.cases.run();
  }
}

TEST_CASE("break, continue and return" * doctest::test_suite("oclgrind")) {
  for (const Scope scope : both_scopes) {
    Trace t{scope};
    KernelWriter& w = t.w;
    w.for_range(0, 100, 1, [&](const Value& i) {
      w.if_then(i % 2 == 0, [&] { w.continue_loop(); });
      w.if_then(cast(i, i32) > t.six, [&] { w.break_loop(); });
      w.for_range(0, t.six, 1, [&](const Value&) { w.break_loop(); });
      t.append_counter(i);
    });
    Tile left = w.declare_tile("left", {i32, {}, scope}, t.six);
    w.while_loop([&] { return left > 1; },
                 [&] {
                   left -= 1;
                   w.if_then(left == 3, [&] { w.continue_loop(); });
                   t.append(left);
                 });
    t.expect("1355421");

    const Array out{i32, {4}, {9}};
    const TensorOperand tensor = t.cases.tensor(out);
    w.for_range(0, 3, 1, [&](const Value& i) {
      w.if_then(cast(i, i32) * 3 == t.six, [&] { w.return_now(); });
      w.store(tensor, 1, {i}, t.cases.sampler());
    });
    w.store(tensor, 2, {3}, t.cases.sampler());
    t.cases.expect(out, {1, 1, 9, 9});
    t.cases.run();
  }
}

TEST_CASE("each work-item takes its own path") {
  KernelWriter w{"collatz"};
  const auto steps = w.declare_tensor_argument("steps", {i32, {dynamic}});
  const auto [i] = w.cover(steps, {1});
  w.if_then(i == 0, [&] { w.return_now(); });
  Tile x = w.declare_tile("x", {index}, i);
  Tile count = w.declare_tile("count", {i32}, 0);
  w.while_loop([] { return true; },
               [&] {
                 w.if_then(x == 1, [&] { w.break_loop(); })
                     .else_if(x % 2 == 0, [&] { x /= 2; })
                     .otherwise([&] { x = 3 * x + 1; });
                 count += 1;
               });
  w.store(steps, count, {i});

  const Array out{i32, {10}, {-1}};
  run(w.emit_kernel(), {out}, [&] { check_values(out, {-1, 0, 1, 7, 2, 5, 8, 16, 3, 19}); });
}

/// Passes `values`, and -9 as an index.
void check_scalar_arguments(const Scalars& values, Scalars expected) {
  KernelWriter w{"scalars"};
  const auto out = w.declare_tensor_argument("out", {f32, {dynamic}});
  const Array result{f32, {std::ssize(values) + 1}};
  Arguments arguments{result};
  for (const Scalar value : values) {
    w.store(out, cast(w.declare_scalar_argument("s", value.type()), f32), {arguments.size() - 1});
    arguments.emplace_back(value);
  }
  w.store(out, cast(w.declare_scalar_argument("at", index), f32), {values.size()});
  arguments.emplace_back(Scalar{-9});
  expected.emplace_back(-9);
  run(w.emit_kernel(), arguments, [&] { check_values(result, expected); });
}

TEST_CASE("scalar arguments of every type") {
  check_scalar_arguments(
      {true, std::int8_t{-3}, std::uint8_t{200}, std::int16_t{-300}, std::uint16_t{60000}, -7,
       4000000000U, Half{1.5f}, BFloat16{-2.5f}, 0.25f},
      {1, -3, 200, -300, 60000, -7, 4e9, 1.5, -2.5, 0.25});
  check_scalar_arguments({true, -(INT64_C(1) << 40), Half{1.5f}, UINT64_C(1) << 63},
                         {1, -0x1p40, 1.5, 0x1p63});
}

}  // namespace
}  // namespace tw::test
