#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tilewright/data_type.hpp"
#include "tilewright/error.hpp"

namespace tw {

/// What the compiler knows of a device. Plain data; the defaults assume only OpenCL 1.2 on a GPU.
struct Target {
  enum class Kind : std::uint8_t {
    gpu,  ///< Group tiles are spread over the work-items of a group.
    cpu,  ///< A group is one work-item, which loops over its tiles.
  };

  /// What the driver gets wrong, and the compiler must work around.
  struct Faults {
    bool barriers = false;  ///< In branches and loops, as in PoCL.
    bool integers = false;  ///< Widened or 8-bit ones, as in Mesa's Rusticl.

    friend bool operator==(const Faults&, const Faults&) = default;
  };

  std::string name = "opencl-1.2";
  Language language = Language::opencl_c;
  Kind kind = Kind::gpu;

  int max_group_size = 256;
  std::array<int, 3> max_group_extents{256, 256, 64};
  int subgroup_size = 32;     ///< Work-items that run in step. A power of two.
  int vector_bytes = 16;      ///< Of the widest fast load or arithmetic. A power of two.
  int vector_registers = 16;  ///< On a CPU: how many registers of that width there are.
  std::int64_t local_memory_bytes = std::int64_t{32} * 1024;
  std::int64_t constant_memory_bytes = std::int64_t{64} * 1024;

  bool has_f16 = false;  ///< Arithmetic on f16. Without it, f16 is computed through f32.
  bool has_f64 = false;
  bool has_i64 = true;
  bool has_inline_ptx = false;  ///< NVIDIA's assembly language, for subgroup shuffles.
  /// With inline PTX: 10 * major + minor. From 80, products use the tensor cores.
  int compute_capability = 0;
  bool has_wgmma = false;  ///< Compute capability 9.0's own instructions: wgmma and TMA.
  Faults faults{};

  /// A built-in profile, such as "nvidia-h100". An unknown name is an error that lists them.
  [[nodiscard]] static Target named(std::string_view name,
                                    SourceLocation location = SourceLocation::current());
  [[nodiscard]] static std::vector<std::string> names();

  friend bool operator==(const Target&, const Target&) = default;
};

}  // namespace tw
