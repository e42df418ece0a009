#pragma once

#include <cstddef>
#include <memory>
#include <memory_resource>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "runtime/device/device_state.hpp"
#include "runtime/launch/sub_buffers.hpp"
#include "runtime/memory/allocation.hpp"
#include "tilewright/tensor.hpp"

namespace tw::runtime {

/// Provides the buffers that a launch needs beside its arguments, and keeps them for the next
/// launch. Any thread may call it.
class Scratch {
 public:
  using Buffers = std::pmr::vector<std::shared_ptr<const Allocation>>;

  /// The buffers will be allocated.
  explicit Scratch(DeviceState& device) : device_{device} {}
  /// The buffers will be parts of the host's tensor. Throws unless that is dense and aligned.
  Scratch(const Tensor& host, SourceLocation location);

  /// Returns the bytes that a host must supply for buffers of these sizes.
  [[nodiscard]] static std::size_t total(const DeviceState& device,
                                         std::span<const std::size_t> sizes);

  /// Whether the memory is the host's, which may use it between launches.
  [[nodiscard]] bool is_lent() const { return host_.has_value(); }
  [[nodiscard]] UseOrder& order() { return host_ ? device_.host_scratch_order() : order_; }

  /// Fills `provided` with buffers of at least these sizes.
  void provide(std::span<const std::size_t> sizes, Buffers& provided, SourceLocation location);

  /// If the memory of `tensor` also holds the lent `buffers`, returns the same elements in a
  /// sub-buffer beside them. Throws if the elements do not lie wholly before or after them.
  [[nodiscard]] std::optional<TensorState> set_apart(const TensorState& tensor,
                                                     const Buffers& buffers, std::string_view name,
                                                     SourceLocation location);

 private:
  void grow(std::span<const std::size_t> sizes, SourceLocation location);
  void divide_host_memory(std::span<const std::size_t> sizes, SourceLocation location);

  DeviceState& device_;
  std::optional<Tensor> host_;
  UseOrder order_;
  std::mutex mutex_;  ///< Guards what follows.
  Buffers buffers_;
  Neighbours neighbours_;
};

}  // namespace tw::runtime
