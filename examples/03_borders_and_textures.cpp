// Lesson 3: borders and textures.
//
// Two things make hand-written kernels long: what happens at the edges of a tensor, and where its
// elements lie in memory. Neither is in this kernel's text. A Sampler says what a load finds
// outside the tensor, and each launch gets code for the formats of the tensors that it passes.

#include <iomanip>
#include <tilewright/tilewright.hpp>

#include "lesson.hpp"

namespace {

constexpr int height = 3;
constexpr int width = 5;
constexpr int channels = 4;

/// Moves a picture one row down and two columns to the right.
tw::Kernel shift(const tw::Sampler& sampler) {
  tw::KernelWriter w{"shift"};
  auto src = w.declare_tensor_argument("src", {tw::f32, {tw::dynamic, tw::dynamic, tw::dynamic}});
  auto dst = w.declare_tensor_argument("dst", {tw::f32, {tw::dynamic, tw::dynamic, tw::dynamic}});

  // A texture keeps four channels in each texel, so tiles of four channels suit it best.
  auto [y, x, c] = w.cover(dst, {1, 1, 4});
  w.store(dst, w.load(src, {y - 1, x - 2, c}, {4}, sampler), {y, x, c});
  return w.emit_kernel();
}

/// A picture with these numbers in its first channel, and their multiples in the others.
std::vector<float> picture_of(const std::vector<float>& numbers) {
  std::vector<float> picture;
  for (const float number : numbers) {
    for (int c = 1; c <= channels; ++c) picture.push_back(number * c);
  }
  return picture;
}

void show_first_channel(const std::vector<float>& picture) {
  for (int pixel = 0; pixel < height * width; ++pixel)
    std::cout << std::setw(4) << picture[pixel * channels]
              << ((pixel + 1) % width == 0 ? "\n" : "");
}

}  // namespace

int main() try {
  const tw::Device device = tw::Device::best();
  const tw::Shape shape{height, width, channels};
  const auto picture = picture_of({11, 12, 13, 14, 15,  //
                                   21, 22, 23, 24, 25,  //
                                   31, 32, 33, 34, 35});

  const auto try_out = [&](const tw::Sampler& sampler, const std::vector<float>& expected) {
    const tw::Launcher launch = device.compile(shift(sampler));
    std::vector<float> result;
    // Mobile GPUs often read textures faster. `tw::choose_format` picks what suits a device.
    for (const tw::Storage storage : {tw::Storage::buffer, tw::Storage::texture_2d}) {
      const tw::Tensor dst = device.allocate(tw::f32, shape, storage);
      launch(device.upload(picture, shape, storage), dst);
      result = dst.download<float>();  // Row-major, whatever the format.
      lesson::check(std::string{name_of(storage)}, result, picture_of(expected));
    }
    show_first_channel(result);
  };

  std::cout << "By default there are zeros outside. `fill(value)` would put another value there.\n";
  try_out(tw::Sampler{}, {0, 0, 0, 0, 0,     //
                          0, 0, 11, 12, 13,  //
                          0, 0, 21, 22, 23});

  std::cout << "\n`Border::clamp` repeats the edge.\n";
  try_out(tw::Sampler{}.border(tw::Border::clamp), {11, 11, 11, 12, 13,  //
                                                    11, 11, 11, 12, 13,  //
                                                    21, 21, 21, 22, 23});
} catch (const std::exception& error) {
  return lesson::report(error);
}
