#include "layer_families.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>
#include <stdexcept>
#include <tilewright/kernels.hpp>

#include "contest.hpp"

namespace bench::layers {
namespace {

namespace kernels = tw::kernels;
using Index = std::int64_t;

template <std::size_t Count>
std::array<Index, Count> unpack(const tw::Shape& shape) {
  std::array<Index, Count> numbers{};
  std::copy_n(shape.begin(), Count, numbers.begin());
  return numbers;
}

/// The coordinates of a row-major position.
template <std::size_t Rank>
std::array<Index, Rank> locate(Index position, const tw::Shape& shape) {
  std::array<Index, Rank> at{};
  for (std::size_t axis = Rank; axis-- > 0; position /= shape[axis])
    at.at(axis) = position % shape[axis];
  return at;
}

double sum_over(Index count, const std::function<double(Index)>& term) {
  double sum = 0;
  for (Index i = 0; i < count; ++i) sum += term(i);
  return sum;
}

double twice_the_product(std::initializer_list<Index> factors) {
  return std::accumulate(factors.begin(), factors.end(), 2.0, [](double product, Index factor) {
    return product * static_cast<double>(factor);
  });
}

tw::TensorInfo info_of(const tw::Tensor& tensor) { return {tensor.type(), tensor.shape()}; }

template <bool TransposeA, bool TransposeB>
Problem product(Inputs& in, const tw::Shape& shape) {
  const Index batch = shape[0];
  const Index m = shape[1];
  const Index n = shape[2];
  const Index k = shape[3];
  const auto matrices = [&](Index rows, Index columns) {
    return batch > 1 ? tw::Shape{batch, rows, columns} : tw::Shape{rows, columns};
  };
  const kernels::Gemm gemm{in.device,
                           {.type = in.type,
                            .transpose_a = TransposeA,
                            .transpose_b = TransposeB,
                            .batched = batch > 1}};
  const auto expected = [=, &in](Index position) {
    const auto at = locate<3>(position, {batch, m, n});
    return sum_over(k, [&](Index i) {
      return in.at(0, at[0] * m * k + (TransposeA ? i * m + at[1] : at[1] * k + i)) *
             in.at(1, at[0] * n * k + (TransposeB ? at[2] * k + i : i * n + at[2]));
    });
  };
  return {gemm.launcher(),
          {in.add(TransposeA ? matrices(k, m) : matrices(m, k)),
           in.add(TransposeB ? matrices(n, k) : matrices(k, n))},
          matrices(m, n),
          expected,
          twice_the_product({batch, m, n, k})};
}

Problem convolution(Inputs& in, const tw::Shape& shape) {
  const auto [batch, side, channels, outputs, window, stride, dilation, groups] = unpack<8>(shape);
  // A patch embedding has no padding, and every other layer keeps the picture's edge.
  const int pad = stride == window ? 0 : static_cast<int>(dilation * (window - 1) / 2);
  const auto both = [](Index number) {
    return std::array{static_cast<int>(number), static_cast<int>(number)};
  };
  const kernels::Sliding sliding{both(stride), {pad, pad, pad, pad}, both(dilation)};
  if (dilation * (window - 1) >= side + Index{2} * pad)
    throw std::invalid_argument{"conv's window is larger than its picture"};
  if (channels % groups != 0 || outputs % groups != 0)
    throw std::invalid_argument{"conv's groups must divide its inputs and outputs"};
  const tw::Tensor src = in.add({batch, side, side, channels});
  const tw::Tensor weights = in.add({window, window, channels / groups, outputs});
  const tw::Shape dst = sliding.output_shape(src.shape(), {window, window}, outputs);
  const auto expected = [=, &in, from = src.shape(), taps = weights.shape()](Index position) {
    const auto at = locate<4>(position, dst);
    const Index first = at[3] / (dst[3] * taps[2] / from[3]) * taps[2];
    return sum_over(taps[0] * taps[1] * taps[2], [&](Index tap) {
      const auto [down, across, channel] = locate<3>(tap, taps);
      const Index y = at[1] * sliding.stride[0] + down * sliding.dilation[0] - pad;
      const Index x = at[2] * sliding.stride[1] + across * sliding.dilation[1] - pad;
      if (std::min(y, x) < 0 || std::max(y, x) >= from[1]) return 0.0;
      return in.at(0, ((at[0] * from[1] + y) * from[2] + x) * from[3] + first + channel) *
             in.at(1, tap * dst[3] + at[3]);
    });
  };
  return {kernels::convolution_launcher(in.device,
                                        {.sliding = sliding, .groups = static_cast<int>(groups)}),
          {src, weights},
          dst,
          expected,
          twice_the_product({batch, dst[1], dst[2], weights.element_count()})};
}

template <bool Causal>
Problem attention(Inputs& in, const tw::Shape& shape) {
  const auto [batch, heads, key_heads, queries, keys, head_size] = unpack<6>(shape);
  const tw::Shape out{batch, heads, queries, head_size};
  const tw::Shape cache{batch, key_heads, keys, head_size};
  const auto expected = [=, &in](Index position) {
    const auto at = locate<4>(position, out);
    const Index size = out[3];
    const Index first = (at[0] * cache[1] + at[1] / (out[1] / cache[1])) * cache[2] * size;
    double total = 0;
    const double sum = sum_over(Causal ? at[2] + cache[2] - out[2] + 1 : cache[2], [&](Index key) {
      const double score = sum_over(size, [&](Index i) {
        return in.at(0, position - at[3] + i) * in.at(1, first + key * size + i);
      });
      const double weight = std::exp(score / std::sqrt(size));
      total += weight;
      return weight * in.at(2, first + key * size + at[3]);
    });
    return total > 0 ? sum / total : 0;
  };
  // Larger queries spread the scores, so that the softmax is far from a plain mean.
  return {kernels::attention_launcher(in.device, {.causal = Causal}),
          {in.add(out, 4), in.add(cache), in.add(cache)},
          out,
          expected,
          twice_the_product({Causal ? 1 : 2, batch, heads, queries, keys, head_size})};
}

double sum_of_row(const Inputs& in, Index position, Index columns,
                  const std::function<double(double)>& term) {
  const Index first = position / columns * columns;
  return sum_over(columns, [&](Index column) { return term(in.at(0, first + column)); });
}

Problem softmax(Inputs& in, const tw::Shape& shape) {
  const tw::Tensor src = in.add(shape, 4);
  const auto expected = [&in, columns = shape[1]](Index position) {
    return std::exp(in.at(0, position)) /
           sum_of_row(in, position, columns, [](double x) { return std::exp(x); });
  };
  const kernels::Recipe recipe = kernels::softmax(in.device.target(), info_of(src));
  return {in.device.compile(recipe.kernel()), {src}, shape, expected};
}

template <bool Centres>
Problem norm(Inputs& in, const tw::Shape& shape) {
  const Index columns = shape[1];
  std::vector<tw::Argument> before{in.add(shape), in.add({columns})};
  if (Centres) before.emplace_back(in.add({columns}));
  const auto expected = [=, &in](Index position) {
    const auto mean_of = [&](const std::function<double(double)>& term) {
      return sum_of_row(in, position, columns, term) / static_cast<double>(columns);
    };
    const double mean = Centres ? mean_of(std::identity{}) : 0;
    const double variance = mean_of([&](double x) { return (x - mean) * (x - mean); });
    const double unit = (in.at(0, position) - mean) / std::sqrt(variance + epsilon);
    return unit * in.at(1, position % columns) + (Centres ? in.at(2, position % columns) : 0);
  };
  const tw::TensorInfo info{in.type, shape};
  const kernels::Recipe recipe = Centres ? kernels::layer_norm(in.device.target(), info)
                                         : kernels::rms_norm(in.device.target(), info);
  return {in.device.compile(recipe.kernel()), before, shape, expected, {}, {epsilon}};
}

template <kernels::Reduction How>
Problem reduce(Inputs& in, const tw::Shape& shape) {
  const Index length = shape[1];
  const Index inner = shape[2];
  const auto expected = [=, &in](Index position) {
    const Index first = position / inner * length * inner + position % inner;
    double greatest = in.at(0, first);
    const double sum = sum_over(length, [&](Index i) {
      greatest = std::max(greatest, in.at(0, first + i * inner));
      return in.at(0, first + i * inner);
    });
    if (How == kernels::Reduction::max) return greatest;
    return How == kernels::Reduction::sum ? sum : sum / static_cast<double>(length);
  };
  const tw::Shape src = inner == 1 ? tw::Shape{shape[0], length} : shape;
  tw::Shape dst = src;
  dst[1] = 1;
  return {kernels::reduce_launcher(in.device, How, 1), {in.add(src)}, dst, expected};
}

Problem transpose(Inputs& in, const tw::Shape& shape) {
  const tw::Shape turned{shape[0], shape[2], shape[1], shape[3]};
  const auto expected = [=, &in](Index position) {
    const auto at = locate<4>(position, turned);
    return in.at(0, ((at[0] * shape[1] + at[2]) * shape[2] + at[1]) * shape[3] + at[3]);
  };
  const int rank = shape[3] == 1 ? 3 : 4;
  std::vector order{0, 2, 1, 3};
  order.resize(rank);
  const tw::Tensor src = in.add({shape.begin(), shape.begin() + rank});
  return {in.device.compile(kernels::transpose(in.device.target(), info_of(src), order).kernel()),
          {src},
          {turned.begin(), turned.begin() + rank},
          expected};
}

/// The second operand is one row if it is a bias, and otherwise a residual.
template <bool IsBias>
Problem add(Inputs& in, const tw::Shape& shape) {
  const tw::Tensor a = in.add(shape);
  const tw::Tensor b = in.add(IsBias ? tw::Shape{shape[1]} : shape);
  const kernels::Recipe recipe =
      kernels::binary(in.device.target(), info_of(a), info_of(b), kernels::Binary::add);
  const auto expected = [&in, count = b.element_count()](Index position) {
    return in.at(0, position) + in.at(1, position % count);
  };
  return {in.device.compile(recipe.kernel()), {a, b}, shape, expected};
}

template <kernels::Activation Which>
Problem activate(Inputs& in, const tw::Shape& shape) {
  const Index columns = shape[1];
  const Index width = shape[2];
  const tw::Tensor src = in.add({shape[0], width}, 4).slice(1, width - columns, width);
  const auto expected = [=, &in](Index position) {
    const double x = in.at(0, (position / columns + 1) * width - columns + position % columns);
    if (Which == kernels::Activation::relu) return std::max(x, 0.0);
    return Which == kernels::Activation::gelu ? x * std::erfc(-x / std::numbers::sqrt2) / 2
                                              : x / (1 + std::exp(-x));
  };
  const kernels::Recipe recipe = kernels::activate(in.device.target(), info_of(src), Which);
  return {in.device.compile(recipe.kernel()), {src}, src.shape(), expected};
}

}  // namespace

tw::Tensor Inputs::add(const tw::Shape& shape, float scale) {
  const Index rows = std::accumulate(shape.begin(), shape.end() - 1, Index{1}, std::multiplies{});
  const auto seed = static_cast<unsigned>(matrices.size() + 1);
  matrices.push_back(Matrix::random(type, rows, shape.back(), seed, scale));
  return upload(device, matrices.back(), shape);
}

double Inputs::at(int number, std::int64_t position) const {
  return matrices[number].at(0, position);
}

std::vector<Family> families() {
  const std::string of_product = "BATCH,M,N,K";
  const std::string of_attention = "BATCH,HEADS,KEY_HEADS,QUERIES,KEYS,HEAD_SIZE";
  const std::string of_rows = "ROWS,COLUMNS";
  const std::string of_reduction = "OUTER,REDUCED,INNER";
  const std::string of_last_columns = "ROWS,LAST_COLUMNS,OF_WIDTH";
  return {
      {"gemm_nn", of_product, product<false, false>},
      {"gemm_nt", of_product, product<false, true>},
      {"gemm_tn", of_product, product<true, false>},
      {"gemm_tt", of_product, product<true, true>},
      {"conv", "BATCH,SIDE,INPUTS,OUTPUTS,WINDOW,STRIDE,DILATION,GROUPS", convolution},
      {"attention", of_attention, attention<false>},
      {"causal_attention", of_attention, attention<true>},
      {"softmax", of_rows, softmax},
      {"layer_norm", of_rows, norm<true>},
      {"rms_norm", of_rows, norm<false>},
      {"sum", of_reduction, reduce<kernels::Reduction::sum>},
      {"mean", of_reduction, reduce<kernels::Reduction::mean>},
      {"max", of_reduction, reduce<kernels::Reduction::max>},
      {"transpose", "OUTER,ROWS,COLUMNS,INNER", transpose},
      {"add", of_rows, add<false>},
      {"bias", of_rows, add<true>},
      {"relu", of_last_columns, activate<kernels::Activation::relu>},
      {"gelu", of_last_columns, activate<kernels::Activation::gelu>},
      {"silu", of_last_columns, activate<kernels::Activation::silu>},
      {"encoder", "BATCH,TOKENS,WIDTH,HEADS,HIDDEN", encoder},
  };
}

}  // namespace bench::layers
