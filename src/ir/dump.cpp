#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <functional>
#include <string_view>

#include "ir/combiner.hpp"
#include "ir/function.hpp"
#include "ir/host_expression.hpp"
#include "ir/signature.hpp"
#include "support/diagnostics.hpp"
#include "support/packing.hpp"

namespace tw::ir {
namespace {

template <class Enum, class... Names>
std::string pick(Enum value, Names... names) {
  return std::array{names...}.at(static_cast<std::size_t>(value));
}

/// As between the quotes of a literal, so that it stays on its line.
std::string on_one_line(std::string_view text) {
  const std::string quoted = fmt::format("{:?}", text);
  return quoted.substr(1, quoted.size() - 2);
}

std::string describe(Scope scope) { return pick(scope, "uniform", "item", "group"); }
std::string describe(Border border) {
  return pick(border, "fill", "clamp", "unchecked", "mirror", "symmetric", "periodic");
}
std::string describe(Atomic atomic) {
  return pick(atomic, "add", "min", "max", "and", "or", "xor", "exchange", "compare_exchange",
              "load");
}

std::string describe(std::monostate /*none*/) { return ""; }
template <class Meaning>
std::string describe(Number<Meaning> number) {
  return fmt::format(" #{}", number.value);
}

std::string describe(const Constant& constant) {
  std::string text;
  for (const Scalar value : constant.values) text += " " + to_string(value);
  return text;
}

std::string describe(Conversion how) {
  return (how.saturate ? " saturate" : "") +
         pick(how.rounding, "", " nearest_even", " toward_zero", " up", " down");
}

std::string describe(const Permutation& permutation) {
  return fmt::format(" [{}]", fmt::join(permutation.order, ", "));
}

std::string describe(const Slice& slice) {
  return fmt::format(" from {} step {}", to_string(slice.start), to_string(slice.step));
}

std::string describe(const Reduction& reduction) {
  const Opcode* plain = std::get_if<Opcode>(&reduction.combiner);
  return fmt::format(" {} #{}", plain != nullptr ? info(*plain).name : "custom", reduction.axis);
}

std::string describe(const Placement& placement) {
  std::string text = pick(placement.space, "", " local", " constant");
  if (placement.width > 1) text += fmt::format(" width {}", placement.width);
  if (placement.buffers > 1) text += fmt::format(" buffers {}", placement.buffers);
  if (const auto& queue = placement.queue)
    text += fmt::format(" pipeline {} distance {}", queue->pipeline, queue->distance);
  if (placement.pool >= 0) text += fmt::format(" pool {} at {}", placement.pool, placement.offset);
  return text + describe(Constant{placement.values});
}

std::string describe(const Access& access) {
  std::string text = fmt::format(" {} {}", describe(access.scope), to_string(access.shape));
  for (const AccessAxis& axis : access.axes) {
    text += fmt::format(" ({} {} {})", axis.tile_axis, describe(axis.low), describe(axis.high));
  }
  return text;
}

std::string describe(Flat flat) { return flat.aligned ? "" : " unaligned"; }

std::string describe(Texel texel) { return texel.bordered ? " bordered" : ""; }

std::string describe(Loop loop) {
  return std::string{loop.descending ? " descending" : ""} + (loop.takes_tiles ? " tiles" : "") +
         (loop.unroll > 0 ? fmt::format(" unroll {}", loop.unroll) : "");
}

std::string describe(Specialisation /*mark*/) { return " specialisation"; }

std::string describe(Barrier barrier) { return barrier.global ? " global" : ""; }

std::string describe(const Text& text) {
  return fmt::format(" {} {:?}", describe(text.scope), fmt::join(text.pieces, " "));
}

std::string describe(const Product& product) {
  std::string text =
      std::array{"", " tf32", " fp8"}.at(static_cast<std::size_t>(product.precision));
  if (const auto& factors = product.factors)
    text += fmt::format(" of {} by {}", name_of(factors->types[0]), name_of(factors->types[1]));
  if (product.instruction != nullptr || product.serial_unit != nullptr) text += " matrix";
  if (product.is_transposed) text += " transposed";
  if (product.negates) text += " negated";
  return text + (product.stays_in_flight ? " in_flight" : "");
}

std::string describe(Interval range) {
  return fmt::format(" {} to {}, {} zero bits", range.low, range.high, range.zero_bits);
}

std::string describe(Subgroups subgroups) {
  return fmt::format(" {} from {}", subgroups.count, subgroups.first);
}

std::string describe(const SharedIntrinsic& intrinsic) { return intrinsic->immediates(); }

std::string describe_argument(const Argument& argument) {
  std::string text = fmt::format("{:?} : {}", argument.name, to_string(argument.type));
  if (argument.nibbles) text += fmt::format(" packing {}", name_of(*argument.nibbles));
  if (argument.format) text += " in " + tw::to_string(*argument.format);
  if (argument.space == AddressSpace::constant) text += " constant";
  if (const auto& owned = argument.owned) {
    const std::string_view bytes{reinterpret_cast<const char*>(owned->data()), owned->size()};
    text += fmt::format(" owned {:016x}", std::hash<std::string_view>{}(bytes));
  }
  return text;
}

/// All that the operations do not say: the arguments, what is required of them, and the grid.
std::string describe_launch(const Function& function, const Signature& signature) {
  std::string text;
  for (const Argument& argument : signature.arguments)
    text += fmt::format("  takes {}\n", describe_argument(argument));
  for (const Requirement& each : signature.requirements) {
    text += "  require " + on_one_line(spell(each.condition, signature));
    text += each.message.empty() ? "\n" : fmt::format(" {:?}\n", each.message);
  }
  for (const auto& [pair, rule] : signature.overlap_rules) {
    text += fmt::format("  {} #{} #{}\n",
                        rule == OverlapRule::apart ? "require_apart" : "allow_overlap", pair.first,
                        pair.second);
  }
  if (const std::optional<Cover>& cover = signature.cover) {
    text += fmt::format("  cover #{} {} {}\n", cover->argument, to_string(cover->tile),
                        describe(cover->scope));
    for (const WindowAxis& window : cover->window)
      text += fmt::format("  window {} from #{}\n", window.axis, window.first_argument);
  }
  for (const HostExpression& count : signature.group_counts)
    text += fmt::format("  grid {}\n", on_one_line(spell(count, signature)));
  if (function.group_size)
    text += fmt::format("  group_size [{}]\n", fmt::join(*function.group_size, ", "));
  return text;
}

class Dumper {
 public:
  explicit Dumper(const Function& function) : function_{function}, numbers_(function.ops.size()) {}

  std::string dump(const Region& region, int depth) {
    std::string text;
    const std::string indent(std::size_t{2} * depth, ' ');
    for (const Id id : region) {
      text += indent + line(id);
      for (const Region& inner : function_[id].regions) {
        text += " {\n" + dump(inner, depth + 1) + indent + "}";
      }
      for (const CombinerRegion* combiner : combiner_regions(function_[id])) {
        Dumper inner{combiner->function};
        text += " {\n" + inner.dump(combiner->function.body, depth + 1);
        text += fmt::format("{0}  yield {1}\n{0}}}", indent, inner.reference(combiner->result));
      }
      text += "\n";
    }
    return text;
  }

 private:
  std::string line(Id id) {
    const Op& op = function_[id];
    const bool has_result = op.type.kind != Type::Kind::none;
    std::string text;
    if (has_result) {
      numbers_[id] = next_number_++;
      text = reference(id) + " = ";
    }
    text += name_of(op);
    if (op.code == Opcode::atomic) text += " " + describe(op.get<Access>().atomic);
    if (op.code == Opcode::atomic_flat) text += " " + describe(op.get<Flat>().atomic);
    for (const Id operand : op.operands) text += " " + reference(operand);
    text += std::visit([](const auto& attribute) { return describe(attribute); }, op.attribute);
    if (has_result) text += " : " + to_string(op.type);
    if (op.layout) text += " " + to_string(*op.layout);
    return text;
  }

  [[nodiscard]] std::string reference(Id id) const {
    const std::string& name = function_[id].name;
    return fmt::format("%{}{}{}", on_one_line(name), name.empty() ? "" : ".", numbers_[id]);
  }

  const Function& function_;
  std::vector<int> numbers_;
  int next_number_ = 0;
};

}  // namespace

std::string to_string(const Type& type) {
  std::string text{name_of(type.element)};
  if (type.rank() > 0) text += tw::to_string(type.shape);
  if (type.scope != Scope::uniform) text += " " + describe(type.scope);
  return text;
}

std::string dump(const Function& function) {
  const Signature none{};
  const Signature& signature = function.signature ? *function.signature : none;
  return fmt::format("kernel {} {{\n{}{}}}\n", on_one_line(signature.name),
                     describe_launch(function, signature), Dumper{function}.dump(function.body, 1));
}

}  // namespace tw::ir
