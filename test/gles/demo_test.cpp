#include "harness/harness.hpp"
#include "kernels/nearest_neighbour.hpp"
#include "nearest/search.hpp"

namespace tw::test {
namespace {

examples::Images fashion_images(const std::string& part, std::int64_t count) {
  const std::string stem = "/usr/share/datasets/fashion-mnist/" + part;
  examples::Dataset data =
      examples::read_dataset(stem + "-images-idx3-ubyte.gz", stem + "-labels-idx1-ubyte.gz");
  data.keep_first(count);
  return data.images;
}

TEST_CASE("the demo's kernel finds the same neighbours on OpenGL ES as on OpenCL") {
  const examples::Images queries = fashion_images("t10k", 16);
  const examples::Images train = fashion_images("train", 60000);
  const Device opencl = Device::all().front();
  REQUIRE(opencl.target().api == Target::Api::opencl);
  const std::vector<std::int32_t> expected =
      examples::Search{opencl, opencl.target(), queries, train}.run([](std::int64_t) {});

  // As f32, the images would pass the 128 MiB that llvmpipe gives a buffer.
  const Device gles = Device::find("gles");
  const Backend backend{gles.name(), gles.target(), gles};
  const auto centred = [&](const examples::Images& images) {
    const Shape shape{images.count, images.size()};
    Tensor result = gles.allocate(f16, shape);
    gles.compile(examples::centre_pixels(f16))(gles.upload(images.pixels, shape), result);
    return result;
  };
  const Tensor centred_train = centred(train);
  const Tensor norms = gles.allocate(f32, {train.count});
  gles.compile(examples::squared_norms(f16))(centred_train, norms);

  // Wide blocks keep a work-item within the turns that llvmpipe gives its loops.
  const Kernel search = examples::nearest_neighbour(f16, {4, 1024, 4});
  const Tensor nearest = gles.allocate(i32, {queries.count, 1});
  gles.compile(search)(centred(queries), centred_train, norms, nearest);
  CHECK(nearest.download<std::int32_t>() == expected);

  // Through the harness, which saves the shader.
  const Array first{i32, {1, 1}, {-1}};
  backend.run(search, {Array{f16, {1, 8}}, Array{f16, {3, 8}}, Array{f32, {3}, {2, 1, 3}}, first});
  check_values(first, {1});
}

}  // namespace
}  // namespace tw::test
