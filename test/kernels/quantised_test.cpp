#include <cmath>
#include <fstream>
#include <iterator>
#include <map>
#include <random>
#include <sstream>

#include "problem.hpp"
#include "tilewright/encoding.hpp"
#include "tilewright/generate.hpp"

namespace tw::test {
namespace {

using kernels::BlockFormat;
using kernels::QuantisedGemmOptions;
using kernels::WeightLayout;

struct KnownBlock {
  std::vector<std::byte> bytes;
  std::vector<double> weights;
};

/// What PyPI's gguf makes of some blocks of a format.
std::vector<KnownBlock> ggml_blocks(const std::string& format) {
  std::vector<KnownBlock> blocks;
  std::ifstream file{TW_GGML_BLOCKS};
  for (std::string line; std::getline(file, line);) {
    std::istringstream words{line};
    std::string name;
    std::string digits;
    if (words >> name >> digits; name != format) continue;
    KnownBlock& block = blocks.emplace_back();
    for (std::size_t at = 0; at < digits.size(); at += 2)
      block.bytes.push_back(static_cast<std::byte>(std::stoi(digits.substr(at, 2), nullptr, 16)));
    block.weights.assign(std::istream_iterator<double>{words}, {});
  }
  REQUIRE(blocks.size() >= 2);
  return blocks;
}

/// Blocks of the two formats that have no GGUF type, from their definitions.
std::vector<KnownBlock> nibble_blocks(const BlockFormat& format) {
  constexpr std::array e2m1{0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0};
  const bool is_mx = format.name == "mxfp4";
  std::mt19937 random{3};  // NOLINT(cert-msc*): a test repeats
  std::vector<KnownBlock> blocks(3);
  for (int number = 0; KnownBlock & block : blocks) {
    const float scale = std::ldexp(1.0F, -++number);
    for (int pair = 0; pair < format.weights / 2; ++pair) {
      const auto byte = static_cast<int>(random() % 256);
      block.bytes.push_back(static_cast<std::byte>(byte));
      for (const int code : {byte % 16, byte / 16})
        block.weights.push_back(is_mx ? scale * e2m1.at(code % 8) * (code < 8 ? 1 : -1)
                                      : (code - 8) * double{scale} + 0.25);
    }
    std::ranges::copy(is_mx ? std::vector{static_cast<std::byte>(127 - number)}
                            : encode(f16, std::vector{scale, 0.25F}),
                      std::back_inserter(block.bytes));
  }
  return blocks;
}

Array array_of(const TensorInfo& info, const std::vector<std::byte>& bytes) {
  Array array{info.type, info.shape};
  REQUIRE(array.tensor().memory.size() == bytes.size());
  std::ranges::copy(bytes, array.tensor().memory.begin());
  return array;
}

/// A matrix of known blocks in random order.
struct KnownMatrix {
  KnownMatrix(const kernels::Weights& how, std::int64_t rows, std::int64_t columns, unsigned seed)
      : values{{rows, columns}} {
    const BlockFormat& format = how.format;
    const std::vector<KnownBlock> known =
        std::isupper(format.name[0]) != 0 ? ggml_blocks(format.name) : nibble_blocks(format);
    std::mt19937 random{seed};
    std::vector<std::vector<std::byte>> parts(
        how.layout == WeightLayout::planes ? format.fields.size() : 1);
    for (std::int64_t count = 0; count < rows * columns / format.weights; ++count) {
      const KnownBlock& block = known[random() % known.size()];
      std::ranges::copy(block.weights, std::back_inserter(values.values));
      auto next = block.bytes.begin();
      for (std::size_t field = 0; const auto& [type, elements, together] : format.fields) {
        const int bytes = elements * bit_width_of(type) / 8;
        std::copy_n(next, bytes, std::back_inserter(parts[field++ % parts.size()]));
        next += bytes;
      }
    }
    if (how.layout == WeightLayout::interleaved)
      parts[0] = kernels::interleave(format, columns, parts[0]);
    for (const TensorInfo& info : how.tensors(rows, columns))
      tensors.emplace_back(array_of(info, parts[tensors.size()]));
  }

  [[nodiscard]] double dot(const Numbers& x, std::int64_t row, std::int64_t own) const {
    double sum = 0;
    for (std::int64_t k = 0; k < x.shape[1]; ++k) sum += x({row, k}) * values({own, k});
    return sum;
  }

  Numbers values;
  Arguments tensors;
};

/// Each run of 16 has the magnitude 127 / 64, so that rounding to 8 bits changes none of them.
Numbers exact_activations(std::int64_t rows, std::int64_t columns) {
  const Numbers codes = Numbers::random(i8, {rows, columns}, 4);
  return Numbers::of(codes.shape, [&](const Position& at) {
    return (at[1] % 16 == (at[0] + at[1] / 16) % 16 ? 127 : std::max(codes(at), -127.0)) / 64;
  });
}

Problem product_problem(const QuantisedGemmOptions& options, kernels::GemmShape shape) {
  const KnownMatrix weights{options.weights, shape.n, shape.k, 1};
  const Numbers x = exact_activations(shape.m, shape.k);
  const Array y{f32, {shape.m, shape.n}};
  Arguments arguments{x.as(options.type)};
  std::ranges::copy(weights.tensors, std::back_inserter(arguments));
  arguments.emplace_back(y);
  return {[=](const Target& target) { return kernels::quantised_gemm(target, options, shape); },
          arguments,
          y,
          Numbers::of(y.shape(), [&](const Position& at) { return weights.dot(x, at[0], at[1]); }),
          {1e-5, 2e-4},
          options.rounds};
}

std::vector<BlockFormat> all_block_formats() {
  std::vector<BlockFormat> formats = kernels::ggml_formats();
  formats.insert(formats.end(), {kernels::grouped_u4(64), kernels::mxfp4()});
  return formats;
}

constexpr std::array weight_layouts{WeightLayout::blocks, WeightLayout::planes,
                                    WeightLayout::interleaved};

void check_dequantise(const kernels::Weights& how) {
  const std::int64_t columns = std::int64_t{3} * how.format.weights;
  const KnownMatrix weights{how, 19, columns, 2};
  const std::vector<int> rows{18, 0, -1, 40, 7};
  const Array dst{f32, {5, columns}};
  Arguments arguments = weights.tensors;
  arguments.insert(arguments.end(), {Array{i32, {5}, rows}, dst});
  solve({[&](const Target& target) { return kernels::dequantise(target, how, columns); },
         arguments,
         dst,
         Numbers::of(dst.shape(),
                     [&](const Position& at) {
                       return rows[at[0]] < 0 || rows[at[0]] > 18
                                  ? 0
                                  : weights.values({rows[at[0]], at[1]});
                     }),
         {2e-7, 2e-7}});
}

TEST_CASE("every format unpacks to the weights of its reference" * doctest::test_suite("host")) {
  for (const BlockFormat& format : all_block_formats()) {
    for (const WeightLayout layout : weight_layouts) {
      INFO(format.name, " in layout ", static_cast<int>(layout));
      check_dequantise({format, layout});
    }
  }
}

TEST_CASE("every format multiplies with a vector and with a matrix") {
  for (int turn = 0; const BlockFormat& format : all_block_formats()) {
    INFO(format.name);
    const std::int64_t depth = std::max(format.weights, 96 / format.weights * format.weights);
    const auto layout = [&] { return weight_layouts.at(turn++ % 3); };
    solve(product_problem({.weights = {format, WeightLayout::interleaved}, .rounds = true},
                          {turn % 2 == 0 ? 1 : 3, 19, depth}));
    solve(product_problem({.weights = {format, layout()}}, {turn % 4 < 2 ? 1 : 5, 7, depth}));
  }
}

TEST_CASE("codes are multiplied as integers from every layout" * doctest::test_suite("sample")) {
  for (const WeightLayout layout : weight_layouts) {
    const Problem problem = product_problem(
        {.weights = {kernels::ggml_format("Q4_0"), layout}, .rounds = true}, {18, 35, 64});
    solve(problem);
    const Target cpu = Target::named("cpu-avx2");
    CHECK(generate(problem.recipe(cpu).kernel(), cpu).source().find("pmaddubsw") !=
          std::string::npos);
  }
}

TEST_CASE("quantised products take other blocks") {
  for (const bool rounds : {false, true})
    solve_with_other_blocks(product_problem(
        {.weights = {kernels::grouped_u4(32), WeightLayout::planes}, .rounds = rounds},
        {5, 21, 128}));
}

TEST_CASE("4-bit weights go to the tensor cores" * doctest::test_suite("host")) {
  const Problem problem = product_problem(
      {.weights = {kernels::grouped_u4(64), WeightLayout::planes}, .type = f16, .result = f32},
      {16, 70, 128});
  check_tensor_cores(*emulated_h100().target, problem);
  solve(emulated_h100(), problem);
}

TEST_CASE("a quantised product fuses a norm, a gate and a residual in place" *
          doctest::test_suite("sample")) {
  for (const std::int64_t rows : {1, 3}) {
    const kernels::GemmShape shape{rows, 20, 64};
    const QuantisedGemmOptions options{
        .weights = {kernels::ggml_format("Q8_0"), WeightLayout::interleaved},
        .rounds = true,
        .gate = kernels::Weights{kernels::ggml_format("Q4_1")},
        .rms_norm = true,
        .epilogue = {kernels::add_tensor("residual", f32, 2)}};
    const KnownMatrix up{options.weights, shape.n, shape.k, 1};
    const KnownMatrix gate{*options.gate, shape.n, shape.k, 2};
    const Numbers x = exact_activations(rows, shape.k);
    const Numbers scale = Numbers::of({shape.k}, [](const Position& at) {
      return (at[0] < 32 ? 0.25 : 0.125) * (at[0] % 3 == 0 ? -1 : 1);
    });
    const Numbers normal = Numbers::of(x.shape, [&](const Position& at) {
      double squares = 0;
      for (const double each : x.line(at, 1)) squares += each * each;
      return x(at) * scale(at) / std::sqrt(squares / 64 + 0.5);
    });
    const Numbers residual = Numbers::random(f32, {rows, shape.n}, 6);
    const Array y = residual.as(f32);
    solve({[&](const Target& target) { return kernels::quantised_gemm(target, options, shape); },
           {x.as(f32), up.tensors[0], y, gate.tensors[0], scale.as(f32), 0.5F, y},
           y,
           Numbers::of(y.shape(),
                       [&](const Position& at) {
                         const double opening = gate.dot(normal, at[0], at[1]);
                         return residual(at) +
                                up.dot(normal, at[0], at[1]) * opening / (1 + std::exp(-opening));
                       }),
           {1e-4, 1e-4},
           options.rounds});
  }
}

TEST_CASE("rounded activations keep a NaN, and a row of zeros") {
  Problem problem =
      product_problem({.weights = {kernels::ggml_format("Q4_0")}, .rounds = true}, {2, 3, 32});
  problem.arguments[0] = Numbers::of({2, 32}, [](const Position& at) {
                           return at == Position{1, 5} ? not_a_number : 0;
                         }).as(f32);
  problem.expected =
      Numbers::of({2, 3}, [](const Position& at) { return at[0] == 1 ? not_a_number : 0; });
  solve(problem);
}

TEST_CASE("a user's own format goes through the ready-made product") {
  // Sixteen ternary weights of two bits each, and no scale.
  const BlockFormat ternary{"ternary",
                            16,
                            16,
                            {{u8, 4, 4}},
                            1,
                            [](KernelWriter& w, const kernels::FieldReader& read, int /*number*/) {
                              const Value bytes = read(0, 0, 4);
                              const std::int64_t rows = bytes.shape()[0];
                              const Value shifts = cast(w.iota({4}, 0) * 2, u8);
                              return kernels::WeightGroup{
                                  reshape(reshape(bytes, {rows, 4, 1}) >> shifts & 3, {rows, 16})};
                            }};
  const Numbers x = exact_activations(1, 16);
  const Array y{f32, {1, 2}};
  double alternating = 0;
  double sum = 0;
  for (int k = 0; k < 16; ++k) {
    alternating += std::array{-1, 0, 1, 0}.at(k % 4) * x({0, k});
    sum += x({0, k});
  }
  solve({[&](const Target& target) {
           return kernels::quantised_gemm(target, {.weights = {ternary}, .rounds = true},
                                          {1, 2, 16});
         },
         {x.as(f32), Array{u8, {2, 1, 4}, {0x64, 0x64, 0x64, 0x64, 0xaa, 0xaa, 0xaa, 0xaa}}, y},
         y,
         {{1, 2}, {alternating, sum}},
         {1e-5, 1e-5}});
}

TEST_CASE("formats and sizes that make no sense are refused" * doctest::test_suite("host")) {
  const BlockFormat q4 = kernels::ggml_format("Q4_0");
  const auto product = [](const BlockFormat& format, std::int64_t depth) {
    (void)kernels::quantised_gemm({}, {.weights = {format}}, {1, 8, depth}).kernel();
  };
  check_error([&] { (void)kernels::ggml_format("IQ2_S"); }, {"IQ2_S", "Q4_0, Q4_1"});
  check_error([&] { product(q4, 48); }, {"multiple of 32", "48"});
  check_error([&] { product(q4, dynamic); }, {"known length"});
  check_error([&] { (void)kernels::interleave(q4, 32, std::vector<std::byte>(20)); },
              {"whole rows"});
  BlockFormat broken = q4;
  broken.fields[1].count = 12;
  check_error([&] { product(broken, 32); }, {"field 1", "12 elements"});
  broken = q4;
  broken.group = 16;
  check_error([&] { product(broken, 32); }, {"must unpack to", "16"});
}

TEST_CASE("quantise scales each block or row to the largest code") {
  const std::vector<std::tuple<DataType, std::int64_t, double>> ways{
      {i8, 16, 127}, {i8, dynamic, 127}, {f8e4m3, 32, 448}};
  for (const auto& [code_type, block, largest] : ways) {
    const std::int64_t length = block == dynamic ? 40 : block;
    const double top = largest;
    const Numbers levels = Numbers::of({3, 40}, [&](const Position& at) {
      return at[1] % length == 2 ? -top : static_cast<double>((at[0] * 5 + at[1]) % 31 - 15);
    });
    const auto scale = [&](std::int64_t row, std::int64_t number) {
      return std::ldexp(1, static_cast<int>(row - 2 * number));
    };
    const Numbers src = Numbers::of(levels.shape, [&](const Position& at) {
      const bool is_moved = std::abs(levels(at)) != top;
      return levels(at) * (is_moved ? 1.01 : 1) * scale(at[0], at[1] / length);
    });
    const Array codes{code_type, src.shape};
    const Array scales{f32, {3, (40 + length - 1) / length}};
    const auto recipe = [&, type = code_type, size = block](const Target& target) {
      return kernels::quantise(target, {f32, src.shape}, type, size);
    };
    solve({recipe, {src.as(f32), codes, scales}, codes, levels});
    solve({recipe,
           {src.as(f32), codes, scales},
           scales,
           Numbers::of(scales.shape(), [&](const Position& at) { return scale(at[0], at[1]); }),
           {1e-6}});
  }
}

}  // namespace
}  // namespace tw::test
