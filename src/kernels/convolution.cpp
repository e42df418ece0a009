#include "kernels/convolution.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

#include "kernels/products.hpp"

namespace tw::kernels {

Convolution::Convolution(Target device, const TensorInfo& src, Shape filter,
                         ConvolutionOptions chosen, SourceLocation location)
    : target{std::move(device)},
      type{src.type},
      weights{std::move(filter)},
      options{std::move(chosen)},
      likely_src{src.shape} {
  const auto is_byte = [](DataType type) { return type == i8 || type == u8; };
  const DataType weights_type = options.weights_type.value_or(type);
  const bool is_integer = is_byte(type) && is_byte(weights_type);
  check(is_integer || (is_float_type(type) && weights_type == type), location,
        "convolution takes floats of one type, or i8 and u8, not {} and {}", name_of(type),
        name_of(weights_type));
  check(is_integer || !(options.src_zero_point || options.weights_zero_points), location,
        "convolution has zero points for i8 and u8, not {}", name_of(type));
  check(weights.size() == 4 && std::ranges::min(weights) > 0, location,
        "convolution takes weights of four positive extents, not [{}]", fmt::join(weights, ", "));
  check(options.groups > 0 && weights[3] % options.groups == 0, location,
        "{} groups cannot share the {} channels of dst", options.groups, weights[3]);
  likely_dst = options.sliding.output_shape(src.shape, window(), weights[3], location);
}

bool Convolution::is_direct() const {
  if (options.groups == 1) return false;
  if (inputs_per_group() == 1) return true;
  const std::int64_t channels = std::max(inputs_per_group(), outputs_per_group());
  if (!is_cpu(target)) return has_many_registers(target) && channels <= 8;
  // One vector holds several whole groups.
  return channels < count_lanes(target, type) &&
         std::has_single_bit(static_cast<std::uint64_t>(inputs_per_group())) &&
         std::has_single_bit(static_cast<std::uint64_t>(outputs_per_group()));
}

GemmShape Convolution::as_product() const {
  const bool is_known = std::ranges::count(likely_dst, dynamic) == 0;
  return {is_known ? likely_dst[0] * likely_dst[1] * likely_dst[2] : dynamic, outputs_per_group(),
          inputs_per_group() * taps(), options.groups};
}

Kernel Convolution::with_epilogue(const Kernel& kernel) const {
  std::vector<Piece> pieces = options.epilogue;
  if (is_float_type(type)) pieces.push_back(convert_to(type));
  return link_to_stores(kernel, "dst", pieces);
}

Pictures::Pictures(KernelWriter& w, const Convolution& how, bool has_parts)
    : src{w.declare_tensor_argument("src", any_sizes(how.type, 4))},
      weights{w.declare_tensor_argument(
          "weights", {how.options.weights_type.value_or(how.type), how.weights})},
      dst{w.declare_tensor_argument("dst",
                                    any_sizes(accumulator_of(how.type), has_parts ? 5 : 4))} {
  const std::string misfit =
      fmt::format("the weights [{}] do not suit ", fmt::join(how.weights, ", "));
  w.require(src.dim(3) == how.inputs_per_group() * how.options.groups, misfit + "src's channels");
  w.require(dst.dim(-1) == weights.dim(3), misfit + "dst's channels");
  for (const TensorOperand& input : {src, weights}) w.require_apart(dst, input);
  if (!has_parts) Walk{how.options.sliding, how.window()}.require(w, src, dst);
  if (how.options.src_zero_point)
    src_zero.emplace(w.declare_scalar_argument("src_zero_point", how.type));
  if (how.options.weights_zero_points) {
    weights_zeros.emplace(
        w.declare_tensor_argument("weights_zero_points", {weights.type(), {how.weights[3]}}));
  }
}

Sampler Pictures::padded(const Sampler& sampler) const {
  return src_zero ? Sampler{sampler}.fill(*src_zero) : sampler;
}

std::optional<Operand> Pictures::load_weights_zeros(KernelWriter& w, const Operand& first,
                                                    std::int64_t count) const {
  if (!weights_zeros) return {};
  return w.load(*weights_zeros, {first}, {count});
}

void Pictures::add_unless_padding(KernelWriter& w, Tile& sum, const Tap& tap,
                                  std::array<std::int64_t, 2> halo,
                                  const std::function<void()>& add_term,
                                  const std::function<Value()>& factors) const {
  const Value meets_src =
      (tap.y > -halo[0]) & (tap.y < src.dim(1)) & (tap.x > -halo[1]) & (tap.x < src.dim(2));
  w.if_then(meets_src, add_term).otherwise([&] {
    if (is_float_type(sum.type())) sum += reduce_sum(cast(factors(), sum.type()) * 0, 0);
  });
}

void for_each_part(KernelWriter& w, const TensorOperand& tensor, const Shape& tile,
                   const Shape& part, const std::function<void(const Coords&)>& body) {
  const auto descend = [&](const auto& self, int axis, const Coords& origin) -> void {
    if (axis == tensor.rank()) {
      body(origin);
    } else if (part[axis] == tile[axis]) {
      self(self, axis + 1, origin);
    } else {
      const Value length = min(tensor.dim(axis) - origin[axis], tile[axis]);
      w.for_range(0, length, part[axis], [&](const Value& step) {
        Coords at = origin;
        at[axis] = origin[axis] + step;
        self(self, axis + 1, at);
      });
    }
  };
  descend(descend, 0, w.cover(tensor, tile));
}

Kernel write_convolution(const Convolution& how, Blocks blocks) {
  return how.with_epilogue(how.is_direct() ? write_direct(how, blocks) : write_dense(how, blocks));
}

Recipe convolution(const Target& target, const TensorInfo& src, const Shape& weights,
                   const ConvolutionOptions& options, SourceLocation location) {
  const Convolution how{target, src, weights, options, location};
  const auto write = [how](Blocks blocks) { return write_convolution(how, blocks); };
  const std::string name = "convolution" + Walk{options.sliding, how.window()}.name() +
                           (options.src_zero_point ? "_src_zero" : "") +
                           (options.weights_zero_points ? "_weights_zeros" : "");
  const Recipe recipe =
      how.is_direct()
          ? make_recipe("depthwise_" + name, direct_blocks(how), write, location, {&Blocks::k})
          : make_recipe(
                options.groups > 1 ? fmt::format("{}_groups{}", name, options.groups) : name,
                dense_blocks(how, how.as_product()), write, location);
  return keyed_by(recipe, options.epilogue, any_sizes(accumulator_of(src.type), 4), location);
}

}  // namespace tw::kernels
