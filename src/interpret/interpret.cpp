#include "tilewright/interpret.hpp"

#include <algorithm>
#include <functional>
#include <iostream>

#include "interpret/machine.hpp"
#include "ir/kernel_access.hpp"

namespace tw {
namespace {

/// Whether every element of a tensor that is not empty lies within its memory.
bool fits_in_memory(const ir::TensorArgument& tensor, std::size_t bytes) {
  std::int64_t room =
      static_cast<std::int64_t>(bytes / size_of(tensor.element)) - 1 - tensor.offset;
  for (int axis = 0; room >= 0 && axis < rank_of(tensor.shape); ++axis) {
    const std::int64_t steps = tensor.shape[axis] - 1;
    if (steps != 0 && tensor.strides[axis] > room / steps) return false;
    room -= steps * tensor.strides[axis];
  }
  return room >= 0;
}

/// Row-major strides. One that would overflow is left too large for any memory.
Shape checked_dense_strides(const Shape& shape) {
  constexpr std::int64_t too_large = std::int64_t{1} << 62;
  Shape strides(shape.size(), 1);
  for (int axis = rank_of(shape) - 1; axis > 0; --axis) {
    const bool fits = shape[axis] == 0 || strides[axis] < too_large / shape[axis];
    strides[axis - 1] = fits ? strides[axis] * shape[axis] : too_large;
  }
  return strides;
}

ir::TensorArgument describe(const HostTensor& host, const std::string& name,
                            SourceLocation location) {
  const auto is_negative = [](std::int64_t value) { return value < 0; };
  if (std::ranges::any_of(host.shape, is_negative) ||
      std::ranges::any_of(host.strides, is_negative) || host.offset < 0) {
    fail(location, "argument \"{}\" has a negative size, stride or offset", name);
  }
  if (!host.strides.empty() && host.strides.size() != host.shape.size()) {
    fail(location, "argument \"{}\" has the shape {} but the strides {}", name,
         to_string(host.shape), to_string(host.strides));
  }
  ir::TensorArgument tensor{host.type, host.shape,
                            host.strides.empty() ? checked_dense_strides(host.shape) : host.strides,
                            host.offset, &host};
  if (std::ranges::count(host.shape, 0) == 0 && !fits_in_memory(tensor, host.memory.size())) {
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
    return std::get<ir::TensorArgument>(launch.arguments[i]).buffer;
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

void check_assumptions(const ir::Signature& signature, const ir::Assumptions& assumptions,
                       const interpreter::Launch& launch, SourceLocation location) {
  const LaunchFacts& assumed = assumptions.facts;
  const LaunchFacts found =
      find_facts(signature, launch.arguments, assumptions.size_limit, location);
  const auto check = [&](bool holds, const std::string& assumption) {
    if (holds) return;
    fail(location, "kernel \"{}\" was lowered for {}, which this launch does not have",
         signature.name, assumption);
  };
  check(found.disjoint || !assumed.disjoint, "tensors that share no memory");
  check(assumed.wide_index || !found.wide_index, "sizes that fit a 32-bit index");
  for (std::size_t i = 0; i < signature.arguments.size(); ++i) {
    if (signature.arguments[i].type.kind != ir::Type::Kind::memory) continue;
    const TensorFacts wanted = i < assumed.tensors.size() ? assumed.tensors[i] : TensorFacts{};
    const std::string argument = fmt::format("argument \"{}\"", signature.arguments[i].name);
    check(found.tensors[i].unit_stride || !wanted.unit_stride, "a unit stride in " + argument);
    check(found.tensors[i].aligned || !wanted.aligned, "an aligned " + argument);
  }
}

interpreter::Launch prepare(const ir::Function& function,
                            const std::vector<HostArgument>& arguments, SourceLocation location) {
  const ir::Signature& signature = *function.signature;
  // Where the compiler may choose the group size, one is as right as any other.
  interpreter::Launch launch{
      {}, {}, function.group_size.value_or(std::array{1, 1, 1}), {}, nullptr};
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (const auto* host = std::get_if<HostTensor>(&arguments[i])) {
      const bool is_declared = i < signature.arguments.size();
      launch.arguments.emplace_back(
          describe(*host, is_declared ? signature.arguments[i].name : std::to_string(i), location));
      launch.memories.push_back(host->memory);
    } else {
      launch.arguments.emplace_back(std::get<Scalar>(arguments[i]));
      launch.memories.emplace_back();
    }
  }
  unite_buffers(launch);
  check_arguments(signature, launch.arguments, location);
  if (function.assumptions) check_assumptions(signature, *function.assumptions, launch, location);
  launch.group_counts = count_groups(signature, launch.arguments, launch.group_size, location);
  return launch;
}

}  // namespace

void interpret(const Kernel& kernel, const std::vector<HostArgument>& arguments,
               const InterpretOptions& options, SourceLocation location) {
  const ir::Function& function = KernelAccess::function(kernel);
  function.walk([&](ir::Id id) {
    if (function[id].code != ir::Opcode::raw) return;
    fail(function[id].location,
         "the interpreter cannot run raw code; run kernel \"{}\" on a device", kernel.name());
  });
  interpreter::Launch launch = prepare(function, arguments, location);
  launch.output = options.print_to != nullptr ? options.print_to : &std::cout;

  interpreter::Machine machine{function, launch};
  const auto [columns, rows, layers] = launch.group_counts;
  if (columns == 0 || rows == 0) return;
  for (std::int64_t z = 0; z < layers; ++z) {
    for (std::int64_t y = 0; y < rows; ++y) {
      for (std::int64_t x = 0; x < columns; ++x) machine.run_group({x, y, z});
    }
  }
}

}  // namespace tw
