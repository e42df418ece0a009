#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>
#include <tilewright/kernels.hpp>

#include "classics/classic.hpp"

namespace bench::classics {
namespace {

namespace kernels = tw::kernels;

const std::vector<float>& floats(const Operands& in, std::size_t operand = 0) {
  return std::get<std::vector<float>>(in.matrices[operand].values());
}

template <class T>
std::function<double(Index)> listed(std::vector<T> values) {
  return [values = std::move(values)](Index position) { return values[position]; };
}

/// The `prepare` of a ready-made launcher.
auto ready_made(const Operands& in, const tw::Launcher& launch,
                const std::vector<tw::Argument>& after = {}) {
  return
      [=, &in](Blocks /*blocks*/, const tw::Tensor& out) { return in.start(launch, out, after); };
}

kernels::Monoid addition() { return {std::plus{}, 0}; }

Problem histogram(Operands& in, const tw::Shape& shape) {
  in.add_random(tw::u8, shape);
  std::vector<int> counts(256);
  for (const std::uint8_t level : std::get<std::vector<std::uint8_t>>(in.matrices[0].values()))
    ++counts[level];
  Problem problem{{tw::i32, {256}}, ready_made(in, kernels::count_bins(in.device)), listed(counts)};
  const Index group = in.is_on_cpu() ? 1 : 256;
  if (shape[0] % 65536 == 0)
    problem.hand_written = {{shape[0] / 65536 * group, 1, 1}, {group, 1, 1}, true};
  return problem;
}

tw::Kernel write_scatter_add(Blocks blocks) {
  tw::KernelWriter w{"scatter_add"};
  auto values = w.declare_tensor_argument("values", {tw::f32, {tw::dynamic}});
  auto bins = w.declare_tensor_argument("bins", {tw::i32, {tw::dynamic}});
  auto sums = w.declare_tensor_argument("sums", {tw::f32, {tw::dynamic}});
  const auto at = w.cover(values, {blocks.n});
  w.atomic(tw::Atomic::add, sums, w.load(values, {at[0]}, {blocks.n}),
           {w.load(bins, {at[0]}, {blocks.n})});
  return w.emit_kernel();
}

Problem scatter_add(Operands& in, const tw::Shape& shape) {
  in.add_random(tw::f32, {shape[0]});
  in.add_indices(shape[0], shape[1]);
  std::vector<double> sums(shape[1]);
  for (Index i = 0; i < shape[0]; ++i) sums[static_cast<Index>(in.at(1, i))] += in.at(0, i);
  const auto prepare = [&in, zeros = in.device.upload(std::vector<float>(shape[1]), {shape[1]})](
                           Blocks blocks, const tw::Tensor& out) {
    return [=, add = in.start(in.device.compile(write_scatter_add(blocks)), out)] {
      out.copy_from(zeros);
      add();
    };
  };
  return {{tw::f32, {shape[1]}}, prepare, listed(sums), 1e-4, {{1, 1, 1}, {1, 4, 1}, {1, 16, 1}}};
}

Problem sum(Operands& in, const tw::Shape& shape) {
  in.add_random(tw::f32, shape);
  return {{tw::f32, {1}},
          ready_made(in, kernels::reduce_lines(in.device, addition())),
          listed(std::vector{std::accumulate(floats(in).begin(), floats(in).end(), 0.0)}),
          1e-3};
}

Problem scan(Operands& in, const tw::Shape& shape) {
  in.add_random(tw::f32, shape);
  std::vector<double> sums(floats(in).begin(), floats(in).end());
  std::partial_sum(sums.begin(), sums.end(), sums.begin());
  return {{tw::f32, shape},
          ready_made(in, kernels::scan_lines(in.device, addition())),
          listed(sums),
          1e-4};
}

Problem compaction(Operands& in, const tw::Shape& shape) {
  in.add_random(tw::f32, shape);
  std::vector<float> kept = floats(in);
  std::erase_if(kept, [](float x) { return x <= 0; });
  const tw::Launcher launch = kernels::compact(in.device, [](const tw::Value& x) { return x > 0; });
  return {{tw::f32, {std::ssize(kept)}},
          ready_made(in, launch, {in.device.allocate(tw::i32, {1})}),
          listed(kept)};
}

Problem sort(Operands& in, const tw::Shape& shape) {
  in.add_random(tw::f32, shape);
  std::vector<float> sorted = floats(in);
  std::ranges::sort(sorted);
  const tw::Launcher launch =
      kernels::sort_lines(in.device, {.payload = kernels::Payload::indices});
  return {{tw::f32, shape},
          ready_made(in, launch, {in.device.allocate(tw::i32, shape)}),
          listed(sorted)};
}

Problem top_k(Operands& in, const tw::Shape& shape) {
  in.add_random(tw::f32, {shape[0], shape[1]});
  const auto expected = [=, &in](Index position) {
    const auto first = floats(in).begin() + position / shape[2] * shape[1];
    std::vector<float> row{first, first + shape[1]};
    std::ranges::nth_element(row, row.begin() + position % shape[2], std::greater{});
    return row[position % shape[2]];
  };
  const tw::Shape result{shape[0], shape[2]};
  return {{tw::f32, result},
          ready_made(in, kernels::top_k_of_lines(in.device), {in.device.allocate(tw::i32, result)}),
          expected};
}

template <int Axes>
Problem fft(Operands& in, const tw::Shape& shape) {
  const Index rows = shape[0];
  const Index columns = shape[1];
  in.add_random(tw::f32, {rows, columns, 2});
  const auto expected = [=, &in](Index position) {
    const auto turn = [](Index steps, Index whole) {
      return std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(steps % whole) /
                                 static_cast<double>(whole));
    };
    const Index row = position / 2 / columns;
    std::vector<std::complex<double>> turns(columns);
    for (Index x = 0; x < columns; ++x) turns[x] = turn(x * (position / 2 % columns), columns);
    const auto along = [&, &values = floats(in)](Index y) {
      std::complex<double> total;
      for (Index x = 0; x < columns; ++x)
        total += turns[x] * std::complex<double>{values[2 * (y * columns + x)],
                                                 values[2 * (y * columns + x) + 1]};
      return total;
    };
    std::complex<double> total = Axes == 1 ? along(row) : 0;
    for (Index y = 0; Axes == 2 && y < rows; ++y) total += along(y) * turn(y * row, rows);
    return position % 2 == 0 ? total.real() : total.imag();
  };
  return {{tw::f32, {rows, columns, 2}},
          ready_made(in, kernels::fft(in.device, {.axes = Axes})),
          expected,
          1e-5};
}

/// The lengths of the rows go from 0 up to twice the mean.
Problem sparse(Operands& in, const tw::Shape& shape) {
  const Index rows = shape[0];
  std::vector<std::int32_t> starts{0};
  for (Index row = 0; row < rows; ++row)
    starts.push_back(starts.back() + static_cast<int>((row + 1) * 7919 % (2 * shape[1] + 1)));
  in.add({starts, 1, rows + 1}, {rows + 1});
  in.add_indices(starts.back(), rows);
  in.add_random(tw::f32, {starts.back()});
  in.add_random(tw::f32, {rows});
  const auto expected = [=, &in](Index row) {
    double total = 0;
    for (Index i = starts[row]; i < starts[row + 1]; ++i)
      total += in.at(2, i) * in.at(3, static_cast<Index>(in.at(1, i)));
    return total;
  };
  return {{tw::f32, {rows}}, ready_made(in, kernels::sparse_product(in.device)), expected, 1e-5};
}

}  // namespace

std::vector<Classic> primitive_classics() {
  constexpr Index mega = 1 << 20;
  const std::vector<std::string> torch{"pytorch"};
  return {
      {"histogram", "ELEMENTS", {64 * mega}, {16 * mega}, histogram, torch},
      {"scatter_add", "ELEMENTS,BINS", {16 * mega, 65536}, {4 * mega, 65536}, scatter_add, torch},
      {"sum", "ELEMENTS", {64 * mega}, {16 * mega}, sum, torch},
      {"scan", "ELEMENTS", {64 * mega}, {16 * mega}, scan, torch},
      {"compaction", "ELEMENTS", {64 * mega}, {16 * mega}, compaction, torch},
      {"sort", "ELEMENTS", {16 * mega}, {2 * mega}, sort, torch},
      {"top_k", "ROWS,COLUMNS,K", {512, 50000, 50}, {64, 50000, 50}, top_k, torch},
      {"fft", "ROWS,POINTS", {16384, 1024}, {4096, 1024}, fft<1>, torch},
      {"fft_2d", "ROWS,COLUMNS", {2048, 4096}, {1024, 2048}, fft<2>, torch},
      {"sparse", "ROWS,ENTRIES_A_ROW", {mega, 32}, {mega / 4, 32}, sparse, torch},
  };
}

}  // namespace bench::classics
