#include "compile/report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "ir/signature.hpp"
#include "lower/notes.hpp"
#include "lower/passes.hpp"

namespace tw::compile {
namespace {

using ir::Op;
using ir::Opcode;

std::string describe_instruction(const ir::Function& function, const Op& access) {
  if (!access.has<ir::Flat>()) return "moves one texel at a time";
  const ir::Id tensor = access.operands[0];
  const std::int64_t width = moved_width(function, access);
  const std::int64_t bytes = width * bytes_of(function, function.type(tensor).element);
  std::string text = fmt::format("moves {} byte{} at a time", bytes, bytes > 1 ? "s" : "");
  if (access.get<ir::Flat>().aligned) return text;
  return text + (facts_of(function, tensor).aligned
                     ? ", unaligned: it may not start on a whole vector of at most 16 bytes"
                     : ", unaligned: its tensor's rows are not whole, aligned blocks of 16 bytes");
}

/// A statement has narrower accesses for its tensor's edges, so the widest stands for it.
std::vector<ir::Note> describe_accesses(const ir::Function& function) {
  std::map<std::tuple<std::string_view, unsigned, ir::Id, Opcode>, const Op*> widest;
  const auto width = [&](const Op& op) {
    return op.has<ir::Flat>() ? moved_width(function, op) : 0;
  };
  function.walk([&](ir::Id id) {
    const Op& op = function[id];
    const bool accesses =
        op.has<ir::Flat>() || op.code == Opcode::load_texel || op.code == Opcode::store_texel;
    if (!accesses || function[op.operands[0]].code != Opcode::argument) return;
    const Op*& known =
        widest[{op.location.file_name(), op.location.line(), op.operands[0], op.code}];
    if (known == nullptr || width(op) > width(*known)) known = &op;
  });
  std::vector<ir::Note> notes;
  notes.reserve(widest.size());
  for (const auto& [key, op] : widest)
    notes.push_back(passes::describe_access(function, *op, describe_instruction(function, *op)));
  return notes;
}

/// A line in another file than the kernel's own, such as a helper's, also has that file's name.
std::string describe_line(SourceLocation location, SourceLocation kernel) {
  if (location.line() == 0) return {};
  const std::string_view file = location.file_name();
  if (file == kernel.file_name()) return fmt::format("line {}: ", location.line());
  return fmt::format("{}, line {}: ", file.substr(file.find_last_of("/\\") + 1), location.line());
}

}  // namespace

std::string write_report(const ir::Function& lowered, const Target& target) {
  std::vector<ir::Note> notes = describe_accesses(lowered);
  notes.insert(notes.begin(), lowered.notes.begin(), lowered.notes.end());
  std::ranges::stable_sort(notes, {}, [](const ir::Note& note) {
    return std::pair{std::string_view{note.location.file_name()}, note.location.line()};
  });
  std::string report = fmt::format(
      "{} for {}: groups of {}{}, with {} bytes of local memory\n", lowered.signature->name,
      target.name, fmt::join(lowered.group_size.value_or(std::array{1, 1, 1}), " x "),
      lowered.producer_items > 0 ? fmt::format(" + {}", lowered.producer_items) : "",
      passes::local_bytes(lowered));
  for (const auto& [location, text] : notes)
    report += describe_line(location, lowered.signature->location) + text + "\n";
  return report;
}

}  // namespace tw::compile
