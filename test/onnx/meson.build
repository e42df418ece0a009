# `./dev onnx` builds it, and runs it through run.py.
executable(
  'onnx-runner',
  'elementwise.cpp',
  'lines.cpp',
  'main.cpp',
  'node.cpp',
  'pictures.cpp',
  'products.cpp',
  dependencies: [tilewright_dep, needs['host']['runtime']],
  override_options: test_options,
  build_by_default: false,
)
