#include "harness/harness.hpp"
#include "tilewright/tilewright.hpp"

namespace tw::test {
namespace {

auto add_scaled() {
  return define_kernel("add_scaled", {"x", "row", "factor"},
                       [](KernelWriter& w, const TensorOf<float, 2>& x,
                          const TensorOf<std::int32_t, 1>& row, const ScalarOf<float>& factor) {
                         const auto [i, j] = w.cover(x, {1, 2});
                         const Value addend = factor * cast(w.load(row, {j}, {2}), f32);
                         w.store(x, w.load(x, {i, j}, {1, 2}) + addend, {i, j});
                       });
}

TEST_CASE("a typed kernel launches with typed tensors") {
  const TypedTensor<float, 2> x{device().upload(std::vector<float>{1, 2, 3, 4, 5, 6}, {2, 3})};
  const TypedTensor<int, 1> row{device().upload(std::vector{10, 20, 30}, {3})};
  const auto launch = device().compile(add_scaled());
  const Event first = launch(x, row, 1.0f);
  launch.after({first})(x, row, 0.5f);
  CHECK(x.download() == std::vector<float>{16, 32, 48, 19, 35, 51});
  check_error([&] { launch.untyped()(x.tensor(), x.tensor(), 1.0f); }, {"\"row\""});
}

TEST_CASE("a typed kernel is a kernel like any other") {
  const Array x{f32, {1, 3}, {1, 2, 3}};
  const Array row{i32, {3}, {10, 20, 30}};
  run(add_scaled(), {x, row, 2.0f}, [&] { check_values(x, {21, 42, 63}); });
}

TEST_CASE("parameters have one name each, or are numbered") {
  const auto body = [](KernelWriter& w, const TensorOf<int, 1>& out, const ScalarOf<int>& value) {
    w.store(out, value, {0});
  };
  const auto launch = device().compile(define_kernel("put", body));
  const TypedTensor<int, 1> foreign{Device::best().allocate(i32, {1})};
  CHECK(check_error([&] { launch(foreign, 1); }, {"\"arg0\""}) == __LINE__);
  check_error([&] { (void)define_kernel("put", {"out"}, body); }, {"1 name", "2 parameters"});
}

TEST_CASE("a typed tensor checks what it is made from") {
  const Tensor tensor = device().allocate(f32, {2, 3});
  check_error([&] { (void)TypedTensor<int, 2>{tensor}; }, {"i32", "f32[2, 3]"});
  check_error([&] { (void)TypedTensor<float, 1>{tensor}; }, {"rank 1", "f32[2, 3]"});
}

}  // namespace
}  // namespace tw::test
