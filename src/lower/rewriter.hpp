#pragma once

#include "ir/rewriter.hpp"    // IWYU pragma: export
#include "lower/machine.hpp"  // IWYU pragma: export

namespace tw::passes {

// NOLINTNEXTLINE(*-using-namespace): every pass speaks the IR's vocabulary
using namespace ir;
using ir::Atomic;
using ir::Border;
using ir::Scope;

}  // namespace tw::passes
