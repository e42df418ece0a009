#include "runtime/memory/conversion.hpp"

#include <array>

#include "runtime/handles.hpp"
#include "runtime/launch/compiled_kernel.hpp"
#include "support/packing.hpp"
#include "support/types.hpp"
#include "tilewright/kernel_writer.hpp"

namespace tw::runtime {
namespace {

constexpr int destination_position = 1;

/// Each work-item moves the channels of one texel.
Kernel write_copy(DataType type, int rank) {
  KernelWriter w{"convert"};
  const TensorInfo info{type, Shape(rank, dynamic)};
  const TensorOperand source = w.declare_tensor_argument("source", info);
  const TensorOperand destination = w.declare_tensor_argument("destination", info);
  Shape tile(rank, 1);
  Coords at;
  if (rank > 0) {
    tile.back() = texel_components;
    at = w.cover(destination, tile);
  }
  w.store(destination, w.load(source, at, tile), at);
  return w.emit_kernel();
}

}  // namespace

Converter::Converter(DeviceState& device) : device_{device} {}
Converter::~Converter() = default;

std::shared_ptr<const CommandList> Converter::prepare(const Tensor& source,
                                                      const Tensor& destination,
                                                      SourceLocation location) {
  if (source.element_count() == 0) return std::make_shared<CommandList>(device_);
  CompiledKernel& kernel = kernel_for(source.type(), rank_of(source.shape()));
  if (!kernel.can_write(destination_position, destination.format())) {
    auto commands = std::make_shared<CommandList>(device_);
    commands->use(*Internals::state(destination).allocation->writes);
    commands->add(HostCopyCommand{source, destination});
    return commands;
  }
  const auto plan = std::make_shared<Plan>(device_, Plan::Purpose::launch_once);
  kernel.add_to(*plan, std::array<Argument, 2>{source, destination}, {}, location);
  return {plan, &plan->record(kernel.scratch_for({}), location)};
}

CompiledKernel& Converter::kernel_for(DataType type, int rank) {
  const std::scoped_lock lock{mutex_};
  std::unique_ptr<CompiledKernel>& kernel = kernels_[{type, rank}];
  if (!kernel) {
    kernel = std::make_unique<CompiledKernel>(device_, write_copy(type, rank), device_.target());
  }
  return *kernel;
}

}  // namespace tw::runtime
