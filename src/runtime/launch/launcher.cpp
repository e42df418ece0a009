#include "tilewright/launcher.hpp"

#include "runtime/errors.hpp"
#include "runtime/launch/compiled_kernel.hpp"
#include "support/diagnostics.hpp"

namespace tw {

Launcher::Launcher(std::shared_ptr<runtime::CompiledKernel> kernel, runtime::LaunchOptions options)
    : kernel_{std::move(kernel)},
      options_{std::make_shared<const runtime::LaunchOptions>(std::move(options))} {}

Event Launcher::launch(std::span<const Argument> arguments, SourceLocation location) const {
  runtime::DeviceState& device = kernel_->device();
  return runtime::blame(location, [&] {
    device.programs().save();  // A host may do all its waiting by itself.
    const runtime::FenceList after = fences_for(device, options_->after);
    auto [end, timed] = kernel_->launch(arguments, *options_, after, location);
    return runtime::Access::make_event(device, std::move(end), std::move(timed));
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
  if (&runtime::Access::device(scratch) != &kernel_->device()) {
    fail(location, "the scratch memory belongs to another Device than the launcher");
  }
  runtime::LaunchOptions options = *options_;
  options.scratch = std::make_shared<runtime::Scratch>(scratch, location);
  return {kernel_, std::move(options)};
}

std::int64_t Launcher::scratch_bytes(const std::vector<Argument>& arguments,
                                     SourceLocation location) const {
  return runtime::blame(location,
                        [&] { return kernel_->scratch_bytes(arguments, *options_, location); });
}

std::string Launcher::source(const std::vector<Argument>& arguments,
                             SourceLocation location) const {
  return runtime::blame(location, [&] { return kernel_->source(arguments, *options_, location); });
}

std::string Launcher::report(const std::vector<Argument>& arguments,
                             SourceLocation location) const {
  return runtime::blame(location, [&] { return kernel_->report(arguments, *options_, location); });
}

}  // namespace tw
