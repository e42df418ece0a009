#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

#include "harness/harness.hpp"
#include "harness/system.hpp"
#include "tilewright/kernel_writer.hpp"
#include "tilewright/tuner.hpp"
#include "tune/files.hpp"

namespace tw::test {

enum class Flaw : std::uint8_t { none, writes_half, empty_tile, bad_source, slightly_off };

struct AddSettings {
  int width = 4;
  Flaw flaw = Flaw::none;
  // The kernel ignores these, so varying them costs no build.
  std::string label = "plain";
  float scale = 1;
  bool unrolls = false;
};

}  // namespace tw::test

BOOST_HANA_ADAPT_STRUCT(tw::test::AddSettings, width, flaw, label, scale, unrolls);

namespace tw::test {

/// `x += 1`, or with two tensors `y = x + 1`.
inline Kernel add_one(const AddSettings& settings, int tensors = 1, DataType type = f32) {
  KernelWriter w{"add_one"};
  const auto x = w.declare_tensor_argument("x", {type, {dynamic}});
  const auto y = tensors == 1 ? x : w.declare_tensor_argument("y", {type, {dynamic}});
  const int width = settings.flaw == Flaw::empty_tile ? 0 : settings.width;
  const auto [i] = w.cover(y, {width});
  if (settings.flaw == Flaw::bad_source) w.raw_code("this is not C;");
  const Value sum = w.load(x, {i}, {settings.flaw == Flaw::writes_half ? width / 2 : width}) + 1;
  w.store(y, settings.flaw == Flaw::slightly_off ? sum * 1.001 : sum, {i});
  return w.emit_kernel();
}

inline Tunable<AddSettings> tunable_add(AddSettings defaults = {}, int tensors = 1,
                                        DataType type = f32) {
  return {"add", std::move(defaults),
          [=](const AddSettings& settings) { return add_one(settings, tensors, type); }};
}

inline std::string replaced(std::string text, std::string_view part, std::string_view by) {
  const std::size_t at = text.find(part);
  REQUIRE(at != std::string::npos);
  return text.replace(at, part.size(), by);
}

/// A folder for one test, and the path of a tuning file in it.
struct TuningFolder {
  TuningFolder() : folder{make_temporary_folder()}, path{folder / "tuning.json"} {}
  TuningFolder(const TuningFolder&) = delete;
  TuningFolder& operator=(const TuningFolder&) = delete;
  ~TuningFolder() { std::filesystem::remove_all(folder); }

  void write(const std::string& text) const { std::ofstream{path, std::ios::binary} << text; }
  [[nodiscard]] std::string text() const { return tune::read_whole(path).value(); }
  [[nodiscard]] bool holds(std::string_view part) const {
    return text().find(part) != std::string::npos;
  }

  std::filesystem::path folder;
  std::filesystem::path path;
  std::string version_1 = tune::read_whole(TW_TUNING_FILES "/version_1.json").value();
};

}  // namespace tw::test
