#pragma once

#include <sys/types.h>

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace bench {

/// A program whose standard input and output lead to us. It must exit when its input ends.
class ChildProcess {
 public:
  /// Null if there is no such program.
  [[nodiscard]] static std::unique_ptr<ChildProcess> start(std::vector<std::string> command);

  ChildProcess(pid_t id, int channel) : id_{id}, channel_{channel} {}
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  /// These throw if the child has gone.
  void write(std::span<const std::byte> bytes) const;
  void write_line(const std::string& line) const;
  void read(std::span<std::byte> bytes) const;

  /// Nothing if its output has ended.
  [[nodiscard]] std::optional<std::string> read_line() const;

 private:
  pid_t id_;
  int channel_;
};

}  // namespace bench
