#include <fmt/format.h>
#ifndef _WIN32
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#endif

#include <csignal>
#include <future>
#include <iterator>

#include "harness/comma_locale.hpp"
#include "tune/fixture.hpp"
#include "tune/tuning_file.hpp"

namespace tw::test {
namespace {

namespace fs = std::filesystem;
using tune::Entry;
using tune::Key;
using tune::NamedSettings;
using tune::TuningFile;

const Key known_key{"Some Platform: Some Device", "add", "f32[128]"};
const Key new_key{"New: Device", "add", "f32[128]"};

NamedSettings with_width(std::int64_t width) { return {{"width", width}}; }

void set_width(TuningFile& file, const Key& key, std::int64_t width) {
  file.update(key, [&](Entry& entry) { entry.configuration = with_width(width); }, {});
}

void check_version_1(const fs::path& path) {
  const TuningFile file{path, {}};
  const Entry entry = file.get(known_key);
  const NamedSettings expected{{"width", 2},
                               {"flaw", 0},
                               {"label", std::string{"größer"}},
                               {"scale", 0.25},
                               {"unrolls", true}};
  CHECK(entry.configuration == expected);
  CHECK(!entry.is_edited());
  CHECK(entry.conditions ==
        tune::Conditions{"1.2.3", "f32[100]*[1]+0", "reference, relative 0.001, absolute 0"});
  REQUIRE(entry.trials.size() == 4);
  CHECK(entry.trials[0].trial.outcome == Trial::Outcome::timed);
  CHECK(entry.trials[0].trial.seconds == 0.001234567);
  CHECK(entry.trials[1].trial.outcome == Trial::Outcome::wrong);
  CHECK(entry.trials[1].fingerprint == "00000000000000a2");
  CHECK(entry.trials[2].trial.outcome == Trial::Outcome::failed);
  CHECK(entry.trials[2].trial.reason == "a tile cannot be empty");
  CHECK(entry.trials[3].trial.outcome == Trial::Outcome::unfinished);
  CHECK(file.get({"Other Platform: Other Device", "add", "f32[128]"}).configuration ==
        with_width(7));
}

#ifdef _WIN32

/// With no fork, a thread stands in. The lock does not tell the two apart.
std::shared_future<void> start_process(const std::function<void()>& work) {
  return std::async(std::launch::async, work);
}

int status_of(const std::shared_future<void>& child) {
  child.get();
  return 0;
}

#else

/// Runs `work` in another process, which fails if that throws.
pid_t start_process(const std::function<void()>& work) {
  const pid_t child = fork();
  if (child != 0) return child;
  try {
    work();
  } catch (...) {
    _exit(1);
  }
  _exit(0);
}

int status_of(pid_t child) {
  int status = -1;
  REQUIRE(waitpid(child, &status, 0) == child);
  return status;
}

#endif

TEST_CASE_FIXTURE(TuningFolder, "a version 1 file opens, however an editor has saved it") {
  std::string edited = version_1;
  SUBCASE("as it is") {}
  SUBCASE("with a byte order mark") { edited.insert(0, "\xEF\xBB\xBF"); }
  SUBCASE("with CRLF") {
    edited.clear();
    for (const char letter : version_1) edited += letter == '\n' ? "\r\n" : std::string{letter};
  }
  SUBCASE("with keys in another order") {
    edited = replaced(edited, "\"format\": \"tilewright-tuning\",\n  \"version\": 1,", "");
    edited.insert(edited.rfind('}'), R"(, "version": 1, "format": "tilewright-tuning")");
    edited = replaced(edited, R"("width": 2, "flaw": 0)", R"("flaw": 0, "width": 2)");
  }
  SUBCASE("with other spellings") {
    edited = replaced(replaced(edited, "\"version\": 1", "\"version\": 1.0"), ": 2,", ": 0.2e1,");
    edited = replaced(edited, "größer", R"(gr\u00f6\u00dfer)");
  }
  write(edited);
  check_version_1(path);
  CHECK(text() == edited);
}

TEST_CASE_FIXTURE(TuningFolder, "a save keeps unknown keys, other entries and permissions") {
  version_1 = replaced(version_1, "\"x-owner\"", R"("of_a_later_release": 1, "x-owner")");
  write(version_1);
  fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write);
  const fs::perms permissions = fs::status(path).permissions();
  TuningFile file{path, {}};
  file.update(known_key, [](Entry&) {}, {});
  CHECK(text() == tune::Document{version_1}.text());
  CHECK(holds("\"x-owner\": \"kernels team\""));
  CHECK(holds("\"x-clock\""));
  CHECK(holds("of_a_later_release"));

  set_width(file, new_key, 9);
  check_version_1(path);
  CHECK(TuningFile{path, {}}.get(new_key).configuration == with_width(9));
  CHECK(holds("Every release must open this file"));
  CHECK(fs::status(path).permissions() == permissions);
  CHECK(std::distance(fs::directory_iterator{folder}, {}) == 1);
}

TEST_CASE_FIXTURE(TuningFolder, "a broken or newer file is named with the place, and left alone") {
  const auto with = [&](std::string_view part, std::string_view by) {
    return replaced(version_1, part, by);
  };
  const std::string entry = R"(.devices["Some Platform: Some Device"].add["f32[128]"])";
  const std::vector<std::array<std::string, 3>> cases{
      {"", "line 1, column 1", "empty"},
      {version_1.substr(0, 62), "line 4, column 12", "unexpected end"},
      {with("1,\n", "1\n"), "line 4, column 10", "expected '}'"},
      {with("1,\n", "1, // mine\n"), "line 3, column 17", "syntax error"},
      {with("0.25", "0,25"), "line 9", "syntax error"},
      {with("0.25", "1e999"), "line 9", "overflow"},
      {with("größer", "gr\xF6sser"), "line 9", "UTF-8"},
      {std::string{"\xFF\xFE{\0}\0", 6}, "line 1, column 4", "must be UTF-8"},
      {version_1 + std::string{"\0more", 5}, "line 63, column 1", "zero byte"},
      {with("Other Platform: Other", "Some Platform: Some"), "line 56", "comes twice"},
      {std::string(100'000, '['), "line 1", "nested too deeply"},
      {"[]", "the top level", "expected an object, but found an array"},
      {R"({"name": "a package", "version": 7})", "the top level", "\"format\" is missing"},
      {with("tilewright-tuning", "other"), ".format", "tilewright-tuning"},
      {with("\"version\": 1", "\"version\": 2"), ".version", "needs a newer Tilewright"},
      {with("\"version\": 1", R"("version": "1")"), ".version", "expected 1, but found \"1\""},
      {with("\"devices\"", "\"device\""), "the top level", "\"devices\" is missing"},
      {with("\"configuration\"", "\"config\""), entry, "\"configuration\" is missing"},
      {with("\"width\": 2", "\"width\": null"), entry + ".configuration.width", "found null"},
      {with("\"width\": 7", "\"width\": [7]"), "Other Device", "found an array"},
      {with("\"wrong\"", "\"bad\""), entry + ".search.trials[1].outcome", "one of timed"},
      {with("1234567", "-1"), entry + ".search.trials[0].nanoseconds", "a duration"},
  };
  TuningFile opened_earlier{path, {}};
  for (const auto& each : cases) {
    const std::string name = path.string();
    const std::vector<std::string_view> parts{name, each[1], each[2]};
    write(each[0]);
    check_error([&] { const TuningFile file{path, {}}; }, parts);
    check_error([&] { set_width(opened_earlier, new_key, 1); }, parts);
    CHECK(text() == each[0]);
    CHECK(std::distance(fs::directory_iterator{folder}, {}) == 1);
  }
}

TEST_CASE_FIXTURE(TuningFolder, "processes and threads that save at once lose nothing") {
  write(version_1);
  constexpr int saves = 8;
  const auto save_all = [&](TuningFile& file, int writer) {
    for (int save = 0; save < saves; ++save) {
      set_width(file, {"device", fmt::to_string(writer), fmt::to_string(save)}, save);
    }
  };
  const auto open_and_save = [&](int writer) {
    TuningFile file{path, {}};
    save_all(file, writer);
  };
  const std::array children{start_process([&] { open_and_save(0); }),
                            start_process([&] { open_and_save(1); })};
  {
    TuningFile shared{path, {}};
    auto first = std::async(std::launch::async, [&] { save_all(shared, 2); });
    auto second = std::async(std::launch::async, [&] { save_all(shared, 3); });
    open_and_save(4);
    first.get();
    second.get();
  }
  for (const auto& child : children) CHECK(status_of(child) == 0);

  check_version_1(path);
  const TuningFile file{path, {}};
  for (int writer = 0; writer < 5; ++writer) {
    for (int save = 0; save < saves; ++save) {
      const Key key{"device", fmt::to_string(writer), fmt::to_string(save)};
      CHECK(file.get(key).configuration == with_width(save));
    }
  }
}

TEST_CASE_FIXTURE(TuningFolder, "the host's locale does not reach a tuning file") {
  const auto save = [&] {
    write(version_1);
    TuningFile file{path, {}};
    file.update(new_key,
                [](Entry& entry) { entry.configuration = {{"big", 1234567}, {"small", 1234.5}}; },
                {});
    check_version_1(path);
    return text();
  };
  const std::string classic = save();
  CHECK(holds("\"small\": 1234.5"));
  const CommaLocale comma;
  CHECK(save() == classic);
}

#ifndef _WIN32  // These need the links and limits of POSIX.

TEST_CASE_FIXTURE(TuningFolder, "a tuning file may be behind a link or in a new folder") {
  fs::create_symlink("not/yet/real.json", path);
  TuningFile file{path, {}};
  set_width(file, new_key, 3);
  CHECK(fs::is_symlink(path));
  CHECK(TuningFile{folder / "not/yet/real.json", {}}.get(new_key).configuration == with_width(3));

  check_error([&] { const TuningFile not_a_file{folder, {}}; }, {folder.string(), "directory"});
  TuningFile below_a_file{folder / "not/yet/real.json/tuning.json", {}};
  check_error([&] { set_width(below_a_file, new_key, 1); }, {"real.json", "cannot be saved"});
}

TEST_CASE_FIXTURE(TuningFolder, "a save that is cut short costs nothing") {
  write(version_1);
  TuningFile file{path, {}};
  const auto save_with_little_room = [&](void (*on_limit)(int)) {
    return status_of(start_process([&] {
      const rlimit bytes{1000, 1000};
      setrlimit(RLIMIT_FSIZE, &bytes);
      std::signal(SIGXFSZ, on_limit);
      set_width(file, new_key, 1);
    }));
  };
  const int refused = save_with_little_room(SIG_IGN);
  CHECK(WEXITSTATUS(refused) == 1);
  CHECK(text() == version_1);

  const int killed = save_with_little_room([](int) { std::raise(SIGKILL); });
  CHECK(WTERMSIG(killed) == SIGKILL);
  CHECK(fs::file_size(folder / "tuning.json.lock") == 1000);
  CHECK(text() == version_1);

  set_width(file, new_key, 2);
  check_version_1(path);
  CHECK(std::distance(fs::directory_iterator{folder}, {}) == 1);
}

#endif

}  // namespace
}  // namespace tw::test
