#include <numeric>

#include "lower/expand/expansion.hpp"
#include "lower/vectors.hpp"
#include "support/limits.hpp"

namespace tw::passes {
namespace {

using layout::Digit;
using layout::Layout;
using layout::Level;

/// How far K is unrolled. Alone, a work-item only has to hide the loop's own cost; in a
/// group, straight code also lets the driver fetch operands from local memory ahead of their use.
constexpr std::int64_t unrolled_alone = 4;
constexpr std::int64_t most_unrolled_in_group = 4096;  // Multiply-adds.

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

    const std::int64_t k_extent = out_.source.type(product_.operands[0]).shape[1];
    const Id zero = out_.index_constant(0);
    const Id end = product_.operands.size() > 3 ? out_.mapped(product_.operands[3])
                                                : out_.index_constant(k_extent);
    const std::int64_t unroll =
        layout_.item_count() > 1
            ? std::max<std::int64_t>(most_unrolled_in_group / layout_.storage_size(), 1)
            : unrolled_alone;
    out_.for_range(zero, end, out_.index_constant(1), Loop{.unroll = std::min(k_extent, unroll)},
                   [&](Id k) { add_outer_product(Affine::counter(out_.named(k, "d"), k_extent)); });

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

  [[nodiscard]] const TileStorage& operand(int position) const {
    return out_.storage_of(out_.source[product_.operands[position]].operands[0]);
  }

  void add_outer_product(const Affine& k) {
    std::vector<Id> rhs;
    rhs.reserve(columns_.size());
    for (std::size_t column = 0; column < columns_.size(); ++column) {
      rhs.push_back(
          out_.named(operand(1).load(out_, points(k, column)), fmt::format("b{}", column)));
    }
    // A group's lhs is stored with its rows adjacent, so several come in one load.
    const std::size_t run = layout_.item_count() > 1 ? std::gcd(rows_.size(), std::size_t{4}) : 1;
    Id lhs = no_id;
    for_each_sum([&](std::size_t row, std::size_t column) {
      if (row % run == 0 && column == 0) {
        Points adjacent;
        for (std::size_t component = 0; component < run; ++component)
          adjacent.push_back({rows_[row + component], k});
        lhs = out_.named(operand(0).load(out_, adjacent), fmt::format("a{}", row / run));
      }
      const Id term = out_.add(Opcode::mul,
                               {component_of(out_, lhs, static_cast<int>(row % run)), rhs[column]});
      out_.write(accumulator(row, column),
                 out_.add(Opcode::add, {out_.read(accumulator(row, column)), term}));
    });
  }

  Expansion& out_;
  const Op& product_;
  const Layout& layout_;
  const TileStorage& result_;
  std::int64_t width_;
  std::vector<Affine> rows_;
  std::vector<Affine> columns_;  ///< Where each vector starts.
  std::vector<Id> accumulators_;
};

}  // namespace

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
  out.for_each_step(
      layout, out.first_point(layout, 2),
      [](const Digit& digit) { return digit.level == Level::loop; },
      [&](const Point& corner) { MicroTile{out, statement, corner}.compute(); });
}

}  // namespace tw::passes
