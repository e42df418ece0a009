#include "tilewright/launcher.hpp"

#include "runtime/errors.hpp"
#include "runtime/launch/launchable.hpp"
#include "runtime/launch/plan.hpp"
#include "support/diagnostics.hpp"

namespace tw {
namespace {

using runtime::Plan;

std::shared_ptr<Plan> plan_launch(const Launcher& launcher, std::span<const Argument> arguments,
                                  Plan::Purpose purpose, SourceLocation location) {
  runtime::Launchable& kernel = *runtime::Internals::kernel(launcher);
  auto plan = std::make_shared<Plan>(kernel.device(), purpose);
  kernel.add_to(*plan, arguments, runtime::Internals::options(launcher).window, location);
  return plan;
}

}  // namespace

Launcher::Launcher(std::shared_ptr<runtime::Launchable> kernel, runtime::LaunchOptions options)
    : kernel_{std::move(kernel)},
      options_{std::make_shared<const runtime::LaunchOptions>(std::move(options))} {}

Event Launcher::launch(std::span<const Argument> arguments, SourceLocation location) const {
  return runtime::blame(location, [&] {
    kernel_->device().programs().save();  // A host may never call one of our waits.
    return kernel_->launch(arguments, *options_, location);
  });
}

PreparedLaunch Launcher::prepare(const std::vector<Argument>& arguments,
                                 SourceLocation location) const {
  return runtime::blame(location, [&] {
    const auto plan = plan_launch(*this, arguments, Plan::Purpose::replay, location);
    plan->wait_for(options_->after);
    runtime::CommandList& commands = plan->record(kernel_->scratch_for(*options_), location);
    commands.retain(kernel_);
    commands.retain(options_->scratch);
    return runtime::Internals::make_prepared({plan, &commands}, plan->events(), options_->is_timed);
  });
}

Launcher Launcher::after(const std::vector<Event>& events) const {
  runtime::LaunchOptions options = *options_;
  options.after.insert(options.after.end(), events.begin(), events.end());
  return {kernel_, std::move(options)};
}

Launcher Launcher::on(const Window& window) const {
  runtime::LaunchOptions options = *options_;
  options.window = window;
  return {kernel_, std::move(options)};
}

Launcher Launcher::timed() const {
  runtime::LaunchOptions options = *options_;
  options.is_timed = true;
  return {kernel_, std::move(options)};
}

Launcher Launcher::with_scratch(const Tensor& scratch, SourceLocation location) const {
  if (&runtime::Internals::device(scratch) != &kernel_->device()) {
    fail(location, "the scratch memory belongs to another Device than the launcher");
  }
  runtime::LaunchOptions options = *options_;
  options.scratch = std::make_shared<runtime::Scratch>(scratch, location);
  return {kernel_, std::move(options)};
}

std::int64_t Launcher::scratch_bytes(const std::vector<Argument>& arguments,
                                     SourceLocation location) const {
  return runtime::blame(location, [&] {
    return plan_launch(*this, arguments, Plan::Purpose::query, location)->scratch_bytes();
  });
}

std::string Launcher::source(const std::vector<Argument>& arguments,
                             SourceLocation location) const {
  return runtime::blame(location, [&] {
    const auto plan = plan_launch(*this, arguments, Plan::Purpose::query, location);
    std::string text;
    for (const runtime::Stage& stage : plan->stages())
      text += stage.checked->variant->code().source();
    return text;
  });
}

std::string Launcher::report(const std::vector<Argument>& arguments,
                             SourceLocation location) const {
  return runtime::blame(location, [&] {
    const auto plan = plan_launch(*this, arguments, Plan::Purpose::launch_once, location);
    std::string text;
    for (const runtime::Stage& stage : plan->stages()) {
      const runtime::Variant& variant = *stage.checked->variant;
      text += variant.code().report();
      for (const auto& stand_in : stage.checked->stand_ins) text += stand_in.report;
      if (!stage.checked->is_empty()) text += variant.program().report(variant.code());
    }
    return text;
  });
}

}  // namespace tw
