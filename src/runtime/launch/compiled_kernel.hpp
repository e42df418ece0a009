#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "runtime/launch/launchable.hpp"
#include "runtime/launch/plan.hpp"

namespace tw::runtime {

/// One kernel on one device: its variants, the tensors that it owns, and its latest checks.
class CompiledKernel final : public Launchable {
 public:
  CompiledKernel(DeviceState& device, Kernel kernel, Target target);

  /// Generates the likeliest variant, so that errors of lowering come at once.
  void anticipate();
  /// Whether the kernel itself can write such a tensor at `position`.
  [[nodiscard]] bool can_write(int position, TensorFormat format);

  void add_to(Plan& plan, std::span<const Argument> arguments, const std::optional<Window>& window,
              SourceLocation location) override;
  Event launch(std::span<const Argument> arguments, const LaunchOptions& options,
               SourceLocation location) override;

 private:
  /// Fills in `operands`, and checks each tensor's device and access. Temporaries must be those of
  /// `plan`.
  void gather(Operands& operands, std::span<const Argument> arguments, const Plan* plan,
              SourceLocation location) const;
  /// Returns a recent check that matches, or else makes one.
  [[nodiscard]] std::shared_ptr<const CheckedLaunch> find_or_check(
      const Operands& operands, const std::optional<Window>& window, bool builds,
      SourceLocation location);

  // These are called with the mutex held.
  [[nodiscard]] CheckedLaunch check(const Operands& operands, const std::optional<Window>& window,
                                    bool builds, SourceLocation location);
  /// Returns the variants for `window`, and appends its bounds to `arguments`.
  Variants& apply(const Window& window, std::vector<abi::LaunchArgument>& arguments,
                  SourceLocation location);

  Kernel kernel_;
  Target target_;
  std::vector<std::optional<Tensor>> owned_;  ///< By position.
  std::size_t passed_count_ = 0;              ///< The number of arguments that it does not own.
  std::vector<bool> is_read_by_host_;  ///< By position: a check or a choice reads the scalar.

  std::mutex mutex_;  ///< Guards what follows.
  Variants whole_;
  std::map<std::vector<int>, Variants> windowed_;             ///< By the axes that are clipped.
  std::vector<std::shared_ptr<const CheckedLaunch>> recent_;  ///< The latest is first.
};

}  // namespace tw::runtime
