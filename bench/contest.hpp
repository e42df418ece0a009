#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "benchmark.hpp"
#include "matrix.hpp"
#include "peers/peer.hpp"

namespace bench {

/// Our kernels for one choice of blocks, with an output of their own that is still poisoned.
struct Entry {
  std::function<void()> start;  ///< Launches them, and does not wait.
  std::function<double()> relative_error;
};

/// Our kernels against the peers.
struct Contest {
  std::function<Entry(examples::Blocks)> enter;
  examples::Blocks default_blocks;
  std::optional<double> flops;
  double tolerance;  ///< Of an entry's relative error.
  std::vector<Rival> rivals;
  std::function<double(const Matrix&)> peer_error;
  double peer_tolerance;
};

/// Times an entry for each choice of blocks and every peer that is present, and checks them all.
/// An entry that cannot run or is wrong is a failure. Such a peer is left out, with a warning.
[[nodiscard]] Outcome hold(const Contest& contest, const tw::Device& device,
                           const Options& options);

/// Times each candidate. Blocks that do not fit the device are passed over, unless none does.
[[nodiscard]] examples::Blocks fastest(const std::vector<examples::Blocks>& candidates,
                                       const std::function<Entry(examples::Blocks)>& enter,
                                       const tw::Device& device, Pace pace);

/// Copies `matrix` into a tensor of its own shape, or of another with as many elements.
[[nodiscard]] tw::Tensor upload(const tw::Device& device, const Matrix& matrix,
                                const tw::Shape& shape = {});

/// A tensor as a matrix of its innermost rows.
[[nodiscard]] Matrix download(const tw::Tensor& tensor);
[[nodiscard]] tw::Tensor poisoned(const tw::Device& device, const tw::TensorInfo& info);

/// The entry that launches `kernel` on `inputs`, an output and what comes `after` it.
[[nodiscard]] Entry enter_kernel(const tw::Device& device, const Options& options,
                                 const tw::Kernel& kernel, std::vector<tw::Argument> inputs,
                                 const tw::TensorInfo& output,
                                 std::function<double(const Matrix&)> relative_error,
                                 const std::vector<tw::Argument>& after = {});

}  // namespace bench
