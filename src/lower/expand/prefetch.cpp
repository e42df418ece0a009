#include "lower/expand/prefetch.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <span>

#include "ir/signature.hpp"
#include "lower/expand/elements.hpp"
#include "lower/vectors.hpp"

namespace tw::passes {
namespace {

constexpr std::int64_t cache_line_bytes = 64;
/// The processor finds longer runs by itself. Hints run twice as far ahead.
constexpr std::int64_t longest_short_row_bytes = 1024;
constexpr std::int64_t fewest_hinted_rows = 16;
constexpr std::int64_t least_hinted_store_bytes = 2048;
/// They stay in the second-level cache.
constexpr std::int64_t most_hinted_store_bytes = 65536;
/// A smaller tensor is likely to be in the cache, where hints only cost.
constexpr std::int64_t least_uncached_bytes = std::int64_t{16} << 20;

/// Whether it moves a rectangle of a plain buffer, in a CPU's own code.
bool takes_hints(const Expansion& out, const Op& access) {
  const Function& function = out.source;
  const Id memory = access.operands[operand::memory];
  const std::vector<AccessAxis>& axes = access.get<Access>().axes;
  const auto is_scalar = [&](Id id) { return function.type(id).is_scalar(); };
  return out.features.has_prefetch && access.code != Opcode::atomic &&
         function[memory].code == Opcode::argument &&
         function.signature->arguments[function[memory].position()].space == AddressSpace::global &&
         format_of(function, memory) == TensorFormat{} && facts_of(function, memory).unit_stride &&
         !axes.empty() && axes.back().tile_axis >= 0 &&
         std::ranges::all_of(std::span{access.operands}.subspan(operand::coordinates), is_scalar);
}

std::int64_t element_bytes_of(const Function& function, const Op& access) {
  return bytes_of(function, function.type(access.operands[operand::memory]).element);
}

void emit_prefetch(Expansion& out, const Op& access, const std::vector<Id>& position) {
  std::vector<Id> coordinates;
  for (const AccessAxis& axis : access.get<Access>().axes) {
    const Id start = out.mapped(access.operands[operand::coordinates + coordinates.size()]);
    coordinates.push_back(
        axis.tile_axis < 0 ? start : out.add(Opcode::add, {start, position[axis.tile_axis]}));
  }
  const Id memory = out.mapped(access.operands[operand::memory]);
  out.add(Opcode::prefetch, {memory, emit_offset(out, memory, coordinates)});
}

/// The loop in which a product accumulates, or else the product itself.
Id whole_of(const Expansion& out, const Statement& product) {
  const Id parent = out.nesting.parent(product.root);
  const bool accumulates = parent != no_id && parent > product.destination &&
                           out.source[parent].code == Opcode::for_range &&
                           !out.source[parent].get<Loop>().descending;
  return accumulates ? parent : product.root;
}

/// A store of its size that follows it in straight code, to a place that is known before it starts.
const Op* find_store_of_result(const Expansion& out, const Statement& product) {
  const Id whole = whole_of(out, product);
  const Region& region = out.nesting.region_of(whole);
  for (const Id id : std::span{std::ranges::upper_bound(region, whole), region.end()}) {
    const Op& op = out.source[id];
    if (op.code == Opcode::matmul || !op.regions.empty()) break;
    if (op.code != Opcode::store || !takes_hints(out, op)) continue;
    const auto& how = op.get<Access>();
    const auto is_known = [&](Id each) { return each < whole || splat_of(out.source[each]); };
    const std::int64_t row_bytes =
        how.shape[how.axes.back().tile_axis] * element_bytes_of(out.source, op);
    const bool suits =
        element_count(how.shape) == element_count(product.shape) && row_bytes >= cache_line_bytes &&
        op.operands[operand::memory] < whole &&
        std::ranges::all_of(std::span{op.operands}.subspan(operand::coordinates), is_known);
    return suits ? &op : nullptr;
  }
  return nullptr;
}

std::vector<Id> emit_position(Expansion& out, const Point& point) {
  std::vector<Id> position;
  for (const Affine& coordinate : point) position.push_back(coordinate.emit(out));
  return position;
}

bool advances(const Expansion& out, Id coordinate) {
  return out.source[coordinate].is_loop() || out.nesting.enclosing_loop(coordinate) != no_id;
}

void prefetch_along_rows(Expansion& out, const Op& load) {
  if (load.code != Opcode::load || !takes_hints(out, load)) return;
  const auto& how = load.get<Access>();
  const std::int64_t bytes = element_bytes_of(out.source, load);
  const std::int64_t width = how.shape.back();
  if (!advances(out, load.operands.back()) || rank_of(how.shape) != 2 ||
      how.axes.back().tile_axis != 1 || how.shape[0] < fewest_hinted_rows ||
      width * bytes > cache_line_bytes)
    return;

  const Id memory = out.mapped(load.operands[operand::memory]);
  const Id zero = out.index_constant(0);
  std::vector<Id> last;
  for (int axis = 0; axis < std::ssize(how.axes); ++axis) {
    const Id size = out.add(Opcode::size, {memory}, Axis{axis});
    last.push_back(
        out.add(Opcode::max, {out.add(Opcode::sub, {size, out.index_constant(1)}), zero}));
  }
  const Id is_large = out.add(Opcode::ge, {emit_offset(out, memory, last),
                                           out.index_constant(least_uncached_bytes / bytes)});
  const auto hint_row = [&](Id row) {
    const std::array ahead{row, out.index_constant(2 * cache_line_bytes / bytes)};
    std::vector<Id> at;
    for (const AccessAxis& axis : how.axes) {
      const Id end = last[at.size()];
      const Id start = out.mapped(load.operands[operand::coordinates + at.size()]);
      // Clamped twice, so that no sum can overflow.
      const Id inside = out.add(Opcode::min, {out.add(Opcode::max, {start, zero}), end});
      const Id step = axis.tile_axis < 0 ? zero : ahead.at(axis.tile_axis);
      at.push_back(out.add(Opcode::min, {out.add(Opcode::add, {inside, step}), end}));
    }
    out.add(Opcode::prefetch, {memory, emit_offset(out, memory, at)});
  };
  out.if_then(is_large, [&] { count_to(out, how.shape[0], "row", how.shape[0], hint_row); });
}

}  // namespace

bool is_cheap_move(const Function& function, const Statement& statement) {
  const Op& root = function[statement.root];
  const auto loads_whole_tile = [&](const Leaf& leaf) {
    return function[leaf.id].code == Opcode::load &&
           element_count(function.type(leaf.id).shape) == element_count(statement.shape);
  };
  return root.code == Opcode::store && !is_costly(function, value_given_by(root)) &&
         std::ranges::any_of(statement.leaves, loads_whole_tile);
}

void prefetch_later_row(Expansion& out, const Op& access, const Point& point,
                        std::int64_t rows_at_once) {
  if (!takes_hints(out, access)) return;
  const Shape& shape = access.get<Access>().shape;
  const int inner_axis = access.get<Access>().axes.back().tile_axis;
  int row_axis = rank_of(shape) - 1;
  while (row_axis >= 0 && (row_axis == inner_axis || shape[row_axis] == 1)) --row_axis;
  const std::int64_t row_bytes = shape[inner_axis] * element_bytes_of(out.source, access);
  if (row_axis < 0 || shape[row_axis] < fewest_hinted_rows || row_bytes > longest_short_row_bytes)
    return;
  // A narrow tile of an odd width spans its tensor, so its rows follow one another.
  if (row_bytes < cache_line_bytes && cache_line_bytes % row_bytes != 0) return;

  const std::int64_t ahead =
      std::max(std::min<std::int64_t>(2 * longest_short_row_bytes / row_bytes, 8), rows_at_once);
  std::vector<Id> position = emit_position(out, point);
  position[row_axis] = out.add(
      Opcode::min, {(point[row_axis] + ahead).emit(out), out.index_constant(shape[row_axis] - 1)});
  emit_prefetch(out, access, position);
}

void prefetch_later_columns(Expansion& out, const Statement& statement) {
  if (!out.features.has_prefetch || out.count_copies_in_loop(statement) == 1) return;
  for (std::set<Id> seen; const Leaf& leaf : statement.leaves) {
    if (seen.insert(leaf.id).second) prefetch_along_rows(out, out.source[leaf.id]);
  }
}

void prefetch_later_tile(Expansion& out, const Op& load) {
  constexpr std::int64_t distance_bytes = 8192;
  if (load.code != Opcode::load || !takes_hints(out, load)) return;
  const auto& how = load.get<Access>();
  const Id row = load.operands.end()[-2];
  const std::int64_t bytes = element_bytes_of(out.source, load);
  const std::int64_t rows = how.shape.end()[-2];
  const std::int64_t elements = element_count(how.shape);
  if (!advances(out, row) || rows * how.shape.back() != elements ||
      4 * elements * bytes > distance_bytes)
    return;

  const Id memory = out.mapped(load.operands[operand::memory]);
  const Id size = out.add(Opcode::size, {memory}, Axis{static_cast<int>(how.axes.size()) - 2});
  const Id room = out.add(
      Opcode::sub, {out.add(Opcode::sub, {size, out.index_constant(rows)}), out.mapped(row)});
  const Id ahead =
      out.add(Opcode::min, {room, out.index_constant(distance_bytes / bytes / how.shape.back())});
  const Id first =
      out.add(Opcode::add, {offset_at(out, load, Point(how.shape.size())),
                            out.add(Opcode::mul, {ahead, out.index_constant(how.shape.back())})});
  for (std::int64_t done = 0; done < elements; done += cache_line_bytes / bytes)
    out.add(Opcode::prefetch, {memory, out.add(Opcode::add, {first, out.index_constant(done)})});
}

Id find_store_to_prefetch(const Expansion& out, const Statement& statement) {
  const Function& function = out.source;
  const Op& root = function[statement.root];
  if (out.target.kind != Target::Kind::cpu || root.code != Opcode::write || root.has<Slice>() ||
      !is_costly(function, root.operands[1])) {
    return no_id;
  }
  // It has to follow in straight code.
  for (Id id = statement.root; id < std::ssize(function.ops) && function[id].regions.empty();
       ++id) {
    const Op& store = function[id];
    if (store.code != Opcode::store) continue;
    const std::int64_t bytes = element_count(statement.shape) * element_bytes_of(function, store);
    const bool suits =
        takes_hints(out, store) && store.get<Access>().shape == statement.shape &&
        bytes >= least_hinted_store_bytes && bytes <= most_hinted_store_bytes &&
        store.operands[operand::memory] < statement.root &&
        std::ranges::max(std::span{store.operands}.subspan(operand::coordinates)) < statement.root;
    return suits ? id : no_id;
  }
  return no_id;
}

void prefetch_element(Expansion& out, const Op& access, const Point& point) {
  out.if_then(lies_inside(out, access),
              [&] { emit_prefetch(out, access, emit_position(out, point)); });
}

ResultPrefetch::ResultPrefetch(Expansion& out, const Statement& product)
    : out_{out},
      layout_{*out.source[product.root].layout},
      store_{layout_.item_count() == 1 ? find_store_of_result(out, product) : nullptr} {
  if (store_ == nullptr) return;
  for (const Id each : std::span{store_->operands}.subspan(operand::coordinates)) {
    const std::optional<Scalar> value = splat_of(out.source[each]);
    origin_.push_back(value ? out.constant(*value) : out.mapped(each));
  }
  is_wanted_ = out.constant(true);
  const Id loop = whole_of(out, product);
  if (loop == product.root) return;
  // Earlier iterations would only push their operands out of the cache.
  const auto bound = [&](int position) { return out.mapped(out.source[loop].operands[position]); };
  is_wanted_ = out.add(Opcode::ge, {bound(2), out.add(Opcode::sub, {bound(1), out.mapped(loop)})});
}

void ResultPrefetch::emit(const Point& corner) const {
  if (store_ == nullptr) return;
  Shape rows = store_->get<Access>().shape;
  rows[store_->get<Access>().axes.back().tile_axis] = 1;
  const std::int64_t all = element_count(rows);
  const std::int64_t each = ceil_div(all, layout_.count(layout::Level::loop));

  Divider divider{out_};
  Affine share;
  for (const layout::Digit& digit : layout_.digits()) {
    if (digit.level == layout::Level::loop)
      share = share * digit.extent + divider.quotient(corner[digit.axis], digit.stride);
  }
  out_.if_then(is_wanted_, [&] {
    count_to(out_, each, "row", 1, [&](Id counter) {
      const Affine row = share * each + Affine::counter(counter, each);
      out_.if_then(out_.is_within({row}, {all}),
                   [&] { prefetch_row(through_reshape({all}, rows, {row}, divider)); });
    });
  });
}

void ResultPrefetch::prefetch_row(const Point& position) const {
  const auto& how = store_->get<Access>();
  const Id memory = out_.mapped(store_->operands[operand::memory]);
  std::vector<Id> coordinates = origin_;
  Id inside = out_.constant(true);
  Id room = no_id;
  for (int axis = 0; axis < std::ssize(coordinates); ++axis) {
    const int tile_axis = how.axes[axis].tile_axis;
    const Id step = tile_axis < 0 ? out_.index_constant(0) : position[tile_axis].emit(out_);
    const Id start = out_.add(Opcode::max, {coordinates[axis], out_.index_constant(0)});
    room = out_.add(Opcode::sub, {out_.add(Opcode::size, {memory}, Axis{axis}), start});
    inside = out_.both(inside, out_.add(Opcode::lt, {step, room}));
    coordinates[axis] = out_.add(Opcode::add, {start, out_.add(Opcode::min, {step, room})});
  }
  out_.if_then(inside, [&] {
    const Id first = emit_offset(out_, memory, coordinates);
    const Id length = out_.index_constant(how.shape[how.axes.back().tile_axis]);
    const Id line = out_.index_constant(cache_line_bytes / element_bytes_of(out_.source, *store_));
    out_.for_range(out_.index_constant(0), out_.add(Opcode::min, {length, room}), line,
                   {.unroll = 1}, [&](Id column) {
                     out_.add(Opcode::prefetch, {memory, out_.add(Opcode::add, {first, column})});
                   });
  });
}

}  // namespace tw::passes
