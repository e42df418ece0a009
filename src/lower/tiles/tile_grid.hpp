#pragma once

#include <vector>

#include "ir/signature.hpp"
#include "lower/rewriter.hpp"

namespace tw::passes {

/// A rewriter that knows which covered tiles a launch runs.
class TileGridRewriter : public Rewriter {
 protected:
  using Rewriter::Rewriter;

  /// The tiles along one axis.
  struct TileRange {
    Id first;
    Id count;
  };
  std::vector<TileRange> add_tile_ranges(const Cover& cover);
  Id add_tile_count(const Cover& cover);
  Id at_least_one(Id value) { return add(Opcode::max, {value, index_constant(1)}); }
};

}  // namespace tw::passes
