// Writes the library that library_test.cpp calls.

#include "aot/formulas.hpp"
#include "tilewright/ahead_of_time.hpp"
#include "tilewright/kernels.hpp"
#include "tilewright/stages.hpp"

namespace tw::test::shipped {

struct Stamp {
  int number = 1;
};

}  // namespace tw::test::shipped

BOOST_HANA_ADAPT_STRUCT(tw::test::shipped::Stamp, number);

namespace tw::test::shipped {
namespace {

const TensorInfo row{f32, {dynamic}};
const TensorInfo matrix{f32, {dynamic, dynamic}};

/// The names and the message are ones that C would stumble over.
Kernel scale() {
  KernelWriter w{"scale */ \"%s"};
  const auto in = w.declare_tensor_argument("class", matrix);
  const auto out = w.declare_tensor_argument("error", matrix);
  const auto factor = w.declare_scalar_argument("größe */", f32);
  w.require(in.dim(0) == out.dim(0), R"(100%s "equal" ??/ \)");
  const auto [y, x] = w.cover(out, {1, 4});
  w.store(out, w.load(in, {y, x}, {4}) * factor, {y, x});
  return w.emit_kernel();
}

/// With a shift of 0 it could work in place, but that is known only at a launch.
Kernel shift() {
  KernelWriter w{"shift"};
  const auto in = w.declare_tensor_argument("in", row);
  const auto out = w.declare_tensor_argument("out", row);
  const auto by = w.declare_scalar_argument("by", index);
  const auto [i] = w.cover(out, {1});
  w.store(out, w.load(in, {i + by}), {i});
  return w.emit_kernel();
}

Kernel scalars() {
  KernelWriter w{"scalars"};
  const auto out = w.declare_tensor_argument("out", row);
  for (int at = 0; const DataType type : {boolean, i8, u16, i64, f16, bf16, f32})
    w.store(out, cast(w.declare_scalar_argument(std::string{name_of(type)}, type), f32), {at++});
  return w.emit_kernel();
}

/// It fails unless formula number `which` of `a` and `b` is `result`.
void formulas(HostWriter& w, DataType type) {
  const Value a = w.declare_scalar_argument("a", type);
  const Value b = w.declare_scalar_argument("b", type);
  const Value which = w.declare_scalar_argument("which", i32);
  const Value result = w.declare_scalar_argument("result", type);
  for (int number = 0; const Value& formula : integer_formulas(a, b))
    w.require((which != number++) | (formula == result));
}

Kernel stamp(const Stamp& settings) {
  KernelWriter w{"stamp"};
  const auto out = w.declare_tensor_argument("out", row);
  const auto [i] = w.cover(out, {1});
  w.specialise(
      out.dim(0) == 2, [&] { w.store(out, -1.0F, {i}); },
      [&] { w.store(out, static_cast<float>(settings.number), {i}); });
  return w.emit_kernel();
}

/// out = in + table, where `in` is a texture and `table` an image buffer that the kernel owns.
Kernel add_table() {
  KernelWriter w{"add_table"};
  const auto in =
      w.declare_tensor_argument("in", {f32, {dynamic, dynamic, dynamic}, Storage::texture_2d});
  const auto table = w.declare_tensor_argument("table", {f32, {dynamic}});
  const auto nibbles = w.declare_tensor_argument("nibbles", {u4, {dynamic}});
  const auto out = w.declare_tensor_argument("out", {f32, {dynamic, dynamic, dynamic}});
  const auto [y, x, c] = w.cover(out, {1, 1, 4});
  w.store(
      out,
      w.load(in, {y, x, c}, {4}) + w.load(table, {c}, {4}) * cast(w.load(nibbles, {c}, {4}), f32),
      {y, x, c});
  return w.emit_kernel().with_owned<float>("table", {10, 20, 30, 40, 50, 60}, {6},
                                           Storage::image_buffer);
}

/// Long rows are summed in parts.
void sum(HostWriter& w) {
  const auto x = w.declare_tensor_argument("x", row);
  const auto out = w.declare_tensor_argument("out", {f32, {1, 1}});
  const Kernel sum_rows = kernels::reduce(w.target(), matrix, kernels::Reduction::sum, 1).kernel();
  const auto in_one = [&](const TensorOperand& values, const Value& count) {
    w.launch(sum_rows, {w.view(values, {1, count}), out});
  };
  w.require(x.stride(0) == 1, "x must be dense");
  w.if_else(
      x.dim(0) % 100 == 0,
      [&] {
        const auto parts = w.temporary(f32, {x.dim(0) / 100, 1});
        w.launch(sum_rows, {w.view(x, {parts.dim(0), 100}), parts});
        in_one(parts, parts.dim(0));
      },
      [&] { in_one(x, x.dim(0)); });
}

/// Scales by 2, and then by 3, through one launcher and a window.
void twice(HostWriter& w) {
  const auto make = [](const Device& device) {
    return staged_launcher(device, "twice", 2,
                           [launch = device.compile(scale())](const Stages& stages) {
                             stages.add(launch, {stages.tensor(0), stages.tensor(0), 2.0F});
                             stages.add(launch, {stages.tensor(0), stages.tensor(0), 3.0F});
                             stages.add(launch.on({{0, 1}, {1, 3}}),
                                        {stages.tensor(0).slice(0, 1, 2), stages.tensor(1), 1.0F});
                           });
  };
  w.replay(make, {w.declare_tensor_argument("x", matrix), w.declare_tensor_argument("y", matrix)},
           {{Shape{2, 3}, Shape{1, 3}}});
}

void gemm(HostWriter& w) {
  const Kernel general = kernels::gemm(w.target(), {}).kernel();
  const HostOperands operands = w.declare_arguments_of(general);
  w.replay([](const Device& device) { return kernels::Gemm{device}.launcher(); }, operands,
           {{Shape{3, 8192}, Shape{8192, 5}, Shape{3, 5}}}, [&] { w.launch(general, operands); });
}

/// On an H100 it has a setup function.
Kernel half_gemm(const Target& target) { return kernels::gemm(target, {.type = f16}).kernel(); }

}  // namespace
}  // namespace tw::test::shipped

int main(int argc, char** argv) {
  using namespace tw;                 // NOLINT(*-using-namespace)
  using namespace tw::test::shipped;  // NOLINT(*-using-namespace)
  Generator generator;
  if (argc > 2 && std::string_view{argv[2]} == "nvidia-h100") {
    generator.add("gemm", half_gemm);
    return generator.run(argc, argv);
  }
  generator.add("scale", scale());
  generator.add("shift", shift());
  generator.add("scalars", scalars());
  generator.add("add_table", add_table());
  generator.add("sum", sum);
  generator.add("twice", twice);
  generator.add("gemm", gemm);
  for (const DataType type : {i8, u32, i64})
    generator.add("formulas_" + std::string{name_of(type)},
                  [type](HostWriter& w) { formulas(w, type); });
  generator.add("stamp", [](HostWriter& w) {
    const Tunable<Stamp> tunable{"stamp", {}, stamp};
    w.launch(tunable, w.declare_arguments_of(tunable.kernel()), {TW_TUNING_FILE, "Some Device"});
  });
  return generator.run(argc, argv);
}
