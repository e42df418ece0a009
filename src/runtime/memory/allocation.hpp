#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "abi/launch.hpp"
#include "runtime/backend.hpp"

namespace tw::runtime {

class DeviceState;
struct UseOrder;

/// A memory that tensors share.
struct Allocation {
  /// `lender` is released after the memory.
  Allocation(DeviceState& device, std::unique_ptr<Memory> memory, std::size_t bytes,
             std::shared_ptr<const void> lender = {});

  std::shared_ptr<DeviceState> device;
  std::shared_ptr<const void> lender;
  std::unique_ptr<Memory> memory;
  Memory::Range range;
  AccessMode access;
  std::size_t bytes;            ///< Views may reach this many.
  std::uint64_t id;             ///< Unlike an address or a handle, it is never used again.
  int components = 0;           ///< The channels in a texel, if it is an image.
  bool is_placeholder = false;  ///< It stands for a temporary, and has no memory.
  std::shared_ptr<const Allocation> whole;  ///< The parent, if it is a host's sub-buffer.
  std::shared_ptr<UseOrder> writes;         ///< Orders the writes, if it is an image.
};

/// The state behind a `Tensor`.
struct TensorState {
  std::shared_ptr<const Allocation> allocation;
  abi::TensorArgument view;  ///< Its `buffer` is the allocation.
  TensorGeometry nibbles{};  ///< For a 4-bit type: the view in elements, as its user counts.
};

/// Makes a view from a geometry as `TensorArgument` has it, and checks nothing. Empty strides stand
/// for the dense ones.
[[nodiscard]] TensorState view_of(std::shared_ptr<const Allocation> allocation, DataType type,
                                  TensorGeometry geometry, TensorFormat format);
/// Makes a view from a geometry that a user gave. Throws unless it lies within the allocation.
[[nodiscard]] TensorState checked_view_of(std::shared_ptr<const Allocation> allocation,
                                          DataType type, TensorGeometry geometry,
                                          TensorFormat format, SourceLocation location);

/// Throws unless `device` can hold such a tensor.
void check_tensor(const DeviceState& device, DataType type, const Shape& shape, TensorFormat format,
                  SourceLocation location);

/// Allocates a dense tensor, whose padding is zero.
[[nodiscard]] TensorState allocate(DeviceState& device, DataType type, const Shape& shape,
                                   TensorFormat format, SourceLocation location);

/// Returns the size of a dense tensor, with its padding.
[[nodiscard]] std::size_t stored_bytes(TensorFormat format, DataType type, const Shape& shape);

/// Returns the bytes from a tensor's first element to its last.
[[nodiscard]] Memory::Range range_of(const TensorState& tensor);

[[nodiscard]] inline bool overlap(const Memory::Range& a, const Memory::Range& b) {
  return a.owner == b.owner && a.begin < b.end && b.begin < a.end;
}

}  // namespace tw::runtime
