#include "harness/harness.hpp"
#include "nearest/search.hpp"

namespace tw::test {
namespace {

using examples::Images;

Images fashion_images(const std::string& part, std::int64_t count) {
  const std::string stem = "/usr/share/datasets/fashion-mnist/" + part;
  examples::Dataset data =
      examples::read_dataset(stem + "-images-idx3-ubyte.gz", stem + "-labels-idx1-ubyte.gz");
  data.keep_first(count);
  return data.images;
}

std::vector<std::int32_t> search_on(const Device& device, const Images& queries,
                                    const Images& train) {
  const examples::Search search{device, device.target(), queries, train};
  if (device.target().api == Target::Api::opengl_es) save_shader(search.source());
  return search.run([](std::int64_t) {});
}

int squared_distance(std::span<const std::uint8_t> a, std::span<const std::uint8_t> b) {
  int sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) sum += (a[i] - b[i]) * (a[i] - b[i]);
  return sum;
}

TEST_CASE("the demo's kernel finds the same neighbours on OpenGL ES as on OpenCL") {
  const Images queries = fashion_images("t10k", 80);
  const Images train = fashion_images("train", 60000);
  const Device opencl = Device::find("");
  REQUIRE(opencl.target().api == Target::Api::opencl);

  // llvmpipe's loops cannot take all the images at once, so the parts' winners are compared here.
  constexpr int part_size = 3000;
  const Device gles = Device::find("gles");
  std::vector<std::int32_t> nearest(queries.count);
  for (int first = 0; first < train.count; first += part_size) {
    const std::span pixels =
        std::span{train.pixels}.subspan(first * train.size(), part_size * train.size());
    const Images part{part_size, train.height, train.width, 1, {pixels.begin(), pixels.end()}};
    const std::vector<std::int32_t> winners = search_on(gles, queries, part);
    for (int query = 0; query < queries.count; ++query) {
      const auto distance_to = [&](int image) {
        return squared_distance(queries.image(query), train.image(image));
      };
      if (distance_to(first + winners[query]) < distance_to(nearest[query]))
        nearest[query] = first + winners[query];
    }
  }
  CHECK(nearest == search_on(opencl, queries, train));
}

}  // namespace
}  // namespace tw::test
