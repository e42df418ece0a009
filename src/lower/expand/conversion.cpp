#include "layout/shuffles.hpp"
#include "lower/expand/elements.hpp"
#include "lower/vectors.hpp"

namespace tw::passes {
namespace {

using layout::Layout;
using layout::ShufflePlan;

Point moved(Point point, const Shape& distance) {
  for (std::size_t axis = 0; axis < point.size(); ++axis) point[axis] += distance[axis];
  return point;
}

/// Carries out a `convert_layout`. Positions in a plan count through a vector's components first.
class LaneExchange {
 public:
  LaneExchange(Expansion& out, const Statement& statement)
      : out_{out},
        statement_{statement},
        tile_{out.source[statement.work].operands[0]},
        element_{out.source.type(tile_).element},
        from_{*out.source[statement.root].layout},
        to_{out.storage_of(statement.destination)},
        plan_{layout::plan_shuffles(statement.shape, from_, to_.layout,
                                    bytes_of(out.source, element_), out.target.subgroup_size)
                  .value()} {}

  void emit() {
    const int rank = rank_of(statement_.shape);
    with_interior_version(out_, statement_, [&](const Version& version) {
      out_.for_each_step(
          plan_.blocks, Point(rank), [](const layout::Digit&) { return true; },
          [&](const Point& block) {
            std::vector<Id> words = compute_words(start_of(from_, block), version);
            for (const ShufflePlan::Swap swap : plan_.swaps) swap_halves(words, swap);
            store_words(start_of(to_.layout, block), read_words(words));
          });
    });
  }

 private:
  Point start_of(const Layout& layout, const Point& block) {
    Point start = out_.first_point(layout, static_cast<int>(block.size()));
    for (std::size_t axis = 0; axis < start.size(); ++axis) start[axis] += block[axis];
    return start;
  }

  Id shuffle(Id word, Id lane) {
    return out_.add(Opcode::shuffle, {word, lane}, SubgroupSize{out_.target.subgroup_size});
  }

  Id shift_of(std::size_t position) {
    return out_.constant(u32, position % plan_.elements_per_word * size_of(element_) * 8);
  }

  std::vector<Id> compute_words(const Point& start, const Version& version) {
    const auto width = static_cast<std::size_t>(from_.count(layout::Level::vector));
    std::vector<Id> words;
    Id vector = no_id;
    for (std::size_t position = 0; position < plan_.sources.size(); ++position) {
      if (position % width == 0) {
        const Points points = points_at(from_, moved(start, plan_.sources[position]));
        vector = Elements{out_, points, version}.of(tile_);
      }
      Id part = component_of(out_, vector, static_cast<int>(position % width));
      if (plan_.elements_per_word > 1)
        part = out_.cast(element_ == boolean ? part : out_.bitcast(part, bits_type()), u32);
      if (position % plan_.elements_per_word == 0) {
        words.push_back(part);
      } else {
        const Id raised = out_.add(Opcode::shl, {part, shift_of(position)});
        words.back() = out_.add(Opcode::bit_or, {words.back(), raised});
      }
    }
    return words;
  }

  void swap_halves(std::vector<Id>& words, ShufflePlan::Swap swap) {
    const Id bit = out_.item_digit(swap.lane_distance, 2).emit(out_);
    const Id is_upper = out_.add(Opcode::ne, {bit, out_.index_constant(0)});
    const Id partner =
        out_.add(Opcode::bit_xor, {out_.item_number(), out_.index_constant(swap.lane_distance)});
    for (std::size_t position = 0; position < words.size(); ++position) {
      if ((position & swap.word_distance) != 0) continue;
      Id& low = words[position];
      Id& high = words[position + swap.word_distance];
      const Id received = shuffle(out_.add(Opcode::select, {is_upper, low, high}), partner);
      low = out_.add(Opcode::select, {is_upper, received, low});
      high = out_.add(Opcode::select, {is_upper, high, received});
    }
  }

  std::vector<Id> read_words(const std::vector<Id>& words) {
    Affine source_lane;
    for (const auto [own_weight, source_weight] : plan_.source_lane) {
      if (!plan_.reads_own_lane) source_lane += out_.item_digit(own_weight, 2) * source_weight;
    }
    std::vector<Id> results;
    results.reserve(plan_.reads.size());
    for (const auto [word, lane] : plan_.reads) {
      results.push_back(plan_.reads_own_lane
                            ? words[word]
                            : shuffle(words[word], (source_lane + lane).emit(out_)));
    }
    return results;
  }

  void store_words(const Point& start, const std::vector<Id>& words) {
    const std::int64_t width = to_.layout.count(layout::Level::vector);
    for (std::size_t first = 0; first < plan_.results.size(); first += width) {
      const Id vector = build_vector(out_, width, [&](int component) {
        return element_of(words[(first + component) / plan_.elements_per_word], first + component);
      });
      to_.store(out_, points_at(to_.layout, moved(start, plan_.results[first])), vector);
    }
  }

  Id element_of(Id word, std::size_t position) {
    if (plan_.elements_per_word == 1) return word;
    const Id bits = out_.cast(out_.add(Opcode::shr, {word, shift_of(position)}), bits_type());
    return element_ == boolean ? out_.cast(bits, boolean) : out_.bitcast(bits, element_);
  }

  [[nodiscard]] DataType bits_type() const { return unsigned_of_size(size_of(element_)); }

  Expansion& out_;
  const Statement& statement_;
  Id tile_;
  DataType element_;
  const Layout& from_;
  const TileStorage& to_;
  ShufflePlan plan_;
};

}  // namespace

void expand_conversion(Expansion& out, const Statement& statement) {
  LaneExchange{out, statement}.emit();
}

}  // namespace tw::passes
