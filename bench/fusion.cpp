#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "contest.hpp"
#include "report.hpp"
#include "timing.hpp"

namespace bench {
namespace {

constexpr float factor = 8;

tw::Kernel copy_rows(tw::DataType type) {
  const tw::Shape tile{1, 2048};
  tw::KernelWriter w{"elementwise"};
  auto src = w.declare_tensor_argument("src", {type, {tw::dynamic, tw::dynamic}});
  auto dst = w.declare_tensor_argument("dst", {type, {tw::dynamic, tw::dynamic}});
  const tw::Coords at = w.cover(dst, tile, tw::Scope::group);
  w.store(dst, w.load(src, at, tile), at);
  return w.emit_kernel();
}

/// A piece, and what a launch passes for its own arguments.
struct Step {
  tw::Piece piece;
  std::vector<tw::Argument> arguments{};
};

std::vector<Step> five_steps(const tw::Tensor& bias) {
  using tw::PieceWriter, tw::Value;
  return {
      {[](PieceWriter& w, const Value& x) {
         return x + w.declare_tensor_argument("bias", {x.type(), {tw::dynamic}});
       },
       {bias}},
      {[](PieceWriter& w, const Value& x) {
         return x * w.declare_scalar_argument("factor", x.type());
       },
       {factor}},
      {[](PieceWriter&, const Value& x) { return clamp(x, -6.0f, 6.0f); }},
      {[](PieceWriter&, const Value& x) { return x * abs(x); }},
      {[](PieceWriter&, const Value& x) { return max(x, x * 0.125f); }},
  };
}

double fusion_error(const tw::Tensor& result, const Matrix& x, const Matrix& bias) {
  const Matrix y = download(result);
  double worst = y.has_nan() ? INFINITY : 0;
  double largest = 0;
  for (std::int64_t row = 0; row < x.rows(); ++row) {
    for (std::int64_t column = 0; column < x.columns(); ++column) {
      const double clamped =
          std::clamp((x.at(row, column) + bias.at(0, column)) * factor, -6.0, 6.0);
      const double wanted = clamped * clamped * (clamped < 0 ? -0.125 : 1);
      worst = std::max(worst, std::abs(y.at(row, column) - wanted));
      largest = std::max(largest, std::abs(wanted));
    }
  }
  return worst / largest;
}

/// One launch that takes `src` through `steps` to `dst`.
std::function<void()> link_steps(const tw::Device& device, std::span<const Step> steps,
                                 const tw::Tensor& src, const tw::Tensor& dst,
                                 const Options& options) {
  std::vector<tw::Piece> pieces;
  std::vector<tw::Argument> arguments{src, dst};
  for (const Step& step : steps) {
    pieces.push_back(step.piece);
    arguments.insert(arguments.end(), step.arguments.begin(), step.arguments.end());
  }
  const tw::Launcher launch = device.compile(link_to_stores(copy_rows(src.type()), "dst", pieces));
  print_insides(options, launch, arguments);
  launch(arguments).wait();
  return [=] { launch(arguments); };
}

}  // namespace

Outcome run_fusion(const Options& options) {
  const tw::Device device = tw::Device::best();
  const Matrix host_x = Matrix::random(options.type, options.shape[0], options.shape[1], 1);
  const Matrix host_bias = Matrix::random(options.type, 1, options.shape[1], 2);
  const tw::Tensor x = upload(device, host_x);
  const std::vector<Step> steps = five_steps(upload(device, host_bias, {options.shape[1]}));
  const auto output = [&] { return poisoned(device, {options.type, options.shape}); };

  const tw::Tensor y = output();
  const std::function<void()> fused = link_steps(device, steps, x, y, options);
  // As in a graph runtime, the steps take turns between two tensors.
  const std::array turns{output(), output()};
  std::vector<std::function<void()>> launches;
  launches.reserve(steps.size());
  for (std::size_t step = 0; step < steps.size(); ++step) {
    launches.push_back(link_steps(device, {&steps[step], 1},
                                  step == 0 ? x : turns.at((step - 1) % 2), turns.at(step % 2),
                                  {}));
  }
  const auto unfused = [&] {
    for (const auto& launch : launches) launch();
  };
  const auto wait = [&] { device.wait(); };
  const std::vector<double> seconds =
      time_in_alternation({back_to_back(fused, wait), back_to_back(unfused, wait)}, options.pace);

  const double error = fusion_error(y, host_x, host_bias);
  const double peer_error = fusion_error(turns.at((steps.size() - 1) % 2), host_x, host_bias);
  Outcome outcome;
  outcome.results.push_back({.shape = options.shape,
                             .device = device.name(),
                             .seconds = seconds[0],
                             .relative_error = error,
                             .peers = {{"unfused", "five launches", seconds[1], peer_error}}});
  const double tolerance = options.type == tw::f32 ? 1e-6 : 2e-2;
  if (std::max(error, peer_error) > tolerance) {
    outcome.failures.push_back(
        fmt::format("the relative errors {:.2g} and {:.2g} pass {}", error, peer_error, tolerance));
  }
  return outcome;
}

}  // namespace bench
