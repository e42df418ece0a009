#include "runtime/opencl/abilities.hpp"

#include <algorithm>
#include <bit>
#include <vector>

#include "support/diagnostics.hpp"

namespace tw::runtime::opencl {
namespace {

constexpr std::int64_t kibibyte = 1024;
/// Within what every driver reports.
constexpr std::int64_t small_array_bytes = 16 * kibibyte;

/// The sizes to try, the largest first: what the hardware gives a group, less room for the driver.
std::vector<std::int64_t> large_array_bytes(int compute_capability) {
  switch (compute_capability) {
    case 80: return {162 * kibibyte};
    case 86:
    case 89: return {98 * kibibyte};
    case 90: return {226 * kibibyte, 200 * kibibyte};
    default: return {};
  }
}

void give_up_fastest(Target& target) {
  if (target.has_wgmma) {
    target.has_wgmma = false;
  } else if (target.compute_capability >= 80) {
    target.compute_capability = 0;
  } else {
    target.has_inline_ptx = false;
  }
}

void keep_only_shuffles(Target& target) {
  target.vendor = Target::Vendor::other;
  target.has_inline_ptx = target.has_low_bit_matrices = false;
  target.compute_capability = 0;
  target.integer_dot = Target::IntegerDot::none;
  target.subgroups = {Target::Subgroups::Shuffle::nvidia};
}

/// The drivers of these GPUs give every kernel one size, or on Adreno one of two.
void ask_subgroup_size(Target& target, const Probes& probes) {
  using enum Target::Vendor;
  if (target.vendor != amd && target.vendor != mali && target.vendor != adreno) return;
  constexpr std::uint32_t least = 4;
  constexpr std::uint32_t most = 128;
  const std::uint32_t size = probes.subgroup_size().value_or(0);
  if (!std::has_single_bit(size) || size < least || size > most) {
    target.subgroups = {};
    target.matrix_unit = Target::MatrixUnit::none;
    return;
  }
  // A kernel with many registers gets half of Adreno's wave.
  target.subgroup_size = static_cast<int>(target.vendor == adreno ? size / 2 : size);
  if (target.subgroups.pinned_sizes != 0)
    target.subgroups.pinned_sizes = target.subgroup_size | static_cast<int>(size);
}

Target settle_extensions(Target target, Disabled disabled, const Probes& probes) {
  ask_subgroup_size(target, probes);
  if (disabled.subgroups || (target.subgroups != Target::Subgroups{} && !probes.fast_paths(target)))
    target.subgroups = {};
  if (disabled.tensor_cores || (target.matrix_unit != Target::MatrixUnit::none &&
                                !probes.products(target, ProductPath::matrix_unit)))
    target.matrix_unit = Target::MatrixUnit::none;
  return target;
}

}  // namespace

Disabled parse_disabled(std::string_view list) {
  Disabled disabled;
  while (!list.empty()) {
    const std::string_view name = list.substr(0, list.find(','));
    list.remove_prefix(std::min(name.size() + 1, list.size()));
    if (name == "wgmma") {
      disabled.wgmma = true;
    } else if (name == "producers") {
      disabled.producers = true;
    } else if (name == "large_local_memory") {
      disabled.large_local_memory = true;
    } else if (name == "tensor_cores") {
      disabled.tensor_cores = true;
    } else if (name == "integer_dot") {
      disabled.integer_dot = true;
    } else if (name == "subgroups") {
      disabled.subgroups = true;
    } else if (name == "ptx") {
      disabled.ptx = true;
    } else if (name == "pinning") {
      disabled.pinning = true;
    } else if (!name.empty()) {
      fail({},
           "TILEWRIGHT_DISABLE takes wgmma, producers, large_local_memory, tensor_cores, "
           "integer_dot, subgroups, ptx and pinning, not \"{}\"",
           name);
    }
  }
  return disabled;
}

Target settle_abilities(Target reported, Disabled disabled, const Probes& probes) {
  Target target = std::move(reported);
  if (disabled.integer_dot) target.integer_dot = Target::IntegerDot::none;
  target.has_bf16_dot &= !disabled.integer_dot;
  if (target.amx != Target::Amx::none && (disabled.tensor_cores || !probes.request_amx()))
    target.amx = Target::Amx::none;
  if (disabled.ptx && target.has_inline_ptx) keep_only_shuffles(target);
  if (!target.has_inline_ptx) return settle_extensions(std::move(target), disabled, probes);

  std::optional<std::uint32_t> address;
  if (!disabled.large_local_memory) {
    for (const std::int64_t bytes : large_array_bytes(target.compute_capability)) {
      if (bytes <= target.local_memory_bytes) break;
      address = probes.local_array(bytes);
      if (address) target.local_memory_bytes = bytes;
    }
  }
  if (disabled.tensor_cores) target.compute_capability = 0;
  if (target.compute_capability == 90 && !disabled.wgmma) {
    if (!address) address = probes.local_array(small_array_bytes);
    target.has_wgmma = address && *address % local_array_alignment == 0;
  }
  // Each level has the instructions of those below it, so a sound driver builds one kernel.
  while (target.has_inline_ptx && !probes.fast_paths(target)) give_up_fastest(target);
  if (!target.has_inline_ptx) target.integer_dot = Target::IntegerDot::none;
  target.producers =
      target.has_wgmma && !disabled.producers ? Target::Producers::giving : Target::Producers::none;
  if (target.producers != Target::Producers::none && !probes.producer(target))
    target.producers = Target::Producers::none;
  target.has_low_bit_matrices &= target.compute_capability >= 80;
  return target;
}

Target settle_low_bit_products(Target target, const Probes& probes) {
  using enum Target::IntegerDot;
  target.has_bf16_dot = target.has_bf16_dot && target.integer_dot == x86_vnni &&
                        probes.products(target, ProductPath::bf16_dots);
  if (target.amx != Target::Amx::none && !probes.products(target, ProductPath::amx))
    target.amx = Target::Amx::none;
  while (target.integer_dot != none && !probes.products(target, ProductPath::dots))
    target.integer_dot = target.integer_dot == x86_vnni ? x86_avx2 : none;
  target.has_low_bit_matrices =
      target.has_low_bit_matrices && probes.products(target, ProductPath::matrices);
  return target;
}

}  // namespace tw::runtime::opencl
