#include "runtime/opencl/workers.hpp"

#include <chrono>
#include <condition_variable>
#include <mutex>

#include "runtime/system/system.hpp"

namespace tw::runtime::opencl {
namespace {

/// Holds each worker until all have come, so that none comes twice.
class RollCall {
 public:
  void start(int workers) { workers_ = workers; }

  /// If some worker is busy with the host's own kernels, none is pinned.
  void answer() {
    constexpr std::chrono::milliseconds patience{250};
    std::unique_lock lock{mutex_};
    if (has_failed_) return;
    const int number = present_++;
    changed_.notify_all();
    has_failed_ |=
        !changed_.wait_for(lock, patience, [&] { return has_failed_ || present_ == workers_; });
    if (!has_failed_) system::keep_share_of_cores(number, workers_);
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  int workers_ = 0;
  int present_ = 0;
  bool has_failed_ = false;
};

}  // namespace

void pin_workers(const cl::Context& context, const DeviceInfo& device) {
  if (device.platform != pocl_platform || (device.type & CL_DEVICE_TYPE_CPU) == 0) return;
  // With one unit, the driver may run commands on the caller's own thread.
  const auto workers = static_cast<int>(device.handle.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>());
  if (workers < 2) return;

  static std::once_flag pinned;
  std::call_once(pinned, [&] {
    static RollCall roll_call;
    roll_call.start(workers);
    // A native kernel is a function of the host's, which the driver calls on one of its threads.
    const cl::CommandQueue queue{context, device.handle, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE};
    for (int worker = 0; worker < workers; ++worker)
      queue.enqueueNativeKernel([](void* /*arguments*/) { roll_call.answer(); }, {});
    queue.finish();
  });
}

}  // namespace tw::runtime::opencl
