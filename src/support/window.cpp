#include "tilewright/window.hpp"

#include <algorithm>

#include "support/diagnostics.hpp"
#include "support/limits.hpp"
#include "support/types.hpp"
#include "support/windows.hpp"

namespace tw {
namespace {

std::int64_t count_positions(const Window::Dimension& dimension) {
  return ceil_div(dimension.end - dimension.start, dimension.step);
}

int resolve_dimension(const Window& window, int dimension, SourceLocation location) {
  const auto rank = static_cast<int>(window.dimensions().size());
  if (dimension < -rank || dimension >= rank) {
    fail(location, "a window of {} dimensions has no dimension {}", rank, dimension);
  }
  return dimension < 0 ? dimension + rank : dimension;
}

/// One attempt to make one dimension of several.
struct Collapse {
  Collapse(const Window& window, int from, int to, TensorGeometry whole, SourceLocation location)
      : dimensions{window.dimensions()}, tensor{std::move(whole)} {
    const int first = resolve_dimension(window, from, location);
    const int last = resolve_dimension(window, to, location);
    if (first > last) fail(location, "a collapse from dimension {} to {} runs backwards", from, to);
    check_fits(window, tensor.shape, location);
    if (tensor.strides.empty()) tensor.strides = dense_strides(tensor.shape);
    if (tensor.strides.size() != tensor.shape.size()) {
      fail(location, "a tensor of shape {} needs {} strides, not {}", to_string(tensor.shape),
           tensor.shape.size(), tensor.strides.size());
    }
    for (int outer = last - 1; outer >= first && problem.empty(); --outer) join(outer);
  }

  /// Makes dimension `outer + 1` part of `outer`.
  void join(int outer) {
    const int inner = outer + 1;
    const std::int64_t size = tensor.shape[inner];
    const Window::Dimension rows = dimensions[outer];
    Window::Dimension joined = dimensions[inner];
    if (size == 1) {
      joined = count_positions(joined) == 1 ? rows : Window::Dimension{0, 0};
      tensor.strides[inner] = tensor.strides[outer];
    } else if (tensor.shape[outer] > 1 &&
               tensor.strides[outer] != multiply_add(size, tensor.strides[inner], 0)) {
      problem = fmt::format("dimension {} has the stride {}, not {} x {}", outer,
                            tensor.strides[outer], size, tensor.strides[inner]);
    } else if (count_positions(rows) == 1) {
      joined = {rows.start * size + joined.start, rows.start * size + joined.end, joined.step};
    } else if (count_positions(joined) != size) {
      problem = fmt::format("it does not select all of dimension {}", inner);
    } else if (rows.step != 1) {
      problem = fmt::format("dimension {} has the step {}", outer, rows.step);
    } else {
      joined = {rows.start * size, rows.end * size};
    }
    dimensions[inner] = joined;
    tensor.shape[inner] *= tensor.shape[outer];
    dimensions.erase(dimensions.begin() + outer);
    tensor.shape.erase(tensor.shape.begin() + outer);
    tensor.strides.erase(tensor.strides.begin() + outer);
  }

  std::vector<Window::Dimension> dimensions;
  TensorGeometry tensor;
  std::string problem;
};

}  // namespace

void check_dimension(int number, Window::Dimension dimension, std::int64_t size,
                     SourceLocation location) {
  const auto [start, end, step] = dimension;
  const auto refuse = [&](const std::string& problem) {
    fail(location, "dimension {} of the window, from {} to {} in steps of {}, {}", number,
         dimension.start, dimension.end, dimension.step, problem);
  };
  if (start < 0) refuse("starts before 0");
  if (end < start) refuse("ends before it starts");
  if (step < 1) refuse("needs a positive step");
  if (size != dynamic && end > size) refuse(fmt::format("passes the tensor's size of {}", size));
}

void check_fits(const Window& window, const Shape& shape, SourceLocation location) {
  if (window.dimensions().size() != shape.size()) {
    fail(location, "a window of {} dimensions does not fit a tensor of shape {}",
         window.dimensions().size(), to_string(shape));
  }
  for (int number = 0; number < rank_of(shape); ++number) {
    check_dimension(number, window.dimensions()[number], shape[number], location);
  }
}

Window::Window(std::initializer_list<Dimension> dimensions, SourceLocation location)
    : Window{std::vector<Dimension>(dimensions), location} {}

Window::Window(std::vector<Dimension> dimensions, SourceLocation location)
    : dimensions_{std::move(dimensions)} {
  if (std::ssize(dimensions_) > limits::rank) {
    fail(location, "a window has at most {} dimensions, not {}", limits::rank, dimensions_.size());
  }
  check_fits(*this, Shape(dimensions_.size(), dynamic), location);
}

Window Window::whole(const Shape& shape, SourceLocation location) {
  std::vector<Dimension> dimensions;
  for (const std::int64_t size : shape) dimensions.push_back({0, size});
  return Window{std::move(dimensions), location};
}

Shape Window::shape() const {
  Shape counts(dimensions_.size());
  std::ranges::transform(dimensions_, counts.begin(), count_positions);
  return counts;
}

Window Window::slice(int dimension, std::int64_t begin, std::int64_t end,
                     SourceLocation location) const {
  Window part = *this;
  Dimension& cut = part.dimensions_[resolve_dimension(*this, dimension, location)];
  if (begin < 0 || begin > end || end > count_positions(cut)) {
    fail(location, "the slice from {} to {} does not fit the {} positions of dimension {}", begin,
         end, count_positions(cut), dimension);
  }
  const auto position = [whole = cut](std::int64_t number) {
    return std::min(multiply_add(number, whole.step, whole.start), whole.end);
  };
  cut = {position(begin), position(end), cut.step};
  return part;
}

std::vector<Window> Window::split_outer(int kept, SourceLocation location) const {
  const auto rank = static_cast<int>(dimensions_.size());
  if (kept < 0 || kept > rank) {
    fail(location, "the parts of a window of {} dimensions cannot keep {}", rank, kept);
  }
  std::vector<Window> parts{*this};
  for (int dimension = 0; dimension < rank - kept; ++dimension) {
    for (const Window& part : std::exchange(parts, {})) {
      for (std::int64_t number = 0; number < count_positions(dimensions_[dimension]); ++number) {
        parts.push_back(part.slice(dimension, number, number + 1));
      }
    }
  }
  return parts;
}

std::vector<Window> Window::split(int dimension, int parts, SourceLocation location) const {
  const std::int64_t count = shape()[resolve_dimension(*this, dimension, location)];
  if (parts < 1) fail(location, "dimension {} cannot be split in {} parts", dimension, parts);
  const auto edge = [&](std::int64_t part) {
    return count / parts * part + std::min(part, count % parts);
  };
  std::vector<Window> windows;
  windows.reserve(parts);
  for (int part = 0; part < parts; ++part) {
    windows.push_back(slice(dimension, edge(part), edge(part + 1)));
  }
  return windows;
}

Window Window::broadcast(const Shape& shape, SourceLocation location) const {
  if (shape.size() > dimensions_.size()) {
    fail(location, "the shape {} does not broadcast to a window of {} dimensions", to_string(shape),
         dimensions_.size());
  }
  Window operand{std::vector(dimensions_.end() - rank_of(shape), dimensions_.end())};
  for (std::size_t number = 0; number < shape.size(); ++number) {
    if (shape[number] == 1) operand.dimensions_[number] = {0, 1};
  }
  check_fits(operand, shape, location);
  return operand;
}

std::pair<Window, TensorGeometry> Window::collapse(int first, int last,
                                                   const TensorGeometry& tensor,
                                                   SourceLocation location) const {
  Collapse result{*this, first, last, tensor, location};
  if (!result.problem.empty()) {
    fail(location, "the window cannot collapse from dimension {} to {}: {}", first, last,
         result.problem);
  }
  return {Window{std::move(result.dimensions)}, std::move(result.tensor)};
}

bool Window::can_collapse(int first, int last, const TensorGeometry& tensor,
                          SourceLocation location) const {
  return Collapse{*this, first, last, tensor, location}.problem.empty();
}

}  // namespace tw
