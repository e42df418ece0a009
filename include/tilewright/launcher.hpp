#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <memory>

#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "tilewright/event.hpp"
#include "tilewright/tensor.hpp"
#include "tilewright/window.hpp"

namespace tw {

namespace runtime {
class CompiledKernel;
struct LaunchOptions;
}  // namespace runtime

#pragma GCC visibility push(default)

/// What a launch takes: a `Tensor` or a scalar, with the caller's line.
class Argument {
 public:
  /// These are implicit, so that a launch takes tensors and numbers as they are.
  Argument(Tensor tensor, SourceLocation location = SourceLocation::current())
      : value_{std::move(tensor)}, location_{location} {}
  Argument(Scalar scalar, SourceLocation location = SourceLocation::current())
      : value_{scalar}, location_{location} {}
  template <Element T>
  Argument(T scalar, SourceLocation location = SourceLocation::current())
      : value_{Scalar{scalar}}, location_{location} {}

  /// What it was made from.
  [[nodiscard]] const std::variant<Scalar, Tensor>& value() const { return value_; }

 private:
  friend class Launcher;

  std::variant<Scalar, Tensor> value_;
  SourceLocation location_;
};

/// A kernel compiled for one device. Copies share its programs, and any thread may call it.
class Launcher {
 public:
  /// Checks the arguments, given in the order of their declaration, and starts the kernel.
  /// A device runs its launches in order, unless it has adopted an out-of-order queue.
  template <std::convertible_to<Argument>... Rest>
  Event operator()(const Argument& first, const Rest&... rest) const {
    return launch(std::array<Argument, 1 + sizeof...(Rest)>{first, rest...}, first.location_);
  }
  /// The same for a list that is put together at run time.
  Event operator()(const std::vector<Argument>& arguments = {},
                   SourceLocation location = SourceLocation::current()) const {
    return launch(arguments, location);
  }

  /// A copy whose launches also wait for `events`, which may come from any device.
  [[nodiscard]] Launcher after(const std::vector<Event>& events) const;
  /// A copy whose launches store only within `window` of the covered tensor.
  [[nodiscard]] Launcher on(const Window& window) const;
  /// A copy whose events have `seconds()`. On some drivers that doubles the cost of a launch.
  [[nodiscard]] Launcher timed() const;
  /// A copy whose launches allocate nothing: they work in `scratch`, dense and apart from tensors.
  [[nodiscard]] Launcher with_scratch(const Tensor& scratch,
                                      SourceLocation location = SourceLocation::current()) const;

  /// How much scratch memory a launch with these arguments needs. Most need none.
  [[nodiscard]] std::int64_t scratch_bytes(
      const std::vector<Argument>& arguments,
      SourceLocation location = SourceLocation::current()) const;
  /// The source of the variant that a launch with these arguments runs.
  [[nodiscard]] std::string source(const std::vector<Argument>& arguments,
                                   SourceLocation location = SourceLocation::current()) const;
  /// For people: that variant's `GeneratedKernel::report()`, and what the driver tells of its
  /// registers and memory. The driver builds it for this.
  [[nodiscard]] std::string report(const std::vector<Argument>& arguments,
                                   SourceLocation location = SourceLocation::current()) const;

 private:
  friend struct runtime::Access;
  Launcher(std::shared_ptr<runtime::CompiledKernel> kernel, runtime::LaunchOptions options);

  [[nodiscard]] Event launch(std::span<const Argument> arguments, SourceLocation location) const;

  std::shared_ptr<runtime::CompiledKernel> kernel_;
  std::shared_ptr<const runtime::LaunchOptions> options_;
};

#pragma GCC visibility pop
}  // namespace tw
