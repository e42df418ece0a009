#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "ir/signature.hpp"
#include "print/c_family.hpp"
#include "target/carriers.hpp"

namespace tw::print {
namespace {

using ir::Op;
using ir::Opcode;
using ir::Type;

constexpr std::string_view metal_words =
    // C++.
    " and and_eq bitand bitor catch class co_await co_return co_yield compl concept const_cast"
    " consteval constexpr constinit decltype delete dynamic_cast explicit export friend mutable"
    " namespace new noexcept not not_eq nullptr operator or or_eq private protected public"
    " reinterpret_cast requires static_assert static_cast template this thread_local throw try"
    " typeid typename using virtual xor xor_eq"
    // Metal.
    " assert coherent constant device fragment kernel metal object_data ray_data thread threadgroup"
    " threadgroup_imageblock vertex"
    // What generated code names, which a variable would hide.
    " access as_type ceil fabs floor fma isnan max mem_flags memory_order_relaxed min precise rint"
    " round select simd_shuffle texture2d texture2d_array texture3d texture_buffer "
    "threadgroup_barrier ";

constexpr std::string_view metal_types = " bfloat uchar ulong ushort ";

constexpr std::string_view metal_opening = R"(#include <metal_stdlib>
using namespace metal;

// Fast math loses NaN, infinity and rounding. Before Metal 3.2 only the host can turn it off.
#if __METAL_VERSION__ >= 320
#pragma METAL fp math_mode(safe)
#elif defined(__FAST_MATH__)
#error "compile this with fastMathEnabled = NO, or with -fno-fast-math"
#endif
)";

/// Metal's own may fail although the values are equal.
constexpr std::string_view metal_compare_exchange = R"(
template <typename Pointer, typename T>
T tw_compare_exchange(Pointer object, T desired, T expected) {
  T found = expected;
  while (!atomic_compare_exchange_weak_explicit(object, &found, desired, memory_order_relaxed,
                                                memory_order_relaxed) && found == expected) {}
  return found;
}
)";

/// It works on the word around the half, and tries again while only the other half differs.
constexpr std::string_view metal_compare_exchange_half = R"(
template <typename Pointer>
ushort tw_compare_exchange_half(Pointer words, long at, ushort desired, ushort expected) {
  const uint shift = uint(at & 1) * 16;
  for (uint seen = uint(expected) << shift;;) {
    const uint found = tw_compare_exchange(words + at / 2, seen ^ uint(expected ^ desired) << shift, seen);
    if (found == seen || ushort(found >> shift) != expected) return ushort(found >> shift);
    seen = found;
  }
}
)";

/// An id or a size, which the entry point takes as a parameter.
struct MetalInput {
  Opcode code;
  std::string_view attribute;
};

constexpr std::array<MetalInput, 4> metal_inputs{{
    {Opcode::global_id, "thread_position_in_grid"},
    {Opcode::local_id, "thread_position_in_threadgroup"},
    {Opcode::group_id, "threadgroup_position_in_grid"},
    {Opcode::group_count, "threadgroups_per_grid"},
}};

/// Metal Shading Language 3.0. It has no bfloat, so bf16 is a ushort; in memory bool is a uchar.
class Metal final : public Dialect {
 public:
  Metal(const ir::Function& function, const Target& target)
      : function_{function}, target_{target} {}

  [[nodiscard]] std::string prelude() const override {
    return fmt::format("{}{}{}", metal_opening, compares_ ? metal_compare_exchange : "",
                       compares_halves_ ? metal_compare_exchange_half : "");
  }

  [[nodiscard]] std::string file_declarations(const Interface& interface) const override {
    if (interface.scalars.empty()) return {};
    return fmt::format("struct {} {};\n\n", interface.block_type,
                       members(interface, [&](DataType type) { return spell(type); }));
  }

  [[nodiscard]] std::string entry_heading(const std::string& name, const Interface& interface,
                                          std::array<int, 3> group_size) const override {
    std::vector<std::string> parameters;
    parameters.reserve(interface.memories.size());
    for (const Resource& memory : interface.memories) parameters.push_back(parameter(memory));
    if (!interface.scalars.empty()) {
      parameters.push_back(fmt::format("constant {}& {} [[buffer({})]]", interface.block_type,
                                       interface.block, interface.scalars.front().binding));
    }
    for (const auto& [code, attribute] : metal_inputs) {
      if (std::ranges::count(function_.ops, code, &Op::code) == 0) continue;
      parameters.push_back(fmt::format("uint3 {} [[{}]]", input_for(code).text, attribute));
    }
    return fmt::format("[[max_total_threads_per_threadgroup({})]]\nkernel void {}{}",
                       group_size[0] * group_size[1] * group_size[2], name,
                       parameter_list(parameters));
  }

  [[nodiscard]] bool is_reserved(const std::string& name) const override {
    return is_reserved_everywhere(name) || is_listed(metal_words, name) ||
           is_listed_type(metal_types, name) || name.starts_with("atomic_") ||
           name.starts_with("packed_");
  }

  [[nodiscard]] std::string type_name(const Type& type) const override {
    return spell(type.element, width_of(type));
  }

  [[nodiscard]] std::string array_declaration(const Op& array,
                                              const std::string& name) const override {
    const auto& placement = array.get<ir::Placement>();
    const DataType element = stored_as(array.type.element);
    std::string text;
    if (placement.alignment > placement.width)
      text = fmt::format("alignas({}) ", placement.alignment * size_of(element));
    if (placement.space != ir::Space::item) text += fmt::format("{} ", space_of(array));
    text += fmt::format("{} {}[{}]", spell(element, placement.width), name,
                        element_count(array.type.shape) / placement.width);
    if (placement.values.empty()) return text;
    const auto entry = [&](Scalar value) {
      return size_of(element) < 4 ? fmt::to_string(as_int(value)) : literal(value).text;
    };
    return text + " = {" + table(placement.values, entry) + "}";
  }

  [[nodiscard]] Expression splat(const Expression& value, const Type& from,
                                 const Shape& shape) const override {
    return from.shape == shape ? value : call(type_name(Type::value(from.element, shape)), {value});
  }

  Expression operation(const Op& op, Operands operands) override {
    switch (op.code) {
      case Opcode::constant:
        return splat(literal(op.get<ir::Constant>().values[0]), Type::value(op.type.element),
                     op.type.shape);
      case Opcode::global_id:
      case Opcode::local_id:
      case Opcode::group_id:
      case Opcode::group_count:
        return call(spell(index), {component_of(input_for(op.code), op.dimension())});
      case Opcode::broadcast: return splat(operands[0], operand_type(op, 0), op.type.shape);
      case Opcode::pack: return call(type_name(op.type), operands);
      case Opcode::extract: return component_of(operands[0], op.component());
      case Opcode::cast:
        expect(op.get<Conversion>() == Conversion{}, "a conversion was not expanded");
        return convert(operands[0], operand_type(op, 0), op.type.element);
      case Opcode::bitcast: return reinterpret(operands[0], operand_type(op, 0), op.type.element);
      case Opcode::select: return select(op, operands);
      case Opcode::load_flat: return load(op, operands);
      case Opcode::store_flat: return store(op, operands);
      case Opcode::atomic_flat: return atomic(op, operands);
      case Opcode::load_texel: return texel_access("read", op, operands, 1);
      case Opcode::store_texel: return texel_access("write", op, operands, 2);
      case Opcode::barrier:
        return {fmt::format("threadgroup_barrier(mem_flags::mem_threadgroup{})",
                            op.get<ir::Barrier>().global ? " | mem_flags::mem_device" : "")};
      case Opcode::shuffle:
        expect(op.subgroup_size() == target_.subgroup_size,
               "a shuffle does not span its SIMD-group");
        return call("simd_shuffle", {operands[0], call("ushort", {operands[1]})});
      default: return elementwise(op, std::move(operands));
    }
  }

 private:
  [[nodiscard]] static Expression input_for(Opcode code) {
    return {fmt::format("tw_{}", info(code).name)};
  }

  [[nodiscard]] static std::string_view texture_type(Resource::Kind kind) {
    switch (kind) {
      case Resource::Kind::image_buffer: return "texture_buffer";
      case Resource::Kind::texture_3d: return "texture3d";
      case Resource::Kind::texture_array: return "texture2d_array";
      default: return "texture2d";
    }
  }

  [[nodiscard]] std::string parameter(const Resource& memory) const {
    if (memory.kind != Resource::Kind::buffer) {
      const std::array accesses{"read", "write", "read_write"};
      return fmt::format("{}<{}, access::{}> {} [[texture({})]]", texture_type(memory.kind),
                         spell(target::texel_of(memory.type, target_)),
                         accesses.at(static_cast<std::size_t>(memory.access)), memory.name,
                         memory.binding);
    }
    const char* device = memory.access == AccessMode::read ? "device const" : "device";
    return fmt::format("{} {}* {} [[buffer({})]]",
                       memory.space == AddressSpace::constant ? "constant" : device,
                       spell(stored_as(memory.type)), memory.name, memory.binding);
  }

  [[nodiscard]] const Type& operand_type(const Op& op, int position) const {
    return function_.type(op.operands[position]);
  }

  [[nodiscard]] DataType held_as(DataType element) const {
    return element == bf16 ? u16 : device_type(function_, element);
  }

  [[nodiscard]] DataType stored_as(DataType element) const {
    return element == boolean ? u8 : held_as(element);
  }

  [[nodiscard]] std::string spell(DataType element, int width = 1) const {
    return spelling_of(held_as(element), Language::metal, width);
  }

  [[nodiscard]] Expression convert(const Expression& value, const Type& from, DataType to) const {
    return held_as(from.element) == held_as(to) ? value : call(spell(to, width_of(from)), {value});
  }

  [[nodiscard]] Expression reinterpret(const Expression& value, const Type& from,
                                       DataType to) const {
    if (held_as(from.element) == held_as(to)) return value;
    return call(fmt::format("as_type<{}>", spell(to, width_of(from))), {value});
  }

  [[nodiscard]] Expression literal(Scalar value) const {
    const DataType type = held_as(value.type());
    if (type == boolean) return {value.bits() != 0 ? "true" : "false"};
    if (is_float(type)) {
      const double number = as_double(value);
      if (std::isfinite(number)) return decimal(value, type == f32 ? "f" : "h");
      if (type == f32 && std::isinf(number))
        return number < 0 ? prefix("-", {"INFINITY"}) : Expression{"INFINITY"};
    }
    if (is_float(value.type())) {
      const Type word = Type::value(unsigned_of_size(size_of(type)));
      return reinterpret(call(type_name(word), {{fmt::format("{:#x}", value.bits())}}), word, type);
    }
    if (size_of(type) < 4) return call(spell(type), {decimal(value, "")});
    const std::string suffix =
        fmt::format("{}{}", is_unsigned(type) ? "u" : "", size_of(type) == 8 ? "L" : "");
    // The least integer has no literal: its magnitude is not one.
    if (is_signed_integer(type) && value.bits() == lowest_of(type).bits())
      return infix(prefix("-", decimal(highest_of(type), suffix)), "-", {"1"});
    return decimal(value, suffix);
  }

  /// The library's function for an element-wise operation, unless an operator does it.
  [[nodiscard]] static std::string function_for(Opcode code, DataType element) {
    const std::string_view name = info(code).name;
    if (info(code).is(ir::Flag::math_function)) return fmt::format("precise::{}", name);
    switch (code) {
      case Opcode::abs: return "fabs";
      case Opcode::is_nan: return "isnan";
      case Opcode::rem: return is_float(element) ? "precise::fmod" : "";
      case Opcode::min:
      case Opcode::max: return fmt::format("{}{}", is_float(element) ? "precise::f" : "", name);
      default: return symbol_of(code).empty() ? std::string{name} : "";
    }
  }

  [[nodiscard]] Expression elementwise(const Op& op, Operands operands) const {
    expect(op.category() == ir::Category::elementwise, "an operation was not lowered");
    const DataType element = operand_type(op, 0).element;
    const std::string function = function_for(op.code, element);
    // Only an arithmetic operator is sure to widen a scalar by itself.
    if (!function.empty() || element == boolean || op.code == Opcode::shl || op.code == Opcode::shr)
      operands = splat_all(*this, function_, op, std::move(operands));
    if (!function.empty()) return call(function, operands);
    const Expression result = apply_operator(symbol_of(op.code, element == boolean), operands);
    const bool is_promoted =
        op.type.is_scalar() && is_integer(op.type.element) && size_of(element) < 4;
    return is_promoted ? call(spell(element), {result}) : result;
  }

  [[nodiscard]] Expression select(const Op& op, const Operands& operands) const {
    const Operands whole = splat_all(*this, function_, op, operands);
    return op.type.is_scalar() ? conditional(whole[0], whole[1], whole[2])
                               : call("select", {whole[2], whole[1], whole[0]});
  }

  [[nodiscard]] std::string_view space_of(const Op& memory) const {
    if (memory.code == Opcode::argument) {
      const AddressSpace space = function_.signature->arguments[memory.position()].space;
      return space == AddressSpace::constant ? "constant" : "device";
    }
    return std::array{"thread", "threadgroup", "constant"}.at(
        static_cast<std::size_t>(memory.get<ir::Placement>().space));
  }

  /// The address of an access, as a pointer to `pointee`.
  [[nodiscard]] Expression pointer(const Op& op, const Operands& operands,
                                   std::string_view pointee) const {
    const std::string_view space = space_of(function_[op.operands[0]]);
    const bool is_const = op.code == Opcode::load_flat && space == "device";
    return prefix(fmt::format("({}{} {}*)&", space, is_const ? " const" : "", pointee),
                  subscript(operands));
  }

  /// The element or vector at an offset, as something that can be assigned.
  [[nodiscard]] Expression place(const Op& op, const Operands& operands, int width) const {
    const Op& memory = function_[op.operands[0]];
    if (width == (memory.code == Opcode::array ? memory.get<ir::Placement>().width : 1))
      return subscript(operands);
    const DataType element = stored_as(memory.type.element);
    std::string vector = spell(element, width);
    if (!op.get<ir::Flat>().aligned) {
      // The specification names packed vectors of every type but this one.
      vector = element == u64 ? fmt::format("packed_vec<ulong, {}>", width) : "packed_" + vector;
    }
    return prefix("*", pointer(op, operands, vector));
  }

  [[nodiscard]] Expression load(const Op& op, const Operands& operands) const {
    const Type stored = Type::value(stored_as(op.type.element), op.type.shape);
    const Expression value = place(op, operands, width_of(stored));
    return convert(op.get<ir::Flat>().aligned ? value : call(type_name(stored), {value}), stored,
                   op.type.element);
  }

  [[nodiscard]] Expression store(const Op& op, const Operands& operands) const {
    const Type& type = operand_type(op, 2);
    return {fmt::format("{} = {}", place(op, operands, width_of(type)).text,
                        convert(operands[2], type, stored_as(type.element)).text)};
  }

  Expression atomic(const Op& op, const Operands& operands) {
    // Floats are exchanged as their bits.
    if (is_half(op.type.element)) {
      compares_ = compares_halves_ = true;
      const Expression found =
          call("tw_compare_exchange_half",
               {pointer(op, {operands[0], {"0"}}, "atomic_uint"), operands[1],
                reinterpret(operands[2], op.type, u16), reinterpret(operands[3], op.type, u16)});
      return reinterpret(found, Type::value(u16), op.type.element);
    }
    const DataType word = op.type.element == f32 ? u32 : op.type.element;
    Operands arguments{pointer(op, operands, "atomic_" + spell(word))};
    for (std::size_t position = 2; position < operands.size(); ++position)
      arguments.push_back(reinterpret(operands[position], op.type, word));

    const ir::Atomic kind = op.get<ir::Flat>().atomic;
    std::string function = "tw_compare_exchange";
    if (kind == ir::Atomic::compare_exchange) {
      compares_ = true;
    } else {
      const std::array keys{"fetch_add", "fetch_min", "fetch_max", "fetch_and",
                            "fetch_or",  "fetch_xor", "exchange"};
      function = fmt::format("atomic_{}_explicit", keys.at(static_cast<std::size_t>(kind)));
      arguments.push_back({"memory_order_relaxed"});
    }
    return reinterpret(call(function, arguments), Type::value(word), op.type.element);
  }

  /// The operands from `first` on are coordinates, of which an array's layer stands apart.
  [[nodiscard]] Expression texel_access(std::string_view method, const Op& op,
                                        const Operands& operands, int first) const {
    const bool has_layer = format_of(function_, op.operands[0]).storage() == Storage::texture_array;
    const Operands position{operands.begin() + first, operands.end() - (has_layer ? 1 : 0)};
    Operands arguments{operands.begin() + 1, operands.begin() + first};
    arguments.push_back(call(spell(u32, static_cast<int>(position.size())), position));
    if (has_layer) arguments.push_back(call("uint", {operands.back()}));
    return call(fmt::format("{}.{}", operands[0].text, method), arguments);
  }

  const ir::Function& function_;
  const Target& target_;
  bool compares_ = false;
  bool compares_halves_ = false;
};

}  // namespace

std::unique_ptr<Dialect> make_metal_dialect(const ir::Function& function, const Target& target) {
  return std::make_unique<Metal>(function, target);
}

}  // namespace tw::print
