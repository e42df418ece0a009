pyopencl_kernels = shared_module(
  'pyopencl_kernels',
  'pyopencl_kernels.cpp',
  dependencies: tilewright_dep,
  override_options: options,
  build_by_default: false,
)

opencv = cpp.find_library('opencv_core', required: get_option('opencv'))
if opencv.found()
  opencv_umat = executable(
    'opencv_umat',
    'opencv_umat.cpp',
    cpp_args: ['-isystem', '/usr/include/opencv4'], # Debian describes only the whole of OpenCV.
    dependencies: [tilewright_dep, opencv],
    override_options: options,
  )
endif
