resnet = static_library(
  'resnet',
  files('class_names.cpp', 'file.cpp', 'model.cpp', 'network.cpp', 'photo.cpp', 'safetensors.cpp'),
  dependencies: [example_kernels_dep, exif, fmt, runtime_headers, stb],
)
resnet_dep = declare_dependency(link_with: resnet, dependencies: [example_kernels_dep, runtime_headers])

classify = executable('classify', 'main.cpp', dependencies: [resnet_dep, cli11, fmt])
