// Operators that work along axes.
#include <numeric>

#include "node.hpp"

namespace onnx {
namespace {

using kernels::Reduction;

Tensor reduced(const Node& node, const Tensor& x, Reduction reduction, int axis) {
  Shape shape = x.shape();
  shape.at(axis) = 1;
  Tensor dst = node.device.allocate(x.type(), shape);
  kernels::reduce_launcher(node.device, reduction, axis)(x, dst);
  return dst;
}

/// The reduced axes are brought together at the end.
Operators::mapped_type reducing(Reduction reduction) {
  return [reduction](const Node& node) {
    const int rank = rank_of(node.input());
    const std::vector<double> axes = node.numbers(1);
    const bool takes_all = axes.empty() && node.get("noop_with_empty_axes", 0) == 0;
    std::vector<int> order(rank);
    std::iota(order.begin(), order.end(), 0);
    const auto stays = [&](int axis) {
      return !takes_all &&
             std::ranges::count(axes, axis) + std::ranges::count(axes, axis - rank) == 0;
    };
    const auto kept =
        static_cast<int>(std::ranges::stable_partition(order, stays).begin() - order.begin());
    const Tensor turned = permuted(node.input(), order).to({});
    const Tensor lines =
        reshaped(turned, {count_of(turned.shape(), 0, kept), count_of(turned.shape(), kept, rank)});
    kernels::reduce_launcher(node.device, reduction, 1)(
        lines, reshaped(node.output(), {lines.shape()[0], 1}));
  };
}

Operators::mapped_type finding(Reduction reduction) {
  return [reduction](const Node& node) {
    Shape shape = node.input().shape();
    shape[node.axis(0)] = 1;
    const Tensor places = node.device.allocate(tw::i32, shape);
    const auto tie =
        node.get("select_last_index", 0) != 0 ? kernels::Tie::last : kernels::Tie::first;
    node.launch(arg_reduce(node.target(), info_of(node.input()), reduction, node.axis(0), tie),
                {node.input(), places});
    node.compute(reshaped(node.output(), shape), {places}, [](const Values& x) { return x[0]; });
  };
}

void softmax(const Node& node) {
  const Tensor src = with_last(node.input(), node.axis(-1));
  const auto recipe = node.name == "Softmax" ? kernels::softmax(node.target(), info_of(src))
                                             : kernels::log_softmax(node.target(), info_of(src));
  node.launch(recipe, {src, with_last(node.output(), node.axis(-1))});
}

void normalise_rows(const Node& node) {
  const Shape& whole = node.input().shape();
  const Shape shape{count_of(whole, 0, node.axis(-1)),
                    count_of(whole, node.axis(-1), rank_of(node.input()))};
  const Tensor src = reshaped(node.input(), shape);
  const Tensor dst = reshaped(node.output(), shape);
  const Tensor scale = reshaped(node.input(1), {shape[1]});
  const float epsilon = node.get("epsilon", 1e-5F);
  if (node.name == "RMSNormalization") {
    node.launch(kernels::rms_norm(node.target(), info_of(src)), {src, scale, dst, epsilon});
    return;
  }
  node.launch(kernels::layer_norm(node.target(), info_of(src)),
              {src, scale, reshaped(node.input(2), {shape[1]}), dst, epsilon});
  const Tensor mean = reduced(node, src, Reduction::mean, 1);
  reshaped(node.output(1), mean.shape()).copy_from(mean);
  const Tensor squares = node.computed(src.type(), shape, {src, mean}, [](const Values& x) {
    return (x[0] - x[1]) * (x[0] - x[1]);
  });
  node.compute(reshaped(node.output(2), mean.shape()), {reduced(node, squares, Reduction::mean, 1)},
               [&](const Values& x) { return rsqrt(x[0] + epsilon); });
}

void normalise_groups(const Node& node) {
  const Shape& whole = node.input().shape();
  const auto by_positions = [&](const Tensor& x) {
    return with_last(reshaped(x, {whole[0], whole[1], count_of(whole, 2, rank_of(x))}), 1);
  };
  const Tensor src = by_positions(node.input());
  const auto group_size = static_cast<int>(whole[1] / node.get("num_groups", whole[1]));
  node.launch(
      kernels::group_norm(node.target(), info_of(src), group_size),
      {src, node.input(1), node.input(2), by_positions(node.output()), node.get("epsilon", 1e-5F)});
}

void sum_up(const Node& node) {
  const int axis =
      (static_cast<int>(node.numbers(1).at(0)) + rank_of(node.input())) % rank_of(node.input());
  const auto lines = [&](const Tensor& x) {
    return with_last(node.get("reverse", 0) != 0 ? x.flip(axis) : x, axis);
  };
  kernels::scan_lines(node.device, {std::plus{}, 0}, {.exclusive = node.get("exclusive", 0) != 0})(
      lines(node.input()), lines(node.output()));
}

void top_k(const Node& node) {
  const int axis = node.axis(-1);
  const Tensor places = node.device.allocate(tw::i32, node.output().shape());
  const auto order = node.get("largest", 1) != 0 ? tw::Order::descending : tw::Order::ascending;
  kernels::top_k_of_lines(node.device, order)(
      with_last(node.input(), axis), with_last(node.output(), axis), with_last(places, axis));
  node.compute(node.output(1), {places}, [](const Values& x) { return x[0]; });
}

void gather(const Node& node) {
  const Tensor indices = node.converted(node.input(1), tw::i32);
  Shape shape = node.input().shape();
  shape[node.axis(0)] = indices.element_count();
  node.launch(
      kernels::gather(node.target(), info_of(node.input()), node.axis(0)),
      {node.input(), reshaped(indices, {indices.element_count()}), reshaped(node.output(), shape)});
}

void gather_elements(const Node& node) {
  node.launch(kernels::gather_elements(node.target(), info_of(node.input()), node.axis(0)),
              {node.input(), node.converted(node.input(1), tw::i32), node.output()});
}

void gather_points(const Node& node) {
  const Shape& whole = node.input().shape();
  const int first = node.get("batch_dims", 0);
  const auto axes = static_cast<int>(node.input(1).shape().back());
  Shape shape{count_of(whole, 0, first)};
  shape.insert(shape.end(), whole.begin() + first, whole.begin() + first + axes);
  shape.push_back(count_of(whole, first + axes, rank_of(node.input())));
  const std::int64_t points = node.input(1).element_count() / axes / shape[0];
  const Tensor src = reshaped(node.input(), shape);
  node.launch(kernels::gather_points(node.target(), info_of(src)),
              {src, reshaped(node.converted(node.input(1), tw::i32), {shape[0], points, axes}),
               reshaped(node.output(), {shape[0], points, shape.back()})});
}

void transpose(const Node& node) {
  std::vector<int> reversed(rank_of(node.input()));
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  node.launch(kernels::transpose(node.target(), info_of(node.input()), node.get("perm", reversed)),
              {node.input(), node.output()});
}

void pool_all(const Node& node) {
  const Shape& whole = node.input().shape();
  const Tensor lines =
      reshaped(node.input(), {whole[0] * whole[1], count_of(whole, 2, rank_of(node.input()))});
  kernels::reduce_launcher(node.device,
                           node.name == "GlobalMaxPool" ? Reduction::max : Reduction::mean,
                           1)(lines, reshaped(node.output(), {lines.shape()[0], 1}));
}

}  // namespace

Operators line_operators() {
  return {
      {"ReduceL1", reducing(Reduction::sum_of_magnitudes)},
      {"ReduceL2", reducing(Reduction::norm)},
      {"ReduceLogSum", reducing(Reduction::log_sum)},
      {"ReduceLogSumExp", reducing(Reduction::log_sum_exp)},
      {"ReduceMax", reducing(Reduction::max)},
      {"ReduceMean", reducing(Reduction::mean)},
      {"ReduceMin", reducing(Reduction::min)},
      {"ReduceProd", reducing(Reduction::product)},
      {"ReduceSum", reducing(Reduction::sum)},
      {"ReduceSumSquare", reducing(Reduction::sum_of_squares)},
      {"ArgMax", finding(Reduction::max)},
      {"ArgMin", finding(Reduction::min)},
      {"Softmax", softmax},
      {"LogSoftmax", softmax},
      {"LayerNormalization", normalise_rows},
      {"RMSNormalization", normalise_rows},
      {"GroupNormalization", normalise_groups},
      {"InstanceNormalization", normalise_groups},
      {"CumSum", sum_up},
      {"TopK", top_k},
      {"Gather", gather},
      {"GatherElements", gather_elements},
      {"GatherND", gather_points},
      {"Transpose", transpose},
      {"GlobalMaxPool", pool_all},
      {"GlobalAveragePool", pool_all},
  };
}

}  // namespace onnx
