#pragma once

#include <list>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "runtime/opencl/api.hpp"

namespace tw::runtime::opencl {

class Queue;

/// Turns `Fault::long_loops` into an error. A launch cannot wait for its own verdict, since it may
/// follow a command that waits for the host. So the error is thrown by the first call that finds
/// the kernel finished, and again by the first such call of the thread that launched it.
class LoopWatch {
 public:
  explicit LoopWatch(const Queue& queue) : queue_{queue} {}
  ~LoopWatch();

  /// The name of the kernel that `instrument` adds.
  static constexpr const char* entry_point = "tw_watched";
  /// Returns the source with a kernel that calls its entry point and then tries one more loop.
  [[nodiscard]] static std::string instrument(const GeneratedKernel& code);

  /// Launches that kernel, whose other arguments are set. `done` may be null.
  void enqueue(cl::Kernel& kernel, const std::string& name, const cl::NDRange& global,
               const cl::NDRange& local, const std::vector<cl::Event>& after, cl::Event* done);
  /// Throws if a launch that has finished since the last call reached the limit on iterations.
  void check();

 private:
  struct Launch {
    std::string name;
    cl::Buffer words;
    cl::Event ran{};
    cl::Event mapped{};
    cl_uint* verdict = nullptr;
    std::thread::id thread = std::this_thread::get_id();
    bool is_reported = false;
  };

  const Queue& queue_;
  std::mutex mutex_;
  std::list<Launch> unchecked_;
};

}  // namespace tw::runtime::opencl
