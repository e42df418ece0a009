#include "tilewright/stages.hpp"

#include <utility>

#include "runtime/launch/launchable.hpp"
#include "runtime/launch/plan.hpp"
#include "support/diagnostics.hpp"

namespace tw {
namespace runtime {

/// A kernel whose stages a function of the user's chooses.
class StagedKernel final : public Launchable {
 public:
  StagedKernel(DeviceState& device, std::string name, std::int64_t argument_count,
               std::function<void(const Stages&)> add_stages)
      : Launchable{device},
        name_{std::move(name)},
        argument_count_{argument_count},
        add_stages_{std::move(add_stages)} {}

  void add_to(Plan& plan, std::span<const Argument> arguments, const std::optional<Window>& window,
              SourceLocation location) override {
    if (window)
      fail(location, "kernel \"{}\" has stages, so it takes no window: give them theirs", name_);
    if (argument_count_ != dynamic && std::ssize(arguments) != argument_count_) {
      fail(location, "kernel \"{}\" takes {} argument{}, not {}", name_, argument_count_,
           argument_count_ == 1 ? "" : "s", arguments.size());
    }
    plan.time_all_commands();
    add_stages_(Stages{plan, name_, arguments, location});
  }

 private:
  std::string name_;
  std::int64_t argument_count_;
  std::function<void(const Stages&)> add_stages_;
};

}  // namespace runtime

const Tensor& Stages::tensor(int position) const {
  const bool exists = position >= 0 && position < std::ssize(arguments_);
  const Tensor* tensor = exists ? std::get_if<Tensor>(&arguments_[position].value()) : nullptr;
  if (tensor == nullptr) {
    fail(location_, "argument {} of kernel \"{}\" must be a tensor, but it is {}", position, name_,
         exists ? "a scalar" : "missing");
  }
  return *tensor;
}

Tensor Stages::temporary(DataType type, const Shape& shape) const {
  return plan_.add_temporary(type, shape, location_);
}

void Stages::add(const Launcher& launcher, std::span<const Argument> arguments) const {
  const std::shared_ptr<runtime::Launchable>& kernel = runtime::Internals::kernel(launcher);
  const runtime::LaunchOptions& options = runtime::Internals::options(launcher);
  if (&kernel->device() != &plan_.device())
    fail(location_, "a stage of kernel \"{}\" was compiled for another Device", name_);
  const std::size_t first = plan_.stages().size();
  kernel->add_to(plan_, arguments, options.window, location_);
  for (runtime::Stage& stage : plan_.stages().subspan(first)) {
    if (!stage.owner) stage.owner = kernel;
  }
  plan_.wait_for(options.after);
}

Launcher staged_launcher(const Device& device, std::string name, std::int64_t argument_count,
                         std::function<void(const Stages&)> add_stages, SourceLocation location) {
  if (!add_stages) fail(location, "kernel \"{}\" needs a function that adds its stages", name);
  return runtime::Internals::make_launcher(runtime::make_on_device<runtime::StagedKernel>(
      runtime::Internals::state(device), std::move(name), argument_count, std::move(add_stages)));
}

}  // namespace tw
