#include "report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>

namespace bench {
namespace {

using Json = nlohmann::ordered_json;

std::string name_of(const Options& options, const Result& result) {
  return result.kernel.empty() ? options.name : result.kernel;
}

std::string_view type_of(const Options& options, const Result& result) {
  return result.type ? tw::name_of(*result.type) : options.type_name();
}

void print_json(const Options& options, const Result& result) {
  Json line{{"name", name_of(options, result)},
            {"dtype", type_of(options, result)},
            {"shape", result.shape},
            {"device", result.device},
            {"seconds", result.seconds},
            {"rel_error", nullptr},
            {"peers", Json::object()}};
  if (result.relative_error) line["rel_error"] = *result.relative_error;
  for (const PeerResult& peer : result.peers) line["peers"][peer.name] = peer.seconds;
  if (result.blocks && !options.blocks.empty()) {
    line["blocks"] = {result.blocks->m, result.blocks->n, result.blocks->k};
  }
  if (!result.label.empty()) line["label"] = result.label;
  if (options.causal) line["causal"] = true;
  if (options.transpose_b) line["transpose_b"] = true;
  if (result.flops) line["flops"] = *result.flops;
  if (result.tokens)
    line["tokens_per_second"] = static_cast<double>(*result.tokens) / result.seconds;
  if (result.peak_bytes) line["peak_bytes"] = *result.peak_bytes;
  fmt::print("{}\n", line.dump());
}

double mean_of(const std::vector<double>& numbers) {
  return std::accumulate(numbers.begin(), numbers.end(), 0.0) / static_cast<double>(numbers.size());
}

std::string figures(double seconds, std::optional<double> flops, std::optional<double> error) {
  const bool is_brief = seconds < 1e-4;
  std::string text =
      fmt::format("{:>11.3f} {}", seconds * (is_brief ? 1e6 : 1e3), is_brief ? "us" : "ms");
  if (flops) text += fmt::format("{:>10.1f} GFLOP/s", *flops / seconds / 1e9);
  if (error) text += fmt::format("   error {:.1e}", *error);
  return text;
}

std::string ratios(const Result& result) {
  std::string text;
  for (const PeerResult& peer : result.peers)
    text += fmt::format("   {:.2f}x {}", peer.seconds / result.seconds, peer.name);
  return text;
}

/// For each peer that ran at several shapes.
void print_geometric_means(const std::vector<Result>& results) {
  std::map<std::string, std::vector<double>> logarithms;
  for (const Result& result : results) {
    if (result.shape == results.front().shape && &result != results.data()) return;
    for (const PeerResult& peer : result.peers)
      logarithms[peer.name].push_back(std::log(peer.seconds / result.seconds));
  }
  for (const auto& [name, each] : logarithms) {
    if (each.size() < 2) continue;
    fmt::print("geometric mean of {} shapes: {:.2f}x {}, and at least {:.2f}x\n", each.size(),
               std::exp(mean_of(each)), name, std::exp(std::ranges::min(each)));
  }
}

void print_ours(const Result& result) {
  std::string label = result.label.empty() ? "tilewright" : result.label;
  if (result.blocks) label += " " + to_string(*result.blocks);
  std::string text = fmt::format("  {:<24}{}", label,
                                 figures(result.seconds, result.flops, result.relative_error));
  if (result.tokens)
    text += fmt::format("   {:.1f} tokens/s", static_cast<double>(*result.tokens) / result.seconds);
  if (result.peak_bytes) text += fmt::format("   peak {} MB", *result.peak_bytes / 1'000'000);
  text += ratios(result);
  fmt::print("{}\n", text);
}

/// Results for one shape and device share a heading, and their peers.
void print_table(const Options& options, const std::vector<Result>& results) {
  for (auto result = results.begin(); result != results.end();) {
    const Result& first = *result;
    fmt::print("{} {} {}{}{} on {}\n", name_of(options, first), type_of(options, first),
               fmt::join(first.shape, ","), options.causal ? ", causal" : "",
               options.transpose_b ? ", b transposed" : "", first.device);
    while (result != results.end() && result->shape == first.shape &&
           result->device == first.device && result->kernel == first.kernel) {
      print_ours(*result++);
    }
    for (const PeerResult& peer : first.peers) {
      fmt::print("  {:<24}{}   {}\n", peer.name,
                 figures(peer.seconds, first.flops, peer.relative_error), peer.description);
    }
  }
}

/// A row for each kernel, worst first. A win counts as 1 in the mean, so that it hides no loss.
void print_worst_first(const Options& options, std::vector<Result> results) {
  const auto ratio = [](const Result& result) {
    return result.peers.empty() ? 0 : result.peers.front().seconds / result.seconds;
  };
  std::ranges::stable_sort(results, {}, ratio);
  std::vector<double> logarithms;
  for (const Result& result : results) {
    fmt::print("{:<40}{:<17}{:<5}{:<26}{}{}\n",
               result.blocks ? "blocks " + to_string(*result.blocks) : result.label, result.kernel,
               type_of(options, result), fmt::to_string(fmt::join(result.shape, ",")),
               figures(result.seconds, {}, result.relative_error), ratios(result));
    if (ratio(result) > 0) logarithms.push_back(std::log(std::min(ratio(result), 1.0)));
  }
  if (logarithms.size() < 2) return;
  fmt::print("geometric mean of {} {} on {}, with a win as 1: {:.2f}x, and at least {:.2f}x\n",
             logarithms.size(), options.name, results.front().device, std::exp(mean_of(logarithms)),
             std::exp(logarithms.front()));
}

}  // namespace

std::string to_string(examples::Blocks blocks) {
  return fmt::format("{},{},{}", blocks.m, blocks.n, blocks.k);
}

void print_results(const Options& options, const std::vector<Result>& results) {
  if (options.json) {
    for (const Result& result : results) print_json(options, result);
  } else if (options.name == "layers" || options.name == "classics") {
    print_worst_first(options, results);
  } else {
    print_table(options, results);
    print_geometric_means(results);
  }
  std::fflush(stdout);
}

void print_rows(const Options& options, const std::vector<Result>& results) {
  for (const Result& result : results) {
    if (options.json) {
      print_json(options, result);
      continue;
    }
    fmt::print("{:<22}{:<6}{:<20}{:>12.3f} ms{}\n", name_of(options, result),
               type_of(options, result), fmt::to_string(fmt::join(result.shape, ",")),
               result.seconds * 1e3, ratios(result));
  }
  std::fflush(stdout);
}

void print_source(const Options& options, const std::string& source) {
  fmt::print(options.json ? stderr : stdout, "{}\n", source);
  std::fflush(stdout);  // The launch that follows may never end.
}

void print_insides(const Options& options, const tw::Launcher& launch,
                   const std::vector<tw::Argument>& arguments) {
  if (options.source) print_source(options, launch.source(arguments));
  if (options.report) print_source(options, launch.report(arguments));
}

}  // namespace bench
