#include <algorithm>
#include <memory>
#include <tuple>

#include "kernels/attention_kernel.hpp"
#include "kernels/memo.hpp"
#include "tilewright/kernels/launchers.hpp"
#include "tilewright/stages.hpp"

namespace tw::kernels {
namespace {

constexpr int out_position = 3;

/// Returns how many parts the keys are split into, which is 1 if they are not split.
std::int64_t count_key_parts(const Target& target, const AttentionPlan& plan, const Shape& queries,
                             std::int64_t keys) {
  const int heads = plan.form.packed_heads(plan.blocks.m);
  const std::int64_t groups =
      queries[0] * (queries[1] / heads) * count_blocks(queries[2], plan.blocks.m / heads);
  // A shorter part would not repay the second launch.
  constexpr std::int64_t min_keys_of_part = 256;
  return count_parts(target, groups, keys / min_keys_of_part);
}

/// Chooses the stages of each launch, and keeps their kernels.
class AttentionStages {
 public:
  AttentionStages(Device device, AttentionOptions options)
      : device_{std::move(device)}, options_{std::move(options)} {}

  [[nodiscard]] std::int64_t argument_count() const {
    return log_sum_exp_position() + (options_.log_sum_exp ? 1 : 0) + std::ssize(options_.tensors);
  }

  void add_to(const Stages& stages) {
    const Tensor& queries = stages.tensor(0);
    const Shape& values = stages.tensor(2).shape();
    const AttentionPlan plan = plan_attention(device_.target(), {queries.type(), queries.shape()},
                                              values, stages.location());
    Shape shape = queries.shape();
    shape.back() = values.back();
    // Shapes that do not match go to the whole kernel, whose errors show the caller's own tensors.
    const std::int64_t count = stages.tensor(out_position).shape() == shape
                                   ? count_key_parts(device_.target(), plan, shape, values[2])
                                   : 1;
    if (count == 1) {
      stages.add(launcher(Role::whole, plan, stages.location()), stages.arguments());
      return;
    }
    shape.insert(shape.begin(), count);
    const Tensor acc = stages.temporary(f32, shape);
    shape.back() = 2;
    const Tensor weights = stages.temporary(f32, shape);

    std::vector<Argument> inputs{stages.arguments().begin(), stages.arguments().end()};
    std::vector<Argument> results{inputs[0], inputs[1], inputs[2],
                                  acc,       weights,   inputs[out_position]};
    if (options_.log_sum_exp) {
      results.push_back(inputs[log_sum_exp_position()]);
      inputs.erase(inputs.begin() + log_sum_exp_position());
    }
    inputs[out_position] = weights;
    inputs.insert(inputs.begin() + out_position, acc);
    stages.add(launcher(Role::parts, plan, stages.location()), inputs);
    stages.add(launcher(Role::join, {plan.form, {}}, stages.location()), results);
  }

 private:
  enum class Role : std::uint8_t { whole, parts, join };

  [[nodiscard]] int log_sum_exp_position() const {
    return out_position + 1 + (options_.mask ? 1 : 0) + (options_.lengths ? 1 : 0);
  }

  const Launcher& launcher(Role role, const AttentionPlan& plan, SourceLocation location) {
    const auto write = [&](Blocks blocks) {
      return write_for(location, [&] {
        if (role == Role::join) return write_attention_join(plan.form, options_);
        return role == Role::whole ? write_attention(plan.form, options_, blocks)
                                   : write_attention_parts(plan.form, options_, blocks);
      });
    };
    return launchers_.get({role, plan.form, plan.blocks.m, plan.blocks.n}, [&] {
      return device_.compile(
          write(role == Role::join ? Blocks{} : shrink_to_fit(device_.target(), plan, write)));
    });
  }

  Device device_;
  AttentionOptions options_;
  Memo<std::tuple<Role, AttentionForm, int, int>, Launcher> launchers_;
};

}  // namespace

Launcher attention_launcher(const Device& device, AttentionOptions options,
                            SourceLocation location) {
  check_attention_options(options, location);
  const auto attention = std::make_shared<AttentionStages>(device, std::move(options));
  return staged_launcher(
      device, "attention", attention->argument_count(),
      [attention](const Stages& stages) { attention->add_to(stages); }, location);
}

}  // namespace tw::kernels
