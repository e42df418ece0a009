#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "tilewright/tensor_format.hpp"

namespace tw {
TILEWRIGHT_BEGIN_PUBLIC

/// What a kernel does with a memory.
enum class AccessMode : std::uint8_t { read, write, read_write };

/// One thing that a host passes to a kernel, and where its value comes from.
struct Resource {
  /// Where its value comes from.
  enum class Role : std::uint8_t {
    memory,   ///< A tensor's buffer or image.
    size,     ///< A tensor's extent along `axis`.
    stride,   ///< A tensor's stride along `axis`, in elements.
    offset,   ///< A tensor's first element within its buffer, in elements.
    scalar,   ///< A scalar argument.
    scratch,  ///< A buffer that belongs to no argument.
    /// OpenGL ES: the group along `axis` at which this dispatch starts. It is 0, unless the host
    /// splits a grid that is too large for one.
    first_group,
    group_count,  ///< OpenGL ES: the groups of the whole grid along `axis`.
  };
  /// What it is bound as. A single texture is a `texture_2d`.
  enum class Kind : std::uint8_t {
    scalar,
    buffer,
    image_buffer,
    texture_2d,
    texture_3d,
    texture_array,
  };

  std::string name;  ///< As the source calls it.
  Role role;         ///< Where its value comes from.
  Kind kind;         ///< What it is bound as.
  /// Of a scalar as it is passed, or of a tensor's elements. Never `index`, and u8 for the types
  /// of 4 bits and the floats of 8.
  DataType type;
  /// Position among the kernel's declared arguments, owned ones included, or -1.
  int argument = -1;
  int axis = 0;  ///< For the roles that name one.

  /// Of a memory.
  AccessMode access = AccessMode::read;
  AddressSpace space = AddressSpace::global;  ///< Of a buffer.
  /// Of a tensor's memory: how it must hold the elements.
  TensorFormat format{};
  /// Of an image that the kernel owns: its width, height, and depth or layers. Otherwise zeros.
  std::array<std::int64_t, 3> extents{};
  /// Of a buffer whose declaration must state its length: a constant one, in GLSL. Otherwise 0.
  std::int64_t elements = 0;

  /// In OpenCL, the index of the kernel's parameter. In GLSL and Metal, the binding point among
  /// resources of its kind. All scalars share that of their block.
  int binding = 0;
  /// Of a scalar, within that block.
  int byte_offset = 0;

  friend bool operator==(const Resource&, const Resource&) = default;
};

TILEWRIGHT_END_PUBLIC
}  // namespace tw
