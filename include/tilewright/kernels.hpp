#pragma once

#include "tilewright/kernels/attention.hpp"      // IWYU pragma: export
#include "tilewright/kernels/convolution.hpp"    // IWYU pragma: export
#include "tilewright/kernels/decoder.hpp"        // IWYU pragma: export
#include "tilewright/kernels/elementwise.hpp"    // IWYU pragma: export
#include "tilewright/kernels/gemm.hpp"           // IWYU pragma: export
#include "tilewright/kernels/gemm_launcher.hpp"  // IWYU pragma: export
#include "tilewright/kernels/launchers.hpp"      // IWYU pragma: export
#include "tilewright/kernels/movement.hpp"       // IWYU pragma: export
#include "tilewright/kernels/primitives.hpp"     // IWYU pragma: export
#include "tilewright/kernels/quantised.hpp"      // IWYU pragma: export
#include "tilewright/kernels/reduction.hpp"      // IWYU pragma: export
#include "tilewright/kernels/resample.hpp"       // IWYU pragma: export
#include "tilewright/kernels/streaming.hpp"      // IWYU pragma: export
