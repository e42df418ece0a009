#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "harness/harness.hpp"
#include "runtime/device/driver_faults.hpp"

namespace tw::test {
namespace {

std::string text_of(const std::filesystem::path& file) {
  return (std::ostringstream{} << std::ifstream{file}.rdbuf()).str();
}

TEST_CASE("each known fault has its test, and its row in the manual") {
  const std::filesystem::path root{TILEWRIGHT_SOURCE_ROOT};
  const std::string manual = text_of(root / "docs/drivers.md");
  std::string tests;
  for (const auto& entry : std::filesystem::recursive_directory_iterator{root / "test"}) {
    if (entry.path().extension() == ".cpp") tests += text_of(entry.path());
  }
  for (const runtime::KnownFault& fault : runtime::known_faults()) {
    const std::string row =
        fmt::format("| {} | {} | {} |", fault.driver, fault.symptom, fault.workaround);
    CHECK_MESSAGE(manual.find(row) != std::string::npos, row);
    const std::string heading = fmt::format("\"{}\"", fault.test);
    CHECK_MESSAGE(tests.find(heading) != std::string::npos, heading);
  }
}

}  // namespace
}  // namespace tw::test
