#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <tilewright/tilewright.hpp>
#include <vector>

#include "kernels/blocks.hpp"
#include "nearest/idx.hpp"

namespace examples {

/// A nearest-neighbour search whose images are on the device.
class Search {
 public:
  /// `target` is normally the device's own.
  Search(const tw::Device& device, const tw::Target& target, const Images& queries,
         const Images& train);

  /// The OpenCL C of the search kernel.
  [[nodiscard]] std::string source() const;
  /// Launches the kernels once, since some drivers finish compiling only then.
  void warm_up() const;
  /// The index of each query's nearest training image. `progress` hears how many are done.
  [[nodiscard]] std::vector<std::int32_t> run(
      const std::function<void(std::int64_t done)>& progress) const;

 private:
  /// The batch that starts at the first query also computes the norms, which all batches read.
  [[nodiscard]] tw::PreparedLaunch prepare(std::int64_t first, std::int64_t end) const;

  tw::Device device_;
  tw::Launcher measure_;
  tw::Launcher search_;
  tw::Tensor queries_;
  tw::Tensor train_;
  tw::Tensor norms_;
  tw::Tensor nearest_;
  std::int64_t queries_per_launch_;
  std::vector<tw::PreparedLaunch> batches_;
};

}  // namespace examples
