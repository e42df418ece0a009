// A language model beside llama.cpp, on one file. It is a program of its own, since only it links
// that.
#include <fmt/format.h>
#include <llama.h>

#include <CLI/CLI.hpp>
#include <cmath>
#include <memory>
#include <random>

#include "chat/decoder.hpp"
#include "report.hpp"
#include "timing.hpp"

namespace bench {
namespace {

/// Of the two programs' logits, which both round activations to 8 bits.
constexpr double logit_tolerance = 0.1;

/// llama.cpp with its defaults, on the kind of device that ours has.
class LlamaCpp {
 public:
  LlamaCpp(const std::string& path, const tw::Target& target, std::int64_t context) {
    const bool is_cpu = target.kind == tw::Target::Kind::cpu;
    llama_backend_init();
    if (!is_cpu && !llama_supports_gpu_offload())
      throw std::runtime_error{"this llama.cpp has no GPU back end; see docs/performance.md"};
    llama_model_params model_options = llama_model_default_params();
    if (is_cpu) model_options.n_gpu_layers = 0;
    model_ = {llama_model_load_from_file(path.c_str(), model_options), llama_model_free};
    llama_context_params options = llama_context_default_params();
    options.n_ctx = context;
    if (is_cpu) options.n_threads = options.n_threads_batch = target.compute_units;
    if (model_) context_ = {llama_init_from_model(model_.get(), options), llama_free};
    if (!context_)
      throw std::runtime_error{"llama.cpp cannot load it: " + chat::take_library_errors()};
    batch_ = {llama_batch_ext_init(context_.get()), llama_batch_ext_free};
  }

  void clear() {
    llama_memory_clear(llama_get_memory(context_.get()), false);
    length_ = 0;
  }

  /// Gives the logits after the last token.
  std::vector<float> feed(std::span<const int> tokens) {
    llama_batch_ext_clear(batch_.get());
    int last = 0;
    for (const int token : tokens) {
      last = llama_batch_ext_add_token(batch_.get(), 0, token);
      llama_batch_ext_set_pos(batch_.get(), last, &length_);
      ++length_;
    }
    llama_batch_ext_set_output_logits(batch_.get(), last, true);
    if (llama_process(context_.get(), LLAMA_PROCESS_TYPE_DECODE, batch_.get()) != 0)
      throw std::runtime_error{"llama.cpp failed: " + chat::take_library_errors()};
    const float* logits = llama_get_logits_ith(context_.get(), -1);
    return {logits, logits + llama_vocab_n_tokens(llama_model_get_vocab(model_.get()))};
  }

 private:
  std::shared_ptr<llama_model> model_;
  std::shared_ptr<llama_context> context_;
  std::shared_ptr<llama_batch_ext> batch_;
  llama_pos length_ = 0;
};

/// The same interface.
struct Ours {
  chat::Decoder decoder;

  void clear() { decoder.clear(); }
  std::vector<float> feed(std::span<const int> tokens) {
    decoder.feed(tokens);
    return decoder.logits().download<float>();
  }
};

/// Feeds `tokens` to an empty sequence, so many at a time, and gives the last logits.
std::vector<float> run(auto& model, std::span<const int> tokens, std::size_t at_a_time) {
  model.clear();
  std::vector<float> logits;
  for (; !tokens.empty(); tokens = tokens.subspan(at_a_time))
    logits = model.feed(tokens.first(at_a_time));
  return logits;
}

double relative_distance(const std::vector<float>& ours, const std::vector<float>& theirs) {
  double difference = 0;
  double size = 0;
  for (std::size_t token = 0; token < theirs.size(); ++token) {
    difference += std::pow(ours.at(token) - theirs[token], 2);
    size += std::pow(theirs[token], 2);
  }
  return std::sqrt(difference / size);
}

int run_llm(const Options& options, const std::string& path) {
  const std::int64_t count = options.shape.at(0);
  const tw::Device device = tw::Device::best();
  const chat::GgufFile file{path};
  Ours ours{{device, file, count}};
  LlamaCpp peer{path, device.target(), count};
  std::mt19937 random{1};  // NOLINT(cert-msc*): each run gets the same tokens
  std::vector<int> tokens(count);
  for (int& token : tokens) token = static_cast<int>(random() % ours.decoder.vocabulary());

  std::vector<Result> results;
  for (const bool decodes : {true, false}) {
    const std::size_t at_a_time = decodes ? 1 : tokens.size();
    const double error =
        relative_distance(run(ours, tokens, at_a_time), run(peer, tokens, at_a_time));
    const std::vector<double> seconds =
        time_in_alternation({back_to_back([&] { run(ours, tokens, at_a_time); }),
                             back_to_back([&] { run(peer, tokens, at_a_time); })},
                            options.pace);
    results.push_back({.shape = options.shape,
                       .device = device.name(),
                       .label = decodes ? "decode" : "prompt",
                       .seconds = seconds[0],
                       .relative_error = error,
                       .peers = {{"llama.cpp", llama_print_system_info(), seconds[1], 0}},
                       .tokens = count});
  }
  for (const Result& result : results) print_results(options, {result});
  const auto is_right = [](const Result& result) {
    return result.relative_error <= logit_tolerance;
  };
  if (!std::ranges::all_of(results, is_right))
    throw std::runtime_error{"the logits differ from llama.cpp's"};
  return 0;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  CLI::App app{"Times a language model beside llama.cpp: token by token, and as one prompt."};
  bench::Options options{
      .name = "llm", .kernel = {}, .shape = {128}, .blocks = {}, .skipped_peers = {}};
  std::string model;
  app.add_option("--model", model, "A GGUF file; ./dev takes SmolLM2-135M-Instruct in Q4_0")
      ->required();
  app.add_option("--shape", options.shape[0], "The number of tokens")
      ->check(CLI::Range{2, 2048})
      ->capture_default_str();
  app.add_option("--rounds", options.pace.rounds, "Turns that each contender takes")
      ->check(CLI::PositiveNumber)
      ->capture_default_str();
  app.add_flag("--json", options.json, "Print one JSON object a line, and nothing else");
  CLI11_PARSE(app, argc, argv);
  return bench::run_llm(options, model);
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
