#include "llama_weights.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace chat {
namespace {

namespace k = tw::kernels;

constexpr std::int64_t bytes_per_upload = 1 << 20;

std::int64_t size_named(const GgufFile& file, const std::string& key, std::int64_t usual = 0) {
  const double size = file.number("llama." + key).value_or(usual);
  if (std::isnan(size) || size < 1 || size > 1 << 24)
    file.refuse(fmt::format("llama.{} is missing or out of range", key));
  return static_cast<std::int64_t>(size);
}

/// Refuses other models first, since they would only lack a size.
std::int64_t count_llama_layers(const GgufFile& file) {
  const std::string architecture = file.text("general.architecture").value_or("");
  if (architecture != "llama")
    file.refuse(fmt::format("its architecture is {:?}, and only \"llama\" is known", architecture));
  if (file.number("llama.expert_count") > 0)
    file.refuse("it is a mixture of experts, which is not known");
  const std::string scaling = file.text("llama.rope.scaling.type").value_or("none");
  if (scaling != "none" && scaling != "linear")
    file.refuse(fmt::format("its RoPE has the unknown scaling {:?}", scaling));
  return size_named(file, "block_count");
}

class Uploader {
 public:
  Uploader(const tw::Device& device, const GgufFile& file) : device_{device}, file_{file} {}

  const GgufFile::Tensor& find(const std::string& name, std::int64_t rows, std::int64_t columns) {
    const auto found = file_.tensors().find(name + ".weight");
    if (found == file_.tensors().end())
      file_.refuse(fmt::format("it has no tensor {}.weight", name));
    const GgufFile::Tensor& tensor = found->second;
    if (tensor.rows < 1 || (rows != tw::dynamic && tensor.rows != rows) ||
        tensor.columns != columns) {
      file_.refuse(fmt::format("{} is {} x {}, which does not fit the model's sizes", tensor.name,
                               tensor.rows, tensor.columns));
    }
    used_.insert(tensor.name);
    return tensor;
  }
  [[nodiscard]] bool has(const std::string& name) const {
    return file_.tensors().contains(name + ".weight");
  }

  std::vector<float> floats(const std::string& name, std::int64_t count) {
    const GgufFile::Tensor& tensor = find(name, 1, count);
    if (tensor.format != "F32" && tensor.format != "F16")
      refuse_format(tensor, "it must be F32 or F16");
    return tw::decode(tensor.format == "F32" ? tw::f32 : tw::f16, file_.read_rows(tensor, 0, 1));
  }
  tw::Tensor vector(const std::string& name, std::int64_t count) {
    return device_.upload(floats(name, count), {count});
  }
  Matrix matrix(const std::string& name, std::int64_t rows, std::int64_t columns) {
    return stack({find(name, rows, columns)});
  }

  /// One product then serves several of them.
  std::vector<Matrix> join(const std::vector<GgufFile::Tensor>& tensors) {
    std::vector<Matrix> joined;
    std::vector<GgufFile::Tensor> run;
    for (const GgufFile::Tensor& tensor : tensors) {
      if (!run.empty() &&
          (run.back().format != tensor.format || run.back().rows % k::interleaved_rows != 0))
        joined.push_back(stack(std::exchange(run, {})));
      run.push_back(tensor);
    }
    joined.push_back(stack(run));
    return joined;
  }

  /// Leaving out a bias, say, would give wrong answers with no sign of it.
  void check_all_are_used() const {
    for (const auto& [name, tensor] : file_.tensors()) {
      if (!used_.contains(name))
        file_.refuse(fmt::format("its tensor {} is no part of a known model", name));
    }
  }

 private:
  [[noreturn]] void refuse_format(const GgufFile::Tensor& tensor, const std::string& reason) const {
    file_.refuse(fmt::format("{} has the quantisation {}, which cannot be used: {}", tensor.name,
                             tensor.format, reason));
  }

  [[nodiscard]] k::BlockFormat format_of(const GgufFile::Tensor& tensor) const {
    std::vector<std::string> known;
    for (k::BlockFormat& format : k::ggml_formats()) {
      known.push_back(format.name);
      if (format.name != tensor.format) continue;
      if (tensor.columns % format.weights == 0) return std::move(format);
      refuse_format(tensor, fmt::format("its rows must be multiples of {}", format.weights));
    }
    refuse_format(tensor, fmt::format("known are {}", fmt::join(known, ", ")));
  }

  Matrix stack(const std::vector<GgufFile::Tensor>& parts) {
    const k::BlockFormat format = format_of(parts[0]);
    const k::Weights weights{format, k::best_layout(device_.target(), format)};
    const bool interleaves = weights.layout == k::WeightLayout::interleaved;
    const std::int64_t columns = parts[0].columns;
    const auto lines_for = [&](std::int64_t rows) {
      return weights.tensors(rows, columns)[0].shape[0];
    };
    std::int64_t rows = 0;
    for (const GgufFile::Tensor& part : parts) rows += part.rows;
    const tw::Tensor tensor = device_.allocate(tw::u8, weights.tensors(rows, columns)[0].shape);

    const std::int64_t panel_bytes = parts[0].bytes / parts[0].rows * k::interleaved_rows;
    const std::int64_t step = (bytes_per_upload / panel_bytes + 1) * k::interleaved_rows;
    for (std::int64_t done = 0; const GgufFile::Tensor& part : parts) {
      for (std::int64_t first = 0; first < part.rows; first += step) {
        const std::int64_t count = std::min(step, part.rows - first);
        const std::vector<std::byte> bytes = file_.read_rows(part, first, count);
        tensor.slice(0, lines_for(done), lines_for(done + count))
            .upload(tw::u8, interleaves ? k::interleave(format, columns, bytes) : bytes);
        done += count;
      }
    }
    return {weights, tensor, rows, columns};
  }

  const tw::Device& device_;
  const GgufFile& file_;
  std::set<std::string> used_;
};

Layer upload_layer(Uploader& upload, const Architecture& sizes, std::int64_t number) {
  const auto name = [&](const char* part) { return fmt::format("blk.{}.{}", number, part); };
  const std::int64_t of_queries = sizes.heads * sizes.head_size;
  const std::int64_t of_keys = sizes.cache_heads * sizes.head_size;
  return {upload.vector(name("attn_norm"), sizes.width),
          upload.join({upload.find(name("attn_q"), of_queries, sizes.width),
                       upload.find(name("attn_k"), of_keys, sizes.width),
                       upload.find(name("attn_v"), of_keys, sizes.width)}),
          upload.matrix(name("attn_output"), sizes.width, of_queries),
          upload.vector(name("ffn_norm"), sizes.width),
          upload.matrix(name("ffn_gate"), sizes.hidden, sizes.width),
          upload.matrix(name("ffn_up"), sizes.hidden, sizes.width),
          upload.matrix(name("ffn_down"), sizes.width, sizes.hidden)};
}

std::vector<double> find_frequencies(Uploader& upload, const GgufFile& file, std::int64_t pairs) {
  const double base = file.number("llama.rope.freq_base").value_or(10000);
  double stretch = file.number("llama.rope.scaling.factor")
                       .value_or(file.number("llama.rope.scale_linear").value_or(1));
  if (stretch == 0 || file.text("llama.rope.scaling.type") == "none") stretch = 1;
  const std::vector<float> divisors =
      upload.has("rope_freqs") ? upload.floats("rope_freqs", pairs) : std::vector(pairs, 1.0F);
  std::vector<double> frequencies(pairs);
  for (std::int64_t pair = 0; pair < pairs; ++pair)
    frequencies[pair] = std::pow(base, -static_cast<double>(pair) / static_cast<double>(pairs)) /
                        stretch / divisors[pair];
  return frequencies;
}

}  // namespace

Architecture::Architecture(const GgufFile& file)
    : layers{count_llama_layers(file)},
      width{size_named(file, "embedding_length")},
      hidden{size_named(file, "feed_forward_length")},
      heads{size_named(file, "attention.head_count")},
      cache_heads{size_named(file, "attention.head_count_kv", heads)},
      head_size{size_named(file, "attention.key_length", width / heads)},
      context{size_named(file, "context_length")},
      epsilon{static_cast<float>(
          file.number("llama.attention.layer_norm_rms_epsilon").value_or(1e-5))} {
  if (size_named(file, "rope.dimension_count", head_size) != head_size || head_size % 2 != 0)
    file.refuse("its RoPE does not turn whole heads");
  if (heads % cache_heads != 0) file.refuse("its heads of keys do not divide those of queries");
}

LlamaWeights upload_weights(const tw::Device& device, const GgufFile& file,
                            const Architecture& sizes) {
  Uploader upload{device, file};
  const Matrix embedding = upload.matrix("token_embd", tw::dynamic, sizes.width);
  LlamaWeights weights{
      embedding,
      {},
      upload.vector("output_norm", sizes.width),
      upload.has("output") ? upload.matrix("output", embedding.rows, sizes.width) : embedding,
      find_frequencies(upload, file, sizes.head_size / 2)};
  for (std::int64_t number = 0; number < sizes.layers; ++number)
    weights.layers.push_back(upload_layer(upload, sizes, number));
  upload.check_all_are_used();
  return weights;
}

}  // namespace chat
