#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "runtime/backend.hpp"
#include "tilewright/tensor.hpp"

namespace tw::runtime {

class CommandList;
class CompiledKernel;
class DeviceState;

/// Copies between formats on one device, with a kernel for each element type and rank.
class Converter {
 public:
  explicit Converter(DeviceState& device);
  ~Converter();

  /// Returns the commands of a copy. The tensors have the same type and shape, and no element in
  /// common.
  [[nodiscard]] std::shared_ptr<const CommandList> prepare(const Tensor& source,
                                                           const Tensor& destination,
                                                           SourceLocation location);

 private:
  CompiledKernel& kernel_for(DataType type, int rank);

  DeviceState& device_;
  std::mutex mutex_;
  std::map<std::pair<DataType, int>, std::unique_ptr<CompiledKernel>> kernels_;
};

}  // namespace tw::runtime
