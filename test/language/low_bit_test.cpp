#include <algorithm>
#include <cmath>
#include <random>

#include "language/cases.hpp"

namespace tw::test {
namespace {

/// A small float as the OCP's specifications and ONNX describe it.
struct Specified {
  DataType type;
  int exponent_bits;
  int fraction_bits;
  int bias;
  double largest;
  double overflow;  ///< What a larger value becomes.

  [[nodiscard]] int codes() const { return type == f4e2m1 ? 16 : 256; }
  [[nodiscard]] double value_of(int code) const {
    if (type == f8e8m0) return code == 255 ? nan : std::ldexp(1, code - 127);
    if (code == 0x80 && (type == f8e4m3fnuz || type == f8e5m2fnuz)) return nan;
    const int exponent = code >> fraction_bits & ((1 << exponent_bits) - 1);
    const double fraction = std::ldexp(code & ((1 << fraction_bits) - 1), -fraction_bits);
    double size =
        exponent == 0 ? std::ldexp(fraction, 1 - bias) : std::ldexp(1 + fraction, exponent - bias);
    if (size > largest) size = type == f8e5m2 && fraction == 0 ? inf : nan;
    return code >= codes() / 2 ? -size : size;
  }

  /// The finite values that are not negative, in order, and one more step.
  [[nodiscard]] std::vector<double> ladder() const {
    std::vector<double> steps;
    for (int code = 0; steps.empty() || steps.back() < largest; ++code)
      steps.push_back(value_of(code));
    steps.push_back(largest + std::ldexp(1, std::ilogb(largest) - fraction_bits));
    return steps;
  }

  [[nodiscard]] double rounded(double x, Rounding rounding, bool saturates) const {
    if (std::isnan(x) || (type == f8e8m0 && x < 0)) return type == f4e2m1 ? 0 : nan;
    const std::vector<double> steps = ladder();
    const double size = std::clamp(std::abs(x), steps.front(), steps.back());
    const auto above = std::ranges::lower_bound(steps, size);
    const auto below = *above == size ? above : above - 1;
    const bool is_nearest = rounding == Rounding::standard;
    bool goes_up = rounding == (x < 0 ? Rounding::down : Rounding::up);
    if (is_nearest) {
      const bool is_odd = type == f8e8m0 || (below - steps.begin()) % 2 == 1;
      goes_up = size - *below == *above - size ? is_odd : size - *below > *above - size;
    }
    double result = goes_up ? *above : *below;
    if (result > largest)
      result = saturates || !(is_nearest || goes_up || std::isinf(x)) ? largest : overflow;
    return x < 0 ? -result : result;
  }
};

constexpr std::array<Specified, 6> specified{{{f8e4m3, 4, 3, 7, 448, nan},
                                              {f8e5m2, 5, 2, 15, 57344, inf},
                                              {f8e4m3fnuz, 4, 3, 8, 240, nan},
                                              {f8e5m2fnuz, 5, 2, 16, 57344, nan},
                                              {f8e8m0, 8, 0, 127, 0x1p127, nan},
                                              {f4e2m1, 2, 1, 1, 6, 6}}};

TensorInfo any_row(DataType type) { return {type, {dynamic}}; }

TEST_CASE("every code of a small float has its specified value") {
  KernelWriter w{"decode"};
  const auto codes = w.declare_tensor_argument("codes", any_row(u8));
  const auto out = w.declare_tensor_argument("out", {f32, {std::ssize(specified), 256}});
  const Value at = w.cover(codes, {4})[0];
  Scalars expected;
  for (int row = 0; const Specified& format : specified) {
    const Value bytes = w.load(codes, {at}, {4});
    const Value value =
        format.type == f4e2m1 ? bit_cast(cast(bytes, u4), f4e2m1) : bit_cast(bytes, format.type);
    w.store(out, value, {row++, at});
    for (int code = 0; code < 256; ++code)
      expected.emplace_back(format.value_of(code % format.codes()));
  }
  const Array result{f32, {std::ssize(specified), 256}};
  run(w.emit_kernel(), {Array{u8, {256}, counting(256)}, result},
      [&] { check_values(result, expected); });
}

/// Every value and every tie, with their neighbours in f32, and the extremes.
std::vector<float> hard_inputs(const Specified& format) {
  std::vector<float> xs{inf_f32, nan_f32, 0x1.fffffep127F, 0x1p-149F, 0};
  const std::vector<double> steps = format.ladder();
  for (std::size_t step = 0; step + 1 < steps.size(); ++step) {
    for (const double point : {steps[step], (steps[step] + steps[step + 1]) / 2}) {
      const auto x = static_cast<float>(point);
      xs.insert(xs.end(), {x, std::nextafter(x, 0.0F), std::nextafter(x, inf_f32)});
    }
  }
  for (const float x : std::vector{xs}) xs.push_back(-x);
  return xs;
}

TEST_CASE("a cast to a small float rounds once, in each direction, and may saturate") {
  const std::vector<std::pair<Rounding, bool>> ways{{Rounding::standard, false},
                                                    {Rounding::standard, true},
                                                    {Rounding::toward_zero, false},
                                                    {Rounding::up, false},
                                                    {Rounding::down, true}};
  KernelWriter w{"encode"};
  std::vector<float> xs;
  for (const Specified& format : specified)
    std::ranges::copy(hard_inputs(format), std::back_inserter(xs));
  const auto src = w.declare_tensor_argument("src", any_row(f32));
  const auto codes = w.declare_tensor_argument("codes", {u8, {dynamic, dynamic}});
  const Value at = w.cover(src, {2})[0];
  int row = 0;
  for (const Specified& format : specified) {
    for (const auto& [rounding, saturates] : ways) {
      const Value code =
          (saturates ? saturating_cast : cast)(w.load(src, {at}, {2}), format.type, rounding);
      w.store(codes, format.type == f4e2m1 ? cast(bit_cast(code, u4), u8) : bit_cast(code, u8),
              {row++, at});
    }
  }
  const Array result{u8, {row, std::ssize(xs)}};
  run(w.emit_kernel(), {Array{f32, {std::ssize(xs)}, xs}, result}, [&] {
    const std::vector<double> found = result.doubles();
    auto code = found.begin();
    for (const Specified& format : specified) {
      for (const auto& [rounding, saturates] : ways) {
        int wrong = 0;
        for (const float x : xs) {
          const double have = format.value_of(static_cast<int>(*code++));
          const double want = format.rounded(x, rounding, saturates);
          wrong += have == want || (std::isnan(have) && std::isnan(want)) ? 0 : 1;
        }
        CHECK_MESSAGE(wrong == 0, name_of(format.type), " rounding ", static_cast<int>(rounding));
      }
    }
  });
}

TEST_CASE("low-bit casts from integers, halves and each other, and their variables and tables") {
  Cases cases{"low_bit_casts", Scope::item};
  KernelWriter& w = cases.writer();
  const Value n = cases.input(i32, {6}, {-200, -9, -8, 7, 9, 24});
  cases.expect(cast(cast(n, i4), i32), i32, {6}, {-8, 7, -8, 7, -7, -8});
  cases.expect(cast(cast(n, u4), i32), i32, {6}, {8, 7, 8, 7, 9, 8});
  cases.expect(cast(saturating_cast(n, i4), i32), i32, {6}, {-8, -8, -8, 7, 7, 7});
  cases.expect(cast(saturating_cast(cast(n, i4), u4), i32), i32, {6}, {0, 7, 0, 7, 0, 0});
  cases.expect(cast(bit_cast(cast(n, u4), i4), i32), i32, {6}, {-8, 7, -8, 7, -7, -8});
  const Value x = cases.input(f32, {6}, {-100.0, -2.5, 2.5, 3.5, 100.0, nan});
  cases.expect(cast(cast(x, i4), f32), f32, {6}, {-8, -2, 2, 3, 7, 0});
  cases.expect(cast(cast(x, u4, Rounding::nearest_even), f32), f32, {6}, {0, 0, 2, 4, 15, 0});
  cases.expect(cast(cast(cast(x, f16), f8e5m2), f32), f32, {6}, {-96, -2.5, 2.5, 3.5, 96, nan});
  cases.expect(cast(cast(cast(x, f8e4m3), f4e2m1), f32), f32, {6}, {-6, -2, 2, 4, 6, 0});
  cases.expect(cast(cast(x, f8e4m3), i32), i32, {6}, {-96, -2, 2, 3, 96, 0});
  // An f32 would round the first to the tie, and then up.
  cases.expect(cast(cast(cases.input(i32, {2}, {0x5fffffff, 0x60000000}), f8e8m0), f32), f32, {2},
               {0x1p30, 0x1p31});

  auto held = w.declare_tile("held", {f8e4m3, {6}}, 0.3);
  held.view({0}, {2}) = cast(x.view({1}, {2}), f8e4m3);
  cases.expect(cast(select(n > 8, -448.0, held), f32), f32, {6},
               {-2.5, 2.5, 0.3125, 0.3125, -448, -448});
  const Value table = w.declare_constant_tile(ConstantData{{{-8, 7, 1}}, i4});
  cases.expect(cast(gather(table, {0, n - 7}), i32), i32, {6}, {0, 0, 0, -8, 1, 0});
  cases.run();
}

TEST_CASE("a 4-bit tensor has its first element in the low half of a byte" *
          doctest::test_suite("oclgrind")) {
  for (const Scope scope : both_scopes) {
    Cases cases{"nibbles", scope};
    KernelWriter& w = cases.writer();
    const Array bytes{u8, {2, 3}, {0x21, 0x43, 0x65, 0x87, 0xa9, 0xfb}};
    const auto x = cases.tensor(bytes.as(i4, {2, 6}));
    const auto load = [&](const Coords& at, const Shape& shape, const Sampler& sampler) {
      return cast(w.load(x, at, shape, Sampler{sampler}.scope(scope)), i32);
    };
    const Value one = cases.input(i32, {}, {1});
    cases.expect(load({0, 0}, {2, 8}, Sampler{}.fill(-2)), i32, {2, 8},
                 {1, 2, 3, 4, 5, 6, -2, -2, 7, -8, -7, -6, -5, -1, -2, -2});
    cases.expect(load({1, one * -2}, {4}, {}), i32, {4}, {0, 0, 7, -8});
    cases.expect(load({one, -one}, {4}, Sampler{}.fill(3)), i32, {4}, {3, 7, -8, -7});
    cases.expect(load({1, -2}, {10}, Sampler{}.border(Border::clamp)), i32, {10},
                 {7, 7, 7, -8, -7, -6, -5, -1, -1, -1});
    cases.expect(load({0, one}, {3}, Sampler{}.dilation(1, 2)), i32, {3}, {2, 4, 6});
    cases.expect(load({0, 2}, {2, 2}, Sampler{}.along({1, 0})), i32, {2, 2}, {3, -7, 4, -6});
    cases.expect(load({5}, {2}, Sampler{}.fold(0, 1)), i32, {2}, {6, 7});
    cases.expect(load({cases.input(i32, {2, 1}, {1, 0}), 2}, {2, 2}, {}), i32, {2, 2},
                 {-7, -6, 3, 4});
    cases.expect(cast(x.dim(1) * 100 + x.stride(0) * 10 + x.stride(1), i32), i32, {}, {661});

    const Array stored{u8, {2, 2}, {0x55}};
    const auto y = cases.tensor(stored.as(f4e2m1, {2, 4}));
    w.store(y, cases.input(f32, {4}, {0.5, -6, 1, 1}), {1, one * 2}, cases.sampler());
    w.store(y, broadcast(w.constant(f4e2m1, 1.5), {2}), {0, 0}, cases.sampler());
    cases.expect(stored, {0x33, 0x55, 0x55, 0xf1});
    cases.run();
  }
}

TEST_CASE("a tensor of 8-bit floats holds their codes") {
  for (const Scope scope : both_scopes) {
    Cases cases{"fp8_tensors", scope};
    KernelWriter& w = cases.writer();
    const auto x = cases.tensor(Array{u8, {3}, {0x38, 0xc4, 0x7e}}.as(f8e4m3, {3}));
    const Value loaded = w.load(x, {0}, {4}, cases.sampler().fill(0.5));
    cases.expect(cast(loaded, f32), f32, {4}, {1, -3, 448, 0.5});
    const Array stored{u8, {3}, {0}};
    w.store(cases.tensor(stored.as(f8e5m2, {3})), cast(loaded, f8e5m2), {0}, cases.sampler());
    cases.expect(stored, {0x3c, 0xc2, 0x5f});
    cases.run();
  }
}

TEST_CASE("a cover of a 4-bit view counts elements, and works in place") {
  KernelWriter w{"negate"};
  const auto x = w.declare_tensor_argument("x", {i4, {dynamic, dynamic}});
  const auto y = w.declare_tensor_argument("y", {i4, {dynamic, dynamic}});
  const auto [row, column] = w.cover(y, {2, 4});
  w.store(y, cast(-cast(w.load(x, {row, column}, {2, 4}), i8), i4), {row, column});
  const Array bytes{u8, {3, 4}, {0x21}};
  const Array view = bytes.as(i4, {3, 8}).view({3, 6}, {8, 1}, 2);
  const Kernel kernel = w.emit_kernel();
  run(kernel, {view, view}, [&] {
    check_values(bytes,
                 tabulate(3, 4, [](int /*row*/, int byte) { return byte == 0 ? 0x21 : 0xef; }));
  });
  check_error([&] { interpret(kernel, {view.view({1, 2}, {8, 1}, 1).tensor(), view.tensor()}); },
              {"two elements in a byte", "offset 1"});
  check_error([&] { interpret(kernel, {bytes.tensor(), view.tensor()}); },
              {"tensor of i4[?, ?]", "u8[3, 4]"});
  check_error([&] { (void)kernel.with_window({1}); }, {"two i4 in a byte", "window"});
  check_error([&] { (void)link_to_loads(kernel, "x", {}); }, {"two i4 in a byte", "linked"});
}

TEST_CASE("what a low-bit type cannot do is refused") {
  KernelWriter w{"refusals"};
  const auto x = w.declare_tensor_argument("x", {u4, {dynamic}});
  const Value n = w.declare_scalar_argument("n", index);
  const Value codes = w.load(x, {0}, {4});
  const Value small = cast(codes, f8e4m3);
  check_error([&] { (void)(codes + codes); }, {"u4 has no arithmetic", "i8"});
  check_error([&] { (void)(small < small); }, {"f8e4m3 has no arithmetic", "f32"});
  check_error([&] { (void)exp(small); }, {"no arithmetic"});
  check_error([&] { w.store(x, codes, {n}); }, {"two u4 in a byte", "2 * i"});
  check_error([&] { w.store(x, codes.view({0}, {3}), {0}); }, {"even length"});
  check_error([&] { w.store(x, codes, {0}, Sampler{}.mask(w.iota({4}, 0) < n)); }, {"mask"});
  check_error([&] { (void)w.cover(x, {3}); }, {"even length"});
  check_error([&] { (void)w.constant(f8e4m3, 500.0); }, {"does not fit"});
  check_error([&] { (void)w.constant(u4, 16); }, {"does not fit"});
  check_error([&] { (void)bit_cast(codes, u8); }, {"differ in size", "reinterpret"});
  check_error([&] { (void)reinterpret(codes, u32); }, {"4 u4", "whole number of u32"});
  check_error([&] { w.declare_scalar_argument("s", f8e5m2); }, {"wider type"});
  check_error([&] { w.declare_tensor_argument("t", {i4, {3}}); }, {"two elements in a byte"});
  check_error([&] { w.declare_tensor_argument("t", {f8e5m2, {4}, Storage::texture_2d}); },
              {"strided buffer"});
}

TEST_CASE("reinterpret splits and joins rows, lowest bits first") {
  for (const Scope scope : both_scopes) {
    Cases cases{"reinterpret", scope};
    const Value bytes = cases.input(u8, {2, 4}, {0x00, 0x3c, 0x00, 0xc0, 0x21, 0x43, 0x65, 0x87});
    cases.expect(reinterpret(bytes.row(0), f16), f16, {1, 2}, {1, -2});
    cases.expect(reinterpret(bytes, u32), u32, {2, 1}, {0xc0003c00U, 0x87654321U});
    cases.expect(reinterpret(transpose(bytes), i16), i16, {4, 1},
                 {0x2100, 0x433c, 0x6500, -0x7840});
    cases.expect(cast(reinterpret(bytes.row(1), i4), i32), i32, {1, 8}, {1, 2, 3, 4, 5, 6, 7, -8});
    cases.expect(reinterpret(cases.input(f32, {}, {1.0}), u8), u8, {4}, {0, 0, 0x80, 0x3f});
    cases.expect(reinterpret(cast(cases.input(u8, {4}, {1, 2, 3, 20}), u4), u16), u16, {1},
                 {0x4321});
    cases.run();
  }
}

/// A tile of bytes, with the values that it must have.
struct Bytes {
  Value value;
  std::vector<int> expected;
};

TEST_CASE("arithmetic on the bytes of a word keeps them apart") {
  constexpr int count = 64;
  std::mt19937 random{5};  // NOLINT(cert-msc*): a test repeats
  for (const Scope scope : both_scopes) {
    Cases cases{"words", scope};
    const auto input = [&] {
      std::vector<int> numbers(count);
      for (int& number : numbers) number = static_cast<int>(random() % 256);
      return Bytes{cases.input(u8, {2, count / 2}, {numbers.begin(), numbers.end()}), numbers};
    };
    const Bytes a = input();
    const Bytes b = input();
    const Value rows = cast(cases.writer().iota({2, 1}, 0) * 3 + 1, u8);
    const auto expect = [&](const Value& bytes, const std::function<int(int, int, int)>& formula) {
      cases.expect(reinterpret(bytes, u32), u32, {2, count / 8}, tabulate(count / 4, [&](int word) {
                     std::uint32_t bits = 0;
                     for (int at = 4 * word + 3; at >= 4 * word; --at)
                       bits = bits << 8 |
                              (formula(a.expected[at], b.expected[at], at / 32 * 3 + 1) & 0xff);
                     return bits;
                   }));
    };
    expect(a.value + b.value, [](int x, int y, int) { return x + y; });
    expect((a.value & 15) - 8, [](int x, int, int) { return (x & 15) - 8; });
    expect(a.value - b.value, [](int x, int y, int) { return x - y; });
    expect((a.value >> rows) ^ (b.value << rows),
           [](int x, int y, int row) { return x >> row ^ y << row; });
    expect(a.value >> b.value | rows, [](int x, int y, int row) { return x >> y % 8 | row; });
    expect(bit_cast(a.value, i8) >> 3,
           [](int x, int, int) { return static_cast<std::int8_t>(x) >> 3; });
    expect(max(a.value, b.value) * 3, [](int x, int y, int) { return std::max(x, y) * 3; });
    cases.run();
  }
}

/// The first two rows or columns hold the extremes, at which a narrow sum would saturate.
std::vector<int> extreme_matrix(DataType type, int lines, int depth, std::mt19937& random) {
  const int span = 1 << bit_width_of(type);
  const int low = type == i8 || type == i4 ? -span / 2 : 0;
  std::vector<int> numbers(static_cast<std::size_t>(lines) * depth);
  for (int at = 0; at < lines * depth; ++at)
    numbers[at] =
        low + (at < 2 * depth ? at / depth * (span - 1) : static_cast<int>(random() % span));
  return numbers;
}

TEST_CASE("products of bytes and nibbles are exact, whatever their signs") {
  std::mt19937 random{7};  // NOLINT(cert-msc*): a test repeats
  for (const Scope scope : both_scopes) {
    Cases cases{"byte_products", scope};
    const std::vector<std::tuple<DataType, DataType, int, int>> products{
        {u8, i8, 9, 40}, {i8, u8, 3, 32}, {i8, i8, 16, 8},
        {u8, u8, 2, 12}, {i8, u4, 8, 64}, {i4, u8, 4, 6}};
    for (const auto& [left, right, columns, k] : products) {
      const int depth = k;
      const std::vector<int> a = extreme_matrix(left, 3, depth, random);
      const std::vector<int> b = extreme_matrix(right, columns, depth, random);
      const auto operand = [&](const std::vector<int>& numbers, DataType type) {
        return cast(
            cases.input(i8, {std::ssize(numbers) / depth, depth}, {numbers.begin(), numbers.end()}),
            type);
      };
      cases.describe(std::string{name_of(left)} + " by " + std::string{name_of(right)});
      cases.expect(matmul(operand(a, left), transpose(operand(b, right))), i32, {3, columns},
                   tabulate(3, columns, [&](int row, int column) {
                     int sum = 0;
                     for (int at = 0; at < depth; ++at)
                       sum += a[row * depth + at] * b[column * depth + at];
                     return sum;
                   }));
    }
    cases.run();
  }
}

TEST_CASE("a product takes scales and zero points for rows, columns and blocks") {
  Cases cases{"scaled_products", Scope::group};
  const Value a = cases.input(u8, {2, 8}, counting(16, 120));
  const Value b = cases.input(i8, {8, 3}, counting(24, -12));
  const Value row_zeros = cases.input(u8, {2, 1}, {128, 3});
  const Value block_zeros = cases.input(i8, {2, 3}, counting(6, -2));
  const Value block_scales = cases.input(f32, {2, 4}, counting(8, 1));
  const Value column_scales = cases.input(f16, {3}, {0.5, 1, -2});
  const auto product = [](const std::function<double(int, int, int)>& term) {
    return tabulate(2, 3, [&](int row, int column) {
      double sum = 0;
      for (int k = 0; k < 8; ++k) sum += term(row, column, k);
      return sum;
    });
  };
  cases.expect(matmul({.values = a, .zero_points = 128}, {b}), i32, {2, 3},
               product([](int row, int column, int k) {
                 return (row * 8 + k - 8) * (k * 3 + column - 12);
               }));
  cases.expect(matmul({a, block_scales, row_zeros}, {b, column_scales, block_zeros}), f32, {2, 3},
               product([](int row, int column, int k) {
                 const int left =
                     (120 + row * 8 + k - (row == 0 ? 128 : 3)) * (1 + row * 4 + k / 2);
                 const int right = k * 3 + column - 12 - (k / 4 * 3 + column - 2);
                 return left * right * std::array{0.5, 1.0, -2.0}.at(column);
               }));
  cases.expect(matmul({cast(cases.input(f32, {1, 2}, {1.5, -3}), f8e4m3), 0.5F},
                      {cast(cases.input(f32, {2, 1}, {4, 0.5}), f8e5m2)}),
               f32, {1, 1}, {2.25});
  check_error([&] { (void)matmul({a, column_scales}, {b}); },
              {"scales of shape [1, 3]", "divisor of K"});
  check_error([&] { (void)matmul({a, row_zeros}, {b}); }, {"scales must be floats"});
  cases.run();
}

TEST_CASE("the host encodes and decodes low-bit values") {
  const std::vector values{0.5F, -6.0F, 1000.0F, 1.25F};
  CHECK(encode(f4e2m1, values) == std::vector{std::byte{0xf1}, std::byte{0x27}});
  CHECK(decode(i4, encode(i4, values)) == std::vector{0.0F, -6.0F, 7.0F, 1.0F});
  CHECK(decode(f8e4m3, encode(f8e4m3, values)) == std::vector{0.5F, -6.0F, 448.0F, 1.25F});
  CHECK(decode(f16, encode(f16, values)) == values);
  check_error([&] { (void)encode(u4, std::span{values}.first(3)); }, {"whole bytes"});
}

}  // namespace
}  // namespace tw::test
