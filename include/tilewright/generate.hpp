#pragma once

#include <functional>
#include <string_view>

#include "tilewright/generated_kernel.hpp"
#include "tilewright/kernel.hpp"
#include "tilewright/launch_facts.hpp"
#include "tilewright/target.hpp"

namespace tw {
TILEWRIGHT_BEGIN_PUBLIC

/// The choices that `generate` and `lower` offer.
struct GenerateOptions {
  /// What the code may assume of its launches.
  LaunchFacts facts{};
  /// Called after every pass with its name and its result, whose `dump()` shows it.
  std::function<void(std::string_view pass, const Kernel& result)> after_pass{};
};

/// Lowers `kernel` for `target` and prints it. Needs no device.
[[nodiscard]] GeneratedKernel generate(const Kernel& kernel, const Target& target,
                                       const GenerateOptions& options = {});

/// Lowers `kernel` as `generate` does, and stops before printing. For `interpret` and `dump`.
[[nodiscard]] Kernel lower(const Kernel& kernel, const Target& target,
                           const GenerateOptions& options = {});

TILEWRIGHT_END_PUBLIC
}  // namespace tw
