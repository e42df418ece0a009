// What the code in the README and the manual takes for granted. See compile_snippets.py.

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <chrono>
#include <fstream>
#include <iostream>
#include <tilewright/kernels.hpp>
#include <tilewright/tilewright.hpp>

#include "harness/harness.hpp"

// NOLINTBEGIN(*-use-internal-linkage,*-unused-using-decls): the pages use them

// On every page, unless it says otherwise.
extern tw::Device device;
extern tw::Kernel kernel;
extern tw::KernelWriter w;
extern tw::Launcher launch;
extern tw::Target target;
extern tw::Tensor a, b, c, x, y, src, weights, dst, bias;
extern std::vector<float> host;
extern std::int64_t rows, cols;
tw::Kernel scale_shift();

namespace ahead_of_time_page {
tw::Kernel blur_rows();
tw::Kernel blur_columns();
}  // namespace ahead_of_time_page

namespace building_page {
using tw::f32;
using tw::test::Array;
using tw::test::check_values;
using tw::test::run;
tw::Kernel scale();
}  // namespace building_page

namespace embedding_page {
extern cl_command_queue queue;
extern cl_mem buffer, arena;
extern cl_event filled;
extern std::int64_t pitch, first;
extern std::size_t bytes;
extern float* result;
}  // namespace embedding_page

namespace fusion_page {
extern tw::Kernel convolution;
}  // namespace fusion_page

namespace kernels_page {
extern tw::Tensor src, weights, dst, bias;
}  // namespace kernels_page

namespace language_page {
extern tw::TensorOperand tokens, table;
extern tw::Value i;
}  // namespace language_page

namespace low_bit_page {
extern tw::TensorOperand packed, scales, activations;
extern tw::Value m, n, k;
extern tw::Tile acc;
}  // namespace low_bit_page

namespace readme_page {
extern std::vector<float> host_a, host_b;
extern std::int64_t depth, columns;
}  // namespace readme_page

namespace runtime_page {
extern std::int64_t count;
}  // namespace runtime_page

namespace storage_page {
extern std::vector<tw::Half> host;
extern std::int64_t width;
}  // namespace storage_page

namespace tuning_page {
using namespace std::chrono_literals;
struct Blocks;
tw::Kernel write_gemm(const Blocks& blocks);
}  // namespace tuning_page

namespace vendors_page {
using namespace readme_page;  // NOLINT(*-using-namespace): it continues that example
}  // namespace vendors_page

// NOLINTEND(*-use-internal-linkage,*-unused-using-decls)
