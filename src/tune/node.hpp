#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tune/parse.hpp"

namespace tw::tune {

/// As in jq: .devices["a b"].kernel
[[nodiscard]] inline std::string path_to(const std::string& parent, const std::string& key) {
  const bool is_plain = !key.empty() && std::ranges::all_of(key, [](char letter) {
    return letter == '_' || (letter >= 'a' && letter <= 'z');
  });
  return is_plain ? fmt::format("{}.{}", parent, key)
                  : fmt::format("{}[{}]", parent, Json(key).dump());
}

/// A value in the file, which knows its place.
struct Node {
  const Json& json;
  std::string path{};

  void require(bool holds, std::string_view wanted) const {
    if (holds) return;
    const std::string found = json.is_structured() ? fmt::format("an {}", json.type_name())  //
                                                   : json.dump();
    throw Flaw{place(), fmt::format("expected {}, but found {}", wanted, found)};
  }
  [[nodiscard]] std::string place() const { return path.empty() ? "the top level" : path; }

  [[nodiscard]] std::vector<std::pair<std::string, Node>> members() const {
    require(json.is_object(), "an object");
    std::vector<std::pair<std::string, Node>> all;
    for (const auto& [key, value] : json.items()) {
      all.emplace_back(key, Node{value, path_to(path, key)});
    }
    return all;
  }
  [[nodiscard]] std::vector<Node> elements() const {
    require(json.is_array(), "an array");
    std::vector<Node> all;
    for (const Json& value : json) all.push_back({value, fmt::format("{}[{}]", path, all.size())});
    return all;
  }
  [[nodiscard]] std::optional<Node> find(const std::string& key) const {
    require(json.is_object(), "an object");
    const auto found = json.find(key);
    if (found == json.end()) return std::nullopt;
    return Node{*found, path_to(path, key)};
  }
  [[nodiscard]] Node at(const std::string& key) const {
    if (const std::optional<Node> found = find(key)) return *found;
    throw Flaw{place(), fmt::format("the key \"{}\" is missing", key)};
  }
  /// Empty if the key is missing.
  [[nodiscard]] std::string text_at(const std::string& key) const {
    const std::optional<Node> found = find(key);
    if (!found) return {};
    found->require(found->json.is_string(), "a string");
    return found->json;
  }
};

}  // namespace tw::tune
