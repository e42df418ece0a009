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
#include "tilewright/prepared_launch.hpp"
#include "tilewright/tensor.hpp"
#include "tilewright/window.hpp"

namespace tw {

namespace runtime {
class Launchable;
struct LaunchOptions;
}  // namespace runtime

TILEWRIGHT_BEGIN_PUBLIC

/// One argument of a launch: a `Tensor` or a scalar. It records the caller's line, for errors.
class Argument {
 public:
  ///@{
  /// These are implicit, so that a launch takes tensors and numbers as they are.
  Argument(Tensor tensor, SourceLocation location = SourceLocation::current())
      : value_{std::move(tensor)}, location_{location} {}
  Argument(Scalar scalar, SourceLocation location = SourceLocation::current())
      : value_{scalar}, location_{location} {}
  template <Element T>
  Argument(T scalar, SourceLocation location = SourceLocation::current())
      : value_{Scalar{scalar}}, location_{location} {}
  ///@}

  /// The tensor or the scalar.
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
  Event operator()(Argument first, const Rest&... rest) const {
    const SourceLocation location = first.location_;
    return launch(std::array<Argument, 1 + sizeof...(Rest)>{std::move(first), rest...}, location);
  }
  /// The same for a list that is put together at run time.
  Event operator()(const std::vector<Argument>& arguments = {},
                   SourceLocation location = SourceLocation::current()) const {
    return launch(arguments, location);
  }

  ///@{
  /// Does all that a launch does before it is enqueued, so that the result can be run many times or
  /// put in a `LaunchList`. The options below carry over to it.
  template <std::convertible_to<Argument>... Rest>
  [[nodiscard]] PreparedLaunch prepare(const Argument& first, const Rest&... rest) const {
    return prepare(std::vector<Argument>{first, rest...}, first.location_);
  }
  [[nodiscard]] PreparedLaunch prepare(const std::vector<Argument>& arguments = {},
                                       SourceLocation location = SourceLocation::current()) const;
  ///@}

  /// Returns a copy whose launches also wait for `events`, which may come from any device.
  [[nodiscard]] Launcher after(const std::vector<Event>& events) const;
  /// Returns a copy whose launches store only within `window` of the covered tensor.
  [[nodiscard]] Launcher on(const Window& window) const;
  /// Returns a copy whose events have `seconds()`. On some drivers that doubles the cost of a
  /// launch.
  [[nodiscard]] Launcher timed() const;
  /// Returns a copy whose launches allocate no device memory, and work in `scratch` instead. That
  /// must be dense, and must not overlap their tensors.
  [[nodiscard]] Launcher with_scratch(const Tensor& scratch,
                                      SourceLocation location = SourceLocation::current()) const;

  /// Returns the scratch memory, temporaries included, that a launch with these arguments needs.
  /// Most need none.
  [[nodiscard]] std::int64_t scratch_bytes(
      const std::vector<Argument>& arguments,
      SourceLocation location = SourceLocation::current()) const;
  /// Returns the source that a launch with these arguments runs, stage after stage.
  [[nodiscard]] std::string source(const std::vector<Argument>& arguments,
                                   SourceLocation location = SourceLocation::current()) const;
  /// Returns that source's `GeneratedKernel::report()`, and what the driver tells of its registers
  /// and memory. The driver builds the source for this.
  [[nodiscard]] std::string report(const std::vector<Argument>& arguments,
                                   SourceLocation location = SourceLocation::current()) const;

 private:
  friend struct runtime::Internals;
  Launcher(std::shared_ptr<runtime::Launchable> kernel, runtime::LaunchOptions options);

  [[nodiscard]] Event launch(std::span<const Argument> arguments, SourceLocation location) const;

  std::shared_ptr<runtime::Launchable> kernel_;
  std::shared_ptr<const runtime::LaunchOptions> options_;
};

TILEWRIGHT_END_PUBLIC
}  // namespace tw
