chat_library = static_library(
  'chat',
  files('decoder.cpp', 'gguf_file.cpp', 'llama_weights.cpp', 'tokenizer.cpp'),
  dependencies: [example_kernels_dep, fmt, llama],
)
chat_dep = declare_dependency(link_with: chat_library, dependencies: [example_kernels_dep, llama])

chat = executable(
  'chat',
  'main.cpp',
  dependencies: [chat_dep, cli11, fmt],
  override_options: ['optimization=1'], # It only parses and prints, and CLI11 optimises slowly.
)
