#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

#include "runtime/opencl/discovery.hpp"

namespace tw::runtime::opencl {

/// A command queue, with the context and the device that it belongs to.
class Queue {
 public:
  enum class Owner : std::uint8_t { library, host };

  Queue(cl::CommandQueue handle, Owner owner);
  ~Queue() { let_go(handle_, context_, device_.handle); }

  [[nodiscard]] const cl::CommandQueue& handle() const { return handle_; }
  [[nodiscard]] const cl::Context& context() const { return context_; }
  [[nodiscard]] const DeviceInfo& device() const { return device_; }
  [[nodiscard]] bool is_in_order() const { return is_in_order_; }

  /// The events of `after` that the queue's own order does not see to.
  [[nodiscard]] std::vector<cl::Event> wait_list(Fences after) const;
  /// What a command must wait for to follow all earlier ones.
  [[nodiscard]] std::vector<cl::Event> all_so_far() const;

  /// A host's queue may hold commands that wait for the host, which must finish it by itself.
  void drain() const noexcept;
  void abandon() noexcept { is_abandoned_ = true; }
  /// For destructors: once it is abandoned, makes wrappers forget their handles unreleased.
  template <class... Wrappers>
  void let_go(Wrappers&... wrappers) const {
    if (is_abandoned_) ((wrappers() = nullptr), ...);
  }

  /// A number that no other memory of this queue has had. It is not 0.
  [[nodiscard]] std::uint64_t new_memory_id() const { return ++memories_made_; }

 private:
  cl::CommandQueue handle_;
  cl::Context context_;
  DeviceInfo device_;
  bool is_in_order_;
  Owner owner_;
  std::atomic<bool> is_abandoned_ = false;
  mutable std::atomic<std::uint64_t> memories_made_ = 0;
};

class ClFence final : public Fence {
 public:
  enum class Origin : std::uint8_t { command, mark, host };

  ClFence(const Queue& queue, cl::Event event, Origin origin = Origin::command)
      : queue_{queue}, event_{std::move(event)}, origin_{origin} {}
  ~ClFence() override { queue_.let_go(event_); }

  [[nodiscard]] const Queue& queue() const { return queue_; }
  [[nodiscard]] const cl::Event& event() const { return event_; }
  [[nodiscard]] Origin origin() const { return origin_; }

  void wait() const override;
  [[nodiscard]] bool has_finished() const override;
  [[nodiscard]] double seconds() const override;

 private:
  const Queue& queue_;
  cl::Event event_;
  Origin origin_;
};

}  // namespace tw::runtime::opencl
