#include <bit>
#include <optional>

#include "analysis/products.hpp"
#include "analysis/windows.hpp"
#include "lower/dot_instruction.hpp"
#include "lower/notes.hpp"
#include "lower/passes.hpp"
#include "lower/rewriter.hpp"
#include "target/extension.hpp"

namespace tw::passes {
namespace {

constexpr int bytes_in_word = 4;
constexpr unsigned any_byte = 0xff;

unsigned smeared(unsigned bits) { return (std::bit_ceil(bits + 1) - 1) & any_byte; }

/// The bits that may be set in the elements of a tile of bytes.
unsigned possible_bits(const Function& function, Id id, int depth = 16) {
  const Op& op = function[id];
  if (op.type.element == u4) return 0xf;
  if (const auto value = splat_of(op)) return value->bits() & any_byte;
  if (depth == 0 || !is_byte(op.type.element)) return any_byte;
  const auto of = [&](int position) {
    return possible_bits(function, op.operands[position], depth - 1);
  };
  const auto count = [&] { return splat_of(function[op.operands[1]]); };
  switch (op.code) {
    case Opcode::cast: return op.get<Conversion>().saturate ? any_byte : of(0);
    case Opcode::bit_and: return of(0) & of(1);
    case Opcode::bit_or:
    case Opcode::bit_xor: return of(0) | of(1);
    case Opcode::select: return of(1) | of(2);
    case Opcode::add: return smeared(of(0) + of(1));
    case Opcode::shl: return count() ? of(0) << count()->bits() % 8 & any_byte : any_byte;
    case Opcode::shr:
      return count() && op.type.element == u8 ? of(0) >> count()->bits() % 8 : smeared(of(0));
    default:
      return op.category() == Category::view || op.code == Opcode::bitcast ? of(0) : any_byte;
  }
}

class Packer : public Rewriter {
 public:
  Packer(const Function& from, const target::DotInstruction& dot) : Rewriter{from}, dot_{dot} {}

 private:
  Id rewrite(Id id, Op op) override {
    if (op.code != Opcode::matmul || !takes(source[id])) return keep(id, std::move(op));
    const std::int64_t parts = bytes_in_word / bytes_of(source, element(op.operands[0]));
    const std::string_view name = parts == 2 ? dot_.name_for_bf16 : dot_.name;
    const bool fits = type(op.operands[0]).shape[1] % parts == 0;
    add_note(
        function().notes,
        {op.location,
         fits ? fmt::format("the product's multiply-adds are {}", name)
              : fmt::format("the product cannot use {}: K must be a multiple of {}", name, parts)});
    if (!fits) return add(std::move(op));

    std::get<Product>(op.attribute).factors = {
        {element(op.operands[0]), element(op.operands[1])},
        {greatest_in(op.operands[0]), greatest_in(op.operands[1])}};
    op.operands[0] = words_of(op.operands[0]);
    op.operands[1] = transposed(words_of(transposed(op.operands[1])));
    if (op.operands.size() > 3) {
      const Id padded = add(Opcode::add, {op.operands[3], index_constant(parts - 1)});
      op.operands[3] = add(Opcode::div, {padded, index_constant(parts)});
    }
    return add(std::move(op));
  }

  [[nodiscard]] bool takes(const Op& product) const {
    const DataType factor = source.type(product.operands[0]).element;
    if (product.get<Product>().instruction != nullptr) return false;
    if (factor != bf16) return is_byte(factor);
    // Pairs that straddle two taps would have to be gathered one by one.
    const std::optional<Windows> windows = find_windows(source, product.operands[0]);
    return !dot_.name_for_bf16.empty() && has_plain_arithmetic(product) &&
           (!windows || windows->window.empty() || windows->window.back() % 2 == 0);
  }

  [[nodiscard]] std::optional<int> greatest_in(Id tile) {
    if (element(tile) == bf16) return {};
    const auto bits = static_cast<int>(possible_bits(function(), tile));
    return element(tile) == u8 || bits < 0x80 ? std::optional{bits} : std::nullopt;
  }

  Id transposed(Id matrix) { return add(Opcode::transpose, {matrix}, Permutation{{1, 0}}); }

  Id words_of(Id rows) {
    const std::int64_t bytes = bytes_of(source, element(rows));
    const Shape shape{type(rows).shape[0], type(rows).shape[1] * bytes / bytes_in_word};
    return add(Opcode::reinterpret, {bitcast(rows, bytes == 1 ? u8 : u16)}, {},
               Type::value(u32, shape));
  }

  const target::DotInstruction& dot_;
};

}  // namespace

Function pack_products(Function function, const Target& target) {
  const target::DotInstruction* dot = target::dot_instruction(target);
  if (dot == nullptr || !may_multiply_low_bits(function, target)) return function;
  return Packer{function, *dot}.run();
}

}  // namespace tw::passes
