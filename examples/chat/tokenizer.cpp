#include "tokenizer.hpp"

#include <llama.h>

#include <stdexcept>

#include "gguf_file.hpp"

namespace chat {
namespace {

const llama_vocab* vocabulary_of(const std::shared_ptr<llama_model>& model) {
  return llama_model_get_vocab(model.get());
}

int length_of(const auto& buffer) { return static_cast<int>(buffer.size()); }

}  // namespace

Tokenizer::Tokenizer(const std::filesystem::path& path) {
  llama_model_params options = llama_model_default_params();
  options.vocab_only = true;
  take_library_errors();
  model_ = {llama_model_load_from_file(path.c_str(), options), llama_model_free};
  if (!model_ || llama_vocab_type(vocabulary_of(model_)) == LLAMA_VOCAB_TYPE_NONE)
    throw std::runtime_error{path.string() + ": it has no usable tokenizer. " +
                             take_library_errors()};
}

std::vector<int> Tokenizer::encode(const std::string& text) const { return tokenize(text, false); }

std::vector<int> Tokenizer::encode_question(const std::string& system,
                                            const std::string& question) const {
  const char* format = llama_model_chat_template(model_.get(), nullptr);
  if (format == nullptr) return encode(question);
  std::vector<llama_chat_message> turns{{"user", question.c_str()}};
  if (!system.empty()) turns.insert(turns.begin(), {"system", system.c_str()});
  const auto apply = [&](std::string& text) {
    return llama_chat_apply_template(format, turns.data(), turns.size(), true, text.data(),
                                     length_of(text));
  };
  std::string text;
  const int length = apply(text);
  if (length < 0)
    throw std::runtime_error{"llama.cpp does not know this model's chat template; use --raw"};
  text.resize(length);
  apply(text);
  return tokenize(text, true);
}

// Given no room, these two calls of llama.cpp return minus the room that they need.

std::vector<int> Tokenizer::tokenize(const std::string& text, bool has_markup) const {
  std::vector<int> tokens;
  const auto fill = [&] {
    return llama_tokenize(vocabulary_of(model_), text.data(), length_of(text), tokens.data(),
                          length_of(tokens), true, has_markup);
  };
  tokens.resize(-fill());
  fill();
  return tokens;
}

std::string Tokenizer::decode(int token) const {
  std::string piece;
  const auto fill = [&] {
    return llama_token_to_piece(vocabulary_of(model_), token, piece.data(), length_of(piece), 0,
                                false);
  };
  piece.resize(-fill());
  fill();
  return piece;
}

bool Tokenizer::ends_answer(int token) const {
  return llama_vocab_is_eog(vocabulary_of(model_), token);
}

int Tokenizer::size() const { return llama_vocab_n_tokens(vocabulary_of(model_)); }

}  // namespace chat
