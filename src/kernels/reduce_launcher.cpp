#include <memory>
#include <optional>
#include <tuple>

#include "kernels/memo.hpp"
#include "kernels/reduce_kernel.hpp"
#include "tilewright/kernels/launchers.hpp"
#include "tilewright/stages.hpp"

namespace tw::kernels {
namespace {

/// Chooses the stages of each launch, and keeps their kernels.
class ReduceStages {
 public:
  ReduceStages(Device device, Reduction reduction, int axis)
      : device_{std::move(device)}, reduction_{reduction}, axis_{axis} {}

  void add_to(const Stages& stages) {
    const Tensor& src = stages.tensor(0);
    const Tensor& dst = stages.tensor(1);
    const SourceLocation location = stages.location();
    const ReduceForm form = form_of_reduce({src.type(), src.shape()}, reduction_, axis_, location);
    Shape shape = src.shape();
    shape[form.axis] = 1;
    // Shapes that do not match go to the whole kernel, whose errors show the caller's own tensors.
    const bool may_split = dst.shape() == shape;
    const auto plan = plans_.get({src.type(), src.shape(), may_split},
                                 [&] { return choose(form, src.shape(), may_split, location); });
    if (!plan->join) {
      stages.add(plan->first, stages.arguments());
      return;
    }
    shape[form.axis] = plan->parts;
    const Tensor parts = stages.temporary(form.partial_type(), shape);
    stages.add(plan->first, {src, parts});
    stages.add(*plan->join, {src, parts, dst});
  }

 private:
  struct Plan {
    Launcher first;
    std::int64_t parts = 1;
    std::optional<Launcher> join{};
  };

  Plan choose(ReduceForm form, Shape shape, bool may_split, SourceLocation location) {
    constexpr std::int64_t least_length_of_part = 64;
    const Target& target = device_.target();
    const Split<Blocks> split = plan_reduce(
        target, form, {form.type, shape}, may_split ? shape[form.axis] / least_length_of_part : 1);
    if (split.parts == 1) return {launcher(form, split.blocks, location)};
    form.stage = ReduceForm::Stage::parts;
    const Launcher first = launcher(form, split.blocks, location);
    form.stage = ReduceForm::Stage::join;
    shape[form.axis] = split.parts;
    const Blocks blocks = plan_reduce(target, form, {form.partial_type(), shape}).blocks;
    return {first, split.parts, launcher(form, blocks, location)};
  }

  const Launcher& launcher(const ReduceForm& form, Blocks blocks, SourceLocation location) {
    return launchers_.get({form, blocks.m, blocks.n, blocks.k}, [&] {
      return device_.compile(write_for(location, [&] { return write_reduce(form, blocks); }));
    });
  }

  Device device_;
  Reduction reduction_;
  int axis_;
  RecentChoices<std::tuple<DataType, Shape, bool>, Plan> plans_;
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
