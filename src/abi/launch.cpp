#include "abi/launch.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "abi/host_expression.hpp"
#include "abi/overlap.hpp"
#include "support/limits.hpp"
#include "support/nibbles.hpp"
#include "support/packing.hpp"
#include "support/reach.hpp"
#include "support/windows.hpp"

namespace tw::abi {
namespace {

using Arguments = std::span<const LaunchArgument>;

/// Any buffer without texels is a strided one, and a dense one is a bhwc one too.
bool is_in(TensorFormat format, const TensorArgument& tensor) {
  if (has_texels(format) || has_texels(tensor.format)) return format == tensor.format;
  return format == TensorFormat{} ||
         (tensor.offset == 0 && tensor.strides == dense_strides(tensor.shape));
}

std::string tensor_of(DataType element, const Shape& stored) {
  return fmt::format("a tensor of {}{}", name_of(element),
                     to_string(as_counted(element, {stored}).shape));
}

/// Checks one argument against its declaration.
struct ArgumentCheck {
  const Signature& signature;
  const ir::Argument& declared;
  SourceLocation location;

  [[noreturn]] void refuse(const std::string& found) const {
    const Type& type = declared.type;
    const std::string wanted = type.kind == Type::Kind::memory
                                   ? tensor_of(declared.declared_element(), type.shape)
                                   : fmt::format("a scalar {}", name_of(type.element));
    fail(location, R"(argument "{}" of kernel "{}" must be {}, but {})", declared.name,
         signature.name, wanted, found);
  }

  void operator()(const TensorArgument& tensor) const {
    const Type& type = declared.type;
    const auto refuse_tensor = [&](std::string_view difference) {
      refuse(fmt::format("it is {}{}", tensor_of(tensor.element, tensor.shape), difference));
    };
    if (type.kind != Type::Kind::memory) refuse_tensor("");
    if (tensor.element != declared.declared_element()) refuse_tensor(": the element type differs");
    if (tensor.shape.size() != type.shape.size()) refuse_tensor(": the rank differs");
    for (int axis = 0; axis < type.rank(); ++axis) {
      if (type.shape[axis] != dynamic && type.shape[axis] != tensor.shape[axis]) {
        refuse_tensor(fmt::format(": the size of axis {} differs", axis));
      }
    }
    if (declared.format && !is_in(*declared.format, tensor)) {
      fail(location, R"(argument "{}" of kernel "{}" must be {}, but it is {})", declared.name,
           signature.name, to_string(*declared.format), to_string(tensor.format));
    }
  }

  void operator()(Scalar& value) const {
    const DataType type = declared.type.element;
    if (declared.type.kind == Type::Kind::memory || is_float(type) != is_float(value.type()) ||
        is_integer(type) != is_integer(value.type())) {
      refuse(fmt::format("it is the {} {}", name_of(value.type()), to_string(value)));
    }
    const std::optional<Scalar> adopted =
        is_float(type) ? convert(value, type) : adopt(value, type);
    if (!adopted) refuse(fmt::format("{} does not fit", to_string(value)));
    value = *adopted;
  }
};

/// Devices cannot read and write one image in one launch.
void check_images(const Signature& signature, Arguments arguments, SourceLocation location) {
  for (std::size_t position = 0; position < arguments.size(); ++position) {
    const ir::Argument& declared = signature.arguments[position];
    const auto* image = std::get_if<TensorArgument>(&arguments[position]);
    if (image == nullptr || !declared.written || !is_image(image->format)) continue;
    check_one_way(signature, static_cast<int>(position), image->format, location);
    for (std::size_t other = 0; other < arguments.size(); ++other) {
      const auto* tensor = std::get_if<TensorArgument>(&arguments[other]);
      if (other == position || tensor == nullptr || tensor->buffer != image->buffer) continue;
      fail(location, R"(kernel "{}" writes the image "{}", which cannot be passed as "{}" too)",
           signature.name, declared.name, signature.arguments[other].name);
    }
  }
}

const Shape& covered_shape(const Cover& cover, Arguments arguments) {
  return std::get<TensorArgument>(arguments[cover.argument]).shape;
}

std::int64_t count_tiles(const Cover& cover, Arguments arguments) {
  std::int64_t count = 1;
  for (int axis = 0; axis < rank_of(cover.tile); ++axis) {
    const TileRange tiles = tiles_along(cover, axis, arguments);
    count = multiply_add(count, tiles.count, 0);
  }
  return count;
}

Window::Dimension dimension_of(const WindowAxis& window, Arguments arguments) {
  const auto part = [&](int number) {
    return as_int(std::get<Scalar>(arguments[window.first_argument + number]));
  };
  return {part(0), part(1), part(2)};
}

std::array<std::int64_t, 3> explicit_group_counts(const Signature& signature, Arguments arguments,
                                                  SourceLocation location) {
  std::array<std::int64_t, 3> counts{1, 1, 1};
  for (std::size_t dimension = 0; dimension < signature.group_counts.size(); ++dimension) {
    const HostExpression& count = signature.group_counts[dimension];
    counts.at(dimension) = as_int(evaluate(count, arguments));
    if (counts.at(dimension) < 0) {
      fail(location, "kernel \"{}\" cannot run {} groups in dimension {}, where its grid is {}",
           signature.name, counts.at(dimension), dimension, explain(count, signature, arguments));
    }
  }
  return counts;
}

bool needs_wide_index(const TensorArgument& tensor, std::int64_t size_limit) {
  for (int axis = 0; axis < rank_of(tensor.shape); ++axis) {
    const std::int64_t stride = tensor.strides[axis];
    if (tensor.shape[axis] > size_limit || stride > limits::narrow_offset ||
        stride < -limits::narrow_offset)
      return true;
  }
  const std::optional<Reach> reach = reach_of(tensor.shape, tensor.strides);
  if (!reach) return true;
  std::int64_t last = multiply_add(1, tensor.offset, std::max<std::int64_t>(reach->ahead - 1, 0));
  if (has_texels(tensor.format)) last = stored_elements(tensor.format, tensor.shape);
  return last > limits::narrow_offset;
}

bool needs_wide_index(Scalar value, std::int64_t size_limit) {
  return value.type() == index && (as_int(value) > size_limit || as_int(value) < -size_limit);
}

bool is_found_disjoint(const Signature& signature, Arguments arguments, std::size_t position) {
  const auto& tensor = std::get<TensorArgument>(arguments[position]);
  for (std::size_t next = 0; next < arguments.size(); ++next) {
    const auto* other = std::get_if<TensorArgument>(&arguments[next]);
    if (next == position || other == nullptr || other->buffer != tensor.buffer) continue;
    const bool is_written =
        signature.arguments[position].written || signature.arguments[next].written;
    if (is_written && !are_known_to_be_apart(tensor, *other)) return false;
  }
  return true;
}

}  // namespace

TensorArgument describe_tensor(const std::string& name, DataType element,
                               const TensorGeometry& geometry, TensorFormat format,
                               const void* buffer, SourceLocation location) {
  const auto [shape, strides, offset] = as_stored(element, geometry, location);
  const auto is_negative = [](std::int64_t value) { return value < 0; };
  if (std::ranges::any_of(shape, is_negative) || offset < 0)
    fail(location, "argument \"{}\" has a negative size or offset", name);
  if (!strides.empty() && strides.size() != shape.size()) {
    fail(location, "argument \"{}\" has the shape {} but the strides {}", name, to_string(shape),
         to_string(strides));
  }
  if (std::ranges::any_of(strides, is_negative) &&
      reach_of(shape, strides).value_or(Reach{offset + 1}).behind > offset)
    fail(location,
         "argument \"{}\" reaches before the start of its memory: it has the shape {}, the strides "
         "[{}] and the offset {}",
         name, to_string(shape), fmt::join(strides, ", "), offset);
  if (const std::string problem = find_format_problem(format, element, shape); !problem.empty()) {
    fail(location, "argument \"{}\": {}", name, problem);
  }
  const Shape dense = dense_strides(shape);
  if (format != TensorFormat{} && (offset != 0 || (!strides.empty() && strides != dense))) {
    fail(location, "argument \"{}\" is {}, which has no strides or offset of its own", name,
         to_string(format));
  }
  return {element, shape, strides.empty() ? dense : strides, offset, buffer, format};
}

void check_count(const Signature& signature, std::size_t given, SourceLocation location) {
  const auto is_passed = [](const ir::Argument& argument) { return !argument.owned; };
  if (std::cmp_equal(given, std::ranges::count_if(signature.arguments, is_passed))) return;
  std::vector<std::string_view> names;
  for (const ir::Argument& argument : signature.arguments) {
    if (is_passed(argument)) names.push_back(argument.name);
  }
  fail(location, "kernel \"{}\" takes {} argument{} ({}), not {}{}", signature.name, names.size(),
       names.size() == 1 ? "" : "s", fmt::join(names, ", "), given,
       given < names.size() ? fmt::format(": \"{}\" is missing", names[given]) : "");
}

void check_one_way(const Signature& signature, int position, TensorFormat format,
                   SourceLocation location) {
  const ir::Argument& declared = signature.arguments[position];
  if (declared.read && declared.written &&
      object_type_of(format.storage()) == ObjectType::texture) {
    fail(location, R"(kernel "{}" both reads and writes argument "{}", so that cannot be {})",
         signature.name, declared.name, to_string(format));
  }
}

void refuse_strides(const Op& op, const std::string& tensor, TensorFormat format) {
  fail(op.location, "{}: \"{}\" is {}, which has no strides, offset or pointer", info(op.code).name,
       tensor, to_string(format));
}

void check_tensor(const Signature& signature, int position, const TensorArgument& tensor,
                  SourceLocation location) {
  ArgumentCheck{signature, signature.arguments[position], location}(tensor);
}

void check_arguments(const Signature& signature, std::span<LaunchArgument> arguments,
                     SourceLocation location) {
  expect(arguments.size() == signature.arguments.size(), "a launch's arguments are not complete");
  for (std::size_t position = 0; position < arguments.size(); ++position) {
    std::visit(ArgumentCheck{signature, signature.arguments[position], location},
               arguments[position]);
  }
  check_images(signature, arguments, location);
  if (const std::optional<Cover>& cover = signature.cover) {
    for (const WindowAxis& window : cover->window) {
      check_dimension(window.axis, dimension_of(window, arguments),
                      covered_shape(*cover, arguments)[window.axis], location);
    }
  }
  for (const Requirement& requirement : signature.requirements) {
    if (evaluate(requirement.condition, arguments) == Scalar{true}) continue;
    fail(requirement.location.value_or(location),
         "a launch of kernel \"{}\" fails the requirement {}{}{}{}", signature.name,
         explain(requirement.condition, signature, arguments),
         requirement.message.empty() ? "" : ": ", requirement.message,
         list_shapes(requirement.condition, signature, arguments));
  }
}

std::array<std::int64_t, 3> count_groups(const Signature& signature, Arguments arguments,
                                         std::int64_t items, SourceLocation location) {
  if (!signature.cover) return explicit_group_counts(signature, arguments, location);
  const std::int64_t tiles_per_group = signature.cover->scope == Scope::item ? items : 1;
  return {ceil_div(count_tiles(*signature.cover, arguments), tiles_per_group), 1, 1};
}

std::array<std::int64_t, 3> count_groups(const Function& function, Arguments arguments,
                                         SourceLocation location) {
  std::array groups =
      count_groups(*function.signature, arguments, items_as_written(function), location);
  if (function.most_groups > 0) groups[0] = std::min(groups[0], function.most_groups);
  return groups;
}

TensorFacts facts_of(const TensorArgument& tensor) {
  if (tensor.shape.empty() || has_texels(tensor.format)) return {.format = tensor.format};
  const auto per_vector = static_cast<std::int64_t>(16 / size_of(tensor.element));
  const bool unit_stride = tensor.shape.back() <= 1 || tensor.strides.back() == 1;
  bool aligned =
      unit_stride && tensor.offset % per_vector == 0 && tensor.shape.back() % per_vector == 0;
  for (int axis = 0; axis + 1 < rank_of(tensor.shape); ++axis) {
    const std::int64_t stride = tensor.strides[axis];
    // A copy engine only runs forwards.
    aligned = aligned && (tensor.shape[axis] <= 1 || (stride >= 0 && stride % per_vector == 0));
  }
  return {.unit_stride = unit_stride, .aligned = aligned, .format = tensor.format};
}

LaunchFacts find_facts(const Signature& signature, Arguments arguments, std::int64_t size_limit,
                       SourceLocation location) {
  LaunchFacts facts{.tensors = std::vector<TensorFacts>(arguments.size()), .disjoint = true};
  bool wide = size_limit < 0;
  for (std::size_t position = 0; position < arguments.size(); ++position) {
    const LaunchArgument& argument = arguments[position];
    wide = wide ||
           std::visit([&](const auto& x) { return needs_wide_index(x, size_limit); }, argument);
    if (const auto* tensor = std::get_if<TensorArgument>(&argument)) {
      facts.tensors[position] = facts_of(*tensor);
      facts.tensors[position].disjoint = is_found_disjoint(signature, arguments, position);
      facts.tensors[position].narrow = !needs_wide_index(*tensor, limits::narrow_offset);
      facts.disjoint = facts.disjoint && facts.tensors[position].disjoint;
    }
  }
  if (signature.cover) {
    wide = wide || count_tiles(*signature.cover, arguments) > limits::narrow_offset;
  } else if (!signature.group_counts.empty()) {
    wide = wide ||
           std::ranges::max(explicit_group_counts(signature, arguments, location)) > size_limit;
  }
  facts.wide_index = wide;
  facts.specialised = std::ranges::all_of(signature.specialisations, [&](const auto& condition) {
    return evaluate(condition, arguments) == Scalar{true};
  });
  return settle_facts(signature, std::move(facts));
}

LaunchFacts likely_facts(const Signature& signature, std::int64_t size_limit) {
  constexpr std::size_t alignment = 16;
  LaunchFacts facts{.disjoint = true, .wide_index = size_limit < 0, .specialised = true};
  for (const ir::Argument& argument : signature.arguments) {
    const Shape& shape = argument.type.shape;
    const bool aligned =
        !shape.empty() &&
        (shape.back() == dynamic || shape.back() * size_of(argument.type.element) % alignment == 0);
    facts.tensors.push_back({.aligned = aligned, .narrow = true});
  }
  return settle_facts(signature, std::move(facts));
}

LaunchFacts settle_facts(const Signature& signature, LaunchFacts facts) {
  facts.specialised = facts.specialised && !signature.specialisations.empty();
  facts.tensors.resize(signature.arguments.size());
  for (std::size_t position = 0; position < facts.tensors.size(); ++position) {
    const ir::Argument& declared = signature.arguments[position];
    TensorFacts& tensor = facts.tensors[position];
    tensor.format = declared.format.value_or(tensor.format);
    tensor.disjoint =
        declared.type.kind == Type::Kind::memory && (tensor.disjoint || facts.disjoint);
    tensor.narrow = tensor.narrow && facts.wide_index && declared.type.kind == Type::Kind::memory;
    if (tensor.format != TensorFormat{}) tensor.unit_stride = true;
    if (has_texels(tensor.format) || declared.space == AddressSpace::constant)
      tensor.aligned = false;
  }
  return facts;
}

void check_assumptions(const Function& lowered, Arguments arguments, SourceLocation location) {
  const Signature& signature = *lowered.signature;
  const LaunchFacts& assumed = lowered.assumptions->facts;
  const LaunchFacts found =
      find_facts(signature, arguments, lowered.assumptions->size_limit, location);
  const auto check = [&](bool holds, const std::string& assumption) {
    if (holds) return;
    fail(location, "kernel \"{}\" was lowered for {}, which this launch does not have",
         signature.name, assumption);
  };
  check(found.disjoint || !assumed.disjoint, "tensors that share no memory");
  check(assumed.wide_index || !found.wide_index, "sizes that fit a 32-bit index");
  check(found.specialised || !assumed.specialised, "the conditions that it specialises on");
  for (std::size_t position = 0; position < arguments.size(); ++position) {
    if (signature.arguments[position].type.kind != Type::Kind::memory) continue;
    const TensorFacts& has = found.tensors[position];
    const TensorFacts& needs = assumed.tensors[position];
    const std::string argument = fmt::format("argument \"{}\"", signature.arguments[position].name);
    check(is_in(needs.format, std::get<TensorArgument>(arguments[position])),
          to_string(needs.format) + " as " + argument);
    check(has.unit_stride || !needs.unit_stride, "a unit stride in " + argument);
    check(has.aligned || !needs.aligned, "an aligned " + argument);
    check(has.narrow || !found.wide_index || !needs.narrow, "32-bit offsets in " + argument);
    check(has.disjoint || !needs.disjoint, "no shared memory in " + argument);
  }
}

TileRange tiles_along(const Cover& cover, int axis, Arguments arguments) {
  const std::int64_t tile = cover.tile[axis];
  const auto window = std::ranges::find(cover.window, axis, &WindowAxis::axis);
  if (window == cover.window.end() || !window->skips_tiles)
    return {0, ceil_div(covered_shape(cover, arguments)[axis], tile)};
  const auto [start, end, step] = dimension_of(*window, arguments);
  return {start / tile, start == end ? 0 : ceil_div(end, tile) - start / tile};
}

}  // namespace tw::abi
