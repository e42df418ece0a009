#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "ir/builder.hpp"

namespace tw::target {

/// A sum of products of bytes. Each word of an operand holds four, or two bf16, which follow each
/// other along K.
struct Dot {
  ir::Product::Factors factors;
  ir::Id addend;  ///< A vector of the accumulator's type, or a scalar.
  /// Pairs of an lhs and an rhs in u32, each of the addend's shape or a scalar.
  std::span<const std::array<ir::Id, 2>> terms;
};

/// How a target multiplies bytes without a matrix unit. It takes all signs, and never saturates.
struct DotInstruction {
  std::string_view name;
  int best_terms;  ///< It gains from getting up to this many terms at once.
  ir::Id (*expand)(ir::Builder& builder, const Dot& dot);  ///< Gives the sum.
  std::string_view name_for_bf16{};                        ///< Empty unless it takes those too.
};

}  // namespace tw::target
