#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tilewright/kernel_writer.hpp"

namespace tw {
#pragma GCC visibility push(default)

/// Gives an element-wise piece what it needs beside its input. All its values are scalars.
class PieceWriter {
 public:
  /// One more argument of the kernel, of which the piece gets the element at its own coordinates.
  /// It broadcasts as in NumPy: over missing outer axes, and over those declared with extent 1.
  Value declare_tensor_argument(std::string name, const TensorInfo& info,
                                SourceLocation location = SourceLocation::current());
  /// One more scalar argument of the kernel.
  Value declare_scalar_argument(std::string name, DataType type,
                                SourceLocation location = SourceLocation::current());
  /// A scalar constant.
  [[nodiscard]] Value constant(DataType type, Scalar value,
                               SourceLocation location = SourceLocation::current());
  /// Where the element lies in the linked tensor, as an `index`.
  [[nodiscard]] Value coordinate(int axis, SourceLocation location = SourceLocation::current());

 private:
  friend struct detail::HandleInternals;
  PieceWriter(KernelWriter& writer, const Value& input, int rank)
      : writer_{&writer}, input_{input}, rank_{rank} {}

  KernelWriter* writer_;
  Value input_;
  int rank_;
};

/// Writes what becomes of one element. It is called once for each link, at once.
using Piece = std::function<Value(PieceWriter& w, const Value& x)>;

/// A kernel that passes all that it stores to `tensor` through `pieces`, in order. The tensor takes
/// the type of their result, and their arguments follow the kernel's own.
[[nodiscard]] Kernel link_to_stores(const Kernel& kernel, std::string_view tensor,
                                    const std::vector<Piece>& pieces,
                                    SourceLocation location = SourceLocation::current());

/// The same for all that it loads; fill values stay as they are. The tensor takes the type `stored`
/// if that is given, and the pieces must give the type that the kernel declared.
[[nodiscard]] Kernel link_to_loads(const Kernel& kernel, std::string_view tensor,
                                   const std::vector<Piece>& pieces,
                                   std::optional<DataType> stored = {},
                                   SourceLocation location = SourceLocation::current());

#pragma GCC visibility pop
}  // namespace tw
