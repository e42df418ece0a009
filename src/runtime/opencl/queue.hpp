#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "runtime/opencl/discovery.hpp"
#include "runtime/opencl/gates.hpp"
#include "runtime/opencl/loop_watch.hpp"

namespace tw::runtime::opencl {

class ClFence;

/// A command queue, with the context and the device that it belongs to.
class Queue {
 public:
  enum class Owner : std::uint8_t { library, host };

  Queue(cl::CommandQueue handle, Owner owner);
  ~Queue();

  [[nodiscard]] const cl::CommandQueue& handle() const { return handle_; }
  /// Returns the handle for a host, which may enqueue on it from now on.
  [[nodiscard]] const cl::CommandQueue& share() const;
  [[nodiscard]] const cl::Context& context() const { return context_; }
  [[nodiscard]] const DeviceInfo& device() const { return device_; }
  [[nodiscard]] bool is_in_order() const { return is_in_order_; }

  /// Enqueues a command by calling `enqueue(events to wait for, where to put its event or null)`.
  ///
  /// An event costs NVIDIA's driver as much as a launch, and most fences are dropped at once. So an
  /// untimed command on an in-order queue gets no event. If its fence is used, or is still alive at
  /// the next command, a marker is enqueued to stand in for it. That does not work on a queue that
  /// others can enqueue on, where the marker would also follow their commands.
  template <class Enqueue>
  std::shared_ptr<const Fence> submit(Fences after, Completion completion,
                                      const Enqueue& enqueue) const {
    const std::vector<cl::Event> events =
        after.empty() ? std::vector<cl::Event>{} : wait_list(after);
    const std::scoped_lock guard{mutex_};
    if (unmarked_.use_count() > 1) mark_last_command();
    const bool needs_event = completion == Completion::timed ||
                             (completion == Completion::fence && (is_shared_ || !events.empty()));
    if (needs_event) {
      cl::Event event;
      enqueue(events, &event);
      return fence_of(std::move(event));
    }
    enqueue(events, nullptr);
    return completion == Completion::none ? nullptr : unmarked_fence();
  }
  /// Takes the lock under which `submit` calls `enqueue`.
  [[nodiscard]] std::unique_lock<std::mutex> lock() const { return std::unique_lock{mutex_}; }
  /// Enqueues a command that does nothing.
  [[nodiscard]] std::shared_ptr<const Fence> mark(Fences after) const;
  /// Returns the events that a command must wait for to follow all earlier ones.
  [[nodiscard]] std::vector<cl::Event> all_so_far() const;

  /// Finishes the library's own queue. A host's may hold commands that wait for the host, so the
  /// host must finish it.
  void drain() const noexcept;
  void abandon() noexcept { is_abandoned_ = true; }
  /// Destructors call this. If the queue is abandoned, the wrappers forget their handles
  /// unreleased.
  template <class... Wrappers>
  void let_go(Wrappers&... wrappers) const {
    if (is_abandoned()) ((wrappers() = nullptr), ...);
  }

  /// Null unless the driver cuts long loops short.
  [[nodiscard]] LoopWatch* loop_watch() const { return loop_watch_.get(); }
  /// Call this after a wait. It throws if a launch that has finished gave wrong values.
  void check_launches() const {
    if (loop_watch_) loop_watch_->check();
  }

  /// Returns a number that no other memory of this queue has had. It is not 0.
  [[nodiscard]] std::uint64_t new_memory_id() const { return ++memories_made_; }

 private:
  friend class ClFence;

  [[nodiscard]] bool is_abandoned() const { return is_abandoned_ || is_forked_child(); }
  /// Returns the events of `after` that the queue's own order does not cover, and notes their
  /// gates.
  [[nodiscard]] std::vector<cl::Event> wait_list(Fences after) const;
  [[nodiscard]] Gates gates() const;
  [[nodiscard]] std::shared_ptr<const Fence> fence_of(cl::Event event) const;
  // The mutex is held for these two.
  void mark_last_command() const;
  [[nodiscard]] std::shared_ptr<const Fence> unmarked_fence() const;

  cl::CommandQueue handle_;
  cl::Context context_;
  DeviceInfo device_;
  bool is_in_order_;
  Owner owner_;
  std::atomic<bool> is_abandoned_ = false;
  mutable std::atomic<std::uint64_t> memories_made_ = 0;
  mutable std::mutex mutex_;
  mutable bool is_shared_ =
      owner_ == Owner::host;  ///< Others can enqueue on it, or it is out of order.
  mutable Gates gates_;
  /// The only fence that may have no event. It is reused while nobody else holds it.
  mutable std::shared_ptr<ClFence> unmarked_;
  std::unique_ptr<LoopWatch> loop_watch_ =
      has_fault(device_, Fault::long_loops) ? std::make_unique<LoopWatch>(*this) : nullptr;
};

class ClFence final : public Fence {
 public:
  enum class Origin : std::uint8_t { command, mark, host };

  ClFence(const Queue& queue, cl::Event event, Origin origin = Origin::command)
      : queue_{queue}, event_{std::move(event)}, origin_{origin} {}
  ~ClFence() override { queue_.let_go(event_); }

  [[nodiscard]] const Queue& queue() const { return queue_; }
  [[nodiscard]] const cl::Event& event() const;
  /// Flushes the queue too, or a command of another queue might wait for ever.
  [[nodiscard]] const cl::Event& event_for_others() const;

  void wait() const override;
  [[nodiscard]] bool has_finished() const override;
  [[nodiscard]] double seconds_since(const Fence& first) const override;

 private:
  friend class Queue;

  const Queue& queue_;
  cl::Event event_;
  Origin origin_;
};

}  // namespace tw::runtime::opencl
