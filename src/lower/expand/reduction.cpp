#include <algorithm>
#include <bit>
#include <numeric>
#include <ranges>
#include <span>

#include "layout/arrangements.hpp"
#include "lower/expand/elements.hpp"
#include "lower/expand/sweep.hpp"
#include "lower/vectors.hpp"

namespace tw::passes {
namespace {

using layout::Digit;
using layout::Layout;
using layout::Level;

/// A line of at least this many vectors is reduced in several independent chains.
constexpr std::int64_t shortest_long_line = 64;
constexpr std::int64_t chains_of_a_long_line = 4;
constexpr std::int64_t most_vectors_abreast = 8;
/// The processor follows fewer rows than this by itself.
constexpr std::int64_t fewest_rows_abreast = 8;

/// A layout's vectors divide their axis, so an odd number of lines would go one by one. A CPU's
/// lone work-item takes those in the widest vectors that fit. The last of them overlaps the one
/// before.
Layout with_widest_vectors(const Expansion& out, const Statement& statement) {
  const Layout& layout = *out.source[statement.root].layout;
  const Op& reduce = out.source[statement.work];
  if (!out.features.shuffles_vectors || layout.item_count() > 1 || layout.digits().empty() ||
      reads_own_variable(out.source, statement))
    return layout;
  const int axis = layout.digits().back().axis;
  if (axis < 0 || axis == reduce.get<Reduction>().axis) return layout;

  Shape shape = statement.shape;
  const std::int64_t bytes = std::max<std::int64_t>(bytes_of(out.source, reduce.type.element), 4);
  const std::int64_t lanes =
      std::min<std::int64_t>(out.target.vector_bytes / bytes, out.features.max_vector_width);
  const auto width =
      static_cast<int>(std::bit_floor(static_cast<std::uint64_t>(std::min(shape[axis], lanes))));
  if (width <= layout.count(Level::vector)) return layout;
  shape[axis] = round_up(shape[axis], width);
  return layout::blocked(shape, axis, {width, width}, {1, 1});
}

/// Each work-item first reduces its own elements: all of them if the combiner is commutative, and
/// otherwise each run of neighbours. A sweep then combines those results.
class Reducer {
 public:
  Reducer(Expansion& out, const Statement& statement)
      : out_{out},
        statement_{statement},
        reduce_{out.source[statement.work]},
        layout_{with_widest_vectors(out, statement)} {}

  void emit() {
    const Layout blocks = drop_digits(layout_, block_);
    Sweep sweep{out_, combiner_, statement_.shape, blocks};
    const TileStorage& destination = out_.storage_of(statement_.destination);
    const bool is_shared = layout_.item_count() > 1 && destination.layout.item_count() == 1;
    const bool is_direct = layout_.item_count() == 1;

    with_interior_version(out_, statement_, [&](const Version& version) {
      if (const std::int64_t lines = count_lines_in_batch(blocks); lines > 1) {
        reduce_in_batches(blocks, lines, version);
        return;
      }
      reduce_blocks(blocks, is_direct ? destination : sweep.blocks(), version);
    });
    if (is_direct) return;

    const TileStorage& totals = sweep.reduce();
    const Layout lines = layout_.without_axis(axis_);
    out_.if_then(is_shared ? out_.is_owner(lines) : out_.constant(true), [&] {
      out_.for_each_vector(lines, reduce_.type.shape, [&](const Points& points) {
        destination.store(out_, points, totals.load(out_, points));
      });
    });
  }

 private:
  Id elements_at(const Point& point, const Version& version) {
    // The sums of rows do not wait for each other, so the processor runs ahead without hints.
    const Version walk = version.with_rows_at_once(lines_in_vector_ > 1 ? version.rows_at_once : 0);
    return Elements{out_, points_at(layout_, point), walk}.of(reduce_.operands[0]);
  }

  /// Moves a vector that would cross the tile's edge back, so that it ends there.
  Point moved_inside(Point start) {
    if (lines_in_vector_ == 1 || layout_.item_count() > 1) return start;
    const int axis = layout_.vector_axis();
    const std::int64_t last = statement_.shape[axis] - width_;
    if (start[axis].greatest() <= last) return start;
    // The operands' own vectors are so long, and must be seen to stay whole.
    const std::int64_t unit = std::gcd(last, width_);
    const Id units = out_.add(Opcode::min, {Divider{out_}.quotient(start[axis], unit).emit(out_),
                                            out_.index_constant(last / unit)});
    start[axis] = Affine::counter(units, last / unit + 1) * unit;
    return start;
  }

  /// How many lines a lone work-item finishes together, if its vectors run along them.
  [[nodiscard]] std::int64_t count_lines_in_batch(const Layout& blocks) const {
    const bool suits = out_.features.shuffles_vectors && layout_.item_count() == 1 &&
                       combiner_.is_plain() && lines_in_vector_ == 1 && !blocks.digits().empty();
    return suits ? std::gcd(blocks.digits().back().extent, width_) : 1;
  }

  /// Combining the components of one vector takes a step for each halving, each on fewer of them.
  /// Here each step joins two vectors into one, so that all components stay at work.
  void reduce_in_batches(const Layout& blocks, std::int64_t lines, const Version& version) {
    std::vector<Digit> digits = blocks.digits();
    const Digit inner = digits.back();
    digits.back() = {inner.level, inner.extent / lines, inner.axis, inner.stride * lines};
    for_each_block(out_, Layout{std::move(digits)}, reduce_.type.rank(), [&](const Point& first) {
      const auto start_of = [&](const Affine& line) {
        Point start = first;
        start[inner.axis] += line * inner.stride;
        return start;
      };
      const Id partials = out_.array(combiner_.element(), {lines * width_}, "partials");
      count_to(out_, lines, "line", 1, [&](Id counter) {
        const Affine line = Affine::counter(counter, lines);
        const Id partial = reduce_in_any_order({start_of(line)}, version)[0];
        store_flat(out_, partials, (line * width_).emit(out_), partial, width_);
      });

      std::vector<Id> vectors;
      Points starts;
      for (std::int64_t line = 0; line < lines; ++line) {
        vectors.push_back(load_flat(out_, partials, out_.index_constant(line * width_), width_));
        starts.push_back(start_of(line));
      }
      for (std::size_t next = 0; next + 1 < vectors.size(); next += 2) {
        const auto [even, odd] = deinterleave(out_, vectors[next], vectors[next + 1]);
        vectors.push_back(combiner_.combine(even, odd));
      }
      out_.storage_of(statement_.destination)
          .store(out_, starts, combine_neighbours(vectors.back(), width_, lines));
    });
  }

  /// How many vectors of lines a lone work-item takes side by side. It then reads longer runs of
  /// each row, where one vector would take a single line of the cache.
  [[nodiscard]] std::int64_t count_vectors_abreast(const Layout& blocks,
                                                   const Version& version) const {
    const std::vector<Digit>& digits = blocks.digits();
    const bool suits = out_.features.shuffles_vectors && layout_.item_count() == 1 &&
                       combiner_.is_plain() && lines_in_vector_ > 1 && digits.size() > 1 &&
                       digits.end()[-2].axis == digits.back().axis &&
                       statement_.shape[axis_] >= fewest_rows_abreast;
    if (!suits) return 1;
    const std::int64_t copies = out_.count_copies(statement_, version.is_interior);
    return largest_divisor(digits.end()[-2].extent, std::min(copies, most_vectors_abreast));
  }

  /// Stores the total of each of a work-item's blocks.
  void reduce_blocks(const Layout& blocks, const TileStorage& results, const Version& version) {
    const std::int64_t abreast = count_vectors_abreast(blocks, version);
    std::vector<Digit> digits = blocks.digits();
    if (abreast > 1) {
      digits.end()[-2].extent /= abreast;
      digits.end()[-2].stride *= abreast;
    }
    for_each_block(out_, Layout{std::move(digits)}, reduce_.type.rank(), [&](Point next) {
      Points starts{moved_inside(next)};
      while (std::ssize(starts) < abreast) {
        next[layout_.vector_axis()] += width_;
        starts.push_back(moved_inside(next));
      }
      if (!combiner_.is_plain()) {
        results.store(out_, points_at(blocks, starts[0]), reduce_in_order(starts[0], version));
        return;
      }
      const std::vector<Id> totals = reduce_in_any_order(starts, version);
      for (std::size_t each = 0; each < starts.size(); ++each)
        results.store(out_, points_at(blocks, starts[each]), across_vector(totals[each]));
    });
  }

  /// Gives a vector for each of `starts`. If it runs along a line, its components remain to be
  /// combined.
  std::vector<Id> reduce_in_any_order(const Points& starts, const Version& version) {
    std::vector<Digit> digits = block_.digits();
    const std::vector<std::int64_t> offsets = std::ssize(starts) < chains_of_a_long_line
                                                  ? split_into_chains(digits)
                                                  : std::vector<std::int64_t>{0};
    std::vector<Id> chains(offsets.size() * starts.size());
    for (Id& chain : chains) chain = declare_variable(out_, "running", combiner_.nothing(), width_);
    const auto every_digit = [](const Digit&) { return true; };
    out_.for_each_step(
        Layout{std::move(digits)}, Point(reduce_.type.rank()), every_digit,
        [&](const Point& step) {
          for (std::size_t chain = 0; chain < chains.size(); ++chain) {
            Point point = starts[chain % starts.size()];
            point[axis_] += step[axis_] + offsets[chain / starts.size()];
            out_.if_then(out_.is_within(point, statement_.shape), [&] {
              const Id next = elements_at(point, version);
              out_.write(chains[chain], combiner_.combine(out_.read(chains[chain]), next));
            });
          }
        },
        out_.count_copies(statement_, version.is_interior) / std::ssize(chains));
    std::vector<Id> totals(starts.size());
    for (std::size_t chain = 0; chain < chains.size(); ++chain) {
      Id& total = totals[chain % starts.size()];
      const Id own = out_.read(chains[chain]);
      total = chain < starts.size() ? own : combiner_.combine(total, own);
    }
    return totals;
  }

  Id reduce_in_order(const Point& start, const Version& version) {
    const Id running = declare_variable(out_, "running", combiner_.nothing(), lines_in_vector_);
    const auto absorb = [&](const Point& point, const Affine& offset) {
      const Id next = across_vector(elements_at(point, version));
      out_.write(running,
                 combiner_.after(combiner_.has_predecessor(offset), out_.read(running), next));
    };
    for_each_in_block(out_, block_, start, axis_, statement_.shape, absorb);
    return out_.read(running);
  }

  /// A work-item that reduces a long line alone would wait for each step's result. This makes its
  /// innermost loop take several steps at a time, and gives where they lie.
  [[nodiscard]] std::vector<std::int64_t> split_into_chains(std::vector<Digit>& digits) const {
    const std::ranges::reverse_view outwards{digits};
    const auto loop = std::ranges::find_if(outwards, [&](const Digit& digit) {
      return digit.level == Level::loop && digit.extent >= shortest_long_line;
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

  /// A vector across lines stays as it is.
  Id across_vector(Id vector) {
    if (lines_in_vector_ > 1) return vector;
    return out_.features.shuffles_vectors && combiner_.is_plain()
               ? combine_neighbours(vector, width_, 1)
               : combine_components(vector, 0, width_);
  }

  /// Halves a vector of `width` components until so many are `left`.
  Id combine_neighbours(Id vector, std::int64_t width, std::int64_t left) {
    for (std::int64_t half = width / 2; half >= left; half /= 2) {
      vector = combiner_.combine(components_of(out_, vector, 0, half, 2),
                                 components_of(out_, vector, 1, half, 2));
    }
    return vector;
  }

  /// The same tree on scalars, for `count` neighbouring components.
  Id combine_components(Id vector, std::int64_t first, std::int64_t count) {
    if (count == 1) return component_of(out_, vector, static_cast<int>(first));
    const Id earlier = combine_components(vector, first, count / 2);
    return combiner_.combine(earlier, combine_components(vector, first + count / 2, count / 2));
  }

  Expansion& out_;
  const Statement& statement_;
  const Op& reduce_;
  Layout layout_;
  LineCombiner combiner_{out_, reduce_};
  int axis_ = combiner_.axis();
  std::int64_t width_ = layout_.count(Level::vector);
  std::int64_t lines_in_vector_ = layout_.without_axis(axis_).count(Level::vector);
  Layout block_ = combiner_.is_plain() ? own_elements(layout_, axis_) : own_run(layout_, axis_);
};

}  // namespace

void expand_reduction(Expansion& out, const Statement& statement) {
  Reducer{out, statement}.emit();
}

}  // namespace tw::passes
