#pragma once

#include <map>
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

}  // namespace tw::kernels
