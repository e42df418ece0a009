#include "abi/launch.hpp"

#include "harness/harness.hpp"
#include "ir/kernel_internals.hpp"
#include "tilewright/tilewright.hpp"

namespace tw::test {
namespace {

struct Scale {
  Array x{f32, {2, 4}, std::vector{3}};
  Array y{f32, {2, 4}};
  unsigned require_line = 0;
  Kernel kernel = write();

  Kernel write() {
    KernelWriter w{"scale"};
    const auto in = w.declare_tensor_argument("x", {f32, {dynamic, dynamic}});
    const auto out = w.declare_tensor_argument("y", {f32, {2, dynamic}});
    const Value factor = w.declare_scalar_argument("factor", f32);
    const Value bias = w.declare_scalar_argument("bias", u8);
    require_line = SourceLocation::current().line() + 1;
    w.require(in.dim(1) == out.dim(1), "rows are equally long");
    w.require((bias + 1) % 4 != 0);
    const auto [row, column] = w.cover(out, {1, 3});
    w.store(out, w.load(in, {row, column}, {1, 3}) * factor + cast(bias, f32), {row, column});
    return w.emit_kernel();
  }

  unsigned refuses(const std::vector<HostArgument>& arguments,
                   const std::vector<std::string_view>& parts) const {
    return check_error([&] { interpret(kernel, arguments); }, parts);
  }

  [[nodiscard]] LaunchFacts facts(const Shape& shape, const Shape& strides, std::int64_t offset = 0,
                                  const void* buffer = nullptr) const {
    const std::vector<abi::LaunchArgument> arguments{
        abi::TensorArgument{f32, shape, strides, offset, buffer},
        abi::TensorArgument{f32, {2, 4}, {4, 1}, 0, &y}, Scalar{1.0f}, Scalar{std::uint8_t{0}}};
    return find_facts(*KernelInternals::function(kernel).signature, arguments, 1000, {});
  }
};

TEST_CASE_FIXTURE(Scale, "a scalar argument takes any C++ value of its kind that fits") {
  interpret(kernel, {x.tensor(), y.tensor(), 0.5, std::int64_t{200}});
  check_values(y, std::vector{201.5});
  refuses({x.tensor(), y.tensor(), 0.5, 256}, {"\"bias\"", "u8", "256 does not fit"});
  refuses({x.tensor(), y.tensor(), 2, 1}, {"\"factor\"", "f32", "the i32 2"});
  refuses({x.tensor(), y.tensor(), 0.5, 1.0}, {"\"bias\"", "the f64 1"});
  refuses({x.tensor(), y.tensor(), 0.5, true}, {"\"bias\"", "the bool true"});
}

TEST_CASE_FIXTURE(Scale, "a wrong argument is named") {
  refuses({x.tensor(), y.tensor(), 0.5}, {"takes 4 arguments", "\"bias\" is missing"});
  refuses({1.0f, y.tensor(), 0.5, 1}, {"\"x\"", "a tensor of f32[?, ?]"});
  refuses({x.tensor(), y.tensor(), x.tensor(), 1}, {"\"factor\"", "a scalar f32"});
  refuses({Array{i32, {2, 4}}.tensor(), y.tensor(), 0.5, 1}, {"\"x\"", "i32[2, 4]", "type"});
  refuses({x.view({8}, {1}).tensor(), y.tensor(), 0.5, 1}, {"\"x\"", "rank"});
  refuses({x.tensor(), y.view({1, 4}, {4, 1}).tensor(), 0.5, 1}, {"\"y\"", "axis 0"});
  refuses({x.view({2, 4}, {4, 1}, 1).tensor(), y.tensor(), 0.5, 1}, {"\"x\"", "32 bytes"});
  refuses({x.view({2, 4}, {-4, 1}, 3).tensor(), y.tensor(), 0.5, 1}, {"\"x\"", "before the start"});
}

TEST_CASE_FIXTURE(Scale, "a failed requirement shows its condition, values, message and line") {
  CHECK(refuses({x.view({2, 3}, {4, 1}).tensor(), y.tensor(), 0.5, 1},
                {"x.dim(1) == y.dim(1) (3 vs 4): rows are equally long"}) == require_line);
  refuses({x.tensor(), y.tensor(), 0.5, 7}, {"(bias + 1) % 4 != 0 (0 vs 0, bias is 7)"});
}

TEST_CASE_FIXTURE(Scale, "a launch finds the strongest facts") {
  const auto apart = [](bool unit_stride, bool aligned) {
    return TensorFacts{.unit_stride = unit_stride, .aligned = aligned, .disjoint = true};
  };
  CHECK(facts({2, 4}, {8, 1}, 4).tensors[0] == apart(true, true));
  CHECK(facts({1, 4}, {5, 1}).tensors[0] == apart(true, true));
  CHECK(facts({2, 4}, {5, 1}).tensors[0] == apart(true, false));
  CHECK(facts({2, 4}, {4, 1}, 1).tensors[0] == apart(true, false));
  CHECK(facts({2, 1}, {4, 9}).tensors[0] == apart(true, false));
  CHECK(facts({2, 4}, {8, 2}).tensors[0] == apart(false, false));
  CHECK(facts({2, 4}, {4, 1}).disjoint);
  CHECK_FALSE(facts({2, 4}, {4, 1}, 0, &y).disjoint);
  CHECK_FALSE(facts({1000, 4}, {4, 1}).wide_index);
  CHECK(facts({1001, 4}, {4, 1}).wide_index);
  CHECK(facts({1000, 4}, {1 << 22, 1}).wide_index);
}

}  // namespace
}  // namespace tw::test
