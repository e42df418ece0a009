#include "analysis/index_ranges.hpp"

#include <algorithm>
#include <bit>

#include "ir/combiner.hpp"
#include "ir/signature.hpp"
#include "support/limits.hpp"

namespace tw::ir {
namespace {

constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();
constexpr std::int64_t most_32 = std::numeric_limits<std::int32_t>::max();
/// No device has a larger buffer or grid.
constexpr std::int64_t wide_offset = std::int64_t{1} << 48;
constexpr std::int64_t largest_group = 4096;

Interval exactly(std::int64_t value) {
  return {value, value, std::countr_zero(static_cast<std::uint64_t>(value))};
}

Interval either(Interval a, Interval b) {
  return {std::min(a.low, b.low), std::max(a.high, b.high), std::min(a.zero_bits, b.zero_bits)};
}

Interval sum(Interval a, Interval b) {
  const int zero_bits = std::min(a.zero_bits, b.zero_bits);
  const std::optional<std::int64_t> low = checked_sum(a.low, b.low);
  const std::optional<std::int64_t> high = checked_sum(a.high, b.high);
  return low && high ? Interval{*low, *high, zero_bits} : Interval{.zero_bits = zero_bits};
}

Interval product(Interval a, Interval b) {
  Interval result{most, -most, std::min(a.zero_bits + b.zero_bits, 64)};
  for (const std::int64_t x : {a.low, a.high}) {
    for (const std::int64_t y : {b.low, b.high}) {
      const std::optional<std::int64_t> corner = checked_product(x, y);
      if (!corner) return {.zero_bits = result.zero_bits};
      result = {std::min(result.low, *corner), std::max(result.high, *corner), result.zero_bits};
    }
  }
  return result;
}

Interval negated(Interval a) { return product(a, exactly(-1)); }

/// From zero to `a`: where a quotient by a positive number, a remainder or a right shift lies.
Interval toward_zero(Interval a) { return either(a, {0, 0, 0}); }

Interval quotient(Interval a, Interval b) {
  if (a.low >= 0 && b.low > 0) return {a.low / b.high, a.high / b.low};
  return toward_zero(b.low >= 0 ? a : either(a, negated(a)));
}

Interval remainder(Interval a, Interval b) {
  const Interval bound = toward_zero(a);
  if (b.low <= 0) return bound;
  return {std::max(bound.low, 1 - b.high), std::min(bound.high, b.high - 1)};
}

/// All numbers with no more significant bits than those of `a` and `b`.
Interval same_bits(Interval a, Interval b) {
  const Interval both = either(a, b);
  const auto magnitude = static_cast<std::uint64_t>(std::max(both.high, ~both.low));
  const auto high = static_cast<std::int64_t>((std::uint64_t{1} << std::bit_width(magnitude)) - 1);
  return {both.low < 0 ? ~high : 0, high};
}

Interval of_type(DataType type) {
  if (type == boolean) return {0, 1};
  if (is_float(type) || size_of(type) == 8) return {};
  return {as_int(lowest_of(type)), as_int(highest_of(type))};
}

}  // namespace

IndexRanges::IndexRanges(const Function& function)
    : IndexRanges{function, function.assumptions ? function.assumptions->size_limit : 0} {
  if (!function.assumptions || function.assumptions->facts.wide_index) {
    size_limit_ = most;
    offset_limit_ = wide_offset;
  }
}

IndexRanges::IndexRanges(const Function& function, std::int64_t size_limit)
    : function_{function}, size_limit_{size_limit}, offset_limit_{limits::narrow_offset} {}

Interval IndexRanges::operator[](Id id) {
  // Operands are older than their users, so this needs no recursion.
  while (std::ssize(ranges_) <= id) {
    const Op& op = function_[static_cast<Id>(ranges_.size())];
    const bool is_index = op.type.kind == Type::Kind::value && op.type.element == index;
    ranges_.push_back(is_index ? compute(op) : of_other_type(op));
  }
  return ranges_[id];
}

/// An integer that may wrap keeps its low bits, though not its bounds.
Interval IndexRanges::of_other_type(const Op& op) const {
  if (op.type.kind != Type::Kind::value) return {};
  const Interval all = of_type(op.type.element);
  if (is_float(op.type.element) || op.type.element == boolean) return all;
  if (const auto value = splat_of(op)) return exactly(as_int(*value));
  const bool is_modular = op.code == Opcode::add || op.code == Opcode::sub ||
                          op.code == Opcode::mul || op.code == Opcode::bit_and ||
                          (op.code == Opcode::cast && !op.get<Conversion>().saturate);
  if (!is_modular) return all;
  const Interval exact = of_arithmetic(op);
  return exact.within(all.low, all.high) ? exact : Interval{all.low, all.high, exact.zero_bits};
}

Interval IndexRanges::compute(const Op& op) const {
  const auto operand = [&](int position) { return ranges_[op.operands[position]]; };
  switch (op.code) {
    case Opcode::argument:
      return size_limit_ == most ? Interval{} : Interval{-size_limit_, size_limit_};
    case Opcode::constant: {
      const std::vector<Scalar>& values = op.get<Constant>().values;
      Interval range = exactly(as_int(values.front()));
      for (const Scalar value : values) range = either(range, exactly(as_int(value)));
      return range;
    }
    case Opcode::assume: return op.get<Interval>();
    case Opcode::iota: return {0, op.type.shape[op.axis()] - 1};
    case Opcode::size: {
      const std::int64_t extent = function_.type(op.operands[0]).shape[op.axis()];
      return extent == dynamic ? Interval{0, std::min(size_limit_, wide_offset)} : exactly(extent);
    }
    case Opcode::stride: return {-offset_limit_, offset_limit_};
    case Opcode::offset: return {0, offset_limit_};
    case Opcode::for_range: {
      const Interval start = operand(0);
      const Interval end = operand(1);
      const int zero_bits = std::min(start.zero_bits, operand(2).zero_bits);
      if (op.get<Loop>().descending) return {std::min(end.low, start.low), start.high, zero_bits};
      return {start.low, end.high > start.low ? end.high - 1 : start.low, zero_bits};
    }
    case Opcode::read: {
      const auto variable = variables_.find(op.operands[0]);
      return variable == variables_.end() ? Interval{} : variable->second;
    }
    case Opcode::broadcast:
    case Opcode::transpose:
    case Opcode::reshape:
    case Opcode::slice:
    case Opcode::extract:
    case Opcode::shuffle: return operand(0);
    case Opcode::gather: return either(operand(0), exactly(0));
    case Opcode::argmin:
    case Opcode::argmax: return {0, function_.type(op.operands[0]).shape[op.axis()]};
    case Opcode::reduce:
    case Opcode::scan: return of_reduction(op);
    default: return op.category() == Category::source ? of_grid(op) : of_arithmetic(op);
  }
}

Interval IndexRanges::of_reduction(const Op& op) const {
  const auto& [combiner, axis] = op.get<Reduction>();
  const std::int64_t length = function_.type(op.operands[0]).shape[axis];
  Interval range = ranges_[op.operands[0]];
  const CombinerRegion* region = combiner_region(op);
  if (region == nullptr)
    return std::get<Opcode>(combiner) == Opcode::add ? product(range, {1, length}) : range;
  // The combiner is associative, so any order gives what a balanced tree does.
  for (std::int64_t combined = 1; combined < length; combined *= 2)
    range = either(range, in_combiner(op, range)[region->result]);
  return range;
}

IndexRanges IndexRanges::in_combiner(const Op& op, Interval elements) const {
  IndexRanges inner{combiner_region(op)->function, size_limit_};
  inner.ranges_ = {elements, elements};
  for (const Id capture : std::span{op.operands}.subspan(1))
    inner.ranges_.push_back(ranges_[capture]);
  return inner;
}

Interval IndexRanges::of_grid(const Op& op) const {
  const std::optional<Cover>& cover = function_.signature->cover;
  const Interval sizes{0, std::min(size_limit_, wide_offset)};
  if (op.code == Opcode::tile_origin) {
    const Interval tile = exactly(cover ? cover->tile[op.axis()] : 1);
    const bool has_spares = op.type.scope == Scope::item;
    const Interval overhang = product(tile, {0, has_spares ? largest_group : 0});
    return {0, sum(sizes, overhang).high, tile.zero_bits};
  }
  const Interval items = function_.group_size ? exactly(function_.group_size->at(op.dimension()))
                                              : Interval{1, largest_group};
  const Interval groups{0, cover ? offset_limit_ : sizes.high};
  const bool covers_by_item = cover && cover->scope == Scope::item;
  switch (op.code) {
    case Opcode::local_size: return items;
    case Opcode::local_id: return {0, items.high - 1};
    case Opcode::global_id:
      return {0, (covers_by_item ? sum(groups, items) : product(groups, items)).high};
    default: return groups;
  }
}

Interval IndexRanges::of_arithmetic(const Op& op) const {
  if (op.category() != Category::elementwise) return {};
  const Interval a = ranges_[op.operands.front()];
  const Interval b = ranges_[op.operands.back()];
  const int zero_bits = std::min(a.zero_bits, b.zero_bits);
  switch (op.code) {
    case Opcode::add: return sum(a, b);
    case Opcode::sub: return sum(a, negated(b));
    case Opcode::neg: return negated(a);
    case Opcode::abs: return either(a, negated(a));
    case Opcode::mul: return product(a, b);
    case Opcode::div: return quotient(a, b);
    case Opcode::rem: return remainder(a, b);
    case Opcode::min: return {std::min(a.low, b.low), std::min(a.high, b.high), zero_bits};
    case Opcode::max: return {std::max(a.low, b.low), std::max(a.high, b.high), zero_bits};
    case Opcode::select: return either(ranges_[op.operands[1]], b);
    case Opcode::cast:
      return op.get<Conversion>().saturate ? of_type(function_.type(op.operands[0]).element) : a;
    case Opcode::bit_not: return {~a.high, ~a.low};
    case Opcode::bit_and:
      if (a.low < 0 && b.low < 0) return same_bits(a, b);
      return {0, std::min(a.low < 0 ? most : a.high, b.low < 0 ? most : b.high)};
    case Opcode::bit_or:
    case Opcode::bit_xor: return same_bits(a, b);
    case Opcode::shl:
      if (!b.within(0, 62)) return {};
      return product(
          a, {std::int64_t{1} << b.low, std::int64_t{1} << b.high, static_cast<int>(b.low)});
    case Opcode::shr: return toward_zero(a);
    default: return {};
  }
}

bool IndexRanges::fits_32_bits(Id id) {
  const Op& op = function_[id];
  if (const CombinerRegion* region = combiner_region(op)) {
    IndexRanges inner = in_combiner(op, (*this)[id]);
    const auto fits = [&](Id step) { return inner.fits_32_bits(step); };
    if (!std::ranges::all_of(region->function.body, fits)) return false;
  }
  if (op.type.kind != Type::Kind::value || op.type.element != index) return true;
  Interval range = (*this)[id];
  // A counter takes one step past its last value.
  if (op.code == Opcode::for_range) range = sum(range, product(ranges_[op.operands[2]], {0, 1}));
  const bool shifts = op.code == Opcode::shl || op.code == Opcode::shr;
  return range.within(-most_32 - 1, most_32) && (!shifts || ranges_[op.operands[1]].within(0, 31));
}

Id IndexRanges::find_overflow() {
  function_.walk([&](Id id) {
    if (function_[id].code == Opcode::variable) variables_[id] = exactly(0);
  });
  // A variable that still grows after these rounds is taken to count without bound.
  constexpr int rounds = 4;
  Id growing = no_id;
  for (int round = 0; round < rounds; ++round) {
    ranges_.clear();
    Id overflowing = no_id;
    growing = no_id;
    std::unordered_map<Id, bool> was_read;
    function_.walk([&](Id id) {
      const Op& op = function_[id];
      if (overflowing == no_id && !fits_32_bits(id)) overflowing = id;
      if (op.code == Opcode::read) was_read[op.operands[0]] = true;
      for (const Id variable : written_by(function_, op)) {
        if (function_[variable].code != Opcode::variable ||
            function_.type(variable).element != index)
          continue;
        const Interval written = op.code == Opcode::write ? (*this)[op.operands[1]] : Interval{};
        const Interval wider = either(variables_[variable], written);
        if (wider != variables_[variable] && was_read[variable]) growing = id;
        variables_[variable] = wider;
      }
    });
    if (overflowing != no_id || growing == no_id) return overflowing;
  }
  return growing;
}

}  // namespace tw::ir
