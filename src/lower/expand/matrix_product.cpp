#include "lower/expand/matrix_product.hpp"

#include "lower/product_layouts.hpp"
#include "lower/vectors.hpp"

namespace tw::passes {
namespace {

TileStorage oriented(TileStorage storage, bool transposes) {
  if (transposes) storage.layout = storage.layout.transposed();
  return storage;
}

/// The operand that the instruction takes at `position`.
MatrixProduct::Operand instruction_operand(Expansion& out, const Op& product, int position) {
  const bool transposes = product.get<Product>().is_transposed;
  const Id value = product.operands[transposes ? 1 - position : position];
  return MatrixProduct::Operand::of(out, *find_subview(out.source, value), transposes);
}

bool can_overwrite(const Function& function, const Op& product) {
  const Op& addend = function[product.operands[2]];
  const std::optional<Scalar> value = splat_of(addend);
  return product.get<Product>().instruction->family->can_overwrite && addend.type.is_scalar() &&
         value && value->bits() == 0;
}

Id as_words(Builder& builder, Id vector) {
  const std::size_t each = size_of(builder.element(vector));
  const std::size_t bytes = each * element_count(builder.type(vector).shape);
  const std::size_t word = std::min<std::size_t>(bytes, 4);
  if (each == word) return builder.bitcast(vector, unsigned_of_size(word));
  return builder.add(
      Opcode::reinterpret, {vector}, {},
      Type::value(unsigned_of_size(word), vector_shape(static_cast<std::int64_t>(bytes / word))));
}

}  // namespace

MatrixProduct::Operand MatrixProduct::Operand::of(Expansion& out, const Subview& subview,
                                                  bool transposes) {
  const int first = transposes == subview.is_transposed ? 0 : 1;
  const TileStorage storage = oriented(out.storage_of(subview.variable), first == 1);
  const int inner_axis =
      storage.layout.item_count() == 1 ? storage.layout.digits().back().axis : -1;
  return {storage, {subview.origin.at(first), subview.origin.at(1 - first)}, inner_axis};
}

MatrixProduct::MatrixProduct(Expansion& expansion, const Statement& statement)
    : out{expansion},
      plan{out.source[statement.work].get<Product>()},
      instruction{*plan.instruction},
      accumulator{oriented(out.storage_of(statement.destination), plan.is_transposed)},
      operands{instruction_operand(out, out.source[statement.work], 0),
               instruction_operand(out, out.source[statement.work], 1)},
      k{out.source.type(out.source[statement.work].operands[0]).shape[1]},
      overwrites{can_overwrite(out.source, out.source[statement.work])} {
  const auto [row_parts, column_parts] = parts_of(out.source, plan);
  const std::int64_t items = instruction.family->items();
  rows = statement.shape[plan.is_transposed ? 1 : 0] / row_parts;
  columns = statement.shape[plan.is_transposed ? 0 : 1] / column_parts;
  first_row = out.uniform_digit(items * column_parts, row_parts) * rows;
  if (column_parts > 1) first_column = out.uniform_digit(items, column_parts) * columns;
}

Id MatrixProduct::accumulator_offset(std::int64_t row, std::int64_t column) const {
  const Point first = out.first_point(accumulator.layout, 2);
  return accumulator.offset_of(out, {first[0] + row, first[1] + column});
}

Point MatrixProduct::corner_of(int position, std::int64_t line, std::int64_t first_k) const {
  Point corner(2, Affine{first_k});
  corner[position] = line;
  if (!operands.at(position).is_in_registers())
    corner[position] += position == 0 ? first_row : first_column;
  return corner;
}

Id MatrixProduct::words_at(int position, const Point& corner) const {
  std::vector<Id> words = fragment(position, corner);
  for (Id& vector : words) vector = as_words(out, vector);
  return words.size() == 1 ? words[0] : out.add(Opcode::pack, std::move(words));
}

void MatrixProduct::for_each_instruction(const Multiply& multiply, const Fetch& fetch) const {
  const auto operand = [&](int position, std::int64_t line, std::int64_t first_k) {
    const Point corner = corner_of(position, line, first_k);
    return fetch ? fetch(position, corner) : words_at(position, corner);
  };
  const std::int64_t results = instruction.accumulator.layout.storage_size();
  const auto add_block = [&](Id lhs, Id rhs, Id first) {
    if (instruction.accumulates_in_vectors()) {
      const Id sum = multiply(lhs, rhs, load_flat(out, accumulator.array, first, results));
      store_flat(out, accumulator.array, first, sum, results);
      return;
    }
    const auto offset = [&](int i) { return out.add(Opcode::add, {first, out.index_constant(i)}); };
    const auto addend = [&](int i) { return load_flat(out, accumulator.array, offset(i)); };
    const Id sum = multiply(lhs, rhs, build_vector(out, results, addend));
    for (int i = 0; i < results; ++i)
      store_flat(out, accumulator.array, offset(i), component_of(out, sum, i));
  };
  for (std::int64_t step = 0; step < k; step += instruction.k) {
    std::vector<Id> lhs;
    for (std::int64_t row = 0; row < rows; row += instruction.m)
      lhs.push_back(operand(0, row, step));
    for (std::int64_t column = 0; column < columns; column += instruction.n) {
      const Id rhs = operand(1, column, step);
      for (std::int64_t block = 0; block < std::ssize(lhs); ++block)
        add_block(lhs[block], rhs, accumulator_offset(block * instruction.m, column));
    }
  }
}

std::vector<Id> MatrixProduct::fragment(int position, const Point& corner) const {
  const Operand& operand = operands.at(position);
  const layout::Layout& layout = position == 0 ? instruction.lhs.layout : instruction.rhs.layout;
  const Point first =
      out.first_point(operand.is_in_registers() ? operand.storage.layout : layout, 2);
  std::vector<Id> vectors;
  const std::int64_t width = layout.count(layout::Level::vector);
  for (std::int64_t offset = 0; offset < layout.storage_size(); offset += width) {
    const Shape within = layout.element_at(0, offset, 2);
    Point point = first;
    for (const int axis : {0, 1}) point[axis] += operand.origin[axis] + corner[axis] + within[axis];
    vectors.push_back(operand.storage.load(out, points_at(layout, point)));
  }
  return vectors;
}

void expand_matrix_product(Expansion& out, const Statement& statement) {
  const Op& op = out.source[statement.work];
  if (const Id addend = op.operands[2];
      out.source.type(addend).is_scalar() && !can_overwrite(out.source, op)) {
    const TileStorage& accumulator = out.storage_of(statement.destination);
    out.for_each_vector(accumulator.layout, op.type.shape, [&](const Points& points) {
      accumulator.store(out, points, out.mapped(addend));
    });
  }
  op.get<Product>().instruction->family->expand(MatrixProduct{out, statement});
}

}  // namespace tw::passes
