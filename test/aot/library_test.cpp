#include <deque>
#include <numeric>

#include "aot/formulas.hpp"
#include "runtime/host.hpp"
#include "shipped.h"
#include "tilewright/ahead_of_time.hpp"
#include "tilewright/encoding.hpp"

namespace tw::test {
namespace {

/// The generated library, on the queue of the default device.
struct Shipped {
  explicit Shipped(const char* target = nullptr,
                   cl_command_queue queue = opencl::queue_of(device())) {
    ran(shipped_open(queue, target, &library, &error));
  }
  Shipped(const Shipped&) = delete;
  Shipped& operator=(const Shipped&) = delete;
  ~Shipped() { shipped_close(library); }

  tw_tensor* of(const Tensor& tensor) {
    const Tensor& kept = tensors.emplace_back(tensor);
    tw_tensor& described =
        descriptions.emplace_back(tw_tensor{opencl::memory_of(kept),
                                            tensor.type() == u4 ? TW_U4 : TW_F32,
                                            static_cast<int>(kept.shape().size()),
                                            {},
                                            kept.strides().data(),
                                            kept.offset()});
    std::ranges::copy(kept.shape(), described.shape);
    return &described;
  }
  void ran(tw_status status) const { REQUIRE_MESSAGE(status == TW_OK, std::string{error.message}); }
  void refused(tw_status status, std::string_view reason) const {
    CHECK(status == TW_BAD_ARGUMENT);
    CHECK_MESSAGE(std::string_view{error.message}.find(reason) != std::string::npos,
                  std::string{error.message});
  }

  shipped_library* library = nullptr;
  tw_error error{};
  std::deque<Tensor> tensors;
  std::deque<tw_tensor> descriptions;
};

Tensor counting_matrix(int rows, int columns) {
  return counting(rows * columns).view({rows, columns}, {columns, 1}, 0);
}

TEST_CASE(
    "generated C scales dense, strided, shared and empty tensors, with any target that suits") {
  for (const char* target : {static_cast<const char*>(nullptr), "opencl-1.2"}) {
    Shipped c{target};
    const auto scale = [&](const Tensor& in, const Tensor& out) {
      c.ran(shipped_scale(c.library, c.of(in), c.of(out), 2, &c.error));
    };
    const Tensor x = counting_matrix(3, 8);
    const Tensor y = device().allocate(f32, {3, 8});
    scale(x, y);
    CHECK(y.download<float>() == multiples(2, 24));
    scale(y, y);
    CHECK(y.download<float>() == multiples(4, 24));
    scale(x.view({2, 2}, {1, 8}, 1), y.view({2, 2}, {2, 1}, 0));
    CHECK(y.view({5}, {1}, 0).download<float>() == Floats{2, 18, 4, 20, 16});
    scale(x.slice(1, 0, 3), x.slice(1, 5, 8));
    CHECK(x.slice(0, 2, 3).download<float>() == Floats{16, 17, 18, 19, 20, 32, 34, 36});
    const tw_tensor empty{nullptr, TW_F32, 2, {0, 8}, nullptr, 0};
    c.ran(shipped_scale(c.library, &empty, &empty, 2, nullptr));
    if (target != nullptr) CHECK(std::string{shipped_target(c.library)} == target);
  }
}

TEST_CASE_FIXTURE(Shipped, "generated C refuses bad arguments by name, and runs nothing") {
  const Tensor x = counting_matrix(3, 4);
  const auto scale_into = [&](const tw_tensor* out) {
    return shipped_scale(library, of(x), out, 2, &error);
  };
  const auto spoilt = [&](const auto& spoil) {
    tw_tensor* tensor = of(counting_matrix(3, 4));
    spoil(*tensor);
    return scale_into(tensor);
  };
  const Host other;
  const cl::Buffer foreign = other.buffer(Floats(12));
  const cl::Buffer constant{cl::Context{opencl::context_of(device()), true}, CL_MEM_READ_ONLY, 48};
  refused(scale_into(nullptr), R"(shipped_scale: "error" is null)");
  refused(spoilt([](tw_tensor& t) { t.type = TW_I32; }),
          "a tensor of f32[?, ?], but it is one of i32[3, 4]");
  refused(spoilt([](tw_tensor& t) { t.rank = 1; }), "one of f32[3]");
  refused(spoilt([](tw_tensor& t) { t.rank = 99; }), "0 to 6 axes");
  refused(spoilt([](tw_tensor& t) { t.shape[1] = -4; }), "negative");
  refused(spoilt([](tw_tensor& t) { t.offset = 1; }), "needs 52 bytes, and its memory has 48");
  refused(spoilt([](tw_tensor& t) { t.shape[0] = t.offset = INT64_MAX; }), "too large");
  refused(spoilt([](tw_tensor& t) { t.memory = nullptr; }), "has no memory");
  refused(spoilt([&](tw_tensor& t) { t.memory = foreign(); }), "another context");
  refused(spoilt([&](tw_tensor& t) { t.memory = constant(); }), "read-only");
  refused(spoilt([](tw_tensor& t) { t.shape[0] = 2; }),
          "class.dim(0) == error.dim(0): 100%s \"equal\" ?\?/ \\; class is f32[3, 4]; error is "
          "f32[2, 4]");
  refused(scale_into(of(counting(12).view({3, 4}, {2, 1}, 0))), "overlap one another");
  refused(scale_into(of(x.slice(1, 1, 4))), "not the same view");
  cl::Buffer whole{opencl::memory_of(x), true};
  const cl_buffer_region region{0, 48};
  const cl::Buffer part =
      whole.createSubBuffer(CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION, &region);
  refused(spoilt([&](tw_tensor& t) { t.memory = part(); }), "overlapping buffers");
  const Tensor flat = x.view({12}, {1}, 0);
  refused(shipped_shift(library, of(flat), of(flat), 1, &error), "not known to work in place");
  refused(shipped_scale(nullptr, of(x), of(x), 2, &error), "the library is null");
  refused(shipped_twice(library, of(x), of(x), &error), "no code for arguments of these shapes");
  refused(
      shipped_twice(library, of(x.view({2, 3}, {3, 1}, 0)), of(x.view({1, 3}, {3, 1}, 4)), &error),
      "overlap");
  CHECK(x.download<float>() == multiples(1, 12));

  shipped_library* none = library;
  CHECK(shipped_open(opencl::queue_of(device()), "mali-g710", &none, &error) == TW_NO_TARGET);
  CHECK(none == nullptr);
  CHECK(std::string{error.message}.ends_with(
      "there is code for mali-g710, cpu-avx2, cpu-neon, opencl-1.2"));
}

TEST_CASE_FIXTURE(Shipped, "generated C passes each type of scalar, and an index past 32 bits") {
  const Tensor out = counting(7);
  ran(shipped_scalars(library, of(out), true, -5, 65535, -(std::int64_t{1} << 40), 0x8001, 0x4049,
                      0.1F, &error));
  CHECK(out.download<float>() == Floats{1, -5, 65535, -0x1p40F, -0x1p-24F, 3.140625F, 0.1F});
  ran(shipped_shift(library, of(counting(7)), of(out), (std::int64_t{1} << 32) + 1, &error));
  CHECK(out.download<float>() == Floats(7));
  ran(shipped_shift(library, of(counting(7)), of(out), 1, &error));
  CHECK(out.download<float>() == Floats{1, 2, 3, 4, 5, 6, 0});
}

template <class T>
void check_formulas(Shipped& c,
                    tw_status (*check)(shipped_library*, T, T, std::int32_t, T, tw_error*)) {
  KernelWriter w{"formulas"};
  const auto out = w.declare_tensor_argument("out", {data_type_of<T>, {dynamic}});
  const Value first = w.declare_scalar_argument("a", data_type_of<T>);
  int count = 0;
  for (const Value& formula :
       shipped::integer_formulas(first, w.declare_scalar_argument("b", data_type_of<T>)))
    w.store(out, formula, {count++});
  const Kernel kernel = w.emit_kernel();
  using Limits = std::numeric_limits<T>;
  const std::array<T, 6> values{Limits::min(), static_cast<T>(-1), 0, 7, 100, Limits::max()};
  for (const T a : values) {
    for (const T b : values) {
      std::vector<T> results(count);
      interpret(kernel, {HostTensor::of(results, {count}), a, b});
      for (int which = 0; which < count; ++which) {
        c.ran(check(c.library, a, b, which, results[which], &c.error));
        CHECK(check(c.library, a, b, which, results[which] ^ 1, nullptr) == TW_BAD_ARGUMENT);
      }
    }
  }
}

TEST_CASE_FIXTURE(Shipped, "generated C computes integers as the interpreter does") {
  check_formulas(*this, shipped_formulas_i8);
  check_formulas(*this, shipped_formulas_u32);
  check_formulas(*this, shipped_formulas_i64);
}

TEST_CASE_FIXTURE(Shipped,
                  "generated C takes textures and nibbles, and uploads what a kernel owns") {
  const Tensor in = device().upload(multiples(1, 12), {1, 2, 6}, Storage::texture_2d);
  const Tensor nibbles = device().upload(u4, encode(u4, Floats{9, 9, 1, 2, 3, 0, 1, 2}), {8});
  const Tensor out = device().allocate(f32, {1, 2, 6});
  ran(shipped_add_table(library, of(in), of(nibbles.slice(0, 2, 8)), of(out), &error));
  CHECK(out.download<float>() == Floats{10, 41, 92, 3, 54, 125, 16, 47, 98, 9, 60, 131});
  refused(shipped_add_table(library, of(out), of(nibbles), of(out), &error),
          "must be a texture_2d");
  tw_tensor* narrower = of(device().allocate(f32, {1, 3, 6}, Storage::texture_2d));
  narrower->shape[1] = 2;
  refused(shipped_add_table(library, narrower, of(nibbles), of(out), &error), "needs 2 texels");
  tw_tensor* odd = of(nibbles);
  odd->offset = 1;
  refused(shipped_add_table(library, of(in), odd, of(out), &error), "two elements in a byte");
}

TEST_CASE_FIXTURE(Shipped, "generated C takes the tuned configuration of each class of shapes") {
  const auto stamp = [&](const Tensor& out) {
    ran(shipped_stamp(library, of(out), &error));
    return out.download<float>().back();
  };
  CHECK(stamp(counting(8)) == 2);
  CHECK(stamp(counting(5)) == 3);
  CHECK(stamp(counting(16).view({8}, {2}, 0)) == 4);
  CHECK(stamp(counting(4)) == 1);
  CHECK(stamp(counting(16)) == 1);
  CHECK(stamp(counting(2)) == -1);
}

TEST_CASE("generated C runs its stages in order, on a queue that keeps none too") {
  const cl::CommandQueue own{opencl::queue_of(device()), true};
  const cl::CommandQueue queue{cl::Context{opencl::context_of(device()), true},
                               cl::Device{opencl::device_of(device()), true},
                               CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE};
  for (const cl::CommandQueue& each : {own, queue}) {
    Shipped c{nullptr, each()};
    const Tensor total = counting_matrix(1, 1);
    for (const int count : {300, 77, 5000, 100}) {
      c.ran(shipped_sum(c.library, c.of(counting(count + 1).slice(0, 1, count + 1)), c.of(total),
                        &c.error));
      each.finish();
      CHECK(total.download<float>()[0] == count * (count + 1) / 2);
    }
    c.refused(shipped_sum(c.library, c.of(counting(8).view({4}, {2}, 0)), c.of(total), &c.error),
              "x must be dense");
    const Tensor y = counting_matrix(1, 3);
    c.ran(shipped_twice(c.library, c.of(counting_matrix(2, 3)), c.of(y), &c.error));
    each.finish();
    CHECK(y.download<float>() == Floats{0, 24, 30});
  }
}

TEST_CASE_FIXTURE(Shipped, "generated C multiplies at the shape that it replays, and at others") {
  for (const auto [m, n, k] : {std::array{3, 5, 8192}, std::array{37, 41, 19}}) {
    const auto numbers = [](int count, int period) {
      Floats values(count);
      for (int i = 0; i < count; ++i) values[i] = static_cast<float>(i % period - 2);
      return values;
    };
    const Floats a = numbers(m * k, 7);
    const Floats b = numbers(k * n, 11);
    Floats expected(m * n);
    for (int i = 0; i < m * n * k; ++i)
      expected[i / k] += a[i / k / n * k + i % k] * b[i % k * n + i / k % n];
    const Tensor c = device().allocate(f32, {m, n});
    ran(shipped_gemm(library, of(device().upload(a, {m, k})), of(device().upload(b, {k, n})), of(c),
                     &error));
    CHECK(c.download<float>() == expected);
  }
}

TEST_CASE("a generator refuses what C could not call") {
  const auto generate = [](const std::function<void(HostWriter&)>& write,
                           const char* target = "cpu-avx2") {
    Generator generator;
    generator.add("f", write);
    (void)generator.generate("library", {Target{}, Target::named(target)});
  };
  const auto check_refused = [&](const std::function<void(HostWriter&)>& write,
                                 std::string_view reason) {
    check_error([&] { generate(write); }, {reason});
  };
  check_error([] { Generator{}.add("a-b", scale()); }, {"\"a-b\"", "a_b can"});
  check_error([] { Generator{}.add("open", scale()); }, {"\"open\" already"});
  check_error([&] { generate([](HostWriter&) {}, "metal-3"); }, {"OpenCL", "metal-3"});
  check_refused([](HostWriter& w) { w.launch(scale(), {}); }, "\"in\" is missing");
  check_refused(
      [](HostWriter& w) {
        w.launch(scale(), {w.temporary(i32, {1}), w.temporary(f32, {1}), 1.0F});
      },
      "element type differs");
  check_refused([](HostWriter& w) { w.require(sqrt(w.declare_scalar_argument("x", f32)) > 1); },
                "sqrt of f32");
  check_refused(
      [](HostWriter& w) { w.declare_scalar_argument("x", w.target().has_f64 ? f64 : f32); },
      "other arguments for cpu-avx2");
  check_refused(
      [](HostWriter& w) {
        std::optional<TensorOperand> inner;
        w.if_else(w.declare_scalar_argument("x", boolean), [&] { inner = w.temporary(f32, {1}); });
        w.launch(scale(), {*inner, *inner, 1.0F});
      },
      "outside the branch");
}

}  // namespace
}  // namespace tw::test
