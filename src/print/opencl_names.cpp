#include "print/opencl_names.hpp"

#include <algorithm>
#include <string>

namespace tw::print {
namespace {

constexpr std::string_view words =
    " alignas alignof asm auto break case complex const constant continue default defined do else"
    " enum extern false for generic global goto if imaginary inline kernel kernel_exec linux local"
    " main pipe private read_only read_write register restrict return signed sizeof static struct"
    " switch true typedef typeof uniform union unix unsigned vec_step void volatile while "
    "write_only"
    // Functions that generated code calls, which a variable would hide.
    " barrier ceil cos erf exp exp2 fabs floor fma fmax fmin fmod isnan log log2 max min pow printf"
    " round rsqrt select sin sqrt tanh ";

/// Reserved with any digits behind them, as in "float4" and "float4x4".
constexpr std::string_view types =
    " bool char double float half int long quad short uchar uint ulong ulonglong ushort ";

bool is_listed(std::string_view list, std::string_view name) {
  return list.find(" " + std::string{name} + " ") != std::string_view::npos;
}

}  // namespace

bool is_reserved_in_opencl(std::string_view name) {
  for (const std::string_view start : {"as_", "atomic_", "cl_", "cles_", "CL_", "CLK_", "convert_",
                                       "get_", "memory_", "pocl_", "tw_", "vload", "vstore"}) {
    if (name.starts_with(start)) return true;
  }
  const auto is_lower = [](char letter) { return letter >= 'a' && letter <= 'z'; };
  const bool may_be_macro = name.size() > 2 && std::ranges::none_of(name, is_lower);
  return may_be_macro || name.ends_with("_t") || is_listed(words, name) ||
         is_listed(types, name.substr(0, name.find_first_of("0123456789")));
}

}  // namespace tw::print
