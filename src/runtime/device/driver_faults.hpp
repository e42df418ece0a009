#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "tilewright/target.hpp"

/// The table of what drivers are known to get wrong. docs/drivers.md shows it.
namespace tw::runtime {

inline constexpr std::string_view pocl_platform = "Portable Computing Language";
inline constexpr std::string_view nvidia_platform = "NVIDIA CUDA";
inline constexpr std::string_view rusticl_platform = "rusticl";
inline constexpr std::string_view intel_cpu_platform = "Intel(R) OpenCL";
inline constexpr std::string_view gles_platform = "OpenGL ES";

/// Without -w, PoCL prints its warnings on the process's standard error.
inline constexpr std::string_view opencl_build_options = "-cl-std=CL1.2 -w";

/// A device, as far as its faults depend on it. A version counts as mended only if its source is.
struct Driver {
  std::string_view platform;
  std::string_view device{};
  bool is_cpu = false;
  std::string_view version{};  ///< The driver's. That of OpenGL ES also tells who made it.
};

/// The faults whose workarounds cost something, and so are on only for the drivers that need them.
enum class Fault : std::uint8_t {
  none,
  barriers,
  integers,
  float_algebra,
  float_ranges,
  split_fma,
  exit_counts,
  long_loops,
  half_image_writes,
  image_buffer_lifetime,
  late_allocation,
  inline_assembly,
};

struct KnownFault {
  std::string_view driver;  ///< With the versions in which the fault was seen.
  std::string_view symptom;
  std::string_view workaround;
  std::string_view test;  ///< The name of a test case that fails without the workaround.
  /// Without these two, the workaround is always on, or a probe decides.
  Fault fault = Fault::none;
  bool (*affects)(const Driver&) = nullptr;
};

[[nodiscard]] std::span<const KnownFault> known_faults();

[[nodiscard]] bool has_fault(const Driver& driver, Fault fault);

/// Those of the driver's faults that the compiler works around.
[[nodiscard]] Target::Faults compiler_faults(const Driver& driver);

/// The error that `Fault::long_loops` is made into.
[[noreturn]] void fail_for_long_loops(std::string_view kernel);

}  // namespace tw::runtime
