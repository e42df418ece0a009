#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <tilewright/tilewright.hpp>
#include <vector>

#include "contest.hpp"

/// Kernels for images, signals and science, each written the natural way.
namespace bench::classics {

using Index = std::int64_t;
using examples::Blocks;
using Start = std::function<void()>;

/// The operands of one problem, on the host and on the device.
struct Operands {
  tw::Device device;
  std::vector<Matrix> matrices{};
  std::vector<tw::Tensor> tensors{};
  std::function<void(const tw::Launcher&, const std::vector<tw::Argument>&)>
      inspect{};  ///< Sees what `start` will launch.

  void add(Matrix values, const tw::Shape& shape);
  void add_random(tw::DataType type, const tw::Shape& shape);
  /// Random i32 from 0 up to `end`.
  void add_indices(Index count, Index end);
  [[nodiscard]] double at(std::size_t operand, Index position) const {
    return matrices[operand].at(0, position);
  }
  [[nodiscard]] bool is_on_cpu() const { return device.target().kind == tw::Target::Kind::cpu; }
  /// What launches on all operands, then `out`, then `after`.
  [[nodiscard]] Start start(const tw::Launcher& launch, const tw::Tensor& out,
                            const std::vector<tw::Argument>& after = {}) const;
};

struct Problem {
  tw::TensorInfo result;
  std::function<Start(Blocks, const tw::Tensor& out)> prepare;
  std::function<double(Index position)> expected;  ///< As `sampled_error` takes it.
  double tolerance = 0;
  std::vector<Blocks> candidates{};    ///< The fastest runs. A ready-made launcher has none.
  std::optional<Grid> hand_written{};  ///< If classics.cl has the kernel.
};

struct Classic {
  std::string name;
  std::string sizes;  ///< What the numbers of --shape mean.
  tw::Shape on_gpu;
  tw::Shape on_cpu;
  std::function<Problem(Operands&, const tw::Shape&)> pose;
  std::vector<std::string> python_peers{};
};

/// The `prepare` of a single kernel, which takes the operands and the result.
[[nodiscard]] std::function<Start(Blocks, const tw::Tensor&)> launching(
    const Operands& in, std::function<tw::Kernel(Blocks)> write);
/// The tiles that a kernel which streams over a picture tries.
[[nodiscard]] std::vector<Blocks> picture_blocks(const Operands& in);

[[nodiscard]] std::vector<Classic> image_classics();
[[nodiscard]] std::vector<Classic> primitive_classics();
[[nodiscard]] std::vector<Classic> science_classics();
[[nodiscard]] std::vector<Classic> all_classics();

}  // namespace bench::classics
