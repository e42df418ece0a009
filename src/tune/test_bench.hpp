#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tune/comparison.hpp"

namespace tw::tune {

/// Checks and times kernels on copies of the user's tensors.
class TestBench {
 public:
  struct Mismatch {
    std::string description;
    /// The kernel agrees wherever the reference changed a value, and changes others too.
    bool only_writes_more;
  };

  /// Runs the reference. The kernel `by_default` tells which tensors are read and which written.
  TestBench(const Device& device, const Kernel& by_default, const std::vector<Argument>& arguments,
            const TuningOptions& options, SourceLocation location);

  /// Launches once, and compares every tensor with what the reference left in it.
  [[nodiscard]] std::optional<Mismatch> check(const Launcher& launch) const;
  /// The median of several launches, or of fewer if they are far slower than `seconds_to_beat`.
  [[nodiscard]] double time(const Launcher& launch, double seconds_to_beat) const;
  /// Gives every tensor its first values again.
  void reset() const;

 private:
  struct Operand {
    std::string name;
    Tensor scratch;
    bool is_output;  ///< It is written and not read.
    bool is_written;
    Snapshot initial;
    std::optional<Snapshot> expected{};
    Tolerance tolerance{};
  };

  [[nodiscard]] bool is_overwritten_input(const Operand& operand) const;
  [[nodiscard]] double time_once(const PreparedLaunch& launch) const;

  std::vector<Argument> arguments_;
  std::vector<Operand> operands_;
  SourceLocation location_;
};

}  // namespace tw::tune
