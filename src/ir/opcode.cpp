#include "ir/opcode.hpp"

#include <algorithm>
#include <array>
#include <type_traits>
#include <variant>

#include "ir/type_rules.hpp"

namespace tw::ir {
namespace {

using enum Category;
using enum Effect;

constexpr int many = 64;

using None = std::monostate;

template <class Wanted, class... Alternatives>
constexpr std::uint64_t bit_of(const std::variant<Alternatives...>* /*attribute*/) {
  constexpr std::array matches{std::is_same_v<Wanted, Alternatives>...};
  static_assert(std::ranges::count(matches, true) == 1, "it is no alternative of Attribute");
  return std::uint64_t{1} << (std::ranges::find(matches, true) - matches.begin());
}

/// The attributes of an opcode that carries one of `Kinds`.
template <class... Kinds>
constexpr std::uint64_t takes = (bit_of<Kinds>(static_cast<const Attribute*>(nullptr)) | ...);
constexpr std::uint64_t plain = takes<None>;

constexpr Stages always{};
constexpr Stages as_written{.last = Stage::written};
constexpr Stages on_tiles{.last = Stage::laid_out};
constexpr Stages pipelined{.first = Stage::staged, .last = Stage::laid_out};
constexpr Stages unaddressed{.last = Stage::expanded};
constexpr Stages expanded{.first = Stage::expanded};
constexpr Stages addressed{.first = Stage::addressed};

constexpr OpcodeInfo math(Opcode code, std::string_view name, int operands = 1) {
  return {code,  name,   elementwise,        none, operands, operands, rules::floating,
          plain, always, Flag::math_function};
}

constexpr std::array<OpcodeInfo, opcode_count> table{{
    {Opcode::argument, "argument", declaration, unique, 0, 0, rules::declared,
     takes<ArgumentPosition>},
    {Opcode::array, "array", declaration, unique, 0, 1, rules::declared, takes<Placement>},
    {Opcode::variable, "variable", declaration, unique, 0, 0, rules::declared, takes<Placement>},
    {Opcode::constant, "constant", source, none, 0, 0, rules::constant, takes<Constant>},
    {Opcode::iota, "iota", source, none, 0, 0, rules::iota, takes<Axis>, on_tiles},
    {Opcode::size, "size", source, none, 1, 1, rules::of_memory, takes<Axis>},
    {Opcode::stride, "stride", source, none, 1, 1, rules::of_memory, takes<Axis>},
    {Opcode::offset, "offset", source, none, 1, 1, rules::of_memory},
    {Opcode::tile_origin, "tile_origin", source, none, 0, 0, rules::tile_origin, takes<Axis>,
     as_written},
    {Opcode::global_id, "global_id", source, none, 0, 0, rules::item_index, takes<Dimension>},
    {Opcode::local_id, "local_id", source, none, 0, 0, rules::item_index, takes<Dimension>},
    {Opcode::group_id, "group_id", source, none, 0, 0, rules::uniform_index, takes<Dimension>},
    {Opcode::local_size, "local_size", source, none, 0, 0, rules::uniform_index, takes<Dimension>},
    {Opcode::group_count, "group_count", source, none, 0, 0, rules::uniform_index,
     takes<Dimension>},
    {Opcode::neg, "neg", elementwise, none, 1, 1, rules::arithmetic},
    {Opcode::abs, "abs", elementwise, none, 1, 1, rules::arithmetic},
    {Opcode::add, "add", elementwise, none, 2, 2, rules::arithmetic, plain, always,
     Flag::arithmetic_operator},
    {Opcode::sub, "sub", elementwise, none, 2, 2, rules::arithmetic, plain, always,
     Flag::arithmetic_operator},
    {Opcode::mul, "mul", elementwise, none, 2, 2, rules::arithmetic, plain, always,
     Flag::arithmetic_operator},
    {Opcode::div, "div", elementwise, none, 2, 2, rules::arithmetic, plain, always,
     Flag::arithmetic_operator},
    {Opcode::rem, "rem", elementwise, none, 2, 2, rules::arithmetic, plain, always,
     Flag::arithmetic_operator},
    {Opcode::min, "min", elementwise, none, 2, 2, rules::arithmetic},
    {Opcode::max, "max", elementwise, none, 2, 2, rules::arithmetic},
    {Opcode::fma, "fma", elementwise, none, 3, 3, rules::floating},
    {Opcode::bit_not, "bit_not", elementwise, none, 1, 1, rules::bitwise},
    {Opcode::bit_and, "bit_and", elementwise, none, 2, 2, rules::bitwise},
    {Opcode::bit_or, "bit_or", elementwise, none, 2, 2, rules::bitwise},
    {Opcode::bit_xor, "bit_xor", elementwise, none, 2, 2, rules::bitwise},
    {Opcode::shl, "shl", elementwise, none, 2, 2, rules::shift},
    {Opcode::shr, "shr", elementwise, none, 2, 2, rules::shift},
    {Opcode::eq, "eq", elementwise, none, 2, 2, rules::equality, plain, always, Flag::comparison},
    {Opcode::ne, "ne", elementwise, none, 2, 2, rules::equality, plain, always, Flag::comparison},
    {Opcode::lt, "lt", elementwise, none, 2, 2, rules::ordering, plain, always, Flag::comparison},
    {Opcode::le, "le", elementwise, none, 2, 2, rules::ordering, plain, always, Flag::comparison},
    {Opcode::gt, "gt", elementwise, none, 2, 2, rules::ordering, plain, always, Flag::comparison},
    {Opcode::ge, "ge", elementwise, none, 2, 2, rules::ordering, plain, always, Flag::comparison},
    {Opcode::select, "select", elementwise, none, 3, 3, rules::select},
    {Opcode::cast, "cast", elementwise, none, 1, 1, rules::cast, takes<Conversion>},
    {Opcode::bitcast, "bitcast", elementwise, none, 1, 1, rules::bitcast},
    math(Opcode::pow, "pow", 2),
    math(Opcode::exp, "exp"),
    math(Opcode::exp2, "exp2"),
    math(Opcode::log, "log"),
    math(Opcode::log2, "log2"),
    math(Opcode::sqrt, "sqrt"),
    math(Opcode::rsqrt, "rsqrt"),
    math(Opcode::sin, "sin"),
    math(Opcode::cos, "cos"),
    math(Opcode::tanh, "tanh"),
    math(Opcode::erf, "erf"),
    math(Opcode::tan, "tan"),
    math(Opcode::asin, "asin"),
    math(Opcode::acos, "acos"),
    math(Opcode::atan, "atan"),
    math(Opcode::atan2, "atan2", 2),
    math(Opcode::sinh, "sinh"),
    math(Opcode::cosh, "cosh"),
    math(Opcode::asinh, "asinh"),
    math(Opcode::acosh, "acosh"),
    math(Opcode::atanh, "atanh"),
    math(Opcode::expm1, "expm1"),
    math(Opcode::log1p, "log1p"),
    math(Opcode::cbrt, "cbrt"),
    math(Opcode::erfc, "erfc"),
    math(Opcode::tgamma, "tgamma"),
    math(Opcode::lgamma, "lgamma"),
    {Opcode::floor, "floor", elementwise, none, 1, 1, rules::floating},
    {Opcode::ceil, "ceil", elementwise, none, 1, 1, rules::floating},
    {Opcode::round, "round", elementwise, none, 1, 1, rules::floating},
    {Opcode::rint, "rint", elementwise, none, 1, 1, rules::floating},
    {Opcode::is_nan, "is_nan", elementwise, none, 1, 1, rules::float_test},
    {Opcode::popcount, "popcount", elementwise, none, 1, 1, rules::words},
    {Opcode::clz, "clz", elementwise, none, 1, 1, rules::words},
    {Opcode::mul_hi, "mul_hi", elementwise, none, 2, 2, rules::words},
    {Opcode::broadcast, "broadcast", view, none, 1, 1, rules::broadcast},
    {Opcode::transpose, "transpose", view, none, 1, 1, rules::transpose, takes<Permutation>,
     on_tiles},
    {Opcode::reshape, "reshape", view, none, 1, 1, rules::reshape, plain, on_tiles},
    {Opcode::slice, "slice", view, none, 1, 1, rules::slice, takes<Slice>},
    {Opcode::gather, "gather", view, none, 2, many, rules::gather, plain, on_tiles},
    {Opcode::reinterpret, "reinterpret", view, none, 1, 1, rules::reinterpret},
    {Opcode::reduce, "reduce", across, none, 1, many, rules::reduce, takes<Reduction>, on_tiles},
    {Opcode::scan, "scan", across, none, 1, many, rules::scan, takes<Reduction>, on_tiles},
    {Opcode::argmin, "argmin", across, none, 1, 1, rules::arg_reduce, takes<Axis>, as_written},
    {Opcode::argmax, "argmax", across, none, 1, 1, rules::arg_reduce, takes<Axis>, as_written},
    {Opcode::matmul, "matmul", across, none, 3, 4, rules::matmul, takes<Product>, on_tiles},
    {Opcode::convert_layout,
     "convert_layout",
     across,
     none,
     1,
     1,
     rules::same,
     plain,
     {Stage::laid_out, Stage::laid_out}},
    {Opcode::read, "read", state, reads, 1, 1, rules::read},
    {Opcode::write, "write", state, writes, 2, 2, rules::write, takes<None, Slice>},
    {Opcode::load, "load", state, reads, 3, many, rules::access, takes<Access>, unaddressed},
    {Opcode::store, "store", state, writes, 3, many, rules::access, takes<Access>, unaddressed},
    {Opcode::atomic, "atomic", state, writes, 3, many, rules::access, takes<Access>, unaddressed},
    {Opcode::copy, "copy", state, writes, 3, many, rules::nothing, takes<Access>, pipelined},
    {Opcode::wait_copy, "wait_copy", state, writes, 1, 1, rules::nothing, takes<Pending>,
     pipelined},
    {Opcode::release_copy, "release_copy", state, writes, 1, 1, rules::nothing, takes<Pending>,
     pipelined},
    {Opcode::prefetch_distance, "prefetch_distance", state, unique, 1, 1, rules::declared, plain,
     pipelined},
    {Opcode::wait_products, "wait_products", state, writes, 1, 1, rules::nothing, plain, pipelined},
    {Opcode::if_else, "if_else", control, other, 1, 1, rules::if_else, takes<None, Specialisation>,
     always, Flag::none, 2},
    {Opcode::for_range, "for_range", control, other, 3, 3, rules::for_range, takes<Loop>, always,
     Flag::loop, 1},
    {Opcode::loop, "loop", control, other, 0, 0, rules::nothing, plain, always, Flag::loop, 1},
    {Opcode::on_subgroups, "on_subgroups", control, other, 0, 0, rules::nothing, takes<Subgroups>,
     pipelined, Flag::none, 1},
    {Opcode::producer, "producer", control, other, 0, 0, rules::nothing, plain, pipelined,
     Flag::none, 1},
    {Opcode::break_loop, "break_loop", control, other, 0, 0, rules::nothing, plain, always,
     Flag::leaves_loop},
    {Opcode::continue_loop, "continue_loop", control, other, 0, 0, rules::nothing, plain, always,
     Flag::leaves_loop},
    {Opcode::return_kernel, "return_kernel", control, other, 0, 0, rules::nothing},
    {Opcode::barrier, "barrier", control, other, 0, 0, rules::nothing, takes<Barrier>},
    {Opcode::shuffle, "shuffle", control, other, 2, 2, rules::shuffle, takes<SubgroupSize>},
    {Opcode::comment, "comment", control, other, 0, 0, rules::text, takes<Text>},
    {Opcode::print, "print", control, other, 0, many, rules::text, takes<Text>},
    {Opcode::raw, "raw", control, other, 0, many, rules::text, takes<Text>},
    {Opcode::pack, "pack", lowered, none, 2, 16, rules::pack, plain, expanded},
    {Opcode::extract, "extract", lowered, none, 1, 1, rules::extract, takes<Component>, expanded},
    {Opcode::load_flat, "load_flat", lowered, reads, 2, 4, rules::flat, takes<Flat>, expanded},
    {Opcode::store_flat, "store_flat", lowered, writes, 3, 4, rules::flat, takes<Flat>, expanded},
    {Opcode::atomic_flat, "atomic_flat", lowered, writes, 3, 4, rules::flat, takes<Flat>, expanded},
    {Opcode::prefetch, "prefetch", lowered, other, 2, 2, rules::nothing, plain, expanded},
    {Opcode::load_texel, "load_texel", lowered, reads, 2, 4, rules::texel, takes<Texel>, addressed},
    {Opcode::store_texel, "store_texel", lowered, writes, 3, 5, rules::texel, takes<None, Texel>,
     addressed},
    {Opcode::assume, "assume", lowered, none, 1, 1, rules::assume, takes<Interval>},
    {Opcode::intrinsic, "intrinsic", lowered, other, 0, many, rules::intrinsic,
     takes<SharedIntrinsic>, expanded},
}};

constexpr bool is_in_opcode_order() {
  for (int row = 0; row < opcode_count; ++row) {
    if (static_cast<int>(table.at(row).code) != row) return false;
  }
  return true;
}
static_assert(is_in_opcode_order());

}  // namespace

const OpcodeInfo& info(Opcode code) { return table[static_cast<std::size_t>(code)]; }

}  // namespace tw::ir
