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

TILEWRIGHT_BEGIN_PUBLIC

/// A finished kernel, for no device in particular. Immutable and cheap to copy.
class Kernel {
 public:
  /// Returns the name that its writer was given.
  [[nodiscard]] const std::string& name() const;
  /// Returns the kernel's arguments, grid and IR as text. Kernels that differ give different
  /// texts, whose format may change.
  [[nodiscard]] std::string dump() const;

  /// Builds constant data, such as weights, into the kernel: it holds a copy of these row-major
  /// `values` as its tensor `argument`. Compiling uploads them once, and launches leave that
  /// argument out. The tensor has the `format` given here or at its declaration, or else is dense.
  template <Element T>
    requires(!std::same_as<T, bool>)
  [[nodiscard]] Kernel with_owned(std::string_view argument, const std::vector<T>& values,
                                  const Shape& shape, std::optional<TensorFormat> format = {},
                                  SourceLocation location = SourceLocation::current()) const {
    return with_owned(argument, data_type_of<T>, std::as_bytes(std::span{values}), shape, format,
                      location);
  }
  /// This overload takes a type that is known only at run time.
  [[nodiscard]] Kernel with_owned(std::string_view argument, DataType type,
                                  std::span<const std::byte> bytes, const Shape& shape,
                                  std::optional<TensorFormat> format = {},
                                  SourceLocation location = SourceLocation::current()) const;

  /// Returns a kernel whose stores are clipped to a window on these `dimensions` of the covered
  /// tensor. For each it takes three more arguments: the window's start, end and step. Hosts with
  /// their own runtime use this in place of `Launcher::on`.
  [[nodiscard]] Kernel with_window(const std::vector<int>& dimensions,
                                   SourceLocation location = SourceLocation::current()) const;

  /// Returns a copy whose errors name `location`, so that the users of a library of kernels see
  /// their own lines. A requirement that fails names the line of the launch.
  [[nodiscard]] Kernel attributed_to(SourceLocation location) const;

 private:
  friend struct KernelInternals;
  explicit Kernel(std::shared_ptr<const ir::Function> function) : function_{std::move(function)} {}

  std::shared_ptr<const ir::Function> function_;
};

TILEWRIGHT_END_PUBLIC
}  // namespace tw
