#pragma once

#include <concepts>
#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "tilewright/event.hpp"
#include "tilewright/tensor.hpp"

namespace tw {

namespace runtime {
class CompiledKernel;
}

/// What a launch takes: a `Tensor` or a scalar, with the caller's line.
class Argument {
 public:
  Argument(Tensor tensor, SourceLocation location = SourceLocation::current())
      : value_{std::move(tensor)}, location_{location} {}
  Argument(Scalar scalar, SourceLocation location = SourceLocation::current())
      : value_{scalar}, location_{location} {}
  template <Element T>
  Argument(T scalar, SourceLocation location = SourceLocation::current())
      : value_{Scalar{scalar}}, location_{location} {}

 private:
  friend struct runtime::Access;
  friend class Launcher;

  std::variant<Scalar, Tensor> value_;
  SourceLocation location_;
};

/// A kernel compiled for one device. Copies share its programs, and any thread may call it.
class Launcher {
 public:
  /// Checks the arguments, given in the order of their declaration, and starts the kernel.
  /// A device runs its launches in order.
  template <std::convertible_to<Argument>... Rest>
  Event operator()(const Argument& first, const Rest&... rest) const {
    return (*this)(std::vector<Argument>{first, rest...}, first.location_);
  }
  /// The same for a list that is put together at run time.
  Event operator()(const std::vector<Argument>& arguments = {},
                   SourceLocation location = SourceLocation::current()) const;

  /// A copy whose launches also wait for `events`, which may come from any device.
  [[nodiscard]] Launcher after(const std::vector<Event>& events) const;

  /// The source of the variant that a launch with these arguments runs.
  [[nodiscard]] std::string source(const std::vector<Argument>& arguments,
                                   SourceLocation location = SourceLocation::current()) const;
  /// For people: that variant's `GeneratedKernel::report()`, and what the driver tells of its
  /// registers and memory. The driver builds it for this.
  [[nodiscard]] std::string report(const std::vector<Argument>& arguments,
                                   SourceLocation location = SourceLocation::current()) const;

 private:
  friend struct runtime::Access;
  explicit Launcher(std::shared_ptr<runtime::CompiledKernel> kernel) : kernel_{std::move(kernel)} {}

  std::shared_ptr<runtime::CompiledKernel> kernel_;
  std::vector<Event> after_;
};

}  // namespace tw
