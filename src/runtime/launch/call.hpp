#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "runtime/handles.hpp"
#include "runtime/launch/texture_turn.hpp"
#include "runtime/launch/variants.hpp"

namespace tw::runtime {

struct Launched {
  std::shared_ptr<const Fence> end;
  std::shared_ptr<const Fence> timed;  ///< Of the kernel alone, if that was asked for.
};

/// A launch whose arguments have been checked. One object serves launch after launch, so that a
/// warm one need not allocate.
class Call {
 public:
  explicit Call(DeviceState& device) : device_{device} {}

  /// These two are by position: owned tensors and the window are among them. A scalar has no
  /// tensor.
  std::vector<abi::LaunchArgument> arguments;
  std::vector<const Tensor*> tensors;
  /// The positions of textures that are written through a buffer. `arguments` has the buffers.
  std::vector<int> staged;
  Variant* variant = nullptr;
  std::array<std::int64_t, 3> groups{};
  /// Whoever changes the variant, or a size, stride or offset, clears this.
  bool geometry_is_packed = false;

  /// Of the staging buffers, and then of the code's own scratch buffer.
  [[nodiscard]] std::vector<std::size_t> scratch_sizes() const;

  Launched enqueue(const LaunchOptions& options, Fences after, SourceLocation location);

 private:
  [[nodiscard]] TextureTurn take_turn(Fences after);
  Launched enqueue_with(Scratch& scratch, Fences after, SourceLocation location);
  /// Replaces the tensors whose memory holds `scratch` too, and gives what stands in for them.
  [[nodiscard]] std::vector<Tensor> set_apart_from(Scratch& scratch, SourceLocation location);
  [[nodiscard]] Dispatch bind(const Memory* scratch, Fences after);
  [[nodiscard]] std::vector<std::uint64_t> describe_tensors() const;
  [[nodiscard]] Launched run_kernel(const Memory* scratch, Fences after);

  DeviceState& device_;
  bool is_timed_ = false;
  std::vector<const Memory*> memories_;
  std::vector<std::byte> scalars_;
  /// `arguments` with the offsets of those stand-ins, if there are any.
  std::vector<abi::LaunchArgument> rebased_;

  std::vector<TextureWrites*> written_textures_;
};

}  // namespace tw::runtime
