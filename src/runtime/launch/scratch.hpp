#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "runtime/device/device_state.hpp"
#include "runtime/memory/allocation.hpp"
#include "tilewright/tensor.hpp"

namespace tw::runtime {

/// The buffers that a launch needs beside its arguments. They are kept for the next one.
class Scratch {
 public:
  /// Allocates them.
  explicit Scratch(DeviceState& device) : device_{device} {}
  /// Makes them parts of the host's tensor. Throws unless that is dense and aligned.
  Scratch(const Tensor& host, SourceLocation location);

  /// What a host must supply for buffers of these sizes.
  [[nodiscard]] static std::size_t total(const DeviceState& device,
                                         std::span<const std::size_t> sizes);

  /// Its mutex guards all that follows.
  [[nodiscard]] Turns& turns() { return host_ ? device_.host_scratch_turns() : turns_; }

  /// Buffers of at least these sizes.
  const std::vector<std::shared_ptr<const Allocation>>& provide(std::span<const std::size_t> sizes,
                                                                SourceLocation location);

  /// OpenCL leaves a kernel undefined that uses both a buffer and a part of it. So for a tensor
  /// whose memory holds the provided buffers too, this gives the same elements in a part beside
  /// them. It throws if there is no such part; `name` is for that.
  [[nodiscard]] std::optional<Tensor> set_apart(const Tensor& tensor, std::string_view name,
                                                SourceLocation location);

  /// What a setup function has left in the last buffer, in terms of its caller's choosing. Empty
  /// if nothing is known: the buffer is new, or the host may have used it.
  [[nodiscard]] const std::vector<std::uint64_t>& contents() const { return contents_; }
  void set_contents(std::vector<std::uint64_t> contents) {
    if (!host_) contents_ = std::move(contents);
  }

 private:
  void divide_host_memory(std::span<const std::size_t> sizes, SourceLocation location);

  DeviceState& device_;
  std::optional<Tensor> host_;
  Turns turns_;
  std::vector<std::shared_ptr<const Allocation>> buffers_;
  /// What `set_apart` has made, by where it begins and ends.
  std::map<std::pair<std::size_t, std::size_t>, std::shared_ptr<const Allocation>> neighbours_;
  std::vector<std::uint64_t> contents_;
};

}  // namespace tw::runtime
