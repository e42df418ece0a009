#include <numeric>
#include <optional>

#include "analysis/windows.hpp"
#include "ir/combiner.hpp"
#include "lower/dot_instruction.hpp"
#include "lower/expand/elements.hpp"
#include "lower/expand/expansion.hpp"
#include "lower/expand/prefetch.hpp"
#include "lower/vectors.hpp"
#include "support/limits.hpp"
#include "target/extension.hpp"

namespace tw::passes {
namespace {

using layout::Digit;
using layout::Layout;
using layout::Level;

/// How far K is unrolled. A CPU only has to hide the loop's own cost. On a GPU, straight code also
/// keeps a work-item's operands in registers, and fetches a group's ahead of their use.
constexpr std::int64_t unrolled_on_cpu = 4;
constexpr std::int64_t most_unrolled_on_gpu = 4096;  // Multiply-adds.

/// The coordinates on `axis` that the unrolled digits count through.
std::vector<std::int64_t> register_steps(const Layout& layout, int axis) {
  std::vector<std::int64_t> steps{0};
  for (const Digit& digit : layout.digits()) {
    if (digit.level != Level::unrolled || digit.axis != axis) continue;
    std::vector<std::int64_t> finer;
    for (const std::int64_t outer : steps) {
      for (std::int64_t step = 0; step < digit.extent; ++step)
        finer.push_back(outer + step * digit.stride);
    }
    steps = std::move(finer);
  }
  return steps;
}

/// The part of a product that one work-item keeps in registers: a sum of outer products.
class MicroTile {
 public:
  MicroTile(Expansion& out, const Statement& statement, const Point& corner)
      : out_{out},
        product_{out.source[statement.work]},
        layout_{*out.source[statement.root].layout},
        result_{out.storage_of(statement.destination)},
        width_{layout_.count(Level::vector)} {
    for (const std::int64_t step : register_steps(layout_, 0)) rows_.push_back(corner[0] + step);
    lhs_rows_ = rows_;
    for (const std::int64_t step : register_steps(layout_, 1)) columns_.push_back(corner[1] + step);
  }

  void compute() {
    const Id addend = product_.operands[2];
    for_each_sum([&](std::size_t row, std::size_t column) {
      const Id initial = out_.source.type(addend).is_scalar()
                             ? out_.mapped(addend)
                             : result_.load(out_, points(rows_[row], column));
      accumulators_.push_back(
          declare_variable(out_, fmt::format("c{}_{}", row, column), initial, width_));
    });

    const std::int64_t terms = dot_ == nullptr ? 1 : largest_divisor(k_extent(), dot_->best_terms);
    const std::int64_t steps = k_extent() / terms;
    const std::int64_t longest = out_.features.longest_unroll;
    const std::int64_t unroll =
        out_.target.kind == Target::Kind::gpu
            ? std::max<std::int64_t>(most_unrolled_on_gpu / layout_.storage_size(), 1)
            : std::max<std::int64_t>(unrolled_on_cpu / terms, 1);
    const auto add_all = [&](std::int64_t copies) {
      out_.for_range(out_.index_constant(0), count_steps_along_k(out_, product_, terms),
                     out_.index_constant(1), Loop{.unroll = copies}, [&](Id step) {
                       add_outer_products(Affine::counter(out_.named(step, "d"), steps) * terms,
                                          terms);
                     });
    };
    const std::int64_t copies = std::min({steps, unroll, longest > 0 ? longest : steps});
    if (is_viewed_) {
      add_windows();
    } else if (is_direct_ || (steps == 1 && dot_ != nullptr)) {
      for (std::int64_t k = 0; k < k_extent(); k += terms) add_outer_products(k, terms);
    } else if (const std::optional<Opcode> comparison = comparison_of_sum()) {
      out_.if_else(
          may_hold_nan(), [&] { add_all(1); },
          [&] {
            beats_ = comparison;
            add_all(copies);
          });
    } else {
      add_all(copies);
    }
    for_each_sum([&](std::size_t row, std::size_t column) {
      result_.store(out_, points(rows_[row], column), out_.read(accumulator(row, column)));
    });
  }

 private:
  template <class Body>
  void for_each_sum(const Body& body) const {
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      for (std::size_t column = 0; column < columns_.size(); ++column) body(row, column);
    }
  }

  [[nodiscard]] Id accumulator(std::size_t row, std::size_t column) const {
    return accumulators_[row * columns_.size() + column];
  }

  [[nodiscard]] Points points(const Affine& row, std::size_t column) const {
    return points_at(layout_, {row, columns_[column]});
  }

  Id load_operand(int position, const Points& points) {
    if (position == 0 && is_viewed_)
      return Elements{out_, points, Version::interior()}.of(product_.operands[0]);
    const Id variable = out_.source[product_.operands[position]].operands[0];
    const TileStorage& storage = out_.storage_of(variable);
    const Id stored = is_direct_ ? storage.pick(out_, points) : storage.load(out_, points);
    return dot_ != nullptr ? stored : out_.cast(stored, product_.type.element);
  }

  /// If the sum is `min` or `max` of floats. Where the accumulator is no NaN, a CPU does that in
  /// one instruction, and not in four.
  [[nodiscard]] std::optional<Opcode> comparison_of_sum() const {
    const auto& semiring = product_.get<Product>().semiring;
    if (!semiring || out_.target.kind != Target::Kind::cpu || !is_float(product_.type.element) ||
        is_half(product_.type.element))
      return {};
    const Op& sum = semiring->sum->function[semiring->sum->result];
    const std::vector<Id> arguments{CombinerRegion::earlier, CombinerRegion::later};
    if ((sum.code != Opcode::min && sum.code != Opcode::max) ||
        !std::ranges::is_permutation(sum.operands, arguments))
      return {};
    return sum.code == Opcode::min ? Opcode::lt : Opcode::gt;
  }

  Id may_hold_nan() {
    Id total = out_.constant(product_.type.element, 0);
    for (const Id each : accumulators_) total = out_.add(Opcode::add, {total, out_.read(each)});
    Id across = component_of(out_, total, 0);
    for (int component = 1; component < width_; ++component)
      across = out_.add(Opcode::add, {across, component_of(out_, total, component)});
    return out_.add(Opcode::is_nan, {across});
  }

  [[nodiscard]] std::int64_t k_extent() const {
    return out_.source.type(product_.operands[0]).shape[1];
  }

  /// For an lhs that is a view. K gets a loop for each axis of a window, and so needs no division.
  void add_windows() {
    const std::int64_t last_row = product_.type.shape[0] - 1;
    const std::optional<Windows> windows = find_windows(out_.source, product_.operands[0]);
    const Shape places = windows ? windows->places : Shape{last_row + 1};
    const Shape window = windows ? windows->window : Shape{k_extent()};
    Divider divider{out_};
    for (Affine& row : lhs_rows_) {
      if (row.greatest() > last_row) {
        const Id inside = out_.add(Opcode::min, {row.emit(out_), out_.index_constant(last_row)});
        row = Affine::counter(inside, last_row + 1);
      }
      // Its divisions then stand before the loops.
      const Point place = through_reshape({last_row + 1}, places, {std::exchange(row, 0)}, divider);
      for (std::size_t axis = 0; axis < place.size(); ++axis)
        row = row * places[axis] + place[axis];
    }
    std::vector<Digit> digits;
    for (std::int64_t stride = k_extent(); const std::int64_t extent : window)
      digits.push_back({Level::loop, extent, 0, stride /= extent});
    out_.for_each_step(
        Layout{std::move(digits)}, Point(1), [](const Digit& /*digit*/) { return true; },
        [&](const Point& k) { add_outer_products(k[0], 1); }, unrolled_on_cpu);
  }

  /// Adds those of `terms` neighbouring positions along K.
  void add_outer_products(const Affine& k, std::int64_t terms) {
    std::vector<Id> rhs;  // By column, and then by term.
    for (std::size_t column = 0; column < columns_.size(); ++column) {
      for (std::int64_t term = 0; term < terms; ++term) {
        rhs.push_back(
            out_.named(load_operand(1, points(k + term, column)), fmt::format("b{}", rhs.size())));
      }
    }
    // A group's lhs is stored with its rows adjacent, so several come in one load.
    const std::size_t run = layout_.item_count() > 1 ? std::gcd(rows_.size(), std::size_t{4}) : 1;
    std::vector<Id> lhs(terms);
    for_each_sum([&](std::size_t row, std::size_t column) {
      std::vector<std::array<Id, 2>> factors;
      for (std::int64_t term = 0; term < terms; ++term) {
        if (row % run == 0 && column == 0) lhs[term] = load_lhs(row, run, k + term);
        factors.push_back({component_of(out_, lhs[term], static_cast<int>(row % run)),
                           rhs[column * terms + term]});
      }
      out_.write(accumulator(row, column), multiply_add(factors, accumulator(row, column)));
    });
  }

  Id load_lhs(std::size_t row, std::size_t run, const Affine& k) {
    Points adjacent;
    for (std::size_t component = 0; component < run; ++component)
      adjacent.push_back({lhs_rows_[row + component], k});
    return out_.named(load_operand(0, adjacent), fmt::format("a{}", row / run));
  }

  Id multiply_add(const std::vector<std::array<Id, 2>>& factors, Id accumulator) {
    if (dot_ != nullptr)
      return dot_->expand(out_,
                          {*product_.get<Product>().factors, out_.read(accumulator), factors});
    if (const auto& semiring = product_.get<Product>().semiring) {
      const Id term = inline_region(out_, *semiring->product, {factors[0][0], factors[0][1]});
      const Id so_far = out_.read(accumulator);
      if (beats_)
        return out_.add(Opcode::select, {out_.add(*beats_, {term, so_far}), term, so_far});
      return inline_region(out_, *semiring->sum, {so_far, term});
    }
    const Id term = out_.add(Opcode::mul, {factors[0][0], factors[0][1]});
    return out_.add(Opcode::add, {out_.read(accumulator), term});
  }

  Expansion& out_;
  const Op& product_;
  const Layout& layout_;
  const TileStorage& result_;
  std::int64_t width_;
  bool is_direct_ = product_.get<Product>().inner_axes[0] < 0;  ///< Its operands are in registers.
  bool is_viewed_ = out_.source[product_.operands[0]].code != Opcode::read;
  /// For operands that are words of bytes.
  const target::DotInstruction* dot_ =
      product_.get<Product>().factors ? target::dot_instruction(out_.target) : nullptr;
  std::optional<Opcode>
      beats_;  ///< In place of the sum: how a term compares that replaces its accumulator.
  std::vector<Affine> rows_;
  std::vector<Affine> lhs_rows_;  ///< A view has no padding, so there its last row stands in.
  std::vector<Affine> columns_;   ///< Where each vector starts.
  std::vector<Id> accumulators_;
};

}  // namespace

Id count_steps_along_k(Expansion& out, const Op& product, std::int64_t terms) {
  if (product.operands.size() <= 3)
    return out.index_constant(out.source.type(product.operands[0]).shape[1] / terms);
  const Id padded =
      out.add(Opcode::add, {out.mapped(product.operands[3]), out.index_constant(terms - 1)});
  return out.add(Opcode::div, {padded, out.index_constant(terms)});
}

void expand_product(Expansion& out, const Statement& statement) {
  const Layout& layout = *out.source[statement.root].layout;
  // Every sum is spelled out, so waiting for the check of the whole kernel would take long.
  const std::int64_t accumulators = layout.count(Level::unrolled) * layout.count(Level::vector);
  if (accumulators > limits::product_accumulators) {
    fail(out.source[statement.work].location,
         "this product gives each of {} work-items {} accumulators, and the limit is {}; use "
         "smaller tiles "
         "or a larger group",
         layout.item_count(), accumulators, limits::product_accumulators);
  }
  const ResultPrefetch hints{out, statement};
  out.for_each_step(
      layout, out.first_point(layout, 2),
      [](const Digit& digit) { return digit.level == Level::loop; },
      [&](const Point& corner) {
        hints.emit(corner);
        MicroTile{out, statement, corner}.compute();
      },
      out.source[statement.work].get<Product>().factors ? out.count_copies_in_loop(statement) : 1);
}

}  // namespace tw::passes
