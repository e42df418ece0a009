#include "node.hpp"

namespace onnx {
namespace {

using Operator = Operators::mapped_type;
using tw::Operand;

bool is_float(DataType type) { return (type >= tw::f16 && type <= tw::f64) || type >= tw::f4e2m1; }

Operator of_all(std::function<Value(const Node&, const Values&)> formula) {
  return [formula = std::move(formula)](const Node& node) {
    std::vector<Tensor> operands;
    for (const auto& input : node.inputs) {
      if (input) operands.push_back(*input);
    }
    node.compute(node.output(), operands, [&](const Values& x) { return formula(node, x); });
  };
}

Operator of_one(std::function<Value(const Node&, const Value&)> formula) {
  return of_all([formula = std::move(formula)](const Node& node, const Values& x) {
    return formula(node, x[0]);
  });
}

Operator unary(Value (&function)(const Operand&)) {
  return of_one([&function](const Node&, const Value& x) { return function(x); });
}

Value fold(const Values& x, Value (&function)(const Operand&, const Operand&)) {
  Values partial{x[0]};
  for (const Value& next : std::span{x}.subspan(1))
    partial.push_back(function(partial.back(), next));
  return partial.back();
}

Operator folding(Value (&function)(const Operand&, const Operand&)) {
  return of_all([&function](const Node&, const Values& x) { return fold(x, function); });
}

Value softplus(const Value& x) { return max(x, 0) + log1p(exp(-abs(x))); }

Value narrowed(const Node& node, const Value& x, DataType type) {
  const tw::Rounding rounding = type == tw::f8e8m0 ? tw::Rounding::up : tw::Rounding::standard;
  if (type >= tw::f4e2m1 && node.get("saturate", 1) != 0) return saturating_cast(x, type, rounding);
  // ONNX wraps here, where a cast from a float would saturate.
  return cast(type == tw::i4 || type == tw::u4 ? cast(x, tw::i32) : x, type, rounding);
}

/// The runner pads a tensor of 4-bit elements to whole bytes, as one row.
void cast_all(const Node& node) {
  const std::int64_t count = std::min(node.input().element_count(), node.output().element_count());
  const auto flat = [](const Tensor& x) { return reshaped(x, {x.element_count()}); };
  const Tensor wide = bit_width_of(node.input().type()) < 8
                          ? node.converted(flat(node.input()), tw::f32)
                          : flat(node.input());
  const Tensor padded = node.device.allocate(wide.type(), {node.output().element_count()});
  padded.upload(wide.type(), std::vector<std::byte>(padded.element_count() * size_of(wide.type())));
  padded.slice(0, 0, count).copy_from(wide.slice(0, 0, count));
  node.compute(flat(node.output()), {padded},
               [&](const Values& x) { return narrowed(node, x[0], node.output().type()); });
}

/// A 4-bit input as f32, in its own shape.
Tensor unpacked(const Node& node, std::size_t number, const Shape& shape) {
  const Tensor& x = node.input(number);
  return reshaped(bit_width_of(x.type()) < 8 ? node.converted(x, tw::f32) : x, shape);
}

/// The input and its scales and zero points, as views that broadcast together.
std::vector<Tensor> quantisation_operands(const Node& node, const Shape& whole) {
  const int rank = static_cast<int>(whole.size());
  const int axis = (node.get("axis", 1) + rank) % rank;
  const std::int64_t block = node.get("block_size", 0);
  const auto in_blocks = [&](Shape shape, std::int64_t length) {
    shape[axis] /= length;
    shape.insert(shape.begin() + axis + 1, length);
    return shape;
  };
  std::vector operands{unpacked(node, 0, block > 0 ? in_blocks(whole, block) : whole)};
  for (std::size_t number = 1; node.has_input(number); ++number) {
    const Tensor given = unpacked(node, number, node.input(1).shape());
    operands.push_back(block > 0 ? reshaped(given, in_blocks(given.shape(), 1))
                                 : along(given, axis, rank));
  }
  return operands;
}

void dequantise(const Node& node) {
  const std::vector<Tensor> operands = quantisation_operands(node, node.output().shape());
  node.compute(reshaped(node.output(), operands[0].shape()), operands, [](const Values& x) {
    const Value level = cast(x[0], tw::f32);
    return (x.size() > 2 ? level - cast(x[2], tw::f32) : level) * cast(x[1], tw::f32);
  });
}

void quantise(const Node& node) {
  const std::vector<Tensor> operands = quantisation_operands(node, node.input().shape());
  const DataType type = node.output().type();
  const Tensor levels = node.computed(tw::f32, operands[0].shape(), operands, [&](const Values& x) {
    const Value level = is_float(type) ? x[0] / x[1] : rint(x[0] / x[1]);
    return x.size() > 2 ? level + cast(x[2], tw::f32) : level;
  });
  const Shape flat{levels.element_count()};
  node.compute(reshaped(node.output(), flat), {reshaped(levels, flat)},
               [&](const Values& x) { return saturating_cast(x[0], type); });
}

Value power(const Node& /*node*/, const Values& x) {
  const Value result = pow(cast(x[0], tw::f32), cast(x[1], tw::f32));
  return is_float(x[0].type()) || is_float(x[1].type()) ? result : rint(result);
}

Value modulo(const Node& node, const Values& x) {
  const Value rest = x[0] % x[1];
  return node.get("fmod", 0) != 0
             ? rest
             : select((rest != 0) & ((rest < 0) != (x[1] < 0)), rest + x[1], rest);
}

Value clip(const Node& node, const Values& x) {
  const Value raised = node.has_input(1) ? max(x[0], x[1]) : x[0];
  return node.has_input(2) ? min(raised, x.back()) : raised;
}

}  // namespace

Operators elementwise_operators() {
  return {
      {"Abs", unary(tw::abs)},
      {"Acos", unary(tw::acos)},
      {"Acosh", unary(tw::acosh)},
      {"Asin", unary(tw::asin)},
      {"Asinh", unary(tw::asinh)},
      {"Atan", unary(tw::atan)},
      {"Atanh", unary(tw::atanh)},
      {"Ceil", unary(tw::ceil)},
      {"Cos", unary(tw::cos)},
      {"Cosh", unary(tw::cosh)},
      {"Erf", unary(tw::erf)},
      {"Exp", unary(tw::exp)},
      {"Floor", unary(tw::floor)},
      {"IsNaN", unary(tw::isnan)},
      {"Log", unary(tw::log)},
      {"Round", unary(tw::rint)},
      {"Sigmoid", unary(tw::sigmoid)},
      {"Sign", unary(tw::sign)},
      {"Sin", unary(tw::sin)},
      {"Sinh", unary(tw::sinh)},
      {"Sqrt", unary(tw::sqrt)},
      {"Tan", unary(tw::tan)},
      {"Tanh", unary(tw::tanh)},
      {"Neg", unary(tw::operator-)},
      {"BitwiseNot", unary(tw::operator~)},
      {"Not", unary(tw::operator!)},
      {"Add", folding(tw::operator+)},
      {"And", folding(tw::operator&)},
      {"BitwiseAnd", folding(tw::operator&)},
      {"BitwiseOr", folding(tw::operator|)},
      {"BitwiseXor", folding(tw::operator^)},
      {"Div", folding(tw::operator/)},
      {"Equal", folding(tw::operator==)},
      {"Greater", folding(tw::operator>)},
      {"GreaterOrEqual", folding(tw::operator>=)},
      {"Less", folding(tw::operator<)},
      {"LessOrEqual", folding(tw::operator<=)},
      {"Mul", folding(tw::operator*)},
      {"Or", folding(tw::operator|)},
      {"Sub", folding(tw::operator-)},
      {"Sum", folding(tw::operator+)},
      {"Xor", folding(tw::operator^)},
      {"Max", folding(tw::max)},
      {"Min", folding(tw::min)},
      {"Cast", cast_all},
      {"CastLike", cast_all},
      {"DequantizeLinear", dequantise},
      {"QuantizeLinear", quantise},
      {"Pow", of_all(power)},
      {"Mod", of_all(modulo)},
      {"Clip", of_all(clip)},
      {"Mean",
       of_all([](const Node&, const Values& x) { return fold(x, tw::operator+) / std::ssize(x); })},
      {"Where", of_all([](const Node&, const Values& x) { return select(x[0], x[1], x[2]); })},
      {"PRelu",
       of_all([](const Node&, const Values& x) { return select(x[0] < 0, x[0] * x[1], x[0]); })},
      {"BitShift", of_all([](const Node& n, const Values& x) {
         return n.attributes["direction"] == "LEFT" ? x[0] << x[1] : x[0] >> x[1];
       })},
      {"Celu", of_one([](const Node& n, const Value& x) {
         const float alpha = n.get("alpha", 1.0F);
         return select(x > 0, x, alpha * expm1(x / alpha));
       })},
      {"Elu", of_one([](const Node& n, const Value& x) {
         return select(x < 0, n.get("alpha", 1.0F) * expm1(x), x);
       })},
      {"Gelu", of_one([](const Node& n, const Value& x) {
         return n.attributes.contains("approximate") ? gelu_tanh(x) : gelu(x);
       })},
      {"HardSigmoid", of_one([](const Node& n, const Value& x) {
         return clamp(n.get("alpha", 0.2F) * x + n.get("beta", 0.5F), 0, 1);
       })},
      {"HardSwish",
       of_one([](const Node&, const Value& x) { return x * clamp(x / 6 + 0.5, 0, 1); })},
      {"IsInf", of_one([](const Node& n, const Value& x) {
         return isinf(x) &
                select(x < 0, n.get("detect_negative", 1) != 0, n.get("detect_positive", 1) != 0);
       })},
      {"LeakyRelu", of_one([](const Node& n, const Value& x) {
         return select(x < 0, n.get("alpha", 0.01F) * x, x);
       })},
      {"Mish", of_one([](const Node&, const Value& x) { return x * tanh(softplus(x)); })},
      {"Reciprocal", of_one([](const Node&, const Value& x) { return 1 / x; })},
      {"Relu", of_one([](const Node&, const Value& x) { return select(x < 0, 0, x); })},
      {"Selu", of_one([](const Node& n, const Value& x) {
         return n.get("gamma", 1.050701F) * select(x > 0, x, n.get("alpha", 1.6732632F) * expm1(x));
       })},
      {"Shrink", of_one([](const Node& n, const Value& x) {
         return select(abs(x) > n.get("lambd", 0.5F), x - sign(x) * n.get("bias", 0.0F), 0);
       })},
      {"Softplus", of_one([](const Node&, const Value& x) { return softplus(x); })},
      {"Softsign", of_one([](const Node&, const Value& x) { return x / (1 + abs(x)); })},
      {"Swish",
       of_one([](const Node& n, const Value& x) { return x * sigmoid(n.get("alpha", 1.0F) * x); })},
      {"ThresholdedRelu", of_one([](const Node& n, const Value& x) {
         return select(x > n.get("alpha", 1.0F), x, 0);
       })},
  };
}

}  // namespace onnx
