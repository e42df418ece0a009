#include "runtime/opencl/completion.hpp"

#include <memory>
#include <mutex>
#include <thread>
#include <utility>

#include "runtime/device/exit_watch.hpp"

namespace tw::runtime::opencl {
namespace {

class LateRelease final : public Closable {
 public:
  LateRelease(std::function<void()> release, std::function<void()> at_exit)
      : release_{std::move(release)}, at_exit_{std::move(at_exit)} {}

  static void start(cl_command_queue queue, const std::shared_ptr<LateRelease>& late) {
    late->self_ = late;
    close_at_exit(late);
    call_after_commands<run_on_own_thread>(queue, late.get());
  }

  void close(bool /*can_compile*/) override {
    const std::scoped_lock lock{mutex_};
    is_closed_ = true;
    if (at_exit_) at_exit_();
  }

 private:
  static void run_on_own_thread(LateRelease* late) {
    std::thread{[held = late->self_] { held->run(); }}.detach();
  }

  void run() {
    const std::scoped_lock lock{mutex_};
    if (is_closed_) return;
    at_exit_ = nullptr;
    std::exchange(release_, nullptr)();
    self_.reset();
  }

  std::mutex mutex_;
  std::function<void()> release_;
  std::function<void()> at_exit_;
  std::shared_ptr<LateRelease>
      self_;  ///< Keeps the object alive until it has run, or for ever once it is closed.
  bool is_closed_ = false;
};

}  // namespace

void release_after_commands(cl_command_queue queue, std::function<void()> release,
                            std::function<void()> at_exit) {
  LateRelease::start(queue, std::make_shared<LateRelease>(std::move(release), std::move(at_exit)));
}

}  // namespace tw::runtime::opencl
