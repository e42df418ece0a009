// Convolutions, pools and Resize. ONNX has its channels first, so the kernels get permuted views.
#include <numeric>

#include "node.hpp"

namespace onnx {
namespace {

/// A row of pixels becomes a picture of height 1.
Tensor as_picture(const Tensor& x) {
  const Shape& shape = x.shape();
  return shape.size() == 3 ? reshaped(x, {shape[0], shape[1], 1, shape[2]}) : x;
}

Tensor channels_last(const Tensor& x) { return with_last(as_picture(x), 1); }

/// The attributes of a window, for three axes. Those that the node lacks come first, with extent 1.
struct Window {
  Window(const Node& node, const Shape& given) : rank{rank_of(node.input()) - 2} {
    const auto padded = [&](std::vector<int> numbers, int usual) {
      numbers.insert(numbers.begin(), 3 - numbers.size(), usual);
      return std::array{numbers[0], numbers[1], numbers[2]};
    };
    extents = padded({given.begin(), given.end()}, 1);
    sliding = {padded(node.get("strides", std::vector<int>{}), 1),
               {},
               padded(node.get("dilations", std::vector<int>{}), 1),
               node.get("ceil_mode", 0) != 0};
    const std::vector<int> pads = node.get("pads", std::vector<int>(std::size_t{2} * rank));
    const auto rule = node.get<std::string>("auto_pad", "");
    const bool is_transposed = node.name == "ConvTranspose";
    for (int own = 0; own < rank; ++own) {
      const int axis = own + 3 - rank;
      const auto few =
          static_cast<int>((is_transposed ? node.input() : node.output()).shape()[own + 2]);
      const auto many =
          static_cast<int>((is_transposed ? node.output() : node.input()).shape()[own + 2]);
      const int total = std::max((few - 1) * sliding.stride.at(axis) +
                                     (extents.at(axis) - 1) * sliding.dilation.at(axis) + 1 - many,
                                 0);
      const bool is_implied = rule.starts_with("SAME") || node.attributes.contains("output_shape");
      const int implied = rule == "SAME_UPPER" ? total / 2 : total - total / 2;
      sliding.padding.at(axis) = is_implied ? implied : pads[own];
      sliding.padding.at(axis + 3) = is_implied ? total - implied : pads[own + rank];
    }
  }

  [[nodiscard]] kernels::Sliding flat() const {
    const auto& [stride, padding, dilation, rounds_up] = sliding;
    return {{stride[1], stride[2]},
            {padding[1], padding[2], padding[4], padding[5]},
            {dilation[1], dilation[2]},
            rounds_up};
  }

  int rank;
  std::array<int, 3> extents{};
  kernels::Sliding3d sliding;
};

Window window_of(const Node& node, const Tensor& weights) {
  return {node, {weights.shape().begin() + 2, weights.shape().end()}};
}

/// From [outputs, inputs, window...], or for a transposed convolution [inputs, outputs of a group,
/// window...].
Tensor arranged_weights(const Node& node, const Tensor& given) {
  Shape shape = as_picture(given).shape();
  const auto rank = static_cast<int>(shape.size());
  const std::int64_t taps = count_of(shape, 2, rank);
  const std::int64_t groups = node.get("group", 1);
  const bool is_transposed = node.name == "ConvTranspose";
  const Tensor turned = permuted(reshaped(given, {groups, shape[0] / groups, shape[1], taps}),
                                 is_transposed ? std::vector{3, 1, 0, 2} : std::vector{3, 2, 0, 1});
  shape.erase(shape.begin(), shape.begin() + 2);
  shape.insert(shape.end(), {turned.shape()[1], groups * turned.shape()[3]});
  return reshaped(turned.to({}), shape);
}

void convolve(const Node& node) {
  const Tensor src = channels_last(node.input());
  const Tensor weights = arranged_weights(node, node.input(1));
  const Window window = window_of(node, node.input(1));
  std::vector<tw::Argument> arguments{src, weights, channels_last(node.output())};
  std::vector<tw::Piece> epilogue;
  if (node.has_input(2)) {
    epilogue.push_back(kernels::add_tensor("bias", src.type(), 1));
    arguments.emplace_back(node.input(2));
  }
  const int groups = node.get("group", 1);
  const kernels::ConvolutionOptions flat{window.flat(), groups, epilogue};
  const kernels::Convolution3dOptions deep{window.sliding, groups, epilogue};
  const tw::Target& target = node.target();
  if (node.name == "Conv") {
    node.launch(window.rank == 3 ? convolution_3d(target, info_of(src), weights.shape(), deep)
                                 : convolution(target, info_of(src), weights.shape(), flat),
                arguments);
  } else {
    node.launch(window.rank == 3
                    ? transposed_convolution_3d(target, info_of(src), weights.shape(), deep)
                    : transposed_convolution(target, info_of(src), weights.shape(), flat),
                arguments);
  }
}

void convolve_integers(const Node& node) {
  const bool has_scales = node.name == "QLinearConv";
  const Tensor& given = node.input(has_scales ? 3 : 1);
  const Tensor src = channels_last(node.input());
  const Tensor weights = arranged_weights(node, given);
  const Tensor sums =
      has_scales ? node.device.allocate(tw::i32, node.output().shape()) : node.output();
  std::vector<tw::Argument> arguments{src, weights, channels_last(sums),
                                      static_cast<int>(node.numbers(2).at(0))};
  if (has_scales) arguments.emplace_back(expanded(node.input(5), {weights.shape().back()}));
  const kernels::ConvolutionOptions options{.sliding = window_of(node, given).flat(),
                                            .src_zero_point = true,
                                            .weights_zero_points = has_scales};
  node.launch(convolution(node.target(), info_of(src), weights.shape(), options), arguments);
  if (!has_scales) return;
  node.compute(node.output(),
               {sums, node.input(1), along(node.input(4), 1, 4), node.input(6), node.input(7)},
               [](const Values& x) {
                 return rint(cast(x[0], tw::f32) * (x[1] * x[2] / x[3])) + cast(x[4], tw::f32);
               });
}

kernels::Pooling pooling_of(const Node& node) {
  using enum kernels::Pooling;
  if (node.name == "LpPool") return norm;
  if (node.name == "MaxPool") return node.outputs.size() > 1 ? max_with_indices : max;
  return node.get("count_include_pad", 0) != 0 ? average_with_padding : average;
}

void pool(const Node& node) {
  const Window window{node, node.get("kernel_shape", Shape{})};
  const Tensor src = channels_last(node.input());
  const kernels::Pooling pooling = pooling_of(node);
  const Tensor pixels = node.device.allocate(tw::i32, node.output().shape());
  std::vector<tw::Argument> arguments{src, channels_last(node.output())};
  if (pooling == kernels::Pooling::norm) arguments.emplace_back(node.get("p", 2.0F));
  if (pooling == kernels::Pooling::max_with_indices) arguments.emplace_back(channels_last(pixels));
  const auto [depth, height, width] = window.extents;
  node.launch(
      window.rank == 3
          ? pool_3d(node.target(), info_of(src), pooling, window.extents, window.sliding)
          : kernels::pool(node.target(), info_of(src), pooling, {height, width}, window.flat()),
      arguments);
  if (node.outputs.size() < 2) return;
  // ONNX numbers the pixels of all pictures and channels in one run.
  const Shape& whole = node.input().shape();
  std::vector<int> planes(whole[0] * whole[1]);
  std::iota(planes.begin(), planes.end(), 0);
  node.compute(node.output(1), {pixels, node.device.upload(planes, {whole[0], whole[1], 1, 1})},
               [&](const Values& x) {
                 return x[1] * (whole[2] * whole[3]) +
                        (node.get("storage_order", 0) == 0
                             ? x[0]
                             : x[0] % whole[3] * whole[2] + x[0] / whole[3]);
               });
}

template <class Enum>
Enum choice_of(const Node& node, const char* attribute,
               std::initializer_list<std::string_view> names) {
  const auto* const found =
      std::ranges::find(names, node.get(attribute, std::string{*names.begin()}));
  if (found == names.end())
    throw std::invalid_argument{std::string{"there is no such "} + attribute};
  return static_cast<Enum>(found - names.begin());
}

/// None where the ratio of the lengths is the scale.
std::vector<double> scales_of(const Node& node, const std::vector<int>& axes) {
  const auto policy = node.get<std::string>("keep_aspect_ratio_policy", "stretch");
  if (policy == "stretch") return node.numbers(2);
  std::vector<double> ratios = node.numbers(3);
  for (std::size_t each = 0; each < axes.size(); ++each)
    ratios[each] /= static_cast<double>(node.input().shape()[axes[each]]);
  std::ranges::fill(ratios,
                    policy == "not_larger" ? std::ranges::min(ratios) : std::ranges::max(ratios));
  return ratios;
}

void resize(const Node& node) {
  using How = kernels::Resampling;
  How how{
      .interpolation = choice_of<How::Interpolation>(node, "mode", {"nearest", "linear", "cubic"}),
      .coordinates =
          choice_of<How::Coordinates>(node, "coordinate_transformation_mode",
                                      {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
                                       "align_corners", "asymmetric", "tf_crop_and_resize"}),
      .nearest = choice_of<How::Nearest>(
          node, "nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}),
      .antialias = node.get("antialias", 0) != 0,
      .exclude_outside = node.get("exclude_outside", 0) != 0,
      .cubic_coefficient = node.get("cubic_coeff_a", -0.75F),
      .outside = node.get("extrapolation_value", 0.0F)};
  std::vector<int> axes(rank_of(node.input()));
  std::iota(axes.begin(), axes.end(), 0);
  axes = node.get("axes", axes);
  const std::vector<double> scales = scales_of(node, axes);
  const std::vector<double> region = node.numbers(1);
  Tensor src = node.input();
  for (std::size_t each = 0; each < axes.size(); ++each) {
    if (!scales.empty()) how.scale = static_cast<float>(scales[each]);
    if (!region.empty())
      how.region = {static_cast<float>(region[each]),
                    static_cast<float>(region[each + axes.size()])};
    Shape shape = src.shape();
    shape[axes[each]] = node.output().shape()[axes[each]];
    if (shape == src.shape() && how.scale.value_or(1) == 1 && how.region == How{}.region) continue;
    const Tensor dst = node.device.allocate(src.type(), shape);
    node.launch(resample(node.target(), info_of(src), axes[each], how), {src, dst});
    src = dst;
  }
  node.output().copy_from(src);
}

}  // namespace

Operators picture_operators() {
  return {{"Conv", convolve},
          {"ConvTranspose", convolve},
          {"ConvInteger", convolve_integers},
          {"QLinearConv", convolve_integers},
          {"AveragePool", pool},
          {"LpPool", pool},
          {"MaxPool", pool},
          {"Resize", resize}};
}

}  // namespace onnx
