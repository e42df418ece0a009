#include "lower/expand/words.hpp"

#include <algorithm>
#include <map>

#include "lower/expand/bit_fields.hpp"
#include "lower/expand/elements.hpp"
#include "lower/vectors.hpp"

namespace tw::passes {
namespace {

/// The elements of narrow tiles at some points, joined into words: SIMD within a register.
class Words {
 public:
  /// `points` lists the parts of the first word, then those of the second, and so on.
  Words(Expansion& out, DataType word, int parts, Points points, const Version& version)
      : out_{out}, word_{word}, parts_{parts}, points_{std::move(points)}, version_{version} {}

  Id of(Id tile) {
    const auto [known, is_new] = known_.try_emplace(tile);
    if (is_new) known->second = compute(tile);
    return known->second;
  }

 private:
  Id compute(Id tile) {
    const Op& op = out_.source[tile];
    if (is_uniform(tile)) return repeated(plane(tile, 0));
    if (is_plain_view(op)) return through(op).of(op.operands[0]);
    const bool keeps_bits =
        op.code == Opcode::bitcast ||
        (op.code == Opcode::cast && !op.get<Conversion>().saturate && is_integer(op.type.element) &&
         is_integer(out_.source.type(op.operands[0]).element));
    if (keeps_bits && size_of(out_.source.type(op.operands[0]).element) == size_of(op.type.element))
      return of(op.operands[0]);
    if (const Id joined = from_fields(tile); joined != no_id) return joined;
    const Id whole = is_integer(op.type.element) ? compute_on_words(op) : no_id;
    if (whole != no_id) return whole;
    const bool can_join = out_.features.reinterprets_vectors;
    return can_join && lies_in_rows(tile) ? join_vectors(tile) : join_planes(tile);
  }

  Id compute_on_words(const Op& op) {
    using enum Opcode;
    const bool shifts = op.code == shl || (op.code == shr && is_unsigned(op.type.element));
    if (shifts && is_uniform(op.operands[1])) return shift(op);
    if (op.code == add || op.code == sub) return add_without_carries(op);
    if (op.code != bit_and && op.code != bit_or && op.code != bit_xor) return no_id;
    return out_.add(op.code, {of(op.operands[0]), of(op.operands[1])});
  }

  /// If the parts are neighbouring bytes or nibbles of a word of another tile, takes them from
  /// there.
  Id from_fields(Id tile) {
    const std::optional<BitFields> fields = find_bit_fields(out_, tile, points_, word_);
    if (!fields) return no_id;
    const int width = fields->width;
    const bool are_nibbles = width == 4 && fields->is_whole && word_ == u32 && parts_ == 4;
    if (width != part_bits() && !are_nibbles) return no_id;
    Points places;
    for (std::size_t next = 0; next < points_.size(); ++next) {
      const std::size_t part = next % parts_;
      if (part == 0) places.push_back(fields->points[next]);
      if (fields->points[next] != places.back() ||
          fields->shifts[next].distance_from(fields->shifts[next - part]) != part * width)
        return no_id;
    }
    const Id shifts = build_vector(out_, std::ssize(places), [&](int word) {
      return out_.cast(fields->shifts[std::size_t{1} * word * parts_].emit(out_), word_);
    });
    const Id words =
        out_.add(Opcode::shr, {Elements{out_, places, version_}.of(fields->words), shifts});
    return are_nibbles ? spread_nibbles(words) : words;
  }

  /// Gives each of the four lowest nibbles a byte.
  Id spread_nibbles(Id words) {
    const auto spread = [&](Id bits, int distance, std::uint64_t kept) {
      const Id moved = out_.add(Opcode::shl, {bits, number(distance)});
      return out_.add(Opcode::bit_and, {out_.add(Opcode::bit_or, {bits, moved}), number(kept)});
    };
    const Id low = out_.add(Opcode::bit_and, {words, number(0xffff)});
    return spread(spread(low, 8, 0x00ff00ff), 4, 0x0f0f0f0f);
  }

  Id shift(const Op& op) {
    const Id count = out_.add(Opcode::bit_and, {plane(op.operands[1], 0), number(part_bits() - 1)});
    const Id all = number(part_mask());
    const Id kept = out_.add(Opcode::bit_and, {out_.add(op.code, {all, count}), all});
    return out_.add(Opcode::bit_and,
                    {out_.add(op.code, {of(op.operands[0]), count}), repeated(kept)});
  }

  /// The top bit of each part is left out, so that nothing carries or borrows across parts.
  Id add_without_carries(const Op& op) {
    using enum Opcode;
    const Id a = of(op.operands[0]);
    const Id b = of(op.operands[1]);
    const Id tops = repeated(number(part_mask() / 2 + 1));
    const Id rest = repeated(number(part_mask() / 2));
    const bool adds = op.code == add;
    const Id left = adds ? out_.add(bit_and, {a, rest}) : out_.add(bit_or, {a, tops});
    const Id low = out_.add(op.code, {left, out_.add(bit_and, {b, rest})});
    const Id differ = out_.add(bit_xor, {a, adds ? b : out_.add(bit_not, {b})});
    return out_.add(bit_xor, {low, out_.add(bit_and, {differ, tops})});
  }

  /// Computes vectors of the narrow elements, which then only change their type.
  Id join_vectors(Id tile) {
    const std::int64_t width =
        std::min<std::int64_t>(std::ssize(points_), out_.features.max_vector_width);
    std::vector<Id> pieces;
    for (auto first = points_.begin(); first != points_.end(); first += width) {
      const Id narrow = Elements{out_, {first, first + width}, version_}.of(tile);
      pieces.push_back(out_.add(Opcode::reinterpret, {out_.broadcast(as_unsigned(narrow), {width})},
                                {}, Type::value(word_, vector_shape(width / parts_))));
    }
    return pieces.size() == 1 ? pieces[0] : out_.add(Opcode::pack, std::move(pieces));
  }

  Id join_planes(Id tile) {
    Id words = plane(tile, 0);
    for (int part = 1; part < parts_; ++part) {
      const Id moved = out_.add(Opcode::shl, {plane(tile, part), number(part * part_bits())});
      words = out_.add(Opcode::bit_or, {words, moved});
    }
    return words;
  }

  /// One part of every word, in the low bits.
  Id plane(Id tile, int part) {
    Points own;
    for (std::size_t next = part; next < points_.size(); next += parts_)
      own.push_back(points_[next]);
    return out_.cast(as_unsigned(Elements{out_, std::move(own), version_}.of(tile)), word_);
  }

  /// Whether a tile has the same element in all parts of each word.
  bool is_uniform(Id tile) {
    const Op& op = out_.source[tile];
    const auto is_still = [&](int axis) { return step_in_words(axis) == 0; };
    if (!op.type.is_tile() || splat_of(op)) return true;
    if (op.code == Opcode::iota) return is_still(op.axis());
    bool is_one_element = true;
    for (int axis = 0; axis < op.type.rank(); ++axis)
      is_one_element = is_one_element && is_still(axis);
    if (is_one_element) return true;
    const auto [known, is_new] = uniform_.try_emplace(tile);
    if (is_new && is_plain_view(op)) known->second = through(op).is_uniform(op.operands[0]);
    if (is_new && op.category() == Category::elementwise)
      known->second = std::ranges::all_of(op.operands, [&](Id each) { return is_uniform(each); });
    return known->second;
  }

  /// Whether the parts of a word are neighbours in the first tensor that the tile comes from.
  bool lies_in_rows(Id tile) {
    const Op& op = out_.source[tile];
    if (is_plain_view(op)) return through(op).lies_in_rows(op.operands[0]);
    if (op.code == Opcode::load) {
      const std::vector<AccessAxis>& axes = op.get<Access>().axes;
      return !axes.empty() && axes.back().tile_axis >= 0 &&
             step_in_words(axes.back().tile_axis) == 1;
    }
    if (op.category() != Category::elementwise) return true;
    const auto varying =
        std::ranges::find_if(op.operands, [&](Id each) { return !is_uniform(each); });
    return lies_in_rows(*varying);
  }

  /// How far the parts of each word lie apart on `axis`, if that is the same in all.
  [[nodiscard]] std::optional<std::int64_t> step_in_words(int axis) const {
    const std::optional<std::int64_t> step = points_[1][axis].distance_from(points_[0][axis]);
    for (std::size_t next = 1; next < points_.size(); ++next) {
      if (next % parts_ != 0 && points_[next][axis].distance_from(points_[next - 1][axis]) != step)
        return {};
    }
    return step;
  }

  [[nodiscard]] Words through(const Op& view) const {
    return {out_, word_, parts_, through_view(out_, view, points_), version_};
  }

  Id as_unsigned(Id value) {
    return out_.bitcast(value, unsigned_of_size(size_of(out_.element(value))));
  }
  [[nodiscard]] int part_bits() const { return bit_width_of(word_) / parts_; }
  [[nodiscard]] std::uint64_t part_mask() const { return (std::uint64_t{1} << part_bits()) - 1; }
  Id number(std::uint64_t value) { return out_.constant(word_, value); }
  /// A word with `part` in all its places.
  Id repeated(Id part) {
    return out_.add(Opcode::mul, {part, number(highest_of(word_).bits() / part_mask())});
  }

  Expansion& out_;
  DataType word_;
  int parts_;
  Points points_;
  const Version& version_;
  std::map<Id, Id> known_;
  std::map<Id, bool> uniform_;
};

}  // namespace

Id compute_words(Expansion& out, const Op& reinterpret, const Points& points,
                 const Version& version) {
  const Id tile = reinterpret.operands[0];
  const DataType word = reinterpret.type.element;
  const auto parts = static_cast<int>(size_of(word) / size_of(out.source.type(tile).element));
  Points narrow;
  for (const Point& point : points) {
    for (int part = 0; part < parts; ++part) {
      Affine& column = narrow.emplace_back(point).back();
      column = column * parts + part;
    }
  }
  return Words{out, word, parts, std::move(narrow), version}.of(tile);
}

}  // namespace tw::passes
