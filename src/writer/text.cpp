#include <charconv>

#include "tilewright/kernel_writer.hpp"
#include "writer/emitter.hpp"

namespace tw {
namespace {

using namespace writer;

/// Text with operands in it, for a print or for raw code.
class Template {
 public:
  void append(std::string_view text) { pieces_.back() += text; }
  void append(Id operand) {
    operands_.push_back(operand);
    pieces_.emplace_back();
  }
  [[nodiscard]] std::int64_t operand_count() const { return std::ssize(operands_); }

  /// Adds the operation, and starts afresh.
  void flush(const Emitter& emit, Opcode code, ir::Scope scope = ir::Scope::item) {
    emit.builder().add(code, std::exchange(operands_, {}),
                       ir::Text{std::exchange(pieces_, {""}), scope});
  }

 private:
  std::vector<std::string> pieces_{""};
  std::vector<Id> operands_;
};

/// Prints a tile in loops, so that the kernel does not grow with it: "label[1, 2]: [3, 4, 5]".
class TilePrinter {
 public:
  TilePrinter(const Emitter& emit, std::string_view label, Id tile, ir::Scope scope)
      : emit_{emit}, label_{label}, tile_{tile}, shape_{emit.shape(tile)}, scope_{scope} {}

  void print_rows() {
    if (row_.size() + 1 == shape_.size()) {
      print_row();
      return;
    }
    count(0, shape_[row_.size()], [&](Id position) {
      row_.push_back(position);
      print_rows();
    });
  }

 private:
  /// Within this, a row is a single print, which no other work-item's can interrupt.
  static constexpr std::int64_t operands_per_print = 16;

  void print_row() {
    line_.append(label_);
    for (std::size_t axis = 0; axis < row_.size(); ++axis) {
      line_.append(axis == 0 ? "[" : ", ");
      line_.append(row_[axis]);
    }
    line_.append(row_.empty() ? ": [" : "]: [");
    const std::int64_t width = shape_.back();
    const std::int64_t at_once = std::min(width, operands_per_print - line_.operand_count());
    for (std::int64_t column = 0; column < at_once; ++column) {
      append_element(column == 0 ? "" : ", ", emit_.index_constant(column));
    }
    if (at_once < width) {
      line_.flush(emit_, Opcode::print, scope_);
      count(at_once, width, [&](Id column) {
        append_element(", ", column);
        line_.flush(emit_, Opcode::print, scope_);
      });
    }
    line_.append("]\n");
    line_.flush(emit_, Opcode::print, scope_);
  }

  void append_element(std::string_view separator, Id column) {
    std::vector<Id> operands{tile_};
    operands.insert(operands.end(), row_.begin(), row_.end());
    operands.push_back(column);
    line_.append(separator);
    line_.append(emit_.builder().add(Opcode::gather, std::move(operands)));
  }

  void count(std::int64_t start, std::int64_t end, const std::function<void(Id)>& body) const {
    const Id from = emit_.index_constant(start);
    const Id to = emit_.index_constant(end);
    emit_.builder().for_range(from, to, emit_.index_constant(1), {}, body);
  }

  const Emitter& emit_;
  std::string_view label_;
  Id tile_;
  Shape shape_;
  ir::Scope scope_;
  std::vector<Id> row_;
  Template line_;
};

Id use_raw_operand(const Emitter& emit, const KernelWriter::RawOperand& operand) {
  if (const auto* tensor = std::get_if<TensorOperand>(&operand)) return emit.use(*tensor);
  const auto* value = std::get_if<Value>(&operand);
  const Id id = value != nullptr
                    ? emit.use(*value)
                    : emit.use(HandleInternals::place(
                                   std::get<std::reference_wrapper<const Tile>>(operand).get())
                                   .variable);
  if (!emit.shape(id).empty()) {
    emit.refuse("an operand must be a scalar, not a tile of shape {} or a view of one",
                to_string(emit.shape(id)));
  }
  return id;
}

}  // namespace

void KernelWriter::comment(std::string text, SourceLocation location) {
  const Emitter emit{"comment", state_, location};
  emit.builder().add(Opcode::comment, {}, ir::Text{{std::move(text)}});
}

void KernelWriter::print(std::string_view label, const Operand& value) {
  const Emitter emit{"print", state_, {value}};
  const Id id = emit.use(value);
  const ir::Scope scope =
      emit.scope(id) == ir::Scope::uniform ? state_->default_scope : emit.scope(id);
  if (!emit.shape(id).empty()) {
    TilePrinter{emit, label, id, scope}.print_rows();
    return;
  }

  Template line;
  line.append(label);
  line.append(": ");
  line.append(id);
  line.append("\n");
  line.flush(emit, Opcode::print, scope);
}

void KernelWriter::raw_code(const std::string& text, SourceLocation location) {
  raw_code(text, {}, location);
}

void KernelWriter::raw_code(const std::string& text, const std::vector<RawOperand>& operands,
                            SourceLocation location) {
  const Emitter emit{"raw_code", state_, location};
  std::vector<Id> ids;
  ids.reserve(operands.size());
  for (const RawOperand& operand : operands) ids.push_back(use_raw_operand(emit, operand));

  Template code;
  std::string_view rest = text;
  for (std::size_t sign = rest.find('$'); sign != std::string_view::npos; sign = rest.find('$')) {
    code.append(rest.substr(0, sign));
    rest.remove_prefix(sign + 1);
    if (rest.starts_with('$')) {
      code.append("$");
      rest.remove_prefix(1);
      continue;
    }
    std::size_t number = 0;
    const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), number);
    if (error != std::errc{}) emit.refuse("after $ must come an operand's number, or another $");
    if (number >= ids.size())
      emit.refuse("the text names ${}, but there are {} operands", number, ids.size());
    code.append(ids[number]);
    rest.remove_prefix(end - rest.data());
  }
  code.append(rest);
  if (const int limit = ir::info(Opcode::raw).max_operands; code.operand_count() > limit) {
    emit.refuse("the text passes the limit of {} uses of operands; split it", limit);
  }
  code.flush(emit, Opcode::raw);
}

}  // namespace tw
