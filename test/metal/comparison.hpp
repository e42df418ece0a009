#pragma once

#include <variant>
#include <vector>

#include "harness/harness.hpp"
#include "metal/host.hpp"
#include "tilewright/tilewright.hpp"

namespace tw::test {

/// Checks that the stand-in leaves in each array what the interpreter leaves in a copy of it.
inline void compare_with_interpreter(const Kernel& kernel, const Arguments& arguments,
                                     Tolerance tolerance = {},
                                     const Target& target = Target::named("metal-3")) {
  Arguments copies = arguments;
  for (auto& copy : copies) {
    if (auto* array = std::get_if<Array>(&copy)) *array = array->in({});
  }
  Backend{"the interpreter"}.run(kernel, copies);
  metal::backend(target).run(kernel, arguments);
  for (std::size_t position = 0; position < arguments.size(); ++position) {
    INFO("argument ", position, " of ", kernel.name());
    if (const auto* array = std::get_if<Array>(&arguments[position]))
      check_values(*array, std::get<Array>(copies[position]).scalars(), tolerance);
  }
}

}  // namespace tw::test
