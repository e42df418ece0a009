#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tilewright/scalar.hpp"
#include "tilewright/tensor_format.hpp"

namespace tw {

namespace ir {
struct Function;
}

#pragma GCC visibility push(default)

/// A finished kernel, for no device in particular. Immutable and cheap to copy.
class Kernel {
 public:
  /// As its writer was given it.
  [[nodiscard]] const std::string& name() const;
  /// How the kernel is launched and what it does, as text. Kernels that differ give different
  /// texts, whose format may change.
  [[nodiscard]] std::string dump() const;

  /// A kernel that holds a copy of these row-major `values` as its tensor `argument`. Launches
  /// leave that argument out; compiling uploads it once. It has the `format` given here or at its
  /// declaration, and is otherwise a dense buffer.
  template <Element T>
    requires(!std::same_as<T, bool>)
  [[nodiscard]] Kernel with_owned(std::string_view argument, const std::vector<T>& values,
                                  const Shape& shape, std::optional<TensorFormat> format = {},
                                  SourceLocation location = SourceLocation::current()) const {
    return with_owned(argument, data_type_of<T>, std::as_bytes(std::span{values}), shape, format,
                      location);
  }
  /// The same for a type that is known only at run time.
  [[nodiscard]] Kernel with_owned(std::string_view argument, DataType type,
                                  std::span<const std::byte> bytes, const Shape& shape,
                                  std::optional<TensorFormat> format = {},
                                  SourceLocation location = SourceLocation::current()) const;

  /// What `Launcher::on` runs, for hosts with a runtime of their own: a kernel whose stores are
  /// clipped on these `dimensions` of the covered tensor. For each, it takes three more arguments:
  /// the window's start, end and step.
  [[nodiscard]] Kernel with_window(const std::vector<int>& dimensions,
                                   SourceLocation location = SourceLocation::current()) const;

  /// For libraries of kernels, whose users should see lines of their own. Errors about this copy
  /// name `location`, and a requirement that fails names the line of the launch.
  [[nodiscard]] Kernel attributed_to(SourceLocation location) const;

 private:
  friend struct KernelInternals;
  explicit Kernel(std::shared_ptr<const ir::Function> function) : function_{std::move(function)} {}

  std::shared_ptr<const ir::Function> function_;
};

#pragma GCC visibility pop
}  // namespace tw
