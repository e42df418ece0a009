#include "kernels/primitives/primitive.hpp"

namespace tw::kernels {
namespace {

/// The elements, and what says which of them stay.
class Sieve {
 public:
  Sieve(KernelWriter& w, const TensorInfo& info, const ElementFunction& keeps)
      : src{w.declare_tensor_argument("src", info)}, keeps_{keeps} {
    if (!keeps) mask_.emplace(w.declare_tensor_argument("mask", {boolean, info.shape}));
  }

  [[nodiscard]] Value keeps(const OwnPart& part, const Value& start, const Value& elements) const {
    return mask_ ? part.load(*mask_, start) : part.is_inside(start) & keeps_(elements);
  }

  TensorOperand src;

 private:
  const ElementFunction& keeps_;
  std::optional<TensorOperand> mask_;
};

Kernel write_count(const TensorInfo& info, const ElementFunction& keeps,
                   const Partition& partition) {
  KernelWriter w{"count_kept"};
  const Sieve sieve{w, info, keeps};
  const auto counts = w.declare_tensor_argument("counts", {i32, info.shape});
  const OwnPart part{w, partition, sieve.src, counts};
  auto kept = w.declare_tile("kept", {i32, part.shape(partition.step)}, 0);
  part.for_each_step([&](const Value& start) {
    kept += cast(sieve.keeps(part, start, part.load(sieve.src, start)), i32);
  });
  w.store(counts, reduce_sum(kept, -1), part.at(part.number()));
  return w.emit_kernel();
}

/// A step's elements close up in local memory, with no branch, and leave from there side by side.
Kernel write_compact(const TensorInfo& info, const ElementFunction& keeps,
                     const Partition& partition) {
  KernelWriter w{"compact"};
  const Sieve sieve{w, info, keeps};
  const auto counts = w.declare_tensor_argument("counts", {i32, info.shape});
  const auto dst = w.declare_tensor_argument("dst", info);
  const auto totals = w.declare_tensor_argument("totals", {i32, info.shape});
  const OwnPart part{w, partition, sieve.src, counts};
  const int step = partition.step;
  const auto closed = w.declare_local_tile("closed", {info.type, {step}});
  const Sampler inside = Sampler{}.border(Border::unchecked);
  auto cursor = w.declare_tile(
      "cursor", {i32}, partition.parts > 1 ? only(part.sum_before(counts)) : w.constant(i32, 0));
  part.for_each_step([&](const Value& start) {
    const Value elements = part.load(sieve.src, start);
    const Value stays = cast(sieve.keeps(part, start, elements), i32);
    const Value ranks = scan_sum(stays, -1);
    const Value count = only(reduce_sum(stays, -1));
    const Value places = cast(part.places(step), i32);
    w.store(closed, elements, {select(stays != 0, ranks - 1, count + places - ranks)}, inside);
    w.store(dst, w.load(closed, {0}, part.shape(step), inside), part.at(cursor),
            Sampler{}.mask(places < count));
    cursor += count;
  });
  w.if_then(part.number() == counts.dim(-1) - 1, [&] { w.store(totals, cursor, part.at(0)); });
  return w.emit_kernel();
}

void add_compaction(const Primitive& launch, const ElementFunction& keeps) {
  const Tensor src = launch.lines(0);
  const std::int64_t length = src.shape().back();
  launch.require(length <= std::numeric_limits<std::int32_t>::max(),
                 "a line of {} is too long to count in i32", length);
  const Partition partition{launch.target, src.shape(), elements_at_a_time(launch.target), false};
  std::vector<Argument> arguments{src};
  if (!keeps) arguments.emplace_back(launch.lines(3, boolean, length));
  arguments.insert(arguments.end(), {launch.temporary(i32, src, partition.parts), partition.share});
  if (partition.parts > 1)
    launch.add(
        "count" + partition.key(), [&] { return write_count(like(src), keeps, partition); },
        arguments);
  arguments.insert(arguments.end() - 1,
                   {launch.lines(1, src.type(), dynamic), launch.lines(2, i32, 1)});
  launch.add(
      "compact" + partition.key(), [&] { return write_compact(like(src), keeps, partition); },
      arguments);
}

}  // namespace

Launcher compact(const Device& device, ElementFunction keeps, SourceLocation location) {
  const int arguments = keeps ? 3 : 4;
  const auto add_stages = [keeps = std::move(keeps)](const Primitive& launch) {
    add_compaction(launch, keeps);
  };
  return make_primitive(device, "compact", arguments, add_stages, location);
}

}  // namespace tw::kernels
