#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "runtime/launch/call.hpp"
#include "runtime/launch/variants.hpp"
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
  /// Two arguments whose memories overlap.
  struct Alias {
    std::array<std::size_t, 2> positions;
    std::array<std::int64_t, 2> origins;
    friend bool operator==(const Alias&, const Alias&) = default;
  };

  /// Fills in `call_`, and gives the variants that it chose from.
  Variants& prepare(std::span<const Argument> arguments, const LaunchOptions& options,
                    SourceLocation location);
  /// The same, with a variant whose program can run its groups.
  Variants& prepare_and_build(std::span<const Argument> arguments, const LaunchOptions& options,
                              SourceLocation location);
  /// Gives whether they differ from the last ones only in what no check and no choice looks at.
  bool gather(std::span<const Argument> arguments, SourceLocation location);
  /// Gives arguments whose memories overlap one buffer id. Returns true if those are the same
  /// arguments as in the last launch, at the same places.
  bool merge_aliased_buffers();
  void check_sub_buffers(SourceLocation location) const;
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
  std::vector<Alias> aliases_;
  std::vector<Alias> previous_aliases_;
  /// `call_` holds a checked launch with no window and no staging.
  bool can_repeat_ = false;
};

}  // namespace tw::runtime
