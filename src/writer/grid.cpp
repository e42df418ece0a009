#include <algorithm>
#include <limits>

#include "support/limits.hpp"
#include "tilewright/kernel_writer.hpp"
#include "writer/host_expression.hpp"

namespace tw {
namespace {

using namespace writer;

void check_grid_is_unset(const Emitter& emit) {
  emit.check_top_level();
  const ir::Signature& signature = emit.state().signature;
  if (signature.cover) emit.refuse("the grid is already fixed by cover");
  if (!signature.group_counts.empty()) emit.refuse("the grid is already fixed by set_grid");
}

void check_suits_cover(const Emitter& emit, const std::array<int, 3>& group_size) {
  if (group_size[1] == 1 && group_size[2] == 1) return;
  emit.refuse("a cover takes a group size of one dimension, not {} x {} x {}", group_size[0],
              group_size[1], group_size[2]);
}

void check_dimensions(const Emitter& emit, std::size_t count) {
  if (count < 1 || count > 3) emit.refuse("it takes 1, 2 or 3 dimensions, not {}", count);
}

Value query(Opcode code, const std::shared_ptr<WriterState>& state, int dimension,
            SourceLocation location) {
  const Emitter emit{ir::info(code).name, state, location};
  return emit.value(emit.builder().add(code, {}, ir::Dimension{dimension}));
}

}  // namespace

std::vector<Value> KernelWriter::cover_origin(const TensorOperand& tensor, const Shape& tile,
                                              Scope scope, SourceLocation location) {
  const Emitter emit{"cover", state_, location};
  check_grid_is_unset(emit);
  const ir::Op covered = emit.builder()[emit.use(tensor)];
  if (covered.code != Opcode::argument) {
    emit.refuse("it takes a tensor argument, and '{}' is a local tile", covered.name);
  }
  if (tile.size() != covered.type.shape.size()) {
    emit.refuse("a tile of shape {} does not have the rank of '{}', of shape {}", to_string(tile),
                covered.name, to_string(covered.type.shape));
  }
  for (const std::int64_t extent : tile) {
    if (extent < 1 || extent > limits::group_tile_elements) {
      emit.refuse("a tile's extents must be from 1 to {}, not {}", limits::group_tile_elements,
                  extent);
    }
  }
  if (const auto& size = emit.builder().function().group_size) check_suits_cover(emit, *size);

  const bool is_packed = emit.is_packed(emit.use(tensor));
  Shape stored_tile = tile;
  if (is_packed && tile.back() % 2 != 0) {
    emit.refuse("'{}' has two {} in a byte, so the tile's rows need an even length, not {}",
                covered.name, name_of(tensor.type()), tile.back());
  }
  if (is_packed) stored_tile.back() /= 2;

  state_->default_scope = scope_in_ir(scope);
  state_->signature.cover = ir::Cover{covered.position(), stored_tile, state_->default_scope};
  const auto type =
      ir::Type::value(index, {}, scope == Scope::group ? ir::Scope::uniform : ir::Scope::item);
  std::vector<Value> origin;
  origin.reserve(tile.size());
  for (int axis = 0; axis < rank_of(tile); ++axis) {
    Id start = emit.builder().add(Opcode::tile_origin, {}, ir::Axis{axis}, type);
    if (is_packed && axis + 1 == rank_of(tile))
      start = emit.apply(Opcode::mul, {start, emit.index_constant(2)});
    origin.push_back(emit.value(start));
  }
  return origin;
}

Coords KernelWriter::cover(const TensorOperand& tensor, const Shape& tile, Scope scope,
                           SourceLocation location) {
  Coords origin;
  for (const Value& coordinate : cover_origin(tensor, tile, scope, location)) {
    origin.emplace_back(coordinate, SourceLocation{});
  }
  return origin;
}

Value KernelWriter::overlapping_origin(const TensorOperand& tensor, const Operand& coordinate,
                                       std::int64_t width, SourceLocation location) {
  const Emitter emit{"overlapping_origin", state_, location};
  if (width < 1) emit.refuse("the width must be positive, not {}", width);
  const Id memory = emit.use(tensor);
  const Id at = emit.use_as_scalar_index(coordinate, "the coordinate");
  const Id size = emit.extent(memory, emit.axis(-1, tensor.rank()));
  const Id step = emit.index_constant(width);
  const Id missing = emit.apply(Opcode::sub, {step, emit.apply(Opcode::rem, {size, step})});
  const Id moved = emit.apply(Opcode::sub, {at, emit.apply(Opcode::rem, {missing, step})});
  return emit.value(emit.apply(Opcode::max, {moved, emit.index_constant(0)}));
}

void KernelWriter::set_grid(const std::vector<Operand>& group_counts, SourceLocation location) {
  const Emitter emit{"set_grid", state_, location};
  check_grid_is_unset(emit);
  check_dimensions(emit, group_counts.size());
  std::vector<ir::HostExpression> counts;
  for (const Operand& given : group_counts) {
    const Id count = emit.use_as_scalar_index(given, "a group count");
    if (const auto known = ir::splat_of(emit.builder()[count]); known && as_int(*known) < 0) {
      emit.refuse("a group count must not be negative, as {} is", as_int(*known));
    }
    counts.push_back(host_expression(emit, count));
  }
  state_->signature.group_counts = std::move(counts);
}

void KernelWriter::set_group_size(const std::vector<int>& size, SourceLocation location) {
  const Emitter emit{"set_group_size", state_, location};
  emit.check_top_level();
  check_dimensions(emit, size.size());
  std::optional<std::array<int, 3>>& group_size = emit.builder().function().group_size;
  if (group_size) emit.refuse("the group size is already set");

  int room = std::numeric_limits<int>::max();
  for (const int extent : size) {
    if (extent < 1) emit.refuse("a size must be positive, not {}", extent);
    if (extent > room) emit.refuse("the number of work-items in a group must fit an int");
    room /= extent;
  }
  std::array padded{1, 1, 1};
  std::ranges::copy(size, padded.begin());
  if (state_->signature.cover) check_suits_cover(emit, padded);
  group_size = padded;
}

Value KernelWriter::global_id(int dimension, SourceLocation location) {
  return query(Opcode::global_id, state_, dimension, location);
}

Value KernelWriter::local_id(int dimension, SourceLocation location) {
  return query(Opcode::local_id, state_, dimension, location);
}

Value KernelWriter::group_id(int dimension, SourceLocation location) {
  return query(Opcode::group_id, state_, dimension, location);
}

Value KernelWriter::local_size(int dimension, SourceLocation location) {
  return query(Opcode::local_size, state_, dimension, location);
}

Value KernelWriter::group_count(int dimension, SourceLocation location) {
  return query(Opcode::group_count, state_, dimension, location);
}

Value KernelWriter::global_size(int dimension, SourceLocation location) {
  const Operand groups{group_count(dimension, location), location};
  return groups * local_size(dimension, location);
}

}  // namespace tw
