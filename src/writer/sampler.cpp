#include "tilewright/sampler.hpp"

namespace tw {

// A sampler only records. The access that uses it checks it, knowing the tensor and the tile.

Sampler Sampler::fill(const Operand& value) const {
  Sampler changed = *this;
  changed.settings_.fill = value;
  return changed;
}

Sampler Sampler::border(Border border) const {
  Sampler changed = *this;
  changed.settings_.border = border;
  return changed;
}

Sampler Sampler::border(int axis, Border low, Border high) const {
  Sampler changed = *this;
  changed.settings_.borders.push_back({axis, low, high});
  return changed;
}

Sampler Sampler::dilation(int axis, const Operand& step) const {
  Sampler changed = *this;
  changed.settings_.dilations.emplace_back(axis, step);
  return changed;
}

Sampler Sampler::fold(int first, int last) const {
  Sampler changed = *this;
  changed.settings_.folds.emplace_back(first, last);
  return changed;
}

Sampler Sampler::along(std::vector<int> axes) const {
  Sampler changed = *this;
  changed.settings_.along = std::move(axes);
  return changed;
}

Sampler Sampler::mask(const Operand& mask) const {
  Sampler changed = *this;
  changed.settings_.mask = mask;
  return changed;
}

Sampler Sampler::overlapping_tail() const {
  Sampler changed = *this;
  changed.settings_.overlapping_tail = true;
  return changed;
}

Sampler Sampler::scope(Scope scope) const {
  Sampler changed = *this;
  changed.settings_.scope = scope;
  return changed;
}

}  // namespace tw
