// Answers a question with a Llama-style model from a GGUF file, and streams the answer.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <random>

#include "decoder.hpp"
#include "tokenizer.hpp"

namespace chat {
namespace {

struct Options {
  std::string question;
  std::string model;
  std::string system = "You are a helpful AI assistant.";
  bool raw = false;
  std::int64_t context = 0;
  std::int64_t most_tokens = 512;
  float temperature = 0.2F;
  int top_k = 40;
  float top_p = 0.9F;
  unsigned seed = 0;
  std::string logits;
};

constexpr std::int64_t usual_context = 2048;

class Stopwatch {
 public:
  /// Tokens a second since the last call.
  double rate(std::int64_t tokens) {
    const auto start = std::exchange(last_, std::chrono::steady_clock::now());
    return static_cast<double>(tokens) / std::chrono::duration<double>(last_ - start).count();
  }

 private:
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
};

Decoder load(const tw::Device& device, const GgufFile& file, std::int64_t context) {
  const auto refuse = [&](const char* cause) {
    return std::runtime_error{fmt::format(
        "too little memory: the weights and a cache of {} tokens need {} MB on {}; use a smaller "
        "model or --context ({})",
        context, Decoder::bytes_for(file, context) / 1'000'000, device.name(), cause)};
  };
  try {
    return {device, file, context};
  } catch (const std::bad_alloc& error) {
    throw refuse(error.what());
  } catch (const tw::Error& error) {
    if (error.kind() == tw::Error::Kind::device) throw refuse(error.what());
    throw;
  }
}

void write_logits(Decoder& decoder, std::span<const int> prompt, const std::string& path) {
  std::ofstream out{path, std::ios::binary};
  const auto write = [&](const auto& numbers) {
    out.write(reinterpret_cast<const char*>(numbers.data()), std::ssize(numbers) * 4);
  };
  write(std::vector{static_cast<int>(prompt.size())});
  write(prompt);
  // The last token goes alone, as each token of an answer does.
  for (std::int64_t left = std::ssize(prompt); left > 0;) {
    const std::int64_t count = std::clamp<std::int64_t>(left - 1, 1, Decoder::largest_batch);
    decoder.feed(prompt.last(left).first(count));
    write(decoder.logits_of_batch());
    left -= count;
  }
  if (!out.flush()) throw std::runtime_error{"cannot write " + path};
}

void answer(const tw::Device& device, Decoder& decoder, const Tokenizer& tokenizer,
            const std::vector<int>& prompt, const Options& options) {
  // Rows past the tokenizer's are padding.
  const tw::Tensor logits = decoder.logits().slice(1, 0, tokenizer.size());
  const tw::Tensor uniform = device.upload(std::vector{0.0F}, {1});
  const tw::Tensor drawn = device.allocate(tw::i32, {1});
  const tw::PreparedLaunch sample =
      device.compile(tw::kernels::sample(device.target(), {tw::f32, logits.shape()}).kernel())
          .prepare(logits, uniform, drawn, options.temperature, options.top_k, options.top_p);
  std::mt19937 random{options.seed};
  const auto next_after = [&](std::span<const int> tokens) {
    uniform.upload(std::vector{static_cast<float>(random() >> 8) * 0x1p-24F});
    decoder.feed(tokens);
    sample();
    return drawn.download<int>()[0];
  };

  // A driver compiles at the first launch, which is no part of the speed.
  fmt::print(stderr, "Preparing the kernels for {}...\n", device.name());
  for (const std::int64_t count :
       {std::min<std::int64_t>(std::ssize(prompt), 2), std::int64_t{1}}) {
    next_after(std::span{prompt}.first(count));
    decoder.clear();
  }

  Stopwatch stopwatch;
  int token = next_after(prompt);
  const double prompt_rate = stopwatch.rate(std::ssize(prompt));
  std::int64_t count = 0;
  for (; !tokenizer.ends_answer(token) && count < options.most_tokens &&
         decoder.length() < options.context;
       ++count) {
    fmt::print("{}", tokenizer.decode(token));
    static_cast<void>(std::fflush(stdout));
    token = next_after({&token, 1});
  }
  fmt::print("\n");
  static_cast<void>(std::fflush(stdout));
  if (!tokenizer.ends_answer(token))
    fmt::print(stderr, "The answer was cut off by {}.\n",
               count == options.most_tokens ? "--tokens" : "--context");
  fmt::print(
      stderr,
      "prompt: {} tokens at {:.0f} tokens a second; answer: {} tokens at {:.1f} tokens a second\n",
      prompt.size(), prompt_rate, count, stopwatch.rate(count));
}

void run(Options options) {
  const GgufFile file{options.model};
  const Architecture sizes{file};
  if (options.context > sizes.context)
    file.refuse(fmt::format("it was trained for a context of {} tokens, not {}", sizes.context,
                            options.context));
  const Tokenizer tokenizer{options.model};
  const std::vector<int> prompt = options.raw
                                      ? tokenizer.encode(options.question)
                                      : tokenizer.encode_question(options.system, options.question);
  if (options.context == 0)
    options.context =
        std::min(sizes.context, std::max(usual_context, std::ssize(prompt) + options.most_tokens));
  if (prompt.empty()) throw std::invalid_argument{"the prompt is empty"};
  if (std::ssize(prompt) >= options.context) {
    throw std::length_error{
        fmt::format("the prompt has {} tokens, which leaves no room in a context of {}",
                    prompt.size(), options.context)};
  }

  const tw::Device device = tw::Device::best();
  Decoder decoder = load(device, file, options.context);
  if (tokenizer.size() > decoder.vocabulary())
    file.refuse("its tokenizer has more tokens than its embedding");
  if (options.logits.empty()) {
    answer(device, decoder, tokenizer, prompt, options);
  } else {
    write_logits(decoder, prompt, options.logits);
  }
}

}  // namespace
}  // namespace chat

int main(int argc, char** argv) try {
  CLI::App app{"Answers a question with a Llama-style language model."};
  app.option_defaults()->always_capture_default();
  chat::Options options;
  const CLI::Range count{1, 1 << 24};
  app.add_option("question", options.question, "What to ask")->required();
  app.add_option("--model", options.model, "A GGUF file; ./dev chat takes SmolLM2-135M-Instruct")
      ->required();
  app.add_option("--system", options.system, "The instruction that goes before the question");
  app.add_flag("--raw", options.raw, "Continue the text, with no chat template");
  app.add_option("--context", options.context,
                 "Tokens that the cache holds; by default enough for the prompt and the answer")
      ->check(count)
      ->default_str("");
  app.add_option("--tokens", options.most_tokens, "The longest answer")->check(count);
  app.add_option("--temperature", options.temperature, "0 always takes the likeliest token")
      ->check(CLI::Range{0.0, 100.0});
  app.add_option("--top-k", options.top_k, "Draw from so many tokens; 0 for all")
      ->check(CLI::Range{0, 1 << 24});
  app.add_option("--top-p", options.top_p, "Draw from the fewest that have this probability")
      ->check(CLI::Range{1e-6, 1.0});
  app.add_option("--seed", options.seed, "Of the random numbers");
  app.add_option("--logits", options.logits,
                 "In place of an answer, write to this file: the prompt's length and tokens in "
                 "i32, and then its logits in f32");
  CLI11_PARSE(app, argc, argv);
  chat::run(std::move(options));
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
