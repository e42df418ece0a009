#include <algorithm>
#include <functional>

#include "analysis/index_ranges.hpp"
#include "ir/borders.hpp"
#include "lower/legalise/texels.hpp"
#include "lower/passes.hpp"
#include "lower/rewriter.hpp"
#include "lower/vectors.hpp"
#include "support/packing.hpp"

namespace tw::passes {
namespace {

class AccessLowerer : public Rewriter {
 public:
  AccessLowerer(const Function& from, const Target& target) : Rewriter{from}, target_{target} {}

 private:
  /// An element's place, and whether it is to be accessed at all.
  struct Place {
    std::vector<Id> coordinates;
    Id is_wanted;
  };

  Id rewrite(Id id, Op op) override {
    if (!op.has<Access>()) return keep(id, std::move(op));
    const auto& access = op.get<Access>();
    const auto rank = static_cast<int>(access.axes.size());
    const std::int64_t width = element_count(access.shape);
    const auto coordinates = op.operands.begin() + operand::coordinates;
    Place place{{coordinates, coordinates + rank}, op.operands[operand::mask]};
    const Id vector_mask =
        type(place.is_wanted).is_tile() ? std::exchange(place.is_wanted, constant(true)) : no_id;
    for (int axis = 0; axis < (width > 1 ? rank - 1 : rank); ++axis) apply_border(op, axis, place);

    if (vector_mask != no_id) return access_masked(op, place, vector_mask, width);
    if (width > 1 && !is_all_or_nothing(op, place, width)) {
      if (is_split_by_driver(op)) return load_components(op, place, width);
      return can_mask_components(function(), features_, op)
                 ? access_masked(op, place, constant(true), width)
                 : access_straddling(op, place, width);
    }
    if (width > 1) place.is_wanted = both(place.is_wanted, is_whole_inside(op, place, width));
    const auto access_it = [&] { return perform(op, place, op.operands[operand::value], width); };
    if (is_true(place.is_wanted)) return access_it();
    const Id result = declare_result(op, width);
    if_then(place.is_wanted, [&] { assign(result, access_it()); });
    return result == no_id ? no_id : read(result);
  }

  Id size(const Op& op, int axis) {
    return add(Opcode::size, {op.operands[operand::memory]}, Axis{axis});
  }

  void apply_border(const Op& op, int axis, Place& place) {
    if (has_free_border(function(), target_, op, axis)) return;
    const auto [tile_axis, low, high] = op.get<Access>().axes[axis];
    Id& coordinate = place.coordinates[axis];
    const auto require = [&](Opcode comparison, Id a, Id b) {
      place.is_wanted = both(place.is_wanted, add(comparison, {a, b}));
    };
    const Id zero = index_constant(0);
    if (low == Border::fill) require(Opcode::ge, coordinate, zero);
    if (high == Border::fill) require(Opcode::lt, coordinate, size(op, axis));
    if (!redirects({tile_axis, low, high})) return;
    require(Opcode::gt, size(op, axis), zero);
    coordinate = redirect(*this, coordinate, size(op, axis), {tile_axis, low, high});
  }

  Id is_whole_inside(const Op& op, const Place& place, std::int64_t width) {
    const AccessAxis& inner = op.get<Access>().axes.back();
    const Id first = place.coordinates.back();
    Id inside = constant(true);
    if (inner.low != Border::unchecked) inside = add(Opcode::ge, {first, index_constant(0)});
    if (inner.high == Border::unchecked) return inside;
    const Id extent = size(op, static_cast<int>(place.coordinates.size()) - 1);
    return both(inside,
                add(Opcode::le, {first, add(Opcode::sub, {extent, index_constant(width)})}));
  }

  /// Whether a vector starts at a multiple of its width, in a row that is whole vectors long.
  [[nodiscard]] bool is_aligned(const Op& op, const Place& place, std::int64_t width) {
    const Id memory = op.operands[operand::memory];
    if (width == 1 || has_texels(format_of(function(), memory))) return true;
    const bool rows_are = (*this)[memory].code == Opcode::array
                              ? type(memory).shape.back() % width == 0
                              : facts_of(function(), memory).aligned &&
                                    width * bytes_of(function(), element(memory)) <= aligned_bytes;
    return rows_are && ranges_[place.coordinates.back()].is_multiple_of(width);
  }

  [[nodiscard]] bool is_all_or_nothing(const Op& op, const Place& place, std::int64_t width) {
    const auto [tile_axis, low, high] = op.get<Access>().axes.back();
    if (low == Border::unchecked && high == Border::unchecked) return true;
    return !redirects({tile_axis, low, high}) && is_aligned(op, place, width);
  }

  /// Moves the components that `mask` names, as far as they lie inside the innermost axis.
  Id access_masked(const Op& op, Place place, Id mask, std::int64_t width) {
    const AccessAxis& inner = op.get<Access>().axes.back();
    const Id first = place.coordinates.back();
    const auto is_before = [&](Id bound) {
      const Id numbers = build_vector(*this, width, [&](int number) { return constant(number); });
      const Id near = add(Opcode::min, {bound, index_constant(width)});
      return add(Opcode::lt, {numbers, cast(near, i32)});
    };
    const auto require = [&](Opcode comparison, Id bound) {
      place.is_wanted = both(place.is_wanted, add(comparison, {first, bound}));
    };
    // A vector that lies wholly outside is skipped, which keeps its offset and its bounds small.
    const bool checks_low = inner.low == Border::fill && ranges_[first].low < 0;
    const Id end = size(op, static_cast<int>(place.coordinates.size()) - 1);
    if (checks_low) require(Opcode::gt, index_constant(-width));
    if (inner.high == Border::fill) require(Opcode::lt, end);

    const Id result = declare_result(op, width);
    if_then(place.is_wanted, [&] {
      if (checks_low)
        mask = both(
            mask,
            add(Opcode::bit_not,
                {is_before(add(Opcode::neg, {add(Opcode::min, {first, index_constant(0)})}))}));
      if (inner.high == Border::fill) mask = both(mask, is_before(add(Opcode::sub, {end, first})));
      const Id memory = op.operands[operand::memory];
      const Id moved =
          add(op.code == Opcode::load ? Opcode::load_flat : Opcode::store_flat,
              {memory, emit_offset(*this, memory, place.coordinates),
               broadcast(op.operands[operand::value], {width}), broadcast(mask, {width})},
              Flat{.aligned = false}, Type::value(element(memory), {width}));
      assign(result, moved);
    });
    return result == no_id ? no_id : read(result);
  }

  /// Without masks, a vector that lies across an end of the innermost axis moves component by
  /// component.
  Id access_straddling(const Op& op, const Place& place, std::int64_t width) {
    const Id value = op.operands[operand::value];
    const Id result = declare_result(op, width);
    const auto last_axis = static_cast<int>(place.coordinates.size()) - 1;
    const auto by_components = [&] {
      const Id zero = index_constant(0);
      const Id components = array(element(value), {width}, "components");
      store_flat(*this, components, zero, value, width);
      // On a GPU an array that a loop indexes leaves the registers; on a CPU, short code matters.
      count_to(*this, width, "l", target_.kind == Target::Kind::gpu ? width : 0, [&](Id component) {
        Place one{place.coordinates, constant(true)};
        move_to_component(op, component, one);
        if_then(one.is_wanted, [&] {
          const Id loaded = perform(op, one, load_flat(*this, components, component), 1);
          if (loaded != no_id) store_flat(*this, components, component, loaded);
        });
      });
      assign(result, load_flat(*this, components, zero, width));
    };
    // A CPU's tile may reach far past the end, where each vector would try all its components.
    const bool may_skip =
        target_.kind == Target::Kind::cpu && op.get<Access>().axes.back().high == Border::fill;
    const Id is_near = may_skip ? add(Opcode::lt, {place.coordinates.back(), size(op, last_axis)})
                                : constant(true);
    if_then(both(place.is_wanted, is_near), [&] {
      if_else(
          is_whole_inside(op, place, width),
          [&] { assign(result, perform(op, place, value, width)); }, by_components);
    });
    return result == no_id ? no_id : read(result);
  }

  /// Whether the driver would load the components one by one anyway, and a guard is all they need.
  [[nodiscard]] bool is_split_by_driver(const Op& op) {
    const Id memory = op.operands[operand::memory];
    return op.code == Opcode::load && features_.splits_unaligned_vectors &&
           (*this)[memory].code == Opcode::argument && !facts_of(function(), memory).aligned &&
           !has_texels(format_of(function(), memory)) && !redirects(op.get<Access>().axes.back());
  }

  /// Each component gets a guard of its own. With no branch around them, the loads wait together.
  Id load_components(const Op& op, const Place& place, std::int64_t width) {
    const std::string name = (*this)[op.operands[operand::memory]].name + "_value";
    return build_vector(*this, width, [&](int component) {
      Place one = place;
      move_to_component(op, index_constant(component), one);
      const Id fallback = component_of(*this, op.operands[operand::value], component);
      const Id result = declare_variable(*this, name, fallback, 1);
      if_then(one.is_wanted, [&] { write(result, perform(op, one, no_id, 1)); });
      return read(result);
    });
  }

  void move_to_component(const Op& op, Id component, Place& place) {
    place.coordinates.back() = add(Opcode::add, {place.coordinates.back(), component});
    apply_border(op, static_cast<int>(place.coordinates.size()) - 1, place);
  }

  /// A variable that holds what the access gives if it does not happen. A store has none.
  Id declare_result(const Op& op, std::int64_t width) {
    if (op.code == Opcode::store) return no_id;
    const Id memory = op.operands[operand::memory];
    const Id fallback =
        op.code == Opcode::load ? op.operands[operand::value] : constant(element(memory), 0);
    return declare_variable(*this, (*this)[memory].name + "_value", fallback, width);
  }

  void assign(Id result, Id value) {
    if (result != no_id) write(result, value);
  }

  Id perform(const Op& op, const Place& place, Id value, std::int64_t width) {
    const Id memory = op.operands[operand::memory];
    const TensorFormat format = format_of(function(), memory);
    if (is_image(format)) return emit_image_access(*this, target_, op, place.coordinates);
    const Id offset = has_texels(format)
                          ? emit_texel_offset(*this, memory, place.coordinates, width)
                          : emit_offset(*this, memory, place.coordinates);
    if (op.code == Opcode::load)
      return load_flat(*this, memory, offset, width, is_aligned(op, place, width));
    if (op.code == Opcode::store) {
      store_flat(*this, memory, offset, value, width, is_aligned(op, place, width));
      return no_id;
    }
    const Atomic atomic = op.get<Access>().atomic;
    std::vector<Id> operands{memory, offset, value};
    if (atomic == Atomic::compare_exchange) operands.push_back(op.operands.back());
    return add(Opcode::atomic_flat, std::move(operands), Flat{.atomic = atomic});
  }

  const Target& target_;
  target::Features features_ = target::features_of(target_);
  IndexRanges ranges_{function()};
};

}  // namespace

Function lower_accesses(const Function& function, const Target& target) {
  return AccessLowerer{function, target}.run(Stage::addressed);
}

}  // namespace tw::passes
