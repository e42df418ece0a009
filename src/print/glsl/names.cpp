#include "print/glsl/names.hpp"

#include <algorithm>

#include "print/c_family.hpp"

namespace tw::print {

bool is_reserved_in_glsl(std::string_view name) {
  constexpr std::string_view keywords =
      " active attribute buffer cast centroid class coherent common discard external filter fixed"
      " flat highp in inout input interface invariant layout lowp mediump namespace noinline"
      " noperspective out output packed partition patch precise precision public readonly resource"
      " sample shared smooth subroutine superp template this uniform using varying writeonly ";
  // A tensor is declared at file scope, where no built-in function's name may be taken.
  constexpr std::string_view functions =
      " abs acos acosh all any asin asinh atan atanh barrier ceil clamp cos cosh cross degrees"
      " determinant distance dot equal exp exp2 faceforward floor fma fract frexp fwidth inverse"
      " inversesqrt isinf isnan ldexp length log log2 max min mix mod modf normalize not pow"
      " radians reflect refract round sign sin sinh smoothstep sqrt step tan tanh texture"
      " transpose trunc ";
  constexpr std::string_view types = " bvec dmat dvec fvec hvec ivec mat uvec vec ";
  // All other built-in functions, and the types of images, have names like texelFetch.
  const auto is_upper = [](char letter) { return letter >= 'A' && letter <= 'Z'; };
  const bool is_camel_case = !is_upper(name.front()) && name.find('_') == std::string_view::npos &&
                             std::ranges::any_of(name, is_upper);
  const bool is_sized_type =
      name.find("vec") != std::string_view::npos || name.find("16mat") != std::string_view::npos;
  return is_reserved_everywhere(name) || name.starts_with("gl_") || name.starts_with("GL_") ||
         name == "gl" || name == "GL" || name == "atomic_uint" || is_camel_case ||
         (is_sized_type && name.back() >= '2' && name.back() <= '4') || is_listed(keywords, name) ||
         is_listed(functions, name) || is_listed_type(types, name);
}

}  // namespace tw::print
