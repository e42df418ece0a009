#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

#include "tilewright/device.hpp"

namespace tw {

namespace runtime {
class Plan;
class StagedKernel;
}  // namespace runtime

TILEWRIGHT_BEGIN_PUBLIC

/// Collects the stages of one launch of a kernel that needs several, such as a split-K product.
/// Nothing is enqueued until all of them have passed their checks.
class Stages {
 public:
  Stages(const Stages&) = delete;
  Stages& operator=(const Stages&) = delete;
  ~Stages() = default;

  /// The arguments of the launch.
  [[nodiscard]] std::span<const Argument> arguments() const { return arguments_; }
  /// The argument at `position`. Throws unless it is a tensor.
  [[nodiscard]] const Tensor& tensor(int position) const;

  /// Returns a dense tensor in the launch's scratch memory, whose elements are not set. It and its
  /// views can only be passed to `add`.
  [[nodiscard]] Tensor temporary(DataType type, const Shape& shape) const;
  ///@{
  /// Appends a stage, which runs after the earlier ones. The window and the events of `launcher`
  /// apply to it, but scratch memory and timing are those of the whole launch.
  void add(const Launcher& launcher, std::span<const Argument> arguments) const;
  void add(const Launcher& launcher, std::initializer_list<Argument> arguments) const {
    add(launcher, std::span{arguments.begin(), arguments.size()});
  }
  ///@}

  /// The line of the launch, which errors name.
  [[nodiscard]] SourceLocation location() const { return location_; }

 private:
  friend class runtime::StagedKernel;
  Stages(runtime::Plan& plan, std::string_view name, std::span<const Argument> arguments,
         SourceLocation location)
      : plan_{plan}, name_{name}, arguments_{arguments}, location_{location} {}

  runtime::Plan& plan_;
  std::string_view name_;
  std::span<const Argument> arguments_;
  SourceLocation location_;
};

/// Returns a launcher for a kernel of several stages, which takes `argument_count` arguments, or
/// any number if that is `dynamic`. `add_stages` is called for each launch, `prepare` and query, on
/// the caller's thread, and may choose the stages by the arguments' shapes.
[[nodiscard]] Launcher staged_launcher(const Device& device, std::string name,
                                       std::int64_t argument_count,
                                       std::function<void(const Stages&)> add_stages,
                                       SourceLocation location = SourceLocation::current());

TILEWRIGHT_END_PUBLIC
}  // namespace tw
