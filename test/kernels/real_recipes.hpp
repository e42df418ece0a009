#pragma once

#include <utility>
#include <vector>

#include "tilewright/kernels.hpp"
#include "tilewright/launch_facts.hpp"

namespace tw::test {

using NamedRecipes = std::vector<std::pair<const char*, kernels::Recipe>>;

inline LaunchFacts fastest_facts() {
  return {.tensors = {8, {.aligned = true}}, .disjoint = true, .specialised = true};
}

/// Every ready-made kernel, at shapes from real models, which get the largest blocks.
inline NamedRecipes real_recipes(const Target& target, DataType type) {
  using namespace kernels;
  const Sliding same{.padding = {1, 1, 1, 1}};
  const TensorInfo picture{type, {64, 56, 56, 128}};
  const TensorInfo rows{type, {32768, 4096}};
  const GemmShape square{4096, 4096, 4096};
  const DataType byte = type == f32 ? u8 : i8;
  const Weights int4{grouped_u4(128), WeightLayout::planes};
  const Weights q4_k{ggml_format("Q4_K")};
  return {
      {"gemm", gemm(target, {type}, square)},
      {"transposed gemm", gemm(target, {.type = type,
                                        .transpose_a = true,
                                        .transpose_b = true,
                                        .batched = true,
                                        .alpha = true,
                                        .beta = true})},
      {"skinny gemm", gemm(target, {.type = type, .transpose_b = true}, {8, 11008, 4096})},
      {"vector by matrix", gemm(target, {type}, {1, 4096, 4096})},
      {"matrix by vector", gemm(target, {type}, {4096, 1, 4096})},
      {"quantised gemm",
       gemm(target, {.type = byte, .zero_points = byte == u8, .epilogue = {requantise(byte)}},
            square)},
      {"convolution",
       convolution(target, picture, {3, 3, 128, 128},
                   {same, 1, {add_tensor("residual", type, 4), apply(Activation::relu)}})},
      {"first convolution",
       convolution(target, {type, {1, 224, 224, 3}}, {7, 7, 3, 64}, {{{2, 2}, {3, 3, 3, 3}}})},
      {"last convolution", convolution(target, {type, {1, 7, 7, 512}}, {3, 3, 512, 512}, {same})},
      {"grouped convolution",
       convolution(target, {type, {8, 28, 28, 240}}, {3, 3, 24, 240}, {same, 10})},
      {"depthwise convolution", convolution(target, picture, {3, 3, 1, 128}, {same, 128})},
      {"8-bit convolution",
       convolution(target, {byte, picture.shape}, {3, 3, 128, 128},
                   {.sliding = same, .weights_type = i8, .src_zero_point = true})},
      {"fp8 gemm", gemm(target,
                        {.type = f8e4m3,
                         .transpose_b = true,
                         .precision = Precision::fp8,
                         .result = type,
                         .a = {Granularity{1, 128}},
                         .b = {Granularity{128, 128}}},
                        square)},
      {"int4 by a vector",
       quantised_gemm(target, {.weights = int4, .type = type}, {1, 14336, 4096})},
      {"int4 by a few rows",
       quantised_gemm(target, {.weights = int4, .type = type}, {16, 14336, 4096})},
      {"int4 by a matrix",
       quantised_gemm(target, {.weights = int4, .type = type}, {2048, 14336, 4096})},
      {"Q6_K by a vector",
       quantised_gemm(
           target,
           {.weights = {ggml_format("Q6_K")}, .type = type, .rounds = true, .rms_norm = true},
           {1, 128256, 4096})},
      {"gated Q4_K",
       quantised_gemm(
           target, {.weights = q4_k, .type = type, .rounds = true, .gate = q4_k, .rms_norm = true},
           {128, 14336, 4096})},
      {"dequantise", dequantise(target, q4_k, 4096, type)},
      {"quantise", quantise(target, rows, f8e4m3, 128)},
      {"rope", rope(target, {type, {512, 32, 128}}, RopePairs::halves)},
      {"rope_and_cache",
       rope_and_cache(target, {type, {512, 48, 128}}, f16, RopePairs::neighbours)},
      {"paged_attention", paged_attention(target, type, {f16, {1024, 8, 16, 128}})},
      {"add_rms_norm", add_rms_norm(target, rows)},
      {"grouped_gemm", grouped_gemm(target, type, {512, 4096, 4096})},
      {"sample", sample(target, {type, {8, 128256}})},
      {"pool", pool(target, picture, Pooling::average, {3, 3}, same)},
      {"resize", resize(target, picture, Filter::linear)},
      {"binary", binary(target, rows, {type, {4096}}, Binary::add)},
      {"activate", activate(target, picture, Activation::gelu)},
      {"reduce of rows", reduce(target, rows, Reduction::sum, 1)},
      {"reduce of columns", reduce(target, rows, Reduction::max, 0)},
      {"greatest of short rows", reduce(target, {type, {4096, 5}}, Reduction::max, 1)},
      {"softmax", softmax(target, rows)},
      {"softmax of short rows", softmax(target, {type, {12, 512, 77}})},
      {"layer_norm", layer_norm(target, rows)},
      {"rms_norm", rms_norm(target, {type, {512, 768}})},
      {"transpose", transpose(target, rows)},
      {"transpose of a picture", transpose(target, picture, {0, 3, 1, 2})},
      {"gather of rows", gather(target, {type, {50257, 768}}, 0)},
      {"gather of columns", gather(target, rows, 1)},
      {"gather of elements", gather_elements(target, rows, 1)},
      {"3D convolution", convolution_3d(target, {type, {2, 16, 56, 56, 64}}, {3, 3, 3, 64, 64})},
      {"transposed convolution",
       transposed_convolution(target, picture, {4, 4, 128, 64}, {.sliding = {.stride = {2, 2}}})},
      {"3D pool", pool_3d(target, {type, {2, 16, 56, 56, 64}}, Pooling::max, {2, 2, 2})},
      {"resample", resample(target, picture, 1, {})},
      {"arg_reduce", arg_reduce(target, rows, Reduction::max, 1)},
      {"group_norm", group_norm(target, {type, {8, 4096, 320}}, 10)},
      {"log_softmax", log_softmax(target, rows)},
      {"attention of 16", attention(target, type, 16)},
      {"attention of 64", attention(target, type, 64)},
      {"attention of 128", attention(target, type, 128, {.causal = true})},
      {"attention of 256", attention(target, type, 256)},
  };
}

}  // namespace tw::test
