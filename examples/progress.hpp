#pragma once

#include <fmt/format.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>

namespace examples {

/// On standard error: a bar on a terminal, and otherwise a line for each quarter.
class Progress {
 public:
  explicit Progress(std::int64_t total) : total_{total} {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() {
    if (is_line_open_) std::fputc('\n', stderr);
  }

  void operator()(std::int64_t done, std::string_view note = {}) {
    constexpr std::int64_t bar_width = 30;
    constexpr std::string_view erase_rest_of_line = "\x1b[K";
    if (is_terminal_) {
      is_line_open_ = done < total_;
      fmt::print(stderr, "\rProgress  [{:<{}}] {} of {}{}{}{}",
                 std::string(done * bar_width / total_, '#'), bar_width, done, total_, note,
                 erase_rest_of_line, is_line_open_ ? "" : "\n");
    } else if (const std::int64_t quarters = done * 4 / total_; quarters > quarters_) {
      fmt::print(stderr, "Progress  {} of {}{}\n", done, total_, note);
      quarters_ = quarters;
    }
  }

 private:
  bool is_terminal_ = isatty(STDERR_FILENO) != 0;
  bool is_line_open_ = false;
  std::int64_t total_;
  std::int64_t quarters_ = 0;
};

}  // namespace examples
