#include <bit>

#include "support/limits.hpp"
#include "tilewright/kernel_writer.hpp"
#include "writer/combiner.hpp"

namespace tw {
namespace {

using namespace writer;

/// Runs of `size` work-items, checked against the kernel's group size.
class Subgroups {
 public:
  Subgroups(const Emitter& emit, int size) : emit_{emit}, size_{size} {
    const auto& group_size = emit.builder().function().group_size;
    if (!group_size) emit.refuse("call set_group_size first");
    group_size_ = *group_size;
    const int items = group_size_[0] * group_size_[1] * group_size_[2];
    if (size < 1 || !std::has_single_bit(static_cast<unsigned>(size)) || items % size != 0) {
      emit.refuse("the size must be a power of two that divides the group's {} work-items, not {}",
                  items, size);
    }
  }

  [[nodiscard]] Id lane() const {
    Id flat = local_id(0);
    int stride = group_size_[0];
    for (int dimension = 1; dimension < 3 && stride % size_ != 0; ++dimension) {
      const Id offset =
          emit_.apply(Opcode::mul, {local_id(dimension), emit_.index_constant(stride)});
      flat = emit_.apply(Opcode::add, {flat, offset});
      stride *= group_size_.at(dimension);
    }
    return emit_.apply(Opcode::bit_and, {flat, emit_.index_constant(size_ - 1)});
  }

  /// A value that work-items can exchange.
  [[nodiscard]] Id use(const Operand& operand) const {
    const Id value = emit_.use(operand);
    if (emit_.scope(value) == ir::Scope::group) {
      emit_.refuse("it takes a value of each work-item, not a group tile");
    }
    if (element_count(emit_.shape(value)) > limits::shuffled_tile_elements) {
      emit_.refuse("the shape {} passes the limit of {} elements for a subgroup operation",
                   to_string(emit_.shape(value)), limits::shuffled_tile_elements);
    }
    return value;
  }

  [[nodiscard]] Id shuffle(Id value, Id lane) const {
    const Shape shape = emit_.shape(value);
    if (shape.empty())
      return emit_.builder().add(Opcode::shuffle, {value, lane}, ir::SubgroupSize{size_});

    const auto type = ir::Type::value(emit_.element(value), shape, ir::Scope::item);
    const Id shuffled = emit_.builder().variable(type, "shuffled");
    for (std::int64_t flat = 0; flat < element_count(shape); ++flat) {
      Shape at = dense_strides(shape);
      for (int axis = 0; axis < rank_of(shape); ++axis) at[axis] = flat / at[axis] % shape[axis];
      emit_.write({emit_.handle(shuffled), at, {}}, shuffle(emit_.view(value, at, {}), lane));
    }
    return emit_.builder().read(shuffled);
  }

  /// A butterfly: `merge(own, other, own_is_earlier)` joins two neighbouring runs of lanes.
  template <class Merge>
  [[nodiscard]] Value reduce(Id value, const Merge& merge) const {
    const Id own_lane = lane();
    for (std::int64_t distance = 1; distance < size_; distance *= 2) {
      const Id partner = emit_.apply(Opcode::bit_xor, {own_lane, emit_.index_constant(distance)});
      const Id other = shuffle(value, partner);
      value = merge(value, other, emit_.apply(Opcode::lt, {own_lane, partner}));
    }
    return emit_.value(value);
  }

 private:
  [[nodiscard]] Id local_id(int dimension) const {
    return emit_.builder().add(Opcode::local_id, {}, ir::Dimension{dimension});
  }

  const Emitter& emit_;
  int size_;
  std::array<int, 3> group_size_{};
};

Value reduce_with(Opcode combiner, const Emitter& emit, const Operand& operand, int size) {
  const Subgroups subgroups{emit, size};
  Id value = subgroups.use(operand);
  const DataType type = emit.element(value);
  if (type == boolean) emit.refuse("it takes numbers, not bool; convert with cast");
  if (combiner == Opcode::add) value = emit.builder().cast(value, accumulator_of(type));
  return subgroups.reduce(value, [&](Id own, Id other, Id /*own_is_earlier*/) {
    return emit.apply(combiner, {own, other});
  });
}

}  // namespace

Value KernelWriter::subgroup_lane(int size, SourceLocation location) {
  const Emitter emit{"subgroup_lane", state_, location};
  return emit.value(Subgroups{emit, size}.lane());
}

Value KernelWriter::subgroup_shuffle(const Operand& value, const Operand& lane, int size) {
  const Emitter emit{"subgroup_shuffle", state_, {value, lane}};
  const Subgroups subgroups{emit, size};
  const Id own = subgroups.use(value);
  return emit.value(subgroups.shuffle(own, emit.use_as_scalar_index(lane, "the lane")));
}

Value KernelWriter::subgroup_sum(const Operand& value, int size) {
  return reduce_with(Opcode::add, {"subgroup_sum", state_, {value}}, value, size);
}

Value KernelWriter::subgroup_min(const Operand& value, int size) {
  return reduce_with(Opcode::min, {"subgroup_min", state_, {value}}, value, size);
}

Value KernelWriter::subgroup_max(const Operand& value, int size) {
  return reduce_with(Opcode::max, {"subgroup_max", state_, {value}}, value, size);
}

Value KernelWriter::subgroup_reduce(const Operand& value, int size, const Combiner& combine) {
  const Emitter emit{"subgroup_reduce", state_, {value}};
  const Subgroups subgroups{emit, size};
  return subgroups.reduce(subgroups.use(value), [&](Id own, Id other, Id own_is_earlier) {
    const Id earlier = emit.apply(Opcode::select, {own_is_earlier, own, other});
    const Id later = emit.apply(Opcode::select, {own_is_earlier, other, own});
    return call_combiner(emit, combine, earlier, later);
  });
}

}  // namespace tw
