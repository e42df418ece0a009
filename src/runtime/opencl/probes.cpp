#include "runtime/opencl/probes.hpp"

#include <fmt/format.h>

#include <array>
#include <bit>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "runtime/cache/folder.hpp"
#include "runtime/opencl/building.hpp"
#include "runtime/opencl/producer_probe.hpp"
#include "runtime/system/system.hpp"

namespace tw::runtime::opencl {
namespace {

constexpr cl_uint group_size = 128;
constexpr cl_uint multiplier = 2654435761U;

/// Runs kernels in a context of its own, since a failed launch can spoil one for good.
class Laboratory {
 public:
  explicit Laboratory(DeviceInfo device) : device_{std::move(device)} {}

  /// Builds `source` and calls `launch(queue, program)`. Gives whether the driver took all that.
  template <class Launch>
  bool run(const std::string& source, const Launch& launch) {
    try {
      if (context_() == nullptr) context_ = cl::Context{device_.handle};
      cl::Program program{context_, source};
      build_program(program, source, device_);
      launch(cl::CommandQueue{context_, device_.handle}, program);
      return true;
    } catch (const cl::Error&) {
      const cl::Context spoilt = std::move(context_);  // Unlike assignment, this cannot throw.
      return false;
    }
  }

  [[nodiscard]] cl::Buffer upload(std::span<std::byte> bytes) const {
    return {context_, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, bytes.size(), bytes.data()};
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
  const auto launch = [&](const cl::CommandQueue& queue, const cl::Program& program) {
    const std::span<std::byte> memory = std::as_writable_bytes(std::span{words});
    const cl::Buffer buffer = laboratory.upload(memory);
    cl::Kernel kernel{program, "probe"};
    kernel.setArg(0, buffer);
    queue.enqueueNDRangeKernel(kernel, cl::NullRange, {group_size}, {group_size});
    queue.enqueueReadBuffer(buffer, CL_TRUE, 0, memory.size(), memory.data());
  };
  if (!laboratory.run(source, launch)) return std::nullopt;
  for (cl_uint i = 0; i < count; ++i) {
    if (words[i] != (count - 1 - i) * multiplier) return std::nullopt;
  }
  return words.back();
}

constexpr const char* small_source =
    "kernel void probe(global int* x) { x[get_global_id(0)] += 1; }";

std::optional<std::uint32_t> ask_group_multiple(Laboratory& laboratory) {
  std::size_t multiple = 0;
  const auto ask = [&](const cl::CommandQueue& queue, const cl::Program& program) {
    multiple =
        cl::Kernel{program, "probe"}.getWorkGroupInfo<CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE>(
            queue.getInfo<CL_QUEUE_DEVICE>());
  };
  if (!laboratory.run(small_source, ask)) return std::nullopt;
  return static_cast<std::uint32_t>(multiple);
}

template <class Probe>
bool gives_right_values(Laboratory& laboratory, const Probe& probe, const std::string& source) {
  const GeneratedKernel& code = probe.code();
  const std::vector<std::byte> scalars = probe.plan().scalars;
  ProbeKernel::Memories memories = probe.memories();
  std::vector<std::byte> scratch(code.scratch_bytes());
  const auto memory_of = [&](const Resource& resource) {
    return std::span{resource.argument < 0 ? scratch : memories.at(resource.argument)};
  };

  const auto launch = [&](const cl::CommandQueue& queue, const cl::Program& program) {
    std::vector<cl::Buffer> buffers;
    for (const Resource& resource : code.resources()) {
      if (resource.kind != Resource::Kind::scalar)
        buffers.push_back(laboratory.upload(memory_of(resource)));
    }
    const auto run_group = [&](const std::string& entry_point, std::size_t items) {
      cl::Kernel kernel{program, entry_point.c_str()};
      cl_uint binding = 0;
      for (const cl::Buffer& buffer : buffers) kernel.setArg(binding++, buffer);
      if (!scalars.empty()) kernel.setArg(binding, scalars.size(), scalars.data());
      queue.enqueueNDRangeKernel(kernel, cl::NullRange, {items}, {items});
    };
    if (!code.setup_entry_point().empty()) run_group(code.setup_entry_point(), 1);
    run_group(code.entry_point(), code.group_size()[0]);
    for (std::size_t number = 0; number < buffers.size(); ++number) {
      const std::span<std::byte> memory = memory_of(code.resources()[number]);
      queue.enqueueReadBuffer(buffers[number], CL_TRUE, 0, memory.size(), memory.data());
    }
  };
  return laboratory.run(source, launch) && probe.is_right(memories);
}

/// Only a pass is remembered, since a failure may be that of a busy device.
class Results {
 public:
  Results(BackendInfo driver, CacheFolder folder)
      : driver_{std::move(driver)}, folder_{std::move(folder)} {}

  template <class Probe>
  std::optional<std::uint32_t> recall_or_run(const std::string& source, const Probe& probe) const {
    using Word = std::array<std::byte, sizeof(std::uint32_t)>;
    const cache::Key key = cache::key_of(driver_, "the result of " + source);
    if (const auto known = cache::read(folder_, key); known && known->size() == sizeof(Word)) {
      std::uint32_t result = 0;
      std::memcpy(&result, known->data(), sizeof result);
      return result;
    }
    const std::optional<std::uint32_t> result = probe();
    if (result) {
      const auto bytes = std::bit_cast<Word>(*result);
      cache::write(folder_, {key, {bytes.begin(), bytes.end()}});
    }
    return result;
  }

 private:
  BackendInfo driver_;
  CacheFolder folder_;
};

}  // namespace

Probes probes_for(const DeviceInfo& device, const BackendInfo& driver, const CacheFolder& folder) {
  const auto laboratory = std::make_shared<Laboratory>(device);
  const Results results{driver, folder};
  const auto local_array = [=](std::int64_t bytes) {
    return results.recall_or_run(fmt::format("{}{}", local_array_source, bytes),
                                 [&] { return probe_local_array(*laboratory, bytes); });
  };
  const auto passes = [=](const auto& probe) {
    const std::string& source = probe.code().source();
    const auto run = [&] {
      return gives_right_values(*laboratory, probe, source) ? std::optional{1U} : std::nullopt;
    };
    return results.recall_or_run(source, run).has_value();
  };
  return {
      local_array,
      [=](const Target& target) { return passes(ProbeKernel{target}); },
      [=](const Target& target, ProductPath path) { return passes(ProductProbe{target, path}); },
      [=] {
        return results.recall_or_run(small_source, [&] { return ask_group_multiple(*laboratory); });
      },
      [=](const Target& target) { return passes(ProducerProbe{target}); },
      system::request_amx};
}

bool passes_as(const DeviceInfo& device, const ProbeKernel& probe, const std::string& source) {
  Laboratory laboratory{device};
  return gives_right_values(laboratory, probe, source);
}

bool passes_as(const DeviceInfo& device, const ProductProbe& probe, const std::string& source) {
  Laboratory laboratory{device};
  return gives_right_values(laboratory, probe, source);
}

}  // namespace tw::runtime::opencl
