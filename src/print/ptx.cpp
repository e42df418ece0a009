#include "print/ptx.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "target/matrix_instructions.hpp"

namespace tw::print {
namespace {

using ir::Op;
using ir::Opcode;
using Operands = std::vector<Expression>;

Expression address(const Operands& operands, int memory) {
  return {fmt::format("&{}[{}]", operands[memory].text, operands[memory + 1].text), Binding::unary};
}

/// `count` copies of `pattern`, numbered from `first`, a few to a line.
std::string numbered(std::string_view pattern, std::int64_t first, std::int64_t count,
                     std::string_view line_break) {
  std::string text;
  for (std::int64_t number = 0; number < count; ++number) {
    if (number > 0) text += number % 8 == 0 ? fmt::format(",{}", line_break) : ", ";
    text += fmt::format(fmt::runtime(pattern), first + number);
  }
  return text;
}

std::string registers(std::int64_t first, std::int64_t count) {
  return "{" + numbered("%{}", first, count, " \"\n      \"") + "}";
}

std::string vector_suffix(int words) { return words == 1 ? "" : fmt::format(".v{}", words); }

std::string_view sum_type(DataType element) { return element == f32 ? "float" : "int"; }

std::string sum_constraints(DataType element, std::int64_t count) {
  return numbered(element == f32 ? "\"+f\"(c[{}])" : "\"+r\"(c[{}])", 0, count, "\n        ");
}

constexpr std::string_view four_words = R"("r"(a.s0), "r"(a.s1), "r"(a.s2), "r"(a.s3))";

}  // namespace

Expression Ptx::define(std::string_view result, const std::string& name,
                       std::string_view parameters, std::string_view body,
                       const Operands& arguments) {
  // No copy may remain outside a kernel, where `first_statement` would not cover it.
  helpers_.insert(
      fmt::format("static inline __attribute__((always_inline))\n{} tw_{}({}) {{\n  {}\n}}\n",
                  result, name, parameters, body));
  return call("tw_" + name, arguments);
}

Expression Ptx::instruction(const std::string& name, std::string_view text) {
  return define("void", name, "void", fmt::format(R"(__asm__ volatile("{};" ::: "memory");)", text),
                {});
}

std::string Ptx::first_statement() const {
  const bool is_needed = std::ranges::any_of(function_.ops, [](const Op& op) {
    return op.code == Opcode::begin_products || op.code == Opcode::describe_tensor;
  });
  return is_needed ? R"(__asm__ volatile(".target sm_90a");)" : "";
}

Expression Ptx::operation(const Op& op, const Operands& operands) {
  switch (op.code) {
    case Opcode::shuffle:
      return define("uint", "shuffle", "uint x, int lane, int size", R"(uint y;
  __asm__ volatile("shfl.sync.idx.b32 %0, %1, %2, %3, -1;"
      : "=r"(y) : "r"(x), "r"(lane), "r"((32 - size) << 8 | 31));
  return y;)",
                    {operands[0], operands[1], {fmt::to_string(op.subgroup_size())}});
    case Opcode::pack_word: return call("as_uint", operands);
    case Opcode::load_matrices:
      return define("uint4", op.axis() == 0 ? "load_matrices" : "load_matrices_transposed",
                    "local const void* line",
                    fmt::format(R"(uint x, y, z, w;
  __asm__ volatile("ldmatrix.sync.aligned.m8n8.x4{}.shared.b16 {{%0, %1, %2, %3}}, [%4];"
      : "=r"(x), "=r"(y), "=r"(z), "=r"(w) : "r"((uint)(size_t)line) : "memory");
  return (uint4)(x, y, z, w);)",
                                op.axis() == 0 ? "" : ".trans"),
                    {address(operands, 0)});
    case Opcode::multiply_matrices:
      return op.get<ir::MatrixStep>().rhs ? wgmma(op, operands) : mma(op, operands);
    case Opcode::begin_products:
    case Opcode::await_products: return around_products(op, operands[0]);
    case Opcode::copy_async:
      return define("void", "copy_async", "local void* to, global const void* from, bool wanted",
                    R"(__asm__ volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
      :: "r"((uint)(size_t)to), "l"(from), "r"(wanted ? 16 : 0) : "memory");)",
                    {address(operands, 0), address(operands, 2), operands[4]});
    case Opcode::commit_products:
      return instruction("commit_products", "wgmma.commit_group.sync.aligned");
    case Opcode::commit_copies: return instruction("commit_copies", "cp.async.commit_group");
    case Opcode::await_copies:
      return instruction(fmt::format("await_copies_but_{}", op.axis()),
                         fmt::format("cp.async.wait_group {}", op.axis()));
    case Opcode::fence_async: return instruction("fence_async", "fence.proxy.async.shared::cta");
    case Opcode::describe_tensor:
      // NVIDIA's assembler may let a copy read the old map past the fence alone, so a wait follows.
      return define("ulong", "acquire_map", "global uint4* maps, int number",
                    R"(const ulong map = (ulong)(maps + number * 8);
  if (get_local_id(0) == 0) {
    __asm__ volatile("fence.proxy.tensormap::generic.acquire.gpu [%0], 128;" :: "l"(map) : "memory");
    __asm__ volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;" ::: "memory");
  }
  return map;)",
                    {operands.back(), {fmt::to_string(op.get<ir::TensorMap>().number)}});
    case Opcode::copy_tensor: return copy_tensor(op, operands);
    case Opcode::init_signal:
      return define("void", "init_signal", "local ulong* signal, int arrivals",
                    R"(__asm__ volatile("mbarrier.init.shared::cta.b64 [%0], %1;"
      :: "r"((uint)(size_t)signal), "r"(arrivals) : "memory");)",
                    {address(operands, 0), {fmt::to_string(op.axis())}});
    case Opcode::await_signal:
      return define("void", "await_signal", "local ulong* signal, int parity", R"(uint done;
  do {
    __asm__ volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
        : "=r"(done) : "r"((uint)(size_t)signal), "r"(parity) : "memory");
  } while (!done);)",
                    {address(operands, 0), operands[2]});
    default: fail_internally("an operation has no PTX");
  }
}

Expression Ptx::round_in_pairs(DataType half, int width, const Expression& x) {
  const std::string result = spelling_of(u16, Language::opencl_c, width);
  std::string body = fmt::format("uint w[{}];", width / 2);
  for (int word = 0; word < width / 2; ++word) {
    body += fmt::format(R"(
  __asm__("cvt.rn.{}x2.f32 %0, %2, %1;" : "=r"(w[{}]) : "f"(x.s{:x}), "f"(x.s{:x}));)",
                        name_of(half), word, 2 * word, 2 * word + 1);
  }
  body +=
      fmt::format("\n  return ({})({});", result, numbered("as_ushort2(w[{}])", 0, width / 2, " "));
  return define(result, fmt::format("round_to_{}x{}", name_of(half), width),
                spelling_of(f32, Language::opencl_c, width) + " x", body, {x});
}

Expression Ptx::exp2(int width, const Expression& x) {
  const std::string type = spelling_of(f32, Language::opencl_c, width);
  std::string body;
  for (int lane = 0; lane < width; ++lane) {
    const std::string element = width == 1 ? "x" : fmt::format("x.s{:x}", lane);
    body += fmt::format(R"(__asm__("ex2.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"({0})); {0} = y;)",
                        element) +
            "\n  ";
  }
  return define(type, "exp2_" + type, type + " x", "float y;\n  " + body + "return x;", {x});
}

Expression Ptx::load_words(const Op& op, int words, const Expression& address) {
  const std::string type = spelling_of(u32, Language::opencl_c, words);
  if (function_[op.operands[0]].code == Opcode::argument)
    return prefix("*(global const " + type + "*)", address);
  // The driver sees through a cast of a local array, and splits the access all the same.
  return define(
      type, "load_" + type, "local const void* from",
      fmt::format(R"(uint w[{0}];
  __asm__ volatile("ld.shared{1}.b32 {2}, [%{0}];"
      : {3} : "r"((uint)(size_t)from) : "memory");
  return ({4})({5});)",
                  words, vector_suffix(words), registers(0, words),
                  numbered("\"=r\"(w[{}])", 0, words, " "), type, numbered("w[{}]", 0, words, " ")),
      {address});
}

Expression Ptx::store_words(const Op& op, int words, const Expression& address,
                            const Expression& value) {
  const std::string type = spelling_of(u32, Language::opencl_c, words);
  const bool is_global = function_[op.operands[0]].code == Opcode::argument;
  const std::string_view space = is_global ? "global" : "local";
  return define(
      "void", fmt::format("store_{}_{}", space, type),
      fmt::format("{} void* to, {} w", space, type),
      fmt::format(R"(__asm__ volatile("st.{}{}.b32 [%0], {};"
      :: {}, {} : "memory");)",
                  is_global ? "global" : "shared", vector_suffix(words), registers(1, words),
                  is_global ? R"("l"(to))" : R"("r"((uint)(size_t)to))",
                  numbered(words == 1 ? "\"r\"(w)" : "\"r\"(w.s{})", 0, words, " ")),
      {address, value});
}

Expression Ptx::mma(const Op& op, const Operands& operands) {
  const target::MatrixInstruction& row =
      target::matrix_instructions()[op.get<ir::MatrixStep>().instruction];
  const DataType sum = accumulator_of(row.operand);
  return define("void", fmt::format("mma_{}", name_of(row.operand)),
                fmt::format("{}* c, uint4 a, uint2 b", sum_type(sum)),
                fmt::format(R"(__asm__ volatile("mma.sync.aligned.m16n8k{0}.row.col.{1} "
      "{2}, {3}, {4}, {2};"
      : {5}
      : {6}, "r"(b.s0), "r"(b.s1));)",
                            row.depth, row.types, registers(0, 4), registers(4, 4), registers(8, 2),
                            sum_constraints(sum, 4), four_words),
                {address(operands, 0), operands[2], operands[4]});
}

Expression Ptx::describe(const Expression& address, const ir::Descriptor& descriptor) {
  // 1, 2 and 3 stand for 128, 64 and 32 bytes.
  const std::uint64_t mode = 8 - std::countr_zero(static_cast<unsigned>(descriptor.swizzle_bytes));
  const std::uint64_t fields = static_cast<std::uint64_t>(descriptor.leading_bytes / 16) << 16 |
                               static_cast<std::uint64_t>(descriptor.stride_bytes / 16) << 32 |
                               mode << 62;
  return define("ulong", "descriptor", "local const void* start, ulong fields",
                "return fields | ((uint)(size_t)start & 0x3ffff) >> 4;",
                {address, {fmt::format("{:#x}ul", fields)}});
}

Expression Ptx::wgmma(const Op& op, const Operands& operands) {
  const auto& [number, columns, lhs, rhs, negates] = op.get<ir::MatrixStep>();
  const target::MatrixInstruction& row = target::matrix_instructions()[number];
  const DataType sum = accumulator_of(row.operand);
  const std::int64_t sums = columns / 2;

  // It adds to the sums, may negate the lhs, and transposes as the descriptors say.
  std::string modifiers = sum == f32 ? fmt::format("1, {}, 1", negates ? -1 : 1) : "1";
  std::string name = fmt::format("wgmma_{}{}_n{}_{}", negates ? "negated_" : "",
                                 name_of(row.operand), columns, lhs ? "" : "r");
  for (const std::optional<ir::Descriptor>& descriptor : {lhs, rhs}) {
    if (!descriptor) continue;
    name += descriptor->transposed ? "t" : "n";
    if (row.reads_transposed) modifiers += descriptor->transposed ? ", 1" : ", 0";
  }
  return define("void", name,
                fmt::format("{}* c, {} a, ulong b", sum_type(sum), lhs ? "ulong" : "uint4"),
                fmt::format(R"(__asm__ volatile("wgmma.mma_async.sync.aligned.m64n{}k{}.{} "
      "{}, {}, %{}, {};"
      : {}
      : "l"(b), {});)",
                            columns, row.depth, row.types, registers(0, sums),
                            lhs ? fmt::format("%{}", sums + 1) : registers(sums + 1, 4), sums,
                            modifiers, sum_constraints(sum, sums), lhs ? R"("l"(a))" : four_words),
                {address(operands, 0), lhs ? describe(address(operands, 2), *lhs) : operands[2],
                 describe(address(operands, 4), *rhs)});
}

/// The empty statement keeps the driver's compiler from moving uses of the sums across this one.
Expression Ptx::around_products(const Op& op, const Expression& sums) {
  const ir::Type& type = function_.type(op.operands[0]);
  const std::int64_t count = element_count(type.shape);
  const std::string pin =
      fmt::format("__asm__ volatile(\"\"\n      : {});", sum_constraints(type.element, count));
  const std::string parameter = fmt::format("{}* c", sum_type(type.element));
  const std::string suffix = fmt::format("{}x{}", name_of(type.element), count);
  if (op.code == Opcode::begin_products) {
    return define("void", "begin_products_" + suffix, parameter,
                  pin + "\n  " + R"(__asm__ volatile("wgmma.fence.sync.aligned;" ::: "memory");)",
                  {sums});
  }
  const std::string wait = fmt::format("wgmma.wait_group.sync.aligned {}", op.axis());
  if (op.axis() > 0) return instruction(fmt::format("await_products_but_{}", op.axis()), wait);
  return define("void", "await_products_" + suffix, parameter,
                fmt::format("__asm__ volatile(\"{};\" ::: \"memory\");\n  {}", wait, pin), {sums});
}

Expression Ptx::copy_tensor(const Op& op, const Operands& operands) {
  const Shape& box = function_[op.operands[4]].get<ir::TensorMap>().box;
  const int rank = rank_of(box);
  const std::int64_t bytes =
      element_count(box) *
      static_cast<std::int64_t>(size_of(function_.type(op.operands[0]).element));
  Operands arguments{
      address(operands, 0), address(operands, 2), {fmt::to_string(bytes)}, operands[4]};
  arguments.insert(arguments.end(), operands.rbegin(), operands.rbegin() + rank);
  return define(
      "void", fmt::format("copy_tensor_{}d", rank),
      "local void* to, local ulong* signal, int bytes, ulong map, " +
          numbered("int x{}", 0, rank, " "),
      fmt::format(R"(__asm__ volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%1], %2; "
      "cp.async.bulk.tensor.{}d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%3, {}], [%1];"
      :: "r"((uint)(size_t)to), "r"((uint)(size_t)signal), "r"(bytes), "l"(map), {} : "memory");)",
                  rank, registers(4, rank), numbered("\"r\"(x{})", 0, rank, " ")),
      arguments);
}

Expression Ptx::write_tensor_map(const Op& op, const Operands& operands) {
  const auto& [number, box, swizzle_bytes] = op.get<ir::TensorMap>();
  const int rank = rank_of(box);
  const std::size_t element_bytes = size_of(function_.type(op.operands[0]).element);

  std::string parameters = "global uint4* map, global const void* start";
  Operands arguments{infix(operands.back(), "+", {fmt::to_string(number * 8)}),
                     address(operands, 0)};
  std::string body = "for (int i = 0; i < 8; ++i) map[i] = 0;";
  const auto set = [&](std::string_view field, int bits, const std::string& value,
                       const std::string& input = {}) {
    body += fmt::format(
        "\n  __asm__ volatile(\"tensormap.replace.tile.{}.global.b1024.b{} [%0], {};\"\n      :: "
        "\"l\"(map){} : \"memory\");",
        field, bits, value,
        input.empty() ? "" : fmt::format(", \"{}\"({})", bits == 64 ? "l" : "r", input));
  };
  set("global_address", 64, "%1", "start");
  set("rank", 32, fmt::to_string(rank - 1));
  set("elemtype", 32, fmt::to_string(std::countr_zero(element_bytes)));  // u8, u16 or u32.
  set("swizzle_mode", 32,
      fmt::to_string(std::countr_zero(static_cast<unsigned>(swizzle_bytes)) - 4));
  set("interleave_layout", 32, "0");
  set("fill_mode", 32, "0");
  for (int axis = 0; axis < rank; ++axis) {
    const int ordinal = rank - 1 - axis;
    parameters += fmt::format(", int size{0}, long stride{0}", axis);
    arguments.insert(arguments.end(), {operands[2 + axis], operands[2 + rank + axis]});
    set("box_dim", 32, fmt::format("{}, {}", ordinal, box[axis]));
    set("element_stride", 32, fmt::format("{}, 1", ordinal));
    set("global_dim", 32, fmt::format("{}, %1", ordinal), fmt::format("max(size{}, 1)", axis));
    if (ordinal == 0) continue;
    // The stride of an axis with one element is anything, but the hardware wants it aligned.
    set("global_stride", 64, fmt::format("{}, %1", ordinal - 1),
        fmt::format("size{0} > 1 ? stride{0} * {1} : 16L", axis, element_bytes));
  }
  body += "\n  " +
          std::string{
              R"(__asm__ volatile("fence.proxy.tensormap::generic.release.gpu;" ::: "memory");)"};
  return define("void", fmt::format("write_map{}", number), parameters, body, arguments);
}

}  // namespace tw::print
