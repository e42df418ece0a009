#include "abi/launch.hpp"
#include "harness/harness.hpp"
#include "ir/builder.hpp"
#include "ir/kernel_internals.hpp"

namespace tw::test {
namespace {

using ir::Id;
using ir::Opcode;

/// Lowered code that is written by hand, for two work-items and one tensor.
struct Lowered {
  ir::Type tensor_type{ir::Type::Kind::memory, i32, {dynamic}};
  ir::Builder b;
  Id out = b.add(Opcode::argument, {}, ir::ArgumentPosition{0}, tensor_type);
  Id id = b.add(Opcode::local_id, {}, ir::Dimension{0});
  Id number = b.cast(id, i32);
  Array result{i32, {4}, std::vector{0}};
  LaunchFacts facts;

  Id times(Id x, std::int64_t factor) { return b.add(Opcode::mul, {x, b.index_constant(factor)}); }
  Id other() { return b.add(Opcode::sub, {b.index_constant(1), id}); }
  Id pair() { return b.add(Opcode::pack, {number, b.constant(7)}); }
  Id load(Id memory, Id offset, Shape width = {}) {
    return b.add(Opcode::load_flat, {memory, offset}, ir::Flat{},
                 ir::Type::value(i32, std::move(width)));
  }
  void store(Id memory, Id offset, Id value) {
    b.add(Opcode::store_flat, {memory, offset, value}, ir::Flat{});
  }

  void interpret() {
    ir::Function function = b.finish();
    function.signature = std::make_shared<ir::Signature>(
        ir::Signature{"lowered", {}, {{"out", tensor_type, true, true}}, {}, {}, {}});
    function.group_size = {2, 1, 1};
    function.assumptions = {abi::settle_facts(*function.signature, facts), 1000};
    tw::interpret(KernelInternals::wrap(std::move(function)), {result.tensor()});
  }
  void fails(const std::vector<std::string_view>& parts, Error::Kind kind = Error::Kind::user) {
    check_error([&] { interpret(); }, parts, kind);
  }
};

TEST_CASE_FIXTURE(Lowered, "offsets into an array of vectors count vectors") {
  const Id shared = b.array(i32, {4}, "shared", {.space = ir::Space::local, .width = 2});
  store(shared, id, pair());
  b.add(Opcode::barrier, {}, ir::Barrier{.global = false});
  store(out, times(id, 2), load(shared, other(), {2}));
  interpret();
  check_values(result, {1, 7, 0, 7});
}

TEST_CASE_FIXTURE(Lowered, "memory that was never set holds junk") {
  store(out, id, load(b.array(i32, {2}, "own"), id));
  interpret();
  CHECK(std::abs(result.doubles()[0]) > 1e9);
}

TEST_CASE_FIXTURE(Lowered, "a barrier that orders only local memory leaves a race on a tensor") {
  store(out, id, number);
  b.add(Opcode::barrier, {}, ir::Barrier{.global = false});
  load(out, other());
  fails({"race", "\"out\""});
}

TEST_CASE_FIXTURE(Lowered, "a barrier that only some reach is reported") {
  b.if_then(b.cast(number, boolean), [&] { b.add(Opcode::barrier, {}, ir::Barrier{}); });
  fails({"only 1 of the group's 2 work-items", "barrier"});
}

TEST_CASE_FIXTURE(Lowered, "a flat access out of bounds is reported") {
  store(out, times(id, 4), pair());
  fails({"out of bounds", "offset 4", "\"out\""});
}

TEST_CASE_FIXTURE(Lowered, "a vector that is not aligned is reported") {
  load(out, id, {2});
  fails({"offset 1", "not aligned"}, Error::Kind::internal);
}

TEST_CASE_FIXTURE(Lowered, "an index past 32 bits needs a wide index") {
  store(out, id, b.cast(b.add(Opcode::gt, {times(id, std::int64_t{1} << 31), id}), i32));
  SUBCASE("narrow") { fails({"2147483648", "32-bit"}, Error::Kind::internal); }
  SUBCASE("wide") {
    facts.wide_index = true;
    interpret();
    check_values(result, {0, 1, 0, 0});
  }
}

TEST_CASE_FIXTURE(Lowered, "a launch must meet what lowering assumed") {
  SUBCASE("stride") {
    result = result.view({2}, {2});
    fails({"lowered for a unit stride", "\"out\""});
  }
  SUBCASE("alignment") {
    facts.tensors = {{.aligned = true}};
    result = result.view({3}, {1});
    fails({"lowered for an aligned", "\"out\""});
  }
  SUBCASE("size") {
    result = Array{i32, {1001}};
    fails({"32-bit index"});
  }
}

}  // namespace
}  // namespace tw::test
