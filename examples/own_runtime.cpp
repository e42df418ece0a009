// Runs a generated kernel with nothing but the OpenCL C API, as a host with a runtime of its own
// would. Of Tilewright it links only the core.

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <array>
#include <iostream>
#include <memory>
#include <stdexcept>
#include <string>
#include <tilewright/descriptors.hpp>
#include <tilewright/generate.hpp>
#include <vector>

namespace {

constexpr int rows = 3;
constexpr int columns = 5;

/// dst = src * scale + bias. The kernel owns its bias, and reads it from a texture.
tw::Kernel scale_and_bias(const std::vector<float>& bias_values) {
  tw::KernelWriter w{"scale_and_bias"};
  auto src = w.declare_tensor_argument("src", {tw::f32, {tw::dynamic, columns}});
  auto dst = w.declare_tensor_argument("dst", {tw::f32, {tw::dynamic, columns}});
  auto scale = w.declare_scalar_argument("scale", tw::f32);
  auto bias = tw::LinearDescriptor{tw::f32, columns, tw::Storage::texture_2d}.declare(w, "bias");
  auto [row, column] = w.cover(dst, {1, 4});
  w.store(dst, w.load(src, {row, column}, {4}) * scale + w.load(bias, {column}, {4}),
          {row, column});
  return w.emit_kernel().with_owned("bias", bias_values, {columns});
}

void check(cl_int status) {
  if (status != CL_SUCCESS) throw std::runtime_error{"OpenCL error " + std::to_string(status)};
}

/// Calls one of OpenCL's clCreate functions, and releases its result in the end.
template <class Create, class Object, class... Arguments>
std::shared_ptr<Object> create(Create function, cl_int (*release)(Object*),
                               Arguments... arguments) {
  cl_int status = CL_SUCCESS;
  Object* object = function(arguments..., &status);
  check(status);
  return {object, release};
}

cl_device_id first_device() {
  std::array<cl_platform_id, 16> platforms{};
  check(clGetPlatformIDs(platforms.size(), platforms.data(), nullptr));
  for (cl_platform_id platform : platforms) {
    cl_device_id device = nullptr;
    if (platform != nullptr &&
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr) == CL_SUCCESS)
      return device;
  }
  throw std::runtime_error{"there is no OpenCL device"};
}

/// The memory of a tensor that the kernel owns. The resource says all that there is to know of it.
auto upload(cl_context context, const tw::Resource& resource, std::vector<std::byte>& bytes) {
  if (resource.kind == tw::Resource::Kind::buffer) {
    return create(clCreateBuffer, clReleaseMemObject, context, CL_MEM_COPY_HOST_PTR, bytes.size(),
                  bytes.data());
  }
  if (resource.kind != tw::Resource::Kind::texture_2d || resource.type != tw::f32)
    throw std::runtime_error{"this host has only buffers, and 2D textures of floats"};
  const cl_image_format format{CL_RGBA, CL_FLOAT};
  cl_image_desc image{};
  image.image_type = CL_MEM_OBJECT_IMAGE2D;
  image.image_width = resource.extents[0];
  image.image_height = resource.extents[1];
  return create(clCreateImage, clReleaseMemObject, context, CL_MEM_COPY_HOST_PTR, &format, &image,
                bytes.data());
}

std::vector<float> run(const tw::GeneratedKernel& code, std::vector<float> values, float scale) {
  cl_device_id device = first_device();
  const auto context =
      create(clCreateContext, clReleaseContext, nullptr, 1, &device, nullptr, nullptr);
  const auto queue = create(clCreateCommandQueue, clReleaseCommandQueue, context.get(), device, 0);
  const char* source = code.source().c_str();
  const auto program =
      create(clCreateProgramWithSource, clReleaseProgram, context.get(), 1, &source, nullptr);
  check(clBuildProgram(program.get(), 1, &device, "-w", nullptr, nullptr));
  const auto kernel =
      create(clCreateKernel, clReleaseKernel, program.get(), code.entry_point().c_str());

  // One memory for each argument, in the order of their declaration.
  const std::size_t bytes = values.size() * sizeof(float);
  const auto buffer = [&] {
    return create(clCreateBuffer, clReleaseMemObject, context.get(), CL_MEM_COPY_HOST_PTR, bytes,
                  values.data());
  };
  std::array<decltype(buffer()), 4> memories{buffer(), buffer()};

  // The plan checks the arguments, and packs every scalar, size and stride into one block.
  const tw::TensorGeometry dense{{rows, columns}};
  const tw::LaunchPlan plan = code.plan({dense, dense, scale});
  for (const tw::Resource& resource : code.resources()) {
    std::cout << "parameter " << resource.binding << ": " << resource.name << '\n';
    if (resource.kind == tw::Resource::Kind::scalar) {
      check(
          clSetKernelArg(kernel.get(), resource.binding, plan.scalars.size(), plan.scalars.data()));
      continue;
    }
    if (std::vector<std::byte> owned = code.owned_bytes(resource); !owned.empty())
      memories.at(resource.argument) = upload(context.get(), resource, owned);
    cl_mem memory = memories.at(resource.argument).get();
    check(clSetKernelArg(kernel.get(), resource.binding, sizeof(cl_mem),
                         static_cast<const void*>(&memory)));
  }

  std::array<std::size_t, 3> local{};
  std::array<std::size_t, 3> global{};
  for (std::size_t dimension = 0; dimension < 3; ++dimension) {
    local.at(dimension) = code.group_size().at(dimension);
    global.at(dimension) = local.at(dimension) * plan.group_counts.at(dimension);
  }
  check(clEnqueueNDRangeKernel(queue.get(), kernel.get(), 3, nullptr, global.data(), local.data(),
                               0, nullptr, nullptr));
  check(clEnqueueReadBuffer(queue.get(), memories[1].get(), CL_TRUE, 0, bytes, values.data(), 0,
                            nullptr, nullptr));
  return values;
}

}  // namespace

int main() try {
  const std::vector<float> bias{100, 200, 300, 400, 500};
  std::vector<float> values;
  std::vector<float> expected;
  for (int number = 0; number < rows * columns; ++number) {
    values.push_back(static_cast<float>(number));
    expected.push_back(values.back() * 2 + bias[number % columns]);
  }
  const tw::GeneratedKernel code =
      tw::generate(scale_and_bias(bias), tw::Target::named("opencl-1.2"));
  const bool is_right = run(code, values, 2) == expected;
  std::cout << (is_right ? "the result is right\n" : "the result is wrong\n");
  return is_right ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
