#include <iostream>
#include <tilewright/tilewright.hpp>
#include <tilewright/tuner.hpp>

#include "twice.hpp"

struct Tiling {
  BOOST_HANA_DEFINE_STRUCT(Tiling, (int, width));
};

int main() try {
  const tw::Device device = tw::Device::best();
  const tw::Tensor x = device.upload(std::vector<float>{1, 2, 3}, {3});
  tw::Tunable tunable{"twice", Tiling{2}, [](const Tiling& tiling) { return twice(tiling.width); }};
  const Tiling best = tw::Tuner{device}.tune(tunable.vary(&Tiling::width, {0, 2}), {x}).best;
  device.compile(twice(best.width))(x);
  const std::vector<float> values = x.download<float>();
  std::cout << values[0] + values[1] + values[2] << " with width " << best.width << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
