#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tilewright/kernel_writer.hpp"

namespace tw {
TILEWRIGHT_BEGIN_PUBLIC

/// Lets a piece declare arguments and constants. All the values that it returns are scalars.
class PieceWriter {
 public:
  /// Adds a tensor argument to the kernel, and returns its element at the piece's coordinates.
  /// It broadcasts as in NumPy: over missing outer axes, and over those declared with extent 1.
  Value declare_tensor_argument(std::string name, const TensorInfo& info,
                                SourceLocation location = SourceLocation::current());
  /// Adds a scalar argument to the kernel.
  Value declare_scalar_argument(std::string name, DataType type,
                                SourceLocation location = SourceLocation::current());
  /// Returns a scalar constant of `type`.
  [[nodiscard]] Value constant(DataType type, Scalar value,
                               SourceLocation location = SourceLocation::current());
  /// Returns the element's coordinate in the linked tensor, as an `index`.
  [[nodiscard]] Value coordinate(int axis, SourceLocation location = SourceLocation::current());

 private:
  friend struct detail::HandleInternals;
  PieceWriter(KernelWriter& writer, const Value& input, int rank)
      : writer_{&writer}, input_{input}, rank_{rank} {}

  KernelWriter* writer_;
  Value input_;
  int rank_;
};

/// Computes one element's new value. Each link calls it once, immediately.
using Piece = std::function<Value(PieceWriter& w, const Value& x)>;

/// Fuses an epilogue: returns a kernel that applies `pieces`, in order, to all that it stores to
/// `tensor`. The tensor takes the type of their result. Their arguments follow the kernel's own.
[[nodiscard]] Kernel link_to_stores(const Kernel& kernel, std::string_view tensor,
                                    const std::vector<Piece>& pieces,
                                    SourceLocation location = SourceLocation::current());

/// Fuses a prologue: applies `pieces` to all that the kernel loads from `tensor`, but not to fill
/// values. The tensor takes the type `stored`, if that is given. The pieces must return the type
/// that the kernel declared.
[[nodiscard]] Kernel link_to_loads(const Kernel& kernel, std::string_view tensor,
                                   const std::vector<Piece>& pieces,
                                   std::optional<DataType> stored = {},
                                   SourceLocation location = SourceLocation::current());

TILEWRIGHT_END_PUBLIC
}  // namespace tw
