#include <bit>
#include <optional>

#include "analysis/products.hpp"
#include "analysis/windows.hpp"
#include "lower/dot_instruction.hpp"
#include "lower/notes.hpp"
#include "lower/passes.hpp"
#include "lower/rewriter.hpp"
#include "lower/serial_matrix_unit.hpp"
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
  Packer(const Function& from, const Target& target)
      : Rewriter{from},
        dot_{target::dot_instruction(target)},
        unit_{items_per_group(from) == 1 ? target::serial_matrix_unit(target) : nullptr} {}

 private:
  Id rewrite(Id id, Op op) override {
    if (op.code != Opcode::matmul) return keep(id, std::move(op));
    if (suits_unit(source[id])) return add_for_unit(id, std::move(op));
    if (!suits_dots(source[id])) return keep(id, std::move(op));
    const std::int64_t parts = count_factors_in_word(source[id]);
    const std::string_view name = parts == 2 ? dot_->name_for_bf16 : dot_->name;
    const bool fits = type(op.operands[0]).shape[1] % parts == 0;
    add_note(
        function().notes,
        {op.location,
         fits ? fmt::format("the product's multiply-adds are {}", name)
              : fmt::format("the product cannot use {}: K must be a multiple of {}", name, parts)});
    return fits ? add_in_words(std::move(op)) : add(std::move(op));
  }

  Id add_for_unit(Id id, Op op) {
    add_note(function().notes, {op.location, fmt::format("the product runs on {}", unit_->name)});
    std::get<Product>(op.attribute).serial_unit = unit_;
    // Its registers can be cleared, or loaded.
    const std::optional<Scalar> addend = splat_of((*this)[op.operands[2]]);
    if (!addend || addend->bits() != 0) op.operands[2] = broadcast(op.operands[2], op.type.shape);
    return add_in_words(std::move(op), reads_windows_in_place(source[id]));
  }

  Id add_in_words(Op op, bool reads_windows = false) {
    const std::int64_t parts = bytes_in_word / bytes_of(source, element(op.operands[0]));
    std::get<Product>(op.attribute).factors = {
        {element(op.operands[0]), element(op.operands[1])},
        {greatest_in(op.operands[0]), greatest_in(op.operands[1])}};
    op.operands[0] = reads_windows ? words_of_windows(op.operands[0]) : words_of(op.operands[0]);
    op.operands[1] = transposed(words_of(transposed(op.operands[1])));
    if (op.operands.size() > 3) {
      const Id padded = add(Opcode::add, {op.operands[3], index_constant(parts - 1)});
      op.operands[3] = add(Opcode::div, {padded, index_constant(parts)});
    }
    return add(std::move(op));
  }

  [[nodiscard]] std::int64_t count_factors_in_word(const Op& product) const {
    return bytes_in_word / bytes_of(source, source.type(product.operands[0]).element);
  }

  /// Words that straddle two taps of a window would have to be gathered one by one.
  [[nodiscard]] bool has_whole_words(const Op& product) const {
    const std::optional<Windows> windows = find_windows(source, product.operands[0]);
    return !windows || windows->window.empty() ||
           windows->window.back() % count_factors_in_word(product) == 0;
  }

  /// Whether the unit loads the windows of the lhs from the tile that they overlap in. Otherwise
  /// they are copied first, which fills more of an instruction's rows where those of a tile are
  /// short.
  [[nodiscard]] bool reads_windows_in_place(const Op& product) const {
    const std::optional<Windows> windows = find_windows(source, product.operands[0]);
    if (!windows || windows->places.empty() || windows->window.empty()) return false;
    const Op& gather = source[windows->gather];
    const std::int64_t parts = count_factors_in_word(product);
    Ramp innermost = find_ramps(source, gather)->back();
    const auto is_in_words = [&](std::int64_t factors) { return factors % parts == 0; };
    if (std::exchange(innermost.steps.back(), 0) != 1 || windows->offsets.steps.back() != 1 ||
        !is_in_words(innermost.start) || !std::ranges::all_of(innermost.steps, is_in_words) ||
        !is_in_words(source.type(gather.operands[0]).shape.back()))
      return false;
    const bool copies_vectors = windows->window.back() >= unit_->side * parts;
    return is_long(windows->run() / parts) &&
           largest_divisor(windows->places.back(), unit_->side) >=
               unit_->side * (copies_vectors ? 3 : 1) / 4;
  }

  /// An instruction takes as long however little of it is filled.
  [[nodiscard]] bool is_long(std::int64_t side) const {
    return largest_divisor(side, unit_->side) >= unit_->side / 4;
  }

  [[nodiscard]] bool suits_unit(const Op& product) const {
    const Type& lhs = source.type(product.operands[0]);
    if (unit_ == nullptr || !unit_->takes(lhs.element) || !has_plain_arithmetic(product) ||
        lhs.shape[1] % count_factors_in_word(product) != 0 || !has_whole_words(product))
      return false;
    const std::int64_t words = lhs.shape[1] / count_factors_in_word(product);
    return is_long(words) && is_long(std::min(std::ranges::min(product.type.shape), unit_->side)) &&
           element_count(product.type.shape) * words >= unit_->least_work;
  }

  [[nodiscard]] bool suits_dots(const Op& product) const {
    const DataType factor = source.type(product.operands[0]).element;
    if (dot_ == nullptr || product.get<Product>().instruction != nullptr) return false;
    if (factor != bf16) return is_byte(factor);
    return !dot_->name_for_bf16.empty() && has_plain_arithmetic(product) &&
           has_whole_words(product);
  }

  [[nodiscard]] std::optional<int> greatest_in(Id tile) {
    if (element(tile) == bf16) return {};
    const auto bits = static_cast<int>(possible_bits(function(), tile));
    return element(tile) == u8 || bits < 0x80 ? std::optional{bits} : std::nullopt;
  }

  Id transposed(Id matrix) { return add(Opcode::transpose, {matrix}, Permutation{{1, 0}}); }

  Id words_of(Id rows) {
    const std::int64_t bytes = bytes_of(source, element(rows));
    Shape shape = type(rows).shape;
    shape.back() = shape.back() * bytes / bytes_in_word;
    return add(Opcode::reinterpret, {bitcast(rows, bytes == 1 ? u8 : u16)}, {},
               Type::value(u32, shape));
  }

  /// The same windows, gathered from the words of their tile.
  Id words_of_windows(Id matrix) {
    const Op gather = (*this)[find_windows(function(), matrix)->gather];
    const std::int64_t parts = bytes_in_word / bytes_of(source, element(matrix));
    std::vector<Ramp> ramps = *find_ramps(function(), gather);
    ramps.back().start /= parts;
    for (std::int64_t& step : ramps.back().steps) step /= parts;
    ramps.back().steps.back() = 1;
    Shape shape = gather.type.shape;
    shape.back() /= parts;

    std::vector operands{words_of(gather.operands[0])};
    for (const Ramp& ramp : ramps) {
      Id sum = index_constant(ramp.start);
      for (int axis = 0; axis < rank_of(shape); ++axis) {
        const Id place =
            add(Opcode::iota, {}, Axis{axis}, Type::value(index, shape, gather.type.scope));
        sum = add(Opcode::add, {sum, add(Opcode::mul, {place, index_constant(ramp.steps[axis])})});
      }
      operands.push_back(sum);
    }
    const Shape words{type(matrix).shape[0], type(matrix).shape[1] / parts};
    return add(Opcode::reshape, {add(Opcode::gather, std::move(operands))}, {},
               Type::value(u32, words));
  }

  const target::DotInstruction* dot_;
  const target::SerialMatrixUnit* unit_;
};

}  // namespace

Function pack_products(Function function, const Target& target) {
  if (!may_multiply_low_bits(function, target)) return function;
  return Packer{function, target}.run();
}

}  // namespace tw::passes
