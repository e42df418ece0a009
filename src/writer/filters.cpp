#include <optional>

#include "support/limits.hpp"
#include "tilewright/kernel_writer.hpp"
#include "writer/emitter.hpp"

namespace tw {
namespace {

using namespace writer;

/// A coordinate, as the first position that a filter reads and the way from there to the next.
struct Tap {
  Id position;
  std::optional<Id> fraction;
};

/// Halves go up. `floor(x + 0.5)` would not do, since that sum rounds.
Id nearest_integer(const Emitter& emit, Id x) {
  const Id below = emit.apply(Opcode::floor, {x});
  const Id fraction = emit.apply(Opcode::sub, {x, below});
  const Id goes_up = emit.apply(Opcode::ge, {fraction, emit.constant(emit.element(x), 0.5)});
  return emit.apply(Opcode::select, {goes_up, emit.apply(Opcode::ceil, {x}), below});
}

Tap split_coordinate(const Emitter& emit, const Operand& coordinate, Filter filter) {
  const Scalar* literal = HandleInternals::literal(coordinate);
  Id at = literal != nullptr && is_float(literal->type()) ? emit.use(coordinate, f32)
                                                          : emit.use(coordinate);
  if (!is_float(emit.element(at))) return {emit.use_as_index(emit.value(at), "a coordinate"), {}};
  if (is_half(emit.element(at))) at = emit.builder().cast(at, f32);

  // With room to step on, so that the index needs no more bits than the coordinate has.
  const bool is_wide = emit.element(at) == f64;
  const std::int64_t far = is_wide ? std::int64_t{1} << 62 : limits::narrow_offset;
  const Id first =
      filter == Filter::nearest ? nearest_integer(emit, at) : emit.apply(Opcode::floor, {at});
  Id position = emit.builder().cast(emit.builder().cast(first, is_wide ? i64 : i32), index);
  position = emit.apply(Opcode::max, {position, emit.index_constant(-far)});
  return {emit.apply(Opcode::min, {position, emit.index_constant(far)}),
          emit.apply(Opcode::sub, {at, first})};
}

}  // namespace

Value KernelWriter::load_filtered(Filter filter, const TensorOperand& tensor, const Coords& at,
                                  const Shape& shape, const Sampler& sampler,
                                  SourceLocation location) {
  const Emitter emit{"load_filtered", state_, location};
  const DataType element = emit.element(emit.use(tensor));
  if (filter == Filter::linear && element == boolean) emit.refuse("bool cannot be interpolated");
  const DataType real = element == f64 ? f64 : f32;
  std::vector<Tap> taps;
  for (const Operand& coordinate : at) taps.push_back(split_coordinate(emit, coordinate, filter));

  // Each axis from `axis` on that has a fraction doubles the loads.
  const auto blend = [&](const auto& self, std::vector<Tap> corner, std::size_t axis) -> Id {
    if (filter == Filter::nearest || axis == corner.size()) {
      Coords positions;
      for (const Tap& tap : corner) positions.emplace_back(emit.value(tap.position), location);
      const Id loaded = emit.use(load(tensor, positions, shape, sampler, location));
      return filter == Filter::nearest ? loaded : emit.builder().cast(loaded, real);
    }
    const Id low = self(self, corner, axis + 1);
    auto& [position, fraction] = corner[axis];
    if (!fraction) return low;
    position = emit.apply(Opcode::add, {position, emit.index_constant(1)});
    const Id high = self(self, corner, axis + 1);
    const Id weight = emit.builder().cast(*fraction, real);
    const Id rest = emit.apply(Opcode::sub, {emit.constant(real, 1), weight});
    const Id from_low = emit.apply(Opcode::mul, {low, rest});
    return emit.apply(Opcode::add, {from_low, emit.apply(Opcode::mul, {high, weight})});
  };
  return emit.value(blend(blend, taps, 0));
}

}  // namespace tw
