#include "runtime/launch/call.hpp"

#include <algorithm>
#include <utility>

#include "abi/resources.hpp"

namespace tw::runtime {

std::vector<std::size_t> Call::scratch_sizes() const {
  std::vector<std::size_t> sizes;
  if (std::ranges::min(groups) == 0) return sizes;
  for (const int position : staged) {
    const Tensor& texture = *tensors[position];
    const std::size_t bytes = stored_bytes(staging_format(), texture.type(), texture.shape());
    sizes.push_back(std::max<std::size_t>(bytes, 1));
  }
  if (const std::int64_t bytes = variant->code().scratch_bytes(); bytes > 0) sizes.push_back(bytes);
  return sizes;
}

Launched Call::enqueue(const LaunchOptions& options, Fences after, SourceLocation location) {
  is_timed_ = options.is_timed;
  rebased_.clear();
  if (std::ranges::min(groups) == 0) {
    const std::shared_ptr<const Fence> mark = device_.backend().mark(after);
    return {mark, is_timed_ ? mark : nullptr};
  }
  const TextureTurn turn = take_turn(after);
  const bool needs_scratch = !staged.empty() || variant->needs().scratch;
  Scratch& scratch = options.scratch ? *options.scratch : variant->scratch();
  Launched launched = needs_scratch ? enqueue_with(scratch, turn.after(), location)
                                    : run_kernel(nullptr, turn.after());
  turn.end_with(launched.end);
  return launched;
}

Launched Call::run_kernel(const Memory* scratch, Fences after) {
  Dispatch dispatch = bind(scratch, after);
  dispatch.is_timed = is_timed_;
  Launched launched{variant->launch(dispatch), {}};
  if (is_timed_) launched.timed = launched.end;
  return launched;
}

Launched Call::enqueue_with(Scratch& scratch, Fences after, SourceLocation location) {
  // Nothing is enqueued, and nobody kept waiting, if this fails or is slow.
  (void)variant->program();
  Turns& turns = scratch.turns();
  const std::scoped_lock lock{turns.mutex};
  const auto& buffers = scratch.provide(scratch_sizes(), location);
  const std::vector<Tensor> neighbours = set_apart_from(scratch, location);

  // Each command waits for the one before it. Where the queue sees to that, a fence that is kept
  // would only cost an event.
  FenceList previous(after.begin(), after.end());
  if (turns.last) previous.push_back(turns.last);
  const auto then = [&](const std::shared_ptr<const Fence>& fence) {
    previous.clear();
    if (!device_.info().is_in_order) previous.push_back(turns.last = fence);
  };

  // What the kernel does not write must come back as it was.
  std::vector<Tensor> textures;
  std::vector<Tensor> stand_ins;
  stand_ins.reserve(staged.size());
  for (const int position : staged) {
    const Tensor& texture = textures.emplace_back(*tensors[position]);
    tensors[position] = &stand_ins.emplace_back(Access::make_tensor(
        view_of(buffers[stand_ins.size()], texture.type(), {texture.shape()}, staging_format())));
    then(device_.converter().copy(texture, stand_ins.back(), previous, location));
  }

  const Memory* own = variant->needs().scratch ? buffers.back()->memory.get() : nullptr;
  if (own != nullptr && !variant->code().setup_entry_point().empty()) {
    if (std::vector<std::uint64_t> wanted = describe_tensors(); scratch.contents() != wanted) {
      if (scratch.contents().empty()) then(own->zero(previous));
      Dispatch setup = bind(own, previous);
      setup.runs_setup = true;
      then(variant->launch(setup));
      scratch.set_contents(std::move(wanted));
    }
  }
  Launched launched = run_kernel(own, previous);
  then(launched.end);

  for (std::size_t number = 0; number < textures.size(); ++number) {
    launched.end =
        device_.converter().copy(stand_ins[number], textures[number], previous, location);
    then(launched.end);
  }
  return launched;
}

std::vector<Tensor> Call::set_apart_from(Scratch& scratch, SourceLocation location) {
  std::vector<Tensor> neighbours;
  for (const Resource& resource : variant->code().resources()) {
    if (resource.kind == Resource::Kind::scalar || resource.role == Resource::Role::scratch)
      continue;
    const Tensor*& tensor = tensors[resource.argument];
    std::optional<Tensor> neighbour = scratch.set_apart(*tensor, resource.name, location);
    if (!neighbour) continue;
    if (neighbours.empty()) {
      neighbours.reserve(tensors.size());
      rebased_ = arguments;
    }
    tensor = &neighbours.emplace_back(std::move(*neighbour));
    std::get<abi::TensorArgument>(rebased_[resource.argument]).offset = tensor->offset();
  }
  return neighbours;
}

TextureTurn Call::take_turn(Fences after) {
  written_textures_.clear();
  const auto add = [&](int position) {
    written_textures_.push_back(Access::state(*tensors[position]).allocation->writes.get());
  };
  for (const int position : staged) add(position);
  for (const int position : variant->needs().written_textures) add(position);
  if (!written_textures_.empty()) (void)variant->program();  // Nobody waits for the build.
  return {written_textures_, after, device_.info().is_in_order};
}

Dispatch Call::bind(const Memory* scratch, Fences after) {
  memories_.clear();
  for (const int position : variant->needs().memories)
    memories_.push_back(position < 0 ? scratch : &memory_of(*tensors[position]));
  if (geometry_is_packed && rebased_.empty()) {
    abi::pack_scalars(variant->needs().scalar_arguments, arguments, scalars_);
  } else {
    scalars_.assign(abi::scalar_bytes(variant->code().resources()), std::byte{0});
    abi::pack_scalars(variant->code().resources(), rebased_.empty() ? arguments : rebased_,
                      scalars_);
    geometry_is_packed = rebased_.empty();
  }
  return {variant->code(), memories_, scalars_, groups, after};
}

/// All that a setup function sees of them.
std::vector<std::uint64_t> Call::describe_tensors() const {
  std::vector<std::uint64_t> words{tensors.size()};
  for (const Tensor* tensor : tensors) {
    if (tensor == nullptr) continue;
    words.insert(words.end(), {Access::state(*tensor).allocation->id,
                               static_cast<std::uint64_t>(tensor->offset())});
    words.insert(words.end(), tensor->shape().begin(), tensor->shape().end());
    words.insert(words.end(), tensor->strides().begin(), tensor->strides().end());
  }
  return words;
}

}  // namespace tw::runtime
