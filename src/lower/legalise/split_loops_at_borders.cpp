// A tile that crosses its tensor's edge is mostly inside it all the same. Index-set splitting lets
// that part run at the speed of an interior tile.

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "lower/passes.hpp"
#include "lower/rewriter.hpp"

namespace tw::passes {
namespace {

/// The driver unrolls a shorter loop, and then shares its guards by itself.
constexpr std::int64_t min_iterations = 4;
/// Splitting doubles a body, so these two keep a kernel quick to build.
constexpr std::size_t max_body_size = 160;
constexpr std::size_t max_function_size = 6000;
/// A long loop with a short body is unrolled into so many copies.
constexpr std::int64_t copies = 4;
constexpr std::size_t max_unrolled_body_size = 32;
/// With a greater one, the arithmetic on the bounds could overflow.
constexpr std::int64_t max_slope = 1 << 16;

/// An axis of an access whose coordinate grows by `slope` in each iteration.
struct Guard {
  Id access;
  int axis;
  std::int64_t slope;
};

/// What the body of an innermost loop computes from its counter.
class LoopBody {
 public:
  LoopBody(const Function& function, Id loop) : function_{function} {
    slopes_[loop] = 1;
    survey(function[loop].regions[0]);
  }

  [[nodiscard]] bool is_splittable() const {
    return is_straight_ && !guards.empty() && slopes_.size() <= max_body_size;
  }
  [[nodiscard]] bool is_short() const { return slopes_.size() <= max_unrolled_body_size; }
  [[nodiscard]] bool contains(Id id) const { return slopes_.contains(id); }
  /// The store that is the body's only effect, or `no_id`.
  [[nodiscard]] Id lone_store() const {
    return effects_.size() == 1 && function_[effects_[0]].code == Opcode::store ? effects_[0]
                                                                                : no_id;
  }

  std::vector<Guard> guards;

 private:
  using Slope = std::optional<std::int64_t>;

  void survey(const Region& region) {
    for (const Id id : region) {
      const Op& op = function_[id];
      slopes_[id] = find_slope(op);
      if (op.has<Access>()) add_guards(id);
      if (op.effect() == Effect::writes) effects_.push_back(id);
      is_straight_ &=
          op.effect() != Effect::other || op.code == Opcode::if_else || op.code == Opcode::prefetch;
      if (op.code != Opcode::if_else) continue;
      for (const Region& arm : op.regions) survey(arm);
    }
  }

  [[nodiscard]] Slope slope_of(Id id) const { return contains(id) ? slopes_.at(id) : 0; }

  [[nodiscard]] Slope find_slope(const Op& op) const {
    if (op.effect() != Effect::none || op.code == Opcode::assume) return {};
    if (std::ranges::all_of(op.operands, [&](Id id) { return slope_of(id) == 0; })) return 0;
    if (!op.type.is_scalar() || op.type.element != index || op.operands.size() != 2) return {};
    const Slope a = slope_of(op.operands[0]);
    const Slope b = slope_of(op.operands[1]);
    if (!a || !b) return {};
    const auto factor = splat_of(function_[op.operands[*a == 0 ? 0 : 1]]);
    std::int64_t slope = -1;
    if (op.code == Opcode::add) slope = *a + *b;
    if (op.code == Opcode::sub) slope = *a - *b;
    if (op.code == Opcode::mul && factor && as_int(*factor) >= 0 && as_int(*factor) <= max_slope)
      slope = (*a + *b) * as_int(*factor);
    return slope >= 0 && slope <= max_slope ? Slope{slope} : std::nullopt;
  }

  void add_guards(Id id) {
    const Op& op = function_[id];
    // An image's border may be free, and a texel is not a run of elements.
    if (format_of(function_, op.operands[operand::memory]) != TensorFormat{} ||
        contains(op.operands[operand::memory]))
      return;
    for (int axis = 0; const AccessAxis& each : op.get<Access>().axes) {
      const Slope slope = slope_of(op.operands[operand::coordinates + axis]);
      if (slope && (each.low != Border::unchecked || each.high != Border::unchecked))
        guards.push_back({id, axis, *slope});
      ++axis;
    }
  }

  const Function& function_;
  std::map<Id, Slope> slopes_;  ///< For the counter and each operation of the body.
  std::vector<Id> effects_;
  bool is_straight_ = true;
};

class LoopSplitter : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  Id rewrite(Id id, Op op) override {
    if (op.has<Access>()) {
      for (int axis = 0; AccessAxis & each : std::get<Access>(op.attribute).axes) {
        if (unguarded_.contains({id, axis++})) each.low = each.high = Border::unchecked;
      }
    }
    if (op.code == Opcode::for_range && counts_from_zero(op) && !is_unrolled_whole(op)) {
      if (const LoopBody body{source, id}; body.is_splittable()) return split(id, op, body);
    }
    return keep(id, std::move(op));
  }

  [[nodiscard]] std::int64_t known_or(Id id, std::int64_t otherwise) const {
    const auto value = splat_of((*this)[id]);
    return value ? as_int(*value) : otherwise;
  }

  /// Splitting it would take the arrays that it indexes out of their registers.
  [[nodiscard]] bool is_unrolled_whole(const Op& loop) const {
    return loop.get<Loop>().unroll == known_or(loop.operands[1], -1);
  }

  [[nodiscard]] bool counts_from_zero(const Op& loop) const {
    return known_or(loop.operands[0], -1) == 0 && known_or(loop.operands[2], 0) == 1 &&
           known_or(loop.operands[1], min_iterations) >= min_iterations;
  }

  Id split(Id id, const Op& loop, const LoopBody& body) {
    const Id zero = index_constant(0);
    first_values_ = {{id, zero}};
    const Id count = add(Opcode::max, {loop.operands[1], zero});
    Id interior_end = count;
    Id end = count;
    for (const Guard& guard : body.guards) {
      const Op& access = source[guard.access];
      const AccessAxis& axis = access.get<Access>().axes[guard.axis];
      const Id start = first_value(body, access.operands[operand::coordinates + guard.axis]);
      const Id size =
          add(Opcode::size, {mapped(access.operands[operand::memory])}, Axis{guard.axis});
      const Id room = add(Opcode::sub, {size, add(Opcode::max, {start, zero})});
      const Id starts_inside = add(Opcode::ge, {start, zero});
      const std::int64_t width = axis.tile_axis < 0 ? 1 : element_count(access.get<Access>().shape);
      interior_end =
          add(Opcode::select,
              {starts_inside, count_fitting(room, width, guard.slope, interior_end), zero});
      if (guard.access == body.lone_store() && axis.high == Border::fill)
        end = add(Opcode::select, {starts_inside, count_fitting(room, 1, guard.slope, end), end});
      unguarded_.emplace(guard.access, guard.axis);
    }

    Op part = loop;
    std::get<Loop>(part.attribute).unroll =
        body.is_short() && known_or(loop.operands[1], 0) >= 2 * copies ? copies : 0;
    part.operands[1] = named(interior_end, "interior");
    keep(id, part);
    unguarded_.clear();
    std::get<Loop>(part.attribute).unroll = 0;
    part.operands = {interior_end, end, loop.operands[2]};
    return keep(id, std::move(part));
  }

  /// In how many iterations, up to `most`, a run of `width` elements lies within `room`.
  Id count_fitting(Id room, std::int64_t width, std::int64_t slope, Id most) {
    const Id least = index_constant(width);
    const Id spare = add(Opcode::sub, {add(Opcode::max, {room, least}), least});
    const Id count =
        slope == 0
            ? most
            : add(Opcode::min, {add(Opcode::add, {add(Opcode::div, {spare, index_constant(slope)}),
                                                  index_constant(1)}),
                                most});
    return add(Opcode::select, {add(Opcode::ge, {room, least}), count, index_constant(0)});
  }

  /// Computes before the loop what `id` is in its first iteration.
  Id first_value(const LoopBody& body, Id id) {
    if (!body.contains(id)) return mapped(id);
    if (const auto known = first_values_.find(id); known != first_values_.end())
      return known->second;
    Op op = source[id];
    for (Id& operand : op.operands) operand = first_value(body, operand);
    return first_values_[id] = add(std::move(op));
  }

  std::set<std::pair<Id, int>> unguarded_;
  std::map<Id, Id> first_values_;
};

}  // namespace

Function split_loops_at_borders(Function function, const Target& target) {
  // The work-items of a GPU would leave the first loop at different times.
  if (target.kind != Target::Kind::cpu || function.ops.size() > max_function_size) return function;
  return LoopSplitter{function}.run();
}

}  // namespace tw::passes
