#pragma once

#include "tilewright/device.hpp"

/// Shares OpenGL ES objects with a host, with no copy. Objects go by their names, and stay the
/// host's, which must keep them for as long as they are used.
namespace tw::gles {
TILEWRIGHT_BEGIN_PUBLIC

/// Returns a device that works in the EGL context which is current in this thread. Another thread
/// can use it only while the context is current in none.
[[nodiscard]] Device adopt_current_context(SourceLocation location = SourceLocation::current());

/// Returns a tensor in a buffer of the device's context. The buffer's size is rounded down to four
/// bytes.
[[nodiscard]] Tensor adopt_buffer(const Device& device, unsigned buffer, DataType type,
                                  const TensorGeometry& geometry, TensorFormat format = {},
                                  SourceLocation location = SourceLocation::current());
/// Returns a tensor in level 0 of a texture of the device's context. That must come from
/// glTexStorage, with the extents that `format` gives `shape`, and the RGBA format of `type`.
[[nodiscard]] Tensor adopt_texture(const Device& device, unsigned texture, DataType type,
                                   const Shape& shape, TensorFormat format,
                                   SourceLocation location = SourceLocation::current());

/// Returns the texture, or else the whole buffer, in which the tensor starts at its `offset()`.
[[nodiscard]] unsigned memory_of(const Tensor& tensor,
                                 SourceLocation location = SourceLocation::current());

TILEWRIGHT_END_PUBLIC
}  // namespace tw::gles
