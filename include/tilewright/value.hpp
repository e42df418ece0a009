#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <variant>
#include <vector>

#include "tilewright/error.hpp"
#include "tilewright/scalar.hpp"

namespace tw {

namespace detail {
struct WriterState;
struct HandleInternals;
}  // namespace detail

TILEWRIGHT_BEGIN_PUBLIC

namespace detail {

/// Names one operation in a writer's kernel.
struct Handle {
  std::shared_ptr<WriterState> writer;
  std::int32_t id;
};

/// A rectangle of a variable.
struct Place {
  Handle variable;
  Shape start;
  Shape shape;
};

template <class>
inline constexpr bool never = false;

/// Turns the use of a kernel's value as a C++ condition into a compile error that says what to
/// write instead.
struct NotACondition {
  template <std::same_as<bool> T>
  explicit operator T() const {
    static_assert(never<T>,
                  "a kernel's value is not known in C++: write w.if_then(condition, ...) for `if`, "
                  "select(condition, a, b) for `?:`, & for &&, and | for ||");
    return false;
  }
};

}  // namespace detail

class Operand;

/// A scalar or a tile that the kernel computes. It never changes: for a variable, declare a `Tile`.
class Value : public detail::NotACondition {
 public:
  /// A copy is the same value.
  Value(const Value&) = default;
  ~Value() = default;

  // Compilers quote these lines, so each says what to write instead.
  Value& operator=(const Value&) = delete;     // A Value never changes: use w.declare_tile.
  Value& operator=(const Operand&) = delete;   // A Value never changes: use w.declare_tile.
  Value& operator+=(const Operand&) = delete;  // A Value never changes: use w.declare_tile.
  Value& operator-=(const Operand&) = delete;  // A Value never changes: use w.declare_tile.
  Value& operator*=(const Operand&) = delete;  // A Value never changes: use w.declare_tile.
  Value& operator/=(const Operand&) = delete;  // A Value never changes: use w.declare_tile.

  [[nodiscard]] DataType type() const;  ///< Returns the elements' type.
  [[nodiscard]] Shape shape() const;    ///< Empty for a scalar.

  ///@{
  /// These view one row or column of a tile of rank 2. The result has rank 2 too.
  [[nodiscard]] Value row(std::int64_t row,
                          SourceLocation location = SourceLocation::current()) const;
  [[nodiscard]] Value column(std::int64_t column,
                             SourceLocation location = SourceLocation::current()) const;
  ///@}
  /// Returns one element, as a scalar.
  [[nodiscard]] Value element(const Shape& position,
                              SourceLocation location = SourceLocation::current()) const;
  /// Returns the rectangle of `shape` that begins at `start`.
  [[nodiscard]] Value view(const Shape& start, const Shape& shape,
                           SourceLocation location = SourceLocation::current()) const;

 private:
  friend struct detail::HandleInternals;
  friend class Operand;
  explicit Value(detail::Handle handle) : handle_{std::move(handle)} {}

  detail::Handle handle_;
};

/// A variable of the kernel, or a view of part of one. Assignment writes to it, with broadcasting.
/// An operation that takes it sees what it holds at that point of the kernel.
class Tile : public detail::NotACondition {
 public:
  Tile(const Tile&) = delete;  // A Tile is a variable: take a reference, or copy its value().
                               /// Names the same variable.
  Tile(Tile&&) noexcept = default;
  ~Tile() = default;

  /// Writes `value` to it.
  Tile& operator=(const Operand& value);
  /// This overload is for temporary views. A named tile uses the one above, which records the line.
  Tile& operator=(const Tile& value) &&;
  ///@{
  /// Each reads the tile, computes, and writes the result back.
  Tile& operator+=(const Operand& value);
  Tile& operator-=(const Operand& value);
  Tile& operator*=(const Operand& value);
  Tile& operator/=(const Operand& value);
  Tile& operator%=(const Operand& value);
  Tile& operator&=(const Operand& value);
  Tile& operator|=(const Operand& value);
  Tile& operator^=(const Operand& value);
  Tile& operator<<=(const Operand& value);
  Tile& operator>>=(const Operand& value);
  ///@}

  [[nodiscard]] DataType type() const;  ///< Returns the elements' type.
  [[nodiscard]] Shape shape() const;    ///< Empty for a scalar.
  /// Returns a snapshot, which later writes do not change.
  [[nodiscard]] Value value(SourceLocation location = SourceLocation::current()) const;

  ///@{
  /// These are the same views as those of `Value`, and can also be assigned to.
  [[nodiscard]] Tile row(std::int64_t row,
                         SourceLocation location = SourceLocation::current()) const;
  [[nodiscard]] Tile column(std::int64_t column,
                            SourceLocation location = SourceLocation::current()) const;
  [[nodiscard]] Tile element(const Shape& position,
                             SourceLocation location = SourceLocation::current()) const;
  [[nodiscard]] Tile view(const Shape& start, const Shape& shape,
                          SourceLocation location = SourceLocation::current()) const;
  ///@}

 private:
  friend struct detail::HandleInternals;
  friend class Operand;
  Tile(detail::Place place, SourceLocation location)
      : place_{std::move(place)}, location_{location} {}

  detail::Place place_;
  SourceLocation location_;
};

/// An operation's input: a `Value`, a `Tile` or a C++ literal, with the caller's line. A literal
/// takes the other operand's type. Arithmetic between an integer and a float literal is an error.
class Operand {
 public:
  /// Takes a value.
  Operand(const Value& value, SourceLocation location = SourceLocation::current());
  /// Takes what a variable holds at this point.
  Operand(const Tile& tile, SourceLocation location = SourceLocation::current());
  /// Takes a literal.
  Operand(Scalar literal, SourceLocation location = SourceLocation::current());
  /// Takes a C++ number as a literal.
  template <Element T>
  Operand(T literal, SourceLocation location = SourceLocation::current())
      : Operand{Scalar{literal}, location} {}

 private:
  friend struct detail::HandleInternals;

  std::variant<Scalar, detail::Handle, detail::Place> content_;
  SourceLocation location_;
};

/// One coordinate per axis, outermost first, each of any integer type.
using Coords = std::vector<Operand>;

TILEWRIGHT_END_PUBLIC
}  // namespace tw
