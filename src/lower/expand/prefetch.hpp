#pragma once

#include "lower/expand/expansion.hpp"

/// Hints for a CPU, whose own prefetcher follows only long runs that are being accessed.
namespace tw::passes {

/// At `point` of a load or store that lies inside its tensor: if its rows are short, asks for the
/// same place a few rows on.
void prefetch_later_row(Expansion& out, const Op& access, const Point& point);

/// The store whose memory can be fetched while `statement` computes, or `no_id`.
[[nodiscard]] Id find_store_to_prefetch(const Expansion& out, const Statement& statement);
/// Asks for the element that an access will have at `point`, if it lies inside its tensor.
void prefetch_element(Expansion& out, const Op& access, const Point& point);

}  // namespace tw::passes
