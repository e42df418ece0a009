#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tilewright/tilewright.hpp>
#include <vector>

#include "kernels/blocks.hpp"
#include "timing.hpp"

namespace bench {

/// The command line, with each benchmark's defaults filled in.
struct Options {
  std::string name;
  tw::DataType type = tw::f32;
  tw::Precision precision = tw::Precision::full;
  std::string kernel;  ///< A fused kernel, or a family of layers. Empty for all.
  tw::Shape shape;
  bool transpose_b = false;
  bool causal = false;
  std::vector<examples::Blocks> blocks;  ///< Empty for the target's own.
  std::vector<std::string> skipped_peers;
  Pace pace{};
  bool source = false;
  bool report = false;
  bool json = false;

  [[nodiscard]] std::vector<examples::Blocks> blocks_or(examples::Blocks usual) const {
    return blocks.empty() ? std::vector{usual} : blocks;
  }
  /// As --dtype takes it.
  [[nodiscard]] std::string_view type_name() const {
    return precision == tw::Precision::tf32 ? "tf32" : tw::name_of(type);
  }
};

struct PeerResult {
  std::string name;
  std::string description;
  double seconds;
  double relative_error;
};

/// One measurement of ours.
struct Result {
  tw::Shape shape;
  std::string device;
  std::string kernel{};  ///< Stands for the name of a benchmark that runs unlike kernels.
  std::string label{};   ///< Tells apart several kernels of ours.
  std::optional<tw::DataType> type{};  ///< If it may differ from that of the options.
  std::optional<examples::Blocks> blocks{};
  double seconds = 0;
  std::optional<double> flops{};
  std::optional<double> relative_error{};  ///< None if nothing ran that could be wrong.
  std::optional<std::int64_t> peak_bytes{};
  std::vector<PeerResult> peers{};
  std::optional<std::int64_t> tokens{};  ///< That a language model takes in that time.
};

struct Outcome {
  std::vector<Result> results;
  /// Why the run counts as failed, though there may be results.
  std::vector<std::string> failures;

  void append(const Outcome& other) {
    results.insert(results.end(), other.results.begin(), other.results.end());
    failures.insert(failures.end(), other.failures.begin(), other.failures.end());
  }
};

[[nodiscard]] Outcome run_gemm(const Options& options);
[[nodiscard]] Outcome run_linear_gelu(const Options& options);
[[nodiscard]] Outcome run_spellings(const Options& options);
[[nodiscard]] Outcome run_fused(const Options& options);
[[nodiscard]] Outcome run_layers(const Options& options);
[[nodiscard]] Outcome run_classics(const Options& options);
[[nodiscard]] Outcome run_quantised(const Options& options);
[[nodiscard]] Outcome run_attention(const Options& options);
[[nodiscard]] Outcome run_nearest(const Options& options);
[[nodiscard]] Outcome run_models(const Options& options);
[[nodiscard]] Outcome run_convolution(const Options& options);
[[nodiscard]] Outcome run_softmax(const Options& options);
[[nodiscard]] Outcome run_layer_norm(const Options& options);
[[nodiscard]] Outcome run_transpose(const Options& options);
[[nodiscard]] Outcome run_reduce(const Options& options);
[[nodiscard]] Outcome run_fusion(const Options& options);
[[nodiscard]] Outcome run_launch(const Options& options);
[[nodiscard]] Outcome run_startup(const Options& options);
[[nodiscard]] Outcome run_generate(const Options& options);
[[nodiscard]] Outcome run_scaling(const Options& options);

}  // namespace bench
