#pragma once

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "tilewright/error.hpp"
#include "tilewright/kernel.hpp"
#include "tilewright/scalar.hpp"
#include "tilewright/window.hpp"

namespace tw {
TILEWRIGHT_BEGIN_PUBLIC

/// A tensor in the caller's own memory.
struct HostTensor {
  DataType type;                ///< The type of its elements.
  std::span<std::byte> memory;  ///< All that its strides may reach.
  Shape shape;                  ///< Its extents, outermost first.
  Shape strides{};              ///< In elements; empty for a dense row-major tensor.
  std::int64_t offset = 0;      ///< In elements.
  TensorFormat format{};        ///< The memory is as `TensorFormat::pack` gives it.

  /// A dense tensor over `values`, which must outlive it.
  template <Element T>
  [[nodiscard]] static HostTensor of(std::vector<T>& values, const Shape& shape) {
    return {data_type_of<T>, std::as_writable_bytes(std::span{values}), shape};
  }
};

/// What `interpret` takes in place of an `Argument`.
using HostArgument = std::variant<HostTensor, Scalar>;

/// The choices that `interpret` offers.
struct InterpretOptions {
  std::ostream* print_to = nullptr;  ///< For the kernel's prints; standard output by default.
  std::optional<Window> window{};    ///< As for `Launcher::on`. A lowered kernel takes none.
};

/// Runs `kernel`, lowered or not, on the host. This defines what a kernel means. Reading an unset
/// tile, an unchecked access out of bounds and a race on local memory are errors at the user's
/// line.
void interpret(const Kernel& kernel, const std::vector<HostArgument>& arguments,
               const InterpretOptions& options = {},
               SourceLocation location = SourceLocation::current());

TILEWRIGHT_END_PUBLIC
}  // namespace tw
