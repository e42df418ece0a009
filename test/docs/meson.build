# Never built: the script takes this target's compiler and flags.
static_library(
  'docs-context',
  'context.cpp',
  dependencies: harness_dep,
  override_options: ['unity=off'],
  build_by_default: false,
)
test(
  'code in the manual',
  find_program('compile_snippets.py'),
  args: [meson.project_source_root(), meson.global_build_root()],
  suite: 'build',
  timeout: 300,
)
