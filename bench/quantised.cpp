// Products with 4-bit weights, and with fp8 operands.

#include <algorithm>
#include <stdexcept>
#include <tilewright/kernels.hpp>

#include "contest.hpp"
#include "report.hpp"

namespace bench {
namespace {

namespace k = tw::kernels;

constexpr int group = 128;
/// Launches take turns among so many bytes of weights, which no cache holds.
constexpr std::int64_t rotated_bytes = 256 << 20;

using Element = std::function<double(std::int64_t line, std::int64_t k)>;

/// Of the first and the last row of a x transpose(b).
Rows reference(const tw::Shape& shape, const Element& a, const Element& b) {
  Rows rows;
  for (const std::int64_t row : {std::int64_t{0}, shape[0] - 1}) {
    std::vector<double> line(shape[2]);
    for (std::int64_t at = 0; at < shape[2]; ++at) line[at] = a(row, at);
    std::vector<double> sums(shape[1]);
    for (std::int64_t column = 0; column < shape[1]; ++column) {
      for (std::int64_t at = 0; at < shape[2]; ++at) sums[column] += line[at] * b(column, at);
    }
    rows[row] = std::move(sums);
  }
  return rows;
}

double flops_of(const tw::Shape& shape) {
  return 2.0 * static_cast<double>(shape[0] * shape[1] * shape[2]);
}

examples::Blocks blocks_of(const k::Recipe& recipe) {
  return {recipe.defaults().m, recipe.defaults().n, recipe.defaults().k};
}

/// Random codes, two to a byte, with a scale and an offset for each group.
struct Int4Weights {
  Int4Weights(std::int64_t rows, std::int64_t columns)
      : codes{Matrix::random(tw::i8, rows, columns / 2, 2)},
        scales{Matrix::random(tw::f16, rows, columns / group, 3, 0.1F)},
        offsets{Matrix::random(tw::f16, rows, columns / group, 4, 0.1F)} {}

  [[nodiscard]] double at(std::int64_t row, std::int64_t column) const {
    const int code = static_cast<int>(codes.at(row, column / 2)) >> (column % 2 * 4) & 15;
    return (code - 8) * scales.at(row, column / group) + offsets.at(row, column / group);
  }

  [[nodiscard]] std::vector<tw::Argument> upload(const tw::Device& device,
                                                 const k::Weights& how) const {
    const std::int64_t columns = codes.columns() * 2;
    const std::vector<tw::TensorInfo> tensors = how.tensors(codes.rows(), columns);
    std::vector<tw::Argument> uploaded;
    std::vector<std::byte> blocks;
    if (how.layout == k::WeightLayout::planes) {
      for (const Matrix* field : {&codes, &scales, &offsets}) {
        const tw::TensorInfo& info = tensors[uploaded.size()];
        uploaded.emplace_back(device.upload(info.type, field->bytes(), info.shape));
      }
      return uploaded;
    }
    const std::size_t count = scales.rows() * scales.columns();
    for (std::size_t block = 0; block < count; ++block) {
      for (const Matrix* field : {&codes, &scales, &offsets}) {
        const std::size_t bytes = field->bytes().size() / count;
        std::ranges::copy(field->bytes().subspan(block * bytes, bytes), std::back_inserter(blocks));
      }
    }
    return {device.upload(tw::u8, k::interleave(how.format, columns, blocks), tensors[0].shape)};
  }

  Matrix codes;
  Matrix scales;
  Matrix offsets;
};

Outcome run_int4(const tw::Device& device, const Options& options) {
  const tw::Shape& shape = options.shape;
  if (shape[2] % group != 0)
    throw std::invalid_argument{"int4 needs a K that is a multiple of 128"};
  const Matrix x = Matrix::random(options.type, shape[0], shape[2], 1);
  const Int4Weights weights{shape[1], shape[2]};
  k::Weights how{k::grouped_u4(group), k::WeightLayout::planes};
  if (k::best_layout(device.target(), how.format) == k::WeightLayout::interleaved)
    how.layout = k::WeightLayout::interleaved;
  const k::Recipe recipe =
      k::quantised_gemm(device.target(), {.weights = how, .type = options.type, .rounds = true},
                        {shape[0], shape[1], shape[2]});

  const Rows expected = reference(
      shape, [&](auto row, auto at) { return x.at(row, at); },
      [&](auto row, auto at) { return weights.at(row, at); });
  const auto error = [&](const Matrix& y) { return relative_error(expected, y); };
  const auto enter = [&](examples::Blocks blocks) -> Entry {
    const tw::Launcher launcher = device.compile(recipe.kernel({blocks.m, blocks.n, blocks.k}));
    const tw::Tensor y = poisoned(device, {options.type, {shape[0], shape[1]}});
    std::vector<tw::PreparedLaunch> launches;
    const std::int64_t copies =
        std::min<std::int64_t>(rotated_bytes / std::ssize(weights.codes.bytes()) + 1, 64);
    for (const tw::Tensor input = upload(device, x); std::ssize(launches) < copies;) {
      std::vector<tw::Argument> arguments = weights.upload(device, how);
      arguments.insert(arguments.begin(), input);
      arguments.emplace_back(y);
      if (launches.empty()) print_insides(options, launcher, arguments);
      launches.push_back(launcher.prepare(arguments));
    }
    return {[launches, turn = std::size_t{0}]() mutable { launches[turn++ % launches.size()](); },
            [y, error] { return error(download(y)); }};
  };
  const PythonTask task{
      {&x, &weights.codes, &weights.scales, &weights.offsets}, shape[0], shape[1]};
  return hold({.enter = enter,
               .default_blocks = blocks_of(recipe),
               .flops = flops_of(shape),
               .tolerance = 2e-2,
               .rivals = {python_rival("pytorch", device, options, task),
                          python_rival("cublas", device, options, task)},
               .peer_error = error,
               .peer_tolerance = 4e-2},
              device, options);
}

Outcome run_fp8(const tw::Device& device, const Options& options) {
  const tw::Shape& shape = options.shape;
  // Without these bits no code is NaN, and none reaches 2.
  const auto codes = [&](std::int64_t rows, unsigned seed) {
    Matrix matrix = Matrix::random(tw::i8, rows, shape[2], seed);
    for (std::byte& code : matrix.bytes()) code &= std::byte{0xbf};
    return matrix;
  };
  const Matrix a = codes(shape[0], 1);
  const Matrix b = codes(shape[1], 2);
  std::vector<std::byte> every_code(256);
  std::ranges::generate(every_code,
                        [next = 0]() mutable { return static_cast<std::byte>(next++); });
  const std::vector<float> values = tw::decode(tw::f8e4m3, every_code);
  const auto scaled = [&](const Matrix& matrix) {
    return [&](auto row, auto at) {
      return 0.5 * values[static_cast<int>(matrix.at(row, at)) & 0xff];
    };
  };
  const Rows expected = reference(shape, scaled(a), scaled(b));
  const auto error = [&](const Matrix& c) { return relative_error(expected, c); };

  const k::Quantisation one_scale{k::Granularity{tw::dynamic, tw::dynamic}};
  const k::Recipe recipe = k::gemm(device.target(),
                                   {.type = tw::f8e4m3,
                                    .transpose_b = true,
                                    .precision = tw::Precision::fp8,
                                    .result = options.type,
                                    .a = one_scale,
                                    .b = one_scale},
                                   {shape[0], shape[1], shape[2]});
  const auto operand = [&](const Matrix& matrix) {
    return device.upload(tw::f8e4m3, matrix.bytes(), {matrix.rows(), matrix.columns()});
  };
  const tw::Tensor half = device.upload(std::vector{0.5F}, {1, 1});
  const auto enter = [&](examples::Blocks blocks) {
    return enter_kernel(device, options, recipe.kernel({blocks.m, blocks.n, blocks.k}),
                        {operand(a), operand(b)}, {options.type, {shape[0], shape[1]}}, error,
                        {half, half});
  };
  return hold({.enter = enter,
               .default_blocks = blocks_of(recipe),
               .flops = flops_of(shape),
               .tolerance = 1e-2,
               .rivals = {python_rival("pytorch", device, options,
                                       {{&a, &b}, shape[0], shape[1], options.type})},
               .peer_error = error,
               .peer_tolerance = 1e-2},
              device, options);
}

}  // namespace

Outcome run_quantised(const Options& options) {
  const tw::Device device = tw::Device::best();
  const bool is_cpu = device.target().kind == tw::Target::Kind::cpu;
  std::vector<std::pair<std::string, tw::Shape>> cases{{"int4", {1, 14336, 4096}},
                                                       {"int4", {16, 14336, 4096}}};
  if (!is_cpu)
    cases.insert(cases.end(), {{"int4", {2048, 14336, 4096}}, {"fp8", {8192, 8192, 8192}}});
  if (!options.kernel.empty() || !options.shape.empty()) {
    if ((options.kernel != "int4" && options.kernel != "fp8") || options.shape.size() != 3)
      throw std::invalid_argument{
          "quantised takes --kernel int4 or fp8 together with --shape M,N,K"};
    cases = {{options.kernel, options.shape}};
  }
  Outcome outcome;
  for (const auto& [kernel, shape] : cases) {
    Options own = options;
    own.kernel = kernel;
    own.shape = shape;
    if (!is_cpu && own.type == tw::f32) own.type = tw::f16;
    Outcome part = (kernel == "int4" ? run_int4 : run_fp8)(device, own);
    for (Result& result : part.results) {
      result.kernel = kernel;
      result.type = own.type;
    }
    outcome.append(part);
  }
  return outcome;
}

}  // namespace bench
