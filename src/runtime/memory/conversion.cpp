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

std::shared_ptr<const Fence> Converter::copy(const Tensor& source, const Tensor& destination,
                                             Fences after, SourceLocation location) {
  if (source.element_count() == 0) return device_.backend().mark(after);
  // A staged launch holds this as it comes here, so all must take it before the kernel's own.
  std::unique_lock<std::recursive_mutex> lock;
  if (object_type_of(destination.format().storage()) == ObjectType::texture)
    lock = std::unique_lock{Access::state(destination).allocation->writes->mutex};
  CompiledKernel& kernel = kernel_for(source.type(), rank_of(source.shape()));
  if (kernel.can_write(destination_position, destination.format())) {
    const std::array<Argument, 2> arguments{source, destination};
    return kernel.launch(arguments, {}, after, location).end;
  }
  // No kernel of this device can write such a texture.
  device_.backend().mark(after)->wait();
  std::vector<std::byte> bytes(source.element_count() * size_of(source.type()));
  source.download(source.type(), bytes, location);
  destination.upload(source.type(), bytes, location);
  return device_.backend().mark({});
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
