// Launches a kernel with the configuration that a tuning file has for the class of its arguments.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <optional>
#include <set>
#include <sstream>

#include "aot/host_function.hpp"
#include "support/packing.hpp"
#include "tune/keys.hpp"
#include "tune/search.hpp"
#include "tune/space.hpp"

namespace tw {
namespace aot {
namespace {

/// The C that tests one tensor for a class such as "f32[64,128]:unaligned". There is none if no
/// call can pass such a tensor.
std::optional<std::string> test_for_class(const std::string& name, const ir::Argument& declared,
                                          int position) {
  const std::string start = fmt::format("{}[", name_of(declared.declared_element()));
  const std::size_t end = name.find(']');
  if (!name.starts_with(start) || end == std::string::npos) return std::nullopt;
  Shape extents;
  std::istringstream numbers{name.substr(start.size(), end - start.size())};
  numbers.imbue(std::locale::classic());
  for (std::int64_t extent = 0; numbers >> extent; numbers.ignore()) extents.push_back(extent);

  const TensorFormat format = declared.format.value_or(TensorFormat{});
  const std::string_view rest = std::string_view{name}.substr(end + 1);
  std::string_view facts = "TW_UNIT_STRIDE | TW_ALIGNED";
  if (has_texels(format)) {
    if (rest !=
        fmt::format(":{}", is_image(format) ? name_of(format.storage()) : name_of(format.layout())))
      return std::nullopt;
  } else if (rest == ":strided") {
    facts = "0";
  } else if (rest.ends_with(":unaligned")) {
    facts = "TW_UNIT_STRIDE";
  } else if (!rest.empty() && rest != ":bhwc") {
    return std::nullopt;
  }
  if (rank_of(extents) != declared.type.rank()) return std::nullopt;
  return fmt::format("tw_is_in_class(&v[{}], (const int64_t[]){}, {})", position, c_list(extents),
                     facts);
}

std::optional<std::string> test_for_classes(const HostFunction& function, const std::string& names,
                                            const std::vector<int>& tensors) {
  std::istringstream list{names};
  std::string test = "true";
  std::string name;
  for (const int position : tensors) {
    const auto one =
        list >> name ? test_for_class(name, function.declared(position), position) : std::nullopt;
    if (!one) return std::nullopt;
    test += " && " + *one;
  }
  return list >> name ? std::nullopt : std::optional{test};
}

/// By shape class. As in `Tuner::find`, an entry for the kernel's formula comes first.
std::map<std::string, tune::Key> find_entries(const writer::Emitter& emit,
                                              const tune::TuningFile& file,
                                              const detail::SearchSpace& space,
                                              const Tuned& tuned) {
  const std::string own = tune::name_with_formula(space);
  std::set<std::string> devices;
  std::map<std::string, tune::Key> entries;
  for (const tune::Key& key : file.keys()) {
    if (key.device.find(tuned.device) == std::string::npos || !file.get(key).configuration)
      continue;
    if (key.kernel != own && key.kernel != space.name) continue;
    devices.insert(key.device);
    if (key.kernel == own || !entries.contains(key.shape_class)) entries[key.shape_class] = key;
  }
  if (devices.empty())
    emit.refuse(R"({} has no configuration of "{}" for a device named like "{}")",
                tuned.file.string(), space.name, tuned.device);
  if (devices.size() > 1)
    emit.refuse(R"({} has "{}" for several devices, so name one: {})", tuned.file.string(),
                space.name, fmt::to_string(fmt::join(devices, "; ")));
  return entries;
}

}  // namespace
}  // namespace aot

void HostWriter::launch_tuned(const detail::SearchSpace& space, const HostOperands& operands,
                              const Tuned& tuned, SourceLocation location) {
  const writer::Emitter emit = function_.emitter("launch", location);
  if (!std::filesystem::exists(tuned.file)) emit.refuse("there is no file {}", tuned.file.string());
  const tune::TuningFile file{tuned.file, location};
  std::vector<int> tensors;
  for (const HostOperand& operand : operands) {
    if (const auto* tensor = std::get_if<TensorOperand>(&operand))
      tensors.push_back(function_.position_of(emit, *tensor));
  }
  const auto launch_with = [&](const detail::Settings& settings) -> Body {
    return [&, settings] { launch(space.write(settings), operands, {}, location); };
  };
  std::vector<std::pair<std::string, Body>> cases;
  for (const auto& [names, key] : aot::find_entries(emit, file, space, tuned)) {
    if (const auto test = aot::test_for_classes(function_, names, tensors))
      cases.emplace_back(
          *test, launch_with(tune::configuration_in(file.get(key), file, key, space, location)));
  }
  function_.write_cases(cases, launch_with(tune::defaults_of(space)));
}

}  // namespace tw
