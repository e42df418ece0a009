// Classifies images by the label of their nearest neighbour. The kernel that does the work is in
// kernels/nearest_neighbour.hpp.

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <iostream>
#include <limits>
#include <stdexcept>

#include "nearest/idx.hpp"
#include "nearest/picture.hpp"
#include "nearest/search.hpp"
#include "progress.hpp"

namespace examples {
namespace {

constexpr std::string_view fashion_mnist = "/usr/share/datasets/fashion-mnist";
constexpr std::int64_t no_limit = std::numeric_limits<std::int32_t>::max();

struct DatasetOptions {
  explicit DatasetOptions(std::string_view part)
      : images{fmt::format("{}/{}-images-idx3-ubyte.gz", fashion_mnist, part)},
        labels{fmt::format("{}/{}-labels-idx1-ubyte.gz", fashion_mnist, part)} {}

  std::string images;
  std::string labels;
  std::int64_t limit = no_limit;
};

struct Options {
  DatasetOptions train{"train"};
  DatasetOptions test{"t10k"};
  std::string picture = "neighbours.png";
  bool source = false;
};

void add_options(CLI::App& app, const std::string& flag, const std::string& noun,
                 DatasetOptions& options) {
  auto* images = app.add_option(flag + "-images", options.images, "IDX file of " + noun);
  auto* labels = app.add_option(flag + "-labels", options.labels, "IDX file of their labels");
  // One's own images with Fashion-MNIST's labels would give an accuracy that means nothing.
  images->type_name("FILE")->needs(labels);
  labels->type_name("FILE")->needs(images);
  app.add_option(flag + "-limit", options.limit, "Use only the first so many")
      ->check(CLI::Range(std::int64_t{1}, no_limit).description(""));
}

Dataset load(const DatasetOptions& options) {
  if (options.images.starts_with(fashion_mnist) && !std::filesystem::exists(fashion_mnist)) {
    throw std::runtime_error{options.images +
                             " is missing: install the package dataset-fashion-mnist, or name "
                             "your own files (see --help)"};
  }
  Dataset dataset = read_dataset(options.images, options.labels);
  dataset.keep_first(options.limit);
  return dataset;
}

std::string dimensions(const Images& images) {
  const std::string plane = fmt::format("{}x{}", images.height, images.width);
  return images.channels == 1 ? plane : fmt::format("{}x{}", plane, images.channels);
}

void classify(const Options& options) {
  const Dataset train = load(options.train);
  const Dataset test = load(options.test);
  if (dimensions(test.images) != dimensions(train.images)) {
    throw std::runtime_error{fmt::format("{}: its images are {}, but those of {} are {}",
                                         options.test.images, dimensions(test.images),
                                         options.train.images, dimensions(train.images))};
  }
  const std::int64_t count = test.images.count;

  const tw::Device device = tw::Device::best();
  const Search search{device, device.target(), test.images, train.images};
  if (options.source) fmt::print("{}\n", search.source());
  fmt::print("Device    {}\n", device.name());
  fmt::print("Images    {} to classify by {}, each {}\n", count, train.images.count,
             dimensions(train.images));
  std::fflush(stdout);

  Progress progress{count};
  progress(0);
  search.warm_up();
  const auto start = std::chrono::steady_clock::now();
  const std::vector<std::int32_t> nearest = search.run(std::ref(progress));
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;

  std::int64_t correct = 0;
  for (std::int64_t query = 0; query < count; ++query) {
    if (test.labels[query] == train.labels.at(nearest[query])) ++correct;
  }
  const double flops = 2.0 * count * train.images.count * train.images.size();
  fmt::print("Accuracy  {} of {} correct ({:.2f}%)\n", correct, count, 100.0 * correct / count);
  fmt::print("Time      {:.3f} s, {:.1f} GFLOP/s\n", time.count(), flops / time.count() / 1e9);
  std::fflush(stdout);

  write_picture(options.picture, test, train, nearest);
  fmt::print("Picture   {}: queries to the left of their neighbours, in red where labels differ\n",
             options.picture);
}

}  // namespace
}  // namespace examples

int main(int argc, char** argv) try {
  CLI::App app{
      "Classifies test images by their nearest training image: Fashion-MNIST, or your own IDX "
      "files of unsigned bytes, gzipped or plain."};
  examples::Options options;
  examples::add_options(app, "--train", "training images", options.train);
  examples::add_options(app, "--test", "images to classify", options.test);
  app.add_option("--picture", options.picture, "Where to write the PNG")
      ->type_name("FILE")
      ->capture_default_str();
  app.add_flag("--source", options.source, "Print the generated OpenCL C");
  CLI11_PARSE(app, argc, argv);
  examples::classify(options);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
