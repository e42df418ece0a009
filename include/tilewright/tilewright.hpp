#pragma once

#include "tilewright/descriptors.hpp"         // IWYU pragma: export
#include "tilewright/device.hpp"              // IWYU pragma: export
#include "tilewright/encoding.hpp"            // IWYU pragma: export
#include "tilewright/fusion.hpp"              // IWYU pragma: export
#include "tilewright/generate.hpp"            // IWYU pragma: export
#include "tilewright/interpret.hpp"           // IWYU pragma: export
#include "tilewright/kernel_writer.hpp"       // IWYU pragma: export
#include "tilewright/stages.hpp"              // IWYU pragma: export
#include "tilewright/target_description.hpp"  // IWYU pragma: export
#include "tilewright/typed_kernel.hpp"        // IWYU pragma: export
