#pragma once

#include <functional>
#include <initializer_list>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "writer/handle_internals.hpp"
#include "writer/state.hpp"

namespace tw::writer {

using detail::Handle;
using detail::HandleInternals;
using detail::Place;
using detail::WriterState;
using ir::Id;
using ir::Opcode;

using Operands = std::initializer_list<std::reference_wrapper<const Operand>>;

[[nodiscard]] constexpr ir::Scope scope_in_ir(Scope scope) {
  return scope == Scope::group ? ir::Scope::group : ir::Scope::item;
}

/// The type behind a handle, which stays known after `emit_kernel`.
[[nodiscard]] ir::Type type_of(const Handle& handle, SourceLocation location = {});

/// The rectangle of `shape` at `start`, with no gaps.
[[nodiscard]] ir::Slice dense_slice(Shape start);

/// What operands are used for. `i < 4.0f` means the same in integers, and `i / 4.0f` does not.
enum class Purpose : std::uint8_t { arithmetic, comparison };

/// One call of the public API: turns its handles and literals into checked operands, and appends
/// operations at the caller's line. Errors begin with the call's name.
class Emitter {
 public:
  Emitter(std::string_view call, std::shared_ptr<WriterState> state, SourceLocation location);
  /// At the line of the operands.
  Emitter(std::string_view call, std::shared_ptr<WriterState> state, Operands operands);
  /// For the writer and at the line of the operands.
  Emitter(std::string_view call, Operands operands);

  template <class... Args>
  [[noreturn]] void refuse(fmt::format_string<Args...> text, Args&&... args) const {
    refuse_with(text, fmt::make_format_args(args...));
  }
  [[noreturn]] void refuse_with(fmt::string_view text, fmt::format_args args) const;

  [[nodiscard]] SourceLocation location() const { return location_; }
  [[nodiscard]] WriterState& state() const;
  [[nodiscard]] ir::Builder& builder() const;
  [[nodiscard]] DataType element(Id id) const { return builder().element(id); }
  [[nodiscard]] Shape shape(Id id) const { return builder().type(id).shape; }
  [[nodiscard]] ir::Scope scope(Id id) const { return builder().type(id).scope; }
  void check_top_level() const;
  /// `axis`, counted from the end if it is negative.
  [[nodiscard]] int axis(int axis, int rank) const;

  // From the user's handles to operations, and back.

  /// The operation, if the handle is this writer's and in reach.
  [[nodiscard]] Id use(const Handle& handle) const;
  [[nodiscard]] Id use(const TensorOperand& tensor) const;
  /// A literal keeps its C++ type.
  [[nodiscard]] Id use(const Operand& operand) const;
  [[nodiscard]] Id use(const Operand& operand, DataType type_of_literal) const;
  /// Literals take the type of the first operand that is none, if they keep their meaning in it.
  [[nodiscard]] std::vector<Id> use_together(Operands operands, Purpose purpose = {}) const;
  /// Any integer, as an `index`.
  [[nodiscard]] Id use_as_index(const Operand& operand, std::string_view role) const;
  [[nodiscard]] Id use_as_scalar_index(const Operand& operand, std::string_view role) const;
  [[nodiscard]] Id use_as_condition(const Operand& operand) const;
  [[nodiscard]] Handle handle(Id id) const { return {state_, id}; }
  [[nodiscard]] Value value(Id id) const { return HandleInternals::value(handle(id)); }

  // Operations.

  [[nodiscard]] Id constant(DataType type, Scalar literal) const;
  [[nodiscard]] Id index_constant(std::int64_t value) const;
  [[nodiscard]] Id iota(const Shape& shape, int axis) const;
  /// The type of a memory's elements, which differs from the IR's if they have 4 bits.
  [[nodiscard]] DataType stored_element(Id memory) const;
  [[nodiscard]] bool is_packed(Id memory) const {
    return stored_element(memory) != element(memory);
  }
  /// A memory's extent in those elements: a constant if it is static.
  [[nodiscard]] Id extent(Id memory, int axis) const;
  /// An element-wise operation on operands that broadcast together.
  [[nodiscard]] Id apply(Opcode code, std::vector<Id> operands) const;
  /// The shape that `ids` broadcast to.
  [[nodiscard]] Shape common_shape(const std::vector<Id>& ids) const;
  /// A scalar as it is, and a tile broadcast to `shape`. Leading extents of 1 may fall away.
  [[nodiscard]] Id fit(Id value, const Shape& shape, std::string_view role) const;
  [[nodiscard]] Id reshape(Id value, const Shape& shape) const;
  [[nodiscard]] Id slice(Id tile, ir::Slice slice, const Shape& shape) const;
  /// The rectangle of `shape` at `start`; with an empty shape, the scalar there.
  [[nodiscard]] Id view(Id tile, const Shape& start, const Shape& shape) const;
  [[nodiscard]] Id read(const Place& place) const;
  void write(const Place& place, Id value) const;

 private:
  void check_literal(Scalar literal, DataType type, Purpose purpose) const;

  std::string_view call_;
  std::shared_ptr<WriterState> state_;
  SourceLocation location_;
};

}  // namespace tw::writer
