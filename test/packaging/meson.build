test(
  'outside consumers',
  find_program('consumers.sh'),
  args: meson.project_source_root(),
  suite: 'packaging',
  is_parallel: false,
  timeout: 1800,
)
