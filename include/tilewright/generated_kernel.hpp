#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "tilewright/kernel.hpp"
#include "tilewright/resource.hpp"
#include "tilewright/scalar.hpp"

namespace tw {
TILEWRIGHT_BEGIN_PUBLIC

/// What changes from launch to launch, apart from the memories.
struct LaunchPlan {
  std::array<std::int64_t, 3> group_counts;  ///< If one is 0, there is nothing to run.
  std::vector<std::byte> scalars;            ///< The block of all scalar resources.
};

/// A kernel's source for one target, and what a host needs to call it.
class GeneratedKernel {
 public:
  ///@{
  /// A whole file, in the target's language.
  [[nodiscard]] const std::string& source() const& { return source_; }
  [[nodiscard]] std::string source() && { return std::move(source_); }
  ///@}
  /// The name of the function to launch.
  [[nodiscard]] const std::string& entry_point() const { return entry_point_; }
  /// Only what the source uses: its memories in the order of their arguments, and then its scalars
  /// in the order of their block.
  [[nodiscard]] const std::vector<Resource>& resources() const { return resources_; }
  /// The work-group size that it must be launched with.
  [[nodiscard]] std::array<int, 3> group_size() const { return group_size_; }

  /// Takes what a launch does, with geometries for tensors that each have a memory of their own.
  /// Throws unless they meet the kernel's requirements, and what the source assumes of them.
  [[nodiscard]] LaunchPlan plan(const std::vector<std::variant<TensorGeometry, Scalar>>& arguments,
                                SourceLocation location = SourceLocation::current()) const;
  /// The same for tensors that may share memory, which is then checked as on a device. `memories`
  /// has the host's handle for each tensor, in their order, and equal handles are one memory.
  [[nodiscard]] LaunchPlan plan(const std::vector<std::variant<TensorGeometry, Scalar>>& arguments,
                                const std::vector<const void*>& memories,
                                SourceLocation location = SourceLocation::current()) const;
  /// What the host must upload to a memory that the kernel owns: all of a buffer, or all of an
  /// image with `resource.extents` and four lanes. Empty only for any other resource.
  [[nodiscard]] std::vector<std::byte> owned_bytes(const Resource& resource) const;

  /// If not empty: a function with the same resources that fills the scratch buffer. One work-item
  /// must run it before the kernel, whenever a tensor's resources have changed.
  [[nodiscard]] const std::string& setup_entry_point() const { return setup_entry_point_; }
  /// The size of that buffer, or 0.
  [[nodiscard]] std::int64_t scratch_bytes() const { return scratch_bytes_; }

  /// For people: instructions, layouts, stages and memory, and why faster ways were passed over.
  [[nodiscard]] const std::string& report() const { return report_; }

 private:
  friend struct GeneratedKernelInternals;
  explicit GeneratedKernel(Kernel interface) : interface_{std::move(interface)} {}

  Kernel interface_;  ///< The lowered kernel, without its operations.
  std::string source_;
  std::string entry_point_;
  std::vector<Resource> resources_;
  std::array<int, 3> group_size_{};
  std::string setup_entry_point_;
  std::int64_t scratch_bytes_ = 0;
  std::string report_;
};

TILEWRIGHT_END_PUBLIC
}  // namespace tw
