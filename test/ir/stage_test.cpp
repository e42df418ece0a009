#include <memory>
#include <string_view>

#include "harness/harness.hpp"
#include "ir/builder.hpp"

namespace tw::test {
namespace {

using ir::Id;
using ir::Opcode;
using ir::Stage;

/// Builds a function by hand, and verifies it at a stage of the test's choice.
struct Staging {
  ir::Builder b;
  ir::Type tile = ir::Type::value(f32, {4, 4}, ir::Scope::group);

  [[nodiscard]] ir::Function at(Stage stage) const {
    ir::Function function = ir::Builder{b}.finish();
    function.stage = stage;
    function.assumptions = {{}, 1000};
    function.group_size = {1, 1, 1};
    return function;
  }
  void accepted_at(Stage stage) const { CHECK_NOTHROW(verify(at(stage))); }
  void refused_at(Stage stage, std::string_view reason) const {
    check_error([&] { verify(at(stage)); }, {stage_name(stage), reason}, Error::Kind::internal);
  }
  Id product(Id lhs, Id rhs, Id addend) {
    return b.add(Opcode::matmul, {lhs, rhs, addend}, ir::Product{});
  }
  void lay_out(Id id) { b.function()[id].layout = std::make_shared<layout::Layout>(); }
};

TEST_CASE_FIXTURE(Staging, "an opcode is refused outside its stages") {
  const Id one = b.constant(1.0F);
  SUBCASE("a vector before expansion") {
    b.add(Opcode::pack, {one, one});
    refused_at(Stage::written, "not allowed");
    refused_at(Stage::laid_out, "not allowed");
    accepted_at(Stage::expanded);
  }
  SUBCASE("an argmax once products are staged") {
    b.add(Opcode::argmax, {b.broadcast(one, {4})}, ir::Axis{0});
    accepted_at(Stage::written);
    refused_at(Stage::staged, "not allowed");
  }
  SUBCASE("a view after expansion") {
    b.add(Opcode::reshape, {b.broadcast(one, {4})}, {}, ir::Type::value(f32, {4}));
    accepted_at(Stage::laid_out);
    refused_at(Stage::expanded, "not allowed");
  }
  SUBCASE("coordinates once accesses have addresses") {
    b.add(Opcode::load, {b.array(f32, {4}, "table"), b.constant(true), one, b.index_constant(0)},
          ir::Access{{}, ir::Scope::item, {{}}});
    accepted_at(Stage::expanded);
    refused_at(Stage::addressed, "not allowed");
  }
  SUBCASE("a specialisation that is left") {
    const Id branch = b.add(Opcode::if_else, {b.constant(true)}, ir::Specialisation{});
    b.function()[branch].regions.resize(2);
    accepted_at(Stage::written);
    refused_at(Stage::staged, "not resolved");
  }
}

TEST_CASE_FIXTURE(Staging, "a staged product reads variables and accumulates in place") {
  const Id operand = b.read(b.variable(tile, "operand"));
  const Id accumulator = b.variable(tile, "accumulator");
  SUBCASE("the staged form") {
    b.write(accumulator, product(operand, operand, b.constant(0.0F)));
    b.write(accumulator, product(operand, operand, b.read(accumulator)));
    accepted_at(Stage::statements);
  }
  SUBCASE("a computed operand") {
    b.write(accumulator, product(operand, b.add(Opcode::neg, {operand}), b.read(accumulator)));
    refused_at(Stage::staged, "not read from a variable");
  }
  SUBCASE("an addend from elsewhere") {
    b.write(accumulator, product(operand, operand, operand));
    refused_at(Stage::staged, "in place");
  }
  SUBCASE("a result that is used directly") {
    b.add(Opcode::neg, {product(operand, operand, b.read(accumulator))});
    refused_at(Stage::staged, "not in its accumulator");
  }
  accepted_at(Stage::written);
}

TEST_CASE_FIXTURE(Staging, "a statement cannot have a reduction inside it") {
  const Id rows = b.read(b.variable(tile, "rows"));
  b.add(Opcode::neg, {b.add(Opcode::reduce, {rows}, ir::Reduction{Opcode::add, 1})});
  accepted_at(Stage::staged);
  refused_at(Stage::statements, "written to a variable");
}

TEST_CASE_FIXTURE(Staging, "layouts are present from their assignment until expansion") {
  const Id variable = b.variable(ir::Type::value(f32, {4}, ir::Scope::item), "vector");
  const Id write = b.write(variable, b.constant(1.0F));
  lay_out(variable);
  refused_at(Stage::written, "has a layout");
  accepted_at(Stage::statements);
  refused_at(Stage::laid_out, "has no layout");
  lay_out(write);
  accepted_at(Stage::laid_out);
  refused_at(Stage::expanded, "has a layout");
}

TEST_CASE_FIXTURE(Staging, "expansion leaves only one work-item's scalars and vectors") {
  SUBCASE("a matrix") {
    b.variable(ir::Type::value(f32, {4, 4}, ir::Scope::item), "matrix");
    refused_at(Stage::expanded, "neither a scalar nor a vector");
  }
  SUBCASE("a group tile") {
    b.variable(ir::Type::value(f32, {4}, ir::Scope::group), "row");
    refused_at(Stage::expanded, "group scope");
  }
}

TEST_CASE_FIXTURE(Staging, "a function past its first stage has a group size") {
  ir::Function function = at(Stage::staged);
  function.group_size.reset();
  check_error([&] { verify(function); }, {"group size"}, Error::Kind::internal);
}

}  // namespace
}  // namespace tw::test
