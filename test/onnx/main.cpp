// Runs the nodes that run.py describes, one for each line of JSON. A tensor is a type, a shape and
// a file of its bytes. It answers each with a line, which is empty unless the node was refused.
#include <fstream>
#include <iostream>

#include "node.hpp"

namespace {

tw::DataType type_named(const std::string& name) {
  for (int number = 0; number <= static_cast<int>(tw::f8e8m0); ++number) {
    if (name_of(static_cast<tw::DataType>(number)) == name)
      return static_cast<tw::DataType>(number);
  }
  throw std::invalid_argument{"there is no type " + name};
}

std::vector<std::optional<tw::Tensor>> upload(const tw::Device& device,
                                              const nlohmann::json& tensors) {
  std::vector<std::optional<tw::Tensor>> uploaded(tensors.size());
  for (std::size_t number = 0; number < tensors.size(); ++number) {
    const nlohmann::json& tensor = tensors[number];
    if (tensor.is_null()) continue;
    const tw::DataType type = type_named(tensor["type"]);
    std::ifstream file{tensor["file"].get<std::string>(), std::ios::binary};
    const std::string bytes{std::istreambuf_iterator{file}, {}};
    uploaded[number] =
        device.upload(type, std::as_bytes(std::span{bytes}), tensor["shape"].get<tw::Shape>());
  }
  return uploaded;
}

void run(const tw::Device& device, const onnx::Operators& operators,
         const nlohmann::json& request) {
  const onnx::Node node{device, request["operator"], request["attributes"],
                        upload(device, request["inputs"]), upload(device, request["outputs"])};
  operators.at(node.name)(node);
  for (std::size_t number = 0; number < node.outputs.size(); ++number) {
    if (!node.outputs[number]) continue;
    const std::vector<std::byte> bytes = node.output(number).download_packed();
    std::ofstream{request["outputs"][number]["file"].get<std::string>(), std::ios::binary}.write(
        reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
  }
}

}  // namespace

int main() try {
  const tw::Device device = tw::Device::best();
  onnx::Operators operators = onnx::elementwise_operators();
  for (const auto more : {onnx::line_operators, onnx::picture_operators, onnx::product_operators})
    operators.merge(more());
  for (std::string line; std::getline(std::cin, line); std::cout << '\n' << std::flush) {
    try {
      run(device, operators, nlohmann::json::parse(line));
    } catch (const std::exception& error) {
      std::cout << nlohmann::json(error.what());
    }
  }
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
