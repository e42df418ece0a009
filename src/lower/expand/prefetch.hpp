#pragma once

#include "lower/expand/expansion.hpp"

/// Hints for a CPU, whose own prefetcher follows only long runs that are being accessed.
namespace tw::passes {

/// Whether it stores a loaded tile with little change. The processor runs far ahead of such loads
/// by itself, so hints for their rows only cost.
[[nodiscard]] bool is_cheap_move(const Function& function, const Statement& statement);

/// At `point` of a load or store that lies inside its tensor: if its rows are short, asks for the
/// same place a few rows on.
void prefetch_later_row(Expansion& out, const Op& access, const Point& point,
                        std::int64_t rows_at_once);

/// For a statement that loads one vector from each of many rows, in a loop that moves along those:
/// if the tensor outgrows the cache, asks for the vectors that a later iteration will load.
void prefetch_later_columns(Expansion& out, const Statement& statement);

/// For a small load of adjacent rows that lies inside its tensor: if a loop moves it down those,
/// asks for the rows of a later iteration. Each of its instructions steps too far to be followed.
void prefetch_later_tile(Expansion& out, const Op& load);

/// The store whose memory can be fetched while `statement` computes, or `no_id`.
[[nodiscard]] Id find_store_to_prefetch(const Expansion& out, const Statement& statement);
/// Asks for the element that an access will have at `point`, if it lies inside its tensor.
void prefetch_element(Expansion& out, const Op& access, const Point& point);

/// A product leaves memory idle. So if a store of its result follows, each of its micro-tiles asks
/// for a share of the rows that they go to.
class ResultPrefetch {
 public:
  /// It adds what all micro-tiles have in common.
  ResultPrefetch(Expansion& out, const Statement& product);

  void emit(const Point& corner) const;

 private:
  void prefetch_row(const Point& position) const;

  Expansion& out_;
  const layout::Layout& layout_;
  const Op* store_;
  std::vector<Id> origin_;
  Id is_wanted_ = no_id;
};

}  // namespace tw::passes
