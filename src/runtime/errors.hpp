#pragma once

#include "runtime/device/fork_watch.hpp"
#include "tilewright/error.hpp"

namespace tw::runtime {

/// Runs `calls`, which may use a driver, and gives the user's line to an error that has none.
template <class Calls>
decltype(auto) blame(SourceLocation location, const Calls& calls) {
  try {
    enter_driver();
    return calls();
  } catch (const Error& error) {
    if (error.location().line() != 0 || error.kind() == Error::Kind::internal) throw;
    throw Error{error.kind(), error.what(), location};
  }
}

}  // namespace tw::runtime
