#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

namespace tw::runtime {

/// An array whose size is fixed when it is made. Up to `Capacity` elements need no allocation, and
/// are not initialised.
template <class T, std::size_t Capacity>
class StackArray : public std::span<T> {
 public:
  explicit StackArray(std::size_t size) {
    if (size > Capacity) [[unlikely]]
      spilled_.resize(size);
    std::span<T>::operator=({size > Capacity ? spilled_.data() : elements_.data(), size});
  }
  StackArray(const StackArray&) = delete;
  StackArray& operator=(const StackArray&) = delete;
  ~StackArray() = default;

 private:
  std::array<T, Capacity> elements_;
  std::vector<T> spilled_;
};

}  // namespace tw::runtime
