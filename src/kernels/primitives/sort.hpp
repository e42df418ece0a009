#pragma once

#include "kernels/primitives/primitive.hpp"

namespace tw::kernels {

inline constexpr int digit_bits = 8;
inline constexpr int radix = 1 << digit_bits;

/// How elements are ordered.
struct Ordering {
  /// Unsigned integers that rise along a sorted line.
  [[nodiscard]] Value ranks(const Value& elements) const {
    const Value keys = sort_key(key_of ? key_of(elements) : elements);
    return order == Order::ascending ? keys : ~keys;
  }

  Order order;
  ElementFunction key_of;
};

/// The tensors of a sort. With a payload but no `values`, that is the places of the keys.
struct Sorting {
  Tensor keys;
  Tensor sorted_keys;
  std::optional<Tensor> values;
  std::optional<Tensor> sorted_values;
};

/// Sorts lines for the launches of one primitive.
class Sorter {
 public:
  Sorter(const Device& device, Ordering order, SourceLocation location);

  /// Unless `is_short`, the sorted lines must be as long as the keys'.
  void add(const Primitive& launch, const Sorting& tensors) const;
  /// Whether one group sorts a whole line of these.
  [[nodiscard]] static bool is_short(const Target& target, const Tensor& keys);
  /// Of the ranks of such keys.
  [[nodiscard]] DataType rank_type(const Primitive& launch, DataType keys) const;

  Ordering ordering;

 private:
  void add_pass(const Primitive& launch, const Sorting& tensors, int shift) const;

  Launcher sum_before_;
  mutable Memo<DataType, DataType> rank_types_;
};

}  // namespace tw::kernels
