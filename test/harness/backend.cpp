#include "harness/backend.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <map>
#include <sstream>
#include <stdexcept>
#include <utility>

#include "abi/launch.hpp"
#include "compile/compile.hpp"
#include "ir/kernel_internals.hpp"
#include "support/nibbles.hpp"
#include "tilewright/generate.hpp"

namespace tw::test {
namespace {

void run_on_host(const Kernel& kernel, const Arguments& arguments) {
  std::vector<HostArgument> passed;
  for (const auto& argument : arguments) {
    if (const auto* array = std::get_if<Array>(&argument)) {
      passed.emplace_back(array->tensor());
    } else {
      passed.emplace_back(std::get<Scalar>(argument));
    }
  }
  interpret(kernel, passed);
}

/// Each memory travels whole, so that a store outside a view is seen on the host.
void run_on_device(const Device& device, const Launcher& launch, const Arguments& arguments) {
  std::map<std::pair<std::byte*, DataType>, Tensor> copies;
  std::vector<Argument> passed;
  for (const auto& argument : arguments) {
    if (const auto* array = std::get_if<Array>(&argument)) {
      const auto& [type, memory, shape, strides, offset, format] = array->tensor();
      const std::pair key{memory.data(), type};
      const bool is_strided = format == TensorFormat{};
      if (!copies.contains(key)) {
        const Shape whole{static_cast<std::int64_t>(memory.size() * 8 / bit_width_of(type))};
        copies.emplace(key, device.allocate(type, is_strided ? whole : shape, format))
            .first->second.upload_packed(memory);
      }
      passed.emplace_back(is_strided ? copies.at(key).view(shape, strides, offset)
                                     : copies.at(key));
    } else {
      passed.emplace_back(std::get<Scalar>(argument));
    }
  }
  launch(passed).wait();
  for (const auto& [key, copy] : copies) {
    std::ranges::copy(copy.download_packed(), key.first);
  }
}

const char* shader_folder() { return std::getenv("TILEWRIGHT_TEST_SHADERS"); }

void save_shader_of(const Kernel& kernel, const Target& target, const Arguments& arguments) {
  if (shader_folder() == nullptr) return;
  LaunchFacts facts = true_facts(kernel, arguments, target);
  // A device stores through a buffer what its images cannot take.
  for (int position = 0; position < std::ssize(facts.tensors); ++position) {
    TensorFormat& format = facts.tensors[position].format;
    if (!compile::find_store_problem(kernel, target, position, format).empty())
      format = {Storage::buffer, DataLayout::dhwc4};
  }
  save_shader(generate(kernel, target, {.facts = facts}).source());
}

/// A small GPU with the same types as `cpu`.
Target gpu_like(const Target& cpu) {
  return {.name = "gpu-like",
          .has_f16 = cpu.has_f16,
          .has_f64 = cpu.has_f64,
          .images = cpu.images,
          .faults = cpu.faults};
}

std::vector<Backend> select_backends() {
  const char* chosen = std::getenv("TILEWRIGHT_TEST_BACKENDS");
  std::istringstream list{chosen != nullptr ? chosen : "interpreter,lowered,device"};
  std::vector<Backend> selected;
  for (std::string name; std::getline(list, name, ',');) {
    if (name == "interpreter") {
      selected.push_back({"the interpreter"});
    } else if (name == "lowered") {
      const Target cpu = Target::named("cpu-avx2");
      selected.push_back({"the interpreter, lowered for a CPU", cpu});
      selected.push_back({"the interpreter, lowered for a GPU", gpu_like(cpu)});
    } else if (name == "subgroups") {
      std::ranges::copy(subgroup_backends(device()), std::back_inserter(selected));
    } else if (name == "vendors") {
      std::ranges::copy(vendor_backends(), std::back_inserter(selected));
    } else if (name == "device" || name == "own") {
      Target own = device().target();
      own.gles.index_fits = true;
      selected.push_back({device().name(), own, device()});
      if (own.kind == Target::Kind::cpu && name == "device") {
        selected.push_back({device().name() + ", lowered for a GPU", gpu_like(own), device()});
      }
    } else if (name == "glsl") {
      Target target = Target::named("gles-3.1");
      target.gles.storage_blocks = 16;
      target.gles.output_resources = 24;
      target.gles.index_fits = true;
      target.constant_memory_bytes *= 4;
      selected.push_back({"the interpreter, lowered for GLSL", target});
      target.has_f16 = target.gles.has_gpu_shader5 = target.gles.precision_by_type = true;
      selected.push_back({"the interpreter, lowered for GLSL with mediump", target});
      target.gles.explicit_f16 = true;
      selected.push_back({"the interpreter, lowered for GLSL with float16_t", target});
    } else if (name == "metal" && make_metal_backend != nullptr) {
      selected.push_back(make_metal_backend());
    } else {
      throw std::invalid_argument{"TILEWRIGHT_TEST_BACKENDS: there is no back end " + name};
    }
  }
  if (selected.empty()) throw std::invalid_argument{"TILEWRIGHT_TEST_BACKENDS is empty"};
  return selected;
}

}  // namespace

std::vector<Backend> subgroup_backends(const Device& device) {
  std::vector<Backend> selected;
  for (const int size : {8, 16, 32}) {
    Target target = gpu_like(device.target());
    target.vendor = Target::Vendor::other;
    target.subgroup_size = size;
    target.subgroups = device.target().subgroups;
    if ((target.subgroups.pinned_sizes & size) == 0 || !target.has_f16)
      throw std::invalid_argument{
          fmt::format("{} lacks f16, or subgroups of {}", device.name(), size)};
    selected.push_back(
        {fmt::format("{}, in subgroups of {}", device.name(), size), target, device});
  }
  return selected;
}

std::vector<Backend> vendor_backends() {
  std::vector<Backend> selected;
  for (const std::string name :
       {"intel-arc", "intel-pvc", "amd-rdna3", "amd-cdna3", "mali-g710", "mali-g715", "adreno-740"})
    selected.push_back({"the interpreter, lowered for " + name, Target::named(name)});
  return selected;
}

LaunchFacts true_facts(const Kernel& kernel, const Arguments& arguments, const Target& target) {
  std::vector<abi::LaunchArgument> described;
  for (const auto& argument : arguments) {
    if (const auto* array = std::get_if<Array>(&argument)) {
      const HostTensor& tensor = array->tensor();
      const auto [shape, strides, offset] =
          as_stored(tensor.type, {tensor.shape, tensor.strides, tensor.offset}, {});
      described.emplace_back(abi::TensorArgument{tensor.type, shape, strides, offset,
                                                 tensor.memory.data(), tensor.format});
    } else {
      described.emplace_back(std::get<Scalar>(argument));
    }
  }
  const ir::Signature& signature = *KernelInternals::function(kernel).signature;
  described = abi::insert_owned(signature, described, {}, [&](int position) {
    const ir::Argument& owned = signature.arguments[position];
    return abi::describe_tensor(owned.name, owned.type.element, {owned.type.shape}, *owned.format,
                                &owned, {});
  });
  abi::check_arguments(signature, described, {});
  return abi::find_facts(signature, described, compile::size_limit(kernel, target), {});
}

void save_shader(const std::string& source) {
  if (const char* folder = shader_folder())
    std::ofstream{fmt::format("{}/{:x}.comp", folder, std::hash<std::string>{}(source))} << source;
}

void Backend::run(const Kernel& kernel, const Arguments& arguments) const {
  if (target && target->api == Target::Api::opengl_es) save_shader_of(kernel, *target, arguments);
  if (host != nullptr) {
    host(kernel, *target, arguments);
  } else if (device) {
    run_on_device(*device, device->compile(kernel, *target), arguments);
  } else if (target) {
    run_on_host(lower(kernel, *target, {.facts = true_facts(kernel, arguments, *target)}),
                arguments);
  } else {
    run_on_host(kernel, arguments);
  }
}

std::vector<Backend> matrix_backends() {
  const auto is_lowered = [](const Backend& backend) { return backend.target && !backend.device; };
  const auto is_device = [](const Backend& backend) { return backend.device.has_value(); };
  std::vector<Backend> selected;
  if (std::ranges::any_of(backends(), is_lowered)) {
    selected.push_back({"the interpreter, lowered for an H100", Target::named("nvidia-h100")});
    selected.push_back({"the interpreter, lowered for an A100", Target::named("nvidia-a100")});
  }
  if (std::ranges::any_of(backends(), is_device)) {
    Target own = device().target();
    selected.push_back({device().name(), own, device()});
    if (std::exchange(own.has_wgmma, false)) {
      selected.push_back({device().name() + ", without wgmma", own, device()});
    }
  }
  if (selected.empty()) throw std::invalid_argument{"TILEWRIGHT_TEST_BACKENDS lowers nothing"};
  return selected;
}

// Neither is ever destroyed: a call into Oclgrind after `main` has returned corrupts the heap.

const std::vector<Backend>& backends() {
  static const auto* const selected = new std::vector<Backend>{select_backends()};
  return *selected;
}

const Device& device() {
  static const auto* const best = new Device{Device::best()};
  return *best;
}

}  // namespace tw::test
