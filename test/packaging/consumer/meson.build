project('consumer', 'cpp', default_options: ['cpp_std=c++20'])

executable('uses_runtime', 'uses_runtime.cpp', dependencies: dependency('tilewright'))
executable('uses_core', 'uses_core.cpp', dependencies: dependency('tilewright-core'))
