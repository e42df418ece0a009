# The harness's back end `metal`. The kernels that it loads call back into the test program.
metal_sources = is_posix ? files('dispatch.cpp', 'host.cpp', 'library.cpp') : []
metal_args = '-DTILEWRIGHT_METAL_STAND_IN="@0@"'.format(meson.current_source_dir() / 'stand_in')
metal_link_args = is_posix ? ['-Wl,--export-dynamic-symbol=tw_metal_*'] : []

metal_tests = files('kernels_test.cpp', 'numbers_test.cpp', 'stand_in_test.cpp')
