#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

struct llama_model;

namespace chat {

/// The vocabulary of a GGUF file, through llama.cpp, which loads none of the weights.
class Tokenizer {
 public:
  explicit Tokenizer(const std::filesystem::path& path);

  /// Plain text, with whatever the model expects at its start.
  [[nodiscard]] std::vector<int> encode(const std::string& text) const;
  /// A user's turn in the model's chat template, up to where the answer starts.
  [[nodiscard]] std::vector<int> encode_question(const std::string& system,
                                                 const std::string& question) const;
  [[nodiscard]] std::string decode(int token) const;
  [[nodiscard]] bool ends_answer(int token) const;
  [[nodiscard]] int size() const;

 private:
  [[nodiscard]] std::vector<int> tokenize(const std::string& text, bool has_markup) const;

  std::shared_ptr<llama_model> model_;
};

}  // namespace chat
