#pragma once

#include <memory>
#include <mutex>

#include "runtime/opencl/abilities.hpp"
#include "runtime/opencl/memory.hpp"

namespace tw::runtime::opencl {

class ClBackend final : public Backend {
 public:
  ClBackend(cl::CommandQueue queue, Queue::Owner owner);
  /// Creates a queue of its own, in order and with profiling.
  ClBackend(const cl::Context& context, const cl::Device& device);

  [[nodiscard]] const Queue& queue() const { return queue_; }

  [[nodiscard]] const BackendInfo& info() const override { return info_; }
  /// Returns the reported target, with what probes add to it. The first call runs them.
  [[nodiscard]] const Target& target(const CacheFolder& cache) const override;
  [[nodiscard]] const Target& low_bit_target(const CacheFolder& cache) const override;

  [[nodiscard]] std::unique_ptr<Memory> allocate(std::size_t bytes) override;
  [[nodiscard]] std::unique_ptr<Memory> allocate(const ImageShape& image) override;
  [[nodiscard]] bool has_narrow_texels(DataType type, int components) const override;

  [[nodiscard]] std::unique_ptr<Program> build(const GeneratedKernel& code) override;
  [[nodiscard]] std::unique_ptr<Program> load(const GeneratedKernel& code,
                                              std::span<const std::byte> binary) override;

  [[nodiscard]] bool can_await(const Fence& foreign) const override;
  std::shared_ptr<const Fence> mark(Fences after) override;
  void flush() override;
  void wait() override;
  void drain() noexcept override { queue_.drain(); }
  void abandon() noexcept override { queue_.abandon(); }

 private:
  // These two make an allocation fail at once if there is no memory for it.
  [[nodiscard]] cl_mem_flags allocation_flags() const;
  [[nodiscard]] std::unique_ptr<Memory> counted(std::unique_ptr<ClMemory> memory,
                                                std::size_t bytes) const;
  [[nodiscard]] cl::Buffer make_buffer(std::size_t bytes) const;

  Queue queue_;
  BackendInfo info_;
  Disabled disabled_;
  mutable std::once_flag probed_;
  mutable Target target_;
  mutable std::once_flag low_bits_probed_;
  mutable Target low_bit_target_;
};

}  // namespace tw::runtime::opencl
