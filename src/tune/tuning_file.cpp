#include "tune/tuning_file.hpp"

#include <system_error>

#include "runtime/system/system.hpp"
#include "support/diagnostics.hpp"
#include "tune/files.hpp"

namespace tw::tune {

// The path is made absolute, since the program may change its directory later.
TuningFile::TuningFile(const std::filesystem::path& path, SourceLocation location)
    : path_{path.empty() ? path : std::filesystem::absolute(path)} {
  reload(location);
}

void TuningFile::reload(SourceLocation location) {
  const std::scoped_lock lock{mutex_};
  if (!path_.empty()) document_ = read(location);
}

Entry TuningFile::get(const Key& key) const {
  const std::scoped_lock lock{mutex_};
  return document_.get(key);
}

std::vector<Key> TuningFile::keys() const {
  const std::scoped_lock lock{mutex_};
  return document_.keys();
}

Entry TuningFile::update(const Key& key, const std::function<void(Entry&)>& change,
                         SourceLocation location) {
  const auto apply = [&](Document& document) {
    Entry entry = document.get(key);
    change(entry);
    document.set(key, entry);
  };
  const std::scoped_lock lock{mutex_};
  if (path_.empty()) {
    apply(document_);
    return document_.get(key);
  }
  try {
    runtime::system::FileLock file{prepare_to_replace(path_)};
    Document document = read(location);
    apply(document);
    file.replace(document.text());
    document_ = std::move(document);
    return document_.get(key);
  } catch (const Flaw& flaw) {
    report(flaw, location);
  } catch (const std::system_error& error) {
    fail(location, "the tuning file {} cannot be saved: {}", path_.string(),
         error.code().message());
  }
}

void TuningFile::reject(const Key& key, const std::string& problem, SourceLocation location) const {
  report({Document::place_of_configuration(key), problem}, location);
}

Document TuningFile::read(SourceLocation location) const try {
  const std::optional<std::string> text = read_whole(path_);
  return text ? Document{*text} : Document{};
} catch (const Flaw& flaw) {
  report(flaw, location);
} catch (const std::system_error& error) {
  fail(location, "the tuning file {} cannot be read: {}", path_.string(), error.code().message());
}

void TuningFile::report(const Flaw& flaw, SourceLocation location) const {
  fail(location, "the tuning file {}, at {}: {}", path_.empty() ? "in memory" : path_.string(),
       flaw.place, flaw.problem);
}

}  // namespace tw::tune
