// Prints one kernel as OpenCL C, as GLSL ES and as Metal. It needs no device.

#include <exception>
#include <iostream>

#include <tilewright/generate.hpp>
#include <tilewright/kernel_writer.hpp>
#include <tilewright/operations.hpp>

namespace {

/// x = max(x * scale, 0), with four elements to a work-item.
tw::Kernel scaled_relu() {
  tw::KernelWriter w{"scaled_relu"};
  auto x = w.declare_tensor_argument("x", {tw::f32, {tw::dynamic}});
  auto scale = w.declare_scalar_argument("scale", tw::f32);
  auto [i] = w.cover(x, {4});
  w.store(x, max(w.load(x, {i}, {4}) * scale, 0.0f), {i});
  return w.emit_kernel();
}

}  // namespace

int main() try {
  const tw::Kernel kernel = scaled_relu();
  // A host that promises aligned rows gets code without a case for their ends.
  const tw::GenerateOptions options{.facts = {.tensors = {{.aligned = true}}}};
  for (const char* name : {"opencl-1.2", "gles-3.1", "metal-3"}) {
    tw::Target target = tw::Target::named(name);
    target.faults = {};  // This source is only to be read, so it needs no workarounds for drivers.
    const tw::GeneratedKernel code = tw::generate(kernel, target, options);
    std::cout << "=== " << name << " ===\n" << code.source() << "\n";
    for (const tw::Resource& resource : code.resources()) {
      std::cout << "// " << resource.name << ": binding " << resource.binding;
      if (resource.kind == tw::Resource::Kind::scalar)
        std::cout << ", byte " << resource.byte_offset;
      std::cout << "\n";
    }
    std::cout << "\n";
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
