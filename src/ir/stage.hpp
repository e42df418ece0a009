#pragma once

#include <cstdint>
#include <string_view>

namespace tw::ir {

/// How far a function has been lowered. The opcode table says which operations each stage allows,
/// and `verify` holds a function to that and to the forms below.
enum class Stage : std::uint8_t {
  /// Operations work on whole tiles, and nothing has a layout.
  written,
  /// The group's size is settled and each `specialise` is resolved. Until it is expanded, a product
  /// has the form `write(c, matmul(read(a), read(b), read(c)))`, or has a scalar addend.
  staged,
  /// The function is a list of statements (analysis/statement.hpp). What cannot be computed element
  /// by element, such as a reduction or an atomic's result, is only ever written to a variable.
  statements,
  /// Every variable and every statement has a layout.
  laid_out,
  /// The function is what one work-item does. Values are scalars and vectors, and have no layouts.
  expanded,
  /// Accesses name offsets and texels in place of coordinates.
  addressed,
};

[[nodiscard]] std::string_view stage_name(Stage stage);

}  // namespace tw::ir
