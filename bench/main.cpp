#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <exception>
#include <limits>
#include <stdexcept>

#include "benchmark.hpp"
#include "classics/classic.hpp"
#include "fused_workloads.hpp"
#include "layer_families.hpp"
#include "peers/peer.hpp"
#include "report.hpp"

namespace bench {
namespace {

struct Benchmark {
  std::string name;
  std::string summary;
  Outcome (*run)(const Options& options);
  tw::Shape default_shape;
  std::vector<std::string> types;  ///< What --dtype takes.
  bool any_rank = false;           ///< Otherwise --shape takes as many numbers as the default has.
};

std::vector<Benchmark> benchmarks() {
  const std::vector<std::string> floats{"f16", "bf16", "f32"};
  const std::vector<std::string> every_type{"f16", "bf16", "f32", "tf32", "f64", "i8"};
  return {
      {"gemm", "a matrix product of shape M,N,K", run_gemm, {1536, 1536, 1536}, every_type},
      {"linear_gelu", "the same with a bias and GELU", run_linear_gelu, {8192, 4096, 1024}, floats},
      {"spellings",
       "the gemm written in many ways, against the plain one",
       run_spellings,
       {4096, 4096, 4096},
       floats},
      {"fused", "kernels that no library has, against Triton's", run_fused, {}, floats, true},
      {"layers", "layers of published models, against PyTorch", run_layers, {}, floats, true},
      {"classics",
       "images, primitives and science, against the fastest peer",
       run_classics,
       {},
       {"f32"},
       true},
      {"quantised",
       "products of shape M,N,K with int4 weights, or in fp8",
       run_quantised,
       {},
       floats,
       true},
      {"attention",
       "fused attention of shape BATCH,HEADS,SEQUENCE,HEAD_SIZE",
       run_attention,
       {4, 16, 4096, 128},
       floats},
      {"nearest",
       "the demo's search of shape QUERIES,IMAGES,PIXELS, against a bare product",
       run_nearest,
       {10000, 60000, 784},
       floats},
      {"models", "the gemm at a dozen shapes of real models", run_models, {}, floats},
      {"conv",
       "a 3x3 convolution of shape BATCH,HEIGHT,WIDTH,INPUTS,OUTPUTS",
       run_convolution,
       {64, 56, 56, 128, 128},
       floats},
      {"softmax",
       "of the rows of ROWS,COLUMNS, against a copy",
       run_softmax,
       {32768, 4096},
       floats},
      {"layer_norm", "the same", run_layer_norm, {32768, 4096}, floats},
      {"reduce", "the sums of those rows", run_reduce, {32768, 4096}, floats},
      {"transpose", "of ROWS,COLUMNS, against a copy", run_transpose, {32768, 4096}, floats},
      {"fusion",
       "five linked element-wise steps on ROWS,COLUMNS, against five launches",
       run_fusion,
       {16384, 4096},
       floats},
      {"launch",
       "a warm launch on ELEMENTS, against the raw OpenCL calls",
       run_launch,
       {64},
       {"f32"}},
      {"startup",
       "the gemm's first launch with a warm cache, against a cold start",
       run_startup,
       {64, 64, 64},
       floats},
      {"generate",
       "writing, lowering and printing the gemm",
       run_generate,
       {},
       {"f16", "bf16", "f32", "f64", "i8"}},
      {"scaling",
       "the same for kernels of OPERATIONS,...",
       run_scaling,
       {10000, 100000},
       {"f32"},
       true},
  };
}

constexpr std::array element_types{tw::f16, tw::bf16, tw::f32, tw::f64, tw::i8};

std::vector<std::string> names_of(const auto& items, const auto& name) {
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const auto& item : items) names.emplace_back(std::invoke(name, item));
  return names;
}

void add_options(CLI::App& app, Options& options) {
  const CLI::Range positive{1, std::numeric_limits<int>::max()};
  const auto set_type = [&](const std::string& name) {
    if (name == "tf32") {
      options.precision = tw::Precision::tf32;
    } else {
      options.type = *std::ranges::find(element_types, name,
                                        [](tw::DataType type) { return tw::name_of(type); });
    }
  };
  const auto set_blocks = [&](const std::vector<std::vector<int>>& lists) {
    for (const std::vector<int>& list : lists) {
      if (list.size() != 3) throw CLI::ValidationError{"--blocks", "it takes M,N,K"};
      options.blocks.push_back({list[0], list[1], list[2]});
    }
  };

  app.add_option("name", options.name,
                 "The benchmark; without one, all that take --dtype, as one table")
      ->check(CLI::IsMember(names_of(benchmarks(), &Benchmark::name)));
  app.add_option_function<std::string>("--dtype", set_type, "The element type; f32 by default")
      ->check(CLI::IsMember(benchmarks().front().types));
  app.add_option("--kernel", options.kernel,
                 "For fused, layers, classics and quantised: the one kernel to run");
  app.add_option("--shape", options.shape, "The sizes, with commas")
      ->delimiter(',')
      ->check(positive);
  app.add_option_function<std::vector<std::vector<int>>>(
         "--blocks", set_blocks,
         "Block sizes M,N,K, where attention's K is the head size; repeat it to try several")
      ->delimiter(',');
  app.add_flag("--transpose-b", options.transpose_b, "For gemm: b has the shape N,K");
  app.add_flag("--causal", options.causal, "For attention: no query sees a later key");
  app.add_option("--skip", options.skipped_peers, "Peers to leave out, with commas")
      ->delimiter(',')
      ->check(CLI::IsMember(std::vector<std::string>(peer_names.begin(), peer_names.end())));
  app.add_option("--rounds", options.pace.rounds, "Turns that each contender takes")
      ->capture_default_str()
      ->check(positive);
  app.add_option("--turn", options.pace.turn_seconds, "The seconds of a turn")
      ->capture_default_str()
      ->check(CLI::Range{0.001, 10.0});
  app.add_flag("--source", options.source, "Print the generated source");
  app.add_flag("--report", options.report, "Print the compiler's choices, registers and spills");
  app.add_flag("--json", options.json, "Print one JSON object a line, and nothing else");

  std::string list = "Benchmarks:";
  for (const Benchmark& benchmark : benchmarks()) {
    list += fmt::format("\n  {:<13}{}", benchmark.name, benchmark.summary);
    if (!benchmark.default_shape.empty()) {
      list += fmt::format(" [{}]", fmt::join(benchmark.default_shape, ","));
    }
  }
  list += "\n  llm          with ./dev: a language model, against llama.cpp\nFused kernels:";
  for (const fused::Workload& workload : fused::workloads()) {
    list += fmt::format("\n  {:<22}{} [{}]", workload.name, workload.sizes,
                        fmt::join(workload.shape, ","));
  }
  list += "\nKernels of layers:";
  for (const layers::Family& family : layers::families())
    list += fmt::format("\n  {:<22}{}", family.name, family.sizes);
  list += "\nKernels of classics:";
  for (const classics::Classic& classic : classics::all_classics())
    list += fmt::format("\n  {:<22}{}", classic.name, classic.sizes);
  app.footer(list + "\nTILEWRIGHT_PYTHON_PEERS names python_peers.py, if the sources have moved.");
}

int report_failures(const Outcome& outcome) {
  for (const std::string& failure : outcome.failures) fmt::print(stderr, "error: {}\n", failure);
  return outcome.failures.empty() ? 0 : 1;
}

int run_all(Options options) {
  if (!options.shape.empty() || !options.blocks.empty() || options.causal || options.transpose_b) {
    throw std::invalid_argument{
        "--shape, --blocks, --causal and --transpose-b need a benchmark's name"};
  }
  int status = 0;
  for (const Benchmark& benchmark : benchmarks()) {
    if (std::ranges::count(benchmark.types, options.type_name()) == 0) continue;
    options.name = benchmark.name;
    options.shape = benchmark.default_shape;
    Outcome outcome;
    try {
      outcome = benchmark.run(options);
    } catch (const std::exception& error) {
      outcome.failures.push_back(fmt::format("{}: {}", benchmark.name, error.what()));
    }
    print_rows(options, outcome.results);
    status |= report_failures(outcome);
  }
  return status;
}

int run(Options options) {
  if (!options.kernel.empty() && options.name != "fused" && options.name != "layers" &&
      options.name != "classics" && options.name != "quantised") {
    throw std::invalid_argument{"only fused, layers, classics and quantised take --kernel"};
  }
  if (options.name.empty()) return run_all(options);
  const std::vector<Benchmark> all = benchmarks();
  const Benchmark& benchmark = *std::ranges::find(all, options.name, &Benchmark::name);
  if (options.shape.empty()) options.shape = benchmark.default_shape;
  if (!benchmark.any_rank && options.shape.size() != benchmark.default_shape.size()) {
    throw std::invalid_argument{fmt::format("--shape has {} numbers, but {} takes {}",
                                            options.shape.size(), benchmark.name,
                                            benchmark.default_shape.size())};
  }
  if (std::ranges::count(benchmark.types, options.type_name()) == 0) {
    throw std::invalid_argument{
        fmt::format("{} takes --dtype {}", benchmark.name, fmt::join(benchmark.types, ", "))};
  }
  if (options.causal && benchmark.name != "attention") {
    throw std::invalid_argument{"only attention takes --causal"};
  }
  if (options.transpose_b && benchmark.name != "gemm") {
    throw std::invalid_argument{"only gemm takes --transpose-b"};
  }

  const Outcome outcome = benchmark.run(options);
  print_results(options, outcome.results);
  return report_failures(outcome);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  CLI::App app{"Times Tilewright beside the other libraries that are installed."};
  bench::Options options;
  bench::add_options(app, options);
  CLI11_PARSE(app, argc, argv);
  return bench::run(options);
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
