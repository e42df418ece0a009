#include "tilewright/launcher.hpp"

#include "runtime/compiled_kernel.hpp"
#include "runtime/errors.hpp"
#include "support/diagnostics.hpp"

namespace tw {

Event Launcher::launch(std::span<const Argument> arguments, SourceLocation location) const {
  runtime::DeviceState& device = kernel_->device();
  device.programs().save();  // A host may do all its waiting by itself.
  return runtime::blame(location, [&] {
    const runtime::FenceList after = fences_for(device, options_.after);
    return runtime::Access::make_event(device,
                                       kernel_->launch(arguments, options_, after, location));
  });
}

Launcher Launcher::after(const std::vector<Event>& events) const {
  Launcher result = *this;
  result.options_.after.insert(result.options_.after.end(), events.begin(), events.end());
  return result;
}

Launcher Launcher::on(const Window& window) const {
  Launcher result = *this;
  result.options_.window = window;
  return result;
}

Launcher Launcher::with_scratch(const Tensor& scratch, SourceLocation location) const {
  if (&runtime::Access::device(scratch) != &kernel_->device()) {
    fail(location, "the scratch memory belongs to another Device than the launcher");
  }
  Launcher result = *this;
  result.options_.scratch = std::make_shared<runtime::Scratch>(scratch, location);
  return result;
}

std::int64_t Launcher::scratch_bytes(const std::vector<Argument>& arguments,
                                     SourceLocation location) const {
  return kernel_->scratch_bytes(arguments, options_, location);
}

std::string Launcher::source(const std::vector<Argument>& arguments,
                             SourceLocation location) const {
  return kernel_->source(arguments, options_, location);
}

std::string Launcher::report(const std::vector<Argument>& arguments,
                             SourceLocation location) const {
  return runtime::blame(location, [&] { return kernel_->report(arguments, options_, location); });
}

}  // namespace tw
