// Floats are not real numbers, and few identities of algebra hold for them.

#include <cmath>
#include <utility>

#include "harness/harness.hpp"
#include "tilewright/tilewright.hpp"

namespace tw::test {
namespace {

/// Each row of a result holds one expression of the same arguments.
class Identities {
 public:
  Identities(DataType type, std::vector<float> arguments)
      : type_{type}, arguments_{std::move(arguments)} {}

  [[nodiscard]] KernelWriter& writer() { return writer_; }
  [[nodiscard]] const Value& x() const { return x_; }

  void expect(const Operand& value, const std::function<float(float)>& reference,
              SourceLocation location = SourceLocation::current()) {
    writer_.store(out_, cast(value, type_), {rows_.size(), at_});
    Row& row = rows_.emplace_back(Row{{}, location});
    for (const float argument : arguments_) row.expected.push_back(reference(argument));
  }
  /// `formula` takes a `Value` or a float.
  template <class Formula>
  void add(const Formula& formula, SourceLocation location = SourceLocation::current()) {
    expect(formula(x_), formula, location);
  }

  void check() {
    const std::int64_t count = std::ssize(arguments_);
    const Array out{type_, {std::ssize(rows_), count}};
    const Kernel kernel = writer_.emit_kernel();
    const Arguments arguments{Array{type_, {count}, arguments_}, out};
    const auto check_rows = [&] {
      for (std::int64_t row = 0; row < std::ssize(rows_); ++row) {
        check_values(out.view({count}, {1}, row * count), rows_[row].expected, {},
                     rows_[row].location);
      }
    };
    run(kernel, arguments, check_rows);

    Target plain = device().target();
    if (!std::exchange(plain.gles.has_gpu_shader5, false)) return;
    INFO("as on a driver without GL_EXT_gpu_shader5");
    Backend{"", plain, device()}.run(kernel, arguments);
    check_rows();
  }

 private:
  struct Row {
    std::vector<float> expected;
    SourceLocation location;
  };

  DataType type_;
  std::vector<float> arguments_;
  KernelWriter writer_{"identities"};
  TensorOperand in_ = writer_.declare_tensor_argument("x", {type_, {dynamic}});
  TensorOperand out_ = writer_.declare_tensor_argument("out", {type_, {dynamic, dynamic}});
  Value at_ = writer_.cover(in_, {1})[0];
  Value x_ = writer_.load(in_, {at_});
  std::vector<Row> rows_;
};

TEST_CASE("no driver simplifies floats as if they were real numbers") {
  for (const DataType type : {f32, f16, bf16}) {
    Identities cases{type, {NAN, INFINITY, -INFINITY, 0, -0.0f, 2, -4}};
    // NOLINTBEGIN(*-redundant-expression): these are the temptations
    cases.add([](const auto& x) { return x * 0.0f; });
    cases.add([](const auto& x) { return -0.0f * x; });
    cases.add([](const auto& x) { return x * 0.0f + 1.0f; });
    cases.add([](const auto& x) { return 0.0f / x; });
    cases.add([](const auto& x) { return x - x; });
    cases.add([](const auto& x) { return x + -x; });
    cases.add([](const auto& x) { return -x + x; });
    cases.add([](const auto& x) { return x * 2.0f - x * 2.0f; });
    cases.add([](const auto& x) { return (1.0f + x) - x; });
    cases.add([](const auto& x) { return x / x; });
    cases.add([](const auto& x) { return 1.0f / (x + 0.0f) > 0.0f; });
    cases.add([](const auto& x) { return x == x; });
    cases.add([](const auto& x) { return x != x; });
    cases.add([](const auto& x) { return x >= x; });
    cases.add([](const auto& x) { return !(x < 1.0f); });
    cases.add([](const auto& x) { return !((x >= 1.0f) | (x <= -1.0f)); });
    cases.add([](const auto& x) { return (x > 1.0f) == (x <= 1.0f); });
    // NOLINTEND(*-redundant-expression)
    const Value& x = cases.x();
    cases.expect(fma(x, 0, 1), [](float a) { return a * 0 + 1; });
    cases.expect(select(x < 1, x, 1), [](float a) { return a < 1 ? a : 1; });
    cases.expect(select(x < 1, 1, x), [](float a) { return a < 1 ? 1 : a; });
    cases.expect(x * cast(x > 1, type), [](float a) { return a * (a > 1 ? 1.0f : 0.0f); });
    cases.expect(sqrt(x * x), [](float a) { return std::sqrt(a * a); });
    Tile taken = cases.writer().declare_tile("taken", {type}, 0);
    cases.writer().if_then(x > 1, [] {}).otherwise([&] { taken = 1; });
    cases.expect(taken, [](float a) { return a > 1 ? 0 : 1; });
    cases.check();
  }
}

TEST_CASE("no driver bounds floats as if none were NaN") {
  Identities cases{f32, {NAN, INFINITY, -INFINITY, 0, 2, -4}};
  const Value& x = cases.x();
  cases.add([](const auto& a) { return a * a >= 0.0f; });
  cases.add([](const auto& a) { return a * a + 1.0f > 0.0f; });
  cases.add([](const auto& a) { return a <= INFINITY; });
  cases.expect(abs(x) >= 0, [](float a) { return !std::isnan(a); });
  cases.expect(abs(x) > -1, [](float a) { return !std::isnan(a); });
  cases.expect(0 >= -abs(x), [](float a) { return !std::isnan(a); });
  cases.expect(abs(x) >= x, [](float a) { return !std::isnan(a); });
  cases.expect(exp(x) >= 0, [](float a) { return !std::isnan(a); });
  cases.expect(sqrt(x) >= 0, [](float a) { return a >= 0; });
  cases.expect(sin(x) <= 2, [](float a) { return std::isfinite(a); });
  cases.expect(max(abs(x), 0), [](float a) { return std::fmax(std::abs(a), 0.0f); });
  cases.expect(max(x * x, -1), [](float a) { return std::fmax(a * a, -1.0f); });
  cases.expect(min(abs(x), 0), [](float) { return 0; });
  cases.expect(clamp(x, 0, 1), [](float a) { return std::fmin(std::fmax(a, 0.0f), 1.0f); });
  cases.expect(max(min(x, 1), 0), [](float a) { return std::fmax(std::fmin(a, 1.0f), 0.0f); });
  cases.check();
}

TEST_CASE("NaN times zero is NaN, however the driver comes to know the zero") {
  Identities cases{f32, {NAN, INFINITY, 2}};
  KernelWriter& w = cases.writer();
  const Value& x = cases.x();
  const auto times_zero = [](float a) { return a * 0; };

  const Value table = w.declare_constant_tile({{0.0f, 1.0f}});
  cases.expect(x * table.element({0, 0}), times_zero);
  cases.expect(reduce_sum(x * table, 1).element({0, 0}) - x, times_zero);
  const Tile one = w.declare_tile("one", {f32}, 1);
  cases.expect(x * (one - 1), times_zero);
  const Tile integer = w.declare_tile("integer", {i32}, 0);
  cases.expect(x * cast(integer, f32), times_zero);
  cases.expect(x * bit_cast(integer, f32), times_zero);

  // Only the first turn has the zero, once the driver has unrolled the loop.
  Tile product = w.declare_tile("product", {f32}, x);
  w.for_range(0, 3, 1, [&](const Value& turn) { product *= cast(turn, f32); });
  cases.expect(product, times_zero);
  cases.check();
}

TEST_CASE("no driver regroups sums") {
  Identities cases{f32, {1, 0.25f, -3}};
  cases.add([](const auto& x) { return (x + 1e8f) - 1e8f; });
  cases.add([](const auto& x) { return ((x + 1e8f) - x) - 1e8f; });
  cases.add([](const auto& x) { return (x * 1e30f) * 1e30f * 1e-30f; });
  cases.check();
}

}  // namespace
}  // namespace tw::test
