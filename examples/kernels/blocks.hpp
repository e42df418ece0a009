#pragma once

#include <tilewright/tilewright.hpp>

namespace examples {

/// A work-group computes `m` by `n` elements of a product, in steps of `k`.
struct Blocks {
  int m;
  int n;
  int k;
};

/// All that differs between a kernel's text for a CPU and for a GPU.
inline Blocks blocks_for(const tw::Target& target) {
  if (target.kind == tw::Target::Kind::cpu) return {192, 256, 128};
  return {128, 128, 8};
}

}  // namespace examples
