#include "runtime/cache/programs.hpp"

#include <exception>

#include "runtime/cache/folder.hpp"

namespace tw::runtime::cache {
namespace {

/// Beyond this many programs, those that no launcher holds are released.
constexpr std::size_t most_programs = 512;

/// The binary is empty if the program has none.
Entry entry_of(Programs::Cached& cached) {
  const std::scoped_lock lock{cached.mutex};
  return {cached.key, cached.program ? cached.program->binary() : Bytes{}};
}

}  // namespace

Programs::Programs(Backend& backend) : backend_{backend}, folder_{folder_from_environment()} {}

std::shared_ptr<Programs::Cached> Programs::get(const GeneratedKernel& code) {
  std::shared_ptr<Cached> cached = find_or_add(key_of(backend_.info(), code.source()));
  const std::scoped_lock lock{cached->mutex};
  if (cached->program) return cached;
  cached->program = load(code, cached->key);
  if (cached->program) {
    ++loaded_;
  } else {
    cached->program = backend_.build(code);
    cached->is_new = true;
    ++compiled_;
  }
  return cached;
}

std::shared_ptr<const Fence> Programs::launch_new(const std::shared_ptr<Cached>& cached,
                                                  Dispatch dispatch) {
  // Only a timed launch can tell at once that it has finished.
  dispatch.completion = Completion::timed;
  std::shared_ptr<const Fence> fence = cached->program->launch(dispatch);
  if (!dispatch.runs_setup && cached->is_new.exchange(false)) {
    const std::scoped_lock lock{mutex_};
    if (is_on(folder_)) {
      unsaved_.emplace_back(cached, fence);
      has_unsaved_ = true;
    }
  }
  return fence;
}

void Programs::save_finished() noexcept {
  try {
    for (const std::shared_ptr<Cached>& cached : take_finished()) {
      if (const Entry entry = entry_of(*cached); !entry.binary.empty()) write(folder(), entry);
    }
  } catch (const std::exception&) {
    return;  // A failed save only costs the next process a compilation.
  }
}

void Programs::set_folder(CacheFolder folder) {
  const std::scoped_lock lock{mutex_};
  folder_ = std::move(folder);
}

CacheFolder Programs::folder() const {
  const std::scoped_lock lock{mutex_};
  return folder_;
}

Bytes Programs::export_all() {
  std::unique_lock lock{mutex_};
  const std::map<Key, std::shared_ptr<Cached>> programs = programs_;
  lock.unlock();

  Bytes all;
  for (const auto& [key, cached] : programs) {
    const Entry entry = entry_of(*cached);
    if (entry.binary.empty()) continue;
    const Bytes bytes = encode(entry);
    all.insert(all.end(), bytes.begin(), bytes.end());
  }
  return all;
}

int Programs::import_all(std::span<const std::byte> bytes) {
  const std::scoped_lock lock{mutex_};
  int count = 0;
  while (std::optional<Entry> entry = decode(bytes)) {
    imported_[entry->key] = std::move(entry->binary);
    ++count;
  }
  return count;
}

std::shared_ptr<Programs::Cached> Programs::find_or_add(const Key& key) {
  const std::scoped_lock lock{mutex_};
  if (programs_.size() >= most_programs && !programs_.contains(key)) forget_oldest_unused();
  std::shared_ptr<Cached>& cached = programs_[key];
  if (!cached) {
    cached = std::make_shared<Cached>();
    cached->key = key;
  }
  cached->last_use = ++uses_;
  return cached;
}

void Programs::forget_oldest_unused() {
  const Cached* oldest = nullptr;
  for (const auto& [key, cached] : programs_) {
    const bool is_older = oldest == nullptr || cached->last_use < oldest->last_use;
    if (cached.use_count() == 1 && is_older) oldest = cached.get();
  }
  if (oldest != nullptr) programs_.erase(Key{oldest->key});
}

std::unique_ptr<Program> Programs::load(const GeneratedKernel& code, const Key& key) {
  std::unique_lock lock{mutex_};
  const auto found = imported_.find(key);
  const Bytes imported = found != imported_.end() ? found->second : Bytes{};
  lock.unlock();

  if (!imported.empty()) {
    if (std::unique_ptr<Program> program = backend_.load(code, imported)) return program;
  }
  const std::optional<Bytes> stored = read(folder(), key);
  return stored && !stored->empty() ? backend_.load(code, *stored) : nullptr;
}

std::vector<std::shared_ptr<Programs::Cached>> Programs::take_finished() {
  const std::scoped_lock lock{mutex_};
  std::vector<std::shared_ptr<Cached>> finished;
  std::erase_if(unsaved_, [&](const FirstLaunch& launch) {
    if (!launch.second->has_finished()) return false;
    finished.push_back(launch.first);
    return true;
  });
  has_unsaved_ = !unsaved_.empty();
  return finished;
}

}  // namespace tw::runtime::cache
