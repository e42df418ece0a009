#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include "tilewright/target.hpp"

/// What a driver can do beyond what it reports, or fails to do. The decisions here need no device.
namespace tw::runtime::opencl {

/// The abilities that the user has switched off.
struct Disabled {
  bool wgmma = false;
  bool producers = false;
  bool large_local_memory = false;
  bool tensor_cores = false;
  bool integer_dot = false;
  bool subgroups = false;
  bool ptx = false;
  bool pinning = false;
};

/// Reads the value of TILEWRIGHT_DISABLE: names, with commas. An unknown name is an error.
[[nodiscard]] Disabled parse_disabled(std::string_view list);

/// wgmma's swizzled operands must start at a multiple of this.
inline constexpr std::uint32_t local_array_alignment = 1024;

/// The kinds of instruction for products: `Target::integer_dot`, `has_bf16_dot`, `amx`,
/// `has_low_bit_matrices` and `matrix_unit`.
enum class ProductPath : std::uint8_t { dots, bf16_dots, amx, matrices, matrix_unit };

/// Experiments on a device.
struct Probes {
  /// The address of a local array of this size, if a kernel with one gives right values.
  std::function<std::optional<std::uint32_t>(std::int64_t bytes)> local_array;
  /// Whether a kernel that takes every fast path of this target gives right values.
  std::function<bool(const Target&)> fast_paths;
  /// Whether this target's instructions of one kind give right values.
  std::function<bool(const Target&, ProductPath)> products{};
  /// How many work-items of a small kernel the driver runs in step, if it says.
  std::function<std::optional<std::uint32_t>()> subgroup_size{};
  /// Whether a kernel with a producer gives right values.
  std::function<bool(const Target&)> producer{};
  /// Whether the system lets this process use AMX, once it has been asked.
  std::function<bool()> request_amx{};
};

/// `reported`, with what the probes show and the user allows. It runs only the probes that matter.
[[nodiscard]] Target settle_abilities(Target reported, Disabled disabled, const Probes& probes);

/// A settled target, with only those instructions for low-bit products that pass their probes.
[[nodiscard]] Target settle_low_bit_products(Target target, const Probes& probes);

}  // namespace tw::runtime::opencl
