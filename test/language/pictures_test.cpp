#include <algorithm>

#include "language/cases.hpp"

namespace tw::test {
namespace {

int level_at(int n) { return n * 37 % 101; }

TEST_CASE("a stencil's slices of one load are right in the interior and at every border") {
  constexpr int rows = 14;
  constexpr int columns = 101;
  for (const Border border : {Border::clamp, Border::fill}) {
    KernelWriter w{"stencil"};
    const auto src = w.declare_tensor_argument("src", {u8, {dynamic, dynamic}});
    const auto dst = w.declare_tensor_argument("dst", {i32, {dynamic, dynamic}});
    const auto [y, x] = w.cover(dst, {4, 32});
    const Value around = cast(w.load(src, {y - 1, x - 1}, {6, 34}, Sampler{}.border(border)), i32);
    const auto formula = [](const auto& at) {
      return at(0, 1) + at(1, 0) * 2 + at(1, 2) * 3 - at(2, 2) * 5;
    };
    w.store(dst, formula([&](int dy, int dx) { return around.view({dy, dx}, {4, 32}); }), {y, x});

    const Scalars expected = tabulate(rows, columns, [&](int row, int column) {
      return formula([&](int dy, int dx) {
        const int r = std::clamp(row + dy - 1, 0, rows - 1);
        const int c = std::clamp(column + dx - 1, 0, columns - 1);
        const bool is_inside = r == row + dy - 1 && c == column + dx - 1;
        return is_inside || border == Border::clamp ? level_at(r * columns + c) : 0;
      });
    });
    const Array found{i32, {rows, columns}};
    run(w.emit_kernel(), {Array{u8, {rows, columns}, tabulate(rows * columns, level_at)}, found},
        [&] { check_values(found, expected); });
  }
}

TEST_CASE("channels of interleaved pixels are taken apart and joined, with or without gaps") {
  constexpr int rows = 3;
  constexpr int columns = 38;
  // NVIDIA's GPUs move whole vectors only where those are aligned, as they are in some rows here.
  std::vector<Backend> chosen = backends();
  if (!chosen.front().target)
    chosen.push_back({"the interpreter, lowered for an H100", Target::named("nvidia-h100")});
  for (const auto& [type, channels] : {std::pair{u8, 3}, std::pair{f32, 2}, std::pair{i16, 4}}) {
    KernelWriter w{"pixels"};
    const auto src = w.declare_tensor_argument("src", {type, {dynamic, dynamic, channels}});
    const auto dst = w.declare_tensor_argument("dst", {type, {dynamic, dynamic, channels}});
    const auto sums = w.declare_tensor_argument("sums", {i32, {dynamic, dynamic, 1}});
    const auto at = w.cover(dst, {1, 16, channels});
    const Value pixels = cast(w.load(src, {at[0], at[1], 0}, {1, 16, channels}), i32);
    const std::vector<Value> planes = split(pixels, 2, channels);
    std::vector<Operand> turned;
    turned.reserve(channels);
    for (int channel = 1; channel <= channels; ++channel)
      turned.emplace_back(planes[channel % channels] + channel);
    w.store(dst, cast(join(turned, 2), type), {at[0], at[1], 0});
    w.store(sums, reduce_sum(pixels, 2), {at[0], at[1], 0});
    const Kernel kernel = w.emit_kernel();

    for (const int pitch : {channels, channels + 1}) {
      const int count = channels;
      const Shape shape{rows, columns, count};
      const Shape strides{std::int64_t{columns} * pitch, pitch, 1};
      const Array given{type, {rows * strides[0]}, tabulate(rows * columns * pitch, level_at)};
      const Array found = Array{type, given.shape()}.view(shape, strides);
      const Array totals{i32, {rows, columns, 1}};
      const auto check = [&] {
        check_values(found, tabulate(rows * columns, count, [&](int pixel, int channel) {
                       return level_at(pixel * pitch + (channel + 1) % count) + channel + 1;
                     }));
        check_values(totals, tabulate(rows * columns, [&](int pixel) {
                       int total = 0;
                       for (int channel = 0; channel < count; ++channel)
                         total += level_at(pixel * pitch + channel);
                       return total;
                     }));
      };
      run_on(chosen, kernel, {given.view(shape, strides), found, totals}, check);
    }
  }
}

}  // namespace
}  // namespace tw::test
