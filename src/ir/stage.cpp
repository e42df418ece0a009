#include "ir/stage.hpp"

#include <array>

namespace tw::ir {

std::string_view stage_name(Stage stage) {
  constexpr std::array names{"written",  "staged",   "statements",
                             "laid out", "expanded", "addressed"};
  return names.at(static_cast<std::size_t>(stage));
}

}  // namespace tw::ir
