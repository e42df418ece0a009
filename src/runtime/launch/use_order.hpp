#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "runtime/backend.hpp"

namespace tw::runtime {

/// Makes the launches that use one resource run one after another, from any thread and on any kind
/// of queue. Scratch memory needs that. So does a texture that is written: a launch may copy all of
/// it out and back, which would undo what another launch stored meanwhile.
struct UseOrder {
  std::mutex mutex;                   ///< A launch holds this while it enqueues its commands.
  std::shared_ptr<const Fence> last;  ///< The end of the latest use, on an out-of-order queue.
};

/// Gives each image of a device one `UseOrder`, however often a host adopts it.
class TextureRegistry {
 public:
  [[nodiscard]] std::shared_ptr<UseOrder> writes_to(const Memory::Range& image);

 private:
  std::mutex mutex_;
  std::map<std::pair<const void*, std::size_t>, std::shared_ptr<UseOrder>> images_;
  std::size_t next_sweep_ = 0;  ///< Unused images are dropped when there are this many.
};

/// Orders the commands of one launch: each waits for the one before it, and the first waits for the
/// earlier users of the launch's resources. It holds those resources for as long as it lives.
class CommandChain {
 public:
  /// `resources` are sorted, so that all threads lock them in one order.
  CommandChain(std::span<UseOrder* const> resources, Fences after, bool is_in_order);
  CommandChain(const CommandChain&) = delete;
  CommandChain& operator=(const CommandChain&) = delete;
  ~CommandChain();

  /// What the next command must wait for.
  [[nodiscard]] Fences dependencies() const { return dependencies_; }
  /// What a command must return for `append`, unless it is the last.
  [[nodiscard]] Completion completion() const {
    return is_in_order_ ? Completion::none : Completion::fence;
  }
  /// Notes that a command has been enqueued.
  void append(const std::shared_ptr<const Fence>& command);

 private:
  std::span<UseOrder* const> resources_;
  bool is_in_order_;
  std::vector<std::shared_ptr<const Fence>> earlier_uses_;
  std::shared_ptr<const Fence> last_;
  Fences dependencies_;
};

}  // namespace tw::runtime
