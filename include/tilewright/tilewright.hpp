#pragma once

#include "tilewright/generate.hpp"       // IWYU pragma: export
#include "tilewright/interpret.hpp"      // IWYU pragma: export
#include "tilewright/kernel_writer.hpp"  // IWYU pragma: export
