#pragma once

#include <utility>
#include <variant>

#include "tilewright/fusion.hpp"
#include "tilewright/kernel_writer.hpp"

namespace tw::detail {

/// The writer's way into the public handles.
struct HandleInternals {
  using SamplerSettings = Sampler::Settings;

  static Value value(Handle handle) { return Value{std::move(handle)}; }
  static Tile tile(Place place, SourceLocation location) { return {std::move(place), location}; }
  static TensorOperand tensor(Handle handle) { return TensorOperand{std::move(handle)}; }
  static PieceWriter piece_writer(KernelWriter& writer, const Value& input, int rank) {
    return {writer, input, rank};
  }
  static Branch branch(Handle first) { return {std::move(first), 0}; }

  static const Handle& handle(const Value& value) { return value.handle_; }
  static const Handle& handle(const TensorOperand& tensor) { return tensor.handle_; }
  static const Place& place(const Tile& tile) { return tile.place_; }
  static const SamplerSettings& settings(const Sampler& sampler) { return sampler.settings_; }
  static SourceLocation location(const Tile& tile) { return tile.location_; }
  static SourceLocation location(const Operand& operand) { return operand.location_; }

  /// These give null for an operand of another kind.
  static const Scalar* literal(const Operand& operand) {
    return std::get_if<Scalar>(&operand.content_);
  }
  static const Place* place(const Operand& operand) {
    return std::get_if<Place>(&operand.content_);
  }
  /// Of a value, or of a tile's variable.
  static const Handle* handle(const Operand& operand) {
    const Place* variable = place(operand);
    return variable != nullptr ? &variable->variable : std::get_if<Handle>(&operand.content_);
  }
};

}  // namespace tw::detail
