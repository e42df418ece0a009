#pragma once

#include <mutex>

#include "runtime/backend.hpp"
#include "runtime/gles/context.hpp"

namespace tw::runtime::gles {

/// A context's commands run in order, so it ignores fences of its own.
class GlBackend final : public Backend {
 public:
  explicit GlBackend(std::shared_ptr<Context> context);

  [[nodiscard]] Context& context() const { return *context_; }

  [[nodiscard]] const BackendInfo& info() const override { return info_; }
  /// The first call runs a probe.
  [[nodiscard]] const Target& target(const CacheFolder& cache) const override;
  [[nodiscard]] std::unique_ptr<Memory> allocate(std::size_t bytes) override;
  [[nodiscard]] std::unique_ptr<Memory> allocate(const ImageShape& image) override;
  /// A shader names the format that it writes, and always names one of four lanes.
  [[nodiscard]] bool has_narrow_texels(DataType /*type*/, int /*lanes*/) const override {
    return false;
  }
  [[nodiscard]] std::unique_ptr<Program> build(const GeneratedKernel& code) override;
  [[nodiscard]] std::unique_ptr<Program> load(const GeneratedKernel& code,
                                              std::span<const std::byte> binary) override;
  std::shared_ptr<const Fence> mark(Fences after) override;
  void flush() override;
  void wait() override;
  void drain() noexcept override;
  void abandon() noexcept override { context_->abandon(); }

 private:
  std::shared_ptr<Context> context_;
  BackendInfo info_;
  mutable std::once_flag probed_;
  mutable Target target_;
};

}  // namespace tw::runtime::gles
