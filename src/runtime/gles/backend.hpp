#pragma once

#include <mutex>

#include "runtime/backend.hpp"
#include "runtime/gles/context.hpp"

namespace tw::runtime::gles {

/// The back end for OpenGL ES. A context runs its commands in order, so it ignores its own fences.
class GlBackend final : public Backend {
 public:
  explicit GlBackend(std::shared_ptr<Context> context);

  [[nodiscard]] Context& context() const { return *context_; }

  [[nodiscard]] const BackendInfo& info() const override { return info_; }
  /// The first call runs a probe.
  [[nodiscard]] const Target& target(const CacheFolder& cache) const override;
  [[nodiscard]] std::unique_ptr<Memory> allocate(std::size_t bytes) override;
  [[nodiscard]] std::unique_ptr<Memory> allocate(const ImageShape& image) override;
  /// Always false: a shader names the format that it writes, and ours name only four components.
  [[nodiscard]] bool has_narrow_texels(DataType /*type*/, int /*components*/) const override {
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
