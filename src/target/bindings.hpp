#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "tilewright/target.hpp"

namespace tw::target {

/// The ways in which a kernel takes memory from its host.
enum class Binding : std::uint8_t { buffer, constant_buffer, table, read_image, written_image };

struct BindingLimit {
  std::string_view what;  ///< Bindings that count against the same limit have the same text.
  int most;
};

/// The limits that a binding counts against.
[[nodiscard]] std::vector<BindingLimit> limits_of(Binding binding, const Target& target);

}  // namespace tw::target
