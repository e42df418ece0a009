#include <numeric>

#include "harness/harness.hpp"
#include "support/scalars.hpp"
#include "tilewright/tilewright.hpp"

namespace tw::test {
namespace {

/// Checks that the last line of `write` is refused for OpenGL ES 3.1, and gives the error's line.
unsigned refused_line(const std::function<void(KernelWriter&, const TensorOperand&)>& write,
                      std::string_view cause) {
  KernelWriter w{"refused"};
  write(w, w.declare_tensor_argument("x", {i32, {dynamic}}));
  const Kernel kernel = w.emit_kernel();
  return check_error([&] { (void)generate(kernel, Target::named("gles-3.1")); },
                     {"gles-3.1", cause});
}

TEST_CASE("what GLSL ES lacks is refused by its name, the target's and the user's line") {
  using Writer = KernelWriter&;
  using X = const TensorOperand&;
  for (const DataType type : {i64, u64, f64}) {
    const auto widens = [&](Writer w, X x) { (void)cast(w.load(x, {0}), type); };
    CHECK(refused_line(widens, name_of(type)) == __LINE__ - 1);
  }
  const auto prints = [](Writer w, X x) { w.print("x", w.load(x, {0})); };
  CHECK(refused_line(prints, "print") == __LINE__ - 1);
  const auto overflows = [](Writer w, X x) { w.store(x, 1, {cast(w.load(x, {0}), index) * 4}); };
  CHECK(refused_line(overflows, "64-bit index") == __LINE__ - 1);
  const auto binds_five = [](Writer w, X x) {
    for (const char* name : {"a", "b", "c", "d"})
      w.store(w.declare_tensor_argument(name, {i32, {1}}), w.load(x, {0}), {0});
  };
  CHECK(refused_line(binds_five, "4 buffers, and \"d\"") == __LINE__ - 2);
}

Kernel small_arithmetic() {
  KernelWriter w{"small"};
  const auto bytes = w.declare_tensor_argument("bytes", {u8, {dynamic}});
  const auto shorts = w.declare_tensor_argument("shorts", {i16, {dynamic}});
  const auto halves = w.declare_tensor_argument("halves", {f16, {dynamic}});
  const auto [i] = w.cover(bytes, {4});
  const Value byte = w.load(bytes, {i}, {4});
  const Value half = w.load(halves, {i}, {4});
  w.store(bytes, byte * byte + 1, {i});
  w.store(shorts, cast(byte, i16) * -200 / 3, {i});
  w.store(halves, cast(cast(half * half + 0.5, f32) * 1024 * 1024 / 0x1p20, f16), {i});
  return w.emit_kernel();
}

TEST_CASE("precision by type keeps integers exact, and widens before it computes in 32 bits") {
  Target target = device().target();
  target.gles.precision_by_type = true;
  const std::string source = generate(small_arithmetic(), target).source();
  CHECK(source.find("lowp uvec4") != std::string::npos);
  CHECK(source.find("mediump vec4") != std::string::npos);
  CHECK(generate(small_arithmetic(), device().target()).source().find("mediump") ==
        std::string::npos);

  const Array bytes{u8, {5}, {0, 15, 16, 200, 255}};
  const Array shorts{i16, {5}};
  const Array halves{f16, {5}, {0, -1.5, 3, 0.25, 20}};
  Backend{"", target, device()}.run(small_arithmetic(), {bytes, shorts, halves});
  check_values(bytes, {1, 226, 1, 65, 2});
  check_values(shorts, {0, -1000, -1066, 8512, 4845});
  check_values(halves, {0.5, 2.75, 9.5, 0.5625, 400.5});
}

TEST_CASE("explicit f16 needs its extension") {
  Target target = Target::named("gles-3.1");
  target.gles.explicit_f16 = true;
  check_error([&] { (void)generate(small_arithmetic(), target); }, {"gles-3.1", "float16"});
  target.has_f16 = true;
  CHECK(generate(small_arithmetic(), target).source().find("f16vec4") != std::string::npos);
  const Array halves{f16, {1}, {3}};
  Backend{"", target}.run(small_arithmetic(), {Array{u8, {1}}, Array{i16, {1}}, halves});
  check_values(halves, {9.5});
}

TEST_CASE("neighbours in one word keep each other's bytes, in tensors and in full local memory") {
  constexpr int items = 64;
  KernelWriter w{"neighbours"};
  const auto bytes = w.declare_tensor_argument("bytes", {i8, {dynamic}});
  const auto flags = w.declare_tensor_argument("flags", {boolean, {dynamic}});
  // At a word for each element, it would not fit.
  const auto shared =
      w.declare_local_tile("shared", {i8, {2, device().target().local_memory_bytes / 4}});
  w.set_group_size({items});
  const auto [i] = w.cover(bytes, {1});
  w.store(shared, w.load(bytes, {i}), {1, w.local_id(0)});
  w.barrier();
  const Value other = w.load(shared, {1, w.local_id(0) ^ 1});
  w.store(bytes, other, {i});
  w.store(flags, other < 0, {i});

  constexpr int count = 100 * items;
  std::vector<std::int8_t> before(count + 2);
  for (int n = 0; n < count + 2; ++n) before[n] = static_cast<std::int8_t>(n * 37);
  std::vector<std::int8_t> after = before;
  std::vector<Scalar> signs;
  for (int n = 0; n < count; ++n) {
    after[n + 1] = before[(n ^ 1) + 1];
    signs.emplace_back(after[n + 1] < 0);
  }
  const Array memory{i8, {count + 2}, before};
  const Array negative{boolean, {count}, {true}};
  run(w.emit_kernel(), {memory.view({count}, {1}, 1), negative}, [&] {
    check_values(memory, after);
    check_values(negative, signs);
  });
}

TEST_CASE("a large table fills vectors of four words, however it is read") {
  constexpr int size = 1001;
  const std::vector<std::pair<DataType, std::string>> declarations{
      {f32, "const vec4 table[251]"},
      {f16, "const uvec4 table[126]"},
      {i8, "const uvec4 table[63]"},
      {boolean, "const uvec4 table[63]"}};
  for (const auto& [type, declaration] : declarations) {
    std::vector<Scalar> values;
    values.reserve(size);
    for (int n = 0; n < size; ++n)
      values.push_back(convert(n * n % 251 % (n % 7 + 1) * (n % 3 - 1), type));
    KernelWriter w{"look_up"};
    const auto backwards = w.declare_tensor_argument("backwards", {type, {size}});
    const auto whole = w.declare_tensor_argument("whole", {type, {size}});
    const Value table = w.declare_constant_tile({values, {size}, type});
    w.for_range(0, size, 1,
                [&](const Value& n) { w.store(backwards, gather(table, {n}), {size - 1 - n}); });
    w.store(whole, table, {0});
    const Kernel kernel = w.emit_kernel();
    CHECK(generate(kernel, device().target()).source().find(declaration) != std::string::npos);

    const Array reversed{type, {size}};
    const Array copied{type, {size}};
    run(kernel, {reversed, copied}, [&] {
      check_values(reversed, std::vector<Scalar>{values.rbegin(), values.rend()});
      check_values(copied, values);
    });
  }
}

TEST_CASE("under index_fits, an index still shifts by up to 63") {
  KernelWriter w{"shift"};
  const auto counts = w.declare_tensor_argument("counts", {i32, {4}});
  const auto out = w.declare_tensor_argument("out", {i32, {3, 4}});
  const Value count = cast(w.load(counts, {0}, {4}), index);
  w.store(out, cast(w.constant(index, 1000) >> count, i32), {0, 0});
  w.store(out, cast(w.constant(index, -1000) >> count, i32), {1, 0});
  w.store(out, cast(w.constant(index, 1000) << count, i32), {2, 0});
  Target target = device().target();
  target.gles.index_fits = true;
  const Tensor result = device().allocate(i32, {3, 4});
  device().compile(w.emit_kernel(), target)(device().upload(std::vector{1, 32, 35, 65}, {4}),
                                            result);
  CHECK(result.download<int>() ==
        std::vector{500, 0, 0, 500, -500, -1, -1, -500, 2000, 0, 0, 2000});
}

TEST_CASE("index_fits lifts the limit on sizes that are multiplied") {
  KernelWriter w{"flatten"};
  const auto src = w.declare_tensor_argument("src", {i32, {dynamic, dynamic}});
  const auto dst = w.declare_tensor_argument("dst", {i32, {dynamic}});
  const auto [i] = w.cover(dst, {1});
  w.store(dst, w.load(src, {i}, {}, Sampler{}.fold(0, 1)), {i});
  const Kernel kernel = w.emit_kernel();

  std::vector<int> values(120'000);
  std::iota(values.begin(), values.end(), 0);
  const Tensor rows = device().upload(values, {40'000, 3});
  const Tensor flat = device().allocate(i32, {120'000});
  Target target = device().target();
  check_error([&] { device().compile(kernel, target)(rows, flat); }, {"above 32768", "index_fits"});
  target.gles.index_fits = true;
  device().compile(kernel, target)(rows, flat);
  CHECK(flat.download<int>() == values);
  CHECK(generate(kernel, target)
            .plan({TensorGeometry{rows.shape()}, TensorGeometry{flat.shape()}})
            .group_counts[0] > 0);
  // The promise is about the kernel's arithmetic, and no buffer may pass 32 bits.
  check_error([&] { (void)generate(kernel, target, {.facts = {.wide_index = true}}); },
              {"no 64-bit index"});
}

}  // namespace
}  // namespace tw::test
