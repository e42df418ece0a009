#include "runtime/device/vendors.hpp"

#include <array>
#include <utility>

namespace tw::runtime {

Target::Vendor vendor_named_by(std::string_view names) {
  using enum Target::Vendor;
  constexpr std::array<std::pair<std::string_view, Target::Vendor>, 11> marks{{
      {"Adreno", adreno},
      {"QUALCOMM", adreno},
      {"Mali", mali},
      {"Immortalis", mali},
      {"PowerVR", powervr},
      {"Imagination", powervr},
      {"NVIDIA", nvidia},
      {"AMD", amd},
      {"Advanced Micro Devices", amd},
      {"Intel", intel},
      {"Apple", apple},
  }};
  for (const auto& [mark, vendor] : marks) {
    if (names.find(mark) != std::string_view::npos) return vendor;
  }
  return other;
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
