#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "abi/resources.hpp"
#include "ir/signature.hpp"
#include "print/c_family.hpp"
#include "print/opencl/masked_moves.hpp"
#include "print/opencl/names.hpp"
#include "print/spelling.hpp"
#include "target/extension.hpp"

namespace tw::print {
namespace {

using ir::Op;
using ir::Opcode;
using ir::Type;
using Vendor = std::pair<const target::Extension*, std::unique_ptr<Spelling>>;

std::string_view function_of(Opcode code, DataType element) {
  switch (code) {
    case Opcode::abs: return "fabs";
    case Opcode::rem: return is_float(element) ? "fmod" : "";
    case Opcode::min: return is_float(element) ? "fmin" : "min";
    case Opcode::max: return is_float(element) ? "fmax" : "max";
    case Opcode::is_nan: return "isnan";
    default: return symbol_of(code).empty() ? info(code).name : "";
  }
}

std::string_view suffix_of(Rounding rounding) {
  return std::array{"", "_rte", "_rtz", "_rtp", "_rtn"}.at(static_cast<std::size_t>(rounding));
}

std::string_view name_of(ir::Atomic atomic) {
  return std::array{"add", "min", "max", "and", "or", "xor", "xchg", "cmpxchg"}.at(
      static_cast<std::size_t>(atomic));
}

std::string_view image_type(Resource::Kind kind) {
  switch (kind) {
    case Resource::Kind::image_buffer: return "image1d_buffer_t";
    case Resource::Kind::texture_3d: return "image3d_t";
    case Resource::Kind::texture_array: return "image2d_array_t";
    default: return "image2d_t";
  }
}

/// What the names of the image functions for a texel's type end in.
std::string_view texel_suffix(DataType type) {
  if (is_float(type)) return type == f16 ? "h" : "f";
  return type == i32 ? "i" : "ui";
}

/// OpenCL C 1.2. A vector of bool is a vector of int whose true is -1; in memory bool is a uchar.
class OpenCl final : public Dialect {
 public:
  OpenCl(const ir::Function& function, const Target& target)
      : function_{function}, target_{target} {
    for (const target::Extension* extension : target::extensions_of(target)) {
      if (extension->make_spelling == nullptr) continue;
      vendors_.emplace_back(extension, extension->make_spelling(function, target, *this, helpers_));
    }
  }

  [[nodiscard]] bool is_reserved(const std::string& name) const override {
    return is_reserved_in_opencl(name);
  }

  [[nodiscard]] std::string type_name(const Type& type) const override {
    return spell(type.element, width_of(type));
  }

  [[nodiscard]] Expression splat(const Expression& value, const Type& from,
                                 const Shape& shape) const override {
    if (from.shape == shape) return value;
    const Expression component = from.element == boolean ? prefix("-(int)", value) : value;
    return literal_vector(from.element, shape[0], {component});
  }

  Expression operation(const Op& op, Operands operands) override {
    if (op.code == Opcode::intrinsic) return spelling_for(op).operation(op, operands).value();
    for (const auto& [extension, vendor] : vendors_) {
      if (auto spelled = vendor->operation(op, operands)) return *std::move(spelled);
    }
    switch (op.code) {
      case Opcode::constant:
        return splat(literal(op.get<ir::Constant>().values[0]), Type::value(op.type.element),
                     op.type.shape);
      case Opcode::global_id: return query("get_global_id", op);
      case Opcode::local_id: return query("get_local_id", op);
      case Opcode::group_id: return query("get_group_id", op);
      case Opcode::group_count: return query("get_num_groups", op);
      case Opcode::broadcast: return splat(operands[0], operand_type(op, 0), op.type.shape);
      case Opcode::pack: return pack(op, std::move(operands));
      case Opcode::extract: return extract(op, operands[0]);
      case Opcode::cast: return cast(op, operands[0]);
      case Opcode::bitcast: return reinterpret(operands[0], operand_type(op, 0), op.type.element);
      case Opcode::reinterpret: return call("as_" + type_name(op.type), operands);
      case Opcode::select: return select(op, operands);
      case Opcode::slice: return swizzle(op, operands[0]);
      case Opcode::load_flat: return is_masked(op) ? masked_move(op, operands) : load(op, operands);
      case Opcode::store_flat:
        return is_masked(op) ? masked_move(op, operands) : store(op, operands);
      case Opcode::atomic_flat: return atomic(op, operands);
      case Opcode::prefetch: return prefetch(operands);
      case Opcode::load_texel: return load_texel(op, operands);
      case Opcode::store_texel: return store_texel(op, operands);
      case Opcode::barrier:
        return {op.get<ir::Barrier>().global ? "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)"
                                             : "barrier(CLK_LOCAL_MEM_FENCE)"};
      case Opcode::print: return print(op, operands);
      default: return elementwise(op, std::move(operands));
    }
  }

  Expression setup_operation(const Op& op, const Operands& operands) override {
    return spelling_for(op).setup_operation(op, operands);
  }

  [[nodiscard]] std::string first_statement() const override {
    std::string text;
    for (const auto& [extension, vendor] : vendors_) text += vendor->first_statement();
    return text;
  }

  [[nodiscard]] std::string array_declaration(const Op& array,
                                              const std::string& name) const override {
    const auto& placement = array.get<ir::Placement>();
    const std::int64_t size = element_count(array.type.shape);
    std::string text = fmt::format("{}{} {}[{}]", space_of(array),
                                   spell_stored(array.type.element, placement.width), name,
                                   size / placement.width);
    if (placement.alignment > placement.width) {
      text +=
          fmt::format(" __attribute__((aligned({})))",
                      placement.alignment * size_of(device_type(function_, array.type.element)));
    }
    if (placement.values.empty()) return text;
    const auto entry = [&](Scalar value) { return table_entry(value); };
    return text + " = {" + table(placement.values, entry) + "}";
  }

  [[nodiscard]] std::string overlay_declaration(const Op& array, const std::string& name,
                                                const Expression& base) const override {
    return fmt::format("local {0}* const {1} = (local {0}*){2}",
                       spell_stored(array.type.element, 1), name, base.text);
  }

  [[nodiscard]] std::string file_declarations(const Interface& interface) const override {
    if (interface.scalars.empty()) return {};
    const auto carrier = [&](DataType type) { return spell(type == f16 ? u16 : type, 1); };
    std::string body = members(interface, carrier);
    // Mesa leaves the padding after the last member out of a struct's size, so it is a member too.
    const Resource& last = interface.scalars.back();
    const std::size_t spare =
        abi::scalar_bytes(interface.scalars) - last.byte_offset - size_of(last.type);
    if (spare > 0) body.insert(body.size() - 1, fmt::format("  uchar tw_padding[{}];\n", spare));
    return fmt::format("typedef struct {} {};\n\n", body, interface.block_type);
  }

  [[nodiscard]] Expression scalar_argument(DataType type,
                                           const std::string& member) const override {
    return type == f16 ? reinterpret({member}, Type::value(u16), type) : Expression{member};
  }

  [[nodiscard]] std::string entry_heading(const std::string& name, const Interface& interface,
                                          std::array<int, 3> group_size) const override {
    std::vector<std::string> parameters;
    parameters.reserve(interface.memories.size() + 1);
    for (const Resource& memory : interface.memories) parameters.push_back(parameter(memory));
    if (!interface.scalars.empty())
      parameters.push_back(interface.block_type + " " + interface.block);
    std::string attributes;
    for (const auto& [extension, vendor] : vendors_) attributes += vendor->attributes();
    return fmt::format("{}__attribute__((reqd_work_group_size({})))\nkernel void {}{}", attributes,
                       fmt::join(group_size, ", "), name, parameter_list(parameters));
  }

  [[nodiscard]] std::string prelude() const override {
    std::set<DataType> types;
    function_.walk([&](ir::Id id) { types.insert(function_.type(id).element); });
    std::string text;
    if (types.contains(f64)) text += "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n";
    if (types.contains(f16) && target_.has_f16)
      text += "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n";
    if (has_long_atomics_) {
      for (const char* part : {"base", "extended"})
        text += fmt::format("#pragma OPENCL EXTENSION cl_khr_int64_{}_atomics : enable\n", part);
    }
    if (writes_3d_) text += "#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable\n";
    for (const std::string& helper : helpers_) text += "\n" + helper;
    return text;
  }

 private:
  [[nodiscard]] Spelling& spelling_for(const Op& intrinsic) const {
    const auto vendor =
        std::ranges::find(vendors_, &intrinsic.intrinsic().extension(), &Vendor::first);
    expect(vendor != vendors_.end(), "the target lacks an intrinsic's extension");
    return *vendor->second;
  }

  [[nodiscard]] std::string parameter(const Resource& resource) const {
    const std::string& name = resource.name;
    const bool is_read_only = resource.access == AccessMode::read;
    if (resource.role == Resource::Role::scratch) return "global uint4* " + name;
    if (resource.kind != Resource::Kind::buffer) {
      return fmt::format("{} {} {}", is_read_only ? "read_only" : "write_only",
                         image_type(resource.kind), name);
    }
    const bool is_disjoint =
        function_.assumptions && function_.assumptions->facts.tensors[resource.argument].disjoint;
    const char* global = is_read_only ? "global const" : "global";
    return fmt::format("{} {}* {}{}",
                       resource.space == AddressSpace::constant ? "constant" : global,
                       spell_stored(resource.type, 1), is_disjoint ? "restrict " : "", name);
  }

  [[nodiscard]] const Type& operand_type(const Op& op, int position) const {
    return function_.type(op.operands[position]);
  }

  [[nodiscard]] std::string spell(DataType element, int width) const {
    if (element == boolean && width > 1) element = i32;
    if (element == f16 && !target_.has_f16) element = u16;
    return spelling_of(device_type(function_, element), Language::opencl_c, width);
  }

  [[nodiscard]] std::string spell_stored(DataType element, int width) const {
    return spell(element == boolean ? u8 : element, width);
  }

  [[nodiscard]] Expression c_cast(DataType element, const Expression& value) const {
    return prefix("(" + spell(element, 1) + ")", value);
  }

  [[nodiscard]] Expression convert(DataType element, int width, const Expression& value) const {
    return call("convert_" + spell(element, width), {value});
  }

  [[nodiscard]] Expression reinterpret(const Expression& value, const Type& from,
                                       DataType to) const {
    const std::string name = spell(to, width_of(from));
    return name == type_name(from) ? value : call("as_" + name, {value});
  }

  [[nodiscard]] Expression literal_vector(DataType element, std::int64_t width,
                                          const Operands& components) const {
    return {call("(" + spell(element, static_cast<int>(width)) + ")", components).text,
            Binding::unary};
  }

  [[nodiscard]] Expression literal(Scalar value) const {
    const DataType type = device_type(function_, value.type());
    if (type == boolean) return {value.bits() != 0 ? "true" : "false"};
    if (is_half(type))
      return reinterpret(c_cast(u16, {fmt::format("{:#06x}", value.bits())}), Type::value(u16),
                         type);
    if (is_float(type)) {
      if (std::isfinite(as_double(value))) return decimal(value, type == f32 ? "f" : "");
      const Expression special{std::isnan(as_double(value)) ? "NAN" : "INFINITY"};
      const Expression typed = type == f32 ? special : c_cast(f64, special);
      if (std::isinf(as_double(value))) return as_double(value) < 0 ? prefix("-", typed) : typed;
      // Drivers' NAN has bits of its own choosing.
      return call("as_" + spell(type, 1),
                  {{fmt::format("{:#x}{}", value.bits(), type == f32 ? "u" : "ul")}});
    }
    if (size_of(type) < 4) return c_cast(type, decimal(value, ""));
    // The least integer has no literal: its magnitude is not one.
    if (is_signed_integer(type) && value.bits() == lowest_of(type).bits())
      return {type == i32 ? "INT_MIN" : "LONG_MIN"};
    return decimal(
        value, fmt::format("{}{}", is_unsigned(type) ? "u" : "", size_of(type) == 8 ? "L" : ""));
  }

  [[nodiscard]] std::string table_entry(Scalar value) const {
    return size_of(value.type()) < 4 ? fmt::to_string(as_int(value)) : literal(value).text;
  }

  [[nodiscard]] Expression query(std::string_view name, const Op& op) const {
    return c_cast(index, {fmt::format("{}({})", name, op.dimension())});
  }

  [[nodiscard]] Expression pack(const Op& op, Operands components) const {
    if (op.type.element == boolean && operand_type(op, 0).is_scalar()) {
      for (Expression& component : components) component = prefix("-(int)", component);
    }
    return literal_vector(op.type.element, op.type.shape[0], components);
  }

  [[nodiscard]] static Expression extract(const Op& op, const Expression& vector) {
    const Expression component{
        fmt::format("{}.s{:x}", vector.within(Binding::primary), op.component())};
    return op.type.element == boolean ? infix(component, "!=", {"0"}) : component;
  }

  [[nodiscard]] static Expression swizzle(const Op& op, const Expression& vector) {
    const auto& [start, step] = op.get<ir::Slice>();
    std::string text = vector.within(Binding::primary) + ".s";
    for (std::int64_t component = 0; component < op.type.shape[0]; ++component)
      text += fmt::format("{:x}", start[0] + component * step[0]);
    return {text};
  }

  [[nodiscard]] Expression elementwise(const Op& op, Operands operands) const {
    expect(op.category() == ir::Category::elementwise, "an operation was not lowered");
    const DataType element = operand_type(op, 0).element;
    const std::size_t bytes = element == boolean ? 4 : size_of(device_type(function_, element));
    const bool is_vector = op.type.is_tile();
    const std::string_view function = function_of(op.code, element);
    // An operator widens a scalar by itself, but not one that C has promoted to int.
    if (!function.empty() || bytes < 4 || element == boolean || op.code == Opcode::shl ||
        op.code == Opcode::shr) {
      operands = splat_all(*this, function_, op, std::move(operands));
    }
    const std::string_view symbol = symbol_of(op.code, element == boolean && !is_vector);
    const Expression result =
        function.empty() ? apply_operator(symbol, operands) : call(function, operands);
    if (op.type.element == boolean)
      return is_vector && bytes != 4 ? convert(i32, width_of(op.type), result) : result;
    return !is_vector && bytes < 4 && is_integer(element) ? c_cast(element, result) : result;
  }

  [[nodiscard]] Expression select(const Op& op, const Operands& operands) const {
    const Expression a = splat(operands[1], operand_type(op, 1), op.type.shape);
    const Expression b = splat(operands[2], operand_type(op, 2), op.type.shape);
    const std::size_t bytes =
        op.type.element == boolean ? 4 : size_of(device_type(function_, op.type.element));
    if (operand_type(op, 0).is_scalar()) {
      const Expression chosen = conditional(operands[0], a, b);
      return op.type.is_scalar() && bytes < 4 ? c_cast(op.type.element, chosen) : chosen;
    }
    return call("select",
                {b, a,
                 bytes == 4 ? operands[0]
                            : convert(signed_of_size(bytes), width_of(op.type), operands[0])});
  }

  Expression cast(const Op& op, const Expression& value) {
    const DataType from = device_type(function_, operand_type(op, 0).element);
    const DataType to = device_type(function_, op.type.element);
    const int width = width_of(op.type);
    auto [saturate, rounding] = op.get<Conversion>();
    if (from == to) return value;
    if (from == f16 || to == f16) return cast_half(value, width, to == f16, rounding);
    saturate = is_integer(to) && (saturate || is_float(from));
    if (is_integer(from) && is_integer(to)) rounding = Rounding::standard;
    if (width == 1 && !saturate && rounding == Rounding::standard) return c_cast(to, value);
    return call(fmt::format("convert_{}{}{}", spell(to, width), saturate ? "_sat" : "",
                            suffix_of(rounding)),
                {value});
  }

  /// Without native f16, through the loads and stores of half, which every device has.
  Expression cast_half(const Expression& value, int width, bool narrows, Rounding rounding) {
    const bool is_nearest = rounding == Rounding::standard || rounding == Rounding::nearest_even;
    if (target_.has_f16 && target_.kind == Target::Kind::gpu && (is_nearest || !narrows))
      return convert(narrows ? f16 : f32, width, value);
    const std::string digits = digits_of(width);
    const std::string wide = spell(f32, width);
    const std::string bits = spell(f16, width);
    if (!narrows) {
      const std::string name = "tw_from_half" + digits;
      helpers_.insert(fmt::format("{} {}({} x) {{ return vload_half{}(0, (const half*)&x); }}\n",
                                  wide, name, bits, digits));
      return call(name, {value});
    }
    const std::string suffix =
        digits +
        std::string{suffix_of(rounding == Rounding::standard ? Rounding::nearest_even : rounding)};
    helpers_.insert(
        fmt::format("{0} tw_to_half{1}({2} x) {{\n  {0} h;\n  vstore_half{1}(x, 0, (half*)&h);\n  "
                    "return h;\n}}\n",
                    bits, suffix, wide));
    return call("tw_to_half" + suffix, {value});
  }

  [[nodiscard]] std::string_view space_of(const Op& memory) const {
    if (memory.code == Opcode::argument) {
      const AddressSpace space = function_.signature->arguments[memory.position()].space;
      return space == AddressSpace::constant ? "constant " : "global ";
    }
    return std::array{"", "local ", "constant "}.at(
        static_cast<std::size_t>(memory.get<ir::Placement>().space));
  }

  /// The element or aligned vector at an offset, as something that can be assigned.
  [[nodiscard]] Expression place(const Op& op, const Operands& operands, int width) const {
    const Op& memory = function_[op.operands[0]];
    Expression element = subscript(operands);
    if (width == (memory.code == Opcode::array ? memory.get<ir::Placement>().width : 1))
      return element;
    const bool is_const = op.code == Opcode::load_flat && space_of(memory) == "global ";
    return {fmt::format("*({}{}{}*)&{}", space_of(memory), is_const ? "const " : "",
                        spell_stored(memory.type.element, width), element.text),
            Binding::unary};
  }

  [[nodiscard]] static Expression address(const Operands& operands) {
    return prefix("&", subscript(operands));
  }

  /// The vector that an access moves, if it can be named and needs no `vload` or `vstore`.
  std::optional<Expression> whole_vector(const Op& op, const Operands& operands, int width) {
    if (op.get<ir::Flat>().aligned) return place(op, operands, width);
    const Op& memory = function_[op.operands[0]];
    // PoCL's own functions move a wide vector in halves, and narrow elements one by one.
    if (target_.kind != Target::Kind::cpu || width == 1) return {};
    const std::string type = spell_stored(memory.type.element, width);
    helpers_.insert(fmt::format(
        "typedef struct __attribute__((packed)) {{ {0} v; }} tw_unaligned_{0};\n", type));
    return Expression{fmt::format("(({}{}tw_unaligned_{}*){})->v", space_of(memory),
                                  op.code == Opcode::load_flat ? "const " : "", type,
                                  address(operands).text)};
  }

  Expression load(const Op& op, const Operands& operands) {
    const int width = width_of(op.type);
    Expression stored = whole_vector(op, operands, width)
                            .value_or(call("vload" + digits_of(width), {{"0"}, address(operands)}));
    if (op.type.element != boolean) return stored;
    return infix(width > 1 ? convert(i32, width, stored) : stored, "!=", {"0"});
  }

  Expression store(const Op& op, const Operands& operands) {
    const Type& type = operand_type(op, 2);
    const int width = width_of(type);
    const Expression value = type.element == boolean && width > 1
                                 ? convert(u8, width, prefix("-", operands[2]))
                                 : operands[2];
    if (const auto vector = whole_vector(op, operands, width))
      return {vector->text + " = " + value.text};
    return call("vstore" + digits_of(width), {value, {"0"}, address(operands)});
  }

  Expression masked_move(const Op& op, const Operands& operands) {
    const Type& value = operand_type(op, ir::operand::value);
    const MaskedMove move{op.code == Opcode::store_flat, space_of(function_[op.operands[0]]),
                          spell(value.element, 1),
                          static_cast<int>(bytes_of(function_, value.element)), width_of(value)};
    helpers_.insert(move.definition());
    return call(move.name(), {address(operands), operands[ir::operand::value],
                              operands[ir::operand::flat_mask]});
  }

  /// PoCL ignores OpenCL's own `prefetch`, and only compilers for a real processor know the other.
  Expression prefetch(const Operands& operands) {
    helpers_.insert(
        "void tw_prefetch(global const void* address) {\n"
        "#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))\n"
        "  __builtin_prefetch(address);\n#endif\n}\n");
    return call("tw_prefetch", {address(operands)});
  }

  [[nodiscard]] Expression texel_position(Operands coordinates) const {
    if (device_type(function_, index) != i32) {
      for (Expression& coordinate : coordinates) coordinate = c_cast(i32, coordinate);
    }
    if (coordinates.size() == 3) coordinates.push_back({"0"});
    return coordinates.size() == 1 ? coordinates[0]
                                   : literal_vector(i32, std::ssize(coordinates), coordinates);
  }

  Expression load_texel(const Op& op, const Operands& operands) {
    Operands arguments{operands[0], texel_position({operands.begin() + 1, operands.end()})};
    if (op.get<ir::Texel>().bordered) {
      helpers_.insert(
          "constant sampler_t tw_zero_border =\n    CLK_NORMALIZED_COORDS_FALSE | "
          "CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;\n");
      arguments.insert(arguments.begin() + 1, {"tw_zero_border"});
    }
    return call(fmt::format("read_image{}", texel_suffix(op.type.element)), arguments);
  }

  Expression store_texel(const Op& op, const Operands& operands) {
    writes_3d_ |= format_of(function_, op.operands[0]).storage() == Storage::texture_3d;
    return call(fmt::format("write_image{}", texel_suffix(operand_type(op, 1).element)),
                {operands[0], texel_position({operands.begin() + 2, operands.end()}), operands[1]});
  }

  Expression atomic(const Op& op, const Operands& operands) {
    // Floats are exchanged as their bits.
    const std::size_t bytes = size_of(op.type.element);
    const DataType word = is_float(op.type.element) ? unsigned_of_size(bytes) : op.type.element;
    const std::string_view space = space_of(function_[op.operands[0]]);
    const ir::Atomic kind = op.get<ir::Flat>().atomic;
    Operands arguments{
        prefix(fmt::format("(volatile {}{}*)", space, spell(word, 1)), address(operands))};
    if (kind == ir::Atomic::load)
      return reinterpret(prefix("*", arguments[0]), Type::value(word), op.type.element);
    for (std::size_t position = operands.size() - 1; position >= 2; --position) {
      arguments.push_back(reinterpret(operands[position], op.type, word));
    }
    has_long_atomics_ |= bytes == 8;
    const std::string function =
        bytes == 2 ? half_compare_exchange(space)
                   : fmt::format("{}_{}", bytes == 8 ? "atom" : "atomic", name_of(kind));
    return reinterpret(call(function, arguments), Type::value(word), op.type.element);
  }

  /// It works on the word around the half, and tries again while only the other half differs.
  std::string half_compare_exchange(std::string_view space) {
    std::string name = fmt::format("tw_{}_cmpxchg16", space.substr(0, space.size() - 1));
    helpers_.insert(
        fmt::format(R"(ushort {0}(volatile {1}ushort* at, ushort expected, ushort desired) {{
  const uint shift = ((uint)(size_t)at & 2) * 8;
  volatile {1}uint* word = (volatile {1}uint*)(at - shift / 16);
  for (uint seen = (uint)expected << shift;;) {{
    const uint found = atomic_cmpxchg(word, seen, seen ^ (uint)(expected ^ desired) << shift);
    if (found == seen || (ushort)(found >> shift) != expected) return (ushort)(found >> shift);
    seen = found;
  }}
}}
)",
                    name, space));
    return name;
  }

  [[nodiscard]] Expression print(const Op& op, const Operands& operands) const {
    const std::vector<std::string>& pieces = op.get<ir::Text>().pieces;
    std::string format;
    Operands arguments(1);
    const auto append = [&](std::string_view piece) {
      format += escape_for_format(piece);
      arguments.insert(arguments.end(), std::ranges::count(piece, '%'), {"'%'"});
    };
    append(pieces[0]);
    for (int position = 0; position < std::ssize(operands); ++position) {
      const DataType element = device_type(function_, operand_type(op, position).element);
      if (is_float(element)) {
        format += element == f32 ? "%.9g" : "%.17g";
      } else {
        format += fmt::format("%{}{}", size_of(element) == 8 ? "l" : "",
                              is_unsigned(element) ? "u" : "d");
      }

      arguments.push_back(size_of(element) < 4 ? c_cast(i32, operands[position])
                                               : operands[position]);
      append(pieces[position + 1]);
    }
    arguments[0] = {"\"" + format + "\""};
    return call("printf", arguments);
  }

  const ir::Function& function_;
  const Target& target_;
  std::set<std::string> helpers_;
  bool writes_3d_ = false;
  bool has_long_atomics_ = false;
  std::vector<Vendor> vendors_;
};

}  // namespace

std::unique_ptr<Dialect> make_opencl_dialect(const ir::Function& function, const Target& target) {
  return std::make_unique<OpenCl>(function, target);
}

}  // namespace tw::print
