#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "tilewright/data_type.hpp"

namespace tw {

/// One parameter of the generated function, and where its value comes from.
struct Parameter {
  enum class Role : std::uint8_t {
    buffer,   ///< A tensor's memory.
    size,     ///< A tensor's extent along `axis`.
    stride,   ///< A tensor's stride along `axis`, in elements.
    offset,   ///< A tensor's first element within its buffer, in elements.
    scalar,   ///< A scalar argument.
    scratch,  ///< A buffer of `scratch_bytes()`, which belongs to no argument.
  };

  Role role;
  int argument;  ///< Position among the kernel's declared arguments.
  int axis;
  DataType type;  ///< Of the value passed, or of a buffer's elements. Never `index`.

  friend bool operator==(const Parameter&, const Parameter&) = default;
};

/// A kernel's source for one target, and what a host needs to call it.
class GeneratedKernel {
 public:
  [[nodiscard]] const std::string& source() const& { return source_; }
  [[nodiscard]] std::string source() && { return std::move(source_); }
  [[nodiscard]] const std::string& entry_point() const { return entry_point_; }
  [[nodiscard]] const std::vector<Parameter>& parameters() const { return parameters_; }
  /// The work-group size that it must be launched with.
  [[nodiscard]] std::array<int, 3> group_size() const { return group_size_; }

  /// If not empty: a function with the same parameters that fills the scratch buffer. One work-item
  /// must run it before the kernel, whenever a tensor's parameters have changed.
  [[nodiscard]] const std::string& setup_entry_point() const { return setup_entry_point_; }
  [[nodiscard]] std::int64_t scratch_bytes() const { return scratch_bytes_; }

  /// For people: instructions, layouts, stages and memory, and why faster ways were passed over.
  [[nodiscard]] const std::string& report() const { return report_; }

 private:
  friend struct GeneratedKernelAccess;
  GeneratedKernel() = default;

  std::string source_;
  std::string entry_point_;
  std::vector<Parameter> parameters_;
  std::array<int, 3> group_size_{};
  std::string setup_entry_point_;
  std::int64_t scratch_bytes_ = 0;
  std::string report_;
};

}  // namespace tw
