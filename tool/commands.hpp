#pragma once

#include <cstdint>
#include <string>

#include "tilewright/device.hpp"

/// The commands of `tilewright`. Each prints to standard output.
namespace tw::tool {

/// Every device, and why any driver has none. Returns whether there is a device.
[[nodiscard]] bool list_devices();
/// The device's names, features and probes.
void print_device(const Device& device);
/// Its target, after all probes.
[[nodiscard]] const Target& probed_target(const Device& device);

struct CheckOptions {
  bool all = false;
  std::uint64_t seed = 1;
  unsigned random_kernels = 24;
};

/// Checks `Device::best()`, and returns whether all was right.
[[nodiscard]] bool check(const CheckOptions& options);

void bench(const Device& device);

}  // namespace tw::tool
