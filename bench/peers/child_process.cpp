#include "peers/child_process.hpp"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <stdexcept>
#include <system_error>

namespace bench {
namespace {

/// Calls `move_some` until it has moved all of `bytes`. Gives whether it did.
bool move_all(auto bytes, const auto& move_some) {
  while (!bytes.empty()) {
    const ssize_t moved = move_some(bytes.data(), bytes.size());
    if (moved < 0 && errno == EINTR) continue;
    if (moved <= 0) return false;
    bytes = bytes.subspan(moved);
  }
  return true;
}

bool receive(int channel, std::span<std::byte> bytes) {
  return move_all(bytes, [&](void* to, std::size_t size) { return recv(channel, to, size, 0); });
}

}  // namespace

std::unique_ptr<ChildProcess> ChildProcess::start(std::vector<std::string> command) {
  // Unlike a pipe, a socket can be written with no signal if the other end has gone.
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw std::system_error{errno, std::generic_category(), "socketpair"};
  }
  const auto [ours, theirs] = ends;

  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, theirs, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, theirs, STDOUT_FILENO);
  pid_t id = 0;
  const int status = posix_spawnp(&id, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(theirs);
  if (status == 0) return std::make_unique<ChildProcess>(id, ours);
  close(ours);
  if (status == ENOENT) return nullptr;
  throw std::system_error{status, std::generic_category(), "cannot start " + command[0]};
}

ChildProcess::~ChildProcess() {
  close(channel_);
  waitpid(id_, nullptr, 0);
}

void ChildProcess::write(std::span<const std::byte> bytes) const {
  const auto send_some = [&](const void* from, std::size_t size) {
    return send(channel_, from, size, MSG_NOSIGNAL);
  };
  if (!move_all(bytes, send_some)) throw std::runtime_error{"its process has stopped"};
}

void ChildProcess::write_line(const std::string& line) const {
  const std::string whole = line + '\n';
  write(std::as_bytes(std::span{whole}));
}

void ChildProcess::read(std::span<std::byte> bytes) const {
  if (!receive(channel_, bytes)) throw std::runtime_error{"its process has stopped"};
}

std::optional<std::string> ChildProcess::read_line() const {
  std::string line;
  for (std::byte letter{}; receive(channel_, {&letter, 1}); line += static_cast<char>(letter)) {
    if (letter == std::byte{'\n'}) return line;
  }
  return std::nullopt;
}

}  // namespace bench
