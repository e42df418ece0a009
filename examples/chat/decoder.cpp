#include "decoder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>

namespace chat {
namespace {

namespace k = tw::kernels;

constexpr std::int64_t page_size = 32;

std::int64_t pages_for(std::int64_t context) { return (context + page_size - 1) / page_size; }

/// A model in f32 stays in f32 throughout.
tw::DataType cache_type(const GgufFile& file) {
  const auto is_f32 = [](const auto& entry) { return entry.second.format == "F32"; };
  return std::ranges::all_of(file.tensors(), is_f32) ? tw::f32 : tw::f16;
}

tw::Shape cache_shape(const Architecture& sizes, std::int64_t context) {
  return {2, sizes.cache_heads, pages_for(context) * page_size, sizes.head_size};
}

tw::Tensor upload_table(const tw::Device& device, const std::vector<double>& frequencies,
                        std::int64_t positions, double (*function)(double)) {
  std::vector<float> table;
  for (std::int64_t position = 0; position < positions; ++position) {
    for (const double frequency : frequencies)
      table.push_back(static_cast<float>(function(static_cast<double>(position) * frequency)));
  }
  return device.upload(table, {positions, std::ssize(frequencies)});
}

/// One sequence has its pages in order.
tw::Tensor upload_pages(const tw::Device& device, std::int64_t context) {
  std::vector<int> pages(pages_for(context));
  std::iota(pages.begin(), pages.end(), 0);
  return device.upload(pages, {1, std::ssize(pages)});
}

}  // namespace

Decoder::Decoder(const tw::Device& device, const GgufFile& file, std::int64_t context)
    : device_{device},
      sizes_{file},
      weights_{upload_weights(device, file, sizes_)},
      context_{context},
      cosines_{upload_table(device, weights_.frequencies, context, std::cos)},
      sines_{upload_table(device, weights_.frequencies, context, std::sin)},
      pages_{upload_pages(device, context)},
      inputs_{device.allocate(tw::i32, {2 * largest_batch + 1})},
      stream_{device.allocate(tw::f32, {largest_batch, sizes_.width})},
      projected_{device.allocate(
          tw::f32, {largest_batch, (sizes_.heads + 2 * sizes_.cache_heads) * sizes_.head_size})},
      queries_{device.allocate(cache_type(file), {largest_batch, sizes_.heads, sizes_.head_size})},
      attended_{device.allocate(cache_type(file), queries_.shape())},
      hidden_{device.allocate(tw::f32, {largest_batch, sizes_.hidden})},
      logits_{device.allocate(tw::f32, {1, vocabulary()})} {
  for (std::int64_t layer = 0; layer < sizes_.layers; ++layer)
    caches_.push_back(device.allocate(cache_type(file), cache_shape(sizes_, context)));
}

std::int64_t Decoder::bytes_for(const GgufFile& file, std::int64_t context) {
  const Architecture sizes{file};
  std::int64_t bytes = sizes.layers * tw::bit_width_of(cache_type(file)) / 8;
  for (const std::int64_t extent : cache_shape(sizes, context)) bytes *= extent;
  for (const auto& [name, tensor] : file.tensors()) bytes += tensor.bytes;
  return bytes;
}

void Decoder::feed(std::span<const int> tokens) {
  if (length_ + std::ssize(tokens) > context_) {
    throw std::length_error{fmt::format("{} tokens do not fit the context of {}",
                                        length_ + std::ssize(tokens), context_)};
  }
  for (; !tokens.empty(); tokens = tokens.subspan(last_batch_)) {
    last_batch_ = std::min(std::ssize(tokens), largest_batch);
    std::vector<int> inputs(inputs_.element_count());
    std::ranges::copy(tokens.first(last_batch_), inputs.begin());
    std::iota(inputs.begin() + largest_batch, inputs.end(), static_cast<int>(length_));
    length_ += last_batch_;
    inputs.back() = static_cast<int>(length_);
    inputs_.upload(inputs);
    if (!lists_.contains(last_batch_)) lists_.emplace(last_batch_, prepare(last_batch_));
    lists_.at(last_batch_)();
  }
}

std::vector<float> Decoder::logits_of_batch() {
  const tw::Tensor all = device_.allocate(tw::f32, {last_batch_, vocabulary()});
  product(stream_.slice(0, 0, last_batch_), weights_.output, all,
          {.norm = &weights_.output_norm})();
  return all.download<float>();
}

tw::LaunchList Decoder::prepare(std::int64_t count) {
  const tw::Tensor stream = stream_.slice(0, 0, count);
  const tw::Tensor hidden = hidden_.slice(0, 0, count);
  const Matrix& embedding = weights_.embedding;
  Launches launches{compiled(k::dequantise(device_.target(), embedding.weights, sizes_.width))
                        .prepare(embedding.tensor, inputs_.slice(0, 0, count), stream)};
  for (std::int64_t number = 0; const Layer& layer : weights_.layers) {
    for (std::int64_t column = 0; const Matrix& matrix : layer.projections) {
      const tw::Tensor part = projected_.slice(0, 0, count).slice(1, column, column + matrix.rows);
      launches.push_back(product(stream, matrix, part, {.norm = &layer.attention_norm}));
      column += matrix.rows;
    }
    add_attention(launches, number++, count);
    const tw::Tensor attended = attended_.view({count, layer.attention_output.columns}, {});
    launches.push_back(product(attended, layer.attention_output, stream, {.adds = true}));
    launches.push_back(
        product(stream, layer.up, hidden, {.norm = &layer.hidden_norm, .gate = &layer.gate}));
    launches.push_back(product(hidden, layer.down, stream, {.adds = true}));
  }
  launches.push_back(product(stream.slice(0, count - 1, count), weights_.output, logits_,
                             {.norm = &weights_.output_norm}));
  return {device_, launches};
}

void Decoder::add_attention(Launches& launches, std::int64_t layer, std::int64_t count) {
  const tw::Target& target = device_.target();
  const std::int64_t size = sizes_.head_size;
  const tw::Tensor& cache = caches_[layer];
  const auto as_pages = [&](std::int64_t which) {
    return cache.view({pages_for(context_), sizes_.cache_heads, page_size, size},
                      {page_size * size, cache.strides()[1], size, 1}, which * cache.strides()[0]);
  };
  const tw::Tensor positions = inputs_.slice(0, largest_batch, largest_batch + count);
  const tw::Tensor length = inputs_.slice(0, 2 * largest_batch, 2 * largest_batch + 1);
  const tw::Tensor heads =
      projected_.view({count, sizes_.heads + 2 * sizes_.cache_heads, size}, {});
  const tw::Tensor queries = queries_.slice(0, 0, count);
  const tw::Tensor attended = attended_.slice(0, 0, count);

  launches.push_back(compiled(k::rope_and_cache(target, {tw::f32, heads.shape()}, cache.type(),
                                                k::RopePairs::neighbours))
                         .prepare(heads, cosines_, sines_, positions, positions, queries,
                                  as_pages(0), as_pages(1)));
  if (count == 1) {
    launches.push_back(
        compiled(k::paged_attention(target, cache.type(), {cache.type(), as_pages(0).shape()}))
            .prepare(queries, as_pages(0), as_pages(1), pages_, length, attended));
    return;
  }
  const auto by_head = [&](const tw::Tensor& tensor) {
    return tensor.view({1, sizes_.heads, count, size}, {0, size, sizes_.heads * size, 1});
  };
  if (!prompt_attention_) {
    prompt_attention_ = compiled(k::attention(
        target, {cache.type(), {1, sizes_.heads, largest_batch, size}},
        {1, sizes_.cache_heads, largest_batch, size}, {.causal = true, .lengths = true}));
  }
  launches.push_back(prompt_attention_->prepare(by_head(queries), cache.slice(0, 0, 1),
                                                cache.slice(0, 1, 2), by_head(attended), length));
}

tw::PreparedLaunch Decoder::product(const tw::Tensor& x, const Matrix& matrix, const tw::Tensor& y,
                                    const Fused& fused) {
  k::QuantisedGemmOptions options{.weights = matrix.weights,
                                  .type = x.type(),
                                  .rounds = queries_.type() != tw::f32,
                                  .rms_norm = fused.norm != nullptr,
                                  .result = tw::f32};
  std::vector<tw::Argument> arguments{x, matrix.tensor, y};
  if (fused.gate != nullptr) {
    options.gate = fused.gate->weights;
    arguments.emplace_back(fused.gate->tensor);
  }
  if (fused.norm != nullptr) arguments.insert(arguments.end(), {*fused.norm, sizes_.epsilon});
  if (fused.adds) {
    options.epilogue = {k::add_tensor("residual", tw::f32, 2)};
    arguments.emplace_back(y);
  }
  const k::GemmShape shape{x.shape()[0] == 1 ? 1 : largest_batch, matrix.rows, matrix.columns};
  const std::string variant =
      fmt::format("{} {} {} {} {}", shape.m, shape.n, shape.k, name_of(x.type()), fused.adds);
  return compiled(k::quantised_gemm(device_.target(), options, shape), variant).prepare(arguments);
}

const tw::Launcher& Decoder::compiled(const k::Recipe& recipe, const std::string& variant) {
  const std::string key = recipe.name() + variant;
  if (!launchers_.contains(key)) launchers_.emplace(key, device_.compile(recipe.kernel()));
  return launchers_.at(key);
}

}  // namespace chat
