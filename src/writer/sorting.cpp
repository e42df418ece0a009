#include <bit>

#include "ir/term.hpp"
#include "tilewright/operations.hpp"
#include "writer/lines.hpp"

namespace tw {
namespace {

using namespace writer;
using ir::Term;

/// Up to this length, every exchange of a sorting network is written out.
constexpr std::int64_t longest_network = 32;
/// So few elements are found one by one, which is quicker than sorting.
constexpr std::int64_t most_picked = 8;

/// Turns elements into integers whose order is total, and back.
struct Keys {
  Keys(const Emitter& emit, Id tile) : type{emit.element(tile)} {
    if (is_low_bit(type)) emit.refuse("{} has no order; cast it to a wider type", name_of(type));
  }

  /// With `joins_zeros`, both zeros get one key, and so cannot be told apart again.
  [[nodiscard]] Term of(const Term& x, bool joins_zeros) const {
    if (type == index || is_unsigned(type)) return x;
    if (type == boolean) return x.to(u8);
    if (!is_float(type)) return x.as(bits) ^ top;
    const Term own = x.as(bits);
    const Term key = (own >= top + (joins_zeros ? 1 : 0)).choose(~own, own | top);
    return x.then(Opcode::is_nan).choose(highest_of(bits).bits(), key);
  }

  [[nodiscard]] Term back(const Term& key) const {
    if (type == index || is_unsigned(type)) return key;
    if (type == boolean) return key != 0;
    return (is_float(type) ? (key >= top).choose(key ^ top, ~key) : key ^ top).as(type);
  }

  DataType type;
  DataType bits = unsigned_of_size(size_of(type));
  std::uint64_t top = std::uint64_t{1} << (bit_width_of(bits) - 1);
};

/// Elements on their way to their places: their keys, and the places that they came from if those
/// are wanted.
using Entries = std::vector<Id>;

class Sorter {
 public:
  Sorter(const Lines& lines, Order order, bool ranks) : lines_{lines}, order_{order} {
    lines_.tile = emit(Keys{lines.emit, lines.tile}.of(Term::of(lines.tile), ranks));
    entries_ = {lines_.tile};
    if (ranks) entries_.push_back(out().cast(lines_.places(), i32));
  }

  /// Gives the places if it ranks, and otherwise the keys.
  Id sort() { return lines_.length() <= longest_network ? by_network() : by_merging(); }

  /// The places of the first `count`.
  Id pick(std::int64_t count) {
    const Term keys = order_ == Order::descending ? Term::of(entries_[0]) : ~Term::of(entries_[0]);
    const Shape shape = lines_.emit.shape(lines_.tile);
    const auto spread = [&](Id found) { return Term::of(out().broadcast(found, shape)); };
    const auto extreme = [&](Opcode code, const Term& of) {
      return out().add(Opcode::reduce, {emit(of)}, ir::Reduction{code, lines_.axis});
    };
    const Term places = Term::of(entries_[1]);
    Term is_left = places >= 0;
    std::vector<Id> picked;
    while (std::ssize(picked) < count) {
      const Term best = spread(extreme(Opcode::max, is_left.choose(keys, 0)));
      picked.push_back(
          extreme(Opcode::min, (is_left & (keys == best)).choose(places, lines_.length())));
      is_left = is_left & (places != spread(picked.back()));
    }
    return join_tiles(lines_.emit, picked, lines_.axis);
  }

 private:
  [[nodiscard]] ir::Builder& out() const { return lines_.emit.builder(); }
  [[nodiscard]] Id emit(const Term& term) const { return term.emit(out()); }

  [[nodiscard]] Term precedes(const Entries& a, const Entries& b) const {
    const Term own = Term::of(a[0]);
    const Term other = Term::of(b[0]);
    const Term by_key = order_ == Order::ascending ? own < other : own > other;
    return a.size() == 1 ? by_key : by_key | ((own == other) & (Term::of(a[1]) < Term::of(b[1])));
  }

  void exchange(Entries& first, Entries& second) const {
    if (first.size() == 1) {
      const Id least = out().add(Opcode::min, {first[0], second[0]});
      const Id greatest = out().add(Opcode::max, {first[0], second[0]});
      std::tie(first[0], second[0]) =
          order_ == Order::ascending ? std::pair{least, greatest} : std::pair{greatest, least};
      return;
    }
    const Id swaps = emit(precedes(second, first));
    for (std::size_t field = 0; field < first.size(); ++field) {
      const Id earlier = out().add(Opcode::select, {swaps, second[field], first[field]});
      second[field] = out().add(Opcode::select, {swaps, first[field], second[field]});
      first[field] = earlier;
    }
  }

  /// Batcher's merge exchange, on one slice for each place. What no result needs is dropped later.
  Id by_network() {
    const std::int64_t length = lines_.length();
    std::vector<Entries> slices;
    for (std::int64_t place = 0; place < length; ++place) {
      slices.push_back({lines_.take(1, place)});
      if (entries_.size() > 1)
        slices.back().push_back(
            out().broadcast(out().constant(i32, place), lines_.emit.shape(slices.back()[0])));
    }
    const auto half =
        static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(length)) / 2);
    for (std::int64_t bit = half; bit > 0; bit /= 2) {
      for (std::int64_t reach = 2 * half; reach > bit; reach /= 2) {
        const bool is_first = reach == 2 * half;
        const std::int64_t distance = is_first ? bit : reach - bit;
        for (std::int64_t place = 0; place + distance < length; ++place) {
          if (((place & bit) == 0) == is_first) exchange(slices[place], slices[place + distance]);
        }
      }
    }
    std::vector<Id> results;
    results.reserve(length);
    for (const Entries& slice : slices) results.push_back(slice.back());
    return join_tiles(lines_.emit, results, lines_.axis);
  }

  /// A bitonic sort whose exchanges all point one way, so that a line may end anywhere.
  Id by_merging() {
    ir::Constant masks;
    for (std::int32_t run = 2; run / 2 < lines_.length(); run *= 2) {
      masks.values.emplace_back(run - 1);
      for (std::int32_t distance = run / 4; distance > 0; distance /= 2)
        masks.values.emplace_back(distance);
    }
    const std::int64_t steps = std::ssize(masks.values);
    const Id table =
        out().add(Opcode::constant, {}, std::move(masks), ir::Type::value(i32, {steps}));
    const ir::Type keys = out().type(entries_[0]);
    Entries variables;
    for (const Id field : entries_) {
      variables.push_back(
          out().variable(ir::Type::value(out().element(field), keys.shape, keys.scope), "sorted"));
      out().write(variables.back(), field);
    }
    out().for_range(
        out().index_constant(0), out().index_constant(steps), out().index_constant(1),
        {.unroll = 1}, [&](Id step) {
          const Term place = Term::of(lines_.places()).to(i32);
          const Term across = place ^ Term::of(out().add(Opcode::gather, {table, step}));
          const Id partner = emit((across < lines_.length()).choose(across, place).to(index));
          Entries own;
          Entries other;
          for (const Id variable : variables) {
            own.push_back(out().read(variable));
            other.push_back(gather_in_lines(lines_.emit, own.back(), lines_.axis, partner));
          }
          const Id swaps = emit(precedes(other, own) == (place < across));
          for (std::size_t field = 0; field < own.size(); ++field)
            out().write(variables[field],
                        out().add(Opcode::select, {swaps, other[field], own[field]}));
        });
    return out().read(variables.back());
  }

  Lines lines_;
  Order order_;
  Entries entries_;
};

/// Bounded, so that sums of them need no wider index.
Id as_places(const Lines& lines, Id numbers) {
  return min(max(Term::of(numbers).to(index), 0), lines.length() - 1).emit(lines.emit.builder());
}

}  // namespace

Value sort(const Operand& x, int axis, Order order) {
  const Lines lines{"sort", x, axis};
  const Term keys = Term::of(Sorter{lines, order, false}.sort());
  return lines.emit.value(Keys{lines.emit, lines.tile}.back(keys).emit(lines.emit.builder()));
}

Value argsort(const Operand& x, int axis, Order order) {
  const Lines lines{"argsort", x, axis};
  return lines.emit.value(as_places(lines, Sorter{lines, order, true}.sort()));
}

Ranked top_k(const Operand& x, int axis, std::int64_t k, Order order) {
  const Lines lines{"top_k", x, axis};
  const Emitter& emit = lines.emit;
  if (k < 1 || k > lines.length())
    emit.refuse("it cannot take {} of {} elements", k, lines.length());
  Sorter sorter{lines, order, true};
  const bool picks =
      k <= most_picked && lines.length() > k * k && emit.element(lines.tile) != index;
  Lines found = lines;
  found.tile = picks ? sorter.pick(k) : sorter.sort();
  const Id places = as_places(lines, found.take(k, 0));
  return {emit.value(gather_in_lines(emit, lines.tile, lines.axis, places)), emit.value(places)};
}

Value sort_key(const Operand& x) {
  const Emitter emit{"sort_key", {x}};
  const Id tile = emit.use(x);
  if (emit.element(tile) == index) emit.refuse("index has no fixed width; convert it with cast");
  return emit.value(Keys{emit, tile}.of(Term::of(tile), true).emit(emit.builder()));
}

}  // namespace tw
