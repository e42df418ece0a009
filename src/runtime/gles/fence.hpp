#pragma once

#include <optional>

#include "runtime/backend.hpp"
#include "runtime/gles/context.hpp"

namespace tw::runtime::gles {

class GlFence final : public Fence {
 public:
  /// Enqueues what `command` does, and a fence behind it. The context is current.
  GlFence(Context& context, const std::function<void()>& command);
  /// Only a fence.
  explicit GlFence(Context& context);
  GlFence(const GlFence&) = delete;
  GlFence& operator=(const GlFence&) = delete;
  ~GlFence() override;

  void wait() const override;
  [[nodiscard]] double seconds() const override;

 private:
  Context& context_;
  GLsync sync_ = nullptr;
  /// The time, if the host knows it. Otherwise the driver's timestamps, if it has any.
  std::optional<double> seconds_;
  std::optional<Object> start_;
  std::optional<Object> end_;
};

}  // namespace tw::runtime::gles
