// Dependence testing, subscript by subscript. A load and an update of one element are harmless if
// one group or work-item makes both, and the load comes first.

#include "abi/in_place.hpp"

#include <algorithm>
#include <numeric>

#include "abi/footprint.hpp"
#include "analysis/group_size.hpp"
#include "support/limits.hpp"

namespace tw::abi {
namespace {

/// How an induction's value at the first access compares with its value at the second.
enum class Direction : std::uint8_t { any, equal, less, greater };

std::int64_t coefficient_of(const Affine& value, Induction induction) {
  const auto found = value.coefficients.find(induction);
  return found == value.coefficients.end() ? 0 : found->second;
}

class DependenceTest {
 public:
  DependenceTest(const Footprint& first, const Footprint& second)
      : first_{first},
        second_{second},
        directions_(std::max(first.domain.size(), second.domain.size()), Direction::any) {
    for (const auto& [weights, subscript] : first.subscripts) {
      const auto other = second.subscripts.find(weights);
      if (other != second.subscripts.end()) equations_.emplace_back(&subscript, &other->second);
    }
    equate_dividends();
  }

  /// Whether the accesses may touch one element, under the directions that are fixed so far.
  [[nodiscard]] bool may_meet() const {
    return std::ranges::all_of(
        equations_, [&](const auto& sides) { return may_be_equal(*sides.first, *sides.second); });
  }

  [[nodiscard]] bool may_meet(Induction induction, Direction direction) {
    directions_[induction] = direction;
    return relate(induction, 0, 0).back().range.high >= 1 && may_meet();
  }

  /// Whether the accesses touch one element only if it is the same at both. If so, that is fixed.
  [[nodiscard]] bool must_be_equal(Induction induction) {
    const bool may_differ =
        may_meet(induction, Direction::less) || may_meet(induction, Direction::greater);
    directions_[induction] = may_differ ? Direction::any : Direction::equal;
    return !may_differ;
  }

  void fix_equal(Induction induction) { directions_[induction] = Direction::equal; }

 private:
  /// The latest division goes first, since its dividend may be a result of an earlier one.
  void equate_dividends() {
    auto end = std::ranges::mismatch(first_.divisions, second_.divisions, {}, &Division::quotient,
                                     &Division::quotient)
                   .in1;
    while (end != first_.divisions.begin()) {
      const Division& division = *--end;
      if (must_be_equal(division.quotient) && must_be_equal(division.remainder))
        equations_.emplace_back(&division.dividend, &division.dividend);
    }
  }

  [[nodiscard]] bool may_be_equal(const Affine& a, const Affine& b) const {
    std::vector<LinearTerm> terms = a.spread;
    for (const auto& [coefficient, range] : b.spread) terms.push_back({-coefficient, range});
    auto inductions = a.coefficients;
    inductions.insert(b.coefficients.begin(), b.coefficients.end());
    for (const auto& [induction, unused] : inductions) {
      const auto related =
          relate(induction, coefficient_of(a, induction), coefficient_of(b, induction));
      terms.insert(terms.end(), related.begin(), related.end());
    }
    return can_add_up_to(terms, b.constant - a.constant) != Verdict::no;
  }

  /// The terms of `a * x - b * y`, where `x` and `y` are the induction at each access. If they
  /// differ, the second term's unknown is their distance.
  [[nodiscard]] std::array<LinearTerm, 2> relate(Induction induction, std::int64_t a,
                                                 std::int64_t b) const {
    const Interval x = range_at(first_, induction);
    const Interval y = range_at(second_, induction);
    switch (directions_[induction]) {
      case Direction::equal:
        return {{{a - b, {std::max(x.low, y.low), std::min(x.high, y.high)}}, {0, {0, 0}}}};
      case Direction::greater: return {{{a - b, y}, {a, {1, x.high - y.low}}}};
      case Direction::less: return {{{a - b, x}, {-b, {1, y.high - x.low}}}};
      case Direction::any: break;
    }
    return {{{a, x}, {-b, y}}};
  }

  /// If the accesses follow a grid's axis differently, that axis counts as two tiles at least. A
  /// product in place is then refused at every size, and not only once it has grown.
  [[nodiscard]] Interval range_at(const Footprint& access, Induction induction) const {
    if (induction >= std::ssize(access.domain)) return {0, 0};
    const auto follows_differently = [&](const auto& sides) {
      return coefficient_of(*sides.first, induction) != coefficient_of(*sides.second, induction);
    };
    const auto [low, high] = access.domain[induction];
    const bool widens =
        induction < first_local_id && std::ranges::any_of(equations_, follows_differently);
    return {low, widens ? std::max(high, low + 1) : high};
  }

  const Footprint& first_;
  const Footprint& second_;
  std::vector<std::pair<const Affine*, const Affine*>> equations_;
  std::vector<Direction> directions_;
};

bool are_on_different_paths(const Footprint& a, const Footprint& b) {
  return std::ranges::any_of(a.conditions, [&](const auto& condition) {
    const auto other = b.conditions.find(condition.first);
    return other != b.conditions.end() && other->second != condition.second;
  });
}

/// Whether a load may see what an update wrote. The footprints stand in one list, in program order.
bool may_observe(const Function& function, const Footprint& load, const Footprint& update) {
  const auto is_of_group = [&](const Footprint& each) {
    const Op& op = function[each.access];
    return op.has<Access>() && op.get<Access>().scope == Scope::group;
  };
  // The compiler orders a group's own accesses, and a barrier those of its work-items.
  const bool group_keeps_order =
      (is_of_group(load) && is_of_group(update)) || load.phase < update.phase;

  DependenceTest test{load, update};
  for (Induction who = 0; who < (group_keeps_order ? first_local_id : first_loop); ++who) {
    if (!test.must_be_equal(who)) return true;
  }
  const auto common_end = std::ranges::mismatch(load.loops, update.loops).in1;
  for (const Induction loop : std::span{load.loops.begin(), common_end}) {
    if (test.may_meet(loop, Direction::greater)) return true;
    test.fix_equal(loop);
  }
  return &update < &load && !are_on_different_paths(load, update) && test.may_meet();
}

std::optional<Conflict> find_conflict(const Function& function, const Footprint& a,
                                      const Footprint& b) {
  const auto loads = [&](const Footprint& each) {
    return function[each.access].code == Opcode::load;
  };
  if (loads(a)) return loads(b) ? std::nullopt : find_conflict(function, b, a);
  const bool conflicts = loads(b) ? may_observe(function, b, a) : DependenceTest{a, b}.may_meet();
  return conflicts ? std::optional{Conflict{a.access, b.access}} : std::nullopt;
}

/// A proof must hold for every size that lowering may choose, as far as the kernel can tell them
/// apart.
std::vector<std::array<int, 3>> group_sizes_to_prove(const Function& function) {
  if (function.group_size) return {*function.group_size};
  const ir::GroupPurpose purpose = find_group_purpose(function);
  // Under an item cover, footprints count covered tiles and not work-items.
  if (purpose == ir::GroupPurpose::none || purpose == ir::GroupPurpose::item_tiles)
    return {{1, 1, 1}};
  const auto shows_size = [](const Op& op) { return asks_group_size(op) || asks_item_id(op); };
  const int largest = std::ranges::any_of(function.ops, shows_size) ? limits::chosen_group_size : 2;
  std::vector<std::array<int, 3>> sizes;
  for (int size = 1; size <= largest; size *= 2) sizes.push_back({size, 1, 1});
  return sizes;
}

/// A launch that meets the conditions of `specialise` may still run the general bodies.
std::vector<LoweringChoice> choices_to_prove(const Function& function) {
  std::vector<LoweringChoice> choices;
  for (const std::array<int, 3>& group_size : group_sizes_to_prove(function)) {
    choices.push_back({group_size, false});
    if (!function.signature->specialisations.empty()) choices.push_back({group_size, true});
  }
  return choices;
}

std::optional<Conflict> find_conflict(const Function& function,
                                      std::span<const LaunchArgument> arguments, int a, int b,
                                      bool is_any_launch) {
  for (LoweringChoice choice : choices_to_prove(function)) {
    choice.is_any_launch = is_any_launch;
    choice.twins = {a, b};
    const std::vector<Footprint> footprints = find_footprints(function, arguments, choice);
    for (const Footprint& of_a : footprints) {
      for (const Footprint& of_b : footprints) {
        if (of_a.argument != a || of_b.argument != b) continue;
        if (const auto conflict = find_conflict(function, of_a, of_b)) return conflict;
      }
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Conflict> find_conflict(const Function& function,
                                      std::span<const LaunchArgument> arguments, int a, int b) {
  return find_conflict(function, arguments, a, b, false);
}

bool always_works_in_place(const Function& function, int a, int b) {
  const std::vector<ir::Argument>& declared = function.signature->arguments;
  Shape shape = declared[a].type.shape;
  if (declared[a].declared_element() != declared[b].declared_element() ||
      rank_of(shape) != declared[b].type.rank())
    return false;
  for (int axis = 0; axis < rank_of(shape); ++axis)
    shape[axis] = std::max(shape[axis], declared[b].type.shape[axis]);

  std::vector<LaunchArgument> arguments;
  for (int position = 0; position < std::ssize(declared); ++position) {
    const Type& type = declared[position].type;
    TensorArgument tensor{type.element, position == a || position == b ? shape : type.shape,
                          Shape(type.shape.size()), 0, nullptr};
    std::ranges::replace(tensor.shape, dynamic, any_extent);
    std::iota(tensor.strides.begin(), tensor.strides.end(), 1);
    arguments.push_back(type.is_scalar() ? LaunchArgument{Scalar{0}} : tensor);
  }
  if (const std::optional<Cover>& cover = function.signature->cover) {
    for (const WindowAxis& window : cover->window)
      arguments[window.first_argument + 1] = Scalar{any_extent};
  }
  return !find_conflict(function, arguments, a, b, true);
}

}  // namespace tw::abi
