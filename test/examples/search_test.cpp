#include "nearest/search.hpp"

#include <algorithm>
#include <limits>
#include <random>

#include "harness/harness.hpp"
#include "kernels/nearest_neighbour.hpp"

namespace tw::test {
namespace {

using examples::Images;

/// A prime, so no block size divides it.
constexpr std::int64_t train_count = 1009;

Images random_images(std::int64_t count, std::int64_t side, int darkest = 0, int brightest = 255) {
  Images images{.count = count, .height = side, .width = side};
  std::mt19937 engine{static_cast<unsigned>(count)};
  images.pixels.resize(count * images.size());
  for (auto& pixel : images.pixels) pixel = darkest + engine() % (brightest - darkest + 1);
  return images;
}

void copy_image(const Images& from, std::int64_t source, Images& to, std::int64_t destination) {
  std::ranges::copy(from.image(source), &to.pixels[destination * to.size()]);
}

std::vector<std::int32_t> brute_force(const Images& queries, const Images& train) {
  const std::int64_t size = train.size();
  std::vector<std::int32_t> nearest(queries.count);
  for (std::int64_t query = 0; query < queries.count; ++query) {
    const std::uint8_t* a = queries.image(query).data();
    int least = std::numeric_limits<int>::max();
    for (std::int32_t image = 0; image < train.count; ++image) {
      const std::uint8_t* b = train.image(image).data();
      int distance = 0;
      for (std::int64_t i = 0; i < size; ++i) distance += (a[i] - b[i]) * (a[i] - b[i]);
      if (distance < least) {
        least = distance;
        nearest[query] = image;
      }
    }
  }
  return nearest;
}

/// As the demo does, under the device's own target and under a GPU's.
void check_search(const Images& queries, const Images& train,
                  const std::vector<std::int32_t>& expected) {
  for (const Backend& backend : backends()) {
    if (!backend.device) continue;
    INFO(backend.name);
    std::int64_t done = 0;
    const examples::Search search{*backend.device, *backend.target, queries, train};
    CHECK(search.run([&](std::int64_t count) { done = count; }) == expected);
    CHECK(done == queries.count);
  }
}

TEST_CASE("the search agrees with brute force on images of the demo's size") {
  const Images queries = random_images(37, 28);
  const Images train = random_images(train_count, 28);
  check_search(queries, train, brute_force(queries, train));
}

TEST_CASE("the search agrees with brute force over many blocks of queries") {
  const Images queries = random_images(1601, 3);
  const Images train = random_images(train_count, 3);
  check_search(queries, train, brute_force(queries, train));
}

TEST_CASE("padding never wins, though it is nearer than every image") {
  // Padding reads as zero, which is a grey of 128.
  const Images queries = random_images(203, 5, 120, 136);
  const Images train = random_images(train_count, 5, 200, 255);
  check_search(queries, train, brute_force(queries, train));
}

TEST_CASE("the lowest index wins a tie, within a block and between blocks") {
  const std::vector<std::vector<std::int32_t>> copies{
      {0, 1}, {3, 4, 20, 100}, {7, 64, 263}, {127, 128}, {255, 256}, {600, 1007}, {1008}};
  const Images queries = random_images(std::ssize(copies), 5);
  Images train = random_images(train_count, 5);
  std::vector<std::int32_t> expected;
  for (std::int64_t query = 0; query < queries.count; ++query) {
    for (const std::int32_t place : copies[query]) copy_image(queries, query, train, place);
    expected.push_back(copies[query].front());
  }
  check_search(queries, train, expected);
}

/// The demo's three kernels, one by one. An image is a multiple of 16 bytes, as TMA needs.
void check_kernels(const Backend& backend, DataType type, examples::Blocks blocks) {
  INFO(backend.name, ": ", name_of(type));
  const Images queries = random_images(19, 4, 120, 136);
  const Images train = random_images(2 * blocks.n + 7, 4, 200, 255);
  const auto centred = [&](const Images& images) {
    const Shape shape{images.count, images.size()};
    Array result{type, shape};
    backend.run(examples::centre_pixels(type), {Array{u8, shape, images.pixels}, result});
    return result;
  };
  const Array centred_train = centred(train);
  const Array norms{f32, {train.count}};
  const Array nearest{i32, {queries.count, 1}};
  backend.run(examples::squared_norms(type), {centred_train, norms});
  backend.run(examples::nearest_neighbour(type, blocks),
              {centred(queries), centred_train, norms, nearest});
  check_values(nearest, brute_force(queries, train));
}

TEST_CASE("the search's kernels mean the same on every back end") {
  for (const Backend& backend : backends()) {
    for (const DataType type : {f32, f16}) check_kernels(backend, type, {16, 32, 8});
  }
}

TEST_CASE("the search is exact in f16 on emulated tensor cores, with their own blocks") {
  for (const Backend& backend : matrix_backends()) {
    if (backend.device) continue;
    check_kernels(backend, f16, examples::search_blocks_for(*backend.target, f16));
  }
}

}  // namespace
}  // namespace tw::test
