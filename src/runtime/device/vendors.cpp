#include "runtime/device/vendors.hpp"

#include <fmt/format.h>

#include <charconv>

namespace tw::runtime {

Target::Vendor vendor_named_by(std::string_view names) {
  for (const auto& [mark, vendor] : vendor_marks) {
    if (names.find(mark) != std::string_view::npos) return vendor;
  }
  return Target::Vendor::other;
}

bool is_among(std::string_view extension, std::string_view list) {
  return fmt::format(" {} ", list).find(fmt::format(" {} ", extension)) != std::string::npos;
}

int generation_named_by(Target::Vendor vendor, std::string_view names) {
  // All but the last two letters of the number in "gfx90a" or "gfx1100".
  if (const std::size_t at = names.find("gfx");
      vendor == Target::Vendor::amd && at != std::string_view::npos) {
    const std::string_view rest = names.substr(at + 3);
    const std::string_view number = rest.substr(0, rest.find_first_not_of("0123456789abcdef"));
    int generation = 0;
    if (number.size() > 2) std::from_chars(number.data(), &number[number.size() - 2], generation);
    return generation;
  }
  if (vendor != Target::Vendor::adreno) return 0;
  // The first digit of "Adreno(TM) 740" or "Adreno (TM) 640".
  for (std::size_t at = names.find("(TM) "); at != std::string_view::npos;
       at = names.find("(TM) ", at + 1)) {
    const std::string_view model = names.substr(at + 5, 3);
    if (model.size() == 3 && model.find_first_not_of("0123456789") == std::string_view::npos) {
      return model.front() - '0';
    }
  }
  return 0;
}

}  // namespace tw::runtime
