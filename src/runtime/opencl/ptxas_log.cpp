#include "runtime/opencl/ptxas_log.hpp"

#include <fmt/format.h>

#include <sstream>

namespace tw::runtime::opencl {
namespace {

/// Returns "168" for the unit " registers" and the line "Used 168 registers".
std::optional<std::string> amount(const std::string& line, std::string_view unit) {
  const std::size_t end = line.find(unit);
  if (end == std::string::npos || end == 0) return std::nullopt;
  const std::size_t begin = line.find_last_not_of("0123456789", end - 1) + 1;
  if (begin == end) return std::nullopt;
  return line.substr(begin, end - begin);
}

}  // namespace

std::optional<std::string> summarise_ptxas_log(const std::string& log,
                                               std::string_view entry_point) {
  const std::string quoted_name = fmt::format("'{}'", entry_point);
  std::string registers;
  std::string spills;
  std::string advice;
  bool is_ours = false;
  std::istringstream lines{log};
  for (std::string line; std::getline(lines, line);) {
    const auto holds = [&](std::string_view part) { return line.find(part) != std::string::npos; };
    if (holds("Compiling entry function")) {
      is_ours = holds(quoted_name);
    } else if (holds("Performance Loss") || holds("(C75")) {
      advice += line + '\n';
    } else if (const auto count = amount(line, " registers"); count && is_ours) {
      registers = fmt::format("registers: {} for each work-item\n", *count);
    } else if (const auto stored = amount(line, " bytes spill stores");
               stored && is_ours && spills.empty()) {
      spills = fmt::format("spills: {} bytes stored, {} bytes loaded; stack: {} bytes\n", *stored,
                           amount(line, " bytes spill loads").value_or("?"),
                           amount(line, " bytes stack frame").value_or("?"));
    }
  }
  if (registers.empty()) return std::nullopt;
  return registers + spills + advice;
}

}  // namespace tw::runtime::opencl
