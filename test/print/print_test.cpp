#include <limits>
#include <string>
#include <string_view>

#include "harness/comma_locale.hpp"
#include "lower/inspection.hpp"
#include "print/expression.hpp"
#include "print/names.hpp"

namespace tw::test {
namespace {

/// A kernel in the making, whose text is then searched.
struct Printed {
  KernelWriter w{"printed"};
  TensorOperand data = w.declare_tensor_argument("data", {f32, {16}});
  std::string source;

  [[nodiscard]] bool has(std::string_view text) {
    if (source.empty()) source = generate(w.emit_kernel(), gpu()).source();
    return source.find(text) != std::string::npos;
  }
};

TEST_CASE("an expression has the parentheses that C or its reader needs") {
  using print::infix;
  const print::Expression a{"a"};
  const print::Expression b{"b"};
  const print::Expression c{"c"};
  CHECK(infix(infix(a, "-", b), "-", c).text == "a - b - c");
  CHECK(infix(a, "+", infix(b, "+", c)).text == "a + (b + c)");
  CHECK(infix(infix(a, "+", b), "*", c).text == "(a + b) * c");
  CHECK(infix(a, "+", infix(b, "*", c)).text == "a + b * c");
  CHECK(infix(infix(a, "&", b), "==", c).text == "(a & b) == c");
  CHECK(infix(infix(a, "+", b), "<<", c).text == "(a + b) << c");
  CHECK(infix(infix(a, "&&", b), "||", c).text == "(a && b) || c");
  CHECK(prefix("-", prefix("-", a)).text == "-(-a)");
}

TEST_CASE("any text becomes an identifier of its own") {
  const ir::Function function{};
  const Target target;
  const auto dialect = print::make_opencl_dialect(function, target);
  print::Names names{*dialect};
  CHECK(names.take("a.b") == "a_b");
  CHECK(names.take("a_b") == "a_b_1");
  CHECK(names.take("a_b_1") == "a_b_1_1");
  CHECK(names.take("2d") == "v2d");
  CHECK(names.take("\xc3\xa9") == "v");
  for (const std::string reserved :
       {"kernel", "half", "float4", "select", "INT_MIN", "tw_shuffle"}) {
    CHECK(names.take(reserved) == "v_" + reserved);
  }
  const std::size_t mark = names.mark();
  CHECK(names.take("i") == "i");
  names.release(mark);
  CHECK(names.take("i") == "i");
}

TEST_CASE_FIXTURE(Printed, "comments and labels stay text, and a print is one line") {
  w.comment("one */\ntwo \\");
  w.print("100%s \"", w.load(data, {0}));
  CHECK(has("  // one */\n  // two \\ .\n"));
  CHECK(has(R"(printf("100%cs \": %.9g\n", '%', )"));
}

TEST_CASE_FIXTURE(Printed, "literals keep their bits, in any locale") {
  w.store(data, w.load(data, {0}) * 0.5F + 1234567, {0});
  w.store(data, -0.0F, {1});
  w.store(data, 1.0000001F, {2});
  w.store(data, -std::numeric_limits<float>::infinity(), {3});
  const CommaLocale comma;
  CHECK(has("* 0.5f + 1234567.0f;"));
  CHECK(has("= -0.0f;"));
  CHECK(has("= 1.0000001f;"));
  CHECK(has("= -INFINITY;"));
}

TEST_CASE_FIXTURE(Printed, "a variable that updates itself does so in short") {
  const Value y = w.declare_scalar_argument("y", f32);
  Tile x = w.declare_tile("x", {f32}, y);
  x -= y + 1.0F;
  x *= y;
  x = y - x;
  x = x / y * 2.0F;
  w.store(data, x, {0});
  CHECK(has("  x -= y + 1.0f;\n  x *= y;\n  x = y - x;\n  x = x / y * 2.0f;\n"));
}

TEST_CASE_FIXTURE(Printed, "a read is not printed past a write of what it reads") {
  Tile x = w.declare_tile("x", {f32}, 1.0F);
  const Value old = x.value();
  x = 2.0F;
  x = old + x;
  w.store(data, x, {0});
  CHECK(has("  const float t = x;\n  x = 2.0f;\n  x = t + x;\n"));
}

TEST_CASE_FIXTURE(Printed, "a step from a named index needs no variable, unless that changes") {
  const Value n = w.declare_scalar_argument("n", index);
  Tile i = w.declare_tile("i", {index}, n);
  const Value next = i + 1;
  i = 0;
  w.raw_code("use($0, $1, $2);", {n * 4, n * 4, next});
  CHECK(has("  const int t = i;\n  i = 0;\n  use((n * 4), (n * 4), (t + 1));\n"));
}

}  // namespace
}  // namespace tw::test
