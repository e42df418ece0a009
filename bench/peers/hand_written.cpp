#include <filesystem>
#include <fstream>
#include <iterator>

#include "peers/opencl_calls.hpp"
#include "peers/peer.hpp"
#include "tilewright/opencl.hpp"

namespace bench {

std::unique_ptr<Peer> hand_written(const tw::Device& device, const std::string& name,
                                   const tw::Shape& sizes, const Grid& grid,
                                   const std::vector<tw::Tensor>& tensors) {
  std::ifstream file{std::filesystem::path{script_path()}.replace_filename("classics.cl")};
  if (!file) throw std::runtime_error{"classics.cl is missing"};
  const std::string text{std::istreambuf_iterator<char>{file}, {}};
  const char* source = text.c_str();
  std::string flags = fmt::format("-w -cl-mad-enable -DCPU={:d} -D{}_WANTED",
                                  device.target().kind == tw::Target::Kind::cpu, name);
  for (std::size_t i = 0; i < sizes.size(); ++i) flags += fmt::format(" -DSIZE{}={}", i, sizes[i]);

  const auto program =
      create("clCreateProgramWithSource", clCreateProgramWithSource, clReleaseProgram,
             tw::opencl::context_of(device), 1, &source, nullptr);
  cl_device_id id = tw::opencl::device_of(device);
  check(clBuildProgram(program.get(), 1, &id, flags.c_str(), nullptr, nullptr), "clBuildProgram");
  const std::shared_ptr kernel =
      create("clCreateKernel", clCreateKernel, clReleaseKernel, program.get(), name.c_str());
  for (cl_uint position = 0; const tw::Tensor& tensor : tensors) {
    cl_mem memory = tw::opencl::memory_of(tensor);
    check(
        clSetKernelArg(kernel.get(), position++, sizeof(cl_mem), static_cast<const void*>(&memory)),
        "clSetKernelArg");
  }

  std::array<std::size_t, 3> global{};
  std::array<std::size_t, 3> local{};
  for (std::size_t i = 0; i < 3; ++i) {
    local.at(i) = grid.group.at(i);
    global.at(i) = (grid.items.at(i) + local.at(i) - 1) / local.at(i) * local.at(i);
  }
  const auto start = [=, queue = tw::opencl::queue_of(device), out = tensors.back()] {
    const cl_int zero = 0;
    if (grid.adds_to_result) {
      check(clEnqueueFillBuffer(queue, tw::opencl::memory_of(out), &zero, sizeof zero, 0,
                                out.element_count() * sizeof zero, 0, nullptr, nullptr),
            "clEnqueueFillBuffer");
    }
    check(clEnqueueNDRangeKernel(queue, kernel.get(), 3, nullptr, global.data(), local.data(), 0,
                                 nullptr, nullptr),
          "clEnqueueNDRangeKernel");
  };
  return own_kernel(device, "OpenCL C for these sizes", start, tensors.back());
}

}  // namespace bench
