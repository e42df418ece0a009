#include "runtime/memory/placeholder.hpp"

#include "support/diagnostics.hpp"
#include "support/nibbles.hpp"

namespace tw::runtime {
namespace {

class Placeholder final : public Memory {
 public:
  void read(std::size_t /*offset*/, std::span<std::byte> /*bytes*/) const override {
    refuse_placeholder();
  }
  void write(std::size_t /*offset*/, std::span<const std::byte> /*bytes*/) const override {
    refuse_placeholder();
  }
  void gather(const Rectangles& /*from*/, std::span<std::byte> /*bytes*/) const override {
    refuse_placeholder();
  }
  void scatter(const Rectangles& /*to*/, std::span<const std::byte> /*bytes*/) const override {
    refuse_placeholder();
  }
  std::shared_ptr<const Fence> zero(Fences /*after*/) const override { refuse_placeholder(); }
  [[nodiscard]] std::unique_ptr<Memory> part(std::size_t /*offset*/,
                                             std::size_t /*bytes*/) const override {
    refuse_placeholder();
  }
};

}  // namespace

TensorState make_placeholder(DeviceState& device, DataType type, const Shape& shape,
                             SourceLocation location) {
  check_tensor(device, type, shape, {}, location);
  const Shape stored = as_stored(type, {shape}, location).shape;
  auto allocation = std::make_shared<Allocation>(device, std::make_unique<Placeholder>(),
                                                 stored_bytes({}, type, stored));
  allocation->is_placeholder = true;
  return view_of(std::move(allocation), type, {stored}, {});
}

void refuse_placeholder(SourceLocation location) {
  fail(location,
       "a temporary has no memory of its own: it can only be passed to a stage of the launch that "
       "made it");
}

}  // namespace tw::runtime
