#include "resnet/network.hpp"

#include <array>
#include <chrono>
#include <tilewright/kernels/convolution.hpp>
#include <tilewright/kernels/elementwise.hpp>
#include <tilewright/kernels/launchers.hpp>
#include <utility>

namespace examples {
namespace {

namespace kernels = tw::kernels;

/// A square window that is centred on each pixel that it visits.
kernels::Sliding centred(int side, int stride) {
  const int margin = side / 2;
  return {.stride = {stride, stride}, .padding = {margin, margin, margin, margin}};
}

}  // namespace

Network::Network(tw::Device device, const std::vector<Layer>& layers, const tw::Shape& pictures,
                 tw::TensorFormat format, const std::function<void(const Step&)>& on_ready)
    : device_{std::move(device)},
      format_{format},
      pictures_{device_.allocate(tw::f32, pictures, format)},
      whole_{device_, {}} {
  std::vector<tw::PreparedLaunch> launches;
  for (const Layer& layer : layers) {
    steps_.push_back(layer.kind == Layer::Kind::convolution ? convolution(layer) : pool(layer));
    launches.push_back(steps_.back().launch);
    if (on_ready) on_ready(steps_.back());
  }
  whole_ = tw::LaunchList{device_, launches};
}

std::vector<float> Network::operator()(const std::vector<float>& pictures) const {
  pictures_.upload(pictures);
  whole_();
  return steps_.back().result.download<float>();
}

Network::Step Network::convolution(const Layer& layer) {
  const tw::Tensor& src = result(layer.input);
  const tw::Shape& shape = layer.weights_shape;
  kernels::ConvolutionOptions options{.sliding = centred(shape[0], layer.stride)};
  const tw::Tensor dst = device_.allocate(
      tw::f32, options.sliding.output_shape(src.shape(), {shape[0], shape[1]}, shape[3]), format_);
  std::vector<tw::Argument> arguments{src, device_.upload(layer.weights, shape, format_), dst};

  // Each piece works on the sums before they are stored, and its arguments follow the kernel's.
  options.epilogue.push_back(kernels::add_tensor("bias", tw::f32, 1));
  arguments.emplace_back(device_.upload(layer.bias, {shape[3]}, format_));
  if (layer.residual) {
    options.epilogue.push_back(kernels::add_tensor("residual", tw::f32, 4));
    arguments.emplace_back(result(*layer.residual));
  }
  if (layer.has_relu) options.epilogue.push_back(kernels::apply(kernels::Activation::relu));

  const std::tuple kind{shape[0], layer.stride, layer.residual.has_value(), layer.has_relu};
  const tw::Launcher& launcher =
      convolutions_.try_emplace(kind, kernels::convolution_launcher(device_, options))
          .first->second;
  const double flops = 2.0 * dst.element_count() * shape[0] * shape[1] * shape[2];
  return {layer.name, launcher.prepare(arguments), dst, flops};
}

Network::Step Network::pool(const Layer& layer) {
  const tw::Tensor& src = result(layer.input);
  const tw::Shape& shape = src.shape();
  const bool is_max = layer.kind == Layer::Kind::max_pool;
  const std::array whole{static_cast<int>(shape[1]), static_cast<int>(shape[2])};
  const std::array window = is_max ? std::array{3, 3} : whole;
  const kernels::Sliding sliding = is_max ? centred(3, layer.stride) : kernels::Sliding{};
  const tw::Tensor dst = device_.allocate(
      tw::f32, sliding.output_shape(shape, {window[0], window[1]}, shape[3]), format_);
  const auto recipe =
      kernels::pool(device_.target(), {tw::f32, shape},
                    is_max ? kernels::Pooling::max : kernels::Pooling::average, window, sliding);
  return {layer.name, device_.compile(recipe.kernel()).prepare(src, dst), dst};
}

const tw::Tensor& Network::result(int number) const {
  return number == 0 ? pictures_ : steps_.at(number - 1).result;
}

double Network::Step::time() const {
  const auto start = std::chrono::steady_clock::now();
  const tw::Event event = launch.timed()();
  event.wait();
  const std::chrono::duration<double> on_host = std::chrono::steady_clock::now() - start;
  try {
    return event.seconds();
  } catch (const tw::Error&) {
    return on_host.count();  // Not every driver has a clock.
  }
}

}  // namespace examples
