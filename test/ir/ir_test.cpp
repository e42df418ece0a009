#include <string_view>
#include <utility>

#include "harness/harness.hpp"
#include "ir/builder.hpp"

namespace tw::test {
namespace {

using ir::Id;
using ir::Opcode;

/// A sound function with a loop and a branch, for a test to break.
struct Sample {
  Id total = ir::no_id;
  Id counter = ir::no_id;
  Id is_large = ir::no_id;
  Id leave = ir::no_id;
  Id sum = ir::no_id;
  Id last = ir::no_id;
  ir::Function function;

  Sample() {
    ir::Builder b;
    const Id one = b.index_constant(1);
    const Id nine = b.index_constant(9);
    total = b.variable(ir::Type::value(index, {2}, ir::Scope::item), "total");
    b.for_range(one, nine, one, {.unroll = 2}, [&](Id k) {
      counter = b.named(k, "k");
      is_large = b.add(Opcode::gt, {k, nine});
      b.if_then(is_large, [&] { leave = b.add(Opcode::break_loop); });
      sum = b.add(Opcode::add, {b.read(total), k});
      b.write(total, sum);
    });
    last = b.add(Opcode::neg, {one});
    function = b.finish();
  }

  void check_rejected(std::string_view reason) const {
    check_error([&] { verify(function); }, {reason}, Error::Kind::internal);
  }
};

TEST_CASE_FIXTURE(Sample, "the verifier rejects each kind of broken function") {
  CHECK_NOTHROW(verify(function));
  SUBCASE("an operand that does not exist") {
    function[last].operands = {1000};
    check_rejected("not defined");
    function[last].operands = {ir::no_id};
    check_rejected("not defined");
  }
  SUBCASE("a use before the definition") {
    std::swap(function.body.front(), function.body.back());
    check_rejected("not defined");
  }
  SUBCASE("a value that has left its region") {
    function[last].operands = {sum};
    check_rejected("not defined");
  }
  SUBCASE("a counter after its loop") {
    function[last].operands = {counter};
    check_rejected("not defined");
  }
  SUBCASE("one operation in two places") {
    function.body.push_back(last);
    check_rejected("two places");
  }
  SUBCASE("a region that holds no operation of the function") {
    function.body.push_back(1000);
    check_rejected("does not exist");
  }
  SUBCASE("too few operands, and too many") {
    function[last].operands.clear();
    check_rejected("number of operands");
    function[last].operands = {0, 0};
    check_rejected("number of operands");
  }
  SUBCASE("a loop with two regions") {
    function[counter].regions.emplace_back();
    check_rejected("number of regions");
  }
  SUBCASE("a break outside a loop") {
    function[last] = function[leave];
    check_rejected("outside any loop");
  }
  SUBCASE("a stale type") {
    function[sum].type.shape = {3};
    check_rejected("not what its rule gives");
  }
  SUBCASE("operands that the rule refuses") {
    function[sum].operands[1] = is_large;
    check_rejected("bool");
  }
  SUBCASE("an attribute of another opcode") {
    function[0].attribute = ir::Axis{0};
    check_rejected("attribute");
  }
}

TEST_CASE_FIXTURE(Sample, "the dump has a line for each operation") {
  CHECK(dump(function) == R"(kernel  {
  %0 = constant 1 : index
  %1 = constant 9 : index
  %total.2 = variable : index[2] item
  %k.3 = for_range %0 %1 %0 unroll 2 : index {
    %4 = gt %k.3 %1 : bool
    if_else %4 {
      break_loop
    } {
    }
    %5 = read %total.2 : index[2] item
    %6 = add %5 %k.3 : index[2] item
    write %total.2 %6
  }
  %7 = neg %0 : index
}
)");
}

TEST_CASE("an operation that its rule refuses leaves the builder as it was") {
  ir::Builder b;
  const Id number = b.constant(1.0F);
  CHECK_THROWS_AS(b.add(Opcode::shl, {number, number}), Error);
  CHECK(b.finish().ops.size() == 1);
}

TEST_CASE("the builder refuses a number that has another meaning") {
  ir::Builder b;
  check_error([&] { b.add(Opcode::local_id, {}, ir::Axis{0}); }, {"kind of attribute"},
              Error::Kind::internal);
  CHECK(b[b.add(Opcode::local_id, {}, ir::Dimension{2})].dimension() == 2);
}

TEST_CASE("the opcode table is in the order of the opcodes") {
  for (int number = 0; number < ir::opcode_count; ++number) {
    CHECK(static_cast<int>(info(static_cast<Opcode>(number)).code) == number);
  }
}

}  // namespace
}  // namespace tw::test
