#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tune/entry.hpp"
#include "tune/parse.hpp"

namespace tw::tune {

/// A tuning file's contents, with all that this release does not know of.
class Document {
 public:
  Document();
  /// Checks every entry, whatever its device. Throws a `Flaw`.
  explicit Document(std::string_view text);
  Document(Document&&) noexcept;
  Document& operator=(Document&&) noexcept;
  ~Document();

  /// An empty entry if there is none.
  [[nodiscard]] Entry get(const Key& key) const;
  [[nodiscard]] std::vector<Key> keys() const;
  void set(const Key& key, const Entry& entry);
  /// Throws a `Flaw` if a string that was set is not UTF-8.
  [[nodiscard]] std::string text() const;

  /// How a message names the configuration of an entry.
  [[nodiscard]] static std::string place_of_configuration(const Key& key);

 private:
  std::unique_ptr<Json> root_;
};

}  // namespace tw::tune
