#include "print/opencl/masked_moves.hpp"

#include <fmt/format.h>

#include <array>
#include <bit>

// OpenCL C has no such function. A driver that compiles for x86 itself has the processor's own
// instructions, and any other gets a loop.
namespace tw::print {
namespace {

std::string with_avx512(const MaskedMove& move) {
  const int bits = 8 * move.element_bytes * move.width;
  if (move.width < 4 || bits < 128 || bits > 512) return {};
  const int order = std::countr_zero(static_cast<unsigned>(move.element_bytes));
  const std::string call = fmt::format(
      "__builtin_ia32_{}dqu{}i{}_mask((void*)(size_t)at, __builtin_astype(x, lanes),\n"
      "      __builtin_ia32_cvtd2mask{}(mask))",
      move.stores ? "store" : "load", std::array{'q', 'h', 's', 'd'}.at(order), bits,
      32 * move.width);
  return fmt::format("typedef {} lanes __attribute__((vector_size({})));\n  {};",
                     std::array{"char", "short", "int", "long"}.at(order), bits / 8,
                     move.stores ? call
                                 : fmt::format("return __builtin_astype({}, {}{})", call,
                                               move.element, move.width));
}

std::string with_avx2(const MaskedMove& move) {
  if (move.element_bytes != 4 || (move.width != 4 && move.width != 8)) return {};
  const char* bits = move.width == 8 ? "256" : "";
  return move.stores
             ? fmt::format("__builtin_ia32_maskstored{}((void*)(size_t)at, mask, as_int{}(x));",
                           bits, move.width)
             : fmt::format(
                   "return select(x, as_{}{}(__builtin_ia32_maskloadd{}((void*)(size_t)at, mask)), "
                   "mask);",
                   move.element, move.width, bits);
}

std::string with_loop(const MaskedMove& move) {
  const std::string_view body = move.stores ? R"(if (all(mask)) {{
    vstore{1}(x, 0, at);
    return;
  }}
  for (int i = 0; i < {1}; ++i) if (((int*)&mask)[i]) at[i] = (({0}*)&x)[i];)"
                                            : R"(if (all(mask)) return vload{1}(0, at);
  for (int i = 0; i < {1}; ++i) if (((int*)&mask)[i]) (({0}*)&x)[i] = at[i];
  return x;)";
  return fmt::format(fmt::runtime(body), move.element, move.width);
}

}  // namespace

std::string MaskedMove::name() const {
  return fmt::format("tw_masked_{}_{}_{}{}", stores ? "store" : "load",
                     space.substr(0, space.size() - 1), element, width);
}

std::string MaskedMove::definition() const {
  std::string body;
  for (const auto& [macro, text] :
       {std::pair{"__AVX512VL__", with_avx512(*this)}, std::pair{"__AVX2__", with_avx2(*this)}}) {
    if (!text.empty())
      body += fmt::format("#{} defined({})\n  {}\n", body.empty() ? "if" : "elif", macro, text);
  }
  body = body.empty() ? fmt::format("  {}\n", with_loop(*this))
                      : fmt::format("{}#else\n  {}\n#endif\n", body, with_loop(*this));
  const std::string vector = fmt::format("{}{}", element, width);
  return fmt::format(
      "static inline __attribute__((always_inline))\n{} {}({}{}{}* at, {} x, int{} mask) "
      "{{\n{}}}\n",
      stores ? "void" : vector, name(), space, stores ? "" : "const ", element, vector, width,
      body);
}

}  // namespace tw::print
