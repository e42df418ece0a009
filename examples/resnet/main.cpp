// Classifies photographs with ResNet-18. network.cpp holds all that concerns Tilewright.

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>

#include "progress.hpp"
#include "reject.hpp"
#include "resnet/class_names.hpp"
#include "resnet/network.hpp"
#include "resnet/photo.hpp"

namespace examples {
namespace {

constexpr int side = 224;

struct Options {
  std::vector<std::string> photos;
  std::string weights;
  std::string names;
  std::string storage = "buffer";
  int batch = 1;
  int runs = 5;
  bool json = false;
};

/// The single texture is left out, as it holds only four channels.
std::map<std::string, tw::Storage> storages_by_name() {
  using enum tw::Storage;
  std::map<std::string, tw::Storage> storages;
  for (const auto storage : {buffer, image_buffer, texture_2d, texture_3d, texture_array}) {
    storages.emplace(name_of(storage), storage);
  }
  return storages;
}

/// Launches each layer once, since some drivers finish compiling only then.
Network build_network(const tw::Device& device, const std::vector<Layer>& layers, int batch,
                      tw::Storage storage) {
  Progress progress{std::ssize(layers)};
  std::int64_t done = 0;
  return {device, layers, {batch, side, side, 3}, storage, [&](const Network::Step& step) {
            step.launch().wait();
            progress(++done, " layers built");
          }};
}

/// The pictures from `first` on. The last batch is filled up with the first pictures.
std::vector<float> batch_of(const std::vector<std::vector<float>>& pictures, std::size_t first,
                            std::size_t count) {
  std::vector<float> batch;
  for (std::size_t i = first; i < first + count; ++i)
    std::ranges::copy(pictures[i % pictures.size()], std::back_inserter(batch));
  return batch;
}

template <class Measure>
double median_of(int runs, const Measure& measure) {
  std::vector<double> seconds(runs);
  std::ranges::generate(seconds, measure);
  std::ranges::sort(seconds);
  return seconds[runs / 2];
}

/// From the input on the host to the logits on the host.
double time_whole(const Network& network, const std::vector<float>& input) {
  const auto start = std::chrono::steady_clock::now();
  static_cast<void>(network(input));
  return std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count();
}

void print_layers(const Network& network, int runs) {
  fmt::print("\n{:<22}{:>12}{:>10}{:>10}\n", "Layer", "Result", "ms", "GFLOP/s");
  for (const Network::Step& step : network.steps()) {
    const double seconds = median_of(runs, [&] { return step.time(); });
    const tw::Shape& shape = step.result.shape();
    fmt::print("{:<22}{:>12}{:>10.3f}", step.name,
               fmt::format("{}x{}x{}", shape[1], shape[2], shape[3]), seconds * 1e3);
    if (step.flops > 0) fmt::print("{:>10.1f}", step.flops / seconds / 1e9);
    fmt::print("\n");
  }
}

void print_best_classes(const std::vector<float>& logits, const std::vector<std::string>& names) {
  std::vector<std::size_t> best(logits.size());
  std::iota(best.begin(), best.end(), 0);
  std::ranges::sort(best, std::greater{}, [&](std::size_t id) { return logits[id]; });
  best.resize(std::min<std::size_t>(best.size(), 5));
  const auto odds = [&](double logit) { return std::exp(logit - logits[best.front()]); };
  double total = 0;
  for (const float logit : logits) total += odds(logit);
  for (const std::size_t id : best) {
    fmt::print("{:>7.1f}%  {}\n", 100 * odds(logits[id]) / total, names[id]);
  }
}

void classify(const Options& options) {
  // Every file is read first, so that a bad one is reported before the long builds.
  std::vector<std::vector<float>> inputs;
  inputs.reserve(options.photos.size());
  for (const std::string& photo : options.photos) inputs.push_back(read_photo(photo, side));
  const std::vector<Layer> layers = read_resnet(Safetensors{options.weights});
  const std::vector<std::string> names = read_class_names(options.names, layers.back().bias.size());

  const tw::Device device = tw::Device::best();
  const Network network =
      build_network(device, layers, options.batch, storages_by_name().at(options.storage));
  std::vector<std::vector<float>> logits;
  while (logits.size() < inputs.size()) {
    const std::vector<float> all = network(batch_of(inputs, logits.size(), options.batch));
    if (!std::ranges::all_of(all, [](float logit) { return std::isfinite(logit); })) {
      reject(options.weights, "it may be damaged: the network's sums overflow");
    }
    const std::ptrdiff_t classes = std::ssize(all) / options.batch;
    for (auto first = all.begin(); first != all.end(); first += classes)
      logits.emplace_back(first, first + classes);
  }
  logits.resize(inputs.size());
  const std::vector<float> timed = batch_of(inputs, 0, options.batch);
  const double seconds = median_of(options.runs, [&] { return time_whole(network, timed); });

  if (options.json) {
    const nlohmann::json report{
        {"device", device.name()},  {"storage", options.storage}, {"weights", options.weights},
        {"photos", options.photos}, {"inputs", inputs},           {"logits", logits},
        {"runs", options.runs},     {"seconds", seconds},         {"batch", options.batch}};
    fmt::print("{}\n", report.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
    return;
  }
  fmt::print("Device    {}\n", device.name());
  fmt::print("Network   {} layers; storage: {}\n", layers.size(), options.storage);
  fmt::print("Time      {:.1f} ms for a batch of {}, with its transfers\n", seconds * 1e3,
             options.batch);
  print_layers(network, options.runs);
  for (std::size_t i = 0; i < logits.size(); ++i) {
    fmt::print("\n{}\n", options.photos[i]);
    print_best_classes(logits[i], names);
  }
}

}  // namespace
}  // namespace examples

int main(int argc, char** argv) try {
  CLI::App app{
      "Classifies photographs with ResNet-18. `./dev classify` downloads the weights and the names "
      "unless you give them."};
  examples::Options options;
  app.add_option("photos", options.photos, "JPEG or PNG files")->type_name("FILE")->required();
  app.add_option("--weights", options.weights, "The network, as safetensors")
      ->type_name("FILE")
      ->required();
  app.add_option("--names", options.names, "A config.json whose id2label names the classes")
      ->type_name("FILE")
      ->required();
  app.add_option("--storage", options.storage, "What holds the tensors")
      ->check(CLI::IsMember(examples::storages_by_name()))
      ->capture_default_str();
  app.add_option("--batch", options.batch, "Pictures that go through the network together")
      ->check(CLI::Range(1, 1024).description(""))
      ->capture_default_str();
  app.add_option("--runs", options.runs, "Each time is the median of so many")
      ->check(CLI::Range(1, 10'000).description(""))
      ->capture_default_str();
  app.add_flag("--json", options.json, "Print the input tensors, the logits and the time instead");
  CLI11_PARSE(app, argc, argv);
  examples::classify(options);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
