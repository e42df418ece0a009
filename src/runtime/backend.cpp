#include "runtime/backend.hpp"

namespace tw::runtime {

void fail_on_device(const std::string& message, SourceLocation location) {
  throw Error{Error::Kind::device, message, location};
}

}  // namespace tw::runtime
