#include "lower/expand/flat_statement.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "analysis/block_moves.hpp"
#include "layout/arrangements.hpp"
#include "lower/expand/elements.hpp"
#include "lower/expand/prefetch.hpp"
#include "lower/vectors.hpp"

namespace tw::passes {
namespace {

bool is_shared(const Expansion& out, const Statement& statement) {
  return out.source[statement.root].layout->item_count() > 1;
}

std::int64_t flat_width(const Expansion& out, const Statement& statement) {
  std::int64_t bytes = is_shared(out, statement) ? 1 : 4;
  for (const Id id : root_and_leaves(statement))
    bytes =
        std::max(bytes, bytes_of(out.source, out.source.type(out.source[id].operands[0]).element));
  return std::min<std::int64_t>(out.target.vector_bytes / bytes, out.features.max_vector_width);
}

bool is_dense(const Op& variable) {
  return variable.type.rank() > 0 &&
         *variable.layout == layout::Layout::row_major(variable.type.shape);
}

/// Whether each element of `tile` comes from scalars, and from loads or reads at its own position.
bool is_pointwise(const Function& function, Id tile, bool may_read) {
  for (std::set<Id> pending{tile}; !pending.empty();) {
    const Op& op = function[pending.extract(std::prev(pending.end())).value()];
    if (!is_part_of_statement(function, op)) continue;
    if (op.code == Opcode::load && moves_matrix(function, op)) continue;
    if (op.code == Opcode::read && may_read && is_dense(function[op.operands[0]])) continue;
    const bool is_splat = op.code == Opcode::broadcast && function.type(op.operands[0]).is_scalar();
    if (op.category() != Category::elementwise && !is_splat) return false;
    pending.insert(op.operands.begin(), op.operands.end());
  }
  return true;
}

/// One vector of the long row.
class FlatVector {
 public:
  /// The row starts at `corner`.
  FlatVector(Expansion& out, const Point& corner, Id position, std::int64_t width, bool is_aligned)
      : out_{out}, corner_{corner}, position_{position}, width_{width}, is_aligned_{is_aligned} {}

  void perform(const Op& root) {
    const Id value = of(value_given_by(root));
    store_flat(out_, memory_of(root), offset_of(root), value, width_, is_aligned_);
  }

 private:
  Id of(Id tile) {
    Op op = out_.source[tile];
    if (!is_part_of_statement(out_.source, op)) return out_.mapped(tile);
    if (const auto known = known_.find(tile); known != known_.end()) return known->second;
    if (op.code == Opcode::load || op.code == Opcode::read)
      return known_[tile] = load_flat(out_, memory_of(op), offset_of(op), width_, is_aligned_);
    if (op.code == Opcode::broadcast) return of(op.operands[0]);
    for (Id& operand : op.operands) operand = of(operand);
    op.type = Type::value(op.type.element);
    return known_[tile] = out_.add(std::move(op));
  }

  Id memory_of(const Op& access) {
    const Id holder = access.operands[0];
    return access.has<Access>() ? out_.mapped(holder) : out_.storage_of(holder).array;
  }

  Id offset_of(const Op& access) {
    const Id start = access.has<Access>()
                         ? offset_at(out_, access, corner_)
                         : out_.storage_of(access.operands[0]).offset_of(out_, corner_);
    return out_.add(Opcode::add, {start, position_});
  }

  Expansion& out_;
  const Point& corner_;
  Id position_;
  std::int64_t width_;
  bool is_aligned_;
  std::map<Id, Id> known_;
};

}  // namespace

bool gains_from_flattening(const Expansion& out, const Statement& statement) {
  const Op& root = out.source[statement.root];
  const Shape& shape = statement.shape;
  const auto has_copies = [](const layout::Digit& digit) {
    return digit.axis == layout::replicated;
  };
  const bool suits = is_shared(out, statement)
                         ? out.features.splits_unaligned_vectors &&
                               std::ranges::none_of(root.layout->digits(), has_copies)
                         : out.target.kind == Target::Kind::cpu;
  if (!suits || shape.size() < 2) return false;
  const std::int64_t width = flat_width(out, statement);
  const std::int64_t elements = shape.end()[-2] * shape.back();
  if (width == 1 || shape.back() % width == 0) return false;
  if (root.code == Opcode::store) {
    return moves_matrix(out.source, root) &&
           is_pointwise(out.source, root.operands[operand::value], !is_shared(out, statement)) &&
           elements == element_count(shape) && elements % width == 0;
  }
  return root.code == Opcode::write && !root.has<Slice>() && !is_shared(out, statement) &&
         is_dense(out.source[statement.destination]) && elements >= width &&
         is_pointwise(out.source, root.operands[1], true);
}

Id has_adjacent_rows(Expansion& out, const Statement& statement) {
  Id all = out.constant(true);
  for (const Id id : root_and_leaves(statement)) {
    const Op& access = out.source[id];
    if (!access.has<Access>()) continue;
    const Axis rows{static_cast<int>(access.get<Access>().axes.size()) - 2};
    const Id stride = out.add(Opcode::stride, {out.mapped(access.operands[operand::memory])}, rows);
    all = out.both(all, out.add(Opcode::eq, {stride, out.index_constant(statement.shape.back())}));
    if (!is_shared(out, statement)) continue;
    const Id excess =
        out.add(Opcode::bit_and, {offset_at(out, access, Point(statement.shape.size())),
                                  out.index_constant(flat_width(out, statement) - 1)});
    all = out.both(all, out.add(Opcode::eq, {excess, out.index_constant(0)}));
  }
  return all;
}

void expand_flat(Expansion& out, const Statement& statement) {
  const std::int64_t width = flat_width(out, statement);
  const Op& root = out.source[statement.root];
  const Point origin(statement.shape.size());
  const std::int64_t length = statement.shape.end()[-2] * statement.shape.back();
  if (is_shared(out, statement)) {
    const auto run = static_cast<int>(width);
    const layout::Group group{items_per_group(out.source), out.target.subgroup_size};
    out.for_each_vector(
        layout::blocked({length}, 0, {run, run}, group), {length}, [&](const Points& points) {
          FlatVector{out, origin, points[0][0].emit(out), width, true}.perform(root);
        });
    return;
  }
  std::set<Id> leaves;
  for (const Leaf& leaf : statement.leaves) {
    if (leaves.insert(leaf.id).second) prefetch_later_tile(out, out.source[leaf.id]);
  }
  const auto counts_matrices = [&](const layout::Digit& digit) {
    return digit.axis < rank_of(statement.shape) - 2;
  };
  const auto take_row = [&](const Point& corner) {
    const std::int64_t vectors = length / width;
    count_to(out, vectors, "v", largest_divisor(vectors, out.count_copies(statement, true)),
             [&](Id counter) {
               const Id position = out.add(Opcode::mul, {counter, out.index_constant(width)});
               FlatVector{out, corner, position, width, false}.perform(root);
             });
    const auto take = [&](std::int64_t start, std::int64_t count) {
      FlatVector{out, corner, out.index_constant(start), count, count == 1}.perform(root);
    };
    if (!reads_own_variable(out.source, statement)) {
      // The last vector may overlap the one before.
      if (length % width != 0) take(length - width, width);
      return;
    }
    for (std::int64_t tail = width / 2; tail > 0; tail /= 2) {
      if ((length & tail) != 0) take(length - length % (2 * tail), tail);
    }
  };
  out.for_each_step(layout::Layout::row_major(statement.shape), origin, counts_matrices, take_row);
}

}  // namespace tw::passes
