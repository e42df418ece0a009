// What the shared suites do not reach in Metal, against the interpreter.

#include <random>
#include <string>
#include <vector>

#include "kernels/gemm.hpp"
#include "kernels/nearest_neighbour.hpp"
#include "metal/comparison.hpp"
#include "support/types.hpp"
#include "tilewright/kernels/attention.hpp"

namespace tw::test {
namespace {

/// Whole numbers from -4 to 4, whose products and sums are exact.
Array small_numbers(DataType type, const Shape& shape) {
  std::mt19937 engine{static_cast<unsigned>(element_count(shape))};
  std::vector<int> values(element_count(shape));
  for (int& value : values) value = static_cast<int>(engine() % 9) - 4;
  return {type, shape, values};
}

TEST_CASE("the examples' kernels run in Metal, with its own blocks") {
  const Target target = Target::named("metal-3");
  for (const DataType type : {f32, f16}) {
    compare_with_interpreter(
        examples::gemm(type, examples::blocks_for(target, type)),
        {small_numbers(type, {133, 40}), small_numbers(type, {40, 72}), Array{type, {133, 72}}});
  }
  compare_with_interpreter(
      examples::nearest_neighbour(f32, examples::search_blocks_for(target, f32)),
      {small_numbers(f32, {21, 19}), small_numbers(f32, {301, 19}), small_numbers(f32, {301}),
       Array{i32, {21, 1}}});
  const Shape shape{1, 2, 37, 32};
  const Array heads = small_numbers(f16, shape);
  compare_with_interpreter(kernels::attention(target, f16, 32, {.causal = true}).kernel(),
                           {heads, heads, heads, Array{f16, shape}}, {.absolute = 0x1p-7});
}

TEST_CASE("Metal shuffles every type, in runs up to and past a SIMD-group") {
  KernelWriter w{"shuffles"};
  w.set_group_size({16, 4});
  const Value item = w.local_id(1) * 16 + w.local_id(0);
  Arguments arguments;
  for (const DataType type : {boolean, i8, u16, f16, bf16, f32, i64, u64}) {
    const auto x = w.declare_tensor_argument("x", {type, {4, 64}});
    int row = 0;
    for (const int size : {2, 8, 32, 64}) {
      w.store(x, w.subgroup_shuffle(w.load(x, {row, item}), item * 5 + 3, size), {row, item});
      ++row;
    }
    arguments.emplace_back(small_numbers(type, {4, 64}));
  }
  const Kernel kernel = w.emit_kernel();
  compare_with_interpreter(kernel, arguments);
  Target plain = Target::named("metal-3");
  plain.vendor = Target::Vendor::other;
  plain.has_f16 = false;
  compare_with_interpreter(kernel, arguments, {}, plain);
}

TEST_CASE("Metal takes an index of 64 bits") {
  KernelWriter w{"far"};
  const auto x = w.declare_tensor_argument("x", {i64, {dynamic}});
  const Value step = cast(w.declare_scalar_argument("step", i64), index);
  const Value gain = w.declare_scalar_argument("gain", f16);
  const auto [i] = w.cover(x, {1});
  w.store(x, cast(i * step + cast(gain, index), i64), {i});
  const Kernel kernel = w.emit_kernel();
  const Arguments arguments{Array{i64, {70}}, Scalar{std::int64_t{1} << 40}, Scalar{Half{2.5f}}};
  REQUIRE(true_facts(kernel, arguments).wide_index);
  compare_with_interpreter(kernel, arguments);
}

TEST_CASE("a variable hides no name that Metal's source needs") {
  const std::vector<std::string> names{"access",       "args",          "as_type",
                                       "atomic_int",   "class",         "constant",
                                       "device",       "exp",           "global",
                                       "fma",          "half4",         "metal",
                                       "mem_flags",    "new",           "not",
                                       "precise",      "packed_float4", "select",
                                       "table",        "template",      "texture2d",
                                       "threadgroup",  "uchar",         "uint3",
                                       "simd_shuffle", "vertex",        "threadgroup_barrier"};
  KernelWriter w{"vertex"};
  const auto first = w.declare_tensor_argument("texture2d", {f32, {dynamic, 4}});
  const auto picture = w.declare_tensor_argument("access", {f32, {dynamic, 4}});
  const auto counter = w.declare_tensor_argument("memory_order_relaxed", {i32, {1}});
  w.set_group_size({32});
  const Value item = w.local_id(0);
  const Array numbers = small_numbers(f32, {32, 5});
  Arguments arguments{numbers.view({32, 4}, {5, 1}),
                      small_numbers(f32, {32, 4}).in(Storage::texture_2d), Array{i32, {1}, {0}}};
  const Value sum = w.load(picture, {item, 0}, {4});
  std::vector<Value> sums{sum};
  for (const std::string& name : names) {
    sums.push_back(sums.back() + w.declare_scalar_argument(name, f32));
    arguments.emplace_back(Scalar{1.0f});
  }
  const Value other = w.subgroup_sum(sums.back(), 2) + exp(sum * 0);
  w.barrier();
  w.atomic(Atomic::add, counter, 1, {0});
  const Value tabled = gather(w.declare_constant_tile({{1.0f, 2.0f}}), {0, item % 2});
  w.store(first, select(sum > 0, fma(other, sum, tabled), other), {item, 0});
  compare_with_interpreter(w.emit_kernel(), arguments);
}

}  // namespace
}  // namespace tw::test
