#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "ir/signature.hpp"
#include "runtime/memory/allocation.hpp"
#include "tilewright/launcher.hpp"

/// OpenCL leaves a kernel undefined that uses a sub-buffer together with its parent, or with
/// another sub-buffer that overlaps it. These functions rebind tensors so that no kernel does.
namespace tw::runtime {

struct Operands;

/// Rounds `bytes` up to where a sub-buffer can start.
[[nodiscard]] std::size_t align_for_sub_buffer(const DeviceState& device, std::size_t bytes);

/// Whether one of the host's sub-buffers overlaps the memory of another operand.
[[nodiscard]] bool has_aliased_sub_buffer(const Operands& operands);

/// Returns `arguments` with each strided tensor of such a sub-buffer as a view of the parent.
[[nodiscard]] std::vector<Argument> bind_to_parents(std::span<const Argument> arguments);

/// Throws if such a sub-buffer is left, and one of the two operands is written. That happens to a
/// tensor with a layout, which cannot have an offset into the parent.
void check_sub_buffers(const ir::Signature& signature, const Operands& operands,
                       SourceLocation location);

/// The sub-buffers before and after a host's scratch memory, for tensors that share its parent.
class Neighbours {
 public:
  /// If the memory of `tensor` holds `scratch` too, returns the same elements in a sub-buffer
  /// beside that. Throws an error with `name` if they overlap it.
  [[nodiscard]] std::optional<TensorState> move_beside(const TensorState& tensor,
                                                       const Memory::Range& scratch,
                                                       std::string_view name,
                                                       SourceLocation location);

 private:
  /// By where they begin and end.
  std::map<std::pair<std::size_t, std::size_t>, std::shared_ptr<const Allocation>> parts_;
};

}  // namespace tw::runtime
