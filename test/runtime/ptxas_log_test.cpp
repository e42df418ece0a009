#include "runtime/opencl/ptxas_log.hpp"

#include <doctest/doctest.h>

namespace tw::test {
namespace {

constexpr const char* two_kernels = R"(ptxas info    : 0 bytes gmem
ptxas info    : Compiling entry function 'gemm_setup' for 'sm_90a'
ptxas info    : Function properties for gemm_setup
ptxas         .     0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
ptxas info    : Used 12 registers, used 0 barriers
ptxas info    : Compiling entry function 'gemm' for 'sm_90a'
ptxas info    : Function properties for gemm
ptxas         .     24 bytes stack frame, 16 bytes spill stores, 20 bytes spill loads
ptxas info    : Used 168 registers, used 1 barriers, 198656 bytes smem
)";

TEST_CASE("registers and spills are those of the kernel that was asked for") {
  CHECK(runtime::opencl::summarise_ptxas_log(two_kernels, "gemm") ==
        "registers: 168 for each work-item\n"
        "spills: 16 bytes stored, 20 bytes loaded; stack: 24 bytes\n");
  CHECK(runtime::opencl::summarise_ptxas_log(two_kernels, "gemm_setup") ==
        "registers: 12 for each work-item\n"
        "spills: 0 bytes stored, 0 bytes loaded; stack: 0 bytes\n");
  CHECK_FALSE(runtime::opencl::summarise_ptxas_log(two_kernels, "gem"));
  CHECK_FALSE(runtime::opencl::summarise_ptxas_log("", "gemm"));
}

TEST_CASE("the assembler's advice is passed on") {
  const std::string advice = "ptxas info    : (C7510) Potential Performance Loss: serialized\n";
  CHECK(runtime::opencl::summarise_ptxas_log(advice + two_kernels, "gemm")
            .value_or("")
            .ends_with(advice));
}

}  // namespace
}  // namespace tw::test
