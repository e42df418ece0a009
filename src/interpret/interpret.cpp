#include "tilewright/interpret.hpp"

#include <algorithm>
#include <functional>
#include <iostream>

#include "abi/aliasing.hpp"
#include "abi/window.hpp"
#include "interpret/machine.hpp"
#include "ir/kernel_internals.hpp"
#include "support/packing.hpp"
#include "support/reach.hpp"

namespace tw {
namespace {

/// Whether every element of a tensor that is not empty lies within its memory.
bool fits_in_memory(const abi::TensorArgument& tensor, std::size_t bytes) {
  const std::optional<Reach> reach = reach_of(tensor.shape, tensor.strides);
  return reach &&
         reach->fits(tensor.offset, static_cast<std::int64_t>(bytes / size_of(tensor.element)));
}

abi::TensorArgument describe(const HostTensor& host, const std::string& name,
                             SourceLocation location) {
  abi::TensorArgument tensor = abi::describe_tensor(
      name, host.type, {host.shape, host.strides, host.offset}, host.format, &host, location);
  tensor.origin = reinterpret_cast<std::intptr_t>(host.memory.data());
  if (has_texels(host.format)) {
    const std::int64_t needed = multiply_add(stored_elements(host.format, host.shape),
                                             static_cast<std::int64_t>(size_of(host.type)), 0);
    if (needed > std::ssize(host.memory)) {
      fail(location, "argument \"{}\" does not fit in its {} bytes of memory: as {}, {}{} takes {}",
           name, host.memory.size(), to_string(host.format), name_of(host.type),
           to_string(host.shape), needed);
    }
  } else if (std::ranges::count(host.shape, 0) == 0 &&
             !fits_in_memory(tensor, host.memory.size())) {
    fail(location,
         "argument \"{}\" does not fit in its {} bytes of memory: it is {}{} with the strides {} "
         "and the offset {}",
         name, host.memory.size(), name_of(host.type), to_string(host.shape),
         to_string(tensor.strides), host.offset);
  }
  return tensor;
}

bool overlap(std::span<std::byte> a, std::span<std::byte> b) {
  const std::less<> before;
  return !a.empty() && !b.empty() && before(a.data(), b.data() + b.size()) &&
         before(b.data(), a.data() + a.size());
}

/// Gives tensors whose memory overlaps the same `buffer`.
void unite_buffers(interpreter::Launch& launch) {
  const auto buffer = [&](std::size_t i) -> const void*& {
    return std::get<abi::TensorArgument>(launch.arguments[i]).buffer;
  };
  const std::size_t count = launch.arguments.size();
  for (std::size_t a = 0; a < count; ++a) {
    for (std::size_t b = 0; b < a; ++b) {
      if (!overlap(launch.memories[a], launch.memories[b])) continue;
      const void* replaced = buffer(a);
      for (std::size_t i = 0; i < count; ++i) {
        if (!launch.memories[i].empty() && buffer(i) == replaced) buffer(i) = buffer(b);
      }
    }
  }
}

/// A kernel never writes a tensor that it owns.
HostTensor view_of_owned(const ir::Argument& owned) {
  const std::span bytes{const_cast<std::byte*>(owned.owned->data()), owned.owned->size()};
  return {.type = owned.type.element,
          .memory = bytes,
          .shape = owned.type.shape,
          .format = *owned.format};
}

interpreter::Launch prepare(const ir::Function& function,
                            const std::vector<HostArgument>& arguments, SourceLocation location) {
  const ir::Signature& signature = *function.signature;
  // Where the compiler may choose the group size, one is as right as any other.
  interpreter::Launch launch{
      {}, {}, function.group_size.value_or(std::array{1, 1, 1}), {}, nullptr};
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (const auto* host = std::get_if<HostTensor>(&arguments[i])) {
      launch.arguments.emplace_back(describe(*host, signature.arguments[i].name, location));
      launch.memories.push_back(host->memory);
    } else {
      launch.arguments.emplace_back(std::get<Scalar>(arguments[i]));
      launch.memories.emplace_back();
    }
  }
  unite_buffers(launch);
  abi::check_arguments(signature, launch.arguments, location);
  abi::check_aliasing(function, launch.arguments, location);
  if (function.assumptions) abi::check_assumptions(function, launch.arguments, location);
  launch.group_counts = abi::count_groups(function, launch.arguments, location);
  return launch;
}

void run(const ir::Function& function, const interpreter::Launch& launch) {
  interpreter::Machine machine{function, launch};
  const auto [columns, rows, layers] = launch.group_counts;
  if (columns == 0 || rows == 0) return;
  for (std::int64_t z = 0; z < layers; ++z) {
    for (std::int64_t y = 0; y < rows; ++y) {
      for (std::int64_t x = 0; x < columns; ++x) machine.run_group({x, y, z});
    }
  }
}

}  // namespace

void interpret(const Kernel& kernel, const std::vector<HostArgument>& arguments,
               const InterpretOptions& options, SourceLocation location) {
  const ir::Function& function = KernelInternals::function(kernel);
  function.walk([&](ir::Id id) {
    if (function[id].code != ir::Opcode::raw) return;
    fail(function[id].location,
         "the interpreter cannot run raw code; run kernel \"{}\" on a device", kernel.name());
  });
  const ir::Signature& signature = *function.signature;
  const std::vector<HostArgument> complete =
      abi::insert_owned(signature, arguments, location,
                        [&](int position) { return view_of_owned(signature.arguments[position]); });
  interpreter::Launch launch = prepare(function, complete, location);
  launch.output = options.print_to != nullptr ? options.print_to : &std::cout;
  if (!options.window) {
    run(function, launch);
    return;
  }

  const std::vector<int> clipped =
      abi::find_clipped_axes(signature, *options.window, launch.arguments, location);
  std::vector<HostArgument> with_window = arguments;
  for (const Scalar bound : abi::window_arguments(*options.window, clipped))
    with_window.emplace_back(bound);
  interpret(kernel.with_window(clipped, location), with_window, {options.print_to}, location);
}

}  // namespace tw
