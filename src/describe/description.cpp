#include <fmt/ranges.h>

#include <set>
#include <system_error>

#include "describe/fields.hpp"
#include "support/diagnostics.hpp"
#include "target/features.hpp"
#include "tilewright/target_description.hpp"
#include "tune/files.hpp"
#include "tune/node.hpp"

namespace tw {
namespace describe {
namespace {

using Names = std::initializer_list<std::string_view>;
using tune::Node;

constexpr std::string_view description_format = "tilewright-target";
constexpr int description_version = 1;

class FieldWriter {
 public:
  void text(const char* key, const std::string& value) { json[key] = tune::as_utf8(value); }
  void flag(const char* key, bool value) { json[key] = value; }
  void number(const char* key, std::int64_t value, Range /*range*/) { json[key] = value; }
  void numbers(const char* key, const auto& values, Range /*range*/) { json[key] = values; }
  void choice(const char* key, auto value, Names names) {
    const auto position = static_cast<std::size_t>(value);
    if (position >= names.size()) fail({}, "a target's {} has no value numbered {}", key, position);
    json[key] = names.begin()[position];
  }
  void object(const char* key, const auto& visit) {
    FieldWriter inner;
    visit(inner);
    json[key] = std::move(inner.json);
  }

  tune::Json json = tune::Json::object();
};

class FieldReader {
 public:
  explicit FieldReader(Node node) : node_{std::move(node)} {}

  void text(const char* key, std::string& value) {
    const Node node = take(key);
    node.require(node.json.is_string(), "a string");
    value = node.json.get<std::string>();
  }
  void flag(const char* key, bool& value) {
    const Node node = take(key);
    node.require(node.json.is_boolean(), "true or false");
    value = node.json.get<bool>();
  }
  void number(const char* key, auto& value, Range range) { read_number(take(key), value, range); }
  void numbers(const char* key, auto& values, Range range) {
    const Node node = take(key);
    const std::vector<Node> all = node.elements();
    if (all.size() != values.size()) {
      throw tune::Flaw{node.place(),
                       fmt::format("expected {} numbers, but found {}", values.size(), all.size())};
    }
    for (std::size_t each = 0; each < all.size(); ++each)
      read_number(all[each], values.at(each), range);
  }
  template <class Enum>
  void choice(const char* key, Enum& value, Names names) {
    const Node node = take(key);
    const auto* found =
        std::ranges::find(names, node.json.is_string() ? node.json.get<std::string>() : "");
    node.require(found != names.end(), fmt::format("one of {}", fmt::join(names, ", ")));
    value = static_cast<Enum>(found - names.begin());
  }
  void object(const char* key, const auto& visit) {
    FieldReader inner{take(key)};
    visit(inner);
    inner.refuse_the_rest();
  }

  Node take(const char* key) {
    taken_.emplace(key);
    return node_.at(key);
  }
  void refuse_the_rest() const {
    for (const auto& [key, member] : node_.members()) {
      if (!taken_.contains(key)) throw tune::Flaw{member.place(), "there is no such field"};
    }
  }

 private:
  template <class Number>
  static void read_number(const Node& node, Number& value, Range range) {
    const double number = node.json.is_number_integer() ? node.json.get<double>() : -1;
    node.require(
        number >= static_cast<double>(range.least) && number <= static_cast<double>(range.most),
        fmt::format("a whole number from {} to {}", range.least, range.most));
    value = node.json.get<Number>();
  }

  Node node_;
  std::set<std::string> taken_;
};

Target read_description(std::string_view text, std::string_view origin, SourceLocation location) {
  Target target;
  try {
    const tune::Json json = tune::parse(text);
    FieldReader reader{Node{json}};
    const Node format = reader.take("format");
    format.require(format.json == description_format, fmt::format("\"{}\"", description_format));
    const Node version = reader.take("version");
    version.require(version.json == description_version, "1, which is all that this release reads");
    for_each_field(target, reader);
    reader.refuse_the_rest();
    target::check_description(target);
  } catch (const tune::Flaw& flaw) {
    fail(location, "{}, at {}: {}", origin, flaw.place, flaw.problem);
  } catch (const Error& error) {
    fail(location, "{}: {}", origin, error.what());
  }
  return target;
}

/// If `text` starts with the mark of little-endian UTF-16, writes its other letters as JSON's
/// escapes.
std::string without_utf16(std::string text) {
  if (!text.starts_with("\xff\xfe")) return text;
  std::string narrow;
  for (std::size_t at = 2; at + 1 < text.size(); at += 2) {
    const unsigned unit =
        static_cast<unsigned char>(text[at]) | static_cast<unsigned char>(text[at + 1]) << 8U;
    narrow += unit < 0x80 ? std::string{text[at]} : fmt::format("\\u{:04x}", unit);
  }
  return narrow;
}

}  // namespace
}  // namespace describe

std::string describe_target(const Target& target) {
  describe::FieldWriter writer;
  writer.json["format"] = describe::description_format;
  writer.json["version"] = describe::description_version;
  describe::for_each_field(target, writer);
  return writer.json.dump(2) + "\n";
}

Target parse_target(std::string_view description, SourceLocation location) {
  return describe::read_description(description, "the target's description", location);
}

Target load_target(const std::filesystem::path& file, SourceLocation location) {
  const std::string origin = "the target's description " + file.string();
  std::optional<std::string> text;
  try {
    text = tune::read_whole(file);
  } catch (const std::system_error& error) {
    fail(location, "{} cannot be read: {}", origin, error.code().message());
  }
  if (!text) fail(location, "{} does not exist", origin);
  return describe::read_description(describe::without_utf16(*std::move(text)), origin, location);
}

}  // namespace tw
