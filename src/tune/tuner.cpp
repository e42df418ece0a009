#include "tilewright/tuner.hpp"

#include "tune/search.hpp"

namespace tw {

Tuner::Tuner(Device device, const std::filesystem::path& file, SourceLocation location)
    : device_{std::move(device)}, file_{std::make_shared<tune::TuningFile>(file, location)} {}

TuningResult<detail::Settings> Tuner::search(const detail::SearchSpace& space,
                                             const std::vector<Argument>& arguments,
                                             const TuningOptions& options,
                                             SourceLocation location) const {
  return tune::search(device_, *file_, space, arguments, options, location);
}

std::optional<detail::Settings> Tuner::look_up(const detail::SearchSpace& space,
                                               const std::vector<Argument>& arguments,
                                               SourceLocation location) const {
  const tune::Key key = tune::key_in_use(device_, *file_, space, arguments);
  const tune::Entry entry = file_->get(key);
  if (!entry.configuration) return std::nullopt;
  return tune::configuration_in(entry, *file_, key, space, location);
}

}  // namespace tw
