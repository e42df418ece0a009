#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ir/builder.hpp"

namespace tw::passes {

/// A sum of bounded counters, none negative. Coordinates are kept in this form so that it can be
/// seen, without running anything, which register holds an element and which elements are adjacent.
class Affine {
 public:
  struct Term {
    ir::Id counter;  ///< An index from 0 up to, and without, `count`.
    std::int64_t count;
    std::int64_t factor;
    friend bool operator==(const Term&, const Term&) = default;
  };

  Affine(std::int64_t constant = 0) : constant_{constant} {}
  [[nodiscard]] static Affine counter(ir::Id counter, std::int64_t count);

  [[nodiscard]] std::int64_t greatest() const;
  [[nodiscard]] bool is_multiple_of(std::int64_t factor) const;
  /// With its constant rounded down to a multiple of `unit`.
  [[nodiscard]] Affine rounded_down(std::int64_t unit) const { return *this + -(constant_ % unit); }
  /// `*this - other`, if that is a constant.
  [[nodiscard]] std::optional<std::int64_t> distance_from(const Affine& other) const;
  ir::Id emit(ir::Builder& builder) const;

  Affine& operator+=(const Affine& other);
  friend Affine operator+(Affine a, const Affine& b) { return a += b; }
  friend Affine operator*(Affine a, std::int64_t factor);
  friend bool operator==(const Affine&, const Affine&) = default;

 private:
  friend class Divider;

  std::vector<Term> terms_;  ///< Oldest counter first, so that what loops do not change leads.
  std::int64_t constant_;
};

/// Divides affine sums. Where the result is not affine in the same counters it adds a division, and
/// reuses that for like sums, so it must not outlive the region that it was first used in.
class Divider {
 public:
  explicit Divider(ir::Builder& builder) : builder_{builder} {}

  [[nodiscard]] Affine quotient(const Affine& dividend, std::int64_t divisor);
  [[nodiscard]] Affine remainder(const Affine& dividend, std::int64_t divisor);
  /// Of two numbers below `count`, a power of two.
  [[nodiscard]] Affine exclusive_or(const Affine& a, const Affine& b, std::int64_t count);

 private:
  /// `dividend == whole * divisor + part * unit + rest`, with `rest` below `unit`.
  struct Split {
    Affine whole;
    Affine part;
    std::int64_t unit;
    Affine rest;
  };
  struct Emitted {
    ir::Opcode code;
    Affine a;
    Affine b;
    ir::Id result;
  };

  [[nodiscard]] static Split split(const Affine& dividend, std::int64_t divisor);
  ir::Id emit(ir::Opcode code, const Affine& a, const Affine& b);

  ir::Builder& builder_;
  std::vector<Emitted> emitted_;
};

/// An element's coordinates in a tile.
using Point = std::vector<Affine>;
/// The elements that make one vector.
using Points = std::vector<Point>;

/// 0 if all of `values` are equal, 1 if they count up by one, and so on; absent if they are uneven.
[[nodiscard]] std::optional<std::int64_t> common_step(const std::vector<Affine>& values);

}  // namespace tw::passes
