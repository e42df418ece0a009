#include "tilewright/kernels/elementwise.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "kernels/extremes.hpp"
#include "kernels/recipes.hpp"
#include "kernels/streaming.hpp"
#include "tilewright/kernels/decoder.hpp"

namespace tw::kernels {
namespace {

using Formula = std::function<Value(const std::vector<Value>&)>;

Shape broadcast_shape(const std::vector<TensorInfo>& inputs, SourceLocation location) {
  Shape common;
  for (const TensorInfo& input : inputs) {
    const Shape before = common;
    if (common.size() < input.shape.size())
      common.insert(common.begin(), input.shape.size() - common.size(), 1);
    for (int from_end = 1; from_end <= rank_in(input); ++from_end) {
      std::int64_t& extent = common.end()[-from_end];
      const std::int64_t own = input.shape.end()[-from_end];
      check(own == extent || own == 1 || extent == 1 || own == dynamic || extent == dynamic,
            location, "the shapes [{}] and [{}] do not broadcast together", fmt::join(before, ", "),
            fmt::join(input.shape, ", "));
      if (extent == 1 || (extent == dynamic && own != 1)) extent = own;
    }
  }
  return common;
}

/// `function` of one new scalar argument for each input.
Value of_scalars(KernelWriter& w, const std::vector<TensorInfo>& inputs, const Formula& function) {
  std::vector<Value> elements;
  elements.reserve(inputs.size());
  for (const TensorInfo& input : inputs) {
    // No scalar argument has a low-bit type, and f32 holds all their values.
    const bool is_low_bit = input.type != boolean && input.type != i8 && input.type != u8 &&
                            bit_width_of(input.type) <= 8;
    const Value argument = w.declare_scalar_argument(fmt::format("x{}", elements.size()),
                                                     is_low_bit ? f32 : input.type);
    elements.push_back(is_low_bit ? cast(argument, input.type) : argument);
  }
  return function(elements);
}

DataType result_type(const std::vector<TensorInfo>& inputs, const Formula& function) {
  KernelWriter w{"elementwise"};
  return of_scalars(w, inputs, function).type();
}

Kernel write_formula(const std::vector<TensorInfo>& inputs, const Formula& function) {
  KernelWriter w{"formula"};
  const Value result = of_scalars(w, inputs, function);
  w.store(w.declare_tensor_argument("dst", {result.type(), {}}), result, {});
  return w.emit_kernel();
}

/// The part of a tile of the result that an operand has.
struct Part {
  Coords at;
  Shape shape;
};

Part part_of(const TensorOperand& tensor, const Coords& origin, const Shape& tile) {
  Part part{{origin.end() - tensor.rank(), origin.end()}, {tile.end() - tensor.rank(), tile.end()}};
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    if (tensor.shape()[axis] != 1) continue;
    part.at[axis] = 0;
    part.shape[axis] = 1;
  }
  return part;
}

/// Repeats the elements along each axis that turns out to have an extent of 1.
Value load_stretched(KernelWriter& w, const TensorOperand& tensor, Part part) {
  Sampler sampler;
  for (int axis = 0; axis + 1 < tensor.rank(); ++axis) {
    const Value step = cast(tensor.dim(axis) != 1, index);
    part.at[axis] = part.at[axis] * step;
    sampler = sampler.dilation(axis, step);
  }
  const Value rows = w.load(tensor, part.at, part.shape, sampler);
  part.at.back() = 0;
  part.shape.back() = 1;
  return select(tensor.dim(-1) == 1, w.load(tensor, part.at, part.shape, sampler), rows);
}

/// Whether `tensor` has the extents of `dst`, where it was not declared to broadcast.
Value matches(KernelWriter& w, const TensorOperand& tensor, const TensorOperand& dst) {
  std::vector<Value> so_far{w.constant(boolean, true)};
  for (int axis = -tensor.rank(); axis < 0; ++axis) {
    if (tensor.shape().end()[axis] == 1) continue;
    const Value is_equal = tensor.dim(axis) == dst.dim(axis);
    w.require(is_equal | (tensor.dim(axis) == 1), "the shapes do not broadcast together");
    so_far.push_back(so_far.back() & is_equal);
  }
  return so_far.back();
}

Kernel write_elementwise(const std::vector<TensorInfo>& inputs, const Shape& common,
                         const Formula& function, Blocks blocks) {
  KernelWriter w{"elementwise"};
  const auto rank = static_cast<int>(common.size());
  std::vector<TensorOperand> tensors;
  for (const TensorInfo& input : inputs) {
    TensorInfo declared = any_sizes(input.type, rank_in(input));
    for (int from_end = 1; from_end <= rank_in(input); ++from_end) {
      if (input.shape.end()[-from_end] == 1 && common.end()[-from_end] != 1)
        declared.shape.end()[-from_end] = 1;
    }
    tensors.push_back(w.declare_tensor_argument(fmt::format("x{}", tensors.size()), declared));
  }
  const auto dst = w.declare_tensor_argument("dst", any_sizes(result_type(inputs, function), rank));
  const Shape tile = innermost_tile(rank, blocks);
  const Coords origin = w.cover(dst, tile, Scope::group);

  std::vector<Value> match;
  std::vector<Value> all_match{w.constant(boolean, true)};
  for (const TensorOperand& tensor : tensors) {
    match.push_back(matches(w, tensor, dst));
    all_match.push_back(all_match.back() & match.back());
  }
  const auto load = [&](std::size_t input, bool may_stretch) -> Value {
    const TensorOperand& tensor = tensors[input];
    const Part part = part_of(tensor, origin, tile);
    if (!may_stretch || tensor.rank() == 0) return w.load(tensor, part.at, part.shape);
    // The branch shows that an operand which is also the result is read in place.
    Tile elements = w.declare_tile("elements", {inputs[input].type, part.shape});
    w.if_then(match[input], [&] { elements = w.load(tensor, part.at, part.shape); }).otherwise([&] {
      elements = load_stretched(w, tensor, part);
    });
    return elements.value();
  };
  const auto store = [&](bool may_stretch) {
    std::vector<Value> elements;
    elements.reserve(tensors.size());
    while (elements.size() < tensors.size()) elements.push_back(load(elements.size(), may_stretch));
    w.store(dst, broadcast(function(elements), tile), origin);
  };
  w.specialise(all_match.back(), [&] { store(false); }, [&] { store(true); });
  return w.emit_kernel();
}

Value combine(Binary operation, const Value& a, const Value& b) {
  switch (operation) {
    case Binary::add: return a + b;
    case Binary::subtract: return a - b;
    case Binary::multiply: return a * b;
    case Binary::divide: return a / b;
    case Binary::min: return minimum(a, b);
    case Binary::max: return maximum(a, b);
    case Binary::pow: break;
  }
  return pow(a, b);
}

Value activated(Activation activation, const Value& x) {
  // A formula of several steps rounds only once.
  const Value wide = is_float_type(x.type()) ? cast(x, accumulator_of(x.type())) : x;
  switch (activation) {
    // `max` and `clamp` would drop a NaN.
    case Activation::relu: return select(x < 0, 0, x);
    case Activation::relu6: return select(x < 0, 0, select(x > 6, 6, x));
    case Activation::sigmoid: return sigmoid(x);
    case Activation::tanh: return tanh(x);
    case Activation::gelu: return gelu(x);
    case Activation::gelu_tanh: return gelu_tanh(x);
    case Activation::silu: return cast(wide * sigmoid(wide), x.type());
    case Activation::hard_swish: break;
  }
  return cast(wide * clamp(wide + 3, 0, 6) / 6, x.type());
}

constexpr std::array binary_names{"add", "subtract", "multiply", "divide", "min", "max", "pow"};
constexpr std::array activation_names{"relu", "relu6",     "sigmoid", "tanh",
                                      "gelu", "gelu_tanh", "silu",    "hard_swish"};

}  // namespace

Recipe elementwise(const Target& target, const std::vector<TensorInfo>& inputs, Formula function,
                   SourceLocation location) {
  check(!inputs.empty() && function, location, "elementwise needs an input and a function");
  const Shape common = broadcast_shape(inputs, location);
  const auto write = [inputs, common, function](Blocks blocks) {
    return write_elementwise(inputs, common, function, blocks);
  };
  const auto formula = [inputs, function = std::move(function), location] {
    return write_for(location, [&] { return write_formula(inputs, function); });
  };
  const auto by_size = [](const TensorInfo& input) { return size_of(input.type); };
  const TensorInfo likely{std::ranges::max(inputs, {}, by_size).type, common,
                          inputs.front().format};
  return make_recipe("elementwise", streaming_blocks(target, likely), write, location, {&Blocks::k})
      .with_formula(formula);
}

Recipe binary(const Target& target, const TensorInfo& a, const TensorInfo& b, Binary operation,
              SourceLocation location) {
  const auto function = [=](const std::vector<Value>& x) { return combine(operation, x[0], x[1]); };
  return elementwise(target, {a, b}, function, location)
      .named(name_with("binary", binary_names, operation, location));
}

Recipe activate(const Target& target, const TensorInfo& x, Activation activation,
                SourceLocation location) {
  const auto function = [=](const std::vector<Value>& each) {
    return activated(activation, each[0]);
  };
  return elementwise(target, {x}, function, location)
      .named(name_with("activate", activation_names, activation, location));
}

Recipe convert(const Target& target, const TensorInfo& x, DataType result,
               SourceLocation location) {
  const auto function = [=](const std::vector<Value>& each) { return cast(each[0], result); };
  return elementwise(target, {x}, function, location)
      .named(fmt::format("convert_{}", name_of(result)));
}

Recipe swiglu(const Target& target, const TensorInfo& gate, SourceLocation location) {
  check_floats("swiglu", gate.type, location);
  const auto function = [](const std::vector<Value>& x) {
    const DataType wide = accumulator_of(x[0].type());
    return cast(activated(Activation::silu, cast(x[0], wide)) * cast(x[1], wide), x[0].type());
  };
  return elementwise(target, {gate, gate}, function, location).named("swiglu");
}

Piece apply(Activation activation) {
  return [=](PieceWriter& /*w*/, const Value& x) { return activated(activation, x); };
}

Piece add_tensor(std::string name, DataType type, int rank) {
  return [=, name = std::move(name)](PieceWriter& w, const Value& x) {
    return x + cast(w.declare_tensor_argument(name, any_sizes(type, rank)), x.type());
  };
}

Piece requantise(DataType result) {
  return [=](PieceWriter& w, const Value& x) {
    const Value scaled = cast(x, f32) * w.declare_scalar_argument("scale", f32);
    // Rounded before the sum, which a device might otherwise fuse with the product.
    const Value level = cast(cast(scaled, i32, Rounding::nearest_even), f32);
    return cast(level + cast(w.declare_scalar_argument("zero_point", i32), f32), result);
  };
}

}  // namespace tw::kernels
