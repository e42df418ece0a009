#include "ir/launch.hpp"

#include <algorithm>
#include <limits>

#include "ir/host_expression.hpp"
#include "support/limits.hpp"

namespace tw::ir {
namespace {

using Arguments = std::span<const LaunchArgument>;

constexpr std::int64_t huge = std::numeric_limits<std::int64_t>::max();

/// `a * b + c` of numbers that are not negative, or `huge` if it would be more.
std::int64_t multiply_add(std::int64_t a, std::int64_t b, std::int64_t c) {
  return b != 0 && a > (huge - c) / b ? huge : a * b + c;
}

std::int64_t count_parts(std::int64_t whole, std::int64_t part) {
  return whole == 0 ? 0 : (whole - 1) / part + 1;
}

/// Checks one argument against its declaration.
struct ArgumentCheck {
  const Signature& signature;
  const Argument& declared;
  SourceLocation location;

  [[noreturn]] void refuse(const std::string& found) const {
    const Type& type = declared.type;
    const std::string wanted =
        type.kind == Type::Kind::memory
            ? fmt::format("a tensor of {}{}", name_of(type.element), to_string(type.shape))
            : fmt::format("a scalar {}", name_of(type.element));
    fail(location, R"(argument "{}" of kernel "{}" must be {}, but {})", declared.name,
         signature.name, wanted, found);
  }

  void operator()(const TensorArgument& tensor) const {
    const Type& type = declared.type;
    const auto refuse_tensor = [&](std::string_view difference) {
      refuse(fmt::format("it is a tensor of {}{}{}", name_of(tensor.element),
                         to_string(tensor.shape), difference));
    };
    if (type.kind != Type::Kind::memory) refuse_tensor("");
    if (tensor.element != type.element) refuse_tensor(": the element type differs");
    if (tensor.shape.size() != type.shape.size()) refuse_tensor(": the rank differs");
    for (int axis = 0; axis < type.rank(); ++axis) {
      if (type.shape[axis] != dynamic && type.shape[axis] != tensor.shape[axis]) {
        refuse_tensor(fmt::format(": the size of axis {} differs", axis));
      }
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

void check_count(const Signature& signature, std::size_t given, SourceLocation location) {
  const std::size_t wanted = signature.arguments.size();
  if (given == wanted) return;
  std::string names;
  for (const Argument& argument : signature.arguments) {
    names += (names.empty() ? "" : ", ") + argument.name;
  }
  fail(location, "kernel \"{}\" takes {} argument{} ({}), not {}{}", signature.name, wanted,
       wanted == 1 ? "" : "s", names, given,
       given < wanted ? fmt::format(": \"{}\" is missing", signature.arguments[given].name) : "");
}

std::int64_t count_tiles(const Cover& cover, Arguments arguments) {
  const Shape& shape = std::get<TensorArgument>(arguments[cover.argument]).shape;
  std::int64_t count = 1;
  for (int axis = 0; axis < rank_of(shape); ++axis) {
    count = multiply_add(count, count_parts(shape[axis], cover.tile[axis]), 0);
  }
  return count;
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

TensorFacts facts_of(const TensorArgument& tensor) {
  if (tensor.shape.empty()) return {};
  const auto per_vector = static_cast<std::int64_t>(16 / size_of(tensor.element));
  const bool unit_stride = tensor.shape.back() <= 1 || tensor.strides.back() == 1;
  bool aligned =
      unit_stride && tensor.offset % per_vector == 0 && tensor.shape.back() % per_vector == 0;
  for (int axis = 0; axis + 1 < rank_of(tensor.shape); ++axis) {
    aligned = aligned && (tensor.shape[axis] <= 1 || tensor.strides[axis] % per_vector == 0);
  }
  return {.unit_stride = unit_stride, .aligned = aligned};
}

bool needs_wide_index(const TensorArgument& tensor, std::int64_t size_limit) {
  std::int64_t last = tensor.offset;
  for (int axis = 0; axis < rank_of(tensor.shape); ++axis) {
    const std::int64_t size = tensor.shape[axis];
    if (size > size_limit || tensor.strides[axis] > limits::narrow_offset) return true;
    last = multiply_add(std::max<std::int64_t>(size - 1, 0), tensor.strides[axis], last);
  }
  return last > limits::narrow_offset;
}

bool needs_wide_index(Scalar value, std::int64_t size_limit) {
  return value.type() == index && (as_int(value) > size_limit || as_int(value) < -size_limit);
}

bool shares_buffer(const TensorArgument& tensor, Arguments arguments) {
  return std::ranges::any_of(arguments, [&](const LaunchArgument& argument) {
    const auto* other = std::get_if<TensorArgument>(&argument);
    return other != nullptr && other != &tensor && other->buffer == tensor.buffer;
  });
}

}  // namespace

void check_arguments(const Signature& signature, std::span<LaunchArgument> arguments,
                     SourceLocation location) {
  check_count(signature, arguments.size(), location);
  for (std::size_t position = 0; position < arguments.size(); ++position) {
    std::visit(ArgumentCheck{signature, signature.arguments[position], location},
               arguments[position]);
  }
  for (const Requirement& requirement : signature.requirements) {
    if (evaluate(requirement.condition, arguments) == Scalar{true}) continue;
    fail(requirement.location, "a launch of kernel \"{}\" fails the requirement {}{}{}",
         signature.name, explain(requirement.condition, signature, arguments),
         requirement.message.empty() ? "" : ": ", requirement.message);
  }
}

std::array<std::int64_t, 3> count_groups(const Signature& signature, Arguments arguments,
                                         std::array<int, 3> group_size, SourceLocation location) {
  if (!signature.cover) return explicit_group_counts(signature, arguments, location);
  const int tiles_per_group =
      signature.cover->scope == Scope::item ? group_size[0] * group_size[1] * group_size[2] : 1;
  return {count_parts(count_tiles(*signature.cover, arguments), tiles_per_group), 1, 1};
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
      if (signature.arguments[position].written && shares_buffer(*tensor, arguments)) {
        facts.disjoint = false;
      }
    }
  }
  if (signature.cover) {
    wide = wide || count_tiles(*signature.cover, arguments) > limits::narrow_offset;
  } else if (!signature.group_counts.empty()) {
    wide = wide ||
           std::ranges::max(explicit_group_counts(signature, arguments, location)) > size_limit;
  }
  facts.wide_index = wide;
  return facts;
}

}  // namespace tw::ir
