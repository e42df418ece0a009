#include <memory>
#include <tuple>

#include "kernels/memo.hpp"
#include "kernels/reduce_kernel.hpp"
#include "tilewright/kernels/launchers.hpp"
#include "tilewright/stages.hpp"

namespace tw::kernels {
namespace {

/// Returns how many parts the axis is split into, which is 1 if it is not split.
std::int64_t count_axis_parts(const Target& target, const ReduceForm& form, const Shape& shape) {
  const Shape results = results_of_group(form, reduce_blocks(target, form, shape));
  std::int64_t groups = 1;
  std::int64_t elements_of_group = shape[form.axis];
  for (int axis = 0; axis < form.rank; ++axis) {
    if (axis == form.axis) continue;
    groups *= count_blocks(shape[axis], results[axis]);
    elements_of_group *= std::min(shape[axis], results[axis]);
  }
  // A shorter part would not repay the second launch.
  const std::int64_t min_elements_of_part = is_cpu(target) ? 1 << 17 : 1 << 14;
  return count_parts(target, groups, elements_of_group / min_elements_of_part);
}

/// Chooses the stages of each launch, and keeps their kernels.
class ReduceStages {
 public:
  ReduceStages(Device device, Reduction reduction, int axis)
      : device_{std::move(device)}, reduction_{reduction}, axis_{axis} {}

  void add_to(const Stages& stages) {
    const Tensor& src = stages.tensor(0);
    const Tensor& dst = stages.tensor(1);
    const SourceLocation location = stages.location();
    ReduceForm form = form_of_reduce({src.type(), src.shape()}, reduction_, axis_, location);
    Shape shape = src.shape();
    shape[form.axis] = 1;
    // Shapes that do not match go to the whole kernel, whose errors show the caller's own tensors.
    if (dst.shape() == shape)
      shape[form.axis] = count_axis_parts(device_.target(), form, src.shape());
    if (shape[form.axis] == 1) {
      stages.add(launcher(form, src.shape(), location), stages.arguments());
      return;
    }
    const Tensor parts = stages.temporary(form.partial_type(), shape);
    form.stage = ReduceForm::Stage::parts;
    stages.add(launcher(form, src.shape(), location), {src, parts});
    form.stage = ReduceForm::Stage::join;
    stages.add(launcher(form, shape, location), {src, parts, dst});
  }

 private:
  const Launcher& launcher(const ReduceForm& form, const Shape& shape, SourceLocation location) {
    const Blocks blocks = reduce_blocks(device_.target(), form, shape);
    return launchers_.get({form, blocks.m, blocks.n, blocks.k}, [&] {
      return device_.compile(write_for(location, [&] { return write_reduce(form, blocks); }));
    });
  }

  Device device_;
  Reduction reduction_;
  int axis_;
  Memo<std::tuple<ReduceForm, int, int, int>, Launcher> launchers_;
};

}  // namespace

Launcher reduce_launcher(const Device& device, Reduction reduction, int axis,
                         SourceLocation location) {
  (void)reduce(device.target(), any_sizes(f32, 6), reduction, axis, location);  // It checks both.
  const auto reduce = std::make_shared<ReduceStages>(device, reduction, axis);
  return staged_launcher(
      device, "reduce", 2, [reduce](const Stages& stages) { reduce->add_to(stages); }, location);
}

}  // namespace tw::kernels
