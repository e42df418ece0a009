#pragma once

#include <map>
#include <memory>
#include <mutex>

namespace tw::kernels {

/// Keeps what a launcher has made for each class of shapes. Any thread may use it.
template <class Key, class Result>
class Memo {
 public:
  /// Calls `make` unless an earlier call has for this key.
  template <class Make>
  const Result& get(const Key& key, const Make& make) {
    const std::scoped_lock lock{mutex_};
    auto known = results_.find(key);
    if (known == results_.end()) known = results_.emplace(key, make()).first;
    return known->second;
  }

 private:
  std::mutex mutex_;
  std::map<Key, Result> results_;
};

/// Keeps what a launcher has chosen for the shapes that it has seen lately. Any thread may use it.
template <class Key, class Choice>
class RecentChoices {
 public:
  template <class Choose>
  std::shared_ptr<const Choice> get(const Key& key, const Choose& choose) {
    const std::scoped_lock lock{mutex_};
    if (const auto known = choices_.find(key); known != choices_.end()) return known->second;
    // Choosing again costs no compile.
    if (choices_.size() == capacity) choices_.clear();
    return choices_.emplace(key, std::make_shared<const Choice>(choose())).first->second;
  }

 private:
  static constexpr std::size_t capacity = 1024;

  std::mutex mutex_;
  std::map<Key, std::shared_ptr<const Choice>> choices_;
};

}  // namespace tw::kernels
