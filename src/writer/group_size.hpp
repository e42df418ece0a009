#pragma once

#include "ir/function.hpp"
#include "ir/signature.hpp"

namespace tw::writer {

/// Throws a user error if the compiler is to choose the group size, and the results would depend on
/// its choice. What follows `local_size` is taken to allow for any.
void check_group_size_is_hidden(const ir::Signature& signature, const ir::Function& function,
                                const ir::Region& body);

}  // namespace tw::writer
