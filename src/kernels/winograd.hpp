#pragma once

#include "kernels/convolution.hpp"

/// Winograd's F(2x2, 3x3). Each 4x4 tile of src and each filter is transformed into 16 terms, the
/// terms multiply as a batch of 16 products, and those give 2x2 pixels of dst: 4 multiplications
/// for each, in place of 9.
namespace tw::kernels::winograd {

inline constexpr std::int64_t terms = 16;

/// Whether it applies, and the cost model finds it faster than so many `cycles`.
[[nodiscard]] bool beats(const Convolution& how, double cycles);

/// Of the terms of a picture with so many channels: [terms, batch, rows, columns, channels].
[[nodiscard]] Shape shape_of_terms(const Convolution& how, std::int64_t channels);

/// Takes the weights, and their terms: [terms, channels of src, channels of dst].
[[nodiscard]] Kernel write_weight_terms(const Convolution& how);
/// Takes src, and its terms.
[[nodiscard]] Kernel write_picture_terms(const Convolution& how);
/// Takes a convolution's arguments, with the products of the terms after dst.
[[nodiscard]] Kernel write_sums_of_terms(const Convolution& how);

}  // namespace tw::kernels::winograd
