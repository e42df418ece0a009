#include "print/opencl/names.hpp"

#include "print/c_family.hpp"

namespace tw::print {
namespace {

constexpr std::string_view words =
    " complex constant generic global imaginary kernel kernel_exec local pipe private read_only"
    " read_write uniform vec_step write_only"
    // Functions that generated code calls, which a variable would hide.
    " acos acosh asin asinh atan atan2 atanh barrier cbrt ceil clz cos cosh erf erfc exp exp2 expm1"
    " fabs floor fma fmax fmin fmod isnan lgamma log log1p log2 max min mul_hi popcount pow printf"
    " rint round rsqrt select sin sinh sqrt tan tanh tgamma ";

constexpr std::string_view types = " quad uchar ulong ulonglong ushort ";

}  // namespace

bool is_reserved_in_opencl(std::string_view name) {
  for (const std::string_view start :
       {"arm_", "as_", "atom_", "atomic_", "cl_", "cles_", "CL_", "CLK_", "convert_", "get_",
        "intel_", "memory_", "pocl_", "qcom_", "sub_group_", "vload", "vstore"}) {
    if (name.starts_with(start)) return true;
  }
  return is_reserved_everywhere(name) || is_listed(words, name) || is_listed_type(types, name);
}

}  // namespace tw::print
