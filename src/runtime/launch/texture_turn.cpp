#include "runtime/launch/texture_turn.hpp"

#include <algorithm>

namespace tw::runtime {

std::shared_ptr<TextureWrites> TextureRegistry::writes_to(const Memory::Range& image) {
  const std::scoped_lock lock{mutex_};
  if (images_.size() >= next_sweep_) {
    std::erase_if(images_, [](const auto& entry) {
      const std::shared_ptr<TextureWrites>& writes = entry.second;
      if (writes.use_count() > 1) return false;
      const std::scoped_lock turn{writes->mutex};
      return !writes->last || writes->last->has_finished();
    });
    next_sweep_ = 2 * images_.size();
  }
  std::shared_ptr<TextureWrites>& writes = images_[{image.owner, image.begin}];
  if (!writes) writes = std::make_shared<TextureWrites>();
  return writes;
}

TextureTurn::TextureTurn(std::span<TextureWrites*> textures, Fences after, bool is_in_order)
    : after_{after} {
  if (textures.empty()) return;
  std::ranges::sort(textures);  // All threads lock them in one order.
  for (TextureWrites* texture : textures) locks_.emplace_back(texture->mutex);
  if (is_in_order) return;
  chained_ = textures;
  awaited_.assign(after.begin(), after.end());
  for (const TextureWrites* texture : textures) {
    if (texture->last) awaited_.push_back(texture->last);
  }
}

}  // namespace tw::runtime
