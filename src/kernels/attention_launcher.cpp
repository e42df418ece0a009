#include <memory>
#include <tuple>

#include "kernels/attention_plan.hpp"
#include "kernels/memo.hpp"
#include "tilewright/kernels/launchers.hpp"
#include "tilewright/stages.hpp"

namespace tw::kernels {
namespace {

constexpr int out_position = 3;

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
    Shape shape = queries.shape();
    if (!shape.empty() && !values.empty()) shape.back() = values.back();
    // Shapes that do not match go to the whole kernel, whose errors show the caller's own tensors.
    const AttentionPlan plan =
        plan_for(queries, values, stages.tensor(out_position).shape() == shape, stages.location());
    if (plan.parts == 1) {
      stages.add(launcher(Role::whole, plan, stages.location()), stages.arguments());
      return;
    }
    shape.insert(shape.begin(), plan.parts);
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

  AttentionPlan plan_for(const Tensor& queries, Shape values, bool may_split,
                         SourceLocation location) {
    // A cache grows by one key at each launch.
    if (values.size() == 4) values[2] = count_blocks(values[2], 16) * 16;
    return *plans_.get({queries.type(), queries.shape(), values, may_split}, [&] {
      return plan_attention(device_.target(), {queries.type(), queries.shape()}, values, options_,
                            may_split, location);
    });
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
  RecentChoices<std::tuple<DataType, Shape, Shape, bool>, AttentionPlan> plans_;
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
