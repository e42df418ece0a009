#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "runtime/call.hpp"
#include "runtime/variants.hpp"
#include "tilewright/launcher.hpp"

namespace tw::runtime {

/// What copies of a `Launcher` share: a kernel's variants and the tensors that it owns.
class CompiledKernel {
 public:
  CompiledKernel(DeviceState& device, Kernel kernel, Target target);

  [[nodiscard]] DeviceState& device() const { return device_; }

  /// Generates the likeliest variant, so that errors of lowering come at once.
  void anticipate();
  /// Whether the kernel itself can write such a tensor at `position`.
  [[nodiscard]] bool can_write(int position, TensorFormat format);

  /// `after` stands for the events of the `options`.
  Launched launch(std::span<const Argument> arguments, const LaunchOptions& options, Fences after,
                  SourceLocation location);

  [[nodiscard]] std::int64_t scratch_bytes(std::span<const Argument> arguments,
                                           const LaunchOptions& options, SourceLocation location);
  [[nodiscard]] std::string source(std::span<const Argument> arguments,
                                   const LaunchOptions& options, SourceLocation location);
  [[nodiscard]] std::string report(std::span<const Argument> arguments,
                                   const LaunchOptions& options, SourceLocation location);

 private:
  /// Fills in `call_`, and gives the variants that it chose from.
  Variants& prepare(std::span<const Argument> arguments, const LaunchOptions& options,
                    SourceLocation location);
  /// The same, with a variant whose program can run its groups.
  Variants& prepare_and_build(std::span<const Argument> arguments, const LaunchOptions& options,
                              SourceLocation location);
  /// Gives whether they differ from the last ones only in what no check and no choice looks at.
  bool gather(std::span<const Argument> arguments, SourceLocation location);
  /// Gives whether there are any.
  bool unite_shared_memories();
  Variants& apply(const Window& window, SourceLocation location);
  void stage_textures(Variants& variants);

  DeviceState& device_;
  Kernel kernel_;
  Target target_;
  std::map<int, Tensor> owned_;  ///< By position.
  bool host_reads_scalars_;

  std::mutex mutex_;  ///< Guards what follows. A driver's kernel takes one launch at a time anyway.
  Variants whole_;
  std::map<std::vector<int>, Variants> windowed_;  ///< By the axes that are clipped.
  Call call_;
  /// `call_` holds a checked launch with no window, no staging, and no memory that tensors share.
  bool can_repeat_ = false;
};

}  // namespace tw::runtime
