#include "runtime/device/vendors.hpp"

namespace tw::runtime {

Target::Vendor vendor_named_by(std::string_view names) {
  for (const auto& [mark, vendor] : vendor_marks) {
    if (names.find(mark) != std::string_view::npos) return vendor;
  }
  return Target::Vendor::other;
}

int generation_named_by(Target::Vendor vendor, std::string_view names) {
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
