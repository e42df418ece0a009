#include "tune/scratch.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "abi/overlap.hpp"
#include "runtime/handles.hpp"
#include "runtime/memory/extents.hpp"
#include "support/diagnostics.hpp"
#include "support/reach.hpp"
#include "support/types.hpp"

namespace tw::tune {
namespace {

/// Tensors by their positions among the arguments.
using Sharers = std::map<std::size_t, Tensor>;

bool is_view(const Tensor& tensor) { return tensor.format() == TensorFormat{}; }

const abi::TensorArgument& place_of(const Tensor& tensor) {
  return runtime::Internals::state(tensor).view;
}

/// Views stay in one memory even if they are apart, since a launch notices that.
bool stay_together(const Tensor& a, const Tensor& b) {
  return a.shares_memory_with(b) &&
         ((is_view(a) && is_view(b)) || abi::overlaps(place_of(a), place_of(b)) != Verdict::no);
}

std::vector<Sharers> find_sharers(const std::vector<Argument>& arguments) {
  std::vector<Sharers> groups;
  for (std::size_t position = 0; position < arguments.size(); ++position) {
    const auto* tensor = std::get_if<Tensor>(&arguments[position].value());
    if (tensor == nullptr) continue;
    const auto is_sharer = [&](const auto& other) { return stay_together(*tensor, other.second); };
    Sharers joined{{position, *tensor}};
    for (Sharers& group : groups) {
      if (std::ranges::any_of(group, is_sharer)) joined.merge(group);
    }
    std::erase_if(groups, [](const Sharers& group) { return group.empty(); });
    groups.push_back(std::move(joined));
  }
  return groups;
}

/// Views may have any types, but a tensor in another format can only be passed again as it is.
void check_sharers(const Sharers& sharers, SourceLocation location) {
  const auto& [first, model] = *sharers.begin();
  for (const auto& [position, tensor] : sharers) {
    const std::int64_t shift = place_of(tensor).origin - place_of(model).origin;
    const bool are_views = is_view(tensor) && is_view(model);
    const bool is_same = tensor.format() == model.format() && tensor.type() == model.type() &&
                         tensor.shape() == model.shape() && shift == 0;
    if (are_views || is_same) continue;
    fail(location, "arguments {} and {} overlap in different formats, which the tuner cannot copy",
         first, position);
  }
}

void copy_views(const Device& device, const Sharers& views, std::vector<Argument>& scratch,
                SourceLocation location) {
  const auto bytes_of = [](DataType type) { return static_cast<std::int64_t>(size_of(type)); };
  // A host's memories may start at different places in a larger one.
  const Tensor& first = views.begin()->second;
  std::int64_t origin = place_of(first).origin;
  for (const auto& [position, view] : views) origin = std::min(origin, place_of(view).origin);
  const auto offset_of = [&](const Tensor& view) {
    return place_of(view).offset + (place_of(view).origin - origin) / bytes_of(view.type());
  };

  std::int64_t bytes = 0;
  for (const auto& [position, view] : views) {
    const std::int64_t reach =
        reach_of(place_of(view).shape, place_of(view).strides).value_or(Reach{}).ahead;
    bytes = std::max(bytes, (offset_of(view) + reach) * bytes_of(view.type()));
  }
  const Tensor memory = device.allocate(u8, {bytes}, {}, location);
  for (const auto& [position, view] : views) {
    scratch[position] = runtime::Internals::make_tensor(
        runtime::view_of(runtime::Internals::state(memory).allocation, view.type(),
                         {place_of(view).shape, place_of(view).strides, offset_of(view)}, {}));
  }
}

}  // namespace

std::vector<Argument> make_scratch(const Device& device, const std::vector<Argument>& arguments,
                                   SourceLocation location) {
  std::vector<Argument> scratch = arguments;
  for (const Sharers& sharers : find_sharers(arguments)) {
    check_sharers(sharers, location);
    const Tensor& model = sharers.begin()->second;
    if (is_view(model)) {
      copy_views(device, sharers, scratch, location);
      continue;
    }
    const Tensor copy = device.allocate(model.type(), model.shape(), model.format(), location);
    for (const auto& [position, tensor] : sharers) scratch[position] = copy;
  }
  return scratch;
}

}  // namespace tw::tune
