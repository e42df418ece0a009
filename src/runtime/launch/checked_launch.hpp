#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/launch/stack_array.hpp"
#include "runtime/launch/variants.hpp"
#include "tilewright/window.hpp"

namespace tw::runtime {

/// Two arguments whose memories overlap. A host may have adopted one memory twice, or parts of it.
struct Alias {
  std::array<std::size_t, 2> positions;
  std::array<std::int64_t, 2> origins;

  friend bool operator==(const Alias&, const Alias&) = default;
};

/// What one call passes, with the tensors that the kernel owns in their places. It points into the
/// caller's arguments.
struct Operands {
  /// Exactly one member is not null.
  struct Operand {
    const TensorState* tensor;
    const Scalar* scalar;
  };

  explicit Operands(std::size_t count) : values{count} {}

  /// Returns the operands as the checks take them: those that overlap have one buffer id.
  [[nodiscard]] std::vector<abi::LaunchArgument> describe() const;

  StackArray<Operand, 16> values;
  std::vector<Alias> aliases;
};

/// The outcome of a launch's checks and choices. It holds no memory, so it serves every launch
/// whose operands it `matches`.
struct CheckedLaunch {
  /// A texture that the kernel cannot write. It writes a buffer, which is copied to the texture.
  struct StandIn {
    int position;
    TensorFormat texture_format;
    std::string report;  ///< A line that tells the user why.
  };
  /// What an operand was when it was checked.
  struct Expected {
    abi::LaunchArgument value;
    bool takes_any_value = false;  ///< It is a scalar that no check and no choice depends on.
  };

  /// Whether these differ from what was checked only in their memories, and in scalars that take
  /// any value.
  [[nodiscard]] bool matches(const Operands& operands, const std::optional<Window>& clip) const;
  /// Writes the block of scalars for operands that match. `block` has the size of `scalars`.
  void pack_scalars(const Operands& operands, std::span<std::byte> block) const;
  [[nodiscard]] bool is_empty() const { return groups[0] == 0 || groups[1] == 0 || groups[2] == 0; }

  std::vector<Expected> expected{};
  std::vector<Alias> aliases{};
  std::optional<Window> window{};

  /// What the variant gets: scalars in their declared types, stand-ins, and the window's bounds.
  std::vector<abi::LaunchArgument> arguments{};
  std::vector<StandIn> stand_ins{};
  Variant* variant = nullptr;
  std::array<std::int64_t, 3> groups{};
  std::vector<std::byte> scalars{};
  std::vector<const Resource*> free_scalars{};  ///< The resources of scalars that take any value.
  /// It is one dispatch, with no scratch memory and no texture to keep in order.
  bool is_one_dispatch = false;
};

}  // namespace tw::runtime
