#include "runtime/opencl/probes.hpp"

#include <fmt/core.h>

#include <memory>
#include <string>
#include <vector>

namespace tw::runtime::opencl {
namespace {

constexpr cl_uint group_size = 128;  // What a wgmma needs.
constexpr cl_uint multiplier = 2654435761U;

/// Runs kernels in a context of its own, since a failed launch can spoil one for good.
class Laboratory {
 public:
  explicit Laboratory(DeviceInfo device) : device_{std::move(device)} {}

  /// Runs one group of `kernel void probe(global uint* words)`. Gives whether that went well.
  bool run(const std::string& source, std::vector<cl_uint>& words) {
    try {
      if (context_() == nullptr) context_ = cl::Context{device_.handle};
      const cl::CommandQueue queue{context_, device_.handle};
      const cl::Program program{context_, source};
      program.build(build_options(device_).c_str());
      const std::size_t bytes = words.size() * sizeof(cl_uint);
      const cl::Buffer buffer{context_, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, bytes,
                              words.data()};
      cl::Kernel kernel{program, "probe"};
      kernel.setArg(0, buffer);
      queue.enqueueNDRangeKernel(kernel, cl::NullRange, {group_size}, {group_size});
      queue.enqueueReadBuffer(buffer, CL_TRUE, 0, bytes, words.data());
      return true;
    } catch (const cl::Error&) {
      const cl::Context spoilt = std::move(context_);  // Unlike assignment, this cannot throw.
      return false;
    }
  }

 private:
  DeviceInfo device_;
  cl::Context context_;
};

/// Reverses the words through the array, so that every one crosses between work-items.
constexpr const char* local_array_source = R"(
kernel __attribute__((reqd_work_group_size({0}, 1, 1))) void probe(global uint* words) {{
  local uint array[{1}] __attribute__((aligned({2})));
  for (int i = get_local_id(0); i < {1}; i += {0}) array[i] = words[i];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = get_local_id(0); i < {1}; i += {0}) words[i] = array[{1} - 1 - i];
  if (get_local_id(0) == 0) words[{1}] = (uint)(size_t)array;
}})";

std::optional<std::uint32_t> probe_local_array(Laboratory& laboratory, std::int64_t bytes) {
  const auto count = static_cast<cl_uint>(bytes / sizeof(cl_uint));
  std::vector<cl_uint> words(count + 1);
  for (cl_uint i = 0; i < count; ++i) words[i] = i * multiplier;
  const std::string source =
      fmt::format(local_array_source, group_size, count, local_array_alignment);
  if (!laboratory.run(source, words)) return std::nullopt;
  for (cl_uint i = 0; i < count; ++i) {
    if (words[i] != (count - 1 - i) * multiplier) return std::nullopt;
  }
  return words.back();
}

/// No build option selects sm_90a, and the directive is refused outside a function.
constexpr const char* wgmma_source = R"(
kernel void probe(global uint* words) {
  asm volatile(".target sm_90a");
  asm volatile("wgmma.fence.sync.aligned;");
  words[get_local_id(0)] = 1;
})";

bool probe_wgmma(Laboratory& laboratory) {
  std::vector<cl_uint> words(group_size, 0);
  return laboratory.run(wgmma_source, words) && words == std::vector<cl_uint>(group_size, 1);
}

}  // namespace

Probes probes_for(const DeviceInfo& device) {
  const auto laboratory = std::make_shared<Laboratory>(device);
  return {[laboratory](std::int64_t bytes) { return probe_local_array(*laboratory, bytes); },
          [laboratory] { return probe_wgmma(*laboratory); }};
}

}  // namespace tw::runtime::opencl
