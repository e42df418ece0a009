#include "runtime/launch/plan.hpp"

#include <algorithm>
#include <utility>

#include "abi/resources.hpp"
#include "runtime/memory/placeholder.hpp"

namespace tw::runtime {
namespace {

const abi::TensorArgument& geometry_at(const Stage& stage, int position) {
  return std::get<abi::TensorArgument>(stage.checked->arguments[position]);
}

template <class T>
std::span<T> make_array(std::pmr::memory_resource& arena, std::size_t size) {
  return {std::pmr::polymorphic_allocator<T>{&arena}.allocate(size), size};
}

/// Lists all that a setup function can see of the stage's tensors.
std::span<const std::uint64_t> identify_tensors(const Stage& stage,
                                                std::pmr::memory_resource& arena) {
  std::size_t count = 1;
  for (int position = 0; position < std::ssize(stage.allocations); ++position) {
    if (stage.allocations[position]) count += 2 + 2 * geometry_at(stage, position).shape.size();
  }
  const std::span words = make_array<std::uint64_t>(arena, count);
  auto next = words.begin();
  *next++ = stage.checked->arguments.size();
  for (int position = 0; position < std::ssize(stage.allocations); ++position) {
    if (!stage.allocations[position]) continue;
    const abi::TensorArgument& tensor = geometry_at(stage, position);
    *next++ = stage.allocations[position]->id;
    *next++ = tensor.offset;
    for (const std::int64_t extent : tensor.shape) *next++ = extent;
    for (const std::int64_t stride : tensor.strides) *next++ = stride;
  }
  return words;
}

/// Turns stages into commands. It hands out `buffers` in the order of `Plan::buffer_sizes`.
class Recorder {
 public:
  Recorder(CommandList& commands, std::pmr::memory_resource& arena, Scratch& scratch,
           const Scratch::Buffers& buffers,
           std::span<const std::shared_ptr<const Allocation>> temporaries, Plan::Purpose purpose,
           SourceLocation location)
      : commands_{commands},
        arena_{arena},
        scratch_{scratch},
        buffers_{buffers},
        temporaries_{temporaries},
        next_buffer_{temporaries.size()},
        purpose_{purpose},
        location_{location} {}

  /// Returns the position of the stage's kernel among the commands.
  std::size_t record(Stage& stage) {
    const CheckedLaunch& checked = *stage.checked;
    const Variant& variant = *checked.variant;
    if (scratch_.is_lent() && !buffers_.empty()) move_beside_scratch(stage);
    if (!temporaries_.empty()) place_temporaries(stage);

    // The parts of a texture that the kernel does not write must come back as they were.
    std::vector<std::pair<Tensor, Tensor>> copies_back;
    for (const CheckedLaunch::StandIn& stand_in : checked.stand_ins) {
      const abi::TensorArgument& geometry = geometry_at(stage, stand_in.position);
      std::shared_ptr<const Allocation>& allocation = stage.allocations[stand_in.position];
      const auto tensor_as = [&](TensorFormat format) {
        return Internals::make_tensor(
            view_of(allocation, geometry.element, {geometry.shape}, format));
      };
      const Tensor texture = tensor_as(stand_in.texture_format);
      commands_.use(*allocation->writes);
      commands_.retain(std::exchange(allocation, take_buffer()));
      copies_back.emplace_back(tensor_as(geometry.format), texture);
      copy(texture, copies_back.back().first);
    }
    for (const int position : variant.bindings().written_textures)
      commands_.use(*stage.allocations[position]->writes);

    SetupBuffer* setup = variant.code().scratch_bytes() > 0 ? &setup_buffer(stage) : nullptr;
    if (setup != nullptr && !variant.code().setup_entry_point().empty())
      commands_.add(SetupCommand{setup, identify_tensors(stage, arena_)});

    const std::span memories =
        make_array<const Memory*>(arena_, variant.bindings().memories.size());
    for (auto next = memories.begin(); const int position : variant.bindings().memories)
      *next++ = (position < 0 ? setup->allocation : stage.allocations[position])->memory.get();
    const std::size_t kernel = commands_.size();
    commands_.add(KernelCommand{&variant, memories, stage.scalars, checked.groups});

    for (const auto& [buffer, texture] : copies_back) copy(buffer, texture);
    return kernel;
  }

 private:
  const std::shared_ptr<const Allocation>& take_buffer() { return buffers_[next_buffer_++]; }

  void copy(const Tensor& source, const Tensor& destination) {
    commands_.append(commands_.device().converter().prepare(source, destination, location_));
  }

  void place_temporaries(Stage& stage) const {
    for (std::shared_ptr<const Allocation>& allocation : stage.allocations) {
      const auto found = std::ranges::find(temporaries_, allocation);
      if (found != temporaries_.end()) allocation = buffers_[found - temporaries_.begin()];
    }
  }

  /// Rebinds the tensors that share a buffer with the host's scratch memory.
  void move_beside_scratch(Stage& stage) const {
    const std::vector<Resource>& resources = stage.checked->variant->code().resources();
    for (const Resource& resource : resources) {
      if (resource.role != Resource::Role::memory) continue;
      std::shared_ptr<const Allocation>& allocation = stage.allocations[resource.argument];
      const std::optional<TensorState> moved = scratch_.set_apart(
          {allocation, geometry_at(stage, resource.argument)}, buffers_, resource.name, location_);
      if (!moved) continue;
      commands_.retain(std::exchange(allocation, moved->allocation));
      for (const Resource& offset : resources) {
        if (offset.role == Resource::Role::offset && offset.argument == resource.argument)
          abi::pack_scalar(offset, moved->view.offset, stage.scalars);
      }
    }
  }

  SetupBuffer& setup_buffer(const Stage& stage) {
    Variant& variant = *stage.checked->variant;
    std::shared_ptr<SetupBuffer> buffer;
    if (scratch_.is_lent()) {
      buffer = std::make_shared<SetupBuffer>(take_buffer(), true);
    } else {
      buffer = purpose_ == Plan::Purpose::replay ? variant.new_setup_buffer(location_)
                                                 : variant.shared_setup_buffer(location_);
    }
    commands_.use(buffer->order);
    SetupBuffer& result = *buffer;
    commands_.retain(std::move(buffer));
    return result;
  }

  CommandList& commands_;
  std::pmr::memory_resource& arena_;
  Scratch& scratch_;
  const Scratch::Buffers& buffers_;
  std::span<const std::shared_ptr<const Allocation>> temporaries_;
  std::size_t next_buffer_;
  Plan::Purpose purpose_;
  SourceLocation location_;
};

}  // namespace

void Plan::add(std::shared_ptr<const CheckedLaunch> checked, const Operands& operands) {
  Scratch::Buffers allocations(operands.values.size(), &arena_);
  for (std::size_t position = 0; position < allocations.size(); ++position) {
    if (const TensorState* tensor = operands.values[position].tensor)
      allocations[position] = tensor->allocation;
  }
  const std::span scalars = make_array<std::byte>(arena_, checked->scalars.size());
  checked->pack_scalars(operands, scalars);
  if (stages_.empty()) stages_.reserve(2);
  stages_.push_back({{}, std::move(checked), std::move(allocations), scalars});
}

Tensor Plan::add_temporary(DataType type, const Shape& shape, SourceLocation location) {
  TensorState tensor = make_placeholder(device(), type, shape, location);
  temporaries_.push_back(tensor.allocation);
  return Internals::make_tensor(std::move(tensor));
}

bool Plan::has_temporary(const Allocation& allocation) const {
  return std::ranges::any_of(temporaries_,
                             [&](const auto& own) { return own.get() == &allocation; });
}

std::int64_t Plan::scratch_bytes() {
  return static_cast<std::int64_t>(Scratch::total(device(), buffer_sizes(true)));
}

CommandList& Plan::record(Scratch& scratch, SourceLocation location) {
  if (const auto sizes = buffer_sizes(scratch.is_lent()); !sizes.empty()) {
    scratch.provide(sizes, buffers_, location);
    commands_.use(scratch.order());
  }
  commands_.reserve(2 * stages_.size());
  Recorder recorder{commands_, arena_, scratch, buffers_, temporaries_, purpose_, location};
  for (Stage& stage : stages_) {
    if (stage.checked->is_empty()) continue;
    const std::size_t kernel = recorder.record(stage);
    if (!times_all_commands_) commands_.time_only(kernel);
  }
  return commands_;
}

std::pmr::vector<std::size_t> Plan::buffer_sizes(bool has_setup_buffers) {
  std::pmr::vector<std::size_t> sizes{&arena_};
  const auto add = [&](std::size_t bytes) { sizes.push_back(std::max<std::size_t>(bytes, 1)); };
  for (const std::shared_ptr<const Allocation>& temporary : temporaries_) add(temporary->bytes);
  for (const Stage& stage : stages_) {
    if (stage.checked->is_empty()) continue;
    for (const CheckedLaunch::StandIn& stand_in : stage.checked->stand_ins) {
      const abi::TensorArgument& buffer = geometry_at(stage, stand_in.position);
      add(stored_bytes(buffer.format, buffer.element, buffer.shape));
    }
    const std::int64_t setup_bytes = stage.checked->variant->code().scratch_bytes();
    if (has_setup_buffers && setup_bytes > 0) add(setup_bytes);
  }
  return sizes;
}

}  // namespace tw::runtime
