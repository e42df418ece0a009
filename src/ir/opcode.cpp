#include "ir/opcode.hpp"

#include <array>

#include "ir/type_rules.hpp"

namespace tw::ir {
namespace {

using enum Category;
using enum Effect;

constexpr int many = 64;

constexpr std::array<OpcodeInfo, opcode_count> table{{
    {Opcode::argument, "argument", declaration, unique, 0, 0, rules::declared},
    {Opcode::array, "array", declaration, unique, 0, 0, rules::declared},
    {Opcode::slot, "slot", declaration, unique, 0, 0, rules::declared},
    {Opcode::constant, "constant", source, none, 0, 0, rules::constant},
    {Opcode::iota, "iota", source, none, 0, 0, rules::iota},
    {Opcode::size, "size", source, none, 1, 1, rules::of_memory},
    {Opcode::stride, "stride", source, none, 1, 1, rules::of_memory},
    {Opcode::offset, "offset", source, none, 1, 1, rules::of_memory},
    {Opcode::tile_origin, "tile_origin", source, none, 0, 0, rules::tile_origin},
    {Opcode::global_id, "global_id", source, none, 0, 0, rules::item_index},
    {Opcode::local_id, "local_id", source, none, 0, 0, rules::item_index},
    {Opcode::group_id, "group_id", source, none, 0, 0, rules::uniform_index},
    {Opcode::local_size, "local_size", source, none, 0, 0, rules::uniform_index},
    {Opcode::group_count, "group_count", source, none, 0, 0, rules::uniform_index},
    {Opcode::neg, "neg", elementwise, none, 1, 1, rules::arithmetic},
    {Opcode::abs, "abs", elementwise, none, 1, 1, rules::arithmetic},
    {Opcode::add, "add", elementwise, none, 2, 2, rules::arithmetic},
    {Opcode::sub, "sub", elementwise, none, 2, 2, rules::arithmetic},
    {Opcode::mul, "mul", elementwise, none, 2, 2, rules::arithmetic},
    {Opcode::div, "div", elementwise, none, 2, 2, rules::arithmetic},
    {Opcode::rem, "rem", elementwise, none, 2, 2, rules::arithmetic},
    {Opcode::min, "min", elementwise, none, 2, 2, rules::arithmetic},
    {Opcode::max, "max", elementwise, none, 2, 2, rules::arithmetic},
    {Opcode::fma, "fma", elementwise, none, 3, 3, rules::floating},
    {Opcode::bit_not, "bit_not", elementwise, none, 1, 1, rules::bitwise},
    {Opcode::bit_and, "bit_and", elementwise, none, 2, 2, rules::bitwise},
    {Opcode::bit_or, "bit_or", elementwise, none, 2, 2, rules::bitwise},
    {Opcode::bit_xor, "bit_xor", elementwise, none, 2, 2, rules::bitwise},
    {Opcode::shl, "shl", elementwise, none, 2, 2, rules::shift},
    {Opcode::shr, "shr", elementwise, none, 2, 2, rules::shift},
    {Opcode::eq, "eq", elementwise, none, 2, 2, rules::equality},
    {Opcode::ne, "ne", elementwise, none, 2, 2, rules::equality},
    {Opcode::lt, "lt", elementwise, none, 2, 2, rules::ordering},
    {Opcode::le, "le", elementwise, none, 2, 2, rules::ordering},
    {Opcode::gt, "gt", elementwise, none, 2, 2, rules::ordering},
    {Opcode::ge, "ge", elementwise, none, 2, 2, rules::ordering},
    {Opcode::select, "select", elementwise, none, 3, 3, rules::select},
    {Opcode::cast, "cast", elementwise, none, 1, 1, rules::cast},
    {Opcode::bitcast, "bitcast", elementwise, none, 1, 1, rules::bitcast},
    {Opcode::pow, "pow", elementwise, none, 2, 2, rules::floating},
    {Opcode::exp, "exp", elementwise, none, 1, 1, rules::floating},
    {Opcode::exp2, "exp2", elementwise, none, 1, 1, rules::floating},
    {Opcode::log, "log", elementwise, none, 1, 1, rules::floating},
    {Opcode::log2, "log2", elementwise, none, 1, 1, rules::floating},
    {Opcode::sqrt, "sqrt", elementwise, none, 1, 1, rules::floating},
    {Opcode::rsqrt, "rsqrt", elementwise, none, 1, 1, rules::floating},
    {Opcode::sin, "sin", elementwise, none, 1, 1, rules::floating},
    {Opcode::cos, "cos", elementwise, none, 1, 1, rules::floating},
    {Opcode::tanh, "tanh", elementwise, none, 1, 1, rules::floating},
    {Opcode::erf, "erf", elementwise, none, 1, 1, rules::floating},
    {Opcode::floor, "floor", elementwise, none, 1, 1, rules::floating},
    {Opcode::ceil, "ceil", elementwise, none, 1, 1, rules::floating},
    {Opcode::round, "round", elementwise, none, 1, 1, rules::floating},
    {Opcode::is_nan, "is_nan", elementwise, none, 1, 1, rules::float_test},
    {Opcode::broadcast, "broadcast", view, none, 1, 1, rules::broadcast},
    {Opcode::transpose, "transpose", view, none, 1, 1, rules::transpose},
    {Opcode::reshape, "reshape", view, none, 1, 1, rules::reshape},
    {Opcode::slice, "slice", view, none, 1, 1, rules::slice},
    {Opcode::gather, "gather", view, none, 2, many, rules::gather},
    {Opcode::reduce, "reduce", across, none, 1, 1, rules::reduce},
    {Opcode::argmin, "argmin", across, none, 1, 1, rules::arg_reduce},
    {Opcode::argmax, "argmax", across, none, 1, 1, rules::arg_reduce},
    {Opcode::matmul, "matmul", across, none, 3, 4, rules::matmul},
    {Opcode::read, "read", state, reads, 1, 1, rules::read},
    {Opcode::write, "write", state, writes, 2, 2, rules::write},
    {Opcode::load, "load", state, reads, 3, many, rules::access},
    {Opcode::store, "store", state, writes, 3, many, rules::access},
    {Opcode::atomic, "atomic", state, writes, 3, many, rules::access},
    {Opcode::fetch, "fetch", state, writes, 3, many, rules::nothing},
    {Opcode::await, "await", state, writes, 1, 1, rules::nothing},
    {Opcode::if_else, "if_else", control, other, 1, 1, rules::if_else},
    {Opcode::for_range, "for_range", control, other, 3, 3, rules::for_range},
    {Opcode::loop, "loop", control, other, 0, 0, rules::nothing},
    {Opcode::break_loop, "break_loop", control, other, 0, 0, rules::nothing},
    {Opcode::continue_loop, "continue_loop", control, other, 0, 0, rules::nothing},
    {Opcode::return_kernel, "return_kernel", control, other, 0, 0, rules::nothing},
    {Opcode::barrier, "barrier", control, other, 0, 0, rules::nothing},
    {Opcode::shuffle, "shuffle", control, other, 2, 2, rules::shuffle},
    {Opcode::comment, "comment", control, other, 0, 0, rules::text},
    {Opcode::print, "print", control, other, 0, many, rules::text},
    {Opcode::raw, "raw", control, other, 0, many, rules::text},
    {Opcode::pack, "pack", lowered, none, 2, 16, rules::pack},
    {Opcode::extract, "extract", lowered, none, 1, 1, rules::extract},
    {Opcode::load_flat, "load_flat", lowered, reads, 2, 2, rules::flat},
    {Opcode::store_flat, "store_flat", lowered, writes, 3, 3, rules::flat},
    {Opcode::atomic_flat, "atomic_flat", lowered, writes, 3, 4, rules::flat},
    {Opcode::prefetch, "prefetch", lowered, other, 2, 2, rules::nothing},
    {Opcode::load_texel, "load_texel", lowered, reads, 2, 4, rules::texel},
    {Opcode::store_texel, "store_texel", lowered, writes, 3, 5, rules::texel},
    {Opcode::pack_word, "pack_word", ptx, none, 1, 1, rules::of_item},
    {Opcode::load_matrices, "load_matrices", ptx, other, 2, 2, rules::of_item},
    {Opcode::multiply_matrices, "multiply_matrices", ptx, writes, 6, 6, rules::nothing},
    {Opcode::begin_products, "begin_products", ptx, writes, 1, 1, rules::nothing},
    {Opcode::commit_products, "commit_products", ptx, other, 0, 0, rules::nothing},
    {Opcode::await_products, "await_products", ptx, writes, 1, 1, rules::nothing},
    {Opcode::copy_async, "copy_async", ptx, other, 5, 5, rules::nothing},
    {Opcode::commit_copies, "commit_copies", ptx, other, 0, 0, rules::nothing},
    {Opcode::await_copies, "await_copies", ptx, other, 0, 0, rules::nothing},
    {Opcode::fence_async, "fence_async", ptx, other, 0, 0, rules::nothing},
    {Opcode::describe_tensor, "describe_tensor", ptx, unique, 4, many, rules::of_item},
    {Opcode::copy_tensor, "copy_tensor", ptx, other, 6, many, rules::nothing},
    {Opcode::init_signal, "init_signal", ptx, other, 2, 2, rules::nothing},
    {Opcode::await_signal, "await_signal", ptx, other, 3, 3, rules::nothing},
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
