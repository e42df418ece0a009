#pragma once

#include <string>
#include <string_view>

namespace tw::print {

/// A load or store of some components of a vector, for a CPU.
struct MaskedMove {
  bool stores;
  std::string_view space;  ///< "global " or "constant ".
  std::string element;     ///< As OpenCL C spells it.
  int element_bytes;
  int width;

  /// Of a function that takes an address, the value or the fill, and a mask of ints.
  [[nodiscard]] std::string name() const;
  [[nodiscard]] std::string definition() const;
};

}  // namespace tw::print
