#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>

#include "runtime/backend.hpp"
#include "runtime/cache/programs.hpp"
#include "runtime/device/exit_watch.hpp"
#include "runtime/device/fork_watch.hpp"
#include "runtime/launch/use_order.hpp"
#include "runtime/memory/conversion.hpp"

namespace tw::runtime {

/// The state that copies of a `Device` share. Every public handle keeps it alive, so handles may be
/// destroyed in any order, and what they hold may point to it.
class DeviceState final : public Closable, public std::enable_shared_from_this<DeviceState> {
 public:
  [[nodiscard]] static std::shared_ptr<DeviceState> open(std::unique_ptr<Backend> backend);

  explicit DeviceState(std::unique_ptr<Backend> backend) : backend_{std::move(backend)} {}
  ~DeviceState() override;

  void close(bool can_compile) override;
  [[nodiscard]] bool is_closed() const { return is_closed_ || is_forked_child(); }

  /// Waits for all commands so far.
  void wait() {
    backend().wait();
    programs_.save();
  }

  [[nodiscard]] Backend& backend() const {
    enter_driver();
    return *backend_;
  }
  [[nodiscard]] const BackendInfo& info() const { return backend_->info(); }
  [[nodiscard]] cache::Programs& programs() {
    enter_driver();
    return programs_;
  }
  [[nodiscard]] const Target& target() const { return backend().target(programs_.folder()); }
  [[nodiscard]] const Target& low_bit_target() const {
    return backend().low_bit_target(programs_.folder());
  }
  [[nodiscard]] Converter& converter() { return converter_; }
  /// All scratch memory of the host has one order, since any two launchers may be given the same.
  [[nodiscard]] UseOrder& host_scratch_order() { return host_scratch_order_; }
  [[nodiscard]] TextureRegistry& textures() { return textures_; }

  /// Returns a number that no other memory of this device has had.
  [[nodiscard]] std::uint64_t new_memory_id() { return memories_made_++; }

 private:
  std::unique_ptr<Backend> backend_;
  cache::Programs programs_{*backend_};
  Converter converter_{*this};
  UseOrder host_scratch_order_;
  TextureRegistry textures_;
  std::atomic<std::uint64_t> memories_made_ = 0;
  std::atomic<bool> is_closed_ = false;
};

}  // namespace tw::runtime
