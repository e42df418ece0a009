#include "lower/expand/transposition.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "lower/expand/elements.hpp"
#include "lower/vectors.hpp"

namespace tw::passes {
namespace {

using layout::Digit;
using layout::Layout;
using layout::Level;
using layout::replicated;

/// The axis of its tile along which a read, write, load or store is contiguous, if there is one.
int contiguous_axis_of(const Expansion& out, const Op& op) {
  if (!op.has<Access>()) {
    const Op& variable = out.source[op.operands[0]];
    return variable.type.rank() > 0 && !op.has<Slice>() && !variable.layout->digits().empty()
               ? variable.layout->digits().back().axis
               : replicated;
  }
  const Id memory = op.operands[operand::memory];
  const std::vector<AccessAxis>& axes = op.get<Access>().axes;
  const bool has_rows = !axes.empty() && facts_of(out.source, memory).unit_stride &&
                        format_of(out.source, memory) == TensorFormat{};
  return has_rows ? axes.back().tile_axis : replicated;
}

/// The statement's axis that runs along `axis` of a leaf, if there is one.
int axis_in_statement(const Function& function, const Leaf& leaf, int axis) {
  for (const Id id : std::views::reverse(leaf.views)) {
    const Op& view = function[id];
    if (axis == replicated || view.code == Opcode::reinterpret) continue;
    const Axes axes = axes_through(view, function.type(view.operands[0]).shape);
    if (!axes || std::ranges::count(*axes, axis) == 0) return replicated;
    axis = static_cast<int>(std::ranges::find(*axes, axis) - axes->begin());
  }
  return axis;
}

/// Takes the rows of a matrix of so many `columns`, and gives its columns.
std::vector<Id> transpose_vectors(Builder& builder, std::vector<Id> vectors, std::int64_t columns) {
  const std::int64_t rows = std::ssize(vectors);
  const std::int64_t width = std::max(rows, columns);
  if (rows > columns) {
    const std::vector<Id> narrow = std::exchange(vectors, {});
    for (auto first = narrow.begin(); first != narrow.end(); first += rows / columns)
      vectors.push_back(builder.add(Opcode::pack, std::vector(first, first + rows / columns)));
  }
  // Each round moves the lowest bit of an element's position to the top.
  const std::size_t half = vectors.size() / 2;
  for (std::int64_t done = 1; done < columns; done *= 2) {
    const std::vector<Id> before = vectors;
    for (std::size_t pair = 0; pair < half; ++pair) {
      const auto [even, odd] = deinterleave(builder, before[2 * pair], before[2 * pair + 1]);
      vectors[pair] = even;
      vectors[half + pair] = odd;
    }
  }
  if (rows == width) return vectors;
  std::vector<Id> narrow;
  for (const Id vector : vectors) {
    for (std::int64_t first = 0; first < width; first += rows)
      narrow.push_back(components_of(builder, vector, first, rows));
  }
  return narrow;
}

}  // namespace

std::optional<Transposition> find_transposition(const Expansion& out, const Statement& statement) {
  const Function& function = out.source;
  const Op& root = function[statement.root];
  if (!out.features.shuffles_vectors || root.layout->item_count() > 1 ||
      (root.code != Opcode::store &&
       (root.code != Opcode::write || statement.work != statement.root)))
    return {};

  const int written = contiguous_axis_of(out, root);
  int read = replicated;
  std::int64_t bytes = 1;
  for (const Id id : root_and_leaves(statement)) {
    const DataType element = function.type(function[id].operands[0]).element;
    bytes = std::max(bytes, element == boolean ? 4 : bytes_of(function, element));
  }
  for (const Leaf& leaf : statement.leaves) {
    const int axis = axis_in_statement(function, leaf, contiguous_axis_of(out, function[leaf.id]));
    // A row of scales or biases is as easily read either way.
    if (element_count(function.type(leaf.id).shape) < element_count(statement.shape)) continue;
    if (axis == replicated || axis == written || (read != replicated && axis != read)) return {};
    read = axis;
  }
  if (read == replicated || written == replicated) return {};

  const std::int64_t most =
      std::clamp<std::int64_t>(out.target.vector_bytes / bytes, 1, out.features.max_vector_width);
  const auto vector_along = [&](int axis) {
    return Digit{Level::vector, std::gcd(statement.shape[axis], most), axis, 1};
  };
  const Transposition how{vector_along(read), vector_along(written)};
  return std::min(how.read.extent, how.written.extent) > 1 ? std::optional{how} : std::nullopt;
}

void expand_transposition(Expansion& out, const Statement& statement, const Transposition& how,
                          const Version& version) {
  const Op& root = out.source[statement.root];
  const Id value = value_given_by(root);
  const int rank = rank_of(statement.shape);

  // The blocks follow the rows of whichever side is a tensor, or of the source if both are.
  const auto is_load = [&](const Leaf& leaf) { return out.source[leaf.id].code == Opcode::load; };
  const bool follows_source = std::ranges::any_of(statement.leaves, is_load);
  std::vector<Digit> blocks;
  for (int axis = 0; axis < rank; ++axis) {
    if (axis != how.read.axis && axis != how.written.axis)
      blocks.push_back({Level::loop, statement.shape[axis], axis, 1});
  }
  for (const Digit& side :
       follows_source ? std::array{how.written, how.read} : std::array{how.read, how.written})
    blocks.push_back(
        {Level::loop, statement.shape[side.axis] / side.extent, side.axis, side.extent});

  const auto vector_at = [](Point corner, const Digit& along, const Digit& across,
                            std::int64_t line) {
    corner[across.axis] += line;
    return points_at(Layout{{along}}, corner);
  };
  const Version reading = version.with_rows_at_once(how.written.extent);
  const Version writing = version.with_rows_at_once(how.read.extent);
  const auto every_digit = [](const Digit& /*digit*/) { return true; };
  out.for_each_step(Layout{blocks}, Point(rank), every_digit, [&](const Point& corner) {
    std::vector<Id> rows;
    for (std::int64_t line = 0; line < how.written.extent; ++line) {
      Elements row{out, vector_at(corner, how.read, how.written, line), reading};
      rows.push_back(out.broadcast(row.of(value), {how.read.extent}));
    }
    for (std::int64_t line = 0; const Id column : transpose_vectors(out, rows, how.read.extent)) {
      const Points points = vector_at(corner, how.written, how.read, line++);
      if (root.code == Opcode::write) {
        out.storage_of(statement.destination).store(out, points, column);
      } else {
        Elements{out, points, writing}.with(value, column).access(statement.root);
      }
    }
  });
}

}  // namespace tw::passes
