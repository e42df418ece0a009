#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

/// Functions of a library that is opened only when one of them is called.
namespace tw::runtime::system {

template <std::size_t Size>
struct SymbolName {
  // NOLINTNEXTLINE(*-avoid-c-arrays): that is the type of a literal
  constexpr SymbolName(const char (&text)[Size]) { std::ranges::copy(text, letters.begin()); }
  std::array<char, Size> letters{};
};

/// `Late<Find, "f">::As<decltype(f)>::call` has the type of `f`. Its first call asks `Find` for the
/// address, which throws if there is none.
template <void* (&Find)(const char*), SymbolName Name>
struct Late {
  template <class Function>
  struct As;

  template <class Result, class... Parameters>
  struct As<Result(Parameters...)> {
    static Result call(Parameters... arguments) {
      static const auto function =
          reinterpret_cast<Result (*)(Parameters...)>(Find(Name.letters.data()));
      return function(arguments...);
    }
  };
};

}  // namespace tw::runtime::system
