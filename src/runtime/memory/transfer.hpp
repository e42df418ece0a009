#pragma once

#include <cstddef>
#include <span>

#include "runtime/memory/allocation.hpp"

/// Transfers between a tensor and the host's bytes, which are in the order of `TensorFormat::pack`.
namespace tw::runtime {

void read_packed(const TensorState& tensor, std::span<std::byte> bytes);
void write_packed(const TensorState& tensor, std::span<const std::byte> bytes);

}  // namespace tw::runtime
