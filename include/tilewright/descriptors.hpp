#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tilewright/kernel_writer.hpp"
#include "tilewright/resource.hpp"
#include "tilewright/target.hpp"

namespace tw {
TILEWRIGHT_BEGIN_PUBLIC

/// Describes an object that kernels take. `declare` declares the arguments that it consists of, and
/// gives whatever a kernel's body should use it through.
template <class T>
concept Descriptor = requires(const T& descriptor, KernelWriter& w, const std::string& name) {
  descriptor.declare(w, name);
};

/// A tensor. Without a format it takes any, and reports the resources of a strided buffer.
struct TensorDescriptor {
  DataType type;                         ///< The type of its elements.
  Shape shape;                           ///< Each extent is a number or `dynamic`.
  std::optional<TensorFormat> format{};  ///< Its storage and layout.

  /// Declares a tensor argument of this shape.
  TensorOperand declare(KernelWriter& w, const std::string& name,
                        SourceLocation location = SourceLocation::current()) const {
    return w.declare_tensor_argument(name, {type, shape, format}, location);
  }
};

/// Adjacent elements from the start of a buffer. In constant memory its length must be static.
struct BufferDescriptor {
  DataType type;                              ///< The type of its elements.
  std::int64_t length = dynamic;              ///< In elements.
  AddressSpace space = AddressSpace::global;  ///< Where it is read from.

  /// Declares a tensor argument of one axis.
  TensorOperand declare(KernelWriter& w, const std::string& name,
                        SourceLocation location = SourceLocation::current()) const {
    const TensorFormat format{Storage::buffer, DataLayout::bhwc};
    return w.declare_tensor_argument(name, {type, {length}, format, space}, location);
  }
};

/// One element for each channel, such as a bias. By default it is a row of texels in a buffer.
struct LinearDescriptor {
  DataType type;                                            ///< The type of its elements.
  std::int64_t channels = dynamic;                          ///< Its length.
  TensorFormat format{Storage::buffer, DataLayout::dhwc4};  ///< Its storage and layout.
  AddressSpace space = AddressSpace::global;                ///< Where it is read from.

  /// Declares a tensor argument of one axis.
  TensorOperand declare(KernelWriter& w, const std::string& name,
                        SourceLocation location = SourceLocation::current()) const {
    return w.declare_tensor_argument(name, {type, {channels}, format, space}, location);
  }
};

/// A picture of up to four channels, addressed by row, column and channel. Its storage is
/// `single_texture_2d`, with one texel for each pixel.
struct Texture2dDescriptor {
  DataType type;                  ///< The type of its elements.
  std::int64_t height = dynamic;  ///< In pixels.
  std::int64_t width = dynamic;   ///< In pixels.
  std::int64_t channels = 4;      ///< At most four.

  /// Declares a tensor argument of three axes.
  TensorOperand declare(KernelWriter& w, const std::string& name,
                        SourceLocation location = SourceLocation::current()) const {
    return w.declare_tensor_argument(
        name, {type, {height, width, channels}, Storage::single_texture_2d}, location);
  }
};

namespace detail {
[[nodiscard]] std::vector<Resource> declared_resources(const Kernel& kernel, const Target& target,
                                                       AccessMode access, SourceLocation location);
}

/// All that a kernel for `target` may need to be passed for such an object, if it had no other.
/// `GeneratedKernel::resources` lists those that one kernel does need.
template <Descriptor T>
[[nodiscard]] std::vector<Resource> resources_of(
    const T& descriptor, const std::string& name, const Target& target,
    AccessMode access = AccessMode::read, SourceLocation location = SourceLocation::current()) {
  KernelWriter w{name, location};
  static_cast<void>(descriptor.declare(w, name));
  return detail::declared_resources(w.emit_kernel(location), target, access, location);
}

TILEWRIGHT_END_PUBLIC
}  // namespace tw
