#include "kernels/primitives/primitive.hpp"

namespace tw::kernels {
namespace {

/// The compiler gives each group a copy of the counts, if they fit its local memory.
Kernel write_count_bins(const Target& target, const TensorInfo& info, std::int64_t bins,
                        const ElementFunction& bin_of, const Partition& partition) {
  KernelWriter w{"count_bins"};
  const auto src = w.declare_tensor_argument("src", info);
  const auto counts = w.declare_tensor_argument("counts", {i32, {bins}});
  const OwnPart part{w, partition, src, w.declare_tensor_argument("parts", {u8, info.shape})};
  if (is_cpu(target) && !bin_of) {
    // With nothing to compute, a vector would only be taken apart again.
    w.for_range(part.first(), part.end(), 1, [&](const Value& place) {
      w.atomic(Atomic::add, counts, 1,
               {w.load(src, part.at(place), {}, Sampler{}.border(Border::unchecked))});
    });
    return w.emit_kernel();
  }
  part.for_each_step([&](const Value& start) {
    const Value elements = part.load(src, start);
    w.atomic(Atomic::add, counts, 1, {bin_of ? bin_of(elements) : elements},
             Sampler{}.mask(part.is_inside(start)));
  });
  return w.emit_kernel();
}

void add_count_bins(const Primitive& launch, const ElementFunction& bin_of) {
  const Tensor& given = launch.stages.tensor(0);
  const Tensor& counts = launch.stages.tensor(1);
  launch.require(counts.type() == i32 && counts.shape().size() == 1,
                 "argument 1 must be a row of i32");
  const Tensor src =
      is_dense(given) ? reshaped(given, {1, given.element_count()}) : launch.lines(0);
  const Partition partition{launch.target, src.shape(), elements_at_a_time(launch.target), false};
  constexpr int most_in_local_memory = 4096;
  const std::int64_t bins = counts.shape()[0] <= most_in_local_memory && counts.shape()[0] > 0
                                ? counts.shape()[0]
                                : dynamic;
  launch.clear(counts);
  launch.add(fmt::format("bins{}/{}", bins, partition.key()),
             [&] { return write_count_bins(launch.target, like(src), bins, bin_of, partition); },
             {src, counts, launch.temporary(u8, src, partition.parts), partition.share});
}

}  // namespace

Launcher count_bins(const Device& device, ElementFunction bin_of, SourceLocation location) {
  const auto add_stages = [bin_of = std::move(bin_of)](const Primitive& launch) {
    add_count_bins(launch, bin_of);
  };
  return make_primitive(device, "count_bins", 2, add_stages, location);
}

}  // namespace tw::kernels
