#pragma once

#include <chrono>
#include <optional>

#include "runtime/backend.hpp"
#include "runtime/gles/context.hpp"

namespace tw::runtime::gles {

class GlFence final : public Fence {
 public:
  /// Enqueues what `command` does, timed, and a fence behind it. The context is current.
  GlFence(Context& context, const std::function<void()>& command);
  /// Enqueues only a fence.
  explicit GlFence(Context& context);
  GlFence(const GlFence&) = delete;
  GlFence& operator=(const GlFence&) = delete;
  ~GlFence() override;

  void wait() const override;
  [[nodiscard]] double seconds_since(const Fence& first) const override;

 private:
  Context& context_;
  GLsync sync_ = nullptr;
  /// The host's clock times a mark, and a command of llvmpipe. The driver's timestamps time others.
  std::optional<std::chrono::steady_clock::time_point> host_start_;
  std::chrono::steady_clock::time_point host_end_;
  std::optional<Object> start_;
  std::optional<Object> end_;
};

}  // namespace tw::runtime::gles
