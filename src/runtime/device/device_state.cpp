#include "runtime/device/device_state.hpp"

namespace tw::runtime {

std::shared_ptr<DeviceState> DeviceState::open(std::unique_ptr<Backend> backend) {
  auto device = std::make_shared<DeviceState>(std::move(backend));
  watch_for_exit();
  close_at_exit(device);
  return device;
}

DeviceState::~DeviceState() {
  if (is_closed()) return;
  backend_->drain();
  programs_.save();
}

void DeviceState::close(bool can_compile) {
  is_closed_ = true;
  backend_->drain();
  if (can_compile) programs_.save();
  backend_->abandon();
}

}  // namespace tw::runtime
