#include "abi/footprint.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "ir/borders.hpp"
#include "ir/evaluate.hpp"
#include "support/limits.hpp"

namespace tw::abi {
namespace {

static_assert(first_local_id >= limits::rank);

/// A value that may be larger counts as unknown, so that no arithmetic on subscripts overflows.
constexpr std::int64_t max_magnitude = std::int64_t{1} << 56;
/// A counter with an unknown end stays below this, which is more than any memory holds.
constexpr std::int64_t max_loop_span = std::int64_t{1} << 46;

using MaybeAffine = std::optional<Affine>;

Affine follow(Induction induction, std::int64_t coefficient = 1) {
  return {.coefficients = {{induction, coefficient}}};
}

MaybeAffine positions(std::int64_t count) { return Affine{.spread = {{1, {0, count - 1}}}}; }

std::optional<std::int64_t> constant_of(const MaybeAffine& value) {
  if (!value || !value->coefficients.empty() || !value->spread.empty()) return std::nullopt;
  return value->constant;
}

std::array<std::int64_t, 3> most_groups(const Signature& signature) {
  std::array<std::int64_t, 3> counts{1, 1, 1};
  std::fill_n(counts.begin(), signature.cover ? 1 : signature.group_counts.size(), any_extent);
  return counts;
}

/// Abstract interpretation of one launch, in which an integer is affine or else unknown.
class FootprintFinder {
 public:
  FootprintFinder(const Function& function, std::span<const LaunchArgument> arguments,
                  const LoweringChoice& choice)
      : function_{function},
        arguments_{arguments},
        cover_{function.signature->cover},
        group_size_{choice.group_size},
        is_specialised_{choice.is_specialised},
        is_any_launch_{choice.is_any_launch},
        twins_{choice.twins},
        group_counts_{is_any_launch_
                          ? most_groups(*function.signature)
                          : count_groups(*function.signature, arguments, group_size_[0], {})},
        values_(function.ops.size()),
        domain_(first_loop, {0, 0}) {
    for (int dimension = 0; dimension < 3; ++dimension) {
      if (!cover_) domain_[dimension].high = group_counts_.at(dimension) - 1;
      if (!covers_by_item())
        domain_[first_local_id + dimension].high = group_size_.at(dimension) - 1;
    }
    for (int axis = 0; cover_ && axis < rank_of(cover_->tile); ++axis) {
      const auto [first, count] = tiles_along(*cover_, axis, arguments);
      domain_[axis] = {first, first + count - 1};
    }
    // The spare work-items of the last group run past the end of axis 0.
    if (covers_by_item() && function.group_size) domain_[0].high += group_size_[0] - 1;
  }

  std::vector<Footprint> run() && {
    if (std::ranges::count(group_counts_, 0) == 0) visit(function_.body);
    return std::move(footprints_);
  }

 private:
  [[nodiscard]] bool covers_by_item() const { return cover_ && cover_->scope == Scope::item; }

  void visit(const Region& region) {
    for (const Id id : region) {
      const Op& op = function_[id];
      if (op.has<Specialisation>()) {
        const bool is_special = is_specialised_ && constant_of(values_[op.operands[0]]) != 0;
        visit(op.regions[is_special ? 0 : 1]);
      } else if (op.code == Opcode::if_else) {
        visit_branch(id);
      } else if (op.is_loop()) {
        visit_loop(id);
      } else if (op.code == Opcode::barrier) {
        phase_ += &region == &function_.body ? 1 : 0;
      } else if (op.has<Access>() || op.code == Opcode::raw) {
        record(id);
        forget_writes(op);
      } else if (op.code == Opcode::write) {
        values_[op.operands[0]] = op.has<Slice>() ? std::nullopt : values_[op.operands[1]];
      } else if (op.type.kind == Type::Kind::value && !is_float(op.type.element)) {
        values_[id] = unless_it_wraps(value_of(op), op.type.element);
      }
    }
  }

  /// What a branch or loop computes, or puts in a variable, is not known after it.
  void visit_nested(const Region& region) {
    const std::size_t outer = divisions_.size();
    visit(region);
    divisions_.resize(outer);
    forget_writes(region);
  }

  void forget_writes(const Op& op) {
    for (const Id variable : written_by(function_, op)) values_[variable].reset();
  }
  void forget_writes(const Region& region) {
    function_.walk(region, [&](Id id) { forget_writes(function_[id]); });
  }

  void visit_branch(Id id) {
    const Op& branch = function_[id];
    const std::optional<std::int64_t> known = constant_of(values_[branch.operands[0]]);
    if (known != 0) {
      const std::vector<Interval> outer = domain_;
      assume(function_[branch.operands[0]]);
      conditions_[id] = true;
      visit_nested(branch.regions[0]);
      std::ranges::copy(outer, domain_.begin());
    }
    conditions_[id] = false;
    if (known != 1) visit_nested(branch.regions[1]);
    // In a loop, a jump may pass over the return.
    if (!loops_.empty() || !ends_in_return(branch.regions[0])) conditions_.erase(id);
  }

  [[nodiscard]] bool ends_in_return(const Region& region) const {
    return !region.empty() && function_[region.back()].code == Opcode::return_kernel;
  }

  /// A guard such as `origin == 0` leaves an induction one value.
  void assume(const Op& condition) {
    if (condition.code != Opcode::eq) return;
    const MaybeAffine zero =
        add(values_[condition.operands[0]], values_[condition.operands[1]], -1);
    if (!zero || zero->coefficients.size() != 1 || !zero->spread.empty()) return;
    const auto [induction, coefficient] = *zero->coefficients.begin();
    const std::int64_t value = -zero->constant / coefficient;
    Interval& range = domain_[induction];
    if (value >= range.low && value <= range.high) range = {value, value};
  }

  void visit_loop(Id id) {
    const Op& loop = function_[id];
    const auto induction = static_cast<Induction>(domain_.size());
    // No subscript follows an unknown counter, so two iterations stand for any number.
    domain_.push_back({0, 1});
    const auto step =
        loop.code == Opcode::for_range ? constant_of(values_[loop.operands[2]]) : std::nullopt;
    if (step && values_[loop.operands[0]]) {
      const MaybeAffine& start = values_[loop.operands[0]];
      const std::int64_t span = max_span(start, loop.operands[1], *step > 0);
      if (span <= 0) return;
      domain_.back().high = (span - 1) / std::abs(*step);
      values_[id] = add(start, follow(induction), *step);
    }
    loops_.push_back(induction);
    forget_writes(loop.regions[0]);
    visit_nested(loop.regions[0]);
    loops_.pop_back();
  }

  /// How far a loop's `end` may lie past its start.
  [[nodiscard]] std::int64_t max_span(const MaybeAffine& start, Id end, bool ascends) const {
    const Op& op = function_[end];
    if (op.code == (ascends ? Opcode::min : Opcode::max)) {
      return std::min(max_span(start, op.operands[0], ascends),
                      max_span(start, op.operands[1], ascends));
    }
    if (const auto choice = chosen_operand(op)) return max_span(start, *choice, ascends);
    const MaybeAffine span = ascends ? add(values_[end], start, -1) : add(start, values_[end], -1);
    return span ? bounds(*span).high : max_loop_span;
  }

  /// The operand that a `select` with a known condition gives.
  [[nodiscard]] std::optional<Id> chosen_operand(const Op& op) const {
    const auto known =
        op.code == Opcode::select ? constant_of(values_[op.operands[0]]) : std::nullopt;
    return known ? std::optional{op.operands[*known != 0 ? 1 : 2]} : std::nullopt;
  }

  // Values. That of a tile stands for all its elements, and that of a variable is what it holds.

  [[nodiscard]] MaybeAffine value_of(const Op& op) {
    if (op.category() == Category::elementwise) return compute(op);
    if (op.category() == Category::view)
      return op.code == Opcode::gather || op.code == Opcode::reinterpret ? std::nullopt
                                                                         : values_[op.operands[0]];
    switch (op.code) {
      case Opcode::argument: return unless_any(std::get<Scalar>(arguments_[op.position()]));
      case Opcode::constant: return splat_of(op) ? number(*splat_of(op)) : std::nullopt;
      case Opcode::read: return values_[op.operands[0]];
      case Opcode::iota: return positions(op.type.shape[op.axis()]);
      case Opcode::size: return unless_any(tensor(op.operands[0]).shape[op.axis()]);
      case Opcode::tile_origin: return follow(op.axis(), cover_->tile[op.axis()]);
      default: return covers_by_item() ? std::nullopt : grid_value(op);
    }
  }

  [[nodiscard]] MaybeAffine grid_value(const Op& op) const {
    const auto group = [&] { return cover_ ? MaybeAffine{} : follow(op.dimension()); };
    switch (op.code) {
      case Opcode::local_size: return number(group_size_.at(op.dimension()));
      case Opcode::group_count: return unless_any(group_counts_.at(op.dimension()));
      case Opcode::local_id: return follow(first_local_id + op.dimension());
      case Opcode::group_id: return group();
      case Opcode::global_id:
        return add(follow(first_local_id + op.dimension()), group(),
                   group_size_.at(op.dimension()));
      default: return std::nullopt;
    }
  }

  [[nodiscard]] bool are_twin_sizes(const Op& a, const Op& b) const {
    if (a.code != Opcode::size || b.code != Opcode::size || a.axis() != b.axis()) return false;
    return std::ranges::is_permutation(twins_, std::array{function_[a.operands[0]].position(),
                                                          function_[b.operands[0]].position()});
  }

  [[nodiscard]] MaybeAffine compute(const Op& op) {
    if (op.code == Opcode::eq &&
        are_twin_sizes(function_[op.operands[0]], function_[op.operands[1]]))
      return Affine{.constant = 1};
    if (const std::optional<Id> choice = chosen_operand(op)) return values_[*choice];
    std::vector<Scalar> constants;
    for (const Id id : op.operands) {
      if (const auto known = constant_of(values_[id]))
        constants.push_back(convert(*known, function_.type(id).element));
    }
    if (constants.size() == op.operands.size()) return number(evaluate(op, constants));

    const MaybeAffine& a = values_[op.operands.front()];
    const MaybeAffine& b = values_[op.operands.back()];
    const auto factor = constant_of(b);
    switch (op.code) {
      case Opcode::cast: return a;
      case Opcode::neg: return add(Affine{}, a, -1);
      case Opcode::add: return add(a, b, 1);
      case Opcode::sub: return add(a, b, -1);
      case Opcode::mul:
        if (const auto first = constant_of(a)) return add(Affine{}, b, *first);
        return factor ? add(Affine{}, a, *factor) : std::nullopt;
      case Opcode::div:
      case Opcode::rem: return a && factor ? divide(op.code, *a, *factor) : std::nullopt;
      case Opcode::shl:
        if (!factor || *factor < 0 || *factor >= std::min(bit_width_of(op.type.element), 32)) break;
        return add(Affine{}, a, std::int64_t{1} << *factor);
      default: break;
    }
    return std::nullopt;
  }

  [[nodiscard]] MaybeAffine divide(Opcode code, const Affine& dividend, std::int64_t divisor) {
    const bool is_quotient = code == Opcode::div;
    if (divisor == 1) return is_quotient ? dividend : Affine{};
    const auto [low, high] = bounds(dividend);
    if (divisor <= 0 || low < 0) return std::nullopt;
    const Interval quotients{low / divisor, high / divisor};
    const Interval remainders{0, std::min(high, divisor - 1)};
    if (!dividend.spread.empty())
      return Affine{.spread = {{1, is_quotient ? quotients : remainders}}};

    auto known = std::ranges::find_if(divisions_, [&](const Division& each) {
      return each.divisor == divisor && constant_of(add(each.dividend, dividend, -1)) == 0;
    });
    if (known == divisions_.end()) {
      const auto first = static_cast<Induction>(domain_.size());
      domain_.insert(domain_.end(), {quotients, remainders});
      known = divisions_.insert(known, {dividend, divisor, first, first + 1});
    }
    return follow(is_quotient ? known->quotient : known->remainder);
  }

  [[nodiscard]] static MaybeAffine number(Scalar value) {
    const std::int64_t constant = as_int(value);
    if (constant < -max_magnitude || constant > max_magnitude) return std::nullopt;
    return Affine{constant};
  }

  [[nodiscard]] MaybeAffine unless_any(Scalar of_this_launch) const {
    return is_any_launch_ ? std::nullopt : number(of_this_launch);
  }

  /// `a + factor * b`
  [[nodiscard]] MaybeAffine add(MaybeAffine a, const MaybeAffine& b, std::int64_t factor) const {
    if (!a || !b) return std::nullopt;
    if (magnitude(*a) + magnitude(*b) * std::abs(static_cast<double>(factor)) > max_magnitude)
      return std::nullopt;
    a->constant += factor * b->constant;
    for (const auto& [induction, coefficient] : b->coefficients) {
      a->coefficients[induction] += factor * coefficient;
      if (a->coefficients[induction] == 0) a->coefficients.erase(induction);
    }
    for (const auto& [coefficient, range] : b->spread)
      a->spread.push_back({factor * coefficient, range});
    // A value that is added to itself again and again would double its terms each time.
    constexpr std::size_t max_spread_terms = 16;
    return a->spread.size() <= max_spread_terms ? a : std::nullopt;
  }

  [[nodiscard]] std::vector<LinearTerm> terms_of(const Affine& value) const {
    std::vector<LinearTerm> terms = value.spread;
    for (const auto& [induction, coefficient] : value.coefficients)
      terms.push_back({coefficient, domain_[induction]});
    return terms;
  }

  [[nodiscard]] double magnitude(const Affine& value) const {
    double sum = std::abs(static_cast<double>(value.constant));
    for (const auto& [coefficient, range] : terms_of(value))
      sum += std::abs(static_cast<double>(coefficient)) * static_cast<double>(range.high + 1);
    return sum;
  }

  [[nodiscard]] Interval bounds(const Affine& value) const {
    Interval sum{value.constant, value.constant};
    for (const auto& [coefficient, range] : terms_of(value)) {
      sum.low += std::min(coefficient * range.low, coefficient * range.high);
      sum.high += std::max(coefficient * range.low, coefficient * range.high);
    }
    return sum;
  }

  [[nodiscard]] MaybeAffine unless_it_wraps(MaybeAffine value, DataType type) const {
    if (!value || magnitude(*value) > max_magnitude) return std::nullopt;
    const auto [low, high] = bounds(*value);
    const auto fits = [&](std::int64_t bound) {
      return as_int(convert(bound, type)) == bound && (bound >= 0 || !is_unsigned(type));
    };
    return fits(low) && fits(high) ? value : std::nullopt;
  }

  // Accesses.

  [[nodiscard]] const TensorArgument& tensor(Id memory) const {
    return std::get<TensorArgument>(arguments_[function_[memory].position()]);
  }

  void record(Id id) {
    const Op& op = function_[id];
    for (const Id memory : op.operands) {
      const Op& declaration = function_[memory];
      if (declaration.code != Opcode::argument || declaration.type.kind != Type::Kind::memory)
        continue;
      footprints_.push_back(
          {id, declaration.position(), phase_, loops_, domain_, divisions_, conditions_, {}});
      if (op.has<Access>()) find_subscripts(op, tensor(memory), footprints_.back().subscripts);
    }
  }

  void find_subscripts(const Op& op, const TensorArgument& tensor,
                       std::map<Weights, Affine>& subscripts) const {
    const auto& access = op.get<Access>();
    Weights weights;
    Id flat = no_id;  // The value of the weighted sum, or else `no_id`.
    for (int axis = 0; axis < rank_of(tensor.shape); ++axis) {
      const auto [tile_axis, low, high] = access.axes[axis];
      const std::int64_t run = tile_axis < 0 ? 1 : access.shape[tile_axis];
      const bool is_redirected = redirects(access.axes[axis]);
      const Id coordinate = op.operands[operand::coordinates + axis];
      const std::int64_t extent = tensor.shape[axis];
      if (!is_redirected && flat != no_id && split_one_index(flat, coordinate, extent)) {
        for (auto& [stride, weight] : weights) weight = multiply_add(weight, extent, 0);
        flat = function_[coordinate].operands[0];
      } else {
        weights.clear();
        flat = coordinate;
      }
      if (extent > 1) weights[tensor.strides[axis]] = 1;

      // A run that starts inside the tensor is clamped to elements that it has anyway.
      const MaybeAffine subscript = add(values_[flat], positions(run), 1);
      if (subscript && !weights.empty() && (!is_redirected || lies_in(flat, extent)))
        subscripts.emplace(weights, *subscript);
      if (is_redirected || run > 1) flat = no_id;
    }
  }

  [[nodiscard]] bool lies_in(Id coordinate, std::int64_t extent) const {
    const MaybeAffine& value = values_[coordinate];
    if (is_any_launch_ && extent == any_extent) return false;
    return value && bounds(*value).low >= 0 && bounds(*value).high < extent;
  }

  /// Whether the two are `x / extent` and `x % extent` of one `x`.
  [[nodiscard]] bool split_one_index(Id quotient, Id remainder, std::int64_t extent) const {
    const auto divides = [&](Id id, Opcode code) {
      return function_[id].code == code &&
             constant_of(values_[function_[id].operands[1]]) == extent;
    };
    return extent != any_extent && divides(quotient, Opcode::div) &&
           divides(remainder, Opcode::rem) &&
           function_[quotient].operands[0] == function_[remainder].operands[0];
  }

  const Function& function_;
  std::span<const LaunchArgument> arguments_;
  const std::optional<Cover>& cover_;
  std::array<int, 3> group_size_;
  bool is_specialised_;
  bool is_any_launch_;
  std::array<int, 2> twins_;
  std::array<std::int64_t, 3> group_counts_;
  std::vector<MaybeAffine> values_;
  std::vector<Interval> domain_;
  std::vector<Induction> loops_;
  std::vector<Division> divisions_;
  std::map<Id, bool> conditions_;
  int phase_ = 0;
  std::vector<Footprint> footprints_;
};

}  // namespace

std::vector<Footprint> find_footprints(const Function& function,
                                       std::span<const LaunchArgument> arguments,
                                       const LoweringChoice& choice) {
  return FootprintFinder{function, arguments, choice}.run();
}

}  // namespace tw::abi
