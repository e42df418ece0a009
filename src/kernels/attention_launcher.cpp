#include <algorithm>
#include <memory>
#include <tuple>

#include "kernels/attention_kernel.hpp"
#include "kernels/cost_model.hpp"
#include "kernels/memo.hpp"
#include "tilewright/kernels/launchers.hpp"
#include "tilewright/stages.hpp"

namespace tw::kernels {
namespace {

constexpr int out_position = 3;
constexpr std::int64_t least_keys_of_part = 256;

/// Returns how many parts the keys are split into, which is 1 if they are not split.
std::int64_t count_key_parts(const Target& target, const AttentionPlan& plan, const Tensor& queries,
                             const Shape& values) {
  const Shape& shape = queries.shape();
  const int heads = plan.form.packed_heads(plan.blocks.m);
  const std::int64_t groups =
      shape[0] * (shape[1] / heads) * count_blocks(shape[2], plan.blocks.m / heads);
  if (groups == 0 || groups >= 2L * target.compute_units) return 1;
  const std::int64_t keys = values[2];
  const std::int64_t row = std::max<std::int64_t>(shape[3] + values[3], 1);
  // A group streams its keys and values, and multiplies its queries by them.
  const auto estimate = [&](std::int64_t parts) {
    const Stream stream{
        queries.type(), {keys, row}, {.reduced_axis = 0, .order = {0, 1}}, groups, parts};
    const Blocks product{plan.blocks.m, static_cast<int>(row), plan.blocks.n};
    return PartsEstimate{
        std::max(stream_cycles(target, stream, {plan.blocks.n, row}),
                 product_cycles(target, queries.type(), groups * parts, count_blocks(keys, parts),
                                product)),
        static_cast<double>(groups),
        static_cast<double>(shape[0] * shape[1] * shape[2] * values[3]) * sizeof(float)};
  };
  return choose_parts(target, keys / least_keys_of_part, estimate);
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
    const std::int64_t count =
        stages.tensor(out_position).shape() == shape ? parts_for(plan, queries, values) : 1;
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

  std::int64_t parts_for(const AttentionPlan& plan, const Tensor& queries, Shape values) {
    // A cache grows by one key at each launch.
    values[2] -= values[2] % least_keys_of_part;
    if (values[2] == 0) return 1;
    return *parts_.get({queries.type(), queries.shape(), values},
                       [&] { return count_key_parts(device_.target(), plan, queries, values); });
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
  RecentChoices<std::tuple<DataType, Shape, Shape>, std::int64_t> parts_;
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
