#include "resnet/network.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

#include "examples/resnet/files.hpp"

namespace tw::test {
namespace {

/// Two stages, of 8 and 10 channels, and 7 classes.
class SmallResnet {
 public:
  SmallResnet() {
    add_convolution("conv1", "bn1", {8, 3, 7, 7});
    add_block("layer1.0.", 8, 8);
    add_block("layer1.1.", 8, 8);
    add_block("layer2.0.", 8, 10);
    add_convolution("layer2.0.downsample.0", "layer2.0.downsample.1", {10, 8, 1, 1});
    tensors["fc.weight"] = draw({7, 10}, -1, 1);
    tensors["fc.bias"] = draw({7}, -1, 1);
  }

  HostTensor draw(const Shape& shape, float least, float most) {
    HostTensor drawn{shape, {0}};
    for (const std::int64_t extent : shape) drawn.values.resize(drawn.values.size() * extent);
    std::uniform_real_distribution<float> uniform{least, most};
    for (float& value : drawn.values) value = uniform(engine_);
    return drawn;
  }

  /// By the definition: every step apart, and the weights as PyTorch holds them.
  [[nodiscard]] std::vector<float> logits(const HostTensor& picture) const {
    HostTensor x = max_pool(relu(convolve(picture, "conv1", "bn1", 2)));
    x = block(x, x, "layer1.0.", 1);
    x = block(x, x, "layer1.1.", 1);
    x = block(x, convolve(x, "layer2.0.downsample.0", "layer2.0.downsample.1", 2), "layer2.0.", 2);
    std::vector<float> sums = tensors.at("fc.bias").values;
    const std::vector<float>& weights = tensors.at("fc.weight").values;
    for (std::size_t id = 0; id < sums.size(); ++id) {
      for (std::size_t i = 0; i < x.values.size(); ++i) {
        sums[id] += weights[id * 10 + i % 10] * x.values[i] / (x.shape[0] * x.shape[1]);
      }
    }
    return sums;
  }

  HostTensors tensors;

 private:
  void add_convolution(const std::string& name, const std::string& norm, const Shape& shape) {
    tensors[name + ".weight"] = draw(shape, -0.2F, 0.2F);
    tensors[norm + ".weight"] = draw({shape[0]}, -1.5F, 1.5F);
    tensors[norm + ".bias"] = draw({shape[0]}, -0.5F, 0.5F);
    tensors[norm + ".running_mean"] = draw({shape[0]}, -0.5F, 0.5F);
    tensors[norm + ".running_var"] = draw({shape[0]}, 0.5F, 2);
    // A dead channel, where epsilon decides.
    tensors[norm + ".running_var"].values[1] = 0;
    tensors[norm + ".weight"].values[1] = 0.003F;
  }

  void add_block(const std::string& prefix, int inputs, int outputs) {
    add_convolution(prefix + "conv1", prefix + "bn1", {outputs, inputs, 3, 3});
    add_convolution(prefix + "conv2", prefix + "bn2", {outputs, outputs, 3, 3});
  }

  /// Folds `step(sum, channel, tap, pixel)` over each centred window of a [height, width,
  /// channels].
  static HostTensor slide(const HostTensor& x, int side, int stride, std::int64_t channels,
                          float start,
                          const std::function<float(float, int, int, const float*)>& step) {
    HostTensor y{{(x.shape[0] - 1) / stride + 1, (x.shape[1] - 1) / stride + 1, channels}, {}};
    for (int i = 0; i < y.shape[0] * y.shape[1] * channels; ++i) {
      float& sum = y.values.emplace_back(start);
      for (int tap = 0; tap < side * side; ++tap) {
        const std::int64_t row = i / channels / y.shape[1] * stride + tap / side - side / 2;
        const std::int64_t column = i / channels % y.shape[1] * stride + tap % side - side / 2;
        if (row < 0 || row >= x.shape[0] || column < 0 || column >= x.shape[1]) continue;
        sum = step(sum, i % channels, tap, &x.values[(row * x.shape[1] + column) * x.shape[2]]);
      }
    }
    return y;
  }

  static HostTensor max_pool(const HostTensor& x) {
    return slide(x, 3, 2, x.shape[2], std::numeric_limits<float>::lowest(),
                 [](float most, int c, int, const float* in) { return std::max(most, in[c]); });
  }

  static HostTensor relu(HostTensor x) {
    for (float& value : x.values) value = std::max(value, 0.0F);
    return x;
  }

  HostTensor convolve(const HostTensor& x, const std::string& name, const std::string& norm,
                      int stride) const {
    const HostTensor& weights = tensors.at(name + ".weight");
    const Shape& oihw = weights.shape;
    HostTensor y =
        slide(x, oihw[2], stride, oihw[0], 0, [&](float sum, int o, int tap, const float* in) {
          for (int i = 0; i < oihw[1]; ++i) {
            sum += in[i] * weights.values[(o * oihw[1] + i) * oihw[2] * oihw[3] + tap];
          }
          return sum;
        });
    for (std::size_t i = 0; i < y.values.size(); ++i) {
      const auto of = [&](const char* part) { return tensors.at(norm + part).values[i % oihw[0]]; };
      const float standard =
          (y.values[i] - of(".running_mean")) / std::sqrt(of(".running_var") + 1e-5F);
      y.values[i] = standard * of(".weight") + of(".bias");
    }
    return y;
  }

  HostTensor block(const HostTensor& x, const HostTensor& shortcut, const std::string& prefix,
                   int stride) const {
    const HostTensor inner = relu(convolve(x, prefix + "conv1", prefix + "bn1", stride));
    HostTensor y = convolve(inner, prefix + "conv2", prefix + "bn2", 1);
    std::ranges::transform(y.values, shortcut.values, y.values.begin(), std::plus{});
    return relu(y);
  }

  std::mt19937 engine_{18};
};

void check_small_resnet(Storage storage) {
  SmallResnet resnet;
  ScratchFile file;
  const examples::Safetensors weights{file.holding(safetensors_of(resnet.tensors))};
  const examples::Network network{Device::best(), read_resnet(weights), {2, 19, 26, 3}, storage};
  CHECK(network.steps().size() == 11);
  for (const auto& step : network.steps()) CHECK(step.result.format().storage() == storage);

  // The second batch shows that nothing is left of the first.
  for (int batch = 0; batch < 2; ++batch) {
    std::vector<float> pictures;
    std::vector<float> expected;
    for (const float brightness : {1.0F, 3.0F}) {
      const HostTensor picture = resnet.draw({19, 26, 3}, -2, brightness);
      std::ranges::copy(picture.values, std::back_inserter(pictures));
      std::ranges::copy(resnet.logits(picture), std::back_inserter(expected));
    }
    const std::vector<float> logits = network(pictures);
    REQUIRE(logits.size() == expected.size());
    for (std::size_t i = 0; i < logits.size(); ++i) {
      CHECK(logits[i] == doctest::Approx(expected[i]).epsilon(1e-4));
    }
  }
}

TEST_CASE("a small ResNet gives the logits of its definition") {
  check_small_resnet(Storage::buffer);
}

TEST_CASE("a small ResNet gives them on textures too" * doctest::test_suite("textures")) {
  check_small_resnet(Storage::texture_2d);
  check_small_resnet(Storage::texture_array);
}

TEST_CASE_FIXTURE(ScratchFile, "weights of another network, or damaged ones, are named") {
  const auto check_changed = [&](const std::string& name, const std::optional<HostTensor>& tensor,
                                 const std::string& reason) {
    HostTensors tensors = SmallResnet{}.tensors;
    tensors.erase(name);
    if (tensor) tensors[name] = *tensor;
    holding(safetensors_of(tensors));
    check_rejected([&] { read_resnet(examples::Safetensors{path}); }, reason);
  };
  const auto filled = [](float value) { return HostTensor{{8}, std::vector(8, value)}; };
  check_changed("layer1.1.bn2.bias", {}, "it has no tensor named layer1.1.bn2.bias");
  check_changed("layer1.1.conv1.weight", {}, "it holds layer1.1.bn1.bias, which");
  check_changed("layer1.0.se.fc1.bias", filled(1), "it holds layer1.0.se.fc1.bias, which");
  check_changed("layer1.0.conv1.weight", HostTensor{{8, 8, 1, 1}, std::vector<float>(64)},
                "layer1.0.conv1.weight has the shape [8, 8, 1, 1], but a ResNet of basic blocks "
                "needs [8, 8, 3, 3]");
  check_changed("fc.weight", HostTensor{{0, 10}, {}}, "fc.weight has the shape [0, 10]");
  check_changed("bn1.bias", filled(std::nanf("")), "it is damaged: bn1.bias holds a NaN");
  check_changed("bn1.running_var", filled(-1), "it is damaged: bn1.running_var holds a negative");
}

}  // namespace
}  // namespace tw::test
