// Drives python_peers.py, which describes the conversation.

#include <cstdlib>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <utility>

#include "peers/child_process.hpp"
#include "peers/peer.hpp"

namespace bench {
namespace {

using Json = nlohmann::ordered_json;

/// A Python process, which takes one task after another: importing PyTorch takes seconds.
struct Server {
  std::unique_ptr<ChildProcess> child;
  bool is_at_task = false;
  bool has_failed = false;

  Json read_answer() {
    const std::optional<std::string> line = child->read_line();
    Json answer = line ? Json::parse(*line) : Json{{"error", "its process has stopped"}};
    has_failed = answer.contains("error");
    if (has_failed) throw std::runtime_error{answer["error"].get<std::string>()};
    return answer;
  }
};

/// The process of the peer `name`, ready for a task. Its child is null if there is no Python.
Server& server_of(const std::string& name, const std::string& script) {
  static std::map<std::string, Server> servers;
  Server& server = servers[name];
  if (!server.child || server.has_failed) server = {ChildProcess::start({"python3", script})};
  if (std::exchange(server.is_at_task, false))
    server.child->write_line(Json{{"done", true}}.dump());
  return server;
}

class PythonPeer final : public Peer {
 public:
  PythonPeer(Server& server, PythonTask task) : server_{server}, task_{std::move(task)} {
    server_.is_at_task = true;
    for (const Matrix* operand : task_.operands) server_.child->write(operand->bytes());
    description_ = server_.read_answer().at("description").get<std::string>();
  }

  [[nodiscard]] std::string description() const override { return description_; }

  double run(int repeats) override {
    server_.child->write_line(Json{{"run", repeats}}.dump());
    return server_.read_answer().at("seconds").get<double>();
  }

  [[nodiscard]] Matrix result() const override {
    Matrix matrix =
        Matrix::poisoned(task_.type.value_or(task_.operands[0]->type()), task_.rows, task_.columns);
    server_.child->write_line(Json{{"result", true}}.dump());
    if (server_.read_answer().at("bytes").get<std::size_t>() != matrix.bytes().size()) {
      throw std::runtime_error{"its result has the wrong size"};
    }
    server_.child->read(matrix.bytes());
    return matrix;
  }

 private:
  Server& server_;
  PythonTask task_;
  std::string description_;
};

}  // namespace

std::string script_path() {
  const char* chosen = std::getenv("TILEWRIGHT_PYTHON_PEERS");
  return chosen != nullptr ? chosen : TW_PYTHON_PEERS;
}

Rival python_rival(const std::string& name, const tw::Device& device, const Options& options,
                   const PythonTask& task) {
  const auto open = [=]() -> std::unique_ptr<Peer> {
    const bool is_nvidia = device.target().has_inline_ptx;
    if (!is_nvidia && device.target().kind != tw::Target::Kind::cpu) return nullptr;
    const std::string script = script_path();
    if (!std::filesystem::exists(script)) {
      throw std::runtime_error{script + " is missing: set TILEWRIGHT_PYTHON_PEERS to its path"};
    }
    Server& server = server_of(name, script);
    if (!server.child) return nullptr;

    Json request{{"peer", name},
                 {"benchmark", options.name},
                 {"kernel", options.kernel},
                 {"gpu", is_nvidia ? Json(device.name()) : Json(nullptr)},
                 {"dtype", tw::name_of(options.type)},
                 {"shape", options.shape},
                 {"causal", options.causal},
                 {"transpose_b", options.transpose_b}};
    for (const Matrix* operand : task.operands) {
      request["operands"].push_back(
          {operand->rows(), operand->columns(), tw::name_of(operand->type())});
    }
    server.child->write_line(request.dump());
    if (!server.read_answer().at("present").get<bool>()) return nullptr;
    return std::make_unique<PythonPeer>(server, task);
  };
  return {name, open};
}

}  // namespace bench
