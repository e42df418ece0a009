project(
  'tilewright',
  'cpp',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=1.0.0',
  default_options: ['cpp_std=c++20', 'warning_level=3', 'buildtype=release'],
)

hana = dependency('boost')
fmt = dependency('fmt')

subdir('src')
tilewright_dep = core_dep
foreach folder : ['examples', 'bench']
  if import('fs').exists(folder / 'meson.build')
    subdir(folder)
  endif
endforeach
subdir('test')
