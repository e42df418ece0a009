#pragma once

#include <functional>
#include <vector>

#include "tune/tuning_file.hpp"

namespace tw::tune {

/// One search's way to its entry. It keeps what that would hold without the search's saves, and
/// with all that other searches and people have changed between them.
class Baseline {
 public:
  Baseline(TuningFile& file, Key key, const Entry& before, SourceLocation location);

  /// As `TuningFile::update`.
  void save(const std::function<void(Entry&)>& change);
  /// Takes every save back.
  void restore();

 private:
  void catch_up(const Entry& found);

  TuningFile& file_;
  Key key_;
  SourceLocation location_;
  Entry without_saves_;
  Entry last_seen_;
  std::vector<StoredTrial> own_trials_;
};

}  // namespace tw::tune
