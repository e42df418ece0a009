#pragma once

#include <cstdint>

#include "ir/function.hpp"
#include "tilewright/target.hpp"

/// How much local memory there is, and where `allocate_local_memory` has put the variables.
namespace tw::passes {

/// What variables may take: all but the user's local tiles, and the room that expansion needs.
[[nodiscard]] std::int64_t available_bytes(const ir::Function& function, const Target& target);

/// Of all its buffers.
[[nodiscard]] std::int64_t bytes_of_variable(const ir::Function& function, ir::Id variable);

/// Whether two local variables have a byte in common.
[[nodiscard]] bool share_bytes(const ir::Function& function, ir::Id a, ir::Id b);

struct PoolExtent {
  std::int64_t bytes = 0;
  std::int64_t alignment = 1;
};
[[nodiscard]] PoolExtent extent_of_pool(const ir::Function& function, int pool);

}  // namespace tw::passes
