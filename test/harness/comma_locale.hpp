#pragma once

#include <locale>
#include <string>

namespace tw::test {

/// While it lives, the global locale has a decimal comma and groups digits.
class CommaLocale {
 public:
  CommaLocale() = default;
  CommaLocale(const CommaLocale&) = delete;
  CommaLocale& operator=(const CommaLocale&) = delete;
  ~CommaLocale() { std::locale::global(before_); }

 private:
  struct Continental : std::numpunct<char> {
    [[nodiscard]] char do_decimal_point() const override { return ','; }
    [[nodiscard]] char do_thousands_sep() const override { return '.'; }
    [[nodiscard]] std::string do_grouping() const override { return "\3"; }
  };

  std::locale before_ = std::locale::global({std::locale::classic(), new Continental});
};

}  // namespace tw::test
