#include "lower/expand/flat_statement.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "analysis/block_moves.hpp"
#include "layout/arrangements.hpp"
#include "lower/vectors.hpp"

namespace tw::passes {
namespace {

bool is_shared(const Expansion& out, const Statement& statement) {
  return out.source[statement.root].layout->item_count() > 1;
}

Id start_of(Expansion& out, const Op& access) {
  std::vector<Id> start{access.operands.begin() + operand::coordinates, access.operands.end()};
  for (Id& coordinate : start) coordinate = out.mapped(coordinate);
  return emit_offset(out, out.mapped(access.operands[operand::memory]), start);
}

std::int64_t flat_width(const Expansion& out, const Statement& statement) {
  std::int64_t bytes = is_shared(out, statement) ? 1 : 4;
  for (const Id id : root_and_leaves(statement))
    bytes =
        std::max(bytes, bytes_of(out.source, out.source.type(out.source[id].operands[0]).element));
  return std::min<std::int64_t>(out.target.vector_bytes / bytes, out.features.max_vector_width);
}

/// Whether each element of `tile` comes from scalars, and from loads at its own position.
bool is_pointwise(const Function& function, Id tile) {
  for (std::set<Id> pending{tile}; !pending.empty();) {
    const Op& op = function[pending.extract(std::prev(pending.end())).value()];
    if (!is_part_of_statement(function, op)) continue;
    if (op.code == Opcode::load && moves_matrix(function, op)) continue;
    const bool is_splat = op.code == Opcode::broadcast && function.type(op.operands[0]).is_scalar();
    if (op.category() != Category::elementwise && !is_splat) return false;
    pending.insert(op.operands.begin(), op.operands.end());
  }
  return true;
}

/// One vector of the long row.
class FlatVector {
 public:
  FlatVector(Expansion& out, Id position, std::int64_t width, bool is_aligned)
      : out_{out}, position_{position}, width_{width}, is_aligned_{is_aligned} {}

  void store(const Op& access) {
    store_flat(out_, memory_of(access), offset_of(access), of(access.operands[operand::value]),
               width_, is_aligned_);
  }

 private:
  Id of(Id tile) {
    Op op = out_.source[tile];
    if (!is_part_of_statement(out_.source, op)) return out_.mapped(tile);
    if (const auto known = known_.find(tile); known != known_.end()) return known->second;
    if (op.code == Opcode::load)
      return known_[tile] = load_flat(out_, memory_of(op), offset_of(op), width_, is_aligned_);
    if (op.code == Opcode::broadcast) return of(op.operands[0]);
    for (Id& operand : op.operands) operand = of(operand);
    op.type = Type::value(op.type.element);
    return known_[tile] = out_.add(std::move(op));
  }

  [[nodiscard]] Id memory_of(const Op& access) const {
    return out_.mapped(access.operands[operand::memory]);
  }

  Id offset_of(const Op& access) {
    return out_.add(Opcode::add, {start_of(out_, access), position_});
  }

  Expansion& out_;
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
  if (!suits || root.code != Opcode::store || shape.size() < 2 || !moves_matrix(out.source, root) ||
      !is_pointwise(out.source, root.operands[operand::value]))
    return false;
  const std::int64_t width = flat_width(out, statement);
  const std::int64_t elements = shape.end()[-2] * shape.back();
  return elements == element_count(shape) && width > 1 && elements % width == 0 &&
         shape.back() % width != 0;
}

Id has_adjacent_rows(Expansion& out, const Statement& statement) {
  Id all = out.constant(true);
  for (const Id id : root_and_leaves(statement)) {
    const Op& access = out.source[id];
    const Axis rows{static_cast<int>(access.get<Access>().axes.size()) - 2};
    const Id stride = out.add(Opcode::stride, {out.mapped(access.operands[operand::memory])}, rows);
    all = out.both(all, out.add(Opcode::eq, {stride, out.index_constant(statement.shape.back())}));
    if (!is_shared(out, statement)) continue;
    const Id excess =
        out.add(Opcode::bit_and,
                {start_of(out, access), out.index_constant(flat_width(out, statement) - 1)});
    all = out.both(all, out.add(Opcode::eq, {excess, out.index_constant(0)}));
  }
  return all;
}

void expand_flat(Expansion& out, const Statement& statement) {
  const std::int64_t width = flat_width(out, statement);
  const std::int64_t vectors = element_count(statement.shape) / width;
  if (is_shared(out, statement)) {
    const Shape row{element_count(statement.shape)};
    const auto run = static_cast<int>(width);
    const layout::Group group{items_per_group(out.source), out.target.subgroup_size};
    out.for_each_vector(layout::blocked(row, 0, {run, run}, group), row, [&](const Points& points) {
      FlatVector{out, points[0][0].emit(out), width, true}.store(out.source[statement.root]);
    });
    return;
  }
  count_to(out, vectors, "v", largest_divisor(vectors, out.count_copies(statement, true)),
           [&](Id counter) {
             const Id position = out.add(Opcode::mul, {counter, out.index_constant(width)});
             FlatVector{out, position, width, false}.store(out.source[statement.root]);
           });
}

}  // namespace tw::passes
