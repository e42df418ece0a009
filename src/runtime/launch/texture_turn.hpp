#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "runtime/backend.hpp"

/// Keeps the launches that write a texture apart, on any thread and any kind of queue. One that is
/// staged copies all of the texture out and back, and would undo what another stored meanwhile.
namespace tw::runtime {

struct TextureWrites {
  /// Held while a launch that writes it is enqueued, with the copies that belong to that.
  std::recursive_mutex mutex;
  std::shared_ptr<const Fence> last;  ///< Only on a queue that is out of order.
};

/// One `TextureWrites` for each image of a device, however often a host adopts it.
class TextureRegistry {
 public:
  [[nodiscard]] std::shared_ptr<TextureWrites> writes_to(const Memory::Range& image);

 private:
  std::mutex mutex_;
  std::map<std::pair<const void*, std::size_t>, std::shared_ptr<TextureWrites>> images_;
  std::size_t next_sweep_ = 0;  ///< The count of images at which the unused ones are dropped.
};

class TextureTurn {
 public:
  /// For a launch that writes these `textures`, and waits for `after`. It sorts them.
  TextureTurn(std::span<TextureWrites*> textures, Fences after, bool is_in_order);

  /// All that the launch must wait for.
  [[nodiscard]] Fences after() const { return chained_.empty() ? after_ : Fences{awaited_}; }

  void end_with(const std::shared_ptr<const Fence>& fence) const {
    for (TextureWrites* texture : chained_) texture->last = fence;
  }

 private:
  std::vector<std::unique_lock<std::recursive_mutex>> locks_;
  Fences after_;
  std::span<TextureWrites* const> chained_;  ///< None where the queue keeps the order.
  std::vector<std::shared_ptr<const Fence>> awaited_;
};

}  // namespace tw::runtime
