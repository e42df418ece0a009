#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>
#include <ranges>
#include <span>

#include "lower/expand/elements.hpp"
#include "lower/vectors.hpp"

namespace tw::passes {
namespace {

using layout::Digit;
using layout::Layout;
using layout::Level;

/// In vectors.
constexpr std::int64_t shortest_long_line = 64;
constexpr std::int64_t chains_of_a_long_line = 4;

Scalar identity_of(Opcode combiner, DataType element, std::int64_t index_bytes) {
  if (combiner == Opcode::add) return convert(0, element);
  // min and max ignore it, and a line of nothing else must give it.
  if (is_float(element)) return convert(std::numeric_limits<float>::quiet_NaN(), element);
  const DataType held = element == index ? signed_of_size(index_bytes) : element;
  return convert(combiner == Opcode::min ? highest_of(held) : lowest_of(held), element);
}

/// Each work-item reduces its own elements; then those that share a line combine their results,
/// after which all of them have it.
class Reducer {
 public:
  Reducer(Expansion& out, const Statement& statement)
      : out_{out},
        statement_{statement},
        reduce_{out.source[statement.work]},
        axis_{reduce_.get<Reduction>().axis},
        layout_{*out.source[statement.root].layout},
        partial_{out.storage_of(statement.destination)} {}

  void emit() {
    const TileStorage destination = partial_;
    const bool is_shared = layout_.item_count() > 1 && destination.layout.item_count() == 1;
    if (is_shared) {
      const Layout part = layout_.without_axis(axis_);
      partial_ = {out_.array(reduce_.type.element, {part.storage_size()}, "partial"), part};
    }

    with_interior_version(out_, statement_, [&](bool is_interior) {
      out_.for_each_step(
          layout_, out_.first_point(layout_, reduce_.type.rank()),
          [&](const Digit& digit) { return digit.axis != axis_; },
          [&](const Point& start) { reduce_line(start, is_interior); });
    });
    for (std::size_t position = 0; position < layout_.digits().size(); ++position) {
      const Digit& digit = layout_.digits()[position];
      if (digit.counts_items() && digit.axis == axis_) combine_across(position);
    }

    if (!is_shared) return;
    out_.if_then(out_.is_owner(partial_.layout), [&] {
      out_.for_each_vector(partial_.layout, reduce_.type.shape, [&](const Points& points) {
        destination.store(out_, points, partial_.load(out_, points));
      });
    });
  }

 private:
  Id combine(Id a, Id b) { return out_.add(reduce_.get<Reduction>().combiner, {a, b}); }

  void reduce_line(const Point& start, bool is_interior) {
    const std::int64_t width = layout_.count(Level::vector);
    const Scalar identity = identity_of(reduce_.get<Reduction>().combiner, reduce_.type.element,
                                        bytes_of(out_.source, index));
    std::vector<Digit> digits = layout_.digits();
    const std::vector<std::int64_t> offsets = split_into_chains(digits);
    std::vector<Id> chains(offsets.size());
    for (Id& chain : chains)
      chain = declare_variable(out_, "running", out_.constant(identity), width);
    out_.for_each_step(
        Layout{std::move(digits)}, start, [&](const Digit& digit) { return digit.axis == axis_; },
        [&](const Point& first) {
          for (std::size_t chain = 0; chain < chains.size(); ++chain) {
            Point point = first;
            point[axis_] += offsets[chain];
            out_.if_then(out_.is_within(point, statement_.shape), [&] {
              const Id next =
                  Elements{out_, points_at(layout_, point), is_interior}.of(reduce_.operands[0]);
              out_.write(chains[chain], combine(out_.read(chains[chain]), next));
            });
          }
        });

    Points results = points_at(layout_, start);
    for (Point& point : results) point[axis_] = 0;
    Id value = out_.read(chains.front());
    for (const Id chain : std::span{chains}.subspan(1)) value = combine(value, out_.read(chain));
    if (results.front() == results.back()) {
      value = combine_components(value, 0, static_cast<int>(width));
      results.resize(1);
    }
    partial_.store(out_, results, value);
  }

  /// A work-item that reduces a long line alone would wait for each step's result. This makes its
  /// innermost loop take several steps at a time, and gives where they lie.
  [[nodiscard]] std::vector<std::int64_t> split_into_chains(std::vector<Digit>& digits) const {
    const std::ranges::reverse_view outwards{digits};
    const auto loop = std::ranges::find_if(outwards, [&](const Digit& digit) {
      return digit.axis == axis_ && digit.level == Level::loop &&
             digit.extent >= shortest_long_line;
    });
    if (layout_.item_count() > 1 || loop == outwards.end() ||
        loop->extent % chains_of_a_long_line != 0)
      return {0};
    std::vector<std::int64_t> offsets(chains_of_a_long_line);
    for (std::int64_t chain = 0; chain < chains_of_a_long_line; ++chain)
      offsets[chain] = chain * loop->stride;
    loop->extent /= chains_of_a_long_line;
    loop->stride *= chains_of_a_long_line;
    return offsets;
  }

  Id combine_components(Id vector, int first, int count) {
    if (count == 1) return component_of(out_, vector, first);
    const Id low = combine_components(vector, first, count / 2);
    return combine(low, combine_components(vector, first + count / 2, count / 2));
  }

  void combine_across(std::size_t position) {
    const std::int64_t span = layout_.weight(position) * layout_.digits()[position].extent;
    if (shuffles_natively(out_.source, out_.target, span)) {
      combine_by_shuffles(layout_.weight(position), span);
    } else {
      combine_through_memory(position);
    }
  }

  void combine_by_shuffles(std::int64_t nearest, std::int64_t span) {
    const std::int64_t count = partial_.layout.storage_size();
    count_to(out_, count, "i", count, [&](Id offset) {
      Id value = load_flat(out_, partial_.array, offset);
      for (std::int64_t distance = nearest; distance < span; distance *= 2) {
        const Id partner =
            out_.add(Opcode::bit_xor, {out_.item_number(), out_.index_constant(distance)});
        value = combine(value, out_.add(Opcode::shuffle, {value, partner},
                                        SubgroupSize{out_.target.subgroup_size}));
      }
      store_flat(out_, partial_.array, offset, value);
    });
  }

  void combine_through_memory(std::size_t position) {
    const std::int64_t items = layout_.item_count();
    const std::int64_t weight = layout_.weight(position);
    const std::int64_t extent = layout_.digits()[position].extent;
    const Id exchange = out_.exchange_array(reduce_.type.element);
    const Affine me = Affine::counter(out_.item_number(), items);
    const Id distance = (out_.item_digit(layout_, position) * weight).emit(out_);
    const Affine first =
        Affine::counter(out_.add(Opcode::sub, {out_.item_number(), distance}), items);

    const std::int64_t count = partial_.layout.storage_size();
    const std::int64_t batch = std::gcd(count, exchanged_at_once);
    count_to(out_, count / batch, "batch", count / batch, [&](Id round) {
      const auto for_each_in_batch = [&](const auto& body) {
        count_to(out_, batch, "i", batch, [&](Id counter) {
          const Affine value = Affine::counter(counter, batch);
          body((Affine::counter(round, count / batch) * batch + value).emit(out_), value * items);
        });
      };
      out_.add(Opcode::barrier, {}, Barrier{false});
      for_each_in_batch([&](Id offset, const Affine& row) {
        store_flat(out_, exchange, (row + me).emit(out_), load_flat(out_, partial_.array, offset));
      });
      out_.add(Opcode::barrier, {}, Barrier{false});
      // All take the same order, so that all get the same rounding.
      for_each_in_batch([&](Id offset, const Affine& row) {
        const Id running =
            declare_variable(out_, "running", load_flat(out_, exchange, (row + first).emit(out_)));
        count_to(out_, extent - 1, "peer", 0, [&](Id peer) {
          const Affine from = row + first + (Affine::counter(peer, extent - 1) + 1) * weight;
          const Id next = load_flat(out_, exchange, from.emit(out_));
          out_.write(running, combine(out_.read(running), next));
        });
        store_flat(out_, partial_.array, offset, out_.read(running));
      });
    });
  }

  Expansion& out_;
  const Statement& statement_;
  const Op& reduce_;
  int axis_;
  const Layout& layout_;
  /// This work-item's own results.
  TileStorage partial_;
};

}  // namespace

void expand_reduction(Expansion& out, const Statement& statement) {
  Reducer{out, statement}.emit();
}

}  // namespace tw::passes
