#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "print/c_family.hpp"
#include "print/glsl/names.hpp"
#include "print/glsl/resources.hpp"
#include "target/carriers.hpp"

namespace tw::print {
namespace {

using ir::Op;
using ir::Opcode;
using ir::Type;

/// The built-in function for an element-wise operation, or nothing if it is an operator.
std::string_view glsl_function(Opcode code, bool gives_bool_vector) {
  if (code == Opcode::rsqrt) return "inversesqrt";
  if (code == Opcode::rint) return "roundEven";
  if (!gives_bool_vector) return symbol_of(code).empty() ? info(code).name : "";
  switch (code) {
    case Opcode::eq: return "equal";
    case Opcode::ne: return "notEqual";
    case Opcode::lt: return "lessThan";
    case Opcode::le: return "lessThanEqual";
    case Opcode::gt: return "greaterThan";
    case Opcode::ge: return "greaterThanEqual";
    case Opcode::bit_not: return "not";
    default: fail_internally("GLSL has no such operation on vectors of bool");
  }
}

/// Whether a float can be written as a number.
bool has_digits(Scalar value) {
  return value.bits() == 0 || std::isnormal(static_cast<float>(as_double(value)));
}

/// GLSL ES 3.10. A narrow integer is its value in a word. A half is its bits in a word, unless the
/// target computes in f16.
class Glsl final : public Dialect {
 public:
  Glsl(const ir::Function& function, const Target& target)
      : function_{function}, target_{target}, resources_{function, target} {}

  [[nodiscard]] std::string first_line() const override { return "#version 310 es\n"; }

  [[nodiscard]] std::string prelude() const override {
    std::string text;
    const auto require = [&](bool is_needed, std::string_view extension) {
      if (is_needed) text += fmt::format("#extension GL_EXT_{} : require\n", extension);
    };
    require(target_.gles.has_gpu_shader5, "gpu_shader5");
    require(target_.gles.explicit_f16, "shader_explicit_arithmetic_types_float16");
    require(resources_.has_image_buffer(), "texture_buffer");
    text += "precision highp float;\nprecision highp int;\n";
    for (const std::string& helper : helpers_) text += "\n" + helper;
    return text;
  }

  [[nodiscard]] std::string file_declarations(const Interface& interface) const override {
    return resources_.declarations(interface);
  }
  [[nodiscard]] bool has_local_arrays_at_file_scope() const override { return true; }
  [[nodiscard]] std::string fixed_entry_point() const override { return "main"; }

  [[nodiscard]] std::string entry_heading(const std::string& name, const Interface& /*interface*/,
                                          std::array<int, 3> group_size) const override {
    return fmt::format(
        "layout(local_size_x = {}, local_size_y = {}, local_size_z = {}) in;\nvoid {}()",
        group_size[0], group_size[1], group_size[2], name);
  }

  [[nodiscard]] bool is_reserved(const std::string& name) const override {
    return is_reserved_in_glsl(name);
  }

  [[nodiscard]] std::string type_name(const Type& type) const override {
    return declared(type.element, width_of(type));
  }
  /// Only what the compiler can work out may be `const`.
  [[nodiscard]] std::string fixed_type_name(const Type& type) const override {
    return type_name(type);
  }

  [[nodiscard]] std::string array_declaration(const Op& array,
                                              const std::string& name) const override {
    const auto& placement = array.get<ir::Placement>();
    const DataType element = array.type.element;
    const std::string extent =
        fmt::format("[{}]", element_count(array.type.shape) / placement.width);
    if (placement.space == ir::Space::item)
      return declared(element, placement.width) + " " + name + extent;
    const std::string type = spell(is_table_of_bits(array) ? u32 : element, placement.width);
    if (placement.space == ir::Space::local) return "shared " + type + " " + name + extent;
    return fmt::format("const {0} {1}{2} = {0}{2}({3})", type, name, extent,
                       entries_of(array, type));
  }

  [[nodiscard]] std::string unroll_hint(std::int64_t /*count*/) const override { return {}; }

  /// Only what flows into a `precise` variable is safe from a driver's algebra.
  [[nodiscard]] bool may_inline(const Op& value, const Op& user) const override {
    if (!target_.gles.has_gpu_shader5 || value.code == Opcode::load_flat) return true;
    if (value.category() == ir::Category::elementwise && value.type.element == boolean)
      return !is_held_as_float(function_.type(value.operands[0]).element);
    const bool is_kept = user.type.kind == Type::Kind::value ? is_precise(user.type.element)
                                                             : user.code == Opcode::write;
    return is_kept || !is_held_as_float(value.type.element);
  }

  [[nodiscard]] Expression splat(const Expression& value, const Type& from,
                                 const Shape& shape) const override {
    if (from.shape == shape) return value;
    return call(spell(from.element, static_cast<int>(shape[0])), {value});
  }

  Expression operation(const Op& op, Operands operands) override {
    switch (op.code) {
      case Opcode::constant:
        return splat(literal(op.get<ir::Constant>().values[0]), Type::value(op.type.element),
                     op.type.shape);
      case Opcode::local_id: return id("gl_LocalInvocationID", op);
      case Opcode::group_id: return infix(operands[0], "+", id("gl_WorkGroupID", op));
      case Opcode::group_count: return operands[0];
      case Opcode::global_id:
        return infix(infix(operands[0], "*", id("gl_WorkGroupSize", op)), "+",
                     id("gl_GlobalInvocationID", op));
      case Opcode::broadcast: return splat_all(*this, function_, op, std::move(operands))[0];
      case Opcode::pack: return call(spell(op.type), operands);
      case Opcode::extract: return component_of(operands[0], op.component());
      case Opcode::cast: return cast(op, operands[0]);
      case Opcode::bitcast: return reinterpret(op, operands[0]);
      case Opcode::select: return select(op, std::move(operands));
      case Opcode::load_flat: {
        Expression held = resources_.place(op, operands);
        if (!is_table_of_bits(function_[op.operands[0]])) return held;
        const Expression number = call("uintBitsToFloat", {held});
        return op.type.element == f32 ? number : call(spell(op.type), {number});
      }
      case Opcode::store_flat:
        return {resources_.place(op, operands).text + " = " + operands[2].text};
      case Opcode::atomic_flat: return atomic(op, operands);
      case Opcode::load_texel: return load_texel(op, operands);
      case Opcode::store_texel:
        return call("imageStore", {operands[0], position(operands, 2), operands[1]});
      case Opcode::barrier:
        return {op.get<ir::Barrier>().global ? "groupMemoryBarrier(); barrier()"
                                             : "memoryBarrierShared(); barrier()"};
      default: return elementwise(op, std::move(operands));
    }
  }

 private:
  [[nodiscard]] bool is_held_as_float(DataType type) const {
    return type == f32 || (type == f16 && target::features_of(target_).computes_in_f16);
  }

  [[nodiscard]] bool is_precise(DataType type) const {
    return target_.gles.has_gpu_shader5 && (type == boolean || is_held_as_float(type));
  }

  [[nodiscard]] DataType held_as(DataType type) const {
    if (is_half(type)) return is_held_as_float(type) ? f32 : u32;
    return type == boolean ? type : target::word_of(device_type(function_, type));
  }

  [[nodiscard]] std::string spell(DataType element, int width) const {
    if (element == f16 && target_.gles.explicit_f16)
      return width == 1 ? "float16_t" : "f16vec" + digits_of(width);
    return spelling_of(held_as(element), Language::glsl_es, width);
  }
  [[nodiscard]] std::string spell(const Type& type) const {
    return spell(type.element, width_of(type));
  }

  [[nodiscard]] std::string_view precision_of(DataType type) const {
    const bool has_own = type == boolean || (type == f16 && target_.gles.explicit_f16);
    if (!target_.gles.precision_by_type || has_own || size_of(type) >= 4) return "";
    return size_of(type) == 2 ? "mediump " : "lowp ";
  }

  [[nodiscard]] std::string declared(DataType element, int width) const {
    return fmt::format("{}{}{}", is_precise(element) ? "precise " : "", precision_of(element),
                       spell(element, width));
  }

  [[nodiscard]] Expression literal(Scalar value) const {
    const DataType type = held_as(value.type());
    if (type == boolean) return {value.bits() != 0 ? "true" : "false"};
    if (is_half(value.type()) && type == u32) return {fmt::format("{:#06x}u", value.bits())};
    const Scalar held = convert(value, type);
    if (type != f32) {
      // The least integer has no literal: its magnitude is not one.
      if (held == lowest_of(i32)) return {"int(0x80000000u)"};
      return decimal(held, type == u32 ? "u" : "");
    }
    const Expression number = has_digits(held)
                                  ? decimal(held, "")
                                  : Expression{fmt::format("uintBitsToFloat({:#x}u)", held.bits())};
    return value.type() == f16 && target_.gles.explicit_f16 ? call("float16_t", {number}) : number;
  }

  /// To glslang, `uintBitsToFloat` is no constant expression, so a constant array cannot hold it.
  [[nodiscard]] bool is_table_of_bits(const Op& memory) const {
    return memory.code == Opcode::array && held_as(memory.type.element) == f32 &&
           !std::ranges::all_of(memory.get<ir::Placement>().values, has_digits);
  }

  /// Of a constant array, whose elements have this `type`.
  [[nodiscard]] std::string entries_of(const Op& array, const std::string& type) const {
    const auto& placement = array.get<ir::Placement>();
    const bool as_bits = is_table_of_bits(array);
    const auto entry = [&](Scalar value) {
      return as_bits ? Expression{fmt::format("{:#x}u", convert(value, f32).bits())}
                     : literal(value);
    };
    if (placement.width == 1)
      return table(placement.values, [&](Scalar value) { return entry(value).text; });
    std::vector<std::string> vectors;
    for (auto value = placement.values.begin(); value != placement.values.end();) {
      Operands components;
      while (std::ssize(components) < placement.width) components.push_back(entry(*value++));
      vectors.push_back(call(type, components).text);
    }
    return fmt::format("\n    {}\n", fmt::join(vectors, ",\n    "));
  }

  [[nodiscard]] static Expression id(const std::string& variable, const Op& op) {
    return call("int", {component_of({variable}, op.dimension())});
  }

  [[nodiscard]] Expression elementwise(const Op& op, Operands operands) const {
    expect(op.category() == ir::Category::elementwise, "an operation was not lowered");
    const bool gives_bool = op.type.element == boolean;
    const std::string_view function = glsl_function(op.code, gives_bool && op.type.is_tile());
    // Any other operator takes a scalar beside a vector.
    if (!function.empty() || op.code == Opcode::shl || op.code == Opcode::shr)
      operands = splat_all(*this, function_, op, std::move(operands));
    return function.empty() ? apply_operator(symbol_of(op.code, gives_bool), operands)
                            : call(function, operands);
  }

  [[nodiscard]] Expression select(const Op& op, Operands operands) const {
    const Operands vectors = splat_all(*this, function_, op, operands);
    if (function_.type(op.operands[0]).is_scalar())
      return conditional(operands[0], vectors[1], vectors[2]);
    return call("mix", {vectors[2], vectors[1], vectors[0]});
  }

  Expression cast(const Op& op, const Expression& value) {
    const Type& from = function_.type(op.operands[0]);
    if (from.element == f16 && !is_held_as_float(f16)) return unpack_halves(op.type, value);
    if (spell(from) != spell(op.type)) return call(spell(op.type), {value});
    if (precision_of(from.element).empty()) return value;
    // An operation has the precision of its operands, and a constructor does not raise that.
    helpers_.insert(fmt::format("{0} tw_highp({0} x) {{ return x; }}\n", spell(op.type)));
    return call("tw_highp", {value});
  }

  Expression reinterpret(const Op& op, const Expression& value) {
    const Type& type = function_.type(op.operands[0]);
    const DataType from = held_as(type.element);
    const DataType to = held_as(op.type.element);
    if (from == to) return value;
    if (op.type.element == f16) return unpack_halves(op.type, value);
    if (type.element == f16)
      return by_components("tw_to_half", type, op.type, "packHalf2x16(vec2({}, 0.0))", value);
    if (from == f32) return call(to == u32 ? "floatBitsToUint" : "floatBitsToInt", {value});
    if (to == f32) return call(from == u32 ? "uintBitsToFloat" : "intBitsToFloat", {value});
    return call(spell(op.type), {value});
  }

  /// In a function, which also raises the result from mediump.
  Expression unpack_halves(const Type& to, const Expression& bits) {
    return by_components("tw_from_half", Type::value(u32, to.shape), to, "unpackHalf2x16({}).x",
                         bits);
  }

  /// Calls a helper that fills each component into `pattern`.
  Expression by_components(std::string_view name, const Type& from, const Type& to,
                           std::string_view pattern, const Expression& value) {
    Operands components;
    for (int component = 0; component < width_of(from); ++component) {
      const Expression part = from.is_scalar() ? Expression{"x"} : component_of({"x"}, component);
      components.push_back({fmt::format(fmt::runtime(pattern), part.text)});
    }
    helpers_.insert(fmt::format("{}{} {}({} x) {{\n  return {};\n}}\n", precision_of(to.element),
                                spell(to), name, spell(from), call(spell(to), components).text));
    return call(name, {value});
  }

  [[nodiscard]] Expression atomic(const Op& op, const Operands& operands) const {
    constexpr std::array names{"Add", "Min", "Max", "And", "Or", "Xor", "Exchange", "CompSwap"};
    Operands arguments{resources_.place(op, operands)};
    arguments.insert(arguments.end(), operands.rbegin(), operands.rend() - 2);
    const auto kind = static_cast<std::size_t>(op.get<ir::Flat>().atomic);
    return call(fmt::format("atomic{}", names.at(kind)), arguments);
  }

  /// Of a texel, from the operands after the `first` few.
  [[nodiscard]] Expression position(const Operands& operands, int first) const {
    const Operands coordinates{operands.begin() + first, operands.end()};
    const auto count = static_cast<int>(coordinates.size());
    return count == 1 ? coordinates[0] : call(spell(i32, count), coordinates);
  }

  [[nodiscard]] Expression load_texel(const Op& op, const Operands& operands) const {
    expect(!op.get<ir::Texel>().bordered, "GLSL has no zero border");
    Operands arguments{operands[0], position(operands, 1)};
    if (operands.size() > 2) arguments.push_back({"0"});  // The level, which a buffer lacks.
    return call("texelFetch", arguments);
  }

  const ir::Function& function_;
  const Target& target_;
  GlslResources resources_;
  std::set<std::string> helpers_;
};

}  // namespace

std::unique_ptr<Dialect> make_glsl_dialect(const ir::Function& function, const Target& target) {
  return std::make_unique<Glsl>(function, target);
}

}  // namespace tw::print
