#pragma once

#include <optional>
#include <vector>

#include "writer/emitter.hpp"

namespace tw::writer {

/// What an access does with the elements that it reaches.
enum class Direction : std::uint8_t { to_value, to_tile, to_memory, both_ways };

/// An access as the user wrote it.
struct AccessRequest {
  Direction direction;
  Id memory;
  std::vector<Id> coordinates;
  Shape shape;
  bool has_shape_of_coordinates = false;  ///< It is a load for which the user gave no shape.
};

/// The same in the IR's terms, which have no folds, dilations, tails or skips.
struct Addressing {
  std::vector<ir::AccessAxis> axes;
  std::vector<Id> coordinates;
  Id mask;
  /// Where a load replaces the elements of its destination tile, unless that is everywhere.
  std::optional<Id> replaces;
};

[[nodiscard]] Addressing address(const Emitter& emit, const AccessRequest& request,
                                 const Sampler& sampler);

}  // namespace tw::writer
