#include "tune/scratch.hpp"

#include <algorithm>
#include <optional>

#include "runtime/extents.hpp"
#include "support/diagnostics.hpp"

namespace tw::tune {
namespace {

bool is_view(const Tensor& tensor) { return tensor.format() == TensorFormat{}; }

/// The positions of the tensors that share their memory with `tensor`.
std::vector<std::size_t> find_sharers(const Tensor& tensor,
                                      const std::vector<Argument>& arguments) {
  std::vector<std::size_t> sharers;
  for (std::size_t position = 0; position < arguments.size(); ++position) {
    const auto* other = std::get_if<Tensor>(&arguments[position].value());
    if (other && other->shares_memory_with(tensor)) sharers.push_back(position);
  }
  return sharers;
}

}  // namespace

std::vector<Argument> make_scratch(const Device& device, const std::vector<Argument>& arguments,
                                   SourceLocation location) {
  const auto original = [&](std::size_t position) -> const Tensor& {
    return std::get<Tensor>(arguments[position].value());
  };
  std::vector<Argument> scratch = arguments;
  for (std::size_t position = 0; position < arguments.size(); ++position) {
    const auto* first = std::get_if<Tensor>(&scratch[position].value());
    if (!first || !first->shares_memory_with(original(position))) continue;

    const Tensor& model = original(position);
    const std::vector<std::size_t> sharers = find_sharers(model, arguments);
    std::int64_t elements = 0;
    for (const std::size_t sharer : sharers) {
      const Tensor& tensor = original(sharer);
      if (tensor.type() != model.type() || tensor.format() != model.format() ||
          (!is_view(tensor) && tensor.shape() != model.shape())) {
        fail(location,
             "arguments {} and {} read one memory as different types or formats, "
             "which the tuner cannot copy",
             position, sharer);
      }
      elements = std::max(elements,
                          tensor.offset() + *runtime::reach_of(tensor.shape(), tensor.strides()));
    }

    const Shape shape = is_view(model) ? Shape{elements} : model.shape();
    const Tensor memory = device.allocate(model.type(), shape, model.format(), location);
    for (const std::size_t sharer : sharers) {
      const Tensor& tensor = original(sharer);
      scratch[sharer] =
          is_view(tensor) ? memory.view(tensor.shape(), tensor.strides(), tensor.offset(), location)
                          : memory;
    }
  }
  return scratch;
}

}  // namespace tw::tune
