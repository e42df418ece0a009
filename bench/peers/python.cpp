// Drives python_peers.py, which describes the conversation.

#include <cstdlib>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <utility>

#include "peers/child_process.hpp"
#include "peers/peer.hpp"

namespace bench {
namespace {

using Json = nlohmann::ordered_json;

std::string script_path() {
  const char* chosen = std::getenv("TILEWRIGHT_PYTHON_PEERS");
  return chosen != nullptr ? chosen : TW_PYTHON_PEERS;
}

Json read_answer(const ChildProcess& child) {
  const std::optional<std::string> line = child.read_line();
  if (!line) throw std::runtime_error{"its process has stopped"};
  Json answer = Json::parse(*line);
  if (answer.contains("error")) throw std::runtime_error{answer["error"].get<std::string>()};
  return answer;
}

class PythonPeer final : public Peer {
 public:
  PythonPeer(std::unique_ptr<ChildProcess> child, PythonTask task)
      : child_{std::move(child)}, task_{std::move(task)} {
    for (const Matrix* operand : task_.operands) child_->write(operand->bytes());
    description_ = read_answer(*child_).at("description").get<std::string>();
  }

  [[nodiscard]] std::string description() const override { return description_; }

  double run(int repeats) override {
    child_->write_line(Json{{"run", repeats}}.dump());
    return read_answer(*child_).at("seconds").get<double>();
  }

  [[nodiscard]] Matrix result() const override {
    Matrix matrix =
        Matrix::poisoned(task_.type.value_or(task_.operands[0]->type()), task_.rows, task_.columns);
    child_->write_line(Json{{"result", true}}.dump());
    if (read_answer(*child_).at("bytes").get<std::size_t>() != matrix.bytes().size()) {
      throw std::runtime_error{"its result has the wrong size"};
    }
    child_->read(matrix.bytes());
    return matrix;
  }

 private:
  std::unique_ptr<ChildProcess> child_;
  PythonTask task_;
  std::string description_;
};

}  // namespace

Rival python_rival(const std::string& name, const tw::Device& device, const Options& options,
                   const PythonTask& task) {
  const auto open = [=]() -> std::unique_ptr<Peer> {
    const bool is_nvidia = device.target().has_inline_ptx;
    if (!is_nvidia && device.target().kind != tw::Target::Kind::cpu) return nullptr;
    const std::string script = script_path();
    if (!std::filesystem::exists(script)) {
      throw std::runtime_error{script + " is missing: set TILEWRIGHT_PYTHON_PEERS to its path"};
    }
    std::unique_ptr<ChildProcess> child = ChildProcess::start({"python3", script});
    if (!child) return nullptr;

    Json request{{"peer", name},
                 {"benchmark", options.kernel.empty() ? options.name : options.kernel},
                 {"gpu", is_nvidia ? Json(device.name()) : Json(nullptr)},
                 {"dtype", tw::name_of(options.type)},
                 {"shape", options.shape},
                 {"causal", options.causal},
                 {"transpose_b", options.transpose_b}};
    for (const Matrix* operand : task.operands) {
      request["operands"].push_back(
          {operand->rows(), operand->columns(), tw::name_of(operand->type())});
    }
    child->write_line(request.dump());
    if (!read_answer(*child).at("present").get<bool>()) return nullptr;
    return std::make_unique<PythonPeer>(std::move(child), task);
  };
  return {name, open};
}

}  // namespace bench
