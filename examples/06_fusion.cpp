// Lesson 6: fusion, or three more operations in the same launch.
//
// A kernel that only adds a bias spends its time on reading and writing memory. That is saved if
// the kernel before it does the sum just before it stores. You need not edit that kernel, nor even
// have its text: say what becomes of one element, and link that piece to its loads or stores.

#include <algorithm>
#include <cstdint>
#include <tilewright/kernels/gemm.hpp>
#include <tilewright/tilewright.hpp>

#include "lesson.hpp"

namespace {

tw::Value relu(tw::PieceWriter& /*w*/, const tw::Value& x) { return max(x, 0); }

/// A piece may ask for more arguments. Of a tensor it gets the element that goes with its own.
tw::Value add_bias(tw::PieceWriter& w, const tw::Value& x) {
  return x + w.declare_tensor_argument("bias", {tw::f32, {tw::dynamic}});
}

/// It may also change the type.
tw::Value dequantise(tw::PieceWriter& w, const tw::Value& level) {
  return cast(level, tw::f32) * w.declare_scalar_argument("scale", tw::f32);
}

/// c = relu(a x (b * scale) + bias): a layer of a neural network, with 8-bit weights in b.
tw::Kernel layer(const tw::Target& target, tw::kernels::GemmShape shape) {
  // The library's own product, which has good tile sizes for the target and the shape.
  const tw::Kernel gemm = tw::kernels::gemm(target, {.type = tw::f32}, shape).kernel();
  const tw::Kernel quantised = tw::link_to_loads(gemm, "b", {dequantise}, tw::i8);
  return tw::link_to_stores(quantised, "c", {add_bias, relu});
}

}  // namespace

int main() try {
  constexpr int batch = 30;
  constexpr int inputs = 70;
  constexpr int outputs = 50;
  constexpr float scale = 1.0f / 128;
  const std::vector<float> x = lesson::random_values(batch * inputs, 1);
  const std::vector<float> bias = lesson::random_values(outputs, 2);
  std::vector<float> weights = lesson::random_values(inputs * outputs, 3);
  std::vector<std::int8_t> levels;
  for (float& weight : weights) {
    levels.push_back(static_cast<std::int8_t>(weight * 127));
    weight = levels.back() * scale;
  }

  const tw::Device device = tw::Device::best();
  const tw::Tensor y = device.allocate(tw::f32, {batch, outputs});
  const tw::Launcher launch = device.compile(layer(device.target(), {batch, outputs, inputs}));

  // The kernel's own arguments come first, and then the pieces', in the order of linking.
  launch(device.upload(x, {batch, inputs}), device.upload(levels, {inputs, outputs}), y,  //
         scale, device.upload(bias, {outputs}));

  std::vector<float> expected = lesson::multiply(x, weights, inputs);
  for (int i = 0; i < batch * outputs; ++i)
    expected[i] = std::max(expected[i] + bias[i % outputs], 0.0f);
  lesson::check("layer", y.download<float>(), expected, 1e-4);
} catch (const std::exception& error) {
  return lesson::report(error);
}
