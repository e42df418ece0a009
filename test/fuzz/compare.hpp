#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "fuzz/sample.hpp"

namespace tw::fuzz {

/// What a sample means, to which back ends are held.
class Reference {
 public:
  /// Interprets the sample, which must outlive this.
  explicit Reference(const Sample& sample);

  /// Runs the sample from its first state, and says what went wrong: nothing if all is right.
  [[nodiscard]] std::string fault_of(const test::Backend& backend) const;

 private:
  const Sample& sample_;
  std::vector<std::vector<std::byte>> before_;  ///< By output.
  std::vector<std::vector<Scalar>> after_;
};

/// Turns that stand in for barriers count too.
[[nodiscard]] bool has_barriers(const Sample& sample, const test::Backend& backend);

/// The launch, the kernel and, where it can be had, the source that `backend` makes of it.
[[nodiscard]] std::string describe(const Sample& sample, const test::Backend& backend);

}  // namespace tw::fuzz
