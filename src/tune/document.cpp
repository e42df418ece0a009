#include "tune/document.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "tune/node.hpp"
#include "tune/space.hpp"

namespace tw::tune {
namespace {

constexpr std::string_view format_name = "tilewright-tuning";
constexpr int format_version = 1;
/// In the order of `Trial::Outcome`.
constexpr std::array<std::string_view, 4> outcome_names{"timed", "failed", "wrong", "unfinished"};

Setting read_setting(const Node& node) {
  const Json& json = node.json;
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_string()) return json.get<std::string>();
  node.require(json.is_number(), "a number, a string, true or false");
  const bool is_huge = json.is_number_unsigned() &&
                       json.get<std::uint64_t>() > std::numeric_limits<std::int64_t>::max();
  if (json.is_number_float() || is_huge) return normalised(json.get<double>());
  return json.get<std::int64_t>();
}

NamedSettings read_settings(const Node& node) {
  NamedSettings settings;
  for (const auto& [key, value] : node.members()) settings.emplace(key, read_setting(value));
  return settings;
}

StoredTrial read_trial(const Node& node) {
  const std::ptrdiff_t outcome =
      std::ranges::find(outcome_names, node.text_at("outcome")) - outcome_names.begin();
  node.at("outcome").require(outcome < std::ssize(outcome_names),
                             fmt::format("one of {}", fmt::join(outcome_names, ", ")));
  Trial trial{.description = {},
              .outcome = static_cast<Trial::Outcome>(outcome),
              .reason = node.text_at("reason")};
  if (trial.outcome == Trial::Outcome::timed) {
    const Node time = node.at("nanoseconds");
    time.require(time.json.is_number() && time.json >= 0 && time.json < 1e18, "a duration");
    trial.seconds = time.json.get<double>() / 1e9;
  }
  return {read_settings(node.at("configuration")), node.text_at("fingerprint"), trial};
}

Entry read_entry(const Node& node) {
  Entry entry;
  const std::optional<Node> search = node.find("search");
  // Only a search that has no result yet lacks a configuration.
  if (!search || search->find("winner") || node.find("configuration")) {
    entry.configuration = read_settings(node.at("configuration"));
  }
  if (!search) return entry;
  if (const auto winner = search->find("winner")) entry.winner = read_settings(*winner);
  entry.conditions = {search->text_at("driver"), search->text_at("tensors"),
                      search->text_at("check")};
  if (const auto trials = search->find("trials")) {
    for (const Node& trial : trials->elements()) entry.trials.push_back(read_trial(trial));
  }
  return entry;
}

void check_heading(const Node& root) {
  const Node format = root.at("format");
  format.require(format.json == format_name, fmt::format("\"{}\"", format_name));
  const Node version = root.at("version");
  if (version.json.is_number() && version.json > format_version) {
    throw Flaw{version.place(),
               fmt::format("version {} needs a newer Tilewright; this one reads version {}",
                           version.json.dump(), format_version)};
  }
  version.require(version.json == format_version, fmt::to_string(format_version));
}

/// Leaves settings that have not changed as they are, and puts others first, for the reader.
void write_settings(Json& parent, const char* key, const std::optional<NamedSettings>& settings) {
  if (parent.contains(key) && read_settings({parent[key]}) == settings) return;
  parent.erase(key);
  if (!settings) return;
  Json reordered{{key, Json::object()}};
  for (const auto& [member, setting] : *settings) {
    reordered[key][member] = std::visit([](const auto& value) { return Json(value); }, setting);
  }
  reordered.update(parent);
  parent = std::move(reordered);
}

void write_trial(Json& json, const StoredTrial& stored) {
  const Trial& trial = stored.trial;
  write_settings(json, "configuration", stored.configuration);
  json["fingerprint"] = stored.fingerprint;
  json["outcome"] = outcome_names.at(static_cast<std::size_t>(trial.outcome));
  if (trial.outcome == Trial::Outcome::timed) {
    json["nanoseconds"] = std::llround(trial.seconds * 1e9);
  } else {
    json.erase("nanoseconds");
  }
  if (trial.reason.empty()) {
    json.erase("reason");
  } else {
    json["reason"] = as_utf8(trial.reason);
  }
}

void write_search(Json& search, const Entry& entry) {
  search["driver"] = entry.conditions.driver;
  search["tensors"] = entry.conditions.tensors;
  search["check"] = entry.conditions.check;
  write_settings(search, "winner", entry.winner);

  std::map<NamedSettings, Json> before;
  for (const Json& trial : search["trials"]) {
    before[read_settings({trial["configuration"]})] = trial;
  }
  Json& trials = search["trials"] = Json::array();
  for (const StoredTrial& stored : entry.trials) {
    const auto known = before.find(stored.configuration);
    trials.push_back(known == before.end() ? Json::object() : known->second);
    write_trial(trials.back(), stored);
  }
}

template <class Visit>
void for_each_entry(const Node& root, const Visit& visit) {
  for (const auto& [device, kernels] : root.at("devices").members()) {
    for (const auto& [kernel, classes] : kernels.members()) {
      for (const auto& [shape_class, entry] : classes.members())
        visit({device, kernel, shape_class}, entry);
    }
  }
}

}  // namespace

Document::Document()
    : root_{std::make_unique<Json>(Json{
          {"format", format_name}, {"version", format_version}, {"devices", Json::object()}})} {}

Document::Document(std::string_view text) : root_{std::make_unique<Json>(parse(text))} {
  const Node root{*root_};
  check_heading(root);
  for_each_entry(root, [](const Key& /*key*/, const Node& entry) { read_entry(entry); });
}

std::vector<Key> Document::keys() const {
  std::vector<Key> keys;
  for_each_entry({*root_}, [&](const Key& key, const Node& /*entry*/) { keys.push_back(key); });
  return keys;
}

Document::Document(Document&&) noexcept = default;
Document& Document::operator=(Document&&) noexcept = default;
Document::~Document() = default;

Entry Document::get(const Key& key) const {
  const Json* json = &root_->at("devices");
  for (const std::string& part : {key.device, key.kernel, key.shape_class}) {
    if (!json->contains(part)) return {};
    json = &json->at(part);
  }
  return read_entry({*json});
}

void Document::set(const Key& key, const Entry& entry) {
  Json& json = (*root_)["devices"][key.device][key.kernel][key.shape_class];
  if (json.is_null()) json = Json::object();
  write_settings(json, "configuration", entry.configuration);
  write_search(json["search"], entry);
}

std::string Document::text() const try {
  return root_->dump(2) + '\n';
} catch (const Json::type_error&) {
  throw Flaw{"a configuration", "one of its strings is not UTF-8"};
}

std::string Document::place_of_configuration(const Key& key) {
  return path_to(path_to(path_to(".devices", key.device), key.kernel), key.shape_class) +
         ".configuration";
}

}  // namespace tw::tune
