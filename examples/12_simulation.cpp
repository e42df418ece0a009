// Lesson 12: a simulation, in which two chemicals react and spread (the Gray-Scott model).
//
// The world wraps round, which is one word of a sampler. The start is random, and yet the same on
// every device, since a random number is a function of its seed and its position.
//
// It writes coral.png.

#include <stb_image_write.h>

#include <algorithm>
#include <cstdint>
#include <tilewright/tilewright.hpp>

#include "lesson.hpp"

namespace {

constexpr int side = 256;
constexpr float feed = 0.0545f;
constexpr float decay = 0.1165f;
constexpr float spread_of_food = 0.2f;
constexpr float spread_of_coral = 0.1f;

/// Food is everywhere, and coral in one patch of a hundred.
tw::Kernel sow() {
  tw::KernelWriter w{"sow"};
  auto world = w.declare_tensor_argument("world", {tw::f32, {2, side, side}});
  auto [chemical, y, x] = w.cover(world, {2, 1, 1});
  auto is_sown = random_uniform(7, y / 8 * side + x / 8) < 0.01f;
  w.store(world,
          tw::join({reshape(select(is_sown, 0.5f, 1.0f), {1, 1, 1}),
                    reshape(select(is_sown, 0.5f, 0.0f), {1, 1, 1})},
                   0),
          {chemical, y, x});
  return w.emit_kernel();
}

tw::Kernel step() {
  tw::KernelWriter w{"step"};
  auto now = w.declare_tensor_argument("now", {tw::f32, {2, side, side}});
  auto next = w.declare_tensor_argument("next", {tw::f32, {2, side, side}});
  const tw::Shape tile{2, 1, 16};
  const tw::Coords at = w.cover(next, tile);
  const auto beside = [&](int dy, int dx) {
    return w.load(now, {0, at[1] + dy, at[2] + dx}, tile,
                  tw::Sampler{}.border(tw::Border::periodic));
  };

  auto here = split(beside(0, 0), 0, 2);
  auto inflow =
      split(beside(-1, 0) + beside(1, 0) + beside(0, -1) + beside(0, 1) - 4 * beside(0, 0), 0, 2);
  auto growth = here[0] * here[1] * here[1];
  auto food = here[0] + spread_of_food * inflow[0] - growth + feed * (1 - here[0]);
  auto coral = here[1] + spread_of_coral * inflow[1] + growth - decay * here[1];
  w.store(next, tw::join({food, coral}, 0), at);
  return w.emit_kernel();
}

std::vector<float> step_on_host(const std::vector<float>& now) {
  std::vector<float> next(now.size());
  for (int y = 0; y < side; ++y) {
    for (int x = 0; x < side; ++x) {
      const auto at = [&](int chemical, int dy = 0, int dx = 0) {
        return now[(chemical * side + (y + dy + side) % side) * side + (x + dx + side) % side];
      };
      const auto inflow = [&](int c) {
        return at(c, -1) + at(c, 1) + at(c, 0, -1) + at(c, 0, 1) - 4 * at(c);
      };
      const float growth = at(0) * at(1) * at(1);
      next[y * side + x] = at(0) + spread_of_food * inflow(0) - growth + feed * (1 - at(0));
      next[(side + y) * side + x] = at(1) + spread_of_coral * inflow(1) + growth - decay * at(1);
    }
  }
  return next;
}

}  // namespace

int main() try {
  const tw::Device device = tw::Device::best();
  const tw::Tensor a = device.allocate(tw::f32, {2, side, side});
  const tw::Tensor b = device.allocate(tw::f32, {2, side, side});
  device.compile(sow())(a);

  // A step reads its neighbours, so it cannot work in place. Prepared launches are checked once.
  const tw::Launcher launch = device.compile(step());
  const tw::PreparedLaunch there = launch.prepare(a, b);
  const tw::PreparedLaunch back = launch.prepare(b, a);
  for (int i = 0; i < 3000; ++i) {
    there();
    back();
  }

  std::vector<std::uint8_t> shades;
  for (const float coral : a.slice(0, 1, 2).download<float>())
    shades.push_back(static_cast<std::uint8_t>(std::clamp(coral * 600, 0.0f, 255.0f)));
  if (stbi_write_png("coral.png", side, side, 1, shades.data(), 0) == 0)
    throw std::runtime_error{"cannot write coral.png"};
  lesson::check("the last step of coral.png", a.download<float>(),
                step_on_host(b.download<float>()), 1e-5);
} catch (const std::exception& error) {
  return lesson::report(error);
}
