#include "runtime/opencl/loop_watch.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <sstream>
#include <utility>

#include "runtime/opencl/queue.hpp"

namespace tw::runtime::opencl {
namespace {

/// The last loop iterates once for each bit of the second word. It sets the first word if it is cut
/// short, and else the third, since Mesa warns of a parameter that is read only in a branch.
constexpr std::array<cl_uint, 3> unset_verdict{0, 0b10, 0};

constexpr const char* watching_kernel = R"(
__attribute__((reqd_work_group_size({size})))
kernel void {watched}({parameters}global uint* tw_words) {{
  {entry}({arguments});
  uint tw_taken = 0;
  for (uint tw_left = tw_words[1]; tw_left != 0; tw_left >>= 1) ++tw_taken;
  tw_words[tw_taken & 2] = 1;
}}
)";

std::string parameters_of(const GeneratedKernel& code) {
  const std::string& source = code.source();
  const std::string heading = "kernel void " + code.entry_point() + "(";
  const std::size_t first = source.find(heading) + heading.size();
  return source.substr(first, source.find(')', first) - first);
}

}  // namespace

LoopWatch::~LoopWatch() {
  for (Launch& launch : unchecked_) queue_.let_go(launch.words, launch.ran, launch.mapped);
}

std::string LoopWatch::instrument(const GeneratedKernel& code) {
  std::string parameters;
  std::vector<std::string> arguments;
  std::istringstream list{parameters_of(code)};
  for (std::string parameter; std::getline(list, parameter, ',');) {
    parameters += parameter + ", ";
    arguments.push_back(parameter.substr(parameter.rfind(' ') + 1));
  }
  return code.source() +
         fmt::format(watching_kernel, fmt::arg("size", fmt::join(code.group_size(), ", ")),
                     fmt::arg("watched", entry_point), fmt::arg("parameters", parameters),
                     fmt::arg("entry", code.entry_point()),
                     fmt::arg("arguments", fmt::join(arguments, ", ")));
}

void LoopWatch::enqueue(cl::Kernel& kernel, const std::string& name, const cl::NDRange& global,
                        const cl::NDRange& local, const std::vector<cl::Event>& after,
                        cl::Event* done) {
  std::array words = unset_verdict;
  Launch launch{
      name,
      {queue_.context(), CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, sizeof words, words.data()}};
  kernel.setArg(kernel.getInfo<CL_KERNEL_NUM_ARGS>() - 1, launch.words);

  // The lock keeps others from seeing the kernel finish before it is on the list.
  const std::scoped_lock lock{mutex_};
  queue_.handle().enqueueNDRangeKernel(kernel, cl::NullRange, global, local, &after, &launch.ran);
  const std::vector<cl::Event> ran{launch.ran};
  launch.verdict = static_cast<cl_uint*>(queue_.handle().enqueueMapBuffer(
      launch.words, CL_FALSE, CL_MAP_READ, 0, sizeof(cl_uint), &ran, &launch.mapped));
  if (done != nullptr) *done = launch.ran;
  unchecked_.push_back(std::move(launch));
}

void LoopWatch::check() {
  std::string cut_short;
  const std::scoped_lock lock{mutex_};
  call_driver([&] {
    unchecked_.remove_if([&](Launch& launch) {
      const cl_int status = launch.ran.getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>();
      if (status != CL_COMPLETE) return status < 0;
      launch.mapped.wait();
      if (*launch.verdict != 0) {
        const bool is_own = launch.thread == std::this_thread::get_id();
        if (is_own || !std::exchange(launch.is_reported, true)) cut_short = launch.name;
        if (!is_own) return false;
      }
      queue_.handle().enqueueUnmapMemObject(launch.words, launch.verdict);
      return true;
    });
  });
  if (!cut_short.empty()) fail_for_long_loops(cut_short);
}

}  // namespace tw::runtime::opencl
